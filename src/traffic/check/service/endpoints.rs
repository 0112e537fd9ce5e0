//! Hand-written Endpoints under a Service that has a selector.

use crate::k8s::kinds;
use crate::k8s::view::{Endpoints, Service};
use crate::model::{Finding, Object, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    if !graph.has_endpoints {
        return None;
    }
    let endpoints = graph
        .stream
        .find_near(service, kinds::ENDPOINTS, service.name())
        .found()?;
    let view = Service::of(service);
    if !view.selects_pods() || !Endpoints::of(&endpoints).is_hand_written() || !graph.are_together(service, &endpoints)
    {
        return None;
    }
    let message = format!(
        "it has a selector, so Kubernetes overwrites the hand-written {endpoints}; \
         those addresses get nothing, and without pods requests get 503"
    );
    let help = "remove the selector; if kustomize's `commonLabels` adds it, use `labels` without `includeSelectors`";
    Some(
        service
            .finding(code::TRAFFIC_ENDPOINTS, view.selector(), message)
            .help(help),
    )
}
