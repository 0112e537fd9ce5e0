//! From outside the cluster to a Service.

mod external_ips;
mod local_policy;
mod metallb;
mod proxy_protocol;
mod shared_address;

use super::found;
use crate::k8s::service::ServiceSummary;
use crate::model::{Finding, Object};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, service: &Object) -> Vec<Finding> {
    let summary = ServiceSummary::of(service);
    if !summary.is_exposed && !summary.has_traffic_policy {
        return Vec::new();
    }
    found([
        metallb::check(graph, service),
        shared_address::check(graph, service),
        proxy_protocol::check(graph, service),
        local_policy::check(graph, service),
        external_ips::check(graph, service),
    ])
}
