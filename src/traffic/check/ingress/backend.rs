//! A backend whose Service or port is not there.

use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx;
use crate::controllers::vendor::Vendor;
use crate::k8s::view::IngressBackend;
use crate::model::{Finding, Object, Severity, code};
use crate::traffic::check::backend::{MissingPort, near_miss};
use crate::traffic::graph::{Graph, Referent};

pub fn missing(graph: &Graph, target: Referent, backend: IngressBackend) -> Option<Finding> {
    near_miss(
        graph,
        target,
        backend.service().name(),
        "those requests get 503",
        |service| {
            let (name, namespace) = (service.name(), service.namespace());
            format!(
                "an Ingress reaches only its own namespace: move this rule to an Ingress in {namespace}, \
             or add an ExternalName Service for {name}.{namespace}.svc.cluster.local"
            )
        },
    )
}

pub fn port(entry: &ServedIngress, backend: IngressBackend, service: &Object) -> Option<Finding> {
    let missing = MissingPort::of(service, backend.service().port().given())?;
    // ingress-nginx also matches a backend's port against each targetPort.
    let is_of_nginx = entry.vendor == Vendor::Nginx
        && (entry.is_certain || entry.controller.is_some() || nginx::has_annotation(&entry.ingress));
    let problem = match missing.as_target {
        None => missing.problem(", so those requests get 503"),
        Some(_) if is_of_nginx => missing
            .problem("; ingress-nginx takes a targetPort too, but other controllers do not")
            .with_severity(Severity::Note),
        Some(_) => missing
            .problem(", so those requests get 404 or 503, except from ingress-nginx, which also takes a targetPort"),
    };
    Some(problem.into_finding(code::TRAFFIC_BACKEND_PORT, &entry.ingress))
}
