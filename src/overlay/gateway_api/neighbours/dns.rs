//! external-dns reads `target` from the Gateway, and its other annotations from the route.

use serde_json::Value;

use crate::k8s::view::Ingress;
use crate::model::{Finding, Object, code};
use crate::overlay::gateway_api::facts;

const TARGET: &str = "target";

/// The prefix and the name, if the annotation is external-dns's.
fn split(key: &str) -> Option<(&str, &str)> {
    facts::neighbours()
        .dns_prefixes
        .iter()
        .find_map(|prefix| Some((prefix.as_str(), key.strip_prefix(prefix)?)))
}

pub fn is_annotation(key: &str) -> bool {
    split(key).is_some()
}

pub fn is_used_by(ingress: &Object) -> bool {
    Ingress::of(ingress).annotations().keys().any(is_annotation)
}

/// What a route calls one of its annotations, if it is read there.
pub fn key_on_route(key: &str) -> Option<String> {
    match split(key)? {
        (_, TARGET) => None,
        (prefix, "ingress-hostname-source") => Some(format!("{prefix}gateway-hostname-source")),
        _ => Some(key.to_owned()),
    }
}

fn target(ingress: &Object) -> Option<(&str, &Value)> {
    Ingress::of(ingress)
        .annotations()
        .entries()
        .find(|(key, _)| split(key).is_some_and(|(_, name)| name == TARGET))
}

/// The annotation for a new Gateway. It holds for all its hosts, so all the Ingresses must agree on it.
pub fn common_target<'a>(ingresses: &[&'a Object]) -> Option<(&'a str, &'a Value)> {
    target(ingresses.first()?).filter(|first| ingresses.iter().all(|ingress| target(ingress) == Some(*first)))
}

/// `gateway` is the one that its routes attach to, as it is written, if the input has it.
pub fn check(ingress: &Object, gateway: Option<&Value>) -> Option<Finding> {
    let annotations = Ingress::of(ingress).annotations();
    if let Some((key, value)) = target(ingress) {
        let finding = |code, message: &str| ingress.finding(code, annotations.path().key(key), message);
        if gateway.is_none_or(|gateway| gateway["metadata"]["annotations"][key] != *value) {
            let message = "external-dns reads its target only from a Gateway, where it would hold for every host, so it is not carried";
            return Some(
                finding(code::ROUTE_GATEWAY, message)
                    .help("set it on the Gateway, or give these hosts a Gateway of their own"),
            );
        }
        let message = "external-dns's target is now on the Gateway, and its other annotations are on the routes";
        return Some(
            finding(code::ROUTE_OTHER_ANNOTATIONS, message)
                .help("if the target leads to the old controller, change it at the cut-over"),
        );
    }
    let key = annotations.keys().find(|key| is_annotation(key))?;
    let finding = ingress.finding(
        code::ROUTE_OTHER_ANNOTATIONS,
        annotations.path().key(key),
        "external-dns's annotations are on the routes",
    );
    Some(finding.help("if it has the `gateway-httproute` source already, applying them may move DNS at once"))
}
