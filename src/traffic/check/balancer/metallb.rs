//! An address that a Service asks MetalLB for, and that no pool holds.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use crate::k8s::view::{AddressPool, Service};
use crate::model::{Finding, Object, code};
use crate::traffic::graph::{Graph, asked_addresses, metallb_annotation};
use crate::wording::listed_up_to;

pub fn is_anothers(service: Service) -> bool {
    let class = service.load_balancer_class().as_str();
    class.is_some_and(|class| !class.contains("metallb"))
}

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    if graph.address_pools.is_empty() || is_anothers(view) {
        return None;
    }
    let (at, asked) = asked_addresses(view)?;
    let chosen = metallb_annotation(view, "address-pool").map(|(_, name)| name);
    let is_open = |pool: &&Object| graph.are_together(service, pool) && chosen.is_none_or(|name| name == pool.name());
    let written: Vec<&str> = graph
        .address_pools
        .iter()
        .filter(is_open)
        .flat_map(|pool| AddressPool::of(pool).addresses().texts())
        .collect();
    // One that cannot be read is filled in later, and may hold anything.
    let ranges: Vec<_> = written.iter().map(|text| range(text)).collect::<Option<_>>()?;
    let mut addresses = asked.into_iter();
    let stray = addresses.find(|address| !ranges.is_empty() && !ranges.iter().any(|range| range.contains(address)))?;

    let place = chosen.map_or("none of MetalLB's pools".to_owned(), |name| {
        format!("no range of its MetalLB pool {name}")
    });
    let message = format!("it asks for {stray}, which is in {place}, so its external address stays pending");
    let help = format!(
        "ask for an address in {}, or add this one to a pool",
        listed_up_to(4, written.iter())
    );
    Some(service.finding(code::TRAFFIC_METALLB, at, message).help(help))
}

/// `FIRST-LAST`, or a network.
fn range(text: &str) -> Option<RangeInclusive<IpAddr>> {
    match text.split_once('-') {
        Some((first, last)) => Some(first.trim().parse().ok()?..=last.trim().parse().ok()?),
        None => text
            .trim()
            .parse::<IpNet>()
            .ok()
            .map(|network| network.network()..=network.broadcast()),
    }
}
