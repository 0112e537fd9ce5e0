//! Which VirtualServices share an Istio Gateway, and its table.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::engine::Environment;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Field, IstioGateway, IstioServer, ObjectReference, VirtualService};
use crate::model::{Fields, Object};
use crate::routing::read::istio::{self, IstioListener};
use crate::routing::{
    Condition, Effect, Policy, Provenance, Redirect, RequireHttps, RouteTable, Rule, ServerCertificate, Tls,
    VirtualHost,
};
use crate::traffic::graph::{Graph, Referent, gateway_target};

/// A VirtualService, and the item of its `gateways` that binds it.
pub type Binding<'g> = (&'g Object, Field<'g>);

/// Whether the server is for HTTPS. None for one that speaks no HTTP.
pub fn is_secure(server: IstioServer) -> Option<bool> {
    match server.protocol().text().to_uppercase().as_str() {
        "HTTPS" | "TLS" => Some(true),
        "HTTP" | "HTTP2" | "GRPC" => Some(false),
        _ => None,
    }
}

/// As in `app=gateway,istio=internal`.
pub fn selector(gateway: &Object) -> String {
    let labels = IstioGateway::of(gateway).selector().value().fields();
    let mut labels: Vec<String> = labels
        .map(|(key, value)| format!("{key}={}", value.printed()))
        .collect();
    labels.sort();
    labels.join(",")
}

/// `pods` is the gateway's workload, if the input has that.
pub fn table_on_port(graph: &Graph, bindings: &[Binding], pods: Option<&Object>, port: i64) -> RouteTable {
    let references: HashMap<_, _> = bindings
        .iter()
        .map(|(service, item)| (service.id, item.as_str()))
        .collect();
    let is_own_gateway = |service: &Object, text: &str| {
        let name = |text| gateway_target(service, text).map(|target| (target.namespace(), target.name));
        references
            .get(&service.id)
            .is_some_and(|own| own.and_then(name) == name(text))
    };
    let find_delegate =
        |holder: &Object, to: ObjectReference| graph.find(Referent::of(holder, kinds::VIRTUAL_SERVICE, to)).found();
    let listener = IstioListener {
        port,
        pods,
        is_own_gateway: &is_own_gateway,
        find_delegate: &find_delegate,
    };
    istio::table(
        &listener,
        &bindings.iter().map(|(service, _)| *service).collect::<Vec<_>>(),
    )
}

/// The VirtualServices of one environment that name one Gateway, bound or not.
pub struct IstioGroup<'g> {
    pub name: String,
    pub environment: Environment,
    /// None if it is not in the input.
    pub gateway: Option<Object>,
    pub bindings: Vec<Binding<'g>>,
}

pub fn groups<'g>(graph: &'g Graph) -> impl Iterator<Item = IstioGroup<'g>> {
    let mut groups = BTreeMap::new();
    for service in &graph.virtual_services {
        for item in VirtualService::of(service).gateways().items() {
            let Some(target) = gateway_target(service, item.text()) else {
                continue;
            };
            let name = NamespacedName::new(target.namespace(), target.name).to_string();
            let environment = graph.environment_of(service);
            let group = groups.entry((name.clone(), environment)).or_insert_with(|| IstioGroup {
                name,
                environment,
                gateway: graph.find(target).found(),
                bindings: Vec::new(),
            });
            group.bindings.push((service, item));
        }
    }
    groups.into_values()
}

impl IstioGroup<'_> {
    /// With the routes that its servers take. A Gateway that is not in the input is taken to take all.
    pub fn table(&self, graph: &Graph) -> RouteTable {
        let Some(gateway) = &self.gateway else {
            return table_on_port(graph, &self.bindings, None, 443);
        };
        let mut bindings = self.bindings.clone();
        bindings.retain(|(service, _)| graph.pods_that_cannot_see(gateway, service).is_none());
        let pods = graph.istio_pods_of(gateway).next();
        let (mut by_port, mut hosts) = (HashMap::default(), BTreeMap::new());
        for server in IstioGateway::of(gateway).servers() {
            let (Some(is_https), Some(port)) = (is_secure(server), server.port().value().as_i64()) else {
                continue;
            };
            let table = by_port
                .entry(port)
                .or_insert_with(|| table_on_port(graph, &bindings, pods.as_ref(), port));
            for host in table.hosts() {
                let is_taken =
                    |rule: &&Rule| graph.server_takes(gateway, server, &rule.origin.object, host.name.text());
                for rule in host.rules.iter().filter(is_taken) {
                    let new = || (host.name.clone(), Tls::NoListener, Vec::new());
                    let (_, tls, rules) = hosts.entry(host.name.text().to_owned()).or_insert_with(new);
                    if is_https {
                        *tls = terminated(gateway, server);
                    }
                    rules.push(on_server(rule, gateway, server, is_https));
                }
            }
        }
        let host = |(name, tls, rules)| VirtualHost {
            tls,
            ..VirtualHost::new(name, rules)
        };
        RouteTable::new(istio::manner(), hosts.into_values().map(host).collect())
    }
}

fn terminated(gateway: &Object, server: IstioServer) -> Tls {
    let secret = server.credential_name().as_str();
    Tls::Terminated(ServerCertificate::new(
        secret.map(|name| NamespacedName::new(gateway.namespace(), name)),
        Provenance::new(gateway, server),
    ))
}

fn on_server(rule: &Rule, gateway: &Object, server: IstioServer, is_https: bool) -> Rule {
    let mut rule = rule.clone();
    rule.conditions.push(Condition::over(is_https));
    if server.https_redirect().is_true() {
        let effect = Effect::RequireHttps(RequireHttps {
            redirect: Redirect::to_https(301),
            believes_forwarded_scheme: false,
        });
        let origin = Provenance::new(gateway, server.https_redirect());
        rule.policies.insert(0, Policy::new("httpsRedirect", effect, origin));
    }
    if server.tls_mode().text() == "MUTUAL" {
        let effect = Effect::Unread {
            text: server.credential_name().text().to_owned(),
            may_guard: true,
        };
        let origin = Provenance::new(gateway, server.tls_mode());
        rule.policies.insert(0, Policy::new("mutual TLS", effect, origin));
    }
    rule
}
