//! The Service in front of a proxy's pods.

use super::walk::{End, Followed, Walk};
use crate::k8s::service::ServiceSummary;
use crate::k8s::view::{Service, ServicePort};
use crate::model::Object;
use crate::traffic::check;
use crate::wording::listed_up_to;

const HOP: &str = "balancer";

fn in_front<'a>(walk: &Walk<'a>, proxy: Option<&Object>) -> Vec<&'a Object> {
    let graph = walk.graph;
    let is_in_front = |service: &&Object| {
        let selects = |proxy: &Object| graph.behind(service).workloads.iter().any(|one| one.id == proxy.id);
        ServiceSummary::of(service).is_exposed && proxy.is_some_and(selects)
    };
    graph.services.iter().filter(is_in_front).collect()
}

/// The Service and port that the request comes in by, if the input has them.
pub fn entrance<'a>(walk: &Walk<'a>, proxy: Option<&Object>) -> Option<(&'a Object, ServicePort<'a>)> {
    let wanted = walk.request.port();
    let is_it = |port: &ServicePort| *port.port().value() == wanted || *port.node_port().value() == wanted;
    in_front(walk, proxy)
        .into_iter()
        .find_map(|service| Some((service, Service::of(service).ports().find(is_it)?)))
}

/// `proxy` is None if its workload is not in the input.
pub fn follow(walk: &mut Walk, proxy: Option<&Object>) -> Followed {
    let (graph, wanted) = (walk.graph, walk.request.port());
    if let Some((service, port)) = entrance(walk, proxy) {
        let kind = Service::of(service)
            .service_type()
            .as_str()
            .unwrap_or("with externalIPs");
        walk.hop(HOP, service, port, format!("{kind}, port {wanted}"));
        walk.judge(check::balancer::check(graph, service))?;
        return walk.judge(check::service::port(
            graph,
            service,
            port.position(),
            &graph.behind(service),
        ));
    }
    // Whatever stands in front of a node port may listen on any port.
    let Some(service) = in_front(walk, proxy)
        .into_iter()
        .find(|service| Service::of(service).is_load_balancer())
    else {
        walk.unseen(HOP, "not in the input");
        return Ok(());
    };
    let view = Service::of(service);
    walk.hop(HOP, service, view.port_list(), "LoadBalancer");
    let ports: Vec<_> = view.ports().map(|port| port.port().value()).collect();
    let help = format!(
        "add the port, or use one that it has: {}",
        listed_up_to(8, ports.iter())
    );
    Err(End::stops(format!(
        "at the balancer: it has no port {wanted}, so the connection fails"
    ))
    .help(help))
}
