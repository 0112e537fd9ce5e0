//! A backend that GKE's balancer probes at `/`, while its pods are probed elsewhere. Its Gateways, unlike its Ingresses,
//! take nothing from the pods' probes. The manifests cannot show what `/` answers, so this is a note.

use super::gateways_of;
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, ObjectReference, Route, RouteRule, TargetedPolicy, Workload};
use crate::model::{Finding, Object, code};
use crate::routing::read::gateway::attach::is_service;
use crate::routing::read::gateway::path_of;
use crate::traffic::graph::{Graph, Referent};

const CLASS_PREFIX: &str = "gke-l7-";

pub fn check(graph: &Graph, route: &Object, backend: ObjectReference) -> Option<Finding> {
    let is_of_gke = |gateway: Object| Gateway::of(&gateway).class_name().text().starts_with(CLASS_PREFIX);
    if !is_service(backend) || !gateways_of(graph, route).flatten().any(is_of_gke) {
        return None;
    }
    let service = graph.find(Referent::of(route, kinds::SERVICE, backend)).found()?;
    let is_it = |to: ObjectReference| to.name().text() == service.name();
    let takes_root =
        |rule: RouteRule| rule.matches().next().is_none() || rule.matches().any(|by| path_of(Some(by)).1 == "/");
    let serves_root = Route::of(route)
        .each_rule()
        .any(|rule| takes_root(rule) && rule.backends().any(is_it));
    let has_policy = |policy: &Object| TargetedPolicy::of(policy).targets().any(is_it);
    if serves_root || graph.health_check_policies.iter().any(has_policy) {
        return None;
    }
    let selection = graph.behind(&service);
    let mut containers = selection
        .workloads
        .iter()
        .flat_map(|workload| Workload::of(workload).containers());
    let path = containers
        .find_map(|one| one.readiness_path().as_str())
        .filter(|path| *path != "/")?;
    let message = format!(
        "GKE's balancer checks the health of {service} at /, while its pods are probed at {path}; unless / answers 200, every request gets 503"
    );
    let help = format!("add a HealthCheckPolicy for the Service, with the requestPath {path}");
    Some(
        route
            .finding(code::TRAFFIC_HEALTH_CHECK, backend.name(), message)
            .help(help),
    )
}
