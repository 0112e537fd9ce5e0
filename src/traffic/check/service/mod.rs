//! From a Service to its pods.

mod endpoints;
mod named_target;
mod network_policy;
mod node_role;
mod numbered_target;
mod removed_settings;
pub mod selector;

use super::found;
use crate::k8s::service::ServiceSummary;
use crate::k8s::workload::pods::SelectedPods;
use crate::model::{Finding, Object};
use crate::traffic::graph::Graph;

pub fn check_whole(graph: &Graph, object: &Object) -> Vec<Finding> {
    let selection = graph.behind(object);
    let mut findings = service(graph, object, &selection);
    findings
        .extend((0..ServiceSummary::of(object).ports.len()).flat_map(|index| port(graph, object, index, &selection)));
    findings
}

pub fn service(graph: &Graph, service: &Object, selection: &SelectedPods) -> Vec<Finding> {
    let picks_nothing = selection.workloads.is_empty() && ServiceSummary::of(service).selector.is_some();
    found([
        endpoints::check(graph, service),
        picks_nothing.then(|| selector::check(graph, service)).flatten(),
        removed_settings::topology_keys(graph, service),
        removed_settings::tolerate_unready(graph, service),
    ])
}

/// `index` is the port's place in the Service's list.
pub fn port(graph: &Graph, service: &Object, index: usize, selection: &SelectedPods) -> Vec<Finding> {
    found([
        named_target::check(service, index, selection),
        numbered_target::check(graph, service, index, selection),
        network_policy::check(graph, service, index, selection),
    ])
}

pub fn workload(graph: &Graph, workload: &Object) -> Vec<Finding> {
    found([node_role::check(graph, workload)])
}
