//! Standard Gateway API, for an implementation that lbfix does not know: what its filters can hold.

use std::sync::LazyLock;

use regex::Regex;

use super::emitter::{Emitter, Support};
use super::rules::{self, RuleDraft};
use crate::controllers::nginx::pattern;
use crate::engine::Stream;
use crate::k8s::names;
use crate::model::{Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, at_path};
use crate::overlay::gateway_api::options::ImplementationName;
use crate::routing::read::gateway::{Implementation, Standard};
use crate::routing::{Cors, Effect, HeaderChanges, Policy, Redirect, Rewrite, USUAL_BODY_BYTES, is_header_name, kind};

/// Of one filter, as the CRDs have them.
pub const MOST_HEADERS: usize = 16;
const LONGEST_CORS_LIST: usize = 64;
const METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH",
];

/// What the CORS filter takes, besides a lone `*`.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^https?://(\*\.)?([a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63}(:[0-9]{1,5})?$")
        .expect("the pattern is valid")
});

pub struct StandardEmitter;

impl Emitter for StandardEmitter {
    fn support(&self, policy: &Policy) -> Support {
        let name = &policy.name;
        let unless = |fault: Option<Problem>, support| fault.map_or(support, Support::Lacks);
        match &policy.effect {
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
                let help = format!("check that the implementation has it; {}", ImplementationName::hint());
                unless(
                    cors_fault(cors),
                    Support::Differs(kind::CORS, Problem::new(message).help(help)),
                )
            }
            Effect::Redirect(to) => unless(redirect_fault(name, to), Support::Same),
            Effect::RequestHeaders(changes) | Effect::ResponseHeaders(changes) => {
                unless(header_fault(name, changes), Support::Same)
            }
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
                Support::Lacks(Problem::new(message).help(ImplementationName::hint()))
            }
            Effect::RequireHttps(_) | Effect::Rewrite(_) | Effect::UpstreamHost(_) | Effect::Grpc => Support::Same,
            _ => Support::Lacks(
                Problem::new(format!("standard Gateway API has nothing for {name}")).help(ImplementationName::hint()),
            ),
        }
    }

    fn drafts(&self, _: &NamePlan, rule: &PlannedRule, _: Kind) -> Vec<RuleDraft> {
        rules::drafts(
            rule,
            rules::cors_filter(rule)
                .into_iter()
                .chain(rules::closing_filters(rule))
                .collect(),
        )
    }

    fn reader<'s>(&self, _: &'s Stream) -> Box<dyn Implementation + 's> {
        Box::new(Standard)
    }

    fn review(&self, hosts: &mut [HostPlan]) {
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
    let is_plain = matches!(&to.path, Some(Rewrite::Full(path)) if pattern::is_valid_path(path) && !path.contains('$'))
        && to
            .scheme
            .as_deref()
            .is_none_or(|scheme| matches!(scheme, "http" | "https"))
        && to.hostname.as_deref().is_none_or(names::is_dns_subdomain)
        && to.port != Some(0)
        && to.query.as_deref().is_none_or(str::is_empty);
    let message =
        || format!("the URL of {name} has a query, a fragment, an escape or a variable, which no route's redirect can");
    (!is_plain).then(|| Problem::new(message()))
}

fn header_fault(name: &str, changes: &HeaderChanges) -> Option<Problem> {
    let fits = |(header, value): &(String, String)| {
        is_header_name(header) && (1..=4096).contains(&value.len()) && !value.contains('\n')
    };
    // X-Forwarded-Prefix may need a place too.
    let is_short = changes.set.len().max(changes.remove.len()) < MOST_HEADERS;
    let message =
        || format!("the headers of {name} do not fit a filter: too many, or one with an odd name or no value");
    (!(is_short && changes.set.iter().all(fits))).then(|| Problem::new(message()))
}
