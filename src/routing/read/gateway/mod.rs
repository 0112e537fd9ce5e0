//! The routes of Gateway API as a table. The API leaves much to the implementation, which an [`Implementation`] says.

pub mod attach;
pub mod envoy;
mod filters;
pub mod profile;
mod standard;
pub mod traefik;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::Stream;
use crate::k8s::hostnames::{wider_than, wildcard_covers};
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{
    Gateway, Listener, Metadata, ObjectReference, Route, RouteMatch, RouteRule, TargetedPolicy, ValueMatch,
};
use crate::model::{Object, is_placeholder};
use crate::routing::{
    Action, Backend, BackendTls, Condition, Effect, Forward, HostName, Manner, PathMatch, Pattern, Policy, Provenance,
    Rank, RouteTable, Rule, RuleSource, ServerCertificate, TextMatch, Tls, VirtualHost,
};
use attach::ListenerIndex;
use profile::{Anchoring, Profile};
pub use standard::Standard;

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

pub fn implementation<'s>(stream: &'s Stream, profile: &'static Profile) -> Box<dyn Implementation + 's> {
    match profile.name.as_str() {
        traefik::NAME => Box::new(traefik::Traefik::new(stream)),
        envoy::NAME => Box::new(envoy::EnvoyGateway::new(stream)),
        _ => Box::new(Standard(profile)),
    }
}

/// That of the Gateway's class.
pub fn implementation_of<'s>(stream: &'s Stream, gateway: Option<&Object>) -> Box<dyn Implementation + 's> {
    let of_class = |gateway| Profile::of_class(stream, gateway, Gateway::of(gateway).class_name().text()).0;
    implementation(stream, gateway.map_or(Profile::unknown(), of_class))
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
    pub fn anywhere(route: &'a Object) -> Self {
        Self {
            route,
            hostname: "",
            is_https: None,
            listener: None,
        }
    }
}

/// The table of these Gateways, taken as one proxy, with every route of the stream that they admit.
pub fn table(stream: &Stream, implementation: &dyn Implementation, gateways: &[Object]) -> RouteTable {
    let by_name: HashMap<NamespacedName, ListenerIndex> = gateways
        .iter()
        .map(|gateway| (NamespacedName::of(gateway), ListenerIndex::of(gateway)))
        .collect();
    let routes = stream.of_kinds(&[kinds::HTTP_ROUTE, kinds::GRPC_ROUTE, kinds::TLS_ROUTE]);
    let mut attachments = Vec::new();
    let mut tls = BTreeMap::<String, Tls>::new();
    for route in &routes {
        for parent in Route::of(route).parents().filter(|parent| attach::is_gateway(*parent)) {
            let name = NamespacedName::new(
                parent.namespace().as_str().unwrap_or(route.namespace()),
                parent.name().text(),
            );
            let Some(index) = by_name.get(&name) else { continue };
            for listener in
                attach::admitting_among(stream, index.gateway, index.candidates(Route::of(route)), route, parent)
                    .unwrap_or_default()
            {
                let hostname = listener.hostname().text();
                if !route.is(kinds::TLS_ROUTE) {
                    attachments.push(Attachment {
                        route,
                        hostname,
                        is_https: Some(listener.protocol().text() == "HTTPS"),
                        listener: Some((index.gateway, listener.name().text())),
                    });
                } else if let Some(backend) = Route::of(route).each_rule().flat_map(RouteRule::backends).next() {
                    let passed = Tls::PassedThrough(Box::new(backend_of(route, backend)));
                    tls.extend(
                        hostnames_on(hostname, route)
                            .into_iter()
                            .map(|hostname| (hostname, passed.clone())),
                    );
                }
            }
        }
    }
    for gateway in gateways {
        for listener in Gateway::of(gateway)
            .listeners()
            .filter(|listener| listener.protocol().text() == "HTTPS")
        {
            tls.entry(listener.hostname().text().to_owned())
                .or_insert_with(|| terminated(gateway, listener));
        }
    }

    let mut rules = rules_by_hostname(stream, implementation, &attachments);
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
    RouteTable::new(implementation.manner(), rules.into_iter().map(host).collect())
}

