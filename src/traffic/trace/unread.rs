//! The ways in that lbfix cannot follow, and what it says of a request that nothing takes.

use super::walk::{End, Walk};
use super::{Fit, TraceStep, Way, balancer};
use crate::k8s::view::{Route, VirtualService};
use crate::routing::RouteTable;
use crate::traffic::proxies::unread::{mentioning, of_unknown_kind};
use crate::wording::listed_up_to;

/// A part that is not examined and names the host may have any rule for it.
pub fn ways(start: &Walk) -> Vec<Way> {
    let mut ways = Vec::new();
    for (object, part, named) in start.proxies.unread.naming(start.request.host) {
        let steps = start.branch(|walk| {
            walk.hop(
                "rule",
                object,
                &named.field,
                match part.title == object.to_string() {
                    true => format!("names {}", named.name),
                    false => format!("{} names {}", part.title, named.name),
                },
            );
            Err(End::leaves(format!("at the rule, as {} {}", part.title, part.why)).help(&part.help))
        });
        ways.push(Way::new(
            if named.name.starts_with('*') {
                Fit::CatchAll
            } else {
                Fit::Rule
            },
            steps,
        ));
    }
    ways
}

/// For a host that no known router names.
pub fn mentions(start: &Walk) -> Vec<Way> {
    let way = |(object, field)| {
        let part = of_unknown_kind(&object, Vec::new());
        let steps = start.branch(|walk| {
            walk.hop("rule", &object, field, "names the host, and may route it");
            Err(End::leaves(format!("at the rule, as {} {}", part.title, part.why)))
        });
        Way::new(Fit::CatchAll, steps)
    };
    mentioning(start.graph, start.request.host)
        .into_iter()
        .map(way)
        .collect()
}

/// `unexamined` tells what the run has not seen.
pub fn without_rule(start: &Walk, unexamined: &str) -> Vec<TraceStep> {
    let hosts = nearest_hosts(start);
    if hosts.is_empty() && unexamined.is_empty() {
        let steps = balancer::through_unnamed(start);
        if !steps.is_empty() {
            return steps;
        }
    }
    let end = match unexamined {
        "" => End::not_found("no Ingress and no route in the input has a rule for it"),
        _ => End::leaves("with no rule for it, though what is not examined may have one"),
    };
    start.branch(|_| {
        Err(match hosts[..] {
            [] => end.help("add the manifests that route this host"),
            _ => end.help(format!("the input has rules for {}", listed_up_to(4, hosts.iter()))),
        })
    })
}

fn nearest_hosts<'a>(start: &Walk<'a>) -> Vec<&'a str> {
    let (graph, proxies) = (start.graph, start.proxies);
    let of_ingresses = graph.entries.iter().flat_map(|entry| entry.view().rules());
    let of_routes = graph.routes.iter().map(|route| Route::of(route).hostnames());
    let of_istio = graph
        .virtual_services
        .iter()
        .map(|service| VirtualService::of(service).hosts());
    let of_traefik = proxies
        .traefiks
        .iter()
        .map(|proxy| &proxy.table)
        .flat_map(RouteTable::hosts);
    let mut hosts: Vec<&str> = of_ingresses
        .map(|rule| rule.host().text())
        .chain(of_routes.chain(of_istio).flat_map(|hosts| hosts.texts()))
        .chain(of_traefik.map(|host| host.name.text()))
        .chain(proxies.balancers.iter().flat_map(|one| one.names.iter().copied()))
        .filter(|host| !host.is_empty())
        .collect();
    hosts.sort_by_cached_key(|host| (strsim::levenshtein(host, start.request.host), *host));
    hosts.dedup();
    hosts
}
