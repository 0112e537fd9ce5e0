//! From the plan to objects. All that a site needs is one fix, so it is made whole or not at all.

mod companions;
pub mod earlier;
mod gateway;
pub mod home;
mod listeners;
mod metadata;
mod names;
mod parts;
mod renewal;
mod replace;
mod routes;
mod rules;

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::conclusion::{Move, Tally};
use super::entry::Options;
use super::existing::Existing;
use super::hosts::grpc;
use super::neighbours::dns;
use super::plan::{Action, Host, Name, Reference, Source, Tls};
use super::site::Site;
use crate::engine::{Edit, Side};
use crate::k8s::kinds;
use crate::model::{Finding, Id, Object, code};
use crate::wording::Command;
use companions::{API_VERSION, Companions};
use gateway::Gateways;
use home::Home;
use listeners::{Choice, Listeners};
use routes::{Gatherer, Route};

pub struct Job<'a> {
    pub entry: &'a Options,
    pub site: &'a Site,
    pub existing: &'a Existing,
    pub home: &'a Home,
}

/// Each Ingress's routes, with their objects.
type Routes = BTreeMap<Id, Vec<(Route, Value)>>;

impl Job<'_> {
    /// None of the hosts is blocked.
    pub fn write(&self, hosts: &[&Host], edit: &mut Edit) -> Result<(), Finding> {
        let new: Vec<&Host> = hosts.iter().copied().filter(|host| !host.has_routes).collect();
        let mut companions = Companions::besides(self.existing);
        let mut routes = if new.is_empty() {
            Routes::new()
        } else {
            self.add_hosts(&new, &mut companions, edit)?
        };
        let ingresses = ingresses_of(hosts, |_| true);
        renewal::keep_up(&ingresses, &mut companions, edit);

        let moved: HashSet<&str> = hosts.iter().map(|host| host.hostname.as_str()).collect();
        for ingress in ingresses {
            let mut own = routes.remove(&ingress.id).unwrap_or_default().into_iter();
            if !self.entry.keep_ingress {
                if !replace::is_spent(ingress, &moved, self.site.class.dialect) {
                    replace::cut_moved_rules(ingress, &moved, edit)?;
                } else if let Some((route, value)) = own.next() {
                    replace::turn_into(ingress, &route, value, edit);
                } else {
                    edit.remove(ingress);
                }
            }
            own.for_each(|(_, value)| {
                edit.add(value, Side::After, ingress, Some(format!("serves what {ingress} does")))
            });
        }
        for (ingress, objects) in companions.objects.into_values() {
            objects.into_iter().for_each(|value| {
                edit.add(
                    value,
                    Side::After,
                    &ingress,
                    Some(format!("goes with the routes of {ingress}")),
                )
            });
        }
        Ok(())
    }

    fn add_hosts(&self, hosts: &[&Host], companions: &mut Companions, edit: &mut Edit) -> Result<Routes, Finding> {
        let ingresses = ingresses_of(hosts, |source| source.behaviour.canary.is_none());
        let names: Vec<&Name> = hosts
            .iter()
            .flat_map(|host| &host.names)
            .filter(|name| name.serves())
            .collect();
        let (Some(first), Some(example)) = (
            ingresses.first(),
            names.iter().min_by_key(|name| name.hostname.is_empty()),
        ) else {
            return Ok(Routes::new());
        };
        let namespace = self.home.namespace.as_deref().unwrap_or(first.namespace());

        let mut listeners = Listeners::of(&self.home.gateways, self.entry.only_attaches());
        let mut gatherer = Gatherer::default();
        for (name, choice) in names.iter().zip(listeners.choose(&names)) {
            let parts = parts::of(name, &mut |source, extension| {
                companions.extension(&source.ingress, extension).into()
            });
            gatherer.add(name, parts, choice, &mut listeners);
            reach_backends(name, companions);
            check_certificate(name, choice, &listeners)
                .into_iter()
                .for_each(|finding| edit.report(finding));
        }
        let gateways = Gateways {
            entry: self.entry,
            home: self.home,
            namespace,
            listeners: &listeners,
            ingresses: &ingresses,
        };
        let gateway = gateways.write(companions, edit)?;

        for ingress in &ingresses {
            let findings = [
                metadata::check(self.site, ingress),
                dns::check(ingress, gateway.as_ref()),
            ];
            findings.into_iter().flatten().for_each(|finding| edit.report(finding));
        }
        check_namespaces(&ingresses, namespace, edit);
        self.count(example, namespace, &names, edit);

        let with_objects = |routes: Vec<Route>| {
            let with_object = |(index, route): (usize, Route)| {
                let object = self.route(&route, index == 0, &gateways);
                (route, object)
            };
            routes.into_iter().enumerate().map(with_object).collect()
        };
        Ok(gatherer
            .finish(&mut companions.names)
            .into_iter()
            .map(|(id, routes)| (id, with_objects(routes)))
            .collect())
    }

    fn route(&self, route: &Route, is_first: bool, gateways: &Gateways) -> Value {
        let rules: Vec<&Value> = route.written.iter().flat_map(|written| &written.rules).collect();
        json!({
            "apiVersion": API_VERSION,
            "kind": route.kind.name,
            "metadata": metadata::of_route(self.site, &route.source.ingress, &route.name, is_first),
            "spec": rules::compact(json!({"parentRefs": gateways.parents(route), "hostnames": route.hostnames, "rules": rules})),
        })
    }

    /// For the steps of the cut-over.
    fn count(&self, example: &Name, namespace: &str, names: &[&Name], edit: &mut Edit) {
        edit.report(Finding::of_tally(Tally::Move(Move {
            hostname: example.hostname.clone(),
            is_https: !matches!(example.tls, Tls::None),
            gateway: Reference::new(namespace, &self.home.name),
            class: self.entry.class_name.clone(),
            is_gateway_new: !self.entry.only_attaches() && self.home.gateways.is_empty(),
            is_for_traefik: self.entry.is_for_traefik(),
            keeps_ingresses: self.entry.keep_ingress,
        })));
        let has_extensions = names
            .iter()
            .flat_map(|name| name.rules())
            .any(|rule| rule.has_extension());
        if let Some(implementation) = self.entry.implementation.filter(|_| has_extensions) {
            edit.report(Finding::of_tally(Tally::Preparation(implementation.preparation())));
        }
    }
}

