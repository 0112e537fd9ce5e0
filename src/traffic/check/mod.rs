//! The checks, by the hop that they look at. Each folder has a function for each kind of hop, which lists its checks.
//! `all` calls them for every hop of the graph, and a trace for those on one path.
//!
//! An object that is simply not in the input is no fault, unless the input holds a near miss.

pub mod access;
pub mod backend;
pub mod balancer;
pub mod gateway_api;
pub mod ingress;
pub mod istio;
pub mod service;
pub mod traefik;
pub mod version;

use rayon::prelude::*;

use super::graph::Graph;
use crate::model::{Finding, OBJECTS_PER_TASK};

pub fn all(graph: &Graph) -> Vec<Finding> {
    let of_services = || {
        let mut findings = each(&graph.services, |service| balancer::check(graph, service));
        findings.extend(each(&graph.services, |service| service::check_whole(graph, service)));
        findings.extend(each(&graph.workloads, |workload| service::workload(graph, workload)));
        findings
    };
    let of_ingresses = || {
        let mut findings = each(&graph.entries, |entry| ingress::check_whole(graph, entry));
        findings.extend(ingress::classes(graph));
        findings
    };
    // The tables go first, so that other checks run while one thread loads the facts about nginx.
    let (mut of_tables, (mut findings, mut later)) =
        rayon::join(|| ingress::tables(graph), || rayon::join(of_services, of_ingresses));
    findings.append(&mut later);
    findings.append(&mut of_tables);
    for holders in [&graph.gateways, &graph.listener_sets] {
        findings.extend(each(holders, |holder| gateway_api::check_listeners(graph, holder)));
    }
    findings.extend(each(&graph.ingress_routes, |route| traefik::check_whole(graph, route)));
    findings.extend(each(&graph.routes, |route| gateway_api::check_route(graph, route)));
    findings.extend(each(&graph.istio_gateways, |gateway| {
        istio::check_gateway(graph, gateway)
    }));
    findings.extend(each(&graph.virtual_services, |service| {
        istio::check_virtual_service(graph, service)
    }));
    findings.extend(each(&graph.bindings, |binding| access::binding(graph, binding)));
    findings.extend(each(&graph.roles, access::role));
    findings.extend(version::check_all(graph));
    findings
}

/// In parallel, and in order.
fn each<T: Sync>(nodes: &[T], check: impl Fn(&T) -> Vec<Finding> + Sync + Send) -> Vec<Finding> {
    nodes
        .par_iter()
        .with_max_len(OBJECTS_PER_TASK)
        .flat_map_iter(check)
        .collect()
}

/// What the checks of one hop found.
fn found<const N: usize>(results: [Option<Finding>; N]) -> Vec<Finding> {
    results.into_iter().flatten().collect()
}
