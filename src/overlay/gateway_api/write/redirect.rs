//! One route with no hostname that sends HTTP to HTTPS, in place of one for each host.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::companions::API_VERSION;
use super::home::GatewayHome;
use super::metadata;
use super::parts::{Listens, RoutePart};
use crate::k8s::hostnames::shown;
use crate::k8s::kinds;
use crate::k8s::view::Route;
use crate::model::{AffectedTraffic, Fields, Finding, Object, Problem, Severity};
use crate::overlay::gateway_api::existing::Existing;
use crate::overlay::gateway_api::host_plan::{NamePlan, RoutePath};
use crate::overlay::gateway_api::report::traffic_of;
use crate::routing::kind;

pub struct SharedRedirect {
    pub rule: Value,
    /// The input's Gateway does not have it yet.
    pub is_new: bool,
}

/// Whether it redirects every request to the same host and path over HTTPS.
fn is_to_https(rule: &Value) -> bool {
    let [filter] = rule["filters"].items() else {
        return false;
    };
    let to = &filter["requestRedirect"];
    rule["matches"].is_null() && to["scheme"] == "https" && to["hostname"].is_null() && to["path"].is_null()
}

pub fn is_shared(route: &Object) -> bool {
    let view = Route::of(route);
    view.hostnames().list().is_empty() && matches!(view.rules().list(), [rule] if is_to_https(rule))
}

/// The route has no hostname, so it also answers for the names that nothing serves.
pub fn for_other_names(ingress: &Object) -> Finding {
    let message = "*: over HTTP, a name that no Ingress has now gets the redirect to HTTPS, where it got 404";
    let problem = Problem::new(message).at("spec").with_severity(Severity::Note);
    let mut finding = problem.into_finding(kind::OTHER_HOST.code, ingress);
    finding.traffic = Some(Box::new(AffectedTraffic {
        hosts: vec![shown("").to_owned()],
        ..traffic_of(kind::OTHER_HOST, std::iter::empty())
    }));
    finding
}

/// The rule with which a name answers all of HTTP, if that is such a redirect.
fn only_rule<'p>(parts: &'p [RoutePart]) -> Option<(&'p Value, &'p Object)> {
    let mut on_http = parts.iter().filter(|part| part.listens != Listens::Tls);
    let part = on_http
        .next()
        .filter(|part| part.policies.is_empty() && on_http.next().is_none())?;
    let [rule] = part.rules().collect::<Vec<_>>()[..] else {
        return None;
    };
    (part.listens == Listens::Http && is_to_https(rule)).then_some((rule, part.ingress))
}

impl SharedRedirect {
    /// The one that the input has on the Gateway's listener for HTTP.
    pub fn earlier(existing: &Existing, home: &GatewayHome) -> Option<Self> {
        let is_on_http = |route: &&Object| {
            let mut parents = Route::of(route).parents().map(|parent| parent.value());
            home.is_parent_of(route) && parents.any(|parent| parent["sectionName"] == "http" || parent["port"] == 80)
        };
        let route = existing
            .of_kind(kinds::HTTP_ROUTE)
            .filter(|route| is_shared(route))
            .find(is_on_http)?;
        let rule = route["spec"]["rules"][0].clone();
        Some(Self { rule, is_new: false })
    }

    /// For a new Gateway, if several Ingresses redirect alike. It would also take what the rules of any other host leave, so
    /// those must leave nothing.
    pub fn of(names: &[(&NamePlan, Vec<RoutePart>)]) -> Option<Self> {
        let redirects = || names.iter().filter_map(|(_, parts)| only_rule(parts));
        let (rule, _) = redirects().next()?;
        let ingresses: HashSet<_> = redirects()
            .filter(|(other, _)| other == &rule)
            .map(|(_, ingress)| ingress.id)
            .collect();
        let leaves_nothing =
            |name: &NamePlan| !name.hostname().is_empty() && name.http.iter().any(|rule| rule.path == RoutePath::any());
        (ingresses.len() > 1 && names.iter().all(|(name, _)| leaves_nothing(name))).then(|| Self {
            rule: rule.clone(),
            is_new: true,
        })
    }

    /// Takes out the part that it stands for, and returns that one's namespace. A wildcard keeps its own, which other
    /// routes must not come between.
    pub fn take_from<'t>(&self, name: &NamePlan, parts: &mut Vec<RoutePart<'t>>) -> Option<&'t str> {
        only_rule(parts)
            .filter(|(rule, _)| **rule == self.rule && !name.has_wider_host && !name.hostname().starts_with('*'))?;
        let position = parts.iter().position(|part| part.listens == Listens::Http)?;
        Some(parts.remove(position).ingress.namespace())
    }

    pub fn route(&self, gateway: &Value, listener: &str, name: &str) -> Value {
        json!({
            "apiVersion": API_VERSION,
            "kind": kinds::HTTP_ROUTE.name,
            "metadata": metadata::beside_gateway(gateway, name),
            "spec": {"parentRefs": [{"name": gateway["metadata"]["name"], "sectionName": listener}], "rules": [self.rule]},
        })
    }
}
