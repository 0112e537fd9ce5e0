//! Writes the Gateway, or adds listeners to it; or, where someone else keeps it, says which listeners it needs.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::companions::{API_VERSION, Companions};
use super::home::{Home, numbered};
use super::listeners::{Listener, Listeners, Protocol};
use super::routes::Route;
use super::rules::compact;
use crate::engine::{Edit, Side};
use crate::k8s::kinds;
use crate::k8s::view::{self, Gateway};
use crate::model::{Finding, Object, Purpose, code};
use crate::overlay::Overlay;
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::neighbours::dns;
use crate::wording::listed;

pub struct Gateways<'a> {
    pub entry: &'a Options,
    pub home: &'a Home,
    pub namespace: &'a str,
    pub listeners: &'a Listeners,
    /// Those that move, in input order. There is one at least.
    pub ingresses: &'a [&'a Object],
}

impl Gateways<'_> {
    /// A route's `parentRefs`.
    pub fn parents(&self, route: &Route) -> Vec<Value> {
        let name = numbered(&self.home.name, route.gateway);
        let namespace = Some(self.namespace).filter(|namespace| *namespace != route.source.ingress.namespace());
        let parent = |section: Option<&str>, port: Option<u16>| {
            compact(json!({"name": name, "namespace": namespace, "sectionName": section, "port": port}))
        };
        if route.takes_any_listener && !self.has_other_ports() {
            return vec![parent(None, None)];
        }
        let listeners: Vec<&Listener> = route
            .listeners
            .iter()
            .map(|&index| &self.listeners.all[index])
            .collect();
        // A port finds the listeners of another's Gateway whatever they are called, so the route is the same with that
        // Gateway in sight or not. But by a port, a wildcard reaches into other hosts' listeners.
        let is_wide = route.hostnames.is_empty() || route.hostnames.iter().any(|hostname| hostname.starts_with('*'));
        let has_names = listeners.iter().all(|listener| listener.position.is_some());
        let by_port = self.entry.only_attaches() && !(is_wide && has_names);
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

    fn view(&self, listener: &Listener) -> Option<view::Listener<'_>> {
        Gateway::of(self.home.gateways.get(listener.gateway)?)
            .listeners()
            .nth(listener.position?)
    }

    /// A new listener takes the port that others of its protocol have, as the user may have had to change that.
    fn port_of(&self, listener: &Listener) -> u16 {
        let is_alike = |other: &&Listener| other.protocol.port() == listener.protocol.port();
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

    fn takes_other_namespaces(&self, listener: &Listener) -> bool {
        listener.namespaces.iter().any(|namespace| namespace != self.namespace)
    }

    /// Returns the first Gateway as it now is, if there is one.
    pub fn write(&self, companions: &mut Companions, edit: &mut Edit) -> Result<Option<Value>, Finding> {
        let mut first = None;
        let mut own = vec![Vec::new(); self.listeners.gateway_count()];
        self.listeners
            .all
            .iter()
            .for_each(|listener| own[listener.gateway].push(listener));
        for (index, mut listeners) in own.into_iter().enumerate() {
            listeners.sort_by_key(|listener| listener.protocol != Protocol::Http);
            let found = self.home.gateways.get(index);
            let is_closed = |gateway: &Object| gateway.purpose != Purpose::Manifest || gateway.skips(Options::NAME);
            let value = if self.entry.only_attaches() || found.is_some_and(is_closed) {
                self.ask(found, &listeners, edit);
                found.map(|gateway| gateway.value().clone())
            } else {
                self.grant_secrets(&listeners, companions);
                Some(match found {
                    Some(gateway) => self.extend(gateway, &listeners, edit)?,
                    None => self.add(index, &listeners, edit),
                })
            };
            first = first.or(value);
        }
        Ok(first)
    }

    fn grant_secrets(&self, listeners: &[&Listener], companions: &mut Companions) {
        for listener in listeners {
            if let (Some(source), Some(secret)) = (&listener.source, listener.secrets.first()) {
                companions.grant(&source.ingress, (kinds::GATEWAY, self.namespace), kinds::SECRET, secret);
            }
        }
    }

    fn listener(&self, listener: &Listener) -> Value {
        let secrets = listener.secrets.iter().map(|secret| {
            compact(json!({"name": secret.name, "namespace": Some(&secret.namespace).filter(|namespace| *namespace != self.namespace)}))
        });
        let tls = match listener.protocol {
            Protocol::Http => Value::Null,
            Protocol::Https => json!({"certificateRefs": secrets.collect::<Vec<_>>()}),
            Protocol::Passthrough => json!({"mode": "Passthrough"}),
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

    fn add(&self, index: usize, listeners: &[&Listener], edit: &mut Edit) -> Value {
        let (name, first) = (numbered(&self.home.name, index), self.ingresses[0]);
        let is_alone = self
            .ingresses
            .iter()
            .all(|ingress| ingress.stated_namespace().is_empty() && ingress.namespace() == self.namespace);
        let target = dns::common_target(self.ingresses).map(|(key, value)| json!({key: value}));
        let gateway = json!({
            "apiVersion": API_VERSION,
            "kind": kinds::GATEWAY.name,
            "metadata": compact(json!({"name": name, "namespace": (!is_alone).then_some(self.namespace), "annotations": target})),
            "spec": {"gatewayClassName": self.entry.class_name, "listeners": listeners.iter().map(|one| self.listener(one)).collect::<Vec<_>>()},
        });
        edit.add(
            gateway.clone(),
            Side::Before,
            first,
            Some("takes the traffic for the routes".to_owned()),
        );
        if index > 0 {
            let hostnames = listeners
                .iter()
                .map(|listener| &listener.hostname)
                .filter(|hostname| !hostname.is_empty());
            let message = format!(
                "a Gateway holds 64 listeners, so {name} takes {}, and may get an address of its own",
                listed(hostnames)
            );
            edit.report(
                Finding::new(code::ROUTE_GATEWAY, message)
                    .help("point their DNS at that address, or share wildcard certificates"),
            );
        }
        gateway
    }

    fn extend(&self, gateway: &Object, listeners: &[&Listener], edit: &mut Edit) -> Result<Value, Finding> {
        let draft = edit.draft(gateway).because("more routes attach to it");
        for listener in listeners {
            match self.view(listener) {
                None => draft
                    .list(Gateway::of(gateway).listener_list())?
                    .push(self.listener(listener)),
                Some(view) if view.allowed_namespaces().is_null() && self.takes_other_namespaces(listener) => {
                    draft.set(view.allowed_namespaces(), "All")?;
                }
                Some(_) => {}
            }
        }
        let value = draft.value.clone();
        let is_limited = |listener: &&Listener| {
            self.view(listener)
                .is_some_and(|view| !view.allowed_namespaces().is_null())
        };
        self.ask(
            Some(gateway),
            &listeners.iter().copied().filter(is_limited).collect::<Vec<_>>(),
            edit,
        );
        Ok(value)
    }

    /// Lists what the routes need of these listeners, and lbfix may not give them.
    fn ask(&self, gateway: Option<&Object>, listeners: &[&Listener], edit: &mut Edit) {
        let needs: Vec<String> = listeners.iter().filter_map(|listener| self.need(listener)).collect();
        let message = format!(
            "the routes need this of the Gateway {}/{}: {}",
            self.namespace,
            self.home.name,
            needs.join("; ")
        );
        let finding = match gateway {
            _ if needs.is_empty() => return,
            Some(gateway) => gateway.finding(code::ROUTE_GATEWAY, Gateway::of(gateway).listener_list(), message),
            None => Finding::new(code::ROUTE_GATEWAY, message),
        };
        edit.report(finding.help(
            "ask whoever keeps it; a Secret in another namespace than the Gateway's needs a ReferenceGrant there",
        ));
    }

    fn need(&self, listener: &Listener) -> Option<String> {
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
        if !listener.hostname.is_empty() {
            need += &format!(" for {}", listener.hostname);
        }
        match listener.secrets.first() {
            Some(secret) => need += &format!(" with the Secret {secret}"),
            None if listener.protocol == Protocol::Passthrough => need += " in Passthrough mode",
            None => {}
        }
        if !others.is_empty() {
            need += &format!(", which takes routes from {}", listed(others));
        }
        Some(need)
    }
}
