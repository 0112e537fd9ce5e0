//! Settings of a Service that Kubernetes has removed.

use crate::k8s::service::ServiceSummary;
use crate::k8s::view::Service;
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Fields, Finding, Object, code};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

fn view(service: &Object) -> Option<Service<'_>> {
    ServiceSummary::of(service)
        .has_removed_setting
        .then(|| Service::of(service))
}

pub fn topology_keys(graph: &Graph, service: &Object) -> Option<Finding> {
    let keys = view(service)?.topology_keys();
    let gone = facts().kubernetes.topology_keys_gone;
    if keys.is_null() || graph.cluster < gone {
        return None;
    }
    let message = format!(
        "Kubernetes {} removed topologyKeys, so `kubectl apply` refuses the Service, and other clients drop the field",
        gone.line()
    );
    let help =
        "remove it; `internalTrafficPolicy: Local` and `trafficDistribution` come near it, but neither is the same";
    Some(service.finding(code::TRAFFIC_REMOVED_SETTING, keys, message).help(help))
}

pub fn tolerate_unready(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = view(service)?;
    let gone = facts().kubernetes.tolerate_unready_gone;
    let is_on = parse_bool(&view.tolerate_unready().value().printed()) == Some(true);
    if !is_on || view.publishes_not_ready_addresses() || graph.cluster < gone {
        return None;
    }
    let message = format!(
        "Kubernetes ignores tolerate-unready-endpoints from {} on, so pods that are not ready get no traffic and no DNS name",
        gone.line()
    );
    let help = "write `publishNotReadyAddresses: true` in its spec";
    Some(
        service
            .finding(code::TRAFFIC_REMOVED_SETTING, view.tolerate_unready(), message)
            .help(help),
    )
}
