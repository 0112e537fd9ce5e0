//! The requests at the edges of a host's rules, where two proxies are most likely to part.

mod examples;
mod paths;
mod senders;

use std::ops::ControlFlow;

use foldhash::HashSet;

use super::matching::{Condition, HostName, TextMatch};
use super::policy::{ClientAddress, Effect, Requests};
use super::request::{FORWARDED_PROTO, Request};
use super::table::{Rule, VirtualHost};
use crate::controllers::nginx::settings::FORWARDED_FOR;
pub use paths::{Edge, is_grpc};
use paths::{below, partners, paths_near, plain_path};
use senders::Sender;

/// Each guarded path is tried with this many sets of conditions from other rules.
const MOST_DEMANDS: usize = 16;
/// Of the values of a header that a rule refuses, this many are tried.
const MOST_REFUSED_VALUES: usize = 8;

type Visit<'v> = &'v mut dyn FnMut(&Request, Edge) -> ControlFlow<()>;

/// What a request needs to meet some conditions.
#[derive(Clone, Default, PartialEq)]
struct Demands {
    /// For a rule that asks for its host by an expression.
    host: Option<String>,
    method: Option<String>,
    query: Vec<String>,
    headers: Vec<(String, String)>,
}

impl Demands {
    /// The scheme and the forwarded headers are the sender's business.
    fn of<'c>(conditions: impl IntoIterator<Item = &'c Condition>) -> Self {
        let mut demands = Self::default();
        for condition in conditions {
            match condition {
                Condition::Host(wanted) => demands.host = examples::of_text(wanted),
                Condition::Method(wanted) => demands.method = examples::of_text(wanted),
                Condition::Query(name, wanted) => demands
                    .query
                    .extend(examples::of_text(wanted).map(|value| format!("{name}={value}"))),
                Condition::Header(name, _) if name.eq_ignore_ascii_case(FORWARDED_FOR) => {}
                Condition::Header(name, wanted) => demands
                    .headers
                    .extend(examples::of_text(wanted).map(|value| (name.clone(), value))),
                Condition::Cookie(name, value) => demands
                    .headers
                    .push(("Cookie".to_owned(), format!("other=1; {name}={value}"))),
                _ => {}
            }
        }
        demands
    }

    /// For requests on both sides of a fixed answer.
    fn around(requests: &Requests) -> Vec<Self> {
        let with_method = |method: &str| Self {
            method: Some(method.to_owned()),
            ..Self::default()
        };
        match requests {
            Requests::All => Vec::new(),
            Requests::WithMethod(methods) | Requests::WithOtherMethod(methods) => methods
                .iter()
                .map(String::as_str)
                .chain(["POST", "PROPFIND"])
                .map(with_method)
                .collect(),
            Requests::WithHeader(name, patterns) => {
                let sample = patterns
                    .iter()
                    .step_by(patterns.len().div_ceil(MOST_REFUSED_VALUES).max(1));
                let values = sample.filter_map(|pattern| examples::of_text(&TextMatch::Regex(pattern.clone())));
                let near = |value: String| [value.to_uppercase(), format!("x {value} x"), value];
                values.flat_map(near).map(|value| Self::header(name, &value)).collect()
            }
        }
    }

    fn header(name: &str, value: &str) -> Self {
        Self {
            headers: vec![(name.to_owned(), value.to_owned())],
            ..Self::default()
        }
    }
}

/// Calls `visit` with each request, the plainest first. `rivals` are the rules of the other table that were not made
/// from this host's: those of wider hosts, and those that were there before. They must not show through.
pub fn each<'t>(host: &VirtualHost, rivals: impl Iterator<Item = &'t Rule>, visit: Visit) -> ControlFlow<()> {
    let (name, usual) = (example_name(&host.name), senders::usual(host));
    let mut probes = Probes {
        name: &name,
        usual: &usual,
        visit,
        demands: Vec::new(),
    };
    probes.try_own_rules(host)?;
    probes.try_rivals(rivals)?;
    // A rule with conditions may outrank one with a longer path.
    let demands = std::mem::take(&mut probes.demands);
    let has_refusals = host
        .rules
        .iter()
        .flat_map(Rule::effects)
        .any(|effect| matches!(effect, Effect::Fixed(_)));
    for rule in host
        .rules
        .iter()
        .filter(|rule| !demands.is_empty() && (has_refusals || rule.guards().next().is_some()))
    {
        let path = plain_path(rule, &examples::of_path(&rule.path)[0]);
        demands
            .iter()
            .try_for_each(|demands| probes.send(&name, &path, Edge::Plain, demands))?;
    }
    ControlFlow::Continue(())
}

