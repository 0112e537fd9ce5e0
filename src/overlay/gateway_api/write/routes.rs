//! Gathers the parts into as few routes as the API's limits allow, and names them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use super::listeners::{Choice, Listeners};
use super::names::{Names, slug, with_suffix};
use super::parts::{Listens, Part, Written};
use crate::model::{Id, Kind};
use crate::overlay::gateway_api::plan::{Name, Source, Tls};

const MOST_RULES: usize = 16;
const MOST_HOSTNAMES: usize = 16;

#[derive(Clone)]
pub struct Route {
    pub source: Rc<Source>,
    pub kind: Kind,
    pub name: String,
    pub gateway: usize,
    /// Indexes into `Listeners::all`.
    pub listeners: BTreeSet<usize>,
    /// It may attach to every listener that takes its hostnames, so it need not name any.
    pub takes_any_listener: bool,
    pub hostnames: Vec<String>,
    pub written: Vec<Written>,
    /// The end of its name, which tells it from the Ingress's main route.
    role: &'static str,
}

impl Route {
    /// Traefik ranks a route by its longest hostname, so beside a longer one a wildcard would outrank the hosts below it.
    fn has_room_for(&self, hostname: &str) -> bool {
        let all = || self.hostnames.iter().map(String::as_str).chain([hostname]);
        let longest = all().map(str::len).max();
        let keeps_rank = |wildcard: &str| Some(wildcard.len()) == longest;
        self.hostnames.len() < MOST_HOSTNAMES && all().filter(|one| one.starts_with('*')).all(keeps_rank)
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
}

#[derive(Default)]
pub struct Gatherer {
    routes: Vec<Route>,
    open: HashMap<Likeness, usize>,
}

impl Gatherer {
    pub fn add(&mut self, name: &Name, parts: Vec<Part>, choice: Choice, listeners: &mut Listeners) {
        let hostname = &name.hostname;
        // A wildcard would reach into other hosts' listeners. And where one route of a host attaches, all must, or a
        // guarded path could be served there without its guard. A listener may take one namespace and not another.
        let is_exact = !hostname.is_empty() && !hostname.starts_with('*');
        let has_one_namespace = parts
            .windows(2)
            .all(|two| two[0].source.ingress.namespace() == two[1].source.ingress.namespace());
        let takes_any_listener = is_exact
            && has_one_namespace
            && (matches!(name.tls, Tls::None) || parts.iter().all(|part| part.listens == Listens::Both));
        let alone = (hostname.is_empty() || name.has_mixed_guards()).then(|| hostname.clone());
        let gateway = listeners.all[choice.http].gateway;

        for Part {
            source,
            kind,
            listens,
            written,
        } in parts
        {
            let own = (listens != Listens::Tls)
                .then_some(choice.http)
                .into_iter()
                .chain(choice.tls.filter(|_| listens != Listens::Http));
            let own: Vec<usize> = own.collect();
            own.iter().for_each(|&index| {
                _ = listeners.all[index]
                    .namespaces
                    .insert(source.ingress.namespace().to_owned())
            });

            let rules = written.iter().flat_map(|written| written.rules.clone()).collect();
            let likeness = Likeness {
                ingress: source.ingress.id,
                kind: kind.name,
                gateway,
                listens,
                takes_any_listener,
                alone: alone.clone(),
                rules,
            };
            let open = self
                .open
                .get(&likeness)
                .copied()
                .filter(|&index| self.routes[index].has_room_for(hostname));
            let index = open.unwrap_or_else(|| {
                let role = match (written.iter().all(|written| written.is_redirect), listens, choice.tls) {
                    (true, ..) => "-redirect",
                    (false, Listens::Http, Some(_)) => "-http",
                    _ => "",
                };
                let (name, listeners, hostnames) = Default::default();
                self.routes.push(Route {
                    source,
                    kind,
                    name,
                    gateway,
                    listeners,
                    takes_any_listener,
                    hostnames,
                    written,
                    role,
                });
                self.open.insert(likeness, self.routes.len() - 1);
                self.routes.len() - 1
            });
            self.routes[index].listeners.extend(own);
            self.routes[index]
                .hostnames
                .extend((!hostname.is_empty()).then(|| hostname.clone()));
        }
    }

    /// For each Ingress its routes, of which the first has its name if that is free.
    pub fn finish(self, names: &mut Names) -> BTreeMap<Id, Vec<Route>> {
        let mut by_ingress = BTreeMap::<Id, Vec<Route>>::new();
        for route in self.routes {
            by_ingress
                .entry(route.source.ingress.id)
                .or_default()
                .extend(split(route));
        }
        let mut take = |route: &mut Route, suffix: &str| {
            let ingress = &route.source.ingress;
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

fn split(mut route: Route) -> Vec<Route> {
    let mut routes: Vec<Route> = Vec::new();
    let mut room = 0;
    for written in std::mem::take(&mut route.written) {
        if written.rules.len() > room {
            routes.push(route.clone());
            room = MOST_RULES;
        }
        room = room.saturating_sub(written.rules.len());
        routes
            .last_mut()
            .into_iter()
            .for_each(|last| last.written.push(written.clone()));
    }
    routes
}
