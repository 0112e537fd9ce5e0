//! The controller's TCP and UDP ports, as listeners of the Gateway with a route each.

use serde_json::{Value, json};

use super::companions::Companions;
use super::home::GatewayHome;
use super::listeners::MOST_LISTENERS;
use super::names::with_suffix;
use super::{RouteWriter, metadata};
use crate::controllers::nginx::ports::ForwardedPort;
use crate::k8s::kinds;
use crate::k8s::names::{self, NamespacedName};
use crate::k8s::view::{Gateway, Listener, Service};
use crate::model::{Fields, Finding, Object, code};
use crate::overlay::gateway_api::emit::rules::compact;

pub struct PortRoute<'a> {
    from: &'a ForwardedPort,
    number: u16,
    api_version: &'a str,
    service: NamespacedName,
    service_port: u16,
}

/// Those that get a route. `taken` is how many listeners the Gateway has for its hosts.
pub fn plan<'a>(writer: &RouteWriter<'a>, taken: usize, findings: &mut Vec<Finding>) -> Vec<PortRoute<'a>> {
    let has_listener =
        |port: &&ForwardedPort| listeners_on(writer, port).any(|listener| listener.protocol().text() == port.protocol);
    let own = writer
        .home
        .gateways
        .iter()
        .flat_map(|gateway| Gateway::of(gateway).listeners());
    let others = own
        .filter(|listener| matches!(listener.protocol().text(), "TCP" | "UDP"))
        .count();
    let mut routes = Vec::new();
    for port in writer
        .group
        .settings
        .ports
        .seen
        .iter()
        .filter(|port| !has_listener(port))
    {
        let has_room = taken + others + routes.len() < MOST_LISTENERS;
        match route(writer, port).and_then(|route| {
            has_room
                .then_some(route)
                .ok_or("the Gateway has no room for its listener".to_owned())
        }) {
            Ok(route) => routes.push(route),
            Err(reason) => {
                let message = format!(
                    "nothing is carried for the controller's {} port {}, as {reason}",
                    port.protocol, port.number
                );
                let finding = port.object.finding(code::ROUTE_POLICY_DIFFERS, &port.field, message);
                findings.push(finding.help("give it a LoadBalancer Service before the controller goes"));
            }
        }
    }
    routes
}

fn listeners_on<'a>(writer: &RouteWriter<'a>, port: &ForwardedPort) -> impl Iterator<Item = Listener<'a>> {
    let all = writer
        .home
        .gateways
        .iter()
        .flat_map(|gateway| Gateway::of(gateway).listeners());
    all.filter(|listener| port.exposed_as.is_some_and(|number| *listener.port().value() == number))
}

/// The error says why there is none.
fn route<'a>(writer: &RouteWriter<'a>, from: &'a ForwardedPort) -> Result<PortRoute<'a>, String> {
    let profile = writer.emitter.profile();
    let api_version = profile
        .ports
        .get(from.protocol)
        .ok_or_else(|| format!("lbfix knows of no {}Route for {}", from.protocol, profile.title))?;
    let faults = [
        (
            !GatewayHome::may_write(writer.options, writer.home.gateways.first()),
            "lbfix does not write the Gateway",
        ),
        (
            from.exposed_as.is_none(),
            "the input does not show that the controller's balancer has that port",
        ),
        (
            !writer.group.settings.balancer_guards.is_empty(),
            "only the controller's balancer guards it",
        ),
        (
            listeners_on(writer, from).next().is_some(),
            "the Gateway has another listener there",
        ),
        (from.target.contains("PROXY"), "it speaks the PROXY protocol"),
    ];
    if let Some((_, reason)) = faults.into_iter().find(|(is_so, _)| *is_so) {
        return Err(reason.to_owned());
    }
    let read = || {
        let (service, port) = from.target.trim_end_matches(':').split_once(':')?;
        let service = NamespacedName::parse(service)
            .filter(|to| names::is_dns_label(&to.namespace) && names::is_dns_label(&to.name))?;
        let found = writer
            .stream
            .find(&from.object, kinds::SERVICE, &service.namespace, &service.name)
            .found();
        let by_name = || {
            u16::try_from(
                Service::of(found.as_ref()?)
                    .port_called(port)?
                    .port()
                    .value()
                    .as_u64()?,
            )
            .ok()
        };
        let number = from.exposed_as.filter(|number| ![0, 80, 443].contains(number))?;
        Some(PortRoute {
            from,
            number,
            api_version,
            service_port: port.parse().ok().or_else(by_name).filter(|port| *port > 0)?,
            service,
        })
    };
    read().ok_or("the input does not show a Service and the numbers of both ports".to_owned())
}

impl PortRoute<'_> {
    fn name(&self) -> String {
        format!("{}-{}", self.from.protocol.to_lowercase(), self.number)
    }

    pub fn listener(&self) -> Value {
        json!({"name": self.name(), "protocol": self.from.protocol, "port": self.number})
    }

    /// It stands in the Gateway's namespace, so that no other can take the port. A ReferenceGrant goes with `ingress`.
    pub fn write(&self, ingress: &Object, gateway: &Value, namespace: &str, companions: &mut Companions) {
        let kind = if self.from.protocol == "TCP" {
            kinds::TCP_ROUTE
        } else {
            kinds::UDP_ROUTE
        };
        companions.grant(ingress, (kind, namespace), kinds::SERVICE, &self.service);
        let parent = gateway["metadata"]["name"].text();
        let name = companions
            .names
            .take(kind.name, namespace, &with_suffix(parent, &format!("-{}", self.name())));
        let backend = json!({
            "name": self.service.name,
            "namespace": Some(&self.service.namespace).filter(|own| *own != namespace),
            "port": self.service_port,
        });
        companions.of_gateway.push(json!({
            "apiVersion": self.api_version,
            "kind": kind.name,
            "metadata": metadata::beside_gateway(gateway, &name),
            "spec": {"parentRefs": [{"name": parent, "sectionName": self.name()}], "rules": [{"backendRefs": [compact(backend)]}]},
        }));
    }
}
