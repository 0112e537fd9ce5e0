//! The hops that one request takes through the graph. Each way in has a file that finds the rule; the checks of the
//! hops on the way decide whether it stops.

mod balancer;
mod gateway_api;
mod ingress;
mod ingress_route;
mod istio;
mod reply;
mod request;
mod service;
mod unread;
mod walk;

use std::collections::HashSet;

use super::graph::Graph;
use super::proxies::{Proxies, per_environment};
use crate::engine::{Environment, RunSettings};
use crate::model::{Id, Object, Unexamined};
use crate::routing::{HostFit, HostName, Request};
pub use request::TracedRequest;
use walk::Walk;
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
    /// It is a balancer that has the name in DNS, and may be that of a proxy which lbfix does not know.
    Balancer,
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
struct Way {
    fit: Fit,
    steps: Vec<TraceStep>,
    /// That of its rule, if Traefik serves it. There the rules of Ingresses and IngressRoutes compete.
    priority: Option<i64>,
}

impl Way {
    fn new(fit: Fit, steps: Vec<TraceStep>) -> Self {
        Self {
            fit,
            steps,
            priority: None,
        }
    }
}

pub fn each_way(steps: &[TraceStep]) -> impl Iterator<Item = &[TraceStep]> {
    steps.chunk_by(|_, next| next.role != StepRole::Request)
}

/// Two traces are the same if these are.
pub fn wording(steps: &[TraceStep]) -> Vec<(Option<Id>, String)> {
    steps
        .iter()
        .map(|step| (step.finding.id(), step.finding.headline()))
        .collect()
}

pub struct Trace {
    /// 2 if anything names the request's host, or else 1 if anything has a rule for any host.
    pub closeness: u8,
    /// Each way starts with a step that names the request.
    pub steps: Vec<TraceStep>,
}

pub struct Tracer<'a> {
    pub graph: &'a Graph<'a>,
    pub proxies: &'a Proxies<'a>,
    pub plan: &'a RunSettings,
    /// What may have rules that the graph lacks.
    pub unexamined: &'a Unexamined,
}

impl Tracer<'_> {
    /// A redirect to HTTPS is followed.
    pub fn follow(&self, request: &Request) -> Trace {
        let mut trace = self.follow_once(request);
        let to_https = trace
            .steps
            .iter()
            .find(|step| step.role == StepRole::End(Fate::SentToHttps));
        if let Some(end) = to_https.filter(|_| !request.is_https) {
            let location = end
                .redirect
                .as_deref()
                .and_then(|location| location.parse::<http::Uri>().ok());
            let again = Request {
                is_https: true,
                stated_port: location.and_then(|location| location.port_u16()),
                ..*request
            };
            trace.steps.extend(self.follow_once(&again).steps);
        }
        trace
    }

    /// Of the ways that the request may take, those through this object's rule, if there are any.
    pub fn through(&self, request: &Request, object: &Object) -> Vec<TraceStep> {
        let steps = self.follow_once(request).steps;
        let is_through = |way: &&[TraceStep]| way.iter().any(|step| step.finding.id() == Some(object.id));
        let own = each_way(&steps).find(is_through).map(<[_]>::to_vec);
        own.unwrap_or(steps)
    }

    fn follow_once(&self, request: &Request) -> Trace {
        let start = Walk::new(self.graph, self.proxies, self.plan, request);
        let routers = [
            ingress::ways,
            ingress_route::ways,
            gateway_api::ways,
            istio::ways,
            balancer::ways,
            unread::ways,
        ];
        let mut ways: Vec<Way> = routers.into_iter().flat_map(|ways| ways(&start)).collect();
        let best = |ways: &[Way]| ways.iter().map(|way| way.fit).max().unwrap_or(Fit::None);
        if best(&ways) < Fit::Balancer {
            ways.extend(unread::mentions(&start));
        }
        let best = best(&ways);
        let unexamined = self.unexamined.describe();
        if best == Fit::None || (best == Fit::AnyHost && !unexamined.is_empty()) {
            return Trace {
                closeness: 0,
                steps: unread::without_rule(&start, &unexamined),
            };
        }
        self.keep_best(&mut ways, best);
        Trace {
            closeness: u8::from(best > Fit::AnyHost) + u8::from(best > Fit::CatchAll),
            steps: ways.into_iter().flat_map(|way| way.steps).collect(),
        }
    }

    fn keep_best(&self, ways: &mut Vec<Way>, best: Fit) {
        let environment = |way: &Way| environment_of(self.graph, &way.steps);
        // That dev has a rule for the request must not hide that prod has none.
        let served: HashSet<Environment> = ways.iter().filter(|way| way.fit == best).map(environment).collect();
        let is_unserved = |own| own != Environment::COMMON && !served.contains(&own);
        // What is in no environment is in the table of each.
        let mut seen = HashSet::new();
        ways.retain(|way| {
            (way.fit == best || (way.fit == Fit::Host && is_unserved(environment(way))))
                && seen.insert(wording(&way.steps))
        });
        if let [first, second] = ways.iter().filter(|way| way.priority.is_some()).collect::<Vec<_>>()[..]
            && environment(first) == environment(second)
            && kind_of_rule(first) != kind_of_rule(second)
        {
            let highest = first.priority.max(second.priority);
            ways.retain(|way| way.priority.is_none() || way.priority == highest);
        }
    }
}

fn rule_of(steps: &[TraceStep]) -> Option<&TraceStep> {
    steps.iter().find(|step| step.role == StepRole::Hop("rule"))
}

fn kind_of_rule(way: &Way) -> Option<&str> {
    Some(&rule_of(&way.steps)?.finding.object.as_ref()?.1.kind)
}

/// How closely a host takes the request's, where a wildcard stands for any number of labels.
fn fit(request: &Request, host: &str) -> Option<HostFit> {
    HostName::of_any_depth(host).fit(request.host)
}

/// That of the way's rule.
fn environment_of(graph: &Graph, steps: &[TraceStep]) -> Environment {
    let object = rule_of(steps).and_then(|step| graph.stream.get(step.finding.id()?));
    object.map_or(Environment::COMMON, |object| graph.environment_of(&object))
}
