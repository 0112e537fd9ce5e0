//! Traefik 3.7, with its Middlewares for what the standard cannot carry.

mod addresses;
mod backends;
mod faults;
mod login;
mod middleware;

use super::emitter::{Emitter, Support};
use super::rules::{self, Filter, RuleDraft};
use super::standard::{self, StandardEmitter};
use super::{EmitterInput, refusals};
use crate::controllers::nginx::pattern;
use crate::k8s::kinds;
use crate::model::{Finding, Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedAction, PlannedRule, RoutePath};
use crate::routing::read::gateway::profile::Profile;
use crate::routing::read::ingress::upstream;
use crate::routing::read::traefik::{MIDDLEWARE, SERVICE, joined_name};
use crate::routing::{Backend, Effect, FixedAnswer, Policy, Rewrite, Timeouts};
use addresses::Approach;

pub struct TraefikEmitter {
    standard: StandardEmitter,
    /// Otherwise the routes are standard ones, which steer clear of its faults.
    writes_own_objects: bool,
    /// The controller's.
    timeouts: Option<Timeouts>,
}

impl TraefikEmitter {
    pub fn new(standard: StandardEmitter, input: &EmitterInput) -> Self {
        let timeouts = input.settings.map(|settings| upstream::timeouts(settings, [None; 3]));
        Self {
            standard,
            writes_own_objects: input.is_named,
            timeouts,
        }
    }
}

