//! The routes of Gateway API as a table. The API leaves much to the implementation, which an [`Implementation`] says.

pub mod attach;
pub mod envoy;
pub(super) mod filters;
pub mod listeners;
pub mod profile;
mod rules;
mod standard;
pub mod traefik;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::k8s::hostnames::{wider_than, wildcard_covers};
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Listener, Metadata, ObjectReference, Route, RouteMatch, RouteRule};
use crate::model::{Object, is_placeholder};
use crate::routing::{
    Backend, Effect, HostName, Manner, PathMatch, Pattern, Policy, Provenance, Rank, RouteTable, Rule,
    ServerCertificate, Tls, VirtualHost,
};
use attach::ListenerIndex;
use listeners::{HeldListener, Listeners};
use profile::Profile;
pub use rules::RouteReader;
use rules::backend_of;

/// What one implementation makes of routes.
pub trait Implementation: Sync {
    fn profile(&self) -> &'static Profile;

    fn manner(&self) -> Manner {
        Manner::new(self.profile().hosts, self.profile().paths)
    }

    /// The controller that serves Gateways from its own pods. Most make a proxy and a balancer for each Gateway.
    fn own_controller(&self) -> Option<&'static str> {
        None
    }

    /// An empty service or method is any.
    fn grpc_path(&self, service: &str, method: &str) -> PathMatch {
        match (service, method) {
            (_, "") => PathMatch::Prefix(format!("/{service}")),
            ("", _) => PathMatch::Regex(Pattern::whole(&format!("/[^/]+/{}", regex::escape(method)))),
            _ => PathMatch::Exact(format!("/{service}/{method}")),
        }
    }

    fn rank(&self, place: &MatchPlace) -> Rank;

    /// The status of a rule that has no backend.
    fn without_backend(&self) -> u16 {
        500
    }

    /// What a filter does that names an object of the implementation's own. None if that is not known.
    fn extension(&self, _route: &Object, _reference: ObjectReference) -> Option<Vec<Effect>> {
        None
    }

    /// What its own policies do that are attached to the rule, its route, its listener or its Gateway.
    fn attached(&self, _attachment: &Attachment, _rule: RouteRule) -> Vec<Arc<Policy>> {
        Vec::new()
    }

    /// Where a backend of its own kind leads, and how it is spoken to. `backend` is what the reference itself says.
    fn own_backend(&self, _reference: ObjectReference, _backend: &Backend) -> Option<(Backend, Option<Effect>)> {
        None
    }
}

/// All that an implementation may rank a match by.
pub struct MatchPlace<'a> {
    /// Those that its route has on this listener.
    pub hostnames: &'a [String],
    pub is_grpc: bool,
    /// None if the rule has no matches.
    pub matched: Option<RouteMatch<'a>>,
    /// How many rules its route has from this one on.
    pub rules_from_here: usize,
}

impl MatchPlace<'_> {
    /// Its type and its value.
    pub fn path(&self) -> (&str, &str) {
        path_of(self.matched)
    }
}

pub fn path_of(matched: Option<RouteMatch<'_>>) -> (&str, &str) {
    let path = matched.map(RouteMatch::url_path);
    let path_type = path.and_then(|path| path.match_type().as_str()).unwrap_or("PathPrefix");
    (path_type, path.and_then(|path| path.wanted().as_str()).unwrap_or("/"))
}

/// A route on one listener.
pub struct Attachment<'a> {
    pub route: &'a Object,
    /// The listener's. Empty is any.
    pub hostname: &'a str,
    /// None if it holds for both schemes.
    pub is_https: Option<bool>,
    /// The Gateway and the listener's name, if they are known.
    pub listener: Option<(&'a Object, &'a str)>,
}

impl<'a> Attachment<'a> {
    /// For both schemes.
    pub fn on(route: &'a Object, gateway: &'a Object, HeldListener { holder, listener }: HeldListener<'a>) -> Self {
        // The Gateway's policies for one listener name only its own.
        let section = if holder.id == gateway.id {
            listener.name().text()
        } else {
            ""
        };
        Self {
            route,
            hostname: listener.hostname().text(),
            is_https: None,
            listener: Some((gateway, section)),
        }
    }

    pub fn anywhere(route: &'a Object) -> Self {
        Self {
            route,
            hostname: "",
            is_https: None,
            listener: None,
        }
    }
}

