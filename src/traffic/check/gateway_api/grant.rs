//! A reference into another namespace that no ReferenceGrant there allows.

use super::outcome;
use crate::k8s::kinds;
use crate::k8s::view::{ObjectReference, Route};
use crate::model::{Finding, Kind, Object, Severity, code};
use crate::routing::read::gateway::attach::is_service;
use crate::traffic::graph::{Graph, Permission, Referent};

pub fn of_backend(graph: &Graph, route: &Object, backend: ObjectReference) -> Option<Finding> {
    // A route whose parents are all Services is one of a mesh, and needs no grant.
    let is_of_mesh = Route::of(route)
        .parents()
        .all(|parent| parent.kind().text() == kinds::SERVICE.name);
    (!is_of_mesh).then(|| check(graph, route, backend, kinds::SERVICE, &outcome(route, 500)))?
}

pub fn of_mirror(graph: &Graph, route: &Object, mirror: ObjectReference) -> Option<Finding> {
    check(graph, route, mirror, kinds::SERVICE, "no request is mirrored")
}

pub fn of_certificate(graph: &Graph, gateway: &Object, certificate: ObjectReference) -> Option<Finding> {
    check(
        graph,
        gateway,
        certificate,
        kinds::SECRET,
        "the listener is not programmed, and TLS handshakes fail",
    )
}

fn check(graph: &Graph, from: &Object, reference: ObjectReference, default: Kind, outcome: &str) -> Option<Finding> {
    let kind = reference.kind().as_str().unwrap_or(default.name);
    let (namespace, name) = (reference.namespace().text(), reference.name().text());
    let terms = format!(
        "from the kind {} in {} to the kind {kind}",
        from.kind(),
        from.namespace()
    );
    let (lack, help, severity) = match graph.permission(from, reference, kind) {
        Permission::Given => return None,
        // Whoever makes a namespace and what is in it would make its grants too.
        Permission::Unseen if has_with_its_namespace(graph, from, reference, default) => (
            "the input makes both, but no ReferenceGrant there, so".to_owned(),
            format!("add a ReferenceGrant in {namespace}, {terms}"),
            Severity::Warning,
        ),
        Permission::Unseen => (
            "the input has no ReferenceGrant there; without one".to_owned(),
            format!("unless the cluster has one, add a ReferenceGrant in {namespace}, {terms}"),
            Severity::Note,
        ),
        Permission::Denied(grant) => (
            "no ReferenceGrant there covers that, so".to_owned(),
            format!("have {grant}, or a new one, allow references {terms} and this name"),
            Severity::Warning,
        ),
    };
    let message = format!("it refers to the {kind} {name} in {namespace}, and {lack} {outcome}");
    Some(
        from.finding(code::TRAFFIC_REFERENCE_GRANT, reference.namespace(), message)
            .help(help)
            .with_severity(severity),
    )
}

fn has_with_its_namespace(graph: &Graph, from: &Object, reference: ObjectReference, kind: Kind) -> bool {
    let has = |target| {
        graph
            .find(target)
            .found()
            .is_some_and(|found| graph.are_together(from, &found))
    };
    kind == kinds::SERVICE
        && is_service(reference)
        && has(Referent::of(from, kind, reference))
        && has(Referent::beside(from, kinds::NAMESPACE, reference.namespace().text()))
}
