//! Traefik 3.7, with its Middlewares for what the standard cannot carry.

mod addresses;
mod faults;
mod login;
mod middleware;

use super::emitter::{Emitter, Support};
use super::rules::{self, Filter, RuleDraft};
use super::standard::{self, StandardEmitter};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::model::{Finding, Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, RoutePath};
use crate::overlay::gateway_api::options::ImplementationName;
use crate::routing::read::gateway::Implementation;
pub use crate::routing::read::gateway::traefik::{MIDDLEWARE as EXTENSION, NAME};
use crate::routing::read::gateway::traefik::{Traefik, joined_name};
use crate::routing::{Effect, HeaderChanges, Policy, Rewrite, kind};
use addresses::Approach;

pub struct TraefikEmitter {
    /// Otherwise the routes are standard ones, which steer clear of its faults.
    pub writes_middlewares: bool,
}

impl Emitter for TraefikEmitter {
    fn support(&self, policy: &Policy) -> Support {
        if let Effect::Cors(cors) = &policy.effect {
            if let Some(fault) = standard::cors_fault(cors) {
                return Support::Lacks(fault);
            } else if !self.writes_middlewares {
                let problem = Problem::new("Traefik 3.7.1 does not know the CORS filter, and answers 500");
                return Support::Differs(kind::CORS, problem.help(ImplementationName::hint()));
            }
        }
        let own = self
            .writes_middlewares
            .then(|| middleware::support(&policy.effect))
            .flatten();
        own.unwrap_or_else(|| StandardEmitter.support(policy))
    }

    fn drafts(&self, name: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft> {
        if !self.writes_middlewares || rule.redirect().is_some() {
            let mut drafts = StandardEmitter.drafts(name, rule, kind);
            drafts.extend(escape_from_rewrite(rule).map(RuleDraft::failing));
            return drafts;
        }
        let mut drafts = Vec::new();
        for approach in Approach::all(rule) {
            for mut draft in rules::drafts(rule, filters(name, rule, approach)) {
                draft.headers.extend(approach.header_match());
                drafts.push(draft);
            }
        }
        // Traefik drops a rule whose Middleware is broken. Its requests must then fail, and not fall to an open rule.
        // In a GRPCRoute the order of rules does not count, so such a rule would take half of them at once.
        if kind == kinds::HTTP_ROUTE
            && (name.has_mixed_access || name.has_wider_host)
            && rule.has(Effect::decides_access)
        {
            drafts.push(RuleDraft::failing(rule.path.clone()));
        }
        drafts
    }

    fn reader<'s>(&self, stream: &'s Stream) -> Box<dyn Implementation + 's> {
        Box::new(Traefik::new(stream))
    }

    fn review(&self, hosts: &mut [HostPlan]) {
        faults::review(hosts);
    }

    fn general_findings(&self, hosts: &[&HostPlan]) -> Vec<Finding> {
        faults::lacking_status(hosts).into_iter().collect()
    }

    fn needs(&self, has_extensions: bool) -> Vec<&'static str> {
        let ports = "Traefik takes a listener only on the port of one of its entry points, and its chart has those on 8000 and 8443";
        let middlewares =
            "the Middlewares need Traefik 3.7 or later, with its own CRDs and its `kubernetesCRD` provider";
        [ports]
            .into_iter()
            .chain(has_extensions.then_some(middlewares))
            .collect()
    }

    fn extension_key(&self, namespace: &str, name: &str) -> String {
        joined_name(namespace, name)
    }

    /// A route ranks by its longest hostname, so beside a longer one a wildcard would outrank the hosts below it.
    fn may_share_a_route(&self, hostnames: &[&str]) -> bool {
        let longest = hostnames.iter().map(|hostname| hostname.len()).max();
        hostnames
            .iter()
            .filter(|hostname| hostname.starts_with('*'))
            .all(|wildcard| Some(wildcard.len()) == longest)
    }
}

/// In nginx's order: a preflight is answered before any guard, and the guards see the path as it came.
fn filters(name: &NamePlan, rule: &PlannedRule, approach: Approach) -> Vec<Filter> {
    let mut filters = Vec::new();
    // nginx took `/admin%2Fx` for `/admin/x`. Traefik gives it to the rule for `/`, and the backend may still decode it.
    if name.is_better_guarded_than(rule) || rule.rewrite().and_then(Rewrite::confinement).is_some() {
        filters.push(Filter::Extension(middleware::refuse_encoded_slash()));
    }
    let (request, response) = HeaderChanges::of(rule.from.effects());
    // A rule can have only one filter for the request's headers, and a login needs it first.
    let mut request = Some(request);
    for effect in rule
        .from
        .effects()
        .filter(|effect| !matches!(effect, Effect::Rewrite(_)))
    {
        if let Effect::Login(_) = effect {
            filters.extend(
                request
                    .take()
                    .map(login::without_claimed_url)
                    .as_ref()
                    .and_then(rules::request_filter),
            );
        }
        filters.extend(middleware::of(effect, approach).map(Filter::Extension));
    }
    filters.extend(middleware::rewrite(rule).map(Filter::Extension));
    filters.extend(rules::rewrite_filter(rule));
    filters.extend(request.as_ref().and_then(rules::request_filter));
    filters.extend(rules::response_filter(&response));
    filters
}

/// The paths that would leave the target of a rewrite: Traefik makes `/admin` of `/public/..%2Fadmin` only after it.
fn escape_from_rewrite(rule: &PlannedRule) -> Option<RoutePath> {
    let Rewrite::Prefix { from, .. } = rule.rewrite().filter(|rewrite| rewrite.confinement().is_some())? else {
        return None;
    };
    let start = regex::escape(from.trim_end_matches('/')).replace(r"\-", "-");
    Some(RoutePath::Regex(format!(r"^{start}/.*(\.\.%2[Ff]|%2[Ff]\.\.).*")))
}
