//! A route that its Gateway does not take, or that names the Gateway wrongly.

use super::outcome;
use crate::engine::Lookup;
use crate::k8s::view::{Field, Gateway, Listener, ObjectReference, Route};
use crate::model::{Fields, Finding, Object, Problem, Severity, code};
use crate::routing::read::gateway::attach::{NotAdmitted, admitting, parent_kind};
use crate::traffic::graph::{Graph, NearMiss, Referent};
use crate::wording::listed_up_to;

pub fn check(graph: &Graph, route: &Object, parent: ObjectReference) -> Option<Finding> {
    let target = Referent::of(route, parent_kind(parent)?, parent);
    let mut problem = match graph.find(target) {
        Lookup::Found(gateway) => refused(graph, route, parent, &gateway)?,
        Lookup::Missing => misnamed(graph, target, parent)?.at(parent.name()),
        Lookup::Ambiguous => return None,
    };
    problem.message += &format!(", so the route is not attached there and {}", outcome(route, 404));
    Some(problem.into_finding(code::TRAFFIC_ROUTE_PARENT, route))
}

fn misnamed(graph: &Graph, target: Referent, parent: ObjectReference) -> Option<Problem> {
    let name = target.name;
    Some(match graph.near_miss(target)? {
        NearMiss::Elsewhere(gateway) => {
            let home = gateway.namespace();
            let then = match admitting(graph.stream, &gateway, target.from, parent) {
                Err(NotAdmitted::Namespace(_)) => ", and have its listener's `allowedRoutes` take this namespace",
                // It serves other hosts, so it is another application's.
                Err(NotAdmitted::Hostname(_)) => return None,
                _ => "",
            };
            Problem::new(format!(
                "it looks for the Gateway {name} in {}, while the only one is in {home}",
                target.namespace()
            ))
            .help(format!("write `namespace: {home}` in the parentRef{then}"))
        }
        NearMiss::Named(similar) => Problem::new(format!(
            "its parent {name} is not in the input, while the Gateway {similar} is"
        ))
        .help(format!("did you mean `{similar}`?")),
    })
}

fn refused<'g>(graph: &Graph, route: &Object, parent: ObjectReference, gateway: &'g Object) -> Option<Problem> {
    let refusal = admitting(graph.stream, gateway, route, parent)
        .err()
        .filter(|_| graph.are_together(route, gateway))?;
    let listeners = || Gateway::of(gateway).listeners();
    let all = |field: fn(Listener<'g>) -> Field<'g>| {
        let mut values: Vec<String> = listeners()
            .map(field)
            .filter(|one| !one.is_null())
            .map(|one| one.value().printed())
            .collect();
        values.sort_unstable();
        values.dedup();
        listed_up_to(6, values.iter())
    };
    let section = parent.section_name();
    let none = if section.is_null() && parent.port().is_null() {
        "no listener"
    } else {
        "no listener that it names"
    };
    Some(match refusal {
        NotAdmitted::Section => Problem::new(format!("{gateway} has no listener named {}", section.text()))
            .at(section)
            .help(format!(
                "add that listener, or name one that it has: {}",
                all(Listener::name)
            )),
        NotAdmitted::Port => {
            let named = section
                .as_str()
                .map(|name| format!(" named {name}"))
                .unwrap_or_default();
            Problem::new(format!(
                "{gateway} has no listener{named} on port {}",
                parent.port().value()
            ))
            .at(parent.port())
            .help(format!(
                "remove the port, or give that of a listener; they are on {}",
                all(Listener::port)
            ))
        }
        NotAdmitted::Kind(listener) => Problem::new(format!("in {gateway}, {none} takes the kind {}", route.kind()))
            .at(parent)
            .help(format!(
                "{} has the protocol {}; name a listener whose protocol and `allowedRoutes.kinds` fit",
                listener.name().text(),
                listener.protocol().text()
            )),
        NotAdmitted::Namespace(listener) => {
            let name = listener.name().text();
            let help = match listener.allowed_namespaces().text() {
                "Selector" => format!("give the Namespace the labels that the listener {name} selects"),
                _ => format!(
                    "set `allowedRoutes.namespaces.from` of the listener {name} to Selector or All; the default is Same"
                ),
            };
            Problem::new(format!(
                "in {gateway}, {none} allows routes from the namespace {}",
                route.namespace()
            ))
            .at(parent)
            .help(help)
        }
        NotAdmitted::Hostname(listener) => {
            // One list of hostnames is often shared by parents that each take a part of it.
            let has_other = Route::of(route).parents().any(|other| may_attach(graph, route, other));
            Problem::new(format!(
                "in {gateway}, {none} both allows this route and takes one of its hostnames"
            ))
            .at(Route::of(route).hostnames())
            .help(format!(
                "the listener {} is for {}; use a hostname that fits, or add a listener",
                listener.name().text(),
                listener.hostname().text()
            ))
            .with_severity(if has_other { Severity::Note } else { Severity::Warning })
        }
    })
}

fn may_attach(graph: &Graph, route: &Object, parent: ObjectReference) -> bool {
    graph
        .holder_of(route, parent)
        .is_none_or(|gateway| admitting(graph.stream, &gateway, route, parent).is_ok())
}
