//! From the balancer to a Service, and from there to its pods.

use std::cell::LazyCell;
use std::collections::HashMap;

use super::local_policy;
use crate::k8s::pods::{LabelIndex, Pods, Selection};
use crate::k8s::view::{Service, ServicePort};
use crate::k8s::workload::{NamedPort, Summary};
use crate::k8s::{kinds, names, service};
use crate::model::{Fields, Finding, NearMisses, Object, Problem, Stream, code, listed};

/// Labels that controllers add to pods at run time, so that no template shows them.
const ADDED_AT_RUN_TIME: [&str; 4] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "pod-template-hash",
    "rollouts-pod-template-hash",
];

pub fn check(stream: &Stream, services: &[Object]) -> Vec<Finding> {
    if services.is_empty() {
        return Vec::new();
    }
    let pods = Pods::new(stream);
    let near = LazyCell::new(|| NearPods::new(stream));
    let mut findings = Vec::new();
    for service in services {
        let summary = service::Summary::of(service);
        let selection = pods.behind(stream, service);
        if summary.has_traffic_policy {
            findings.extend(local_policy::check(service, &selection));
        }
        if !selection.workloads.is_empty() {
            let mut targets = summary.ports.iter().filter_map(|port| port.target.as_ref());
            if targets.any(|target| is_undeclared(target, &selection)) {
                let problems = Service::of(service).ports().filter_map(|port| undeclared_target(port, &selection));
                findings.extend(problems.map(|problem| problem.into_finding(code::TRAFFIC_TARGET_PORT, service)));
            }
        } else if summary.selector.is_some() {
            match near.miss(stream, &pods, service) {
                Some(problem) => {
                    let problem = problem.at(Service::of(service).selector());
                    findings.push(problem.into_finding(code::TRAFFIC_SELECTOR, service));
                }
                None => findings.extend(local_policy::without_pods(stream, service)),
            }
        }
    }
    findings
}

fn is_undeclared(target: &NamedPort, selection: &Selection) -> bool {
    !(selection.named_ports.contains(target) || selection.may_gain_ports || names::is_placeholder(&target.name))
}

fn undeclared_target(port: ServicePort, selection: &Selection) -> Option<Problem> {
    let name = port.target_port().text();
    let protocol = port.protocol();
    if !is_undeclared(&NamedPort::new(name, protocol)?, selection) {
        return None;
    }
    // Enough to tell whether there are too many to list.
    let mut declared: Vec<&str> = selection.named_ports.iter().map(|port| &*port.name).take(64).collect();
    declared.sort_unstable();
    declared.dedup();
    let help = if name.parse::<u16>().is_ok() {
        "remove the quotes, or it is taken for a name".to_owned()
    } else if (1..=8).contains(&declared.len()) {
        format!("use a port's number, or one of the names {}, with its protocol", listed(declared))
    } else {
        "use the port's number, or give a container port that name".to_owned()
    };
    let workload = selection.workloads.first()?;
    let message =
        format!("no container of {workload} has a {protocol} port named {name}, so this port has no endpoints");
    Some(Problem::new(message).at(port.target_port()).help(help))
}

/// What a selector that picks nothing may have been meant to pick.
struct NearPods {
    by_own_labels: LabelIndex,
    /// The values that pods have, for each namespace and label key.
    values: HashMap<(String, String), NearMisses>,
}

impl NearPods {
    fn new(stream: &Stream) -> Self {
        let mut values = HashMap::<_, NearMisses>::new();
        let mut with_pods = Vec::new();
        for workload in stream.of_kinds(kinds::WORKLOADS) {
            let summary = Summary::of(&workload);
            for label in summary.pod_labels.iter().filter(|label| label.is_string) {
                let key = (workload.namespace().to_owned(), label.key.to_string());
                values.entry(key).or_default().insert(&label.value);
            }
            if summary.has_containers {
                with_pods.push(workload.clone());
            }
        }
        Self { by_own_labels: LabelIndex::new(stream, &with_pods, |summary| &summary.labels), values }
    }

    fn miss(&self, stream: &Stream, pods: &Pods, service: &Object) -> Option<Problem> {
        if Service::of(service).selector().keys().any(|key| ADDED_AT_RUN_TIME.contains(&key)) {
            return None;
        }
        self.label_on_workload_only(stream, service).or_else(|| self.misspelt_value(stream, pods, service))
    }

    fn label_on_workload_only(&self, stream: &Stream, service: &Object) -> Option<Problem> {
        let selector = Service::of(service).selector();
        let workload = self.by_own_labels.with(stream, service, selector.value()).next()?;
        let summary = Summary::of(&workload);
        let lacking = selector.entries().filter(|(key, value)| !summary.pod_labels.contains(key, value));
        let lacking = listed(lacking.map(|(key, value)| format!("{key}: {}", value.printed())));
        let message = format!("its selector picks no pods: {lacking} is on {workload} but not on its pods");
        Some(Problem::new(message).help("add it to spec.template.metadata.labels, or take it out of the selector"))
    }

    fn misspelt_value(&self, stream: &Stream, pods: &Pods, service: &Object) -> Option<Problem> {
        let selector = Service::of(service).selector();
        selector.entries().find_map(|(key, value)| {
            let value = value.text();
            let similar = self.values.get(&(service.namespace().to_owned(), key.to_owned()))?.find(value)?;
            let mut mended = selector.value().clone();
            *mended.get_mut(key)? = similar.into();
            let workload = pods.index.with(stream, service, &mended).next()?;
            let message =
                format!("its selector picks no pods: it has {key}: {value}, while those of {workload} have {similar}");
            Some(Problem::new(message).help(format!("did you mean `{similar}`?")))
        })
    }
}
