//! The hops that one request takes through the graph. Each way in has a file that finds the rule; the checks of the
//! hops on the way decide whether it stops.

mod balancer;
mod gateway_api;
mod ingress;
mod istio;
mod reply;
mod service;
mod url;
mod walk;

use std::collections::HashSet;

use super::graph::Graph;
use super::proxies::per_environment;
use crate::deployers::stand_in;
use crate::engine::{Environment, RunSettings};
use crate::k8s::hostnames::may_be_one;
use crate::k8s::view::{Route, VirtualService};
use crate::routing::{HostFit, HostName, Request};
use crate::wording::listed_up_to;
pub use url::TracedUrl;
use walk::{End, Walk};
pub use walk::{Fate, StepRole, TraceStep};

/// How well a way in fits the request. The input does not show where DNS leads, so all of the best are followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// It has rules for any host, but none for the request.
    AnyHost,
    /// Only Istio's sidecars have a rule.
    Mesh,
    /// It has a rule for any host.
    CatchAll,
    /// It has the host, but no rule for the request.
    Host,
    Rule,
}

impl Fit {
    /// `host` is how closely it names the request's.
    fn of(host: Option<HostFit>, has_rule: bool) -> Self {
        match (host > Some(HostFit::Any), has_rule) {
            (true, true) => Self::Rule,
            (true, false) => Self::Host,
            (false, true) => Self::CatchAll,
            (false, false) => host.map_or(Self::None, |_| Self::AnyHost),
        }
    }
}

/// One way in, followed to its ends.
type Way = (Fit, Vec<TraceStep>);

fn ways(start: &Walk) -> Vec<Way> {
    [
        ingress::ways(start),
        gateway_api::ways(start),
        istio::ways(start),
        unseen_ways(start),
    ]
    .concat()
}

/// Whether anything names the request's host, or else has a rule for any.
pub fn closeness(graph: &Graph, plan: &RunSettings, request: &Request) -> u8 {
    match ways(&Walk::new(graph, plan, request)).iter().map(|(fit, _)| *fit).max() {
        Some(Fit::Host | Fit::Rule) => 2,
        Some(Fit::Mesh | Fit::CatchAll) => 1,
        _ => 0,
    }
}

/// A part that is not examined and names the host may have any rule for it.
fn unseen_ways(start: &Walk) -> Vec<Way> {
    let host = start.request.host;
    let way = |(object, part): (_, stand_in::UnseenPart)| {
        let is_it =
            |name: &str| may_be_one(name, host) || (name.starts_with('*') && fit(start.request, name).is_some());
        let named = part
            .hosts
            .iter()
            .find(|named| !named.is_mention && is_it(&named.name))?;
        let steps = start.branch(|walk| {
            walk.hop(
                "rule",
                &object,
                &named.field,
                format!("{} names {}", part.title, named.name),
            );
            Err(End::leaves(format!("at the rule, as {} {}", part.title, part.why)).help(&part.help))
        });
        Some((
            if named.name.starts_with('*') {
                Fit::CatchAll
            } else {
                Fit::Rule
            },
            steps,
        ))
    };
    stand_in::unseen_parts(start.graph.stream)
        .into_iter()
        .filter_map(way)
        .collect()
}

/// Each way starts with a step that names the request. A redirect to HTTPS is followed.
pub fn follow(graph: &Graph, plan: &RunSettings, request: &Request) -> Vec<TraceStep> {
    let start = Walk::new(graph, plan, request);
    let mut ways = ways(&start);
    let best = ways.iter().map(|(fit, _)| *fit).max().filter(|fit| *fit > Fit::None);
    let is_best = |fit: &Fit| Some(*fit) == best;
    // That dev has a rule for the request must not hide that prod has none.
    let served: HashSet<Environment> = ways
        .iter()
        .filter(|(fit, _)| is_best(fit))
        .map(|(_, steps)| environment_of(graph, steps))
        .collect();
    let is_unserved = |own| own != Environment::COMMON && !served.contains(&own);
    ways.retain(|(fit, steps)| is_best(fit) || (*fit == Fit::Host && is_unserved(environment_of(graph, steps))));
    let mut steps: Vec<TraceStep> = ways.into_iter().flat_map(|(_, steps)| steps).collect();
    if steps.is_empty() {
        steps = start.branch(|_| Err(unknown_host(graph, request)));
    }
    if !request.is_https && steps.iter().any(|step| step.role == StepRole::End(Fate::SentToHttps)) {
        steps.extend(follow(
            graph,
            plan,
            &Request {
                is_https: true,
                stated_port: None,
                ..*request
            },
        ));
    }
    steps
}

/// How closely a host takes the request's, where a wildcard stands for any number of labels.
fn fit(request: &Request, host: &str) -> Option<HostFit> {
    HostName::of_any_depth(host).fit(request.host)
}

/// That of the way's rule.
fn environment_of(graph: &Graph, steps: &[TraceStep]) -> Environment {
    let rule = steps.iter().find(|step| step.role == StepRole::Hop("rule"));
    let object = rule.and_then(|step| graph.stream.get(step.finding.id()?));
    object.map_or(Environment::COMMON, |object| graph.environment_of(&object))
}

fn unknown_host(graph: &Graph, request: &Request) -> End {
    let of_ingresses = graph
        .entries
        .iter()
        .flat_map(|entry| entry.view().rules())
        .map(|rule| rule.host().text());
    let of_routes = graph
        .routes
        .iter()
        .flat_map(|route| Route::of(route).hostnames().texts());
    let of_istio = graph
        .virtual_services
        .iter()
        .flat_map(|service| VirtualService::of(service).hosts().texts());
    let mut hosts: Vec<&str> = of_ingresses
        .chain(of_routes)
        .chain(of_istio)
        .filter(|host| !host.is_empty())
        .collect();
    hosts.sort_by_cached_key(|host| (strsim::levenshtein(host, request.host), *host));
    hosts.dedup();
    let end = End::stops("no Ingress, HTTPRoute or VirtualService in the input has a rule for it, so it gets 404");
    match hosts[..] {
        [] => end.help("add the manifests that route this host"),
        _ => end.help(format!("the input has rules for {}", listed_up_to(4, hosts.iter()))),
    }
}
