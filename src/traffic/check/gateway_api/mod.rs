//! From a listener, through a route, to a Service.

mod backend;
mod grant;
mod hash;
mod health_check;
mod hostname;
mod listener;
mod parent;
mod rule;

use super::found;
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, Listener, ObjectReference, Route, RouteMatch};
use crate::model::{Finding, Object};
use crate::traffic::graph::Graph;

/// `holder` is a Gateway or a ListenerSet.
pub fn check_listeners(graph: &Graph, holder: &Object) -> Vec<Finding> {
    let of_each = Gateway::of(holder)
        .listeners()
        .flat_map(|one| listener(graph, holder, one));
    listener_set(graph, holder).into_iter().chain(of_each).collect()
}

pub fn listener_set(graph: &Graph, holder: &Object) -> Vec<Finding> {
    found([listener::refused_set(graph, holder)])
}

pub fn check_route(graph: &Graph, route: &Object) -> Vec<Finding> {
    let view = Route::of(route);
    let mut findings: Vec<Finding> = view.parents().flat_map(|one| parent(graph, route, one)).collect();
    findings.extend(hostname::check(graph, route).unwrap_or_default());
    for rule in view.each_rule() {
        findings.extend(found([
            rule::without_backend(route, rule),
            rule::redirect_loop(graph, route, rule),
        ]));
        findings.extend(rule.matches().flat_map(|one| matched(graph, route, one)));
        findings.extend(rule.backends().flat_map(|one| backend(graph, route, one)));
        findings.extend(
            rule.filters()
                .filter_map(|filter| grant::of_mirror(graph, route, filter.mirror())),
        );
    }
    findings
}

pub fn listener(graph: &Graph, holder: &Object, listener: Listener) -> Vec<Finding> {
    let mut findings = found([
        listener::conflict(graph, holder, listener),
        listener::without_entry_point(graph, holder, listener),
    ]);
    findings.extend(listener.certificates().filter_map(|certificate| {
        grant::of_certificate(graph, holder, certificate).or_else(|| hash::check(graph, holder, certificate))
    }));
    findings
}

pub fn matched(graph: &Graph, route: &Object, matched: RouteMatch) -> Vec<Finding> {
    found([rule::host_header(graph, route, matched)])
}

/// Those of its parents, as far as the input has them.
fn gateways_of<'a>(graph: &'a Graph, route: &'a Object) -> impl Iterator<Item = Option<Object>> + 'a {
    let parents = Route::of(route).parents();
    parents.map(move |parent| graph.gateway_behind(&graph.holder_of(route, parent)?))
}

pub fn parent(graph: &Graph, route: &Object, parent: ObjectReference) -> Vec<Finding> {
    found([parent::check(graph, route, parent)])
}

pub fn backend(graph: &Graph, route: &Object, backend: ObjectReference) -> Vec<Finding> {
    found([
        grant::of_backend(graph, route, backend),
        backend::check(graph, route, backend),
        health_check::check(graph, route, backend),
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
