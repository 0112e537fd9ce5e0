//! From the plan to objects. Nothing is changed here: the objects are checked first, and then applied as one fix.

mod apply;
mod companions;
pub mod earlier;
mod gateway;
pub mod home;
mod kept;
mod listeners;
mod metadata;
mod names;
mod output;
mod parts;
mod policies;
mod ports;
pub mod redirect;
mod renewal;
mod replace;
mod routes;
mod wildcards;

use serde_json::{Value, json};

use super::emit::Emitter;
use super::emit::rules::compact;
use super::existing::Existing;
use super::grpc;
use super::host_plan::{HostPlan, NamePlan};
use super::neighbours::dns;
use super::options::Options;
use super::select::ClassGroup;
use super::unseen::UnseenHosts;
use crate::engine::{GatewayMove, Stream};
use crate::k8s::kinds;
use crate::model::{Finding, Object, code};
use crate::wording::Command;
pub use apply::apply;
use companions::{API_VERSION, Companions};
use gateway::{GatewayChange, Gateways};
use home::GatewayHome;
use listeners::{ListenerChoice, Listeners};
use names::with_suffix;
pub use output::WrittenObjects;
use policies::GatewayTargets;
use redirect::SharedRedirect;
use routes::{Gatherer, PlannedRoute};
pub use routes::{MOST_MATCHES, MOST_RULES};

pub struct RouteWriter<'a> {
    pub stream: &'a Stream,
    pub options: &'a Options,
    pub emitter: &'a dyn Emitter,
    pub group: &'a ClassGroup<'a>,
    pub existing: &'a Existing,
    pub home: &'a GatewayHome,
    pub unseen: &'a UnseenHosts,
}

