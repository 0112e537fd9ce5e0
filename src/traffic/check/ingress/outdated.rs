//! A controller that reads only the versions of Ingress which the cluster has removed.

use crate::controllers::controller::{self, Controller};
use crate::k8s::ingress::BETAS_GONE;
use crate::model::{Finding, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, controller: &Controller) -> Option<Finding> {
    let cluster = graph.cluster;
    // A release older than the data covers is older than `since` too.
    let version = controller.image().version()?;
    let since = controller.product.ingress_v1_since?;
    let is_on = |provider| controller.flags.is_on(provider);
    let serves_ingresses = is_on("providers.kubernetesingress").unwrap_or(is_on("providers.kubernetescrd").is_none());
    if version >= since || cluster < BETAS_GONE || !serves_ingresses {
        return None;
    }
    let product = &controller.product.name;
    let tag = controller.image().tag;
    // The others are proxies themselves.
    let outcome = match controller.is(controller::AWS) || controller.is(controller::GCE) {
        true => "no Ingress gets an address, and the balancers that exist are no longer updated",
        false => "it has no routes and every request gets 404",
    };
    let message = format!(
        "{product} {tag} reads only v1beta1 Ingresses, which Kubernetes {} does not serve, so {outcome}",
        cluster.line()
    );
    let at = controller.container().image();
    let finding = controller
        .workload
        .finding(code::TRAFFIC_CONTROLLER_OUTDATED, at, message);
    Some(finding.help(format!("upgrade it to {} or later", since.line())))
}
