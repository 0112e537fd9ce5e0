//! The metadata of what is made from an Ingress.

use serde_json::{Map, Value, json};

use crate::controllers::nginx::NGINX_PREFIX;
use crate::controllers::vendor;
use crate::engine::is_host_annotation;
use crate::k8s::names::fits_any;
use crate::k8s::view::{Ingress, Metadata};
use crate::model::{Finding, Object, code};
use crate::overlay::gateway_api::emit::rules::compact;
use crate::overlay::gateway_api::facts;
use crate::overlay::gateway_api::neighbours::{certificates, dns};
use crate::overlay::gateway_api::select::ClassGroup;
use crate::wording::listed_up_to;

/// What becomes of an annotation.
enum AnnotationFate {
    /// It has been read, or has meaning only on an Ingress.
    Stays,
    OnEveryRoute(String),
    /// It is some other tool's, which would list a host twice if two routes had it.
    OnFirstRoute,
}

fn fate(group: &ClassGroup, key: &str) -> AnnotationFate {
    let facts = facts::neighbours();
    let is_controllers = [NGINX_PREFIX, group.settings.prefix()].contains(&key.split('/').next().unwrap_or(key))
        || vendor::owner_of(key).is_some();
    if dns::is_annotation(key) {
        dns::key_on_route(key).map_or(AnnotationFate::Stays, AnnotationFate::OnEveryRoute)
    } else if is_controllers
        || certificates::is_annotation(key)
        || is_host_annotation(key)
        || fits_any(&facts.bookkeeping, key)
    {
        AnnotationFate::Stays
    } else if fits_any(&facts.general, key) {
        AnnotationFate::OnEveryRoute(key.to_owned())
    } else {
        AnnotationFate::OnFirstRoute
    }
}

fn non_empty(map: Map<String, Value>) -> Option<Value> {
    (!map.is_empty()).then_some(Value::Object(map))
}

/// In the Ingress's namespace and with its labels, so that whatever applies or prunes by label takes it along.
pub fn beside(ingress: &Object, name: &str) -> Value {
    let namespace = Some(ingress.stated_namespace()).filter(|namespace| !namespace.is_empty());
    let labels = Metadata::of(ingress)
        .labels()
        .value()
        .as_object()
        .cloned()
        .and_then(non_empty);
    compact(json!({"name": name, "namespace": namespace, "labels": labels}))
}

/// It states a namespace if the Gateway does.
pub fn beside_gateway(gateway: &Value, name: &str) -> Value {
    compact(json!({"name": name, "namespace": gateway["metadata"]["namespace"]}))
}

pub fn of_route(group: &ClassGroup, ingress: &Object, name: &str, is_first: bool) -> Value {
    let carry = |(key, value): (&str, &Value)| match fate(group, key) {
        AnnotationFate::OnEveryRoute(key) => Some((key, value.clone())),
        AnnotationFate::OnFirstRoute if is_first => Some((key.to_owned(), value.clone())),
        _ => None,
    };
    let mut metadata = beside(ingress, name);
    metadata["annotations"] =
        non_empty(Ingress::of(ingress).annotations().entries().filter_map(carry).collect()).into();
    compact(metadata)
}

/// Names the annotations that lbfix does not know.
pub fn check(group: &ClassGroup, ingress: &Object) -> Option<Finding> {
    let annotations = Ingress::of(ingress).annotations();
    let unknown: Vec<&str> = annotations
        .keys()
        .filter(|key| matches!(fate(group, key), AnnotationFate::OnFirstRoute))
        .collect();
    let message = format!(
        "lbfix does not know {}, and copies what it does not know to the first route",
        listed_up_to(8, unknown.iter())
    );
    let finding = ingress.finding(
        code::ROUTE_OTHER_ANNOTATIONS,
        annotations.path().key(unknown.first()?),
        message,
    );
    Some(finding.help("check that whatever reads them reads routes too"))
}
