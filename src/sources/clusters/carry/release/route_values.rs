//! The chart's own values for a route.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::behaviour::{self, RouteBehaviour, is_redirect, is_route, targets};
use super::values_edit::ValuesEdit;
use super::{Fulfilled, MovingIngress, ReleaseEdits, ReleaseTrial, RenderChange, Way};
use crate::data;
use crate::deployers::{self, values};
use crate::k8s::kinds;
use crate::k8s::view::matches_of;
use crate::model::{Fields, Path, Step, each_text};
use crate::sources::clusters::carry::{is_gateway, rename};

const ID: &str = "$id";

pub static KNOWN: LazyLock<KnownValues> =
    LazyLock::new(|| data::load(include_str!("../../../../../overlays/route-values.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownValues {
    routes: Vec<RouteShape>,
    pub objects: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RouteShape {
    field: String,
    #[serde(default)]
    mentions: String,
    lacks: Option<String>,
    name_key: Option<String>,
    #[serde(default)]
    matches_only_paths: bool,
    values: Value,
}

impl RouteShape {
    fn key(&self) -> &str {
        self.field.split('.').next().unwrap_or_default()
    }

    fn names_backends(&self) -> bool {
        self.values.fields().any(|(_, value)| value == "$rules")
    }

    /// None if the route has something that these values cannot say.
    fn filled(&self, route: &Value, hostnames: Value) -> Option<Value> {
        let rules = route["spec"]["rules"].items();
        let matches: Vec<Value> = rules.iter().flat_map(matches_of).collect();
        if self.matches_only_paths && matches.iter().flat_map(Fields::fields).any(|(key, _)| key != "path") {
            return None;
        }
        let without_backends = |rule: &Value| {
            let mut own = json!({"matches": matches_of(rule)});
            values::merge(&mut own, rule);
            Path::from("backendRefs").remove(&mut own);
            own
        };
        let parents = qualified_parents(route);
        let known = json!({
            "$annotations": route["metadata"]["annotations"],
            "$labels": route["metadata"]["labels"],
            "$hostnames": hostnames,
            "$parentRef": parents[0],
            "$parentRefs": parents,
            "$rules": rules.iter().map(without_default_match).collect::<Value>(),
            "$rulesWithoutBackends": rules.iter().map(without_backends).collect::<Value>(),
            "$matches": matches,
            "$filters": rules.first()?["filters"],
            "$timeouts": rules.first()?["timeouts"],
        });
        let fill = |(key, value): (&String, &Value)| (key.clone(), known.get(value.text()).unwrap_or(value).clone());
        Some(
            self.values
                .fields()
                .map(fill)
                .filter(|(_, value)| !value.is_null())
                .collect(),
        )
    }
}

fn without_default_match(rule: &Value) -> Value {
    let mut short = rule.clone();
    Path::from("matches").remove(&mut short);
    if matches_of(&short) == matches_of(rule) {
        short
    } else {
        rule.clone()
    }
}

/// Each with its namespace, which many charts require, and which a release that is installed by hand may not share.
pub fn qualified_parents(route: &Value) -> Value {
    let qualified = |parent: &Value| {
        let mut whole = json!({"name": parent["name"], "namespace": route["metadata"]["namespace"]});
        values::merge(&mut whole, parent);
        whole
    };
    route["spec"]["parentRefs"].items().iter().map(qualified).collect()
}

/// A route for which the chart gets values.
struct ShapedRoute<'a> {
    addition: usize,
    value: &'a Value,
    field: Path,
    anchor: &'a Path,
    has_policy: bool,
}

impl ReleaseTrial<'_, '_> {
    /// The Ingresses are those of one block. Returns whether the chart now makes their routes.
    pub(super) fn try_route_values(&mut self, ingresses: &[&MovingIngress]) -> bool {
        let chart = self.state.chart.clone();
        let is_known = |shape: &RouteShape| {
            [kinds::HTTP_ROUTE.name, &format!(".{}", shape.key()), &shape.mentions]
                .iter()
                .all(|words| chart.mentions(words))
                && !shape.lacks.as_ref().is_some_and(|words| chart.mentions(words))
        };
        let mut shapes = KNOWN.routes.iter().enumerate().filter(|(_, shape)| is_known(shape));
        shapes.any(|(number, shape)| {
            let Some(routes) = self.routes_for(shape, ingresses).filter(|routes| !routes.is_empty()) else {
                return false;
            };
            let way = (Way::RouteValues(number), "the chart makes the routes from these values");
            // A host is written as the Ingress has it, if the chart fills that in here too.
            let spelt = self.templated_hosts(&routes);
            let plain = (!spelt.is_empty()).then(HashMap::new);
            [spelt].into_iter().chain(plain).any(|spelt| {
                let edits = edits_for(shape, &routes, &spelt);
                edits.is_some_and(|edits| {
                    self.attempt(way, ingresses[0].position, edits, |change| judge(change, &routes))
                })
            })
        })
    }

    /// All the routes that do more than redirect, and as many of the others as the chart takes.
    fn routes_for<'i>(&self, shape: &RouteShape, ingresses: &[&'i MovingIngress]) -> Option<Vec<ShapedRoute<'i>>> {
        let (parent, _) = ingresses.first()?.block.field.as_ref()?.split_last()?;
        let mut others = parent.key(shape.key()).get(&self.state.release.values).fields();
        // The routes that the release has already would no longer keep their names.
        if shape
            .name_key
            .as_ref()
            .is_some_and(|key| others.any(|(_, other)| !values::is_disabled(other) && other[key].is_null()))
        {
            return None;
        }
        let mut routes: Vec<ShapedRoute> = Vec::new();
        for ingress in ingresses {
            let own = ingress
                .additions
                .iter()
                .filter(|(_, value)| is_route(value) && !value["spec"]["hostnames"].is_null());
            for &(addition, value) in own {
                let fields = self.fields_for(shape, &parent, ingress, value);
                let is_free = |field: &Path| {
                    let now = field.get(&self.state.release.values);
                    let is_unused = now.fields().next().is_none() || values::is_disabled(now);
                    is_unused && routes.iter().all(|route| route.field != *field)
                };
                match fields.into_iter().find(is_free) {
                    Some(field) => routes.push(ShapedRoute {
                        addition,
                        value,
                        field,
                        anchor: &ingress.block.anchor,
                        has_policy: ingress.additions.iter().any(|(_, other)| targets(other, value)),
                    }),
                    None if is_redirect(value) => {}
                    None => return None,
                }
            }
        }
        self.is_right_under_any_name(shape, ingresses, &routes)
            .then_some(routes)
    }

    fn fields_for(&self, shape: &RouteShape, parent: &Path, ingress: &MovingIngress, route: &Value) -> Vec<Path> {
        let field = parent.key(shape.key());
        if !shape.field.ends_with(ID) {
            return vec![field];
        }
        let (id, name) = (
            ingress.block.id.as_deref().unwrap_or("main"),
            route["metadata"]["name"].text(),
        );
        let role = name
            .strip_prefix(ingress.value["metadata"]["name"].text())
            .unwrap_or_default();
        vec![field.key(&format!("{id}{role}")), field.key(name)]
    }

    /// lbfix does not know the name of a release that is installed by hand. Nothing may then name what follows that.
    fn is_right_under_any_name(
        &self,
        shape: &RouteShape,
        ingresses: &[&MovingIngress],
        routes: &[ShapedRoute],
    ) -> bool {
        let mut additions = self.goal().wanted.additions.iter().map(|addition| &addition.value);
        let mut own = ingresses.iter().flat_map(|ingress| &ingress.additions);
        let is_left_over = |(number, value): &(usize, &Value)| {
            (is_route(value) && routes.iter().all(|route| route.addition != *number) && !is_redirect(value))
                || routes.iter().any(|route| targets(value, route.value))
        };
        !self.original.is_by_hand
            || !(additions.any(is_gateway)
                || (self.original.follows_its_name(self.helm) && (shape.names_backends() || own.any(is_left_over))))
    }

    /// For each of their hosts that a value spells with Helm's actions, that value.
    fn templated_hosts(&self, routes: &[ShapedRoute]) -> HashMap<String, String> {
        let (release, mut spelt) = (&self.state.release, HashMap::new());
        let is_host = |name: &str| {
            routes
                .iter()
                .any(|route| route.value["spec"]["hostnames"].texts().any(|own| own == name))
        };
        each_text(&release.values, &mut |text| {
            let filled = text
                .contains("{{")
                .then(|| deployers::filled_for_release(text, release));
            spelt.extend(
                filled
                    .filter(|filled| is_host(filled))
                    .map(|filled| (filled, text.to_owned())),
            );
        });
        spelt
    }
}

