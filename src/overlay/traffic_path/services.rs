//! From the balancer to a Service, and from there to its pods.

use std::cell::LazyCell;
use std::collections::HashMap;

use serde_json::Value;

use super::local_policy;
use crate::k8s::workload::{self, LabelIndex, Pods, Selection};
use crate::k8s::{kinds, names};
use crate::model::{Fields, Finding, NearMisses, Object, Path, Stream, code, listed};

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
    let (pods, mut findings) = (Pods::new(stream), Vec::new());
    let near = LazyCell::new(|| Near::new(stream));
    for service in services {
        let (selection, selector) = (pods.behind(stream, service), &service["spec"]["selector"]);
        findings.extend(local_policy::check(service, &selection));
        if !selection.workloads.is_empty() {
            findings.extend(target_ports(service, &selection));
        } else if selector.fields().next().is_some() && service["spec"]["type"] != "ExternalName" {
            let miss = near.miss(stream, &pods, service, selector);
            findings.extend(miss.or_else(|| local_policy::without_pods(stream, service)));
        }
    }
    findings
}

fn target_ports(service: &Object, selection: &Selection) -> Vec<Finding> {
    let check = |(at, port): (Path, &Value)| {
        let (name, protocol) = (port["targetPort"].as_str()?, workload::protocol(port));
        let is_declared = selection.named_ports.contains(&(name.to_owned(), protocol.to_owned()));
        if is_declared || name.is_empty() || names::is_placeholder(name) || selection.may_gain_ports {
            return None;
        }
        let mut declared: Vec<&str> =
            selection.named_ports.iter().map(|(name, _)| name.as_str()).filter(|n| !n.is_empty()).take(64).collect();
        declared.sort_unstable();
        declared.dedup();
        let help = match declared.len() {
            _ if name.parse::<u16>().is_ok() => "remove the quotes, or it is taken for a name".to_owned(),
            1..=8 => format!("use a port's number, or one of the names {}, with its protocol", listed(declared)),
            _ => "use the port's number, or give a container port that name".to_owned(),
        };
        let message = format!(
            "no container of {} has a {protocol} port named {name}, so this port has no endpoints",
            selection.workloads[0]
        );
        Some(service.finding(code::TRAFFIC_TARGET_PORT, at.at("targetPort"), message).help(help))
    };
    service["spec"]["ports"].items_at("spec.ports").filter_map(check).collect()
}

/// What a selector that picks nothing may have been meant to pick.
struct Near {
    by_own_labels: LabelIndex,
    /// The values that pods have, for each namespace and label key.
    values: HashMap<(String, String), NearMisses>,
}

impl Near {
    fn new(stream: &Stream) -> Self {
        let (workloads, mut values) = (stream.of_kinds(kinds::WORKLOADS), HashMap::<_, NearMisses>::new());
        for found in &workloads {
            for (key, value) in workload::pod_labels(found).fields() {
                values.entry((found.namespace().to_owned(), key.clone())).or_default().insert(value.text());
            }
        }
        let has_template = |found: &Object| !workload::containers(found).is_empty();
        let workloads: Vec<Object> = workloads.into_iter().filter(has_template).collect();
        Self { by_own_labels: LabelIndex::new(stream, &workloads, |found| &found["metadata"]["labels"]), values }
    }

    fn miss(&self, stream: &Stream, pods: &Pods, service: &Object, selector: &Value) -> Option<Finding> {
        if selector.fields().any(|(key, _)| ADDED_AT_RUN_TIME.contains(&key.as_str())) {
            return None;
        }
        let finding = |message: String| service.finding(code::TRAFFIC_SELECTOR, "spec.selector", message);
        if let Some(found) = &self.by_own_labels.with(stream, service, selector).next() {
            let lacking = selector.fields().filter(|(key, value)| workload::pod_labels(found).get(key) != Some(value));
            let lacking = listed(lacking.map(|(key, value)| format!("{key}: {}", value.printed())));
            let message = format!("its selector picks no pods: {lacking} is on {found} but not on its pods");
            return Some(
                finding(message).help("add it to spec.template.metadata.labels, or take it out of the selector"),
            );
        }
        selector.fields().find_map(|(key, value)| {
            let similar = self.values.get(&(service.namespace().to_owned(), key.clone()))?.find(value.text())?;
            let mut mended = selector.clone();
            *mended.get_mut(key)? = similar.into();
            let found = pods.index.with(stream, service, &mended).next()?;
            let message = format!(
                "its selector picks no pods: it has {key}: {}, while those of {found} have {similar}",
                value.text()
            );
            Some(finding(message).help(format!("did you mean `{similar}`?")))
        })
    }
}
