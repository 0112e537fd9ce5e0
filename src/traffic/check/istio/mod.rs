//! From an Istio Gateway, through a VirtualService, to a Service.

mod binding;
mod credential;
mod destination;
mod gateway_reference;
mod selector;
mod subset;

use super::found;
use crate::k8s::view::{Destination, Field, IstioGateway, IstioRoute, IstioServer, VirtualService};
use crate::model::{Finding, Object};
use crate::traffic::graph::Graph;

pub fn check_gateway(graph: &Graph, object: &Object) -> Vec<Finding> {
    let mut findings = gateway(graph, object);
    findings.extend(
        IstioGateway::of(object)
            .servers()
            .flat_map(|one| server(graph, object, one)),
    );
    findings
}

pub fn check_virtual_service(graph: &Graph, service: &Object) -> Vec<Finding> {
    let view = VirtualService::of(service);
    let mut findings: Vec<Finding> = view
        .gateway_references()
        .flat_map(|one| reference(graph, service, one))
        .collect();
    findings.extend(
        view.routes()
            .flat_map(IstioRoute::destinations)
            .flat_map(|one| destination(graph, service, one)),
    );
    findings.extend(
        view.http()
            .flat_map(IstioRoute::mirrors)
            .filter_map(|one| subset::of_mirror(graph, service, one)),
    );
    findings.extend(binding::check(graph, service));
    findings
}

pub fn gateway(graph: &Graph, gateway: &Object) -> Vec<Finding> {
    found([selector::check(graph, gateway)])
}

pub fn server(graph: &Graph, gateway: &Object, server: IstioServer) -> Vec<Finding> {
    found([credential::check(graph, gateway, server)])
}

pub fn reference(graph: &Graph, service: &Object, reference: Field) -> Vec<Finding> {
    found([gateway_reference::check(graph, service, reference)])
}

pub fn bindings(graph: &Graph, service: &Object) -> Vec<Finding> {
    binding::check(graph, service)
}

pub fn destination(graph: &Graph, service: &Object, destination: Destination) -> Vec<Finding> {
    found([
        destination::check(graph, service, destination),
        subset::check(graph, service, destination),
    ])
}
