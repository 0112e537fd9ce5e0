//! What ingress-gce demands of the Ingresses that it serves.

use std::collections::HashSet;

use crate::k8s::controller::{self, Controller};
use crate::k8s::view::{CLASS_ANNOTATION, Ingress, Service};
use crate::k8s::{ingress, kinds};
use crate::model::{Finding, Id, Object, Stream, code};

const CLASSES: [&str; 3] = ["gce", "gce-internal", "gce-regional-external"];

pub fn check(stream: &Stream, ingresses: &[Object], controllers: &[Controller]) -> Vec<Finding> {
    let own: Vec<&Controller> = controllers.iter().filter(|controller| controller.is(controller::GCE)).collect();
    let is_its = |class: &str| {
        CLASSES.contains(&class) || own.iter().any(|controller| controller.flags.value("ingress-class") == Some(class))
    };
    let mut findings = Vec::new();
    let mut seen_services = HashSet::new();
    for ingress in ingresses {
        let view = Ingress::of(ingress);
        let is_served = match (view.class_annotation().as_str(), view.class_field().as_str()) {
            (Some(class), _) => is_its(class),
            (None, None) => !own.is_empty(),
            (None, Some(class)) => {
                findings.extend(is_its(class).then(|| class_in_field(ingress, class)));
                false
            }
        };
        if is_served {
            findings.extend(wildcards(ingress));
            findings.extend(unreachable_backends(stream, ingress, &mut seen_services));
        }
    }
    findings
}

fn class_in_field(ingress: &Object, class: &str) -> Finding {
    let message = "ingress-gce never reads spec.ingressClassName, and skips an Ingress that has only that";
    let help = format!("replace it with the annotation `{CLASS_ANNOTATION}: {class}`");
    ingress.finding(code::TRAFFIC_GCE, Ingress::of(ingress).class_field(), message).help(help)
}

fn wildcards(ingress: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in Ingress::of(ingress).paths() {
        if entry.is_literal() && entry.url_path().text().contains('*') {
            let message = format!("ingress-gce refuses a `*` under pathType {}", entry.path_type().text());
            let finding = ingress.finding(code::TRAFFIC_GCE, entry.url_path(), message);
            findings.push(finding.help("drop the `/*`, or use ImplementationSpecific"));
        }
    }
    findings
}

fn unreachable_backends(stream: &Stream, ingress: &Object, seen: &mut HashSet<Id>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for backend in Ingress::of(ingress).backends() {
        let name = backend.service().name().text();
        let Some(service) = stream.find_near(ingress, kinds::SERVICE, name).found() else { continue };
        let view = Service::of(&service);
        if seen.insert(service.id) && !ingress::is_reachable_from_gce(view) {
            let message = format!(
                "{ingress} is served by ingress-gce, which needs a NodePort or LoadBalancer backend or else NEGs"
            );
            let help = "make it `type: NodePort`, or annotate it with `cloud.google.com/neg: '{\"ingress\": true}'`";
            findings.push(service.finding(code::TRAFFIC_GCE, view.service_type(), message).help(help));
        }
    }
    findings
}
