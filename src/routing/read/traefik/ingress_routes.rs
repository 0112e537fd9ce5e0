//! The IngressRoutes of one Traefik, as a table. From pkg/provider/kubernetes/crd/kubernetes_http.go.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::expression::{self, Demand};
use super::{SERVICE, TLS_OPTION, TraefikObjects};
use crate::deployers::named_hosts;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{IngressRoute, ObjectReference, Service, TraefikRule, TraefikService};
use crate::k8s::workload::flags::Flags;
use crate::model::{Fields, Object};
use crate::routing::{
    Action, Backend, Condition, Effect, Forward, HostChoice, HostName, Manner, PathMatch, PathReading, Policy,
    Provenance, RouteTable, Rule, RuleSource, ServerCertificate, Tls, VirtualHost,
};

/// Whether the entry point is for HTTPS, by the names that Traefik's chart gives them.
pub fn is_secure(entry_point: &str) -> Option<bool> {
    match entry_point {
        "web" => Some(false),
        "websecure" => Some(true),
        _ => None,
    }
}

/// `flags` are the controller's, if the input has that.
pub fn table(objects: &TraefikObjects, routes: &[&Object], flags: Option<&Flags>) -> RouteTable {
    let mut by_host = BTreeMap::<String, (HostName, Vec<Rule>)>::new();
    for route in routes {
        let reader = Reader { objects, route, flags };
        for (name, rule) in IngressRoute::of(route).rules().flat_map(|rule| reader.rules(rule)) {
            let (_, rules) = by_host.entry(name.text().to_owned()).or_insert((name, Vec::new()));
            rules.push(rule);
        }
    }
    let host = |(name, rules): (HostName, Vec<Rule>)| VirtualHost {
        tls: rules
            .iter()
            .find_map(|rule| tls(&rule.origin.object))
            .unwrap_or(Tls::Unknown),
        ..VirtualHost::new(name, rules)
    };
    let manner = Manner::new(HostChoice::ByRank, PathReading::KeepsReserved);
    RouteTable::new(manner, by_host.into_values().map(host).collect())
}

fn tls(route: &Object) -> Option<Tls> {
    let view = Some(IngressRoute::of(route)).filter(|view| !view.tls().is_null())?;
    let secret = view.secret_name().as_str();
    Some(Tls::Terminated(ServerCertificate::new(
        secret.map(|name| NamespacedName::new(route.namespace(), name)),
        Provenance::new(route, view.tls()),
    )))
}

struct Reader<'a> {
    objects: &'a TraefikObjects<'a>,
    route: &'a Object,
    flags: Option<&'a Flags>,
}

