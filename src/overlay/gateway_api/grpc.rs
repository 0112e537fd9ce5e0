//! When a host's rules fit a GRPCRoute, and what an HTTPRoute needs to reach a gRPC backend.

use super::host_plan::{NamePlan, PlannedAction, PlannedRule, PlannedTls, RoutePath};
use super::remarks::Remarks;
use crate::k8s::kinds;
use crate::model::{Kind, Problem};
use crate::routing::Effect;

/// The service and the method that a path stands for. Empty is any.
pub fn method(path: &RoutePath) -> Option<(&str, &str)> {
    let (text, is_exact) = match path {
        RoutePath::Exact(text) => (text, true),
        RoutePath::Prefix(text) => (text, false),
        RoutePath::Regex(_) => return None,
    };
    let rest = text.strip_prefix('/')?;
    let (service, method) = rest.split_once('/').unwrap_or((rest, ""));
    let is_word = |word: &str| {
        word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let has_form = rest.is_empty()
        || (service.split('.').all(is_word) && (is_word(method) || (method.is_empty() && rest == service)));
    (has_form && (!is_exact || !method.is_empty())).then_some((service, method))
}

pub fn is_spoken(rule: &PlannedRule) -> bool {
    rule.has(|effect| *effect == Effect::Grpc)
}

/// One listener takes only one kind of route for a name, so all the rules must fit a GRPCRoute, or none gets one.
pub fn route_kind(name: &NamePlan, rules: &[PlannedRule]) -> Kind {
    let fits = |rule: &PlannedRule| {
        let needs_http = rule.has(|effect| {
            matches!(
                effect,
                Effect::BackendTls(_) | Effect::Cors(_) | Effect::UpstreamHost(_) | Effect::Fixed(_)
            )
        });
        is_spoken(rule)
            && !needs_http
            && matches!(rule.action, PlannedAction::Forward(_, None))
            && method(&rule.path).is_some()
    };
    // Behind a balancer, one listener has the redirects too.
    let may_be_grpc = !name.needs_http_route && !matches!(name.tls, PlannedTls::InFront);
    let is_grpc = may_be_grpc && !rules.is_empty() && rules.iter().all(fits);
    if is_grpc { kinds::GRPC_ROUTE } else { kinds::HTTP_ROUTE }
}

/// An HTTPRoute speaks HTTP/2 in plain text only to a port that asks for it.
pub fn check_http_routes(name: &NamePlan, remarks: &mut Remarks) {
    let lists = [&name.http, &name.https]
        .into_iter()
        .filter(|rules| route_kind(name, rules) == kinds::HTTP_ROUTE);
    let is_plain_text = |rule: &&PlannedRule| {
        // An implementation's own kind of backend says how it is spoken to.
        is_spoken(rule) && rule.backend_tls().is_none() && !rule.has(|effect| *effect == Effect::UnverifiedTls)
    };
    for rule in lists.flatten().filter(is_plain_text) {
        if let Some(backend) = rule
            .backends()
            .iter()
            .find(|backend| backend.app_protocol() != Some("kubernetes.io/h2c"))
        {
            let message = format!(
                "its rules need an HTTPRoute, which would speak HTTP/1.1 to the gRPC Service {}",
                backend.service
            );
            let help = format!(
                "give port {} of that Service `appProtocol: kubernetes.io/h2c`, and have it in the input",
                backend.port.unwrap_or_default()
            );
            remarks.block(
                "backend-protocol",
                rule.ingress(),
                Problem::new(message).at(&rule.from.origin.field).help(help),
            );
        }
    }
}