/// The table of some routes, whatever their Gateway.
pub fn table_of(stream: &Stream, implementation: &dyn Implementation, attachments: &[Attachment]) -> RouteTable {
    let rules = rules_by_hostname(stream, implementation, attachments);
    let host = |(hostname, rules): (String, Vec<Rule>)| VirtualHost::new(HostName::of_any_depth(&hostname), rules);
    RouteTable::new(implementation.manner(), rules.into_iter().map(host).collect())
}

fn terminated(gateway: &Object, listener: Listener) -> Tls {
    let secret = |to: ObjectReference| {
        NamespacedName::new(to.namespace().as_str().unwrap_or(gateway.namespace()), to.name().text())
    };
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

fn rules_by_hostname(
    stream: &Stream,
    implementation: &dyn Implementation,
    attachments: &[Attachment],
) -> BTreeMap<String, Vec<Rule>> {
    // Of equal ranks the older route wins, then the first by name.
    let mut attachments: Vec<&Attachment> = attachments.iter().collect();
    attachments.sort_by_cached_key(|attachment @ Attachment { route, .. }| {
        let created = Metadata::of(route).creation_timestamp().as_str();
        // A client picks the listener by its server name, so of a route's listeners the one with fewest guards counts.
        let guards = Route::of(route)
            .each_rule()
            .next()
            .map(|rule| implementation.attached(attachment, rule).len());
        (created.is_none(), created, route.namespace(), route.name(), guards)
    });
    let reader = RouteReader {
        implementation,
        backend_tls: backend_tls(stream),
    };
    let mut by_hostname = BTreeMap::<String, Vec<Rule>>::new();
    for attachment in attachments {
        let hostnames = hostnames_on(attachment.hostname, attachment.route);
        let rules = reader.rules(attachment, &hostnames);
        for hostname in hostnames {
            by_hostname.entry(hostname).or_default().extend(rules.iter().cloned());
        }
    }
    by_hostname
}

/// By the Service that each is for.
fn backend_tls(stream: &Stream) -> HashMap<NamespacedName, Vec<Arc<Policy>>> {
    let mut by_service = HashMap::<_, Vec<_>>::new();
    for policy in stream.matching(|object| object.is(kinds::BACKEND_TLS_POLICY)) {
        let view = TargetedPolicy::of(&policy);
        let (hostname, authority) = view.validation();
        let tls = BackendTls {
            hostname: hostname.text().to_owned(),
            authority_secret: authority.name().text().to_owned(),
        };
        let read = Policy::new(
            policy.name(),
            Effect::BackendTls(tls),
            Provenance::new(&policy, hostname),
        );
        for target in view.targets() {
            by_service
                .entry(NamespacedName::new(policy.namespace(), target.name().text()))
                .or_default()
                .push(read.clone());
        }
    }
    by_service
}

struct RouteReader<'a> {
    implementation: &'a dyn Implementation,
    backend_tls: HashMap<NamespacedName, Vec<Arc<Policy>>>,
}

