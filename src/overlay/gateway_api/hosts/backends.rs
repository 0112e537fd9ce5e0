//! From an Ingress's backend to a route's, which needs a Service and a port number.

use std::collections::HashMap;

use super::servers::Servers;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{self, Service, ServicePort};
use crate::model::{Fields, Object, Problem, code};
use crate::overlay::gateway_api::plan::{Backend, Reference, Source};
use crate::overlay::gateway_api::remarks::Remarks;

/// A backend as it is written. To ingress-nginx, a port's name and its number are two.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Upstream(Reference, String);

impl Upstream {
    pub fn of(ingress: &Object, backend: view::IngressBackend) -> Self {
        let (service, port) = (backend.service().name().text(), backend.service().port());
        let port = port
            .name()
            .as_str()
            .map_or_else(|| port.number().value().printed(), str::to_owned);
        Self(Reference::new(ingress.namespace(), service), port)
    }
}

/// Where there is none, the host is blocked, and the result only stands in.
pub fn resolve(stream: &Stream, source: &Source, backend: view::IngressBackend, remarks: &mut Remarks) -> Backend {
    let ingress = &source.ingress;
    let Upstream(service, written) = Upstream::of(ingress, backend);
    let found = stream.find_near(ingress, kinds::SERVICE, &service.name).found();
    let is_it = |port: &ServicePort| {
        [port.name(), port.port(), port.target_port()]
            .iter()
            .any(|field| field.value().printed() == written)
    };
    let port = found.as_ref().and_then(|found| Service::of(found).ports().find(is_it));
    let number = port
        .map_or(backend.service().port().number(), ServicePort::port)
        .value()
        .as_i64();

    let mut block = |cause: &str, message: String, help: &str| {
        remarks.block(cause, ingress, Problem::new(message).at(backend).help(help))
    };
    if service.name.is_empty() {
        block(
            "a backend that is no Service",
            "a backend is no Service".to_owned(),
            "write this route by hand",
        );
    } else if found
        .as_ref()
        .is_some_and(|found| Service::of(found).is_external_name())
    {
        let message = format!("Service {service} is an ExternalName, which implementations need not take as a backend");
        block(
            "an ExternalName Service",
            message,
            "use the implementation's own kind of backend, or a Service with an EndpointSlice",
        );
    } else if !number.is_some_and(|number| (1..=65535).contains(&number)) {
        let message = format!(
            "a route needs a port's number, and the input does not show that of {written} on Service {service}"
        );
        block(
            "a port without its number",
            message,
            "add the Service to the input, or write the number in the Ingress",
        );
    }
    Backend {
        service,
        port: number.unwrap_or_default(),
        port_name: port.and_then(|port| port.name().as_str()).map(str::to_owned),
        app_protocol: port.and_then(|port| port.app_protocol().as_str()).map(str::to_owned),
    }
}

/// A BackendTLSPolicy holds for every route to its port, so all the Ingresses must agree on it.
pub fn check_tls_agreement(servers: &mut Servers) {
    let locations = servers.all.iter().flat_map(|server| &server.locations);
    let (mut first, mut disputed) = (HashMap::new(), HashMap::new());
    for location in
        locations.filter(|location| location.is_proxied() && !location.behaviour().protocol.passes_tls_through)
    {
        let Some(backend) = &location.backend else { continue };
        let key = (backend.service.clone(), backend.port_name.clone());
        let tls = &location.behaviour().protocol.tls;
        if *first.entry(key.clone()).or_insert(tls) != tls {
            disputed.insert(key, backend.service.clone());
        }
    }
    for server in &mut servers.all {
        for location in server
            .locations
            .iter()
            .filter(|location| location.behaviour().protocol.tls.is_some())
        {
            let key = location
                .backend
                .as_ref()
                .map(|backend| (backend.service.clone(), backend.port_name.clone()));
            if let Some(service) = key.and_then(|key| disputed.get(&key)) {
                let message = format!(
                    "Ingresses speak to Service {service} in different ways, and a BackendTLSPolicy holds for all"
                );
                let problem = location
                    .problem(message)
                    .help("make them agree, or give each its own port of the Service");
                server
                    .remarks
                    .block("backend-protocol", &location.source.ingress, problem);
            }
        }
    }
}

/// nginx goes by annotations alone. Traefik 3.7.1 goes by the port.
pub fn check_for_traefik(source: &Source, backend: &Backend, remarks: &mut Remarks) {
    let protocol = &source.behaviour.protocol;
    let looks_secure = backend.port == 443 || backend.port_name.as_ref().is_some_and(|name| name.starts_with("https"));
    let consequence = match backend.app_protocol.as_deref().map(str::to_lowercase).as_deref() {
        _ if protocol.tls.is_some() || protocol.passes_tls_through => return,
        None if looks_secure && !protocol.is_grpc => "for its name or number Traefik speaks TLS to it",
        Some("https" | "kubernetes.io/wss") => "for its appProtocol Traefik speaks TLS to it",
        None | Some("http" | "kubernetes.io/h2c" | "kubernetes.io/ws") => return,
        Some(_) => "Traefik does not know its appProtocol, and answers 500",
    };
    let message = format!(
        "port {} of Service {} was spoken to in plain text, but {consequence}",
        backend.port, backend.service
    );
    let help = format!(
        "give the port `appProtocol: {}`",
        if protocol.is_grpc { "kubernetes.io/h2c" } else { "http" }
    );
    remarks.differ(
        code::ROUTE_TLS_DIFFERS,
        &source.ingress,
        Problem::new(message).at("spec").help(help),
    );
}
