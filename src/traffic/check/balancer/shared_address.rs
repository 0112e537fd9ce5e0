//! Two Services that ask MetalLB for one address, and that it does not let share it. From `sharingOK` and `BackendKey` in
//! its internal/allocator.

use super::metallb::is_anothers;
use crate::k8s::view::{Service, ServicePort};
use crate::model::{Finding, Object, code, is_placeholder};
use crate::traffic::graph::{Graph, asked_addresses, metallb_annotation};

/// Of the earlier Services with the address, this many are compared.
const MOST_COMPARED: usize = 64;

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    let (at, addresses) = asked_addresses(view).filter(|_| !is_anothers(view))?;
    addresses.into_iter().find_map(|address| {
        let earlier = graph
            .asking_for(address)
            .iter()
            .take_while(|other| other.id != service.id);
        let mut others = earlier.take(MOST_COMPARED).filter(|other| {
            let is_copy = (other.namespace(), other.name()) == (service.namespace(), service.name());
            !is_copy && !is_anothers(Service::of(other)) && graph.are_together(service, other)
        });
        let (other, (cause, help)) =
            others.find_map(|other| Some((other, obstacle(graph, view, Service::of(other))?)))?;
        let message = format!(
            "it asks for {address}, as {other} does, but {cause}; so MetalLB leaves the later of the two pending"
        );
        Some(service.finding(code::TRAFFIC_METALLB, &at, message).help(help))
    })
}

/// With the way out.
fn obstacle(graph: &Graph, own: Service, other: Service) -> Option<(String, &'static str)> {
    let keys = [own, other].map(|one| metallb_annotation(one, "allow-shared-ip").map(|(_, key)| key));
    // Other balancers have rules of their own.
    let is_metallbs = !graph.address_pools.is_empty() || keys.iter().any(Option::is_some);
    if !is_metallbs || keys.iter().flatten().any(|key| is_placeholder(key)) {
        return None;
    }
    if keys[0].is_none() || keys[0] != keys[1] {
        let help = "give both the annotation `metallb.io/allow-shared-ip` with one value";
        return Some(("they have no sharing key in common".to_owned(), help));
    }
    let is_taken = |port: &ServicePort| {
        let mut theirs = other.ports();
        theirs.any(|one| one.port().value() == port.port().value() && one.protocol() == port.protocol())
    };
    if let Some(port) = own.ports().find(is_taken) {
        let cause = format!("both have the port {}", port.port().value());
        return Some((cause, "give one of them another port, or another address"));
    }
    let pods =
        [own, other].map(|one| (one.external_traffic_policy().text() == "Local").then(|| one.selector().value()));
    (pods[0] != pods[1]).then(|| {
        (
            "under `externalTrafficPolicy: Local` only Services with the same policy and selector share one".to_owned(),
            "give both the policy Cluster, or give one of them another address",
        )
    })
}
