//! The objects that a rule names: HTTPRouteFilter for fixed answers and captures, and Backend.

use serde_json::json;

use crate::controllers::nginx::pattern;
use crate::k8s::names;
use crate::model::{Problem, is_placeholder};
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{self, Extension, compact};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::PlannedRule;
use crate::routing::read::gateway::envoy::{BACKEND, ROUTE_FILTER};
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{Backend, Effect, FixedAnswer};

/// Envoy refuses a route table with a longer one.
const LONGEST_BODY: usize = 4096;

pub fn answer_support(answer: &FixedAnswer) -> Support {
    match answer.body.as_ref().is_some_and(|body| body.len() > LONGEST_BODY) {
        true => Support::lacks(
            format!("its fixed answer is longer than the {LONGEST_BODY} bytes that Envoy takes"),
            "serve it from a backend",
        ),
        false => Support::Same,
    }
}

pub fn answer(profile: &Profile, answer: &FixedAnswer) -> Extension {
    let body = answer
        .body
        .as_ref()
        .map(|body| json!({"type": "Inline", "inline": profile.written(body)}));
    let fields = json!({"statusCode": answer.status, "contentType": answer.content_type, "body": body});
    Extension::new(
        ROUTE_FILTER,
        &answer.status.to_string(),
        json!({"directResponse": compact(fields)}),
    )
}

/// None for one that a standard filter carries.
pub fn rewrite(rule: &PlannedRule) -> Option<Extension> {
    const GROUPS: [&str; 10] = ["", r"\1", r"\2", r"\3", r"\4", r"\5", r"\6", r"\7", r"\8", r"\9"];
    let (regex, target) = rules::captures(rule)?;
    // To nginx a group that the expression lacks is empty, and to RE2 a fault.
    let count = pattern::count_captures(&regex);
    let substitution = pattern::expand(target, |group| GROUPS.get(group).copied().filter(|_| group <= count));
    let path =
        json!({"type": "ReplaceRegexMatch", "replaceRegexMatch": {"pattern": regex, "substitution": substitution}});
    Some(Extension::new(
        ROUTE_FILTER,
        "rewrite",
        json!({"urlRewrite": {"path": path}}),
    ))
}

pub fn external_name_fault(backend: &Backend) -> Option<Problem> {
    let name = backend.external_name.as_deref()?;
    let is_address = name.parse::<std::net::IpAddr>().is_ok();
    let fits = (names::is_dns_subdomain(name) && name.contains('.') && !is_address) || is_placeholder(name);
    let message = format!(
        "the ExternalName of Service {} is no whole name in DNS, which a Backend needs",
        backend.service
    );
    (!fits).then(|| Problem::new(message).help("give it one, or use a Service with an EndpointSlice"))
}

/// A Service can be neither an ExternalName nor spoken to in unverified TLS.
pub fn backend(rule: &PlannedRule, backend: &Backend) -> Option<Extension> {
    let is_unverified = rule.has(|effect| *effect == Effect::UnverifiedTls);
    let in_cluster = || {
        format!(
            "{}.{}.svc.cluster.local",
            backend.service.name, backend.service.namespace
        )
    };
    let hostname = backend
        .external_name
        .clone()
        .or_else(|| is_unverified.then(in_cluster))?;
    let spec = json!({
        "endpoints": [{"fqdn": {"hostname": hostname, "port": backend.port}}],
        "appProtocols": grpc::is_spoken(rule).then_some(["gateway.envoyproxy.io/h2c"]),
        "tls": is_unverified.then(|| json!({"insecureSkipVerify": true})),
    });
    Some(Extension::new(BACKEND, "backend", compact(spec)))
}
