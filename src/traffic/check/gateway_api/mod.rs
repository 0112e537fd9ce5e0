//! From a listener, through a route, to a Service.

mod backend;
mod grant;
mod hash;
mod hostname;
mod parent;

use super::found;
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, Listener, ObjectReference, Route};
use crate::model::{Finding, Object};
use crate::traffic::graph::Graph;

pub fn check_gateway(graph: &Graph, gateway: &Object) -> Vec<Finding> {
    Gateway::of(gateway)
        .listeners()
        .flat_map(|one| listener(graph, gateway, one))
        .collect()
}

pub fn check_route(graph: &Graph, route: &Object) -> Vec<Finding> {
    let view = Route::of(route);
    let mut findings: Vec<Finding> = view.parents().flat_map(|one| parent(graph, route, one)).collect();
    findings.extend(hostname::check(graph, route).unwrap_or_default());
    for rule in view.each_rule() {
        findings.extend(rule.backends().flat_map(|one| backend(graph, route, one)));
        findings.extend(
            rule.filters()
                .filter_map(|filter| grant::of_mirror(graph, route, filter.mirror())),
        );
    }
    findings
}

pub fn listener(graph: &Graph, gateway: &Object, listener: Listener) -> Vec<Finding> {
    listener
        .certificates()
        .filter_map(|certificate| {
            grant::of_certificate(graph, gateway, certificate).or_else(|| hash::check(graph, gateway, certificate))
        })
        .collect()
}

pub fn parent(graph: &Graph, route: &Object, parent: ObjectReference) -> Vec<Finding> {
    found([parent::check(graph, route, parent)])
}

pub fn backend(graph: &Graph, route: &Object, backend: ObjectReference) -> Vec<Finding> {
    found([
        grant::of_backend(graph, route, backend),
        backend::check(graph, route, backend),
    ])
}

/// What the clients of a route see. Only HTTP has a status.
fn outcome(route: &Object, status: u16) -> String {
    let is_http = route.is(kinds::HTTP_ROUTE) || route.is(kinds::GRPC_ROUTE);
    if is_http {
        format!("those requests get {status}")
    } else {
        "those connections fail".to_owned()
    }
}
