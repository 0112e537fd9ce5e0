//! Gathers the parts into as few routes as the API's limits allow, and names them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::listeners::{ListenerChoice, Listeners};
use super::names::{FreeNames, slug, with_suffix};
use super::parts::{Listens, RoutePart, WrittenRule};
use crate::model::{Fields, Id, Kind, Object};
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::emit::rules::Extension;
use crate::overlay::gateway_api::host_plan::{NamePlan, PlannedTls};

pub const MOST_RULES: usize = 16;
/// Of a route. A rule takes half as many.
pub const MOST_MATCHES: usize = 128;
const MOST_HOSTNAMES: usize = 16;

#[derive(Clone)]
pub struct PlannedRoute<'t> {
    pub ingress: &'t Object,
    pub kind: Kind,
    pub name: String,
    pub gateway: usize,
    /// Indexes into `Listeners::all`.
    pub listeners: BTreeSet<usize>,
    /// It may attach to every listener that takes its hostnames, so it need not name any.
    pub takes_any_listener: bool,
    pub hostnames: Vec<&'t str>,
    pub written: Vec<WrittenRule<'t>>,
    pub policies: Vec<Extension>,
    /// The end of its name, which tells it from the Ingress's main route.
    role: &'static str,
}

impl PlannedRoute<'_> {
    fn has_room_for(&self, emitter: &dyn Emitter, hostname: &str) -> bool {
        self.hostnames.len() < MOST_HOSTNAMES && emitter.may_share_a_route(&[&self.hostnames[..], &[hostname]].concat())
    }
}

/// What two names must have in common to share a route.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    ingress: Id,
    kind: &'static str,
    gateway: usize,
    listens: Listens,
    takes_any_listener: bool,
    /// The hostname, if it shares with none.
    alone: Option<String>,
    rules: Vec<Value>,
    policies: Vec<Value>,
}

#[derive(Default)]
pub struct Gatherer<'t> {
    routes: Vec<PlannedRoute<'t>>,
    open: HashMap<Likeness, usize>,
}

impl<'t> Gatherer<'t> {
    pub fn add(
        &mut self,
        emitter: &dyn Emitter,
        name: &NamePlan<'t>,
        parts: Vec<RoutePart<'t>>,
        choice: ListenerChoice,
        listeners: &mut Listeners,
    ) {
        let hostname = name.hostname();
        // A wildcard would reach into other hosts' listeners. And where one route of a host attaches, all must, or a
        // guarded path could be served there without its guard. A listener may take one namespace and not another.
        let is_exact = !hostname.is_empty() && !hostname.starts_with('*');
        let has_one_namespace = parts
            .windows(2)
            .all(|two| two[0].ingress.namespace() == two[1].ingress.namespace());
        let takes_any_listener = is_exact
            && has_one_namespace
            && name.listener_policy.is_none()
            && (matches!(name.tls, PlannedTls::None) || parts.iter().all(|part| part.listens == Listens::Both));
        let alone = (hostname.is_empty() || name.has_mixed_access).then(|| hostname.to_owned());
        let gateway = listeners.all[choice.http].gateway;

        for RoutePart {
            ingress,
            kind,
            listens,
            written,
            policies,
        } in parts
        {
            let own = (listens != Listens::Tls)
                .then_some(choice.http)
                .into_iter()
                .chain(choice.tls.filter(|_| listens != Listens::Http));
            let own: Vec<usize> = own.collect();
            for &index in &own {
                let listener = &mut listeners.all[index];
                listener.namespaces.insert(ingress.namespace().to_owned());
                listener.must_admit_all |= name.has_mixed_access && !has_one_namespace;
            }

            let rules = written.iter().flat_map(|written| written.rules.clone()).collect();
            let likeness = Likeness {
                ingress: ingress.id,
                kind: kind.name,
                gateway,
                listens,
                takes_any_listener,
                alone: alone.clone(),
                rules,
                policies: policies.iter().map(|policy| policy.spec.clone()).collect(),
            };
            let open = self
                .open
                .get(&likeness)
                .copied()
                .filter(|&index| self.routes[index].has_room_for(emitter, hostname));
            let index = open.unwrap_or_else(|| {
                let role = match (written.iter().all(|written| written.is_redirect), listens, choice.tls) {
                    (true, ..) => "-redirect",
                    _ if !written.iter().any(|written| written.is_forward) => "-own-answers",
                    (false, Listens::Http, Some(_)) => "-http",
                    _ => "",
                };
                let (name, listeners, hostnames) = Default::default();
                self.routes.push(PlannedRoute {
                    ingress,
                    kind,
                    name,
                    gateway,
                    listeners,
                    takes_any_listener,
                    hostnames,
                    written,
                    policies,
                    role,
                });
                self.open.insert(likeness, self.routes.len() - 1);
                self.routes.len() - 1
            });
            self.routes[index].listeners.extend(own);
            self.routes[index]
                .hostnames
                .extend((!hostname.is_empty()).then_some(hostname));
        }
    }

    /// For each Ingress its routes, of which the first has its name if that is free.
    pub fn finish(self, names: &mut FreeNames) -> BTreeMap<Id, Vec<PlannedRoute<'t>>> {
        let mut by_ingress = BTreeMap::<Id, Vec<PlannedRoute>>::new();
        for route in self.routes {
            by_ingress.entry(route.ingress.id).or_default().extend(split(route));
        }
        let mut take = |route: &mut PlannedRoute, suffix: &str| {
            let ingress = route.ingress;
            route.name = names.take(
                route.kind.name,
                ingress.namespace(),
                &with_suffix(ingress.name(), suffix),
            );
        };
        for routes in by_ingress.values_mut() {
            routes.sort_by_key(|route| route.role);
            take(&mut routes[0], "");
        }
        for routes in by_ingress.values_mut() {
            let mut first_of_role = HashMap::from([(routes[0].role, routes[0].hostnames.clone())]);
            for route in &mut routes[1..] {
                let is_first = *first_of_role
                    .entry(route.role)
                    .or_insert_with(|| route.hostnames.clone())
                    == route.hostnames;
                let label = route
                    .hostnames
                    .first()
                    .and_then(|hostname| hostname.split('.').next())
                    .map(slug);
                let host = if is_first {
                    String::new()
                } else {
                    format!("-{}", label.as_deref().unwrap_or("default"))
                };
                take(route, &format!("{}{}", host.trim_end_matches('-'), route.role));
            }
        }
        by_ingress
    }
}

fn split(mut route: PlannedRoute) -> Vec<PlannedRoute> {
    let mut routes: Vec<PlannedRoute> = Vec::new();
    let (mut rules, mut matches) = (0, 0);
    for written in std::mem::take(&mut route.written) {
        let own_matches: usize = written
            .rules
            .iter()
            .map(|rule| rule["matches"].items().len().max(1))
            .sum();
        if routes.is_empty() || rules + written.rules.len() > MOST_RULES || matches + own_matches > MOST_MATCHES {
            routes.push(route.clone());
            (rules, matches) = (0, 0);
        }
        (rules, matches) = (rules + written.rules.len(), matches + own_matches);
        routes
            .last_mut()
            .into_iter()
            .for_each(|last| last.written.push(written.clone()));
    }
    routes
}
