//! Standard Gateway API: what its filters can hold, on an implementation with this profile.

use std::sync::LazyLock;

use regex::Regex;

use super::WITH_OWN_OBJECTS;
use super::emitter::{Emitter, Support};
use super::rules::{self, RuleDraft};
use crate::controllers::nginx::annotations::has_variable;
use crate::controllers::nginx::pattern;
use crate::k8s::{kinds, names};
use crate::model::{Finding, Kind, Problem, code, is_filled_in_later};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, at_path};
use crate::routing::read::gateway::profile::{Feature, PercentSigns, Profile};
use crate::routing::{
    Backend, Cors, Effect, HeaderChanges, METHODS, PathReading, Policy, Redirect, Rewrite, USUAL_BODY_BYTES,
    is_header_name, kind,
};
use crate::wording::Command;

/// Of one filter, as the CRDs have them.
pub const MOST_HEADERS: usize = 16;
const LONGEST_CORS_LIST: usize = 64;

/// What the CORS filter takes, besides a lone `*`.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^https?://(\*\.)?([a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63}(:[0-9]{1,5})?$")
        .expect("the pattern is valid")
});

pub struct StandardEmitter(pub &'static Profile);

impl StandardEmitter {
    /// The help where standard Gateway API falls short.
    pub fn hint(&self) -> String {
        let flag = |name| Command::set("gateway-api.implementation", name);
        match WITH_OWN_OBJECTS.contains(&self.0.name.as_str()) {
            true => format!("for {}'s own objects, add {}", self.0.title, flag(&self.0.name)),
            false => format!(
                "on Traefik, add {}, and on Envoy Gateway {}",
                flag("traefik"),
                flag("envoy-gateway")
            ),
        }
    }

    fn header_support(&self, name: &str, changes: &HeaderChanges) -> Support {
        let title = &self.0.title;
        let with = |is_odd: fn(&str) -> bool| {
            changes
                .values()
                .find(|(_, value)| is_odd(value))
                .map(|(header, _)| header)
        };
        if let Some(fault) = header_fault(name, changes) {
            return Support::Lacks(fault);
        }
        if let Some(header) = with(|value| value.contains("  ") || value.contains('\t') || !value.is_ascii())
            .filter(|_| self.0.refuses_odd_header_values)
        {
            let message = format!(
                "the value of {header} in {name} has two spaces in a row or is no ASCII, for which {title} answers 500"
            );
            return Support::lacks(message, "write it in ASCII, with single spaces");
        }
        match with(|value| value.contains('%')).filter(|_| self.0.percent_signs == PercentSigns::Unknown) {
            Some(header) => Support::differs(
                kind::HEADERS,
                format!(
                    "the value of {header} has a `%`, which starts a variable in Envoy, and it is not known whether {title} escapes it"
                ),
                "if the route is refused, write `%%`",
            ),
            None => Support::Same,
        }
    }
}

impl Emitter for StandardEmitter {
    fn profile(&self) -> &'static Profile {
        self.0
    }

    fn support(&self, policy: &Policy) -> Support {
        let name = &policy.name;
        let unless = |fault: Option<Problem>, support| fault.map_or(support, Support::Lacks);
        let lacking = match &policy.effect {
            Effect::Cors(_) => Some(Feature::Cors),
            Effect::RequestHeaders(_) => Some(Feature::RequestHeaders),
            Effect::ResponseHeaders(_) => Some(Feature::ResponseHeaders),
            Effect::BackendTls(_) => Some(Feature::BackendTls),
            _ => None,
        };
        if let Some(feature) = lacking.filter(|feature| !self.0.has(*feature)) {
            return Support::lacks(
                format!("{name} needs {feature}, which {} is not known to have", self.0.title),
                &self.hint(),
            );
        }
        match &policy.effect {
            Effect::Timeouts(_) | Effect::Tries(_) => {
                let problem = Problem::new(format!("the implementation's defaults take the place of {name}"));
                Support::Omitted(kind::NOT_CARRIED, problem.help("if a value matters, set it there"))
            }
            Effect::UnverifiedTls => Support::lacks(
                "nginx speaks TLS to the backend without verifying it by name, and a BackendTLSPolicy must",
                &format!(
                    "add proxy-ssl-verify: \"on\", proxy-ssl-name and a proxy-ssl-secret with the CA; or {}",
                    self.hint()
                ),
            ),
            Effect::Fixed(answer) => Support::lacks(
                format!(
                    "standard Gateway API has no rule that answers {} itself, as {name} does",
                    answer.status
                ),
                &self.hint(),
            ),
            Effect::BodySize(bytes) if *bytes >= USUAL_BODY_BYTES => {
                let message = format!("nothing is carried for {name}, so larger bodies are no longer refused with 413");
                Support::Omitted(
                    kind::BODY_LIMIT,
                    Problem::new(message).help("if the limit matters, set it in the implementation"),
                )
            }
            Effect::Cors(cors) => {
                let message =
                    "the CORS filter answers only requests with an Origin, and a wildcard origin takes any depth";
                let help = if self.0.is_known() {
                    "browsers take either"
                } else {
                    "check that the implementation has it"
                };
                unless(
                    cors_fault(cors),
                    Support::Differs(kind::CORS, Problem::new(message).help(help)),
                )
            }
            Effect::Redirect(to) => unless(redirect_fault(name, to), Support::Same),
            Effect::RequestHeaders(changes) | Effect::ResponseHeaders(changes) => self.header_support(name, changes),
            Effect::BackendTls(tls) => {
                let message = format!(
                    "the BackendTLSPolicy takes its CA from the Secret {}/{}, where some implementations need a ConfigMap; \
                     it always sends SNI, and shows the backend no client certificate",
                    policy.origin.object.namespace(),
                    tls.authority_secret
                );
                Support::Differs(
                    kind::BACKEND_TLS,
                    Problem::new(message).help("check the policy's status after applying it"),
                )
            }
            Effect::Rewrite(Rewrite::Captures { pattern, target }) => {
                let message = format!(
                    "standard Gateway API has no captures, which it takes to rewrite {} to {target} on this host",
                    pattern.as_listed()
                );
                Support::Lacks(Problem::new(message).help(self.hint()))
            }
            Effect::RequireHttps(_) | Effect::Rewrite(_) | Effect::UpstreamHost(_) | Effect::Grpc => Support::Same,
            _ => Support::Lacks(Problem::new(format!("standard Gateway API has nothing for {name}")).help(self.hint())),
        }
    }

    fn drafts(&self, _: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft> {
        let (request, response) = rules::header_changes(rule);
        let filters = [
            rules::cors_filter(rule),
            rules::rewrite_filter(rule),
            rules::request_filter(self.0, &request),
            rules::response_filter(self.0, &response),
        ];
        let mut drafts = rules::drafts(rule, filters.into_iter().flatten().collect(), &|_| None);
        drafts.iter_mut().for_each(|draft| {
            draft.has_no_deadline = self.0.cuts_answers && rule.forwards() && kind == kinds::HTTP_ROUTE
        });
        drafts
    }

    fn external_name_fault(&self, backend: &Backend) -> Option<Problem> {
        let message = format!(
            "Service {} is an ExternalName, which implementations need not take as a backend",
            backend.service
        );
        Some(Problem::new(message).help(format!("use a Service with an EndpointSlice; or {}", self.hint())))
    }

    fn general_findings(&self, hosts: &[&HostPlan]) -> Vec<Finding> {
        let has_grpc = hosts.iter().flat_map(|host| host.rules()).any(grpc::is_spoken);
        let message = format!(
            "{} answers 400 to a header with an underscore, which nginx dropped, and believes no balancer's X-Forwarded-Proto; \
             the rules lift its 15 s for a whole answer, and with that any limit on silence{}",
            self.0.title,
            if has_grpc { ", but a GRPCRoute cannot" } else { "" }
        );
        Vec::from_iter(
            self.0
                .cuts_answers
                .then(|| Finding::new(code::ROUTE_DEFAULTS, message).help(self.hint())),
        )
    }

    fn review(&self, hosts: &mut [HostPlan]) {
        // Where it is known how paths are read, the check has the answer.
        if self.0.paths != PathReading::Unstated {
            return;
        }
        for host in hosts {
            let confined = host
                .rules()
                .find_map(|rule| Some((rule.from, rule.rewrite()?.confinement()?.to_owned())));
            if let Some((rule, folder)) = confined {
                let message = format!(
                    "its rewrite keeps clients below {folder} only if the implementation resolves or refuses `..%2F` first, as nginx did"
                );
                let problem = at_path(rule, message).help("try such a path at the new address");
                host.remarks.differ(kind::ENCODED_SLASH, &rule.origin.object, problem);
            }
        }
    }
}

pub fn cors_fault(cors: &Cors) -> Option<Problem> {
    let odd_origin = cors
        .origins
        .iter()
        .find(|origin| *origin != "*" && !ORIGIN.is_match(origin));
    let odd_method = cors.methods.iter().find(|method| !METHODS.contains(&method.as_str()));
    let odd_header = cors
        .headers
        .iter()
        .chain(&cors.exposed)
        .find(|header| !is_header_name(header));
    if let Some(odd) = odd_origin.or(odd_method).or(odd_header) {
        return Some(
            Problem::new(format!(
                "a CORS filter does not take the origin, method or header {odd}"
            ))
            .help("correct it"),
        );
    }
    let is_too_long = [&cors.origins, &cors.headers, &cors.exposed]
        .iter()
        .any(|list| list.len() > LONGEST_CORS_LIST);
    is_too_long.then(|| {
        Problem::new(format!(
            "a CORS filter takes at most {LONGEST_CORS_LIST} origins or headers"
        ))
    })
}

fn redirect_fault(name: &str, to: &Redirect) -> Option<Problem> {
    if !matches!(to.status, 301..=303 | 307 | 308) {
        let message = format!("no route can redirect with the status {}", to.status);
        return Some(Problem::new(message).help("use 301, 302, 303, 307 or 308"));
    }
    // What becomes of captures depends on the host's other paths.
    let is_plain = !matches!(&to.path, Some(Rewrite::Full(path)) if !pattern::is_valid_path(path) || path.contains('$'))
        && to
            .scheme
            .as_deref()
            .is_none_or(|scheme| matches!(scheme, "http" | "https"))
        && to
            .hostname
            .as_deref()
            .is_none_or(|host| names::is_dns_subdomain(host) || (is_filled_in_later(host) && !has_variable(host)))
        && to.port != Some(0)
        && to.query.as_deref().is_none_or(str::is_empty);
    let message =
        || format!("the URL of {name} has a query, a fragment, an escape or a variable, which no route's redirect can");
    (!is_plain).then(|| Problem::new(message()))
}

fn header_fault(name: &str, changes: &HeaderChanges) -> Option<Problem> {
    let fits = |(header, value): &(String, String)| {
        is_header_name(header) && (1..=4096).contains(&value.len()) && !value.contains(['\n', '\r'])
    };
    // X-Forwarded-Prefix may need a place too.
    let is_short = changes.set.len().max(changes.appended.len()).max(changes.remove.len()) < MOST_HEADERS;
    let message =
        || format!("the headers of {name} do not fit a filter: too many, or one with an odd name or no value");
    (!(is_short && changes.values().all(fits))).then(|| Problem::new(message()))
}