impl RouteReader<'_> {
    /// The table of these Gateways, taken as one proxy, with those of the routes that they admit.
    pub fn table<'r>(&self, gateways: &[Listeners], routes: impl IntoIterator<Item = &'r Object>) -> RouteTable {
        let mut by_name = HashMap::new();
        for listeners in gateways {
            for holder in &listeners.holders {
                let key = (holder.kind(), NamespacedName::of(holder));
                by_name.insert(key, (listeners, ListenerIndex::of(holder)));
            }
        }
        let mut attachments = Vec::new();
        let mut tls = BTreeMap::<String, Tls>::new();
        for route in routes {
            for parent in Route::of(route).parents() {
                let name = NamespacedName::new(parent.namespace_from(route), parent.name().text());
                let found = attach::parent_kind(parent).and_then(|kind| by_name.get(&(kind.name, name)));
                let Some((listeners, index)) = found else { continue };
                let (holder, candidates) = (index.holder, index.candidates(Route::of(route)));
                let admitting = attach::admitting_among(self.stream, holder, candidates, route, parent);
                for listener in admitting.unwrap_or_default() {
                    if listeners.rival_of(holder, listener).is_some() {
                        continue;
                    }
                    let attachment = Attachment::on(route, listeners.gateway(), HeldListener { holder, listener });
                    if !route.is(kinds::TLS_ROUTE) {
                        attachments.push(Attachment {
                            is_https: Some(listener.protocol().text() == "HTTPS"),
                            ..attachment
                        });
                    } else if let Some(backend) = Route::of(route).each_rule().flat_map(RouteRule::backends).next() {
                        let passed = Tls::PassedThrough(Box::new(backend_of(route, backend)));
                        let hostnames = hostnames_on(attachment.hostname, route).into_iter();
                        tls.extend(hostnames.map(|hostname| (hostname, passed.clone())));
                    }
                }
            }
        }
        for HeldListener { holder, listener } in gateways.iter().flat_map(Listeners::all) {
            if listener.protocol().text() == "HTTPS" {
                tls.entry(listener.hostname().text().to_owned())
                    .or_insert_with(|| terminated(holder, listener));
            }
        }

        let mut rules = self.rules_by_hostname(&attachments);
        for hostname in tls.keys() {
            rules.entry(hostname.clone()).or_default();
        }
        let host = |(hostname, rules): (String, Vec<Rule>)| {
            let closest = tls
                .get(&hostname)
                .or_else(|| wider_than(&hostname).find_map(|wider| tls.get(&wider)));
            VirtualHost {
                tls: closest.cloned().unwrap_or(Tls::NoListener),
                ..VirtualHost::new(HostName::of_any_depth(&hostname), rules)
            }
        };
        RouteTable::new(self.implementation.manner(), rules.into_iter().map(host).collect())
    }

    /// The table of some routes, whatever their Gateway.
    pub fn table_of(&self, attachments: &[Attachment]) -> RouteTable {
        let rules = self.rules_by_hostname(attachments);
        let host = |(hostname, rules): (String, Vec<Rule>)| VirtualHost::new(HostName::of_any_depth(&hostname), rules);
        RouteTable::new(self.implementation.manner(), rules.into_iter().map(host).collect())
    }

    fn rules_by_hostname(&self, attachments: &[Attachment]) -> BTreeMap<String, Vec<Rule>> {
        // Of equal ranks the older route wins, then the first by name.
        let mut attachments: Vec<&Attachment> = attachments.iter().collect();
        attachments.sort_by_cached_key(|attachment @ Attachment { route, .. }| {
            let created = Metadata::of(route).creation_timestamp().as_str();
            // A client picks the listener by its server name, so of a route's listeners the one with fewest guards counts.
            let guards = Route::of(route)
                .each_rule()
                .next()
                .map(|rule| self.implementation.attached(attachment, rule).len());
            (created.is_none(), created, route.namespace(), route.name(), guards)
        });
        let mut by_hostname = BTreeMap::<String, Vec<Rule>>::new();
        for attachment in attachments {
            let hostnames = hostnames_on(attachment.hostname, attachment.route);
            let rules = self.rules(attachment, &hostnames);
            for hostname in hostnames {
                by_hostname.entry(hostname).or_default().extend(rules.iter().cloned());
            }
        }
        by_hostname
    }
}

fn terminated(gateway: &Object, listener: Listener) -> Tls {
    let secret = |to: ObjectReference| NamespacedName::new(to.namespace_from(gateway), to.name().text());
    Tls::Terminated(ServerCertificate {
        secret: listener.certificates().next().map(secret),
        alternatives: listener.certificates().skip(1).map(secret).collect(),
        covers: listener.hostname().text().to_owned(),
        origin: Provenance::new(gateway, listener),
    })
}

/// The names that both the listener and the route take, each as the narrower of the two has it.
fn hostnames_on(listener: &str, route: &Object) -> Vec<String> {
    let own = Route::of(route).hostnames();
    if own.list().is_empty() {
        return vec![listener.to_owned()];
    }
    let narrower = |own: &str| match own {
        _ if listener.is_empty() || own == listener || wildcard_covers(listener, own) => Some(own.to_owned()),
        _ if wildcard_covers(own, listener) => Some(listener.to_owned()),
        _ => (is_placeholder(own) || is_placeholder(listener)).then(|| own.to_owned()),
    };
    own.texts().filter_map(narrower).collect()
}
