//! What several overlays know of Ingresses and their backends.

use std::cmp::Reverse;

use serde_json::Value;

use super::balancer::GCE_ENDPOINT_GROUPS;
use super::view::{Metadata, Service};
use crate::engine::Stream;
use crate::model::{Object, Version, is_placeholder};

pub const BETAS_GONE: Version = Version::kubernetes(22);

/// Whether the object will live outside this namespace. One that is only assumed, or filled in later, proves nothing.
pub fn is_outside(stream: &Stream, object: &Object, namespace: &str) -> bool {
    stream.knows_namespace_of(object)
        && object.namespace() != namespace
        && ![object.namespace(), namespace].into_iter().any(is_placeholder)
}

/// Whether ingress-gce can send traffic to this Service.
pub fn is_reachable_from_gce(service: Service) -> bool {
    let service_type = service.service_type().text();
    if matches!(service_type, "NodePort" | "LoadBalancer") || is_placeholder(service_type) {
        return true;
    }
    let endpoint_groups = service.annotations().get(GCE_ENDPOINT_GROUPS).text();
    serde_json::from_str::<Value>(endpoint_groups).is_ok_and(|groups| groups["ingress"] == true)
}

/// When the cluster took it in. An Ingress in Git has no such date.
pub fn created(ingress: &Object) -> Option<&str> {
    Metadata::of(ingress).creation_timestamp().as_str()
}

/// Sorts the oldest first. One with no date is yet to be created, and of two as old ingress-nginx takes the last by name.
pub fn by_age(ingress: &Object) -> impl Ord + use<> {
    let name = format!("{}/{}", ingress.namespace(), ingress.name());
    (
        created(ingress).is_none(),
        created(ingress).map(str::to_owned),
        Reverse(name),
    )
}
