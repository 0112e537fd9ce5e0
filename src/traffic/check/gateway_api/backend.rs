//! A backendRef whose Service or port is not there.

use super::outcome;
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::view::ObjectReference;
use crate::model::{Finding, Object, code};
use crate::routing::read::gateway::attach::is_service;
use crate::traffic::check::backend::{MissingPort, near_miss};
use crate::traffic::graph::{Graph, Referent};

pub fn check(graph: &Graph, route: &Object, backend: ObjectReference) -> Option<Finding> {
    if !is_service(backend) {
        return None;
    }
    let target = Referent::of(route, kinds::SERVICE, backend);
    match graph.find(target) {
        Lookup::Found(service) => {
            let problem = MissingPort::of(&service, backend.port())?.problem(&format!(", so {}", outcome(route, 500)));
            Some(problem.into_finding(code::TRAFFIC_BACKEND_PORT, route))
        }
        Lookup::Missing => near_miss(graph, target, backend.name(), &outcome(route, 500), |service| {
            format!(
                "write `namespace: {}` in the backendRef; across namespaces it needs a ReferenceGrant there",
                service.namespace()
            )
        }),
        Lookup::Ambiguous => None,
    }
}
