//! What ingress-gce demands of the Ingresses that it serves.

use std::collections::HashSet;

use crate::k8s::controller::{self, Controller};
use crate::k8s::{ingress, kinds};
use crate::model::{Fields, Finding, Object, Stream, code};

const CLASSES: [&str; 3] = ["gce", "gce-internal", "gce-regional-external"];

pub fn check(stream: &Stream, ingresses: &[Object], controllers: &[Controller]) -> Vec<Finding> {
    let glbc: Vec<&Controller> =
        controllers.iter().filter(|controller| controller.product.name == controller::GCE).collect();
    let is_its =
        |class: &str| CLASSES.contains(&class) || glbc.iter().any(|c| c.flags.value("ingress-class") == Some(class));
    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    for ingress in ingresses {
        match (ingress::class_annotation(ingress), ingress::class_field(ingress)) {
            (Some(class), _) if is_its(class) => {}
            (None, None) if !glbc.is_empty() => {}
            (None, Some(class)) if is_its(class) => {
                let message = "ingress-gce never reads spec.ingressClassName, and skips an Ingress that has only that";
                let help = format!("replace it with the annotation `{}: {class}`", ingress::CLASS_ANNOTATION);
                findings.push(ingress.finding(code::TRAFFIC_GCE, "spec.ingressClassName", message).help(help));
                continue;
            }
            _ => continue,
        }
        for (at, path) in ingress::paths(ingress.value()) {
            if matches!(path["pathType"].text(), "Prefix" | "Exact") && path["path"].text().contains('*') {
                let message = format!("ingress-gce refuses a `*` under pathType {}", path["pathType"].text());
                findings.push(
                    ingress
                        .finding(code::TRAFFIC_GCE, at.at("path"), message)
                        .help("drop the `/*`, or use ImplementationSpecific"),
                );
            }
        }
        for (_, backend) in ingress::backends(ingress.value()) {
            let service = stream.find_near(ingress, kinds::SERVICE, backend["service"]["name"].text()).found();
            if let Some(service) =
                service.filter(|service| seen.insert(service.id) && !ingress::is_reachable_from_gce(service))
            {
                let message = format!(
                    "{ingress} is served by ingress-gce, which needs a NodePort or LoadBalancer backend or else NEGs"
                );
                let help =
                    "make it `type: NodePort`, or annotate it with `cloud.google.com/neg: '{\"ingress\": true}'`";
                findings.push(service.finding(code::TRAFFIC_GCE, "spec.type", message).help(help));
            }
        }
    }
    findings
}
