//! An Ingress whose paths ingress-nginx does not serve.

use super::check_whole;
use crate::model::{Finding, Severity, code};
use crate::routing::caveat::Caveat;
use crate::routing::{Effect, Rule};
use crate::traffic::graph::Graph;
use crate::traffic::proxies::ingress::IngressProxy;

/// Without the controller in the input, its release and its settings may be laxer.
fn severity(proxy: &IngressProxy) -> Severity {
    if proxy.settings.is_whole() && proxy.settings.version.is_some() {
        Severity::Warning
    } else {
        Severity::Note
    }
}

/// None if another check tells why.
pub fn ignored(graph: &Graph, proxy: &IngressProxy, caveat: &Caveat) -> Option<Finding> {
    let entry = proxy.entry_of(&caveat.object);
    // The ingress-nginx overlay tells of a snippet, if it sees the controller.
    let is_of_a_snippet = caveat.problem.field.to_string().contains("-snippet");
    if is_of_a_snippet && entry.controller.is_some() {
        return None;
    }
    let others = check_whole(graph, entry);
    let is_told = |other: &Finding| [code::TRAFFIC_CLASS, code::NGINX_PATH].contains(&other.code);
    let mut problem = caveat.problem.clone().with_severity(severity(proxy));
    problem.message += ", so its requests get 404";
    (!others.iter().any(is_told)).then(|| problem.into_finding(code::TRAFFIC_RULE, &caveat.object))
}

pub fn closed(rule: &Rule) -> Option<Finding> {
    let policy = rule.policies.iter().find(|policy| policy.effect == Effect::Closed)?;
    let message = format!(
        "ingress-nginx cannot use its {}, so it answers 503 on all of its paths",
        policy.name
    );
    let finding = policy
        .origin
        .object
        .finding(code::TRAFFIC_RULE, &policy.origin.field, message);
    Some(finding.help("correct the annotation's value"))
}
