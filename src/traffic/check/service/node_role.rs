//! Pods that are placed by the node role `master`, which kubeadm replaced with `control-plane`.

use crate::k8s::kinds;
use crate::k8s::view::{Container, Field, LabelSelector, PodSpec, Workload};
use crate::k8s::workload::{MASTER_ROLE, WorkloadSummary};
use crate::model::{Finding, Object, Severity, code};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";

pub fn check(graph: &Graph, workload: &Object) -> Option<Finding> {
    let summary = WorkloadSummary::of(workload);
    if !summary.names_master_role || graph.cluster < facts().kubernetes.master_role_gone {
        return None;
    }
    let gone = facts().kubernetes.master_role_gone.line();
    let pod = Workload::of(workload).pod();
    let has_host_port = || {
        pod.containers()
            .flat_map(Container::ports)
            .any(|port| !port.host_port().is_null())
    };
    let is_proxy = summary.controller.is_some() || summary.gateway.is_some() || summary.is_f5;
    let is_on_the_path = is_proxy || has_host_port() || graph.is_behind_a_service(workload);

    let (at, message, help) = if let Some(at) = demand(pod, MASTER_ROLE) {
        let fate = if workload.is(kinds::DAEMON_SET) {
            "it has no pod on any node"
        } else {
            "its pods stay pending"
        };
        (
            at,
            format!("it needs nodes labelled {MASTER_ROLE}, which kubeadm removed in {gone}; on such a cluster {fate}"),
            format!("select {CONTROL_PLANE_ROLE}, and tolerate the taint of that name"),
        )
    } else {
        let keys = || pod.tolerated_keys();
        let at = keys().find(|key| key.text() == MASTER_ROLE)?;
        // Many pods tolerate the taint only in case, and lose nothing when they may no longer run there.
        let fate = match demand(pod, CONTROL_PLANE_ROLE) {
            _ if keys().any(|key| [CONTROL_PLANE_ROLE, ""].contains(&key.text())) => return None,
            Some(_) => "its pods stay pending",
            None if is_proxy || (has_host_port() && !pod.host_network().is_true()) => {
                "no pod takes the traffic that reaches those nodes"
            }
            None => return None,
        };
        (
            at,
            format!(
                "it tolerates only the taint {MASTER_ROLE}, while kubeadm sets {CONTROL_PLANE_ROLE} from {gone} on; {fate}"
            ),
            format!("tolerate {CONTROL_PLANE_ROLE} too"),
        )
    };
    let severity = if is_on_the_path {
        Severity::Warning
    } else {
        Severity::Note
    };
    Some(
        workload
            .finding(code::TRAFFIC_NODE_ROLE, at, message)
            .help(help)
            .with_severity(severity),
    )
}

/// Where the pods ask for a label, if they run on no node without it.
fn demand<'a>(pod: PodSpec<'a>, label: &'static str) -> Option<Field<'a>> {
    let in_term = |term: LabelSelector<'a>| {
        let mut positive = term
            .match_expressions()
            .filter(|one| matches!(one.operator().text(), "In" | "Exists"));
        positive.find(|one| one.label().text() == label).map(|one| one.label())
    };
    let in_every_term = || {
        pod.required_node_terms()
            .map(in_term)
            .collect::<Option<Vec<_>>>()?
            .first()
            .copied()
    };
    Some(pod.node_selector().get(label))
        .filter(|selected| !selected.is_null())
        .or_else(in_every_term)
}
