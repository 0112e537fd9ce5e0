//! When a host's rules fit a GRPCRoute, and what an HTTPRoute needs to reach a gRPC backend.

use crate::k8s::kinds;
use crate::model::{Kind, Problem};
use crate::overlay::gateway_api::plan::{Action, Name, PathChange, PathMatch, Rule, Tls};
use crate::overlay::gateway_api::remarks::Remarks;

/// The service and the method that a path stands for. Empty is any.
pub fn method(path: &PathMatch) -> Option<(&str, &str)> {
    let (text, is_exact) = match path {
        PathMatch::Exact(text) => (text, true),
        PathMatch::Prefix(text) => (text, false),
        PathMatch::Regex(_) => return None,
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

/// One listener takes only one kind of route for a name, so all must fit.
pub fn fit_route(name: &Name, rules: &[Rule]) -> bool {
    let fits = |rule: &Rule| {
        let behaviour = &rule.source.behaviour;
        let is_plain =
            behaviour.protocol.tls.is_none() && behaviour.cors.is_none() && behaviour.upstream_host.is_none();
        let keeps_path = matches!(&rule.action, Action::Proxy(proxy) if proxy.path == PathChange::None);
        behaviour.protocol.is_grpc && is_plain && keeps_path && method(&rule.path).is_some()
    };
    // Behind a balancer, one listener has the redirects too.
    !rules.is_empty() && !matches!(name.tls, Tls::InFront) && rules.iter().all(fits)
}

pub fn route_kind(name: &Name, rules: &[Rule]) -> Kind {
    if fit_route(name, rules) {
        kinds::GRPC_ROUTE
    } else {
        kinds::HTTP_ROUTE
    }
}

/// An HTTPRoute speaks HTTP/2 in plain text only to a port that asks for it.
pub fn check_http_route(rules: &[Rule], remarks: &mut Remarks) {
    for rule in rules
        .iter()
        .filter(|rule| rule.source.behaviour.protocol.is_grpc && rule.source.behaviour.protocol.tls.is_none())
    {
        let Action::Proxy(proxy) = &rule.action else { continue };
        if let Some(backend) = proxy
            .backends()
            .find(|backend| backend.app_protocol.as_deref() != Some("kubernetes.io/h2c"))
        {
            let message = format!(
                "its rules need an HTTPRoute, which would speak HTTP/1.1 to the gRPC Service {}",
                backend.service
            );
            let problem = Problem::new(message).at(rule.origin.clone().unwrap_or_default());
            let help = format!(
                "give port {} of that Service `appProtocol: kubernetes.io/h2c`, and have it in the input",
                backend.port
            );
            remarks.block("backend-protocol", &rule.source.ingress, problem.help(help));
        }
    }
}
