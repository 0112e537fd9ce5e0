//! `externalIPs`, which Kubernetes is phasing out.

use crate::k8s::view::Service;
use crate::model::{Finding, Object, Severity, code};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let addresses = Service::of(service).external_ips();
    let releases = &facts().kubernetes;
    if addresses.list().is_empty() || graph.cluster < releases.external_ips_deprecated {
        return None;
    }
    let message = format!(
        "externalIPs is deprecated since Kubernetes {}, and is to be off by default from {}; \
         connections to these addresses then get no answer",
        releases.external_ips_deprecated.line(),
        releases.external_ips_off.line()
    );
    let severity = if graph.cluster < releases.external_ips_off {
        Severity::Note
    } else {
        Severity::Warning
    };
    let help = "use a LoadBalancer or NodePort Service, or a Gateway";
    Some(
        service
            .finding(code::TRAFFIC_EXTERNAL_IPS, addresses, message)
            .help(help)
            .with_severity(severity),
    )
}
