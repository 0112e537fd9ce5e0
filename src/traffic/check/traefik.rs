//! From an IngressRoute to a Service.

use super::backend::{MissingPort, near_miss};
use super::found;
use crate::controllers::controller::Controller;
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::view::{IngressRoute, ObjectReference, TraefikRule};
use crate::model::{Finding, Object, code};
use crate::routing::read::traefik::expression;
use crate::routing::read::traefik::ingress_routes::is_traefiks;
use crate::traffic::graph::{Graph, Referent};

/// Traefik drops a route whose Service it cannot use.
const OUTCOME: &str = "those requests get 404";

pub fn check_whole(graph: &Graph, route: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    for listed in IngressRoute::of(route).rules() {
        findings.extend(rule(graph, route, listed));
        findings.extend(listed.services().flat_map(|one| backend(graph, route, one)));
    }
    findings
}

pub fn rule(graph: &Graph, route: &Object, rule: TraefikRule) -> Vec<Finding> {
    found([outdated_syntax(graph, route, rule)])
}

pub fn backend(graph: &Graph, route: &Object, backend: ObjectReference) -> Vec<Finding> {
    let target = Referent::of(route, kinds::SERVICE, backend);
    found([match graph.find(target) {
        _ if is_traefiks(backend) => None,
        Lookup::Found(service) => MissingPort::of(&service, backend.port())
            // Traefik takes a number in quotes for a number.
            .filter(|_| backend.port().text().parse::<u16>().is_err())
            .map(|missing| missing.problem(&format!(", so {OUTCOME}")))
            .map(|problem| problem.into_finding(code::TRAFFIC_BACKEND_PORT, route)),
        Lookup::Missing => near_miss(graph, target, backend.name(), OUTCOME, |service| {
            format!(
                "write `namespace: {}` beside its name; across namespaces Traefik needs allowCrossNamespace",
                service.namespace()
            )
        }),
        Lookup::Ambiguous => None,
    }])
}

fn outdated_syntax(graph: &Graph, route: &Object, rule: TraefikRule) -> Option<Finding> {
    let reads_only_the_new = |one: &Controller| {
        let has_flags = one.flags.is_on("providers.kubernetescrd").is_some() && one.flags.get("configfile").is_none();
        has_flags
            && one.version.is_some_and(|version| version.major >= 3)
            && one.flags.value("core.defaultrulesyntax") != Some("v2")
    };
    let traefik = graph
        .traefiks_for(route)
        .next()
        .filter(|_| rule.syntax().text() != "v2")?;
    let matcher = expression::parse(rule.expression().text())?.outdated?;
    graph.traefiks_for(route).all(reads_only_the_new).then(|| {
        let message = format!(
            "its {matcher} is in the syntax of Traefik 2, which {} does not read, so the rule takes no request",
            traefik.title()
        );
        route
            .finding(code::TRAFFIC_RULE, rule.expression(), message)
            .help("give each matcher one value and join them with `||`, or give the rule `syntax: v2`")
    })
}
