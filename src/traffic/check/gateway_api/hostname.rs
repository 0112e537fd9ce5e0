//! One hostname of an attached route that none of its listeners takes. The API allows that, so it is a note.

use super::outcome;
use crate::k8s::hostnames::hostnames_meet;
use crate::k8s::view::{Field, Route};
use crate::model::{Finding, Object, Severity, code};
use crate::routing::read::gateway::attach::admitting;
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, route: &Object) -> Option<Vec<Finding>> {
    let view = Route::of(route);
    let mut served = Vec::new();
    for parent in view.parents() {
        // A parent that the input lacks may take any, and one that refuses the route has a finding of its own.
        let gateway = graph
            .holder_of(route, parent)
            .filter(|gateway| graph.are_together(route, gateway))?;
        let listeners = admitting(graph.stream, &gateway, route, parent).ok()?;
        served.extend(listeners.iter().map(|listener| listener.hostname().text().to_owned()));
    }
    let is_lost =
        |hostname: &Field| !served.is_empty() && !served.iter().any(|own| hostnames_meet(own, hostname.text()));
    let finding = |hostname: Field| {
        let message = format!(
            "none of its listeners takes the hostname {}, so {}",
            hostname.text(),
            outcome(route, 404)
        );
        route
            .finding(code::TRAFFIC_ROUTE_PARENT, hostname, message)
            .help("add a listener for it, or remove the hostname")
            .with_severity(Severity::Note)
    };
    Some(view.hostnames().items().filter(is_lost).map(finding).collect())
}
