//! Two Ingresses of one class with the same host and path.

use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::k8s::view::{HttpPath, IngressRule};
use crate::model::{Finding, Severity, code, is_placeholder};
use crate::traffic::graph::Graph;

/// What `Stream::distance` gives for two files of one folder.
const IN_ONE_FOLDER: usize = 1;

pub fn check(graph: &Graph, entry: &ServedIngress, rule: IngressRule, path: HttpPath) -> Option<Finding> {
    let rival = graph.rival_for(entry, path)?;
    let (own, other) = (&entry.ingress, &rival.ingress);
    let (host, text) = (rule.host().text(), path.text_or_root());
    let distance = graph.stream.distance(own, other);
    // Copies of one Ingress are for different clusters, and so are the placeholders of different files.
    let is_copy = own.name() == other.name() && (own.namespace() == other.namespace() || distance > 0);
    if is_copy || (distance > 0 && (is_placeholder(host) || text.contains("${"))) {
        return None;
    }
    let has_same_backend = own.namespace() == other.namespace()
        && rival
            .view()
            .backends()
            .any(|backend| backend.service().name().value() == path.backend().service().name().value());
    let outcome = match entry.vendor {
        Vendor::Nginx => {
            "the webhook of ingress-nginx refuses the second, and without that the older takes every request"
        }
        // These give each Ingress a balancer of its own.
        Vendor::Alb | Vendor::Gce => return None,
        // Annotations tell such Ingresses apart by port, method or header.
        _ if host.is_empty() || entry.view().annotations().value() != rival.view().annotations().value() => {
            return None;
        }
        _ if has_same_backend => return None,
        _ => "only one of the two gets the requests",
    };
    // Files that lie apart, or that route to one Service, may be alternatives, of which a cluster gets one.
    let severity = match distance {
        0 => Severity::Warning,
        IN_ONE_FOLDER if !host.is_empty() && !has_same_backend => Severity::Warning,
        _ if !host.is_empty() => Severity::Note,
        _ => return None,
    };
    let place = if host.is_empty() {
        "with no host".to_owned()
    } else {
        format!("on {host}")
    };
    let message = format!("{other} also has the path {text} {place}; {outcome}");
    let help = if entry.is_canary() {
        "a path can have only one canary"
    } else {
        "remove the path from one of them, or give one another host"
    };
    Some(
        own.finding(code::TRAFFIC_DUPLICATE_PATH, path.url_path(), message)
            .help(help)
            .with_severity(severity),
    )
}