/// In input order.
fn ingresses_of<'a>(hosts: &[&'a Host], is_wanted: fn(&Source) -> bool) -> Vec<&'a Object> {
    let all = hosts
        .iter()
        .flat_map(|host| &host.sources)
        .filter(|source| is_wanted(source))
        .map(|source| (source.ingress.id, &source.ingress));
    all.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Adds what a route needs to speak to its backends.
fn reach_backends(name: &Name, companions: &mut Companions) {
    for rules in [&name.http, &name.https] {
        let kind = grpc::route_kind(name, rules);
        for rule in rules {
            let (Action::Proxy(proxy), ingress) = (&rule.action, &rule.source.ingress) else {
                continue;
            };
            if let Some(canary) = &proxy.canary {
                companions.grant(
                    &canary.source.ingress,
                    (kind, ingress.namespace()),
                    kinds::SERVICE,
                    &canary.backend.service,
                );
            }
            if let Some(tls) = &rule.source.behaviour.protocol.tls {
                proxy
                    .backends()
                    .for_each(|backend| companions.backend_tls(ingress, backend, tls));
            }
        }
    }
}

/// A listener that was there before may have another certificate.
fn check_certificate(name: &Name, choice: Choice, listeners: &Listeners) -> Option<Finding> {
    let Tls::Terminate(certificate) = &name.tls else {
        return None;
    };
    let listener = &listeners.all[choice.tls?];
    let secret = certificate
        .secret
        .as_ref()
        .filter(|secret| !listener.secrets.contains(secret))?;
    let message = format!(
        "{}: the Gateway's listener {} takes it, with another certificate than {secret}",
        name.hostname, listener.name
    );
    Some(
        certificate
            .source
            .ingress
            .finding(code::ROUTE_TLS_DIFFERS, "spec.tls", message)
            .help("check that it covers the host"),
    )
}

/// A reference across namespaces must spell them out.
fn check_namespaces(ingresses: &[&Object], of_gateway: &str, edit: &mut Edit) {
    let is_spread = ingresses.iter().any(|ingress| ingress.namespace() != of_gateway);
    if let Some(ingress) = ingresses
        .iter()
        .find(|ingress| is_spread && !edit.stream.knows_namespace_of(ingress))
    {
        let message = "it states no namespace, so the references between its routes, its Secrets and the Gateway take that to be default";
        let help = format!(
            "if it is applied elsewhere, run again with {}",
            Command::new("").option("--namespace", "NAME")
        );
        edit.report(ingress.finding(code::ROUTE_GATEWAY, "metadata", message).help(help));
    }
}