impl RouteWriter<'_> {
    /// All the hosts move.
    pub fn write<'t>(&self, hosts: &[&HostPlan<'t>]) -> WrittenObjects<'t> {
        let mut companions = Companions::besides(self.emitter, self.existing);
        let mut written = WrittenObjects {
            ingresses: ingresses_of(hosts.iter().copied()),
            hostnames: hosts.iter().map(|host| host.hostname).collect(),
            ..WrittenObjects::default()
        };
        // A template gives a host its routes before the Gateway has a listener for it.
        let listeners = Listeners::of(&self.home.gateways, true, None);
        let lacks_listener = |host: &HostPlan| {
            !self.home.gateways.is_empty() && host.names.iter().any(|name| listeners.lack_one_for(name))
        };
        let new: Vec<&HostPlan> = hosts
            .iter()
            .copied()
            .filter(|host| !host.has_routes || lacks_listener(host))
            .collect();
        self.add_hosts(&new, &mut companions, &mut written);
        written.inventory.renewal =
            renewal::keep_up(self.stream, &written.ingresses, &mut companions, &mut written.findings);
        written.inventory.has_external_dns = written.ingresses.iter().any(|ingress| dns::is_used_by(ingress));
        if !self.options.keep_ingress {
            written.kept = self.kept(hosts, &written.ingresses, &mut written.findings);
        }
        (written.policies, written.of_gateway) = (companions.policies, companions.of_gateway);
        written.companions = companions.objects.into_values().collect();
        written
    }

    fn add_hosts<'t>(&self, hosts: &[&HostPlan<'t>], companions: &mut Companions, written: &mut WrittenObjects<'t>) {
        let mut ingresses = ingresses_of(hosts.iter().copied());
        ingresses.retain(|ingress| !self.group.member(ingress).served.is_canary());
        let names: Vec<&NamePlan> = served_names(hosts).map(|(_, name)| name).collect();
        let Some(&first) = ingresses.first().filter(|_| !names.is_empty()) else {
            return;
        };
        // In a cluster, some Ingresses are in files that other clusters get too.
        let has_room = |ingress: &&&Object| {
            self.stream
                .cluster
                .as_ref()
                .is_some_and(|cluster| cluster.gateway_homes.contains_key(&ingress.id))
        };
        let first = ingresses.iter().find(has_room).copied().unwrap_or(first);
        let namespace = self.home.namespace.as_deref().unwrap_or(first.namespace());

        let mut listeners = Listeners::of(
            &self.home.gateways,
            self.options.only_attaches(),
            self.stream.cluster.as_ref(),
        );
        listeners.wildcards = wildcards::of_secrets(self.group, self.existing);
        let choices = listeners.choose(&names);
        let (gatherer, redirect) = self.gather(hosts, &choices, &mut listeners, companions);
        let taken = listeners.all.iter().filter(|listener| listener.gateway == 0).count();
        let ports = ports::plan(self, taken, &mut written.findings);
        let gateways = Gateways {
            cluster: self.stream.cluster.as_ref(),
            profile: self.emitter.profile(),
            balancer_guards: &self.group.settings.balancer_guards,
            port_listeners: ports.iter().map(|port| port.listener()).collect(),
            options: self.options,
            home: self.home,
            namespace,
            listeners: &listeners,
            ingresses: &ingresses,
        };
        written.gateways = gateways.write(companions, &mut written.findings);
        let targets = GatewayTargets {
            gateways: &written.gateways,
            namespace,
            listeners: &listeners,
        };
        targets.attach_to_gateways(self.emitter, first, companions);
        names
            .iter()
            .zip(&choices)
            .for_each(|(name, &choice)| targets.attach_to_listener(name, choice, companions));
        ports
            .iter()
            .for_each(|port| port.write(first, &written.gateways[0].expected, namespace, companions));
        if let Some((redirect, choice)) = redirect.filter(|redirect| redirect.is_new).zip(choices.first()) {
            let gateway = &written.gateways[0].expected;
            let wanted = with_suffix(&self.home.name, "-redirect");
            let name = companions.names.take(kinds::HTTP_ROUTE.name, namespace, &wanted);
            companions
                .of_gateway
                .push(redirect.route(gateway, &listeners.all[choice.http].name, &name));
            written.findings.push(redirect::for_other_names(first));
        }
        written.gateway_place = Some((
            self.home.controller.as_ref().unwrap_or(first).clone(),
            namespace.to_owned(),
        ));

        let own = written
            .gateways
            .first()
            .filter(|gateway| matches!(gateway.change, GatewayChange::Add));
        let gateway = own
            .map(|gateway| &gateway.expected)
            .or(self.home.gateways.first().map(Object::value));
        for ingress in &ingresses {
            written.findings.extend(
                metadata::check(self.group, ingress)
                    .into_iter()
                    .chain(dns::check(ingress, gateway)),
            );
        }
        written.findings.extend(self.check_namespaces(&ingresses, namespace));
        written.inventory.moves.insert(self.describe(namespace));
        written.inventory.needs.extend(self.emitter.needs(&companions.kinds()));

        for (id, routes) in gatherer.finish(&mut companions.names) {
            policies::attach_to_routes(&routes, companions);
            let with_object = |(index, route): (usize, PlannedRoute<'t>)| {
                let object = self.route(&route, index == 0, &gateways);
                (route, object)
            };
            written
                .routes
                .insert(id, routes.into_iter().enumerate().map(with_object).collect());
        }
    }

    /// The routes of the names, and the redirect that they share.
    fn gather<'t>(
        &self,
        hosts: &[&HostPlan<'t>],
        choices: &[ListenerChoice],
        listeners: &mut Listeners,
        companions: &mut Companions,
    ) -> (Gatherer<'t>, Option<SharedRedirect>) {
        let mut with_parts = Vec::new();
        for ((host, name), choice) in served_names(hosts).zip(choices) {
            if host.has_routes {
                let namespaces = host.origins.iter().map(|origin| origin.object.namespace().to_owned());
                choice
                    .tls
                    .into_iter()
                    .for_each(|index| listeners.all[index].namespaces.extend(namespaces.clone()));
                with_parts.push((name, Vec::new()));
                continue;
            }
            let mut name_extension = |ingress: &Object, extension: &_| companions.extension(ingress, extension).into();
            with_parts.push((name, parts::of(self.emitter, name, &mut name_extension)));
            reach_backends(name, companions);
        }
        let is_new = !self.options.only_attaches() && self.home.gateways.is_empty();
        let redirect = match is_new {
            true => SharedRedirect::of(&with_parts).filter(|_| listeners.gateway_count() == 1),
            false => SharedRedirect::earlier(self.existing, self.home),
        };
        let mut gatherer = Gatherer::default();
        for ((name, mut parts), &choice) in with_parts.into_iter().zip(choices) {
            let listener = &mut listeners.all[choice.http];
            let shared = redirect.as_ref().filter(|_| listener.gateway == 0);
            // cert-manager's routes for its challenges come from there.
            let namespace = shared.and_then(|redirect| redirect.take_from(name, &mut parts));
            listener
                .namespaces
                .extend(namespace.filter(|_| is_new).map(str::to_owned));
            gatherer.add(self.emitter, name, parts, choice, listeners);
        }
        (gatherer, redirect)
    }

    fn route(&self, route: &PlannedRoute, is_first: bool, gateways: &Gateways) -> Value {
        let rules: Vec<&Value> = route.written.iter().flat_map(|written| &written.rules).collect();
        json!({
            "apiVersion": API_VERSION,
            "kind": route.kind.name,
            "metadata": metadata::of_route(self.group, route.ingress, &route.name, is_first),
            "spec": compact(json!({"parentRefs": gateways.parents(route), "hostnames": route.hostnames, "rules": rules})),
        })
    }

    /// For the steps of the cut-over.
    fn describe(&self, namespace: &str) -> GatewayMove {
        GatewayMove {
            namespace: namespace.to_owned(),
            name: self.home.name.clone(),
            class: self.options.class_name.clone(),
            is_class_there: self
                .stream
                .of_kinds(&[kinds::GATEWAY_CLASS])
                .iter()
                .any(|class| Some(class.name()) == self.options.class_name.as_deref()),
            is_gateway_new: !self.options.only_attaches() && self.home.gateways.is_empty(),
            is_with_controller: self.home.controller.is_some(),
            cluster: None,
            keeps_ingresses: self.options.keep_ingress,
        }
    }

    /// A reference across namespaces must spell them out.
    fn check_namespaces(&self, ingresses: &[&Object], of_gateway: &str) -> Option<Finding> {
        let is_spread = ingresses.iter().any(|ingress| ingress.namespace() != of_gateway);
        let ingress = ingresses
            .iter()
            .find(|ingress| is_spread && !self.stream.knows_namespace_of(ingress))?;
        let message = "it states no namespace, so the references between its routes, its Secrets and the Gateway take that to be default";
        let help = format!(
            "if it is applied elsewhere, run again with {}",
            Command::new("").option("--namespace", "NAME")
        );
        Some(ingress.finding(code::ROUTE_GATEWAY, "metadata", message).help(help))
    }
}

