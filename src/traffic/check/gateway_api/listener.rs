//! A listener that is not programmed.

use crate::controllers::controller::Controller;
use crate::k8s::view::{Gateway, Listener};
use crate::model::{Finding, Object, code, is_placeholder};
use crate::routing::read::gateway::attach::allows_set;
use crate::routing::read::gateway::traefik;
use crate::traffic::graph::Graph;
use crate::wording::listed_up_to;

const OUTCOME: &str = "so it is not programmed, and its connections fail or get 404";

pub fn refused_set(graph: &Graph, set: &Object) -> Option<Finding> {
    let gateway = graph.gateway_behind(set).filter(|gateway| gateway.id != set.id)?;
    (graph.are_together(set, &gateway) && !allows_set(graph.stream, &gateway, set)).then(|| {
        let message = format!("{gateway} takes no ListenerSet from this namespace, {OUTCOME}");
        set.finding(code::TRAFFIC_LISTENER, Gateway::of(set).parent(), message)
            .help("have the Gateway's `allowedListeners.namespaces` take it; the default is None")
    })
}

pub fn conflict(graph: &Graph, holder: &Object, listener: Listener) -> Option<Finding> {
    let listeners = graph.listeners_of(&graph.gateway_behind(holder)?);
    let rival = listeners.rival_of(holder, listener)?;
    let home = Some(rival.holder).filter(|home| home.id != holder.id);
    let message = format!(
        "its listener {} conflicts on port {} with the {} listener {}{}, {OUTCOME}",
        listener.name().text(),
        listener.port().value(),
        rival.listener.protocol().text(),
        rival.listener.name().text(),
        home.map(|home| format!(" of {home}")).unwrap_or_default()
    );
    let help = "the listeners of one port need the same protocol, or HTTPS and TLS, and each a hostname of its own";
    graph
        .are_together(holder, rival.holder)
        .then(|| holder.finding(code::TRAFFIC_LISTENER, listener, message).help(help))
}

/// From `entryPointName` in Traefik's pkg/provider/kubernetes/gateway/kubernetes.go.
pub fn without_entry_point(graph: &Graph, holder: &Object, listener: Listener) -> Option<Finding> {
    let traefiks: Vec<&Controller> = graph.traefiks_for(holder).collect();
    let (first, port) = (traefiks.first()?, listener.port().value().as_i64()?.to_string());
    let lacks_it = |one: &&Controller| {
        let ports = entry_point_ports(one);
        !ports.is_empty() && !ports.iter().any(|own| *own == port || is_placeholder(own))
    };
    if graph.profile_of(&graph.gateway_behind(holder)?).name != traefik::NAME || !traefiks.iter().all(lacks_it) {
        return None;
    }
    let message = format!(
        "its listener {} is on port {port}, where {} has no entry point, {OUTCOME}",
        listener.name().text(),
        first.workload
    );
    let help = format!(
        "give it the port of an entry point, and not that of Traefik's Service; they are on {}",
        listed_up_to(6, entry_point_ports(first).iter())
    );
    Some(
        holder
            .finding(code::TRAFFIC_LISTENER, listener.port(), message)
            .help(help),
    )
}

/// Empty if a file has them.
fn entry_point_ports(traefik: &Controller) -> Vec<&str> {
    let flags = traefik
        .flags
        .0
        .iter()
        .filter(|_| traefik.flags.get("configfile").is_none());
    let addresses = flags.filter(|flag| flag.name.starts_with("entrypoints.") && flag.name.ends_with(".address"));
    addresses
        .filter_map(|flag| flag.value.as_deref()?.rsplit(':').next()?.split('/').next())
        .collect()
}