/// Calls `visit` with the plainest request that the rule takes, over HTTPS if it may.
pub fn with_example<T>(host: &VirtualHost, rule: &Rule, has_tls: bool, visit: impl FnOnce(&Request) -> T) -> T {
    let (demands, path) = (
        Demands::of(&rule.conditions),
        plain_path(rule, &examples::of_path(&rule.path)[0]),
    );
    let is_for = |is_https| rule.conditions.contains(&Condition::over(is_https));
    let (name, query) = (
        demands.host.unwrap_or_else(|| example_name(&host.name)),
        demands.query.join("&"),
    );
    visit(&Request {
        method: demands.method.as_deref().unwrap_or("GET"),
        query: Some(query.as_str()).filter(|query| !query.is_empty()),
        headers: &demands.headers,
        ..Request::get(is_for(true) || (has_tls && !is_for(false)), &name, &path)
    })
}

pub fn example_name(name: &HostName) -> String {
    match name {
        HostName::Any => "any.invalid".to_owned(),
        HostName::Exact(text) => text.clone(),
        HostName::OneLabel(text) | HostName::AnyDepth(text) => text.replacen('*', "any", 1),
    }
}

/// Below a wildcard, a name with one label more.
pub fn deeper_name(name: &HostName) -> Option<String> {
    matches!(name, HostName::OneLabel(_) | HostName::AnyDepth(_)).then(|| format!("deep.{}", example_name(name)))
}

struct Probes<'a, 'v> {
    name: &'a str,
    usual: &'a [Sender],
    visit: Visit<'v>,
    /// Those of the rules that have been tried.
    demands: Vec<Demands>,
}

impl Probes<'_, '_> {
    fn try_own_rules(&mut self, host: &VirtualHost) -> ControlFlow<()> {
        let (name, none, partners) = (self.name, Demands::default(), partners(host));
        let (mut seen, mut seen_lists) = (HashSet::default(), HashSet::default());
        for rule in host.rules.iter() {
            let examples = examples::of_path(&rule.path);
            let of_answer = |effect: &Effect| {
                if let Effect::Fixed(answer) = effect {
                    Demands::around(&answer.to)
                } else {
                    Vec::new()
                }
            };
            let methods: Vec<Demands> = rule
                .effects()
                .flat_map(of_answer)
                .filter(|demands| demands.method.is_some())
                .collect();
            for (path, edge) in paths_near(rule, &examples, &partners) {
                if seen.insert(path.clone()) {
                    self.send(name, &path, edge, &none)?;
                    // A match by method may outrank the other rule.
                    for demands in methods.iter().filter(|_| edge == Edge::Overlap) {
                        self.send(name, &path, edge, demands)?;
                    }
                }
            }
            let path = &plain_path(rule, &examples[0]);
            self.try_policies(rule, path)?;
            self.try_exceptions(rule, path)?;
            for effect in rule
                .effects()
                .filter(|effect| seen_lists.insert(std::ptr::from_ref(*effect)))
            {
                senders::at_the_edges(effect)
                    .try_for_each(|sender| self.send_from(&sender, name, path, Edge::Plain, &none))?;
            }
            if let Some(deeper) = deeper_name(&host.name) {
                self.send(&deeper, path, Edge::Plain, &none)?;
                self.send(&format!("{name}."), path, Edge::ClosingDot, &none)?;
            }
        }
        if host.rules.iter().any(is_grpc) {
            ControlFlow::Continue(())
        } else {
            self.send(name, "/unlisted", Edge::Plain, &none)
        }
    }