fn served_names<'h, 't>(hosts: &[&'h HostPlan<'t>]) -> impl Iterator<Item = (&'h HostPlan<'t>, &'h NamePlan<'t>)> {
    let names = hosts
        .iter()
        .flat_map(|&host| host.names.iter().map(move |name| (host, name)));
    names.filter(|(_, name)| name.serves())
}

/// In input order.
fn ingresses_of<'a, 't: 'a>(hosts: impl Iterator<Item = &'a HostPlan<'t>>) -> Vec<&'t Object> {
    let mut all: Vec<&Object> = hosts
        .flat_map(|host| host.origins)
        .map(|origin| &origin.object)
        .collect();
    all.sort_by_key(|ingress| ingress.id);
    all.dedup_by_key(|ingress| ingress.id);
    all
}

/// Adds what a route needs to speak to its backends.
fn reach_backends(name: &NamePlan, companions: &mut Companions) {
    for rules in [&name.http, &name.https] {
        let kind = grpc::route_kind(name, rules);
        for rule in rules {
            for backend in rule.backends() {
                companions.grant(
                    &backend.origin.object,
                    (kind, rule.ingress().namespace()),
                    kinds::SERVICE,
                    &backend.service,
                );
                if let Some(tls) = rule.backend_tls() {
                    companions.backend_tls(rule.ingress(), backend, tls);
                }
            }
        }
    }
}