impl Reader<'_> {
    /// One for each way in which its expression can hold.
    fn rules(&self, listed: TraefikRule) -> Vec<(HostName, Rule)> {
        let text = listed.expression().text();
        let priority = listed.priority().value().as_i64().filter(|priority| *priority != 0);
        let origin = Provenance::new(self.route, listed.expression());
        let mut common = Rule {
            conditions: Vec::from_iter(self.scheme().map(Condition::over)),
            rank: [priority.unwrap_or(text.len() as i64), 0, 0, 0],
            policies: self.policies(listed),
            ..Rule::new(
                PathMatch::any(),
                self.action(listed),
                origin,
                RuleSource::Listed(String::new()),
            )
        };
        let Some(expression) = expression::parse(text) else {
            common.action = Action::Unread("a rule whose `match` lbfix cannot read".to_owned());
            let mut names: Vec<_> = named_hosts::in_traefik_rule(text).map(HostName::of_one_label).collect();
            names.extend(names.is_empty().then_some(HostName::Any));
            return names.into_iter().map(|name| (name, common.clone())).collect();
        };
        let of_way = |way: Vec<Demand>| {
            let (mut name, mut rule) = (HostName::Any, common.clone());
            for demand in way {
                match demand {
                    Demand::Host(own) if name == HostName::Any => name = own,
                    Demand::Other(Condition::Path(path)) if rule.path == PathMatch::any() => rule.path = path,
                    other => rule.conditions.push(other.into()),
                }
            }
            if let PathMatch::Regex(regex) = &rule.path {
                rule.source = RuleSource::Listed(regex.text().to_owned());
            }
            (name, rule)
        };
        expression.ways.into_iter().map(of_way).collect()
    }

    /// Whether its routes are for HTTPS alone, or for HTTP alone.
    fn scheme(&self) -> Option<bool> {
        let view = IngressRoute::of(self.route);
        // An entry point may end TLS for all its routes.
        let mut of_entry_points = view.entry_points().texts().map(is_secure);
        let first = of_entry_points.next().flatten();
        match view.tls().is_null() {
            true => first.filter(|_| of_entry_points.all(|other| other == first)),
            false => Some(true),
        }
    }

    fn policies(&self, listed: TraefikRule) -> Vec<Arc<Policy>> {
        let (route, view) = (self.route, IngressRoute::of(self.route));
        let mut policies = Vec::new();
        let mut unread = |name: String, text: String, origin: Provenance| {
            policies.push(Policy::new(&name, Effect::Unread { text, may_guard: true }, origin));
        };
        let options = view.tls_options();
        if let Some(name) = options.name().as_str() {
            let found = self
                .objects
                .find(route, TLS_OPTION, options.namespace_from(route), name);
            let demand = found.map(|found| &found["spec"]["clientAuth"]);
            if demand.is_none_or(|demand| !demand.is_null()) {
                let text = demand.map_or(name.to_owned(), ToString::to_string);
                unread(format!("the TLSOption {name}"), text, Provenance::new(route, options));
            }
        }
        if !view.parents().list().is_empty() {
            let origin = Provenance::new(route, view.parents());
            unread(
                "the parent route".to_owned(),
                view.parents().value().to_string(),
                origin,
            );
        }
        for entry_point in view.entry_points().items() {
            let flag = format!("entrypoints.{}.http.middlewares", entry_point.text().to_lowercase());
            let names = self.flags.and_then(|flags| flags.non_empty(&flag)).into_iter();
            for name in names.flat_map(|names| names.split(',')) {
                policies.extend(self.objects.policies(&Provenance::new(route, entry_point), "", name));
            }
        }
        for to in listed.middlewares() {
            let origin = Provenance::new(route, to);
            policies.extend(
                self.objects
                    .policies(&origin, to.namespace_from(route), to.name().text()),
            );
        }
        policies
    }

    fn action(&self, listed: TraefikRule) -> Action {
        let mut services: Vec<(&Object, ObjectReference)> = listed.services().map(|to| (self.route, to)).collect();
        if let [(route, to)] = services[..]
            && is_traefiks(to)
            && let Some(own) = self
                .objects
                .find(route, SERVICE, to.namespace_from(route), to.name().text())
            && TraefikService::of(own).weighted().next().is_some()
        {
            services = TraefikService::of(own).weighted().map(|to| (own, to)).collect();
        }
        match services.iter().find(|(_, to)| is_traefiks(*to)) {
            Some((_, to)) => Action::Unread(format!("the TraefikService {}", to.name().text())),
            None if services.is_empty() => Action::Unread("the routes that name this one as their parent".to_owned()),
            None => Action::Forward(Forward::to(
                services.into_iter().map(|(from, to)| self.backend(from, to)).collect(),
            )),
        }
    }

    fn backend(&self, from: &Object, to: ObjectReference) -> Backend {
        let name = NamespacedName::new(to.namespace_from(from), to.name().text());
        let by_name = || {
            let service = self
                .objects
                .stream
                .find(from, kinds::SERVICE, &name.namespace, &name.name);
            let service = service.found()?;
            let port = Service::of(&service).port_called(&to.port().value().printed())?;
            port.port().value().as_i64()
        };
        let port = to.port().value().as_i64().or_else(by_name);
        Backend::new(name, port, to.weight_or(1), Provenance::new(from, to))
    }
}

/// Whether it is a TraefikService or one of another provider, and no Service.
pub fn is_traefiks(service: ObjectReference) -> bool {
    service.kind().text() == SERVICE.name || service.name().text().contains('@')
}
