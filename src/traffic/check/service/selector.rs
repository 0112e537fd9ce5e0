//! A selector that picks no pods, while the input has some that it nearly fits.

use crate::k8s::service::{Port, ServiceSummary};
use crate::k8s::view::{Service, StringMap};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Finding, Object, code, is_placeholder};
use crate::traffic::graph::Graph;
use crate::wording::listed;

/// Labels that controllers add to pods at run time, so that no template shows them.
const ADDED_AT_RUN_TIME: [&str; 4] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "pod-template-hash",
    "rollouts-pod-template-hash",
];

/// What is wrong, and the way out.
type SelectorMiss = (String, String);

/// For a Service whose selector picks nothing.
pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let selector = Service::of(service).selector();
    if selector.keys().any(|key| ADDED_AT_RUN_TIME.contains(&key)) {
        return None;
    }
    let (cause, help) = label_on_workload_only(graph, service, selector)
        .or_else(|| misspelt_value(graph, service, selector))
        .or_else(|| other_key(graph, service, selector))
        .or_else(|| other_value(graph, service, selector))?;
    let message = format!("its selector picks no pods, so its requests get 503: {cause}");
    Some(service.finding(code::TRAFFIC_SELECTOR, selector, message).help(help))
}

fn label_on_workload_only(graph: &Graph, service: &Object, selector: StringMap) -> Option<SelectorMiss> {
    let workload = graph
        .near_pods()
        .by_own_labels
        .with(graph.stream, service, selector.value())
        .next()?;
    let summary = WorkloadSummary::of(&workload);
    let lacking = selector
        .entries()
        .filter(|(key, value)| !summary.pod_labels.contains(key, value));
    let lacking = listed(lacking.map(|(key, value)| format!("{key}: {}", value.printed())));
    let help = "add it to spec.template.metadata.labels, or take it out of the selector";
    Some((
        format!("{lacking} is on {workload} but not on its pods"),
        help.to_owned(),
    ))
}

fn misspelt_value(graph: &Graph, service: &Object, selector: StringMap) -> Option<SelectorMiss> {
    selector.entries().find_map(|(key, value)| {
        let value = value.text();
        let similar = graph
            .near_pods()
            .values
            .get(&(service.namespace().to_owned(), key.to_owned()))?
            .find(value)?;
        let mut mended = selector.value().clone();
        *mended.get_mut(key)? = similar.into();
        let workload = graph.pods.index.with(graph.stream, service, &mended).next()?;
        let cause = format!("it has {key}: {value}, while those of {workload} have {similar}");
        Some((cause, format!("did you mean `{similar}`?")))
    })
}

fn other_key(graph: &Graph, service: &Object, selector: StringMap) -> Option<SelectorMiss> {
    graph
        .like_named(service)
        .filter(|workload| graph.are_together(service, workload))
        .find_map(|workload| {
            let summary = WorkloadSummary::of(&workload);
            let labels = &summary.pod_labels;
            let mut lacking = selector.entries().filter(|(key, value)| !labels.contains(key, value));
            let (key, value) = lacking.next().filter(|_| lacking.next().is_none())?;
            let value = value.as_str()?;
            let own = labels
                .iter()
                .find(|label| *label.value == *value && !selector.contains_key(&label.key))?;
            let cause = format!(
                "it has {key}: {value}, while those of {workload} have {}: {value}",
                own.key
            );
            Some((cause, format!("write `{}` for `{key}`", own.key)))
        })
}

/// A workload with the Service's name and port, which no Service selects, and whose pods differ in one value.
fn other_value(graph: &Graph, service: &Object, selector: StringMap) -> Option<SelectorMiss> {
    let is_idle = |workload: &Object| graph.are_together(service, workload) && !graph.is_behind_a_service(workload);
    graph.like_named(service).filter(is_idle).find_map(|workload| {
        let summary = WorkloadSummary::of(&workload);
        let mut lacking = selector
            .entries()
            .filter(|(key, value)| !summary.pod_labels.contains(key, value));
        let (key, value) = lacking.next().filter(|_| lacking.next().is_none())?;
        let own = &summary.pod_labels.iter().find(|label| *label.key == *key)?.value;
        let is_its_port = |port: &Port| {
            port.target_number
                .is_some_and(|number| summary.port_numbers.contains(&number))
                || port
                    .target
                    .as_ref()
                    .is_some_and(|name| summary.named_ports.contains(name))
        };
        let value = value
            .as_str()
            .filter(|value| !is_placeholder(value) && !is_placeholder(own))?;
        ServiceSummary::of(service).ports.iter().any(is_its_port).then(|| {
            let cause =
                format!("it has {key}: {value}, while those of {workload}, which no Service selects, have {own}");
            (cause, format!("did you mean `{key}: {own}`?"))
        })
    })
}