fn edits_for(shape: &RouteShape, routes: &[ShapedRoute], spelt: &HashMap<String, String>) -> Option<ReleaseEdits> {
    let edit = |route: &ShapedRoute| {
        let hostnames = route.value["spec"]["hostnames"]
            .texts()
            .map(|name| spelt.get(name).map_or(name, String::as_str));
        let mut values = shape.filled(route.value, hostnames.collect())?;
        if let Some((key, Step::Key(id))) = shape
            .name_key
            .as_ref()
            .zip(route.field.0.last())
            .filter(|_| routes.len() > 1 || route.has_policy)
        {
            Path::default().key(key).put(&mut values, id.as_ref().into());
        }
        Some(ValuesEdit::set(route.anchor, route.field.clone(), values))
    };
    Some(ReleaseEdits {
        values: routes.iter().map(edit).collect::<Option<_>>()?,
        ..ReleaseEdits::default()
    })
}

/// Each route must have its like, as policies are attached to it by name.
fn judge(change: &RenderChange, routes: &[ShapedRoute]) -> Option<Fulfilled> {
    let wanted: Vec<&Value> = routes.iter().map(|route| route.value).collect();
    if !change.lost.is_empty()
        || change.gained.len() != routes.len()
        || !behaviour::has_annotations(&change.gained, &wanted)
    {
        return None;
    }
    let (mut made, mut fulfilled) = (Vec::from_iter(&change.gained), Fulfilled::default());
    for route in routes {
        let own = Some(RouteBehaviour::of(&[route.value])?);
        let like = made.remove(made.iter().position(|made| RouteBehaviour::of(&[made]) == own)?);
        fulfilled.taken.push(route.addition);
        fulfilled
            .renames
            .insert(rename::key_of(route.value), like["metadata"]["name"].text().to_owned());
    }
    Some(fulfilled)
}
