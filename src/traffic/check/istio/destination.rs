//! A destination whose Service or port is not there.

use crate::engine::Lookup;
use crate::k8s::view::Destination;
use crate::model::{Finding, Object, code};
use crate::traffic::check::backend::{MissingPort, near_miss};
use crate::traffic::graph::{Graph, service_target};

pub fn check(graph: &Graph, from: &Object, destination: Destination) -> Option<Finding> {
    let target = service_target(from, destination.host().text())?;
    match graph.find(target) {
        Lookup::Found(service) => {
            let problem = MissingPort::of(&service, destination.port())?.problem(", so those requests get 503");
            Some(problem.into_finding(code::TRAFFIC_BACKEND_PORT, from))
        }
        Lookup::Missing => near_miss(graph, target, destination.host(), "those requests get 503", |service| {
            format!(
                "write the host as `{}.{}.svc.cluster.local`",
                service.name(),
                service.namespace()
            )
        }),
        Lookup::Ambiguous => None,
    }
}
