//! The changes that the proxies' tables show.

use std::ops::ControlFlow;

use super::entrances::Entrances;
use super::{ChangeKind, Found, Side, balancers, judge};
use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::model::ExampleRequest;
use crate::routing::probes::{self, Edge};
use crate::routing::{Request, Tls, VirtualHost};
use crate::traffic::survey::Handling;

/// What one proxy did, and what one does.
type Pair<'a> = (Option<&'a Handling<'a>>, Option<&'a Handling<'a>>);

pub fn compare(old: &Side, new: &Side, found: &mut Found) {
    for (side, is_new) in [(old, false), (new, true)] {
        for host in side.survey.iter().flat_map(|survey| survey.hosts()) {
            let mut comparison = Comparison {
                sides: [old, new],
                host,
                is_new,
                found,
            };
            _ = probes::each(host, host.rules.iter(), &mut |request, edge| {
                comparison.try_request(request, edge);
                ControlFlow::Continue(())
            });
        }
    }
}

struct Comparison<'a> {
    sides: [&'a Side<'a>; 2],
    /// The host that the requests are made for, and whether it is of the new state.
    host: &'a VirtualHost,
    is_new: bool,
    found: &'a mut Found,
}

impl Comparison<'_> {
    fn try_request(&mut self, request: &Request, edge: Edge) {
        let [old, new] = self.sides.map(|side| {
            side.survey
                .map_or(Vec::new(), |survey| survey.handlings(request, |_| true))
        });
        // A name with more labels is below a route's wildcard, and not below an Ingress's.
        let is_deeper = probes::deeper_name(&self.host.name).is_some_and(|name| name == request.host);
        for pair in pairs(request, &old, &new) {
            let is_of_one_kind = pair
                .0
                .zip(pair.1)
                .is_some_and(|(old, new)| old.proxy.kind == new.proxy.kind);
            // The new proxy's balancer may not be one that the old one trusts.
            if self.is_new && !is_of_one_kind && request.header(FORWARDED_FOR).is_some() {
                continue;
            }
            let is_plain = matches!(edge, Edge::Plain | Edge::Overlap) && (!is_deeper || is_of_one_kind);
            match kind_of(request, pair) {
                Some(kind) if kind <= ChangeKind::MayLoseGuard || is_plain => self.add(kind, request, pair),
                // The plain requests show a host that comes or goes.
                Some(_) if pair.0.is_some() && pair.1.is_some() => self.add(ChangeKind::Slight, request, pair),
                _ => {}
            }
            if let (Some(old), Some(new), true) = (pair.0, pair.1, is_plain) {
                self.compare_proxies(request, old, new);
            }
        }
    }

    fn add(&mut self, kind: ChangeKind, request: &Request, (old, new): Pair) {
        let name = self.host.name.text();
        let other_side = self.sides[usize::from(kind != ChangeKind::Appears)];
        if matches!(kind, ChangeKind::Appears | ChangeKind::Vanishes) && other_side.is_out_of_sight(name) {
            let limit = "what is not examined may serve what appears or vanishes".to_owned();
            self.found.limits.insert((limit, name.to_owned()));
            return;
        }
        let answer = |one: Option<&Handling>| one.map_or("no rule for the host".to_owned(), |one| with_tls(kind, one));
        self.found.add(kind, name, path_of(kind, (old, new)), || {
            let (before, mut after) = (answer(old), answer(new));
            if before == after {
                after += if kind == ChangeKind::LosesTls {
                    ", with weaker or no TLS to that"
                } else {
                    ", with other settings"
                };
            }
            let request = request.to_string();
            ExampleRequest { request, before, after }
        });
    }

    fn compare_proxies(&mut self, request: &Request, old: &Handling, new: &Handling) {
        let (name, before, after) = (self.host.name.text(), old.proxy, new.proxy);
        let mut add = |kind, [before, after]: [String; 2]| {
            let request = request.to_string();
            self.found
                .add(kind, name, "", || ExampleRequest { request, before, after });
        };
        if new.answer.is_unserved() || old.answer.is_unserved() {
            return;
        }
        if before.kind == after.kind && !before.is_same_as(after) {
            add(ChangeKind::OtherProxy, [before.title(), after.title()]);
        } else if let (Some(had), Some(has)) = (Entrances::of(old), Entrances::of(new))
            && has.has_more_than(&had)
        {
            add(ChangeKind::OtherProxy, [had.describe(), has.describe()]);
        }
        let [had, has] = [before, after].map(|proxy| proxy.balancer_guards.as_deref().unwrap_or_default());
        let mut limit = None;
        match balancers::loss(had, has) {
            None => {}
            Some(_) if after.balancer_guards.is_none() && !before.is_same_as(after) => {
                let (title, balancer) = (before.title(), balancers::describe(had));
                limit = Some(format!(
                    "{title} was behind {balancer}, and the new balancer is not in the input"
                ));
            }
            Some(kind) => add(kind, [had, has].map(balancers::describe)),
        }
        if !after.is_in_input && !before.is_same_as(after) {
            limit = Some(format!(
                "{} is not in the input, so neither are its listeners and policies",
                after.title()
            ));
        }
        self.found.limits.extend(limit.map(|limit| (limit, name.to_owned())));
    }
}