impl Emitter for TraefikEmitter {
    fn profile(&self) -> &'static Profile {
        self.standard.0
    }

    fn support(&self, policy: &Policy) -> Support {
        if let Effect::Cors(cors) = &policy.effect
            && let Some(fault) = standard::cors_fault(cors)
        {
            return Support::Lacks(fault);
        }
        let own = || middleware::support(policy).or_else(|| backends::support(policy));
        self.writes_own_objects
            .then(own)
            .flatten()
            .unwrap_or_else(|| self.standard.support(policy))
    }

    fn drafts(&self, name: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft> {
        if !self.writes_own_objects || rule.redirect().is_some() {
            let mut drafts = self.standard.drafts(name, rule, kind);
            drafts.extend(escape_from_rewrite(rule).map(RuleDraft::failing));
            return drafts;
        }
        let refusing = |answer: &FixedAnswer| vec![Filter::Extension(middleware::refusal(answer))];
        if let PlannedAction::Fixed(answer) = &rule.action {
            return failing_closed(rules::drafts(rule, refusing(answer), &|_| None));
        }
        let via =
            |backend: &Backend| backends::stand_in(rule, backend, self.timeouts).filter(|_| kind == kinds::HTTP_ROUTE);
        let mut drafts = Vec::new();
        for approach in Approach::all(rule) {
            for mut draft in rules::drafts(rule, filters(self.profile(), name, rule, approach), &via) {
                draft.headers.extend(approach.header_match());
                drafts.push(draft);
            }
        }
        let refusals = refusals::before(rule, &mut drafts, &refusing);
        drafts.splice(..0, failing_closed(refusals));
        // Traefik drops a rule whose Middleware is broken. Its requests must then fail, and not fall to an open rule.
        if (name.has_mixed_access || name.has_wider_host)
            && rule.has(|effect| effect.decides_access() && !matches!(effect, Effect::Fixed(_)))
        {
            drafts.push(RuleDraft::failing(rule.path.clone()));
        }
        drafts
    }

    fn external_name_fault(&self, backend: &Backend) -> Option<Problem> {
        self.standard
            .external_name_fault(backend)
            .filter(|_| !self.writes_own_objects)
    }

    fn carries_setting(&self, key: &str) -> bool {
        self.writes_own_objects
            && (key.starts_with("hsts")
                || (upstream::TIMEOUTS.contains(&key)
                    && self.timeouts.is_some_and(|own| own.read != backends::USUAL_WAIT)))
    }

    fn review(&self, hosts: &mut [HostPlan]) {
        faults::review(hosts);
        hosts
            .iter_mut()
            .filter(|_| self.writes_own_objects)
            .for_each(backends::review);
    }

    fn general_findings(&self, hosts: &[&HostPlan]) -> Vec<Finding> {
        faults::lacking_status(hosts).into_iter().collect()
    }

    fn needs(&self, kinds: &[&str]) -> Vec<&'static str> {
        let ports = "Traefik takes a listener only on the port of one of its entry points, and its chart has those on 8000 and 8443";
        let middlewares =
            "the Middlewares need Traefik 3.7 or later, with its own CRDs and its `kubernetesCRD` provider";
        let services =
            "the TraefikServices need that provider too, and for an ExternalName its `allowExternalNameServices`";
        let streams = "a TCPRoute needs the experimental CRDs, the provider's `experimentalChannel`, and an entry point on its port";
        let by_kind = [
            (MIDDLEWARE, middlewares),
            (SERVICE, services),
            (kinds::TCP_ROUTE, streams),
        ];
        let needed = by_kind.into_iter().filter(|(kind, _)| kinds.contains(&kind.name));
        [ports].into_iter().chain(needed.map(|(_, need)| need)).collect()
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

/// Each with a rule of the same matches after it, which fails its requests if its Middleware is missing.
fn failing_closed(drafts: Vec<RuleDraft>) -> Vec<RuleDraft> {
    let with_twin = |draft: RuleDraft| {
        [
            draft.clone(),
            RuleDraft {
                filters: Vec::new(),
                ..draft
            },
        ]
    };
    drafts.into_iter().flat_map(with_twin).collect()
}

/// In nginx's order: a preflight is answered before any guard, and the guards see the path as it came.
fn filters(profile: &Profile, name: &NamePlan, rule: &PlannedRule, approach: Approach) -> Vec<Filter> {
    let mut filters = Vec::new();
    // nginx took `/admin%2Fx` for `/admin/x`. Traefik gives it to the rule for `/`, and the backend may still decode it.
    if name.is_better_guarded_than(rule) || rule.rewrite().and_then(Rewrite::confinement).is_some() {
        filters.push(Filter::Extension(middleware::refuse_encoded_slash()));
    }
    let (request, response) = rules::header_changes(rule);
    // A rule can have only one filter for the request's headers, and a login needs it first. But the login server must
    // not be shown what is set for the backend, which may be a credential.
    let is_for_the_backend =
        request.values().any(|(name, _)| name != "X-Forwarded-Prefix") || !request.remove.is_empty();
    let mut request = Some(request);
    for effect in rule
        .from
        .effects()
        .filter(|effect| !matches!(effect, Effect::Rewrite(_)))
    {
        match effect {
            Effect::Login(_) if is_for_the_backend => {
                filters.push(Filter::Extension(middleware::without_claimed_url()))
            }
            Effect::Login(_) => {
                let changes = request.take().map(login::without_claimed_url);
                filters.extend(changes.and_then(|changes| rules::request_filter(profile, &changes)));
            }
            _ => {}
        }
        filters.extend(middleware::of(effect, approach).map(Filter::Extension));
    }
    filters.extend(middleware::rewrite(rule).map(Filter::Extension));
    filters.extend(rules::rewrite_filter(rule));
    filters.extend(request.and_then(|changes| rules::request_filter(profile, &changes)));
    filters.extend(rules::response_filter(profile, &response));
    filters
}

/// The paths that would leave the target of a rewrite: Traefik makes `/admin` of `/public/..%2Fadmin` only after it.
fn escape_from_rewrite(rule: &PlannedRule) -> Option<RoutePath> {
    let Rewrite::Prefix { from, .. } = rule.rewrite().filter(|rewrite| rewrite.confinement().is_some())? else {
        return None;
    };
    let start = pattern::escaped(from.trim_end_matches('/'));
    Some(RoutePath::Regex(format!(r"^{start}/.*(\.\.%2[Ff]|%2[Ff]\.\.).*")))
}
