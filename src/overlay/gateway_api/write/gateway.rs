//! Writes the Gateway, or adds listeners to it; or, where someone else keeps it, says which listeners it needs.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::companions::{API_VERSION, Companions};
use super::home::GatewayHome;
use super::listeners::{ListenerProtocol, Listeners, PlannedListener};
use super::names::numbered;
use super::routes::PlannedRoute;
use crate::controllers::nginx::balancer::BalancerGuard;
use crate::engine::ClusterSources;
use crate::k8s::kinds;
use crate::k8s::view::{self, Gateway};
use crate::model::{Finding, Object, Path, code};
use crate::overlay::gateway_api::emit::rules::compact;
use crate::overlay::gateway_api::neighbours::dns;
use crate::overlay::gateway_api::options::Options;
use crate::routing::read::gateway::profile::{Feature, Profile};
use crate::wording::listed;

/// Of `infrastructure`.
const MOST_ANNOTATIONS: usize = 8;

pub struct Gateways<'a> {
    pub options: &'a Options,
    pub home: &'a GatewayHome,
    pub namespace: &'a str,
    pub listeners: &'a Listeners,
    /// Those that move, in input order. There is one at least.
    pub ingresses: &'a [&'a Object],
    pub cluster: Option<&'a ClusterSources>,
    pub profile: &'a Profile,
    pub balancer_guards: &'a [BalancerGuard],
    /// For the controller's TCP and UDP ports. The first Gateway gets them.
    pub port_listeners: Vec<Value>,
}

pub struct WrittenGateway {
    /// As it will be once its keeper has done what is asked.
    pub expected: Value,
    pub change: GatewayChange,
}

pub enum GatewayChange {
    /// Someone else keeps it.
    None,
    Add,
    /// It gains listeners, and each of these fields lets all namespaces in.
    Extend {
        gateway: Object,
        listeners: Vec<Value>,
        opened: Vec<Path>,
    },
}

