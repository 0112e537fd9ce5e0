//! The rules that one route has on one listener.

use std::collections::HashMap;
use std::sync::Arc;

use super::profile::{Anchoring, Profile};
use super::standard::Standard;
use super::{Attachment, Implementation, MatchPlace, attach, envoy, filters, traefik};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{ObjectReference, Route, RouteMatch, RouteRule, TargetedPolicy, ValueMatch};
use crate::model::Object;
use crate::routing::read::traefik::TraefikObjects;
use crate::routing::{
    Action, Backend, BackendTls, Condition, Effect, Forward, PathMatch, Pattern, Policy, Provenance, Rule, RuleSource,
    TextMatch,
};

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

pub struct RouteReader<'s> {
    pub(super) stream: &'s Stream,
    pub implementation: Box<dyn Implementation + 's>,
    backend_tls: HashMap<NamespacedName, Vec<Arc<Policy>>>,
}

impl<'s> RouteReader<'s> {
    pub fn new(stream: &'s Stream, profile: &'static Profile) -> Self {
        let implementation: Box<dyn Implementation> = match profile.name.as_str() {
            traefik::NAME => Box::new(traefik::Traefik(TraefikObjects::new(stream))),
            envoy::NAME => Box::new(envoy::EnvoyGateway::new(stream)),
            _ => Box::new(Standard(profile)),
        };
        Self {
            stream,
            implementation,
            backend_tls: backend_tls(stream),
        }
    }

    pub(super) fn rules(&self, attachment: &Attachment, hostnames: &[String]) -> Vec<Rule> {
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
                let (mut policies, redirect) = filters::read(&*self.implementation, route, listed, place.path().1);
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

pub(super) fn backend_of(route: &Object, to: ObjectReference) -> Backend {
    let name = if attach::is_service(to) { to.name().text() } else { "" };
    let service = NamespacedName::new(to.namespace_from(route), name);
    Backend::new(
        service,
        to.port().value().as_i64(),
        to.weight_or(1),
        Provenance::new(route, to),
    )
}