impl RouteReader<'_> {
    fn rules(&self, attachment: &Attachment, hostnames: &[String]) -> Vec<Rule> {
        let route = attachment.route;
        let (view, is_grpc) = (Route::of(route), route.is(kinds::GRPC_ROUTE));
        let mut rules = Vec::new();
        for listed in view.each_rule() {
            let attached = self.implementation.attached(attachment, listed);
            let all_matches = listed
                .matches()
                .map(Some)
                .chain(listed.matches().next().is_none().then_some(None));
            for matched in all_matches {
                let rules_from_here = view.rules().list().len() - listed.position();
                let place = MatchPlace {
                    hostnames,
                    is_grpc,
                    matched,
                    rules_from_here,
                };
                let (mut policies, redirect) = filters::read(self.implementation, route, listed, place.path().1);
                if !attached.is_empty() {
                    // They judge a request before any filter but that for CORS.
                    policies.splice(..0, attached.iter().cloned());
                    policies.sort_by_key(|policy| !matches!(policy.effect, Effect::Cors(_)));
                }
                let action = redirect.map_or_else(|| self.action(route, listed, &mut policies), Action::Redirect);
                if let Action::Forward(forward) = &action {
                    policies.extend(
                        self.backend_tls
                            .get(&forward.backends[0].service)
                            .into_iter()
                            .flatten()
                            .cloned(),
                    );
                }
                rules.push(Rule {
                    path: self.path(&place),
                    conditions: attachment
                        .is_https
                        .map(Condition::over)
                        .into_iter()
                        .chain(self.conditions(matched))
                        .collect(),
                    rank: self.implementation.rank(&place),
                    policies,
                    action,
                    origin: Provenance::new(route, matched.map_or(listed.path(), |matched| matched.path())),
                    source: RuleSource::Listed(place.path().1.to_owned()),
                });
            }
        }
        rules
    }

    fn path(&self, place: &MatchPlace) -> PathMatch {
        match (place.matched.map(RouteMatch::grpc_method), place.path()) {
            (Some((service, method)), _) if place.is_grpc && (service, method) != ("", "") => {
                self.implementation.grpc_path(service, method)
            }
            (_, ("Exact", path)) => PathMatch::Exact(path.to_owned()),
            (_, ("RegularExpression", regex)) => match &self.implementation.profile().regex_form {
                Some(form) if !form.takes(regex) => PathMatch::Exact(String::new()),
                _ => PathMatch::Regex(self.regex(regex)),
            },
            (_, (_, prefix)) => PathMatch::Prefix(prefix.to_owned()),
        }
    }

    fn regex(&self, text: &str) -> Pattern {
        match self.implementation.profile().anchoring {
            Anchoring::Whole => Pattern::whole(text),
            Anchoring::Start => Pattern::new(&format!("^{}", text.trim_start_matches('^'))),
            Anchoring::None => Pattern::new(text),
        }
    }

    fn conditions(&self, matched: Option<RouteMatch>) -> Vec<Condition> {
        let Some(matched) = matched else { return Vec::new() };
        let wanted = |one: ValueMatch| match one.match_type().text() {
            "RegularExpression" => TextMatch::Regex(self.regex(one.wanted().text())),
            _ => TextMatch::Exact(one.wanted().text().to_owned()),
        };
        let method = matched
            .method()
            .as_str()
            .map(|method| Condition::Method(TextMatch::Exact(method.to_owned())));
        let headers = matched
            .headers()
            .map(|header| Condition::Header(header.name().text().to_owned(), wanted(header)));
        let parameters = matched
            .query_parameters()
            .map(|one| Condition::Query(one.name().text().to_owned(), wanted(one)));
        method.into_iter().chain(headers).chain(parameters).collect()
    }

    /// Adds to `policies` how a backend of the implementation's own kind is spoken to.
    fn action(&self, route: &Object, rule: RouteRule, policies: &mut Vec<Arc<Policy>>) -> Action {
        let read = |reference| {
            let stated = backend_of(route, reference);
            let (backend, effect) = self
                .implementation
                .own_backend(reference, &stated)
                .unwrap_or((stated, None));
            policies.extend(effect.map(|effect| Policy::new("its backend", effect, backend.origin.clone())));
            backend
        };
        let backends: Vec<Backend> = rule.backends().map(read).collect();
        if backends.iter().all(|backend| backend.weight == 0) {
            return Action::Status(self.implementation.without_backend());
        }
        Action::Forward(Forward::to(backends))
    }
}

fn backend_of(route: &Object, to: ObjectReference) -> Backend {
    let name = if attach::is_service(to) { to.name().text() } else { "" };
    Backend {
        service: NamespacedName::new(to.namespace().as_str().unwrap_or(route.namespace()), name),
        port: to.port().value().as_i64(),
        weight: to
            .weight()
            .value()
            .as_u64()
            .map_or(1, |weight| u32::try_from(weight).unwrap_or(u32::MAX)),
        external_name: None,
        found: None,
        origin: Provenance::new(route, to),
    }
}