/// Each with the same proxy of the other state, or else with the one that is most like it.
fn pairs<'a>(request: &Request, old: &'a [Handling<'a>], new: &'a [Handling<'a>]) -> Vec<Pair<'a>> {
    let mut unpaired: Vec<&Handling> = old.iter().collect();
    let mut pairs = Vec::new();
    let likeness = |pair: &Pair| kind_of(request, *pair).map_or(u8::MAX, |kind| kind as u8);
    for one in new {
        let same = unpaired.iter().position(|other| other.proxy.is_same_as(one.proxy));
        let with_each = old.iter().map(|other| (Some(other), Some(one)));
        pairs.push(match same {
            Some(position) => (Some(unpaired.remove(position)), Some(one)),
            None => with_each.max_by_key(likeness).unwrap_or((None, Some(one))),
        });
    }
    for one in unpaired {
        // That one class has lost the host does not make another its successor.
        let was_there = |other: &Handling| old.iter().any(|earlier| earlier.proxy.is_same_as(other.proxy));
        let successors = new
            .iter()
            .filter(|other| other.proxy.kind != one.proxy.kind || !was_there(other));
        let with_each = successors.map(|other| (Some(one), Some(other)));
        pairs.push(with_each.max_by_key(likeness).unwrap_or((Some(one), None)));
    }
    pairs
}

fn kind_of(request: &Request, pair: Pair) -> Option<ChangeKind> {
    match pair {
        (Some(old), Some(new)) => judge::between(request, old, new),
        (Some(old), None) => judge::alone(request, old, ChangeKind::Vanishes),
        (None, new) => judge::alone(request, new?, ChangeKind::Appears),
    }
}

/// That of the narrower rule, which is the one that came or went.
fn path_of<'a>(kind: ChangeKind, (old, new): Pair<'a>) -> &'a str {
    let [old, new] = [old, new].map(|one| one.and_then(|one| one.answer.rule));
    let rule = match kind {
        ChangeKind::LosesTls => None,
        ChangeKind::Appears => new,
        ChangeKind::Vanishes => old,
        _ => new.into_iter().chain(old).max_by_key(|rule| rule.path.start().len()),
    };
    rule.map_or("", |rule| rule.shown_path())
}

/// Where the certificate is what may differ, the answer names it.
fn with_tls(kind: ChangeKind, Handling { answer, .. }: &Handling) -> String {
    match answer
        .tls
        .filter(|_| matches!(kind, ChangeKind::LosesTls | ChangeKind::Slight))
    {
        Some(Tls::Terminated(own)) => match &own.secret {
            Some(secret) => format!("{answer}, with the certificate {secret}"),
            None => format!("{answer}, over TLS"),
        },
        Some(Tls::Fallback(_) | Tls::Unknown) if kind == ChangeKind::LosesTls => {
            format!("{answer}, with no certificate of its own")
        }
        _ => answer.to_string(),
    }
}
