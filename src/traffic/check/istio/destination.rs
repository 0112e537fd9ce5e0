//! A destination whose Service or port is not there.

use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::service::ServiceSummary;
use crate::k8s::view::{Destination, IstioGateway, VirtualService};
use crate::model::{Finding, Object, code};
use crate::traffic::check::backend::{MissingPort, near_miss};
use crate::traffic::graph::{Graph, Referent, service_target};
use crate::wording::listed_up_to;

pub fn check(graph: &Graph, from: &Object, destination: Destination) -> Option<Finding> {
    let Some(target) = service_target(from, destination.host().text()) else {
        return partly_qualified(graph, from, destination);
    };
    match graph.find(target) {
        Lookup::Found(service) if destination.port().is_null() => without_port(graph, from, destination, &service),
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

/// Istio completes only a name with no dot, where DNS would find `web.shop` too. From `ResolveShortnameToFQDN` in
/// pilot/pkg/model/config.go.
fn partly_qualified(graph: &Graph, from: &Object, destination: Destination) -> Option<Finding> {
    let host = destination.host().text();
    let (name, stated_namespace) = host.strip_suffix(".svc").unwrap_or(host).split_once('.')?;
    let target = Referent {
        stated_namespace,
        ..Referent::beside(from, kinds::SERVICE, name)
    };
    let service = graph
        .find(target)
        .found()
        .filter(|found| found.namespace() == stated_namespace)?;
    let message = format!(
        "it routes to {host}, which Istio does not complete to the name of {service}, so those requests get 503"
    );
    let help = format!("write the host as `{name}.{stated_namespace}.svc.cluster.local`");
    Some(
        from.finding(code::TRAFFIC_BACKEND_SERVICE, destination.host(), message)
            .help(help),
    )
}

/// Of a Service with several ports, Istio takes the server's. From `GetDestinationCluster` in
/// pilot/pkg/networking/core/route/route.go.
fn without_port(graph: &Graph, from: &Object, destination: Destination, service: &Object) -> Option<Finding> {
    let own: Option<Vec<i64>> = ServiceSummary::of(service)
        .ports
        .iter()
        .map(|port| port.number)
        .collect();
    let own = own.filter(|own| own.len() > 1)?;
    let mut of_servers = Vec::new();
    for reference in VirtualService::of(from).gateways().texts() {
        // A sidecar, or a Gateway out of sight, may have any port.
        let gateway = graph.istio_gateway_of(from, reference)?;
        for server in IstioGateway::of(&gateway)
            .servers()
            .filter(|one| !one.https_redirect().is_true())
        {
            of_servers.push(server.port().value().as_i64()?);
        }
    }
    let first = of_servers
        .first()
        .filter(|_| !of_servers.iter().any(|port| own.contains(port)))?;
    let message = format!(
        "it names no port of {service}, so Istio takes the server's, {first}, which that lacks; those requests get 503"
    );
    let help = format!("give the destination a `port.number`: {}", listed_up_to(8, own.iter()));
    Some(
        from.finding(code::TRAFFIC_BACKEND_PORT, destination.host(), message)
            .help(help),
    )
}
