//! A Gateway that selects no pods, while the input has gateway pods that no Gateway selects.

use crate::k8s::view::IstioGateway;
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Finding, Object, code, is_placeholder};
use crate::traffic::graph::Graph;
use crate::wording::listed;

/// Gateways with one of these in their labels do another job than those without.
const JOBS: [&str; 2] = ["egress", "eastwest"];

pub fn check(graph: &Graph, gateway: &Object) -> Option<Finding> {
    let selector = IstioGateway::of(gateway).selector();
    // An IstioOperator makes gateways that the input does not show.
    let has_operator = graph
        .istio_operators
        .iter()
        .any(|operator| graph.are_together(gateway, operator));
    if has_operator || selector.entries().any(|(_, value)| is_placeholder(value.text())) {
        return None;
    }
    if graph.selected_by(gateway).next().is_some() {
        return None;
    }
    let has_the_job = |workload: &Object| {
        let summary = WorkloadSummary::of(workload);
        let is_wanted = |job| selector.entries().any(|(_, value)| value.text().contains(job));
        JOBS.into_iter()
            .all(|job| is_wanted(job) == summary.pod_labels.iter().any(|label| label.value.contains(job)))
    };
    let idle = graph.idle_istio_pods(gateway).find(has_the_job)?;

    let summary = WorkloadSummary::of(&idle);
    let own = summary
        .pod_labels
        .iter()
        .find(|label| *label.key == *"istio")
        .or(summary.pod_labels.iter().next())?;
    let wanted = listed(
        selector
            .entries()
            .map(|(key, value)| format!("{key}: {}", value.printed())),
    );
    let message = format!(
        "its selector, {wanted}, picks no pods, and no Gateway picks those of {idle}; they open no port, so connections are refused"
    );
    let help = format!("select `{}: {}`", own.key, own.value);
    Some(
        gateway
            .finding(code::TRAFFIC_ISTIO_GATEWAY, selector, message)
            .help(help),
    )
}