    /// Each with a request that it takes, from the usual senders and from those whom its own lists let in.
    fn try_rivals<'t>(&mut self, rivals: impl Iterator<Item = &'t Rule>) -> ControlFlow<()> {
        let (name, mut last_list) = (self.name, None);
        for rule in rivals {
            let (path, demands) = (
                examples::of_path(&rule.path).swap_remove(0),
                Demands::of(&rule.conditions),
            );
            self.send(name, &path, Edge::Plain, &demands)?;
            for list in rule.effects().filter(|effect| effect.is_address_list()) {
                let is_new = last_list.replace(list) != Some(list);
                let mut all = senders::on_both_sides(list)
                    .into_iter()
                    .chain(senders::at_the_edges(list).take_while(|_| is_new));
                all.try_for_each(|sender| self.send_from(&sender, name, &path, Edge::Plain, &demands))?;
            }
            for ranges in rule.conditions.iter().filter_map(Condition::client_ranges) {
                let list = Effect::Allow(ranges.to_vec(), ClientAddress::Peer);
                let mut all = senders::on_both_sides(&list)
                    .into_iter()
                    .chain(senders::at_the_edges(&list));
                all.try_for_each(|sender| self.send_from(&sender, name, &path, Edge::Plain, &demands))?;
            }
            self.remember(demands);
        }
        ControlFlow::Continue(())
    }

    /// The requests that a rule leaves out by name, as with ``!PathPrefix(`/admin`)``.
    fn try_exceptions(&mut self, rule: &Rule, path: &str) -> ControlFlow<()> {
        for condition in &rule.conditions {
            let Condition::Not(exception) = condition else { continue };
            let paths = match &**exception {
                Condition::Path(own) => [examples::of_path(own), examples::of_each_choice(own)].concat(),
                _ => vec![path.to_owned()],
            };
            let demands = Demands::of(rule.conditions.iter().chain([&**exception]));
            for path in paths {
                self.send(self.name, &path, Edge::Plain, &demands)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn try_policies(&mut self, rule: &Rule, path: &str) -> ControlFlow<()> {
        let name = self.name;
        for (test, _) in rule.forward().iter().flat_map(|forward| &forward.overrides) {
            let demands = Demands::of([test]);
            self.send(name, path, Edge::Plain, &demands)?;
            self.send(name, &below(path, "x"), Edge::Plain, &demands)?;
            self.remember(demands);
        }
        for effect in rule.effects() {
            match effect {
                Effect::Cors(cors) => {
                    let origin = cors
                        .origins
                        .first()
                        .filter(|origin| *origin != "*")
                        .map_or("https://*.invalid", String::as_str);
                    let preflight = Demands {
                        method: Some("OPTIONS".to_owned()),
                        ..Demands::header("Origin", &origin.replace('*', "any"))
                    };
                    self.send_from(&self.usual[0], name, path, Edge::Plain, &preflight)?;
                }
                Effect::Fixed(answer) => {
                    for demands in Demands::around(&answer.to) {
                        self.send(name, path, Edge::Plain, &demands)?;
                        // A canary's match must not outrank the refusal.
                        for (test, _) in rule.forward().iter().flat_map(|forward| &forward.overrides) {
                            let mut both = demands.clone();
                            both.headers.extend(Demands::of([test]).headers);
                            self.send(name, path, Edge::Plain, &both)?;
                        }
                        self.remember(demands);
                    }
                }
                Effect::RequireHttps(required) if required.believes_forwarded_scheme => {
                    self.send(
                        name,
                        path,
                        Edge::ForwardedScheme,
                        &Demands::header(FORWARDED_PROTO, "https"),
                    )?;
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn remember(&mut self, demands: Demands) {
        if demands != Demands::default() && self.demands.len() < MOST_DEMANDS && !self.demands.contains(&demands) {
            self.demands.push(demands);
        }
    }

    fn send(&mut self, host: &str, target: &str, edge: Edge, demands: &Demands) -> ControlFlow<()> {
        self.usual
            .iter()
            .try_for_each(|sender| self.send_from(sender, host, target, edge, demands))
    }

    /// Over both schemes. `target` may have a query.
    fn send_from(
        &mut self,
        sender: &Sender,
        host: &str,
        target: &str,
        edge: Edge,
        demands: &Demands,
    ) -> ControlFlow<()> {
        let (path, own_query) = target.split_once('?').unwrap_or((target, ""));
        let query = if demands.query.is_empty() {
            own_query.to_owned()
        } else {
            demands.query.join("&")
        };
        let request = Request {
            method: demands.method.as_deref().unwrap_or("GET"),
            query: Some(query.as_str()).filter(|query| !query.is_empty()),
            headers: &[&sender.headers[..], &demands.headers].concat(),
            client: sender.client,
            ..Request::get(false, demands.host.as_deref().unwrap_or(host), path)
        };
        (self.visit)(&request, edge)?;
        if edge == Edge::ForwardedScheme {
            return ControlFlow::Continue(());
        }
        (self.visit)(
            &Request {
                is_https: true,
                ..request
            },
            edge,
        )
    }
}
