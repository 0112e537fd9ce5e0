//! A template for routes in a chart of the repository, and the values that switch it on for one release.

use serde_json::{Map, Value, json};

use super::behaviour::{self, RouteBehaviour, forwards, is_route, targets, without_targets};
use super::route_values::qualified_parents;
use super::values_edit::ValuesEdit;
use super::{Fulfilled, MovingIngress, ReleaseEdits, ReleaseTrial, RenderChange, Way};
use crate::k8s::view::matches_of;
use crate::model::{Fields, Path};
use crate::sources::clusters::carry::gateway_of;
use crate::sources::helm::route_template::{CLASS, IngressTemplate, STEERING};

/// A guard at a listener would not hold for a host that is added later, and attaches to another.
const OF_A_LISTENER: &str = "/auth-tls-";

impl ReleaseTrial<'_, '_> {
    /// All go together, as each template demands routes for the chart's other Ingresses.
    pub(super) fn try_templates(&mut self, ingresses: &[&MovingIngress]) {
        let (mut edits, mut taken, mut wanted) = (ReleaseEdits::default(), Vec::new(), Vec::new());
        for ingress in ingresses.iter().filter(|ingress| ingress.template.is_some()) {
            let own = &ingress.additions;
            let is_of_hosts = |value: &Value| is_route(value) && gateway_of(value).is_none();
            let is_made = |value: &Value| {
                is_of_hosts(value) || own.iter().any(|(_, route)| is_of_hosts(route) && targets(value, route))
            };
            let (numbers, values): (Vec<usize>, Vec<&Value>) =
                own.iter().copied().filter(|(_, value)| is_made(value)).unzip();
            if !values.is_empty() && self.add_template(ingress, &values, &mut edits).is_none() {
                return;
            }
            taken.extend(numbers);
            wanted.extend(values);
        }
        let judge = |change: &RenderChange| {
            let made = RouteBehaviour::of(&Vec::from_iter(&change.gained))?;
            let is_right =
                Some(made) == RouteBehaviour::of(&wanted) && behaviour::has_annotations(&change.gained, &wanted);
            (is_right && change.lost.is_empty()).then_some(Fulfilled {
                taken,
                ..Fulfilled::default()
            })
        };
        if let Some(first) = ingresses.first().filter(|_| !wanted.is_empty()) {
            self.attempt(
                (Way::Template, "makes routes from the values of the Ingress"),
                first.position,
                edits,
                judge,
            );
        }
    }

    /// That of an Ingress, if it is one of the repository's own.
    pub(super) fn template_of<'c>(&'c self, ingress: &MovingIngress) -> Option<IngressTemplate<'c>> {
        let mut templates = self.state.chart.own_templates();
        templates
            .find(|(path, _)| Some(*path) == ingress.template)
            .and_then(IngressTemplate::of)
    }

    pub(super) fn has_route_template(&self, own: &IngressTemplate) -> bool {
        self.state
            .chart
            .own_templates()
            .any(|(_, text)| own.has_routes_in(text))
    }

    fn add_template(&self, ingress: &MovingIngress, wanted: &[&Value], edits: &mut ReleaseEdits) -> Option<()> {
        let (own, chart) = (self.template_of(ingress)?, &self.state.chart);
        let field = Path::default().key(&own.key());
        let mut values =
            values_for(ingress.value, wanted).filter(|_| field.get(&self.state.release.values).is_null())?;
        self.carrier.follow_release_name(self.cluster, self.part, &mut values);
        edits.values.push(ValuesEdit::set(&ingress.block.anchor, field, values));
        if !self.has_route_template(&own) {
            let others: Vec<_> = chart
                .own_templates()
                .filter_map(IngressTemplate::of)
                .filter(|other| other.path != own.path)
                .collect();
            let mut paths = own.paths_for_routes().into_iter();
            let path = paths.find(|path| chart.own_templates().all(|(taken, _)| taken != path))?;
            edits.files.insert(path, own.routes(&others)?);
        }
        Some(())
    }
}

/// They are taken from the first route of each sort. The render shows whether they fit the others.
fn values_for(ingress: &Value, wanted: &[&Value]) -> Option<Value> {
    let (routes, policies): (Vec<&Value>, Vec<&Value>) = wanted.iter().partition(|value| is_route(value));
    let (main, others): (Vec<&Value>, Vec<&Value>) = routes.into_iter().partition(|route| forwards(route));
    let (first, carries) = (main.first()?, carried(ingress));
    // Each host gets a route of its own, which must not name another's listener.
    let listeners = first["spec"]["parentRefs"]
        .items()
        .iter()
        .filter(|parent| parent["sectionName"].text().starts_with("https"));
    if listeners.count() > 1 || carries.keys().any(|key| key.contains(OF_A_LISTENER)) {
        return None;
    }
    let each_rule = first["spec"]["rules"][0]
        .fields()
        .filter(|(key, _)| !["matches", "backendRefs"].contains(&key.as_str()));
    let own_policies = policies.into_iter().filter(|policy| targets(policy, first));
    let values = json!({
        "parentRefs": qualified_parents(first),
        "annotations": first["metadata"]["annotations"],
        "eachRule": each_rule.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>(),
        "policies": own_policies.map(without_targets).collect::<Value>(),
        "redirect": others.first().map(|route| json!({"parentRefs": qualified_parents(route), "rules": route["spec"]["rules"]})),
        "ports": named_ports(ingress, &main),
        "carries": carries,
    });
    let has_content = |(_, value): &(&String, &Value)| value.fields().next().is_some() || !value.items().is_empty();
    Some(
        values
            .fields()
            .filter(has_content)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    )
}

fn carried(ingress: &Value) -> Map<String, Value> {
    let class = ingress["spec"]
        .get(CLASS)
        .map(|class| (CLASS.to_owned(), class.clone()));
    let annotations = ingress["metadata"]["annotations"].fields();
    let steering = annotations.filter(|(key, _)| STEERING.iter().any(|word| key.contains(word)));
    class
        .into_iter()
        .chain(steering.map(|(key, value)| (key.clone(), value.clone())))
        .collect()
}

/// Each with the number that the route has for the same path and Service.
fn named_ports(ingress: &Value, routes: &[&Value]) -> Map<String, Value> {
    let rules = || routes.iter().flat_map(|route| route["spec"]["rules"].items());
    let paths = ingress["spec"]["rules"]
        .items()
        .iter()
        .flat_map(|rule| rule["http"]["paths"].items());
    let numbered = |path: &Value| {
        let service = &path["backend"]["service"];
        let is_its = |rule: &&Value| {
            let is_at_path = |one: &Value| {
                one["path"]["value"].text().trim_end_matches('/') == path["path"].text().trim_end_matches('/')
            };
            rule["backendRefs"][0]["name"] == service["name"] && matches_of(rule).iter().any(is_at_path)
        };
        Some((
            service["port"]["name"].as_str()?.to_owned(),
            rules().find(is_its)?["backendRefs"][0]["port"].clone(),
        ))
    };
    paths.filter_map(numbered).collect()
}
