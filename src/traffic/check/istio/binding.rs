//! A VirtualService that names a Gateway of the input, and of which that Gateway takes no route.

use crate::k8s::hostnames::hostnames_meet;
use crate::k8s::view::{Field, IstioGateway, IstioMatch, IstioRoute, VirtualService};
use crate::model::{Finding, Object, Problem, Severity, code};
use crate::routing::read::istio::is_source;
use crate::traffic::graph::{Graph, server_hosts};
use crate::wording::listed_up_to;

pub fn check(graph: &Graph, service: &Object) -> Vec<Finding> {
    let references = VirtualService::of(service).gateways();
    let problem = |reference: Field| {
        let gateway = graph.istio_gateway_of(service, reference.text())?;
        graph.are_together(service, &gateway).then(|| {
            no_server(graph, service, &gateway)
                .or_else(|| not_exported(graph, service, &gateway))
                .or_else(|| for_other_pods(graph, service, &gateway))
        })?
    };
    let problems: Vec<Problem> = references.items().filter_map(problem).collect();
    // One list of hosts and routes is often shared by gateways that each take a part of it.
    let has_other = problems.len() < references.list().len();
    let finding = |mut problem: Problem| {
        problem.message += ", so it is not bound there and its requests get 404";
        let problem = problem.with_severity(if has_other { Severity::Note } else { Severity::Warning });
        problem.into_finding(code::TRAFFIC_ISTIO_GATEWAY, service)
    };
    problems.into_iter().map(finding).collect()
}

fn no_server(graph: &Graph, service: &Object, gateway: &Object) -> Option<Problem> {
    let (hosts, servers) = (VirtualService::of(service).hosts(), || {
        IstioGateway::of(gateway).servers()
    });
    let served: Vec<&str> = servers().flat_map(server_hosts).map(|(_, host)| host).collect();
    let is_taken = |host: &str| servers().any(|server| graph.server_takes(gateway, server, service, host));
    if served.is_empty() || hosts.list().is_empty() || hosts.texts().any(is_taken) {
        return None;
    }
    let problem = match hosts
        .texts()
        .any(|host| served.iter().any(|own| hostnames_meet(own, host)))
    {
        true => Problem::new(format!("{gateway} takes its hosts only from other namespaces"))
            .help("write the server's host as `*/HOST`"),
        false => Problem::new(format!("no server of {gateway} has one of its hosts")).help(format!(
            "add the host to a server; they have {}",
            listed_up_to(4, served.iter())
        )),
    };
    Some(problem.at(hosts))
}

fn not_exported(graph: &Graph, service: &Object, gateway: &Object) -> Option<Problem> {
    let pods = graph.pods_that_cannot_see(gateway, service)?;
    let problem = Problem::new(format!(
        "it is not exported to the namespace of {pods}, which serves {gateway}"
    ));
    let help = format!("add {} to exportTo", pods.namespace());
    Some(problem.at(VirtualService::of(service).export_to()).help(help))
}

fn for_other_pods(graph: &Graph, service: &Object, gateway: &Object) -> Option<Problem> {
    let view = VirtualService::of(service);
    let first = view.http().next()?.matches().next()?;
    let pods: Vec<Object> = graph.istio_pods_of(gateway).collect();
    let may_hold = |by: IstioMatch| !by.gateways().list().is_empty() || pods.iter().any(|one| is_source(one, by));
    let may_take = |route: IstioRoute| route.matches().next().is_none() || route.matches().any(may_hold);
    let message = format!(
        "each of its routes is for a source that {}, which serves {gateway}, is not",
        pods.first()?
    );
    let help = "add a route without sourceLabels and sourceNamespace";
    (!view.routes().any(may_take)).then(|| Problem::new(message).at(first).help(help))
}
