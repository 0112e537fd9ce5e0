//! NetworkPolicies that open a Service's port, where it is the pods' port that counts.

use crate::k8s::service;
use crate::k8s::view::{NetworkPolicy, PolicyPort, Service, ServicePort, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::k8s::workload::pods::SelectedPods;
use crate::model::{Fields, Finding, Object, code, is_placeholder};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, service: &Object, index: usize, selection: &SelectedPods) -> Option<Finding> {
    let summary = service::ServiceSummary::of(service);
    let own = &summary.ports[index];
    if !graph.has_policies() || own.target_number == own.number {
        return None;
    }
    // Workloads behind one Service are nearly always under the same policies.
    let workload = selection.workloads.first()?;
    let policies = graph.policies_on(workload);
    if policies.is_empty() {
        return None;
    }
    let port = Service::of(service).port(index);
    let pod = Workload::of(workload);
    let target = port
        .target_number()
        .or_else(|| pod.port_named(port.target_port().text()))?;
    let rules = || {
        policies
            .iter()
            .flat_map(|policy| NetworkPolicy::of(policy).rules().map(move |rule| (policy, rule)))
    };
    let opens_target = |opened: PolicyPort| opened.protocol() == port.protocol() && opens(opened, target, pod);
    if pod.pod().host_network().is_true()
        || rules().any(|(_, rule)| rule.ports().next().is_none() || rule.ports().any(opens_target))
    {
        return None;
    }
    // If the pods take traffic on that number too, the policy may be just as it is meant.
    let is_real = |number: i64| {
        WorkloadSummary::of(workload).port_numbers.contains(&number)
            || summary.ports.iter().any(|port| port.target_number == Some(number))
    };
    let is_mistaken =
        |opened: &PolicyPort| is_of_service(*opened, port, pod) && !opened.port().value().as_i64().is_some_and(is_real);
    let (policy, opened) = rules().find_map(|(policy, rule)| Some((policy, rule.ports().find(is_mistaken)?)))?;
    let message = format!(
        "it opens port {}, which is that of {service}; a policy applies to the pods' port, {target}, so connections to {workload} time out (504)",
        opened.port().value().printed()
    );
    let help = format!("write `port: {target}`; if other pods under this policy use the old port, list both");
    Some(
        policy
            .finding(code::TRAFFIC_NETWORK_POLICY, opened.port(), message)
            .help(help),
    )
}

/// Whether it opens this port of the pods, or may.
fn opens(opened: PolicyPort, number: i64, pod: Workload) -> bool {
    let is_unknown = [opened.port(), opened.end_port()]
        .iter()
        .any(|field| is_placeholder(field.text()));
    match opened.port().value().as_i64() {
        _ if is_unknown || opened.port().is_null() => true,
        Some(first) => (first..=opened.end_port().value().as_i64().unwrap_or(first)).contains(&number),
        None => pod.port_named(opened.port().text()) == Some(number),
    }
}

/// Whether it has the number of the Service's port, or a name that only the Service has.
fn is_of_service(opened: PolicyPort, port: ServicePort, pod: Workload) -> bool {
    let is_by_name = || {
        opened
            .port()
            .as_str()
            .is_some_and(|name| name == port.name().text() && pod.port_named(name).is_none())
    };
    opened.protocol() == port.protocol() && (opened.port().value() == port.port().value() || is_by_name())
}
