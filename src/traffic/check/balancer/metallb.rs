//! An address that a Service asks MetalLB for, and that no pool holds.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use crate::k8s::view::{AddressPool, Service};
use crate::model::{Fields, Finding, Object, Path, code};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;
use crate::wording::listed_up_to;

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    let is_anothers = view
        .load_balancer_class()
        .as_str()
        .is_some_and(|class| !class.contains("metallb"));
    if graph.address_pools.is_empty() || !view.is_load_balancer() || is_anothers {
        return None;
    }
    let (at, asked) = annotation(view, "loadBalancerIPs")
        .or_else(|| Some((view.load_balancer_ip().path(), view.load_balancer_ip().as_str()?)))?;
    let chosen = annotation(view, "address-pool").map(|(_, name)| name);
    let is_open = |pool: &&Object| graph.are_together(service, pool) && chosen.is_none_or(|name| name == pool.name());
    let written: Vec<&str> = graph
        .address_pools
        .iter()
        .filter(is_open)
        .flat_map(|pool| AddressPool::of(pool).addresses().texts())
        .collect();
    // One that cannot be read is filled in later, and may hold anything.
    let ranges: Vec<_> = written.iter().map(|text| range(text)).collect::<Option<_>>()?;
    let mut addresses = asked
        .split(',')
        .filter_map(|address| address.trim().parse::<IpAddr>().ok());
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

fn annotation<'a>(service: Service<'a>, name: &str) -> Option<(Path, &'a str)> {
    facts().metallb_prefixes.iter().find_map(|prefix| {
        let key = format!("{prefix}/{name}");
        let value = service.annotations().value().get(&key)?;
        Some((service.annotations().path().key(&key), value.text()))
    })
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
