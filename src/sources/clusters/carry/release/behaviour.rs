//! What some routes and their policies do, whatever they are called and however they are divided and spelt.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::k8s::kinds::{self, GATEWAY_GROUP};
use crate::k8s::view::matches_of;
use crate::model::{Fields, Path};

/// For each host on some listeners under some policies: its matches in order, each with what its rule does.
#[derive(PartialEq)]
pub struct RouteBehaviour(BTreeMap<String, Vec<Value>>);

pub fn is_route(object: &Value) -> bool {
    object["kind"] == kinds::HTTP_ROUTE.name
}

pub fn forwards(route: &Value) -> bool {
    let mut rules = route["spec"]["rules"].items().iter();
    rules.any(|rule| !rule["backendRefs"].items().is_empty())
}

pub fn is_redirect(route: &Value) -> bool {
    let mut rules = route["spec"]["rules"].items().iter();
    rules.all(|rule| {
        rule["filters"]
            .items()
            .iter()
            .any(|filter| filter["type"] == "RequestRedirect")
    })
}

/// Whether a policy is attached to a route.
pub fn targets(policy: &Value, route: &Value) -> bool {
    let is_it = |target: &Value| target["kind"] == route["kind"] && target["name"] == route["metadata"]["name"];
    policy["metadata"]["namespace"] == route["metadata"]["namespace"]
        && policy["spec"]["targetRefs"].items().iter().any(is_it)
}

pub fn without_targets(policy: &Value) -> Value {
    let mut spec = policy["spec"].clone();
    Path::from("targetRefs").remove(&mut spec);
    json!({"apiVersion": policy["apiVersion"], "kind": policy["kind"], "spec": spec})
}

/// Whether the routes that a chart makes have every annotation of those that are wanted.
pub fn has_annotations(made: &[Value], wanted: &[&Value]) -> bool {
    let mut annotations = wanted
        .iter()
        .filter(|route| is_route(route))
        .flat_map(|route| route["metadata"]["annotations"].fields());
    annotations.all(|(key, value)| made.iter().any(|route| route["metadata"]["annotations"][key] == *value))
}

impl RouteBehaviour {
    /// None if one of the objects is neither a current HTTPRoute nor a policy of one of those.
    pub fn of(objects: &[&Value]) -> Option<Self> {
        let (routes, policies): (Vec<&Value>, Vec<&Value>) = objects.iter().partition(|object| is_route(object));
        let is_current = |route: &&Value| {
            ["v1", "v1beta1"]
                .iter()
                .any(|version| route["apiVersion"] == format!("{GATEWAY_GROUP}/{version}"))
        };
        let is_attached = |policy: &&Value| routes.iter().any(|route| targets(policy, route));
        if !routes.iter().all(is_current) || !policies.iter().all(is_attached) {
            return None;
        }
        let mut all = BTreeMap::<String, Vec<Value>>::new();
        for route in routes {
            let (spec, namespace) = (&route["spec"], &route["metadata"]["namespace"]);
            let own = sorted(
                policies
                    .iter()
                    .filter(|policy| targets(policy, route))
                    .map(|policy| without_targets(policy)),
            );
            let defaults = json!({"group": GATEWAY_GROUP, "kind": kinds::GATEWAY.name, "namespace": namespace});
            let parents = sorted(
                spec["parentRefs"]
                    .items()
                    .iter()
                    .map(|parent| with_defaults(parent, &defaults)),
            );
            let hostnames = spec["hostnames"]
                .texts()
                .chain(spec["hostnames"].items().is_empty().then_some(""));
            for hostname in hostnames {
                let rules = spec["rules"].items().iter().flat_map(|rule| by_match(rule, namespace));
                all.entry(json!([namespace, hostname, parents, own]).to_string())
                    .or_default()
                    .extend(rules);
            }
        }
        Some(Self(all))
    }
}

fn sorted(values: impl Iterator<Item = Value>) -> Vec<String> {
    let text = |mut value: Value| {
        value.sort_all_objects();
        value.to_string()
    };
    let mut texts: Vec<String> = values.map(text).collect();
    texts.sort_unstable();
    texts
}

/// And without the fields that say nothing.
fn with_defaults(value: &Value, defaults: &Value) -> Value {
    let says_something =
        |(_, field): &(&String, &Value)| !field.is_null() && **field != json!([]) && **field != json!({});
    let fields = defaults.fields().chain(value.fields().filter(says_something));
    fields.map(|(key, field)| (key.clone(), field.clone())).collect()
}

fn by_match(rule: &Value, namespace: &Value) -> Vec<Value> {
    let mut action = with_defaults(rule, &Value::Null);
    Path::from("matches").remove(&mut action);
    let defaults = json!({"group": "", "kind": kinds::SERVICE.name, "namespace": namespace, "weight": 1});
    let backends = rule["backendRefs"]
        .items()
        .iter()
        .map(|backend| with_defaults(backend, &defaults));
    Path::from("backendRefs").put(&mut action, backends.collect());
    matches_of(rule).into_iter().map(|one| json!([one, action])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    fn route(name: &str, spec: &str) -> Value {
        let head =
            format!("apiVersion: {GATEWAY_GROUP}/v1\nkind: HTTPRoute\nmetadata: {{name: {name}, namespace: web}}");
        yaml::read(&format!("{head}\nspec: {{parentRefs: [{{name: edge}}], {spec}}}")).unwrap()
    }

    #[test]
    fn only_what_a_request_meets_counts() {
        let of = |objects: &[&Value]| RouteBehaviour::of(objects).unwrap();
        let whole = route("a", "hostnames: [a, b], rules: [{backendRefs: [{name: s, port: 80}]}]");
        let spelt_out = "rules: [{matches: [{path: {type: PathPrefix, value: /}}], filters: [], backendRefs: [{kind: Service, name: s, port: 80, weight: 1}]}]";
        let [a, b] = ["a", "b"].map(|host| route(host, &format!("hostnames: [{host}], {spelt_out}")));
        assert!(of(&[&whole]) == of(&[&a, &b]) && of(&[&whole]) != of(&[&a]));
        assert!(
            of(&[&a])
                != of(&[&route(
                    "a",
                    "hostnames: [a], rules: [{backendRefs: [{name: s, port: 81}]}]"
                )])
        );

        let policy = "kind: SecurityPolicy\nmetadata: {namespace: web}\nspec: {targetRefs: [{kind: HTTPRoute, name: a}], basicAuth: {}}";
        let policy = yaml::read(policy).unwrap();
        assert!(of(&[&whole, &policy]) != of(&[&a, &b, &policy]), "b has lost its guard");
        assert!(RouteBehaviour::of(&[&b, &policy]).is_none());
    }
}
