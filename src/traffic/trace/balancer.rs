//! The Service in front of a proxy's pods, or in front of an application's own.

use serde_json::Value;

use super::service::{self, TracedBackend};
use super::walk::{End, Followed, Walk};
use super::{Fit, TraceStep, Way, fit};
use crate::k8s::kinds;
use crate::k8s::view::{Service, ServicePort};
use crate::model::Object;
use crate::routing::{HostFit, keeps_out};
use crate::traffic::check;
use crate::traffic::graph::Referent;
use crate::traffic::proxies::balancers;
use crate::wording::listed_up_to;

const HOP: &str = "balancer";
/// Of the balancers that have no name, this many are followed.
const MOST_UNNAMED: usize = 8;

/// Through the balancers that have the request's host as their name, or as their address.
pub fn ways(start: &Walk) -> Vec<Way> {
    let (request, mut ways) = (start.request, Vec::new());
    for balancer in start.proxies.balancers_for(request.host) {
        if let Some(fit) = balancer.names.iter().filter_map(|name| fit(request, name)).max() {
            let steps = start.branch(|walk| to_application(walk, balancer.service, ""));
            ways.push(Way::new(
                if fit == HostFit::Exact {
                    Fit::Balancer
                } else {
                    Fit::AnyHost
                },
                steps,
            ));
        }
    }
    let by_address = request
        .host
        .parse()
        .map_or(&[][..], |address| start.graph.asking_for(address));
    for service in by_address.iter().filter(|service| may_take(start, service)) {
        ways.push(Way::new(
            Fit::AnyHost,
            start.branch(|walk| to_application(walk, service, "")),
        ));
    }
    ways
}

/// For an input without any host, where DNS may lead to any balancer that has the port.
pub fn through_unnamed(start: &Walk) -> Vec<TraceStep> {
    let with_the_port = start.graph.services.iter().filter(|service| may_take(start, service));
    let way =
        |service| start.branch(|walk| to_application(walk, service, "the input does not show that DNS leads here"));
    with_the_port.take(MOST_UNNAMED).flat_map(way).collect()
}

fn may_take(walk: &Walk, service: &Object) -> bool {
    balancers::is_plain(walk.graph, service) && port_of(walk, service).is_some()
}

fn to_application(walk: &mut Walk, service: &Object, doubt: &str) -> Followed {
    let port = port_of(walk, service).ok_or_else(|| no_port(walk, service))?;
    enter(walk, service, port)?;
    if !doubt.is_empty() {
        walk.remark(doubt);
    }
    let port: &Value = port.port().value();
    service::follow(
        walk,
        &TracedBackend::new(Referent::beside(service, kinds::SERVICE, service.name()), port),
    )
}

fn port_of<'s>(walk: &Walk, service: &'s Object) -> Option<ServicePort<'s>> {
    let wanted = walk.request.port();
    Service::of(service)
        .ports()
        .find(|port| *port.port().value() == wanted || *port.node_port().value() == wanted)
}

fn in_front<'a>(walk: &Walk<'a>, proxy: Option<&Object>) -> &'a [Object] {
    proxy.map_or(&[], |proxy| walk.graph.entrances_of(proxy))
}

/// The Service and port that the request comes in by, if the input has them.
pub fn entrance<'a>(walk: &Walk<'a>, proxy: Option<&Object>) -> Option<(&'a Object, ServicePort<'a>)> {
    let mut services = in_front(walk, proxy).iter();
    services.find_map(|service| Some((service, port_of(walk, service)?)))
}

/// `proxy` is None if its workload is not in the input.
pub fn follow(walk: &mut Walk, proxy: Option<&Object>) -> Followed {
    let graph = walk.graph;
    if let Some((service, port)) = entrance(walk, proxy) {
        enter(walk, service, port)?;
        return walk.judge(check::service::port(
            graph,
            service,
            port.position(),
            &graph.behind(service),
        ));
    }
    // Whatever stands in front of a node port may listen on any port.
    match in_front(walk, proxy)
        .iter()
        .find(|service| Service::of(service).is_load_balancer())
    {
        Some(service) => Err(no_port(walk, service)),
        None => {
            walk.unseen(HOP, "not in the input");
            Ok(())
        }
    }
}

fn enter(walk: &mut Walk, service: &Object, port: ServicePort) -> Followed {
    let kind = Service::of(service)
        .service_type()
        .as_str()
        .unwrap_or("with externalIPs");
    walk.hop(HOP, service, port, format!("{kind}, port {}", walk.request.port()));
    walk.judge(check::balancer::check(walk.graph, service))?;
    let Some(guard) = balancers::source_ranges(service) else {
        return Ok(());
    };
    let is_refused = keeps_out(&guard, walk.request);
    let verb = match (is_refused, walk.request.client) {
        (true, _) => "refuses the client",
        (false, Some(_)) if guard.effect.is_address_list() => "lets the client in",
        _ => "may refuse the client",
    };
    walk.guard(&guard.origin, format!("{} {verb}", guard.name));
    if is_refused {
        Err(End::stops("at the balancer, so the connection fails"))
    } else {
        Ok(())
    }
}

fn no_port(walk: &mut Walk, service: &Object) -> End {
    let (view, wanted) = (Service::of(service), walk.request.port());
    walk.hop(HOP, service, view.port_list(), "LoadBalancer");
    let ports: Vec<_> = view.ports().map(|port| port.port().value()).collect();
    End::stops(format!(
        "at the balancer: it has no port {wanted}, so the connection fails"
    ))
    .help(format!(
        "add the port, or use one that it has: {}",
        listed_up_to(8, ports.iter())
    ))
}
