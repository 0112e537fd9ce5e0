//! What ingress-gce demands of the Ingresses that it serves.

use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::k8s::ingress;
use crate::k8s::view::{CLASS_ANNOTATION, HttpPath, Service};
use crate::model::{Finding, Object, code};

const CLASSES: [&str; 3] = ["gce", "gce-internal", "gce-regional-external"];

fn is_its(entry: &ServedIngress) -> bool {
    entry.vendor == Vendor::Gce && (entry.controller.is_some() || CLASSES.contains(&entry.class_name()))
}

fn has_only_the_field(entry: &ServedIngress) -> bool {
    entry.view().class_annotation().is_null() && !entry.view().class_field().is_null()
}

fn is_served(entry: &ServedIngress) -> bool {
    is_its(entry) && !has_only_the_field(entry)
}

pub fn class_in_field(entry: &ServedIngress) -> Option<Finding> {
    if !is_its(entry) || !has_only_the_field(entry) {
        return None;
    }
    let message =
        "ingress-gce never reads spec.ingressClassName, and skips an Ingress that has only that, so it gets no address";
    let help = format!(
        "replace it with the annotation `{CLASS_ANNOTATION}: {}`",
        entry.class_name()
    );
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_GCE, entry.view().class_field(), message)
            .help(help),
    )
}

pub fn wildcard(entry: &ServedIngress, path: HttpPath) -> Option<Finding> {
    if !is_served(entry) || !path.is_literal() || !path.url_path().text().contains('*') {
        return None;
    }
    let message = format!(
        "ingress-gce refuses a `*` under pathType {}, so the Ingress gets no address",
        path.path_type().text()
    );
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_GCE, path.url_path(), message)
            .help("drop the `/*`, or use ImplementationSpecific"),
    )
}

pub fn unreachable(entry: &ServedIngress, service: &Object) -> Option<Finding> {
    if !is_served(entry) || ingress::is_reachable_from_gce(Service::of(service)) {
        return None;
    }
    // The message is the same for each Ingress, so that a report has it once.
    let message = "ingress-gce needs a NodePort or LoadBalancer backend or else NEGs, so an Ingress that routes here gets no address";
    let help = format!(
        "for {}, make it `type: NodePort`, or annotate it with `cloud.google.com/neg: '{{\"ingress\": true}}'`",
        entry.ingress
    );
    Some(
        service
            .finding(code::TRAFFIC_GCE, Service::of(service).service_type(), message)
            .help(help),
    )
}