impl Gateways<'_> {
    /// A route's `parentRefs`.
    pub fn parents(&self, route: &PlannedRoute) -> Vec<Value> {
        let name = numbered(&self.home.name, route.gateway);
        let namespace = Some(self.namespace).filter(|namespace| *namespace != route.ingress.namespace());
        let parent = |section: Option<&str>, port: Option<u16>| {
            compact(json!({"name": name, "namespace": namespace, "sectionName": section, "port": port}))
        };
        if route.takes_any_listener && !self.has_other_ports() {
            return vec![parent(None, None)];
        }
        let listeners: Vec<&PlannedListener> = route
            .listeners
            .iter()
            .map(|&index| &self.listeners.all[index])
            .collect();
        // A port finds the listeners of another's Gateway whatever they are called, so the route is the same with that
        // Gateway in sight or not. But by a port, a wildcard reaches into other hosts' listeners.
        let is_wide = route.hostnames.is_empty() || route.hostnames.iter().any(|hostname| hostname.starts_with('*'));
        let has_names = listeners.iter().all(|listener| listener.position.is_some());
        let is_templated = !is_wide
            && self
                .cluster
                .is_some_and(|cluster| cluster.templated.contains(&route.ingress.id));
        let by_port = (is_templated || (self.options.only_attaches() && !(is_wide && has_names)))
            && self.profile.has(Feature::ParentPort);
        let mut parents = Vec::new();
        for listener in listeners {
            let one = if by_port {
                parent(None, Some(self.port_of(listener)))
            } else {
                parent(Some(&listener.name), None)
            };
            parents.extend((!parents.contains(&one)).then_some(one));
        }
        parents
    }

    /// Whether the Gateway also listens for HTTP where these hosts have never been served.
    fn has_other_ports(&self) -> bool {
        let own = self
            .home
            .gateways
            .iter()
            .flat_map(|gateway| Gateway::of(gateway).listeners());
        let mut ports = own
            .filter(|view| view.protocol().text().starts_with("HTTP"))
            .map(|view| (view.protocol().text(), view.port().value()));
        let mut first = HashMap::new();
        ports.any(|(protocol, port)| *first.entry(protocol).or_insert(port) != port)
    }

    fn view(&self, listener: &PlannedListener) -> Option<view::Listener<'_>> {
        Gateway::of(self.home.gateways.get(listener.gateway)?)
            .listeners()
            .nth(listener.position?)
    }

    /// A new listener takes the port that others of its protocol have, as the user may have had to change that.
    fn port_of(&self, listener: &PlannedListener) -> u16 {
        let is_alike = |other: &&PlannedListener| other.protocol.port() == listener.protocol.port();
        let old = self
            .listeners
            .all
            .iter()
            .take_while(|other| other.position.is_some())
            .filter(is_alike);
        let port = std::iter::once(listener)
            .chain(old)
            .find_map(|known| self.view(known)?.port().value().as_u64());
        port.and_then(|port| u16::try_from(port).ok())
            .unwrap_or(listener.protocol.port())
    }

    fn takes_other_namespaces(&self, listener: &PlannedListener) -> bool {
        listener.namespaces.iter().any(|namespace| namespace != self.namespace)
    }

    fn may_write(&self, found: Option<&Object>) -> bool {
        GatewayHome::may_write(self.options, found)
    }

    pub fn write(&self, companions: &mut Companions, findings: &mut Vec<Finding>) -> Vec<WrittenGateway> {
        let mut own = vec![Vec::new(); self.listeners.gateway_count()];
        self.listeners
            .all
            .iter()
            .for_each(|listener| own[listener.gateway].push(listener));
        let write = |(index, mut listeners): (usize, Vec<&PlannedListener>)| {
            listeners.sort_by_key(|listener| listener.protocol != ListenerProtocol::Http);
            let found = self.home.gateways.get(index);
            let expected = found.map_or_else(
                || self.new_gateway(index, &listeners),
                |gateway| self.as_expected(index, gateway, &listeners),
            );
            if !self.may_write(found) {
                findings.extend(self.ask(found, &listeners));
                return WrittenGateway {
                    expected,
                    change: GatewayChange::None,
                };
            }
            self.grant_secrets(&listeners, companions);
            let Some(gateway) = found else {
                findings.extend(self.warn_of_overflow(index, &listeners));
                return WrittenGateway {
                    expected,
                    change: GatewayChange::Add,
                };
            };
            // Whom a listener admits is its keeper's choice, once that is stated.
            let is_limited = |listener: &&PlannedListener| {
                self.view(listener)
                    .is_some_and(|view| !view.allowed_namespaces().is_null())
            };
            let (limited, free): (Vec<_>, Vec<_>) = listeners.into_iter().partition(is_limited);
            findings.extend(self.ask(found, &limited));
            let (listeners, opened) = (self.new_listeners(index, &free), self.to_open(free.into_iter()));
            WrittenGateway {
                expected,
                change: GatewayChange::Extend {
                    gateway: gateway.clone(),
                    listeners,
                    opened,
                },
            }
        };
        own.into_iter().enumerate().map(write).collect()
    }

    fn grant_secrets(&self, listeners: &[&PlannedListener], companions: &mut Companions) {
        for listener in listeners {
            if let (Some(source), Some(secret)) = (&listener.source, listener.secrets.first()) {
                companions.grant(source, (kinds::GATEWAY, self.namespace), kinds::SECRET, secret);
            }
        }
    }

    fn listener(&self, listener: &PlannedListener) -> Value {
        let secrets = listener.secrets.iter().map(|secret| {
            compact(json!({"name": secret.name, "namespace": Some(&secret.namespace).filter(|namespace| *namespace != self.namespace)}))
        });
        let tls = match listener.protocol {
            ListenerProtocol::Http => Value::Null,
            ListenerProtocol::Https => json!({"certificateRefs": secrets.collect::<Vec<_>>()}),
            ListenerProtocol::Passthrough => json!({"mode": "Passthrough"}),
        };
        compact(json!({
            "name": listener.name,
            "protocol": listener.protocol.name(),
            "port": self.port_of(listener),
            "hostname": Some(&listener.hostname).filter(|hostname| !hostname.is_empty()),
            "tls": tls,
            // As any namespace could add an Ingress.
            "allowedRoutes": self.takes_other_namespaces(listener).then(|| json!({"namespaces": {"from": "All"}})),
        }))
    }

    fn new_listeners(&self, gateway: usize, listeners: &[&PlannedListener]) -> Vec<Value> {
        listeners
            .iter()
            .filter(|one| one.position.is_none())
            .map(|one| self.listener(one))
            .chain(self.port_listeners.iter().filter(|_| gateway == 0).cloned())
            .collect()
    }

    /// The fields of the input's listeners that must let other namespaces in.
    fn to_open<'l>(&self, listeners: impl Iterator<Item = &'l PlannedListener>) -> Vec<Path> {
        let needing = listeners.filter(|listener| self.takes_other_namespaces(listener));
        needing
            .filter_map(|listener| Some(self.view(listener)?.allowed_namespaces().path()))
            .collect()
    }

    fn new_gateway(&self, index: usize, listeners: &[&PlannedListener]) -> Value {
        let is_alone = self.home.controller.is_none()
            && self
                .ingresses
                .iter()
                .all(|ingress| ingress.stated_namespace().is_empty() && ingress.namespace() == self.namespace);
        let target = dns::common_target(self.ingresses).map(|(key, value)| json!({key: value}));
        let name = numbered(&self.home.name, index);
        let guards = self.balancer_guards.iter().filter_map(|guard| guard.annotation.clone());
        let guards: BTreeMap<String, String> = guards
            .filter(|_| self.profile.has_own_service)
            .take(MOST_ANNOTATIONS)
            .collect();
        json!({
            "apiVersion": API_VERSION,
            "kind": kinds::GATEWAY.name,
            "metadata": compact(json!({"name": name, "namespace": (!is_alone).then_some(self.namespace), "annotations": target})),
            "spec": compact(json!({
                "gatewayClassName": self.options.class_name,
                "infrastructure": (!guards.is_empty()).then(|| json!({"annotations": guards})),
                "listeners": self.new_listeners(index, listeners),
            })),
        })
    }

    /// A guard must not rest on a keeper's doing what is asked: a listener that admits the route for `/` and not that
    /// for `/admin` would serve `/admin` unguarded. So such a listener is taken as it is.
    fn as_expected(&self, index: usize, gateway: &Object, listeners: &[&PlannedListener]) -> Value {
        let is_ours = self.may_write(Some(gateway));
        let will_open = |listener: &&PlannedListener| {
            !listener.must_admit_all
                || (is_ours
                    && self
                        .view(listener)
                        .is_some_and(|view| view.allowed_namespaces().is_null()))
        };
        let mut value = gateway.value().clone();
        let list = Gateway::of(gateway).listener_list();
        let all = list
            .list()
            .iter()
            .cloned()
            .chain(self.new_listeners(index, listeners))
            .collect();
        list.path().put(&mut value, all);
        for field in self.to_open(listeners.iter().copied().filter(will_open)) {
            field.put(&mut value, "All".into());
        }
        value
    }

    fn warn_of_overflow(&self, index: usize, listeners: &[&PlannedListener]) -> Option<Finding> {
        let hostnames = listeners
            .iter()
            .map(|listener| &listener.hostname)
            .filter(|hostname| !hostname.is_empty());
        let name = numbered(&self.home.name, index);
        let message = format!(
            "a Gateway holds 64 listeners, so {name} takes {}, and may get an address of its own",
            listed(hostnames)
        );
        (index > 0).then(|| {
            Finding::new(code::ROUTE_GATEWAY, message)
                .help("point their DNS at that address, or share wildcard certificates")
        })
    }

    /// Lists what the routes need of these listeners, and lbfix may not give them.
    fn ask(&self, gateway: Option<&Object>, listeners: &[&PlannedListener]) -> Option<Finding> {
        let needs: Vec<String> = listeners.iter().filter_map(|listener| self.need(listener)).collect();
        let message = format!(
            "the routes need this of the Gateway {}/{}: {}",
            self.namespace,
            self.home.name,
            needs.join("; ")
        );
        let finding = match gateway {
            _ if needs.is_empty() => return None,
            Some(gateway) => gateway.finding(code::ROUTE_GATEWAY, Gateway::of(gateway).listener_list(), message),
            None => Finding::new(code::ROUTE_GATEWAY, message),
        };
        Some(finding.help(
            "ask whoever keeps it; a Secret in another namespace than the Gateway's needs a ReferenceGrant there",
        ))
    }

    fn need(&self, listener: &PlannedListener) -> Option<String> {
        let mut others: Vec<&String> = listener
            .namespaces
            .iter()
            .filter(|namespace| *namespace != self.namespace)
            .collect();
        others.sort_unstable();
        if let Some(view) = self.view(listener) {
            let is_enough = others.is_empty() || view.allowed_namespaces().text() == "All";
            return (!is_enough).then(|| {
                format!(
                    "that the listener {} takes routes from {}",
                    listener.name,
                    listed(others)
                )
            });
        }
        let mut need = format!(
            "a listener for {} on port {}",
            listener.protocol.name(),
            self.port_of(listener)
        );
        if !self.profile.has(Feature::ParentPort) {
            need += &format!(" called {}", listener.name);
        }
        if !listener.hostname.is_empty() {
            need += &format!(" for {}", listener.hostname);
        }
        match listener.secrets.first() {
            Some(secret) => need += &format!(" with the Secret {secret}"),
            None if listener.protocol == ListenerProtocol::Passthrough => need += " in Passthrough mode",
            None => {}
        }
        if !others.is_empty() {
            need += &format!(", which takes routes from {}", listed(others));
        }
        Some(need)
    }
}
