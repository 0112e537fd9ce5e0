//! What the tables expect of the two proxies for one request, and which differences a conversion names.

use std::collections::BTreeSet;

use crate::k8s::kinds;
use crate::routing::compare::{self, HSTS};
use crate::routing::kind::{self, RouteKind};
use crate::routing::probes::{self, Edge};
use crate::routing::read::gateway::envoy::SECURITY_POLICY;
use crate::routing::{Answer, Effect, HeaderChanges, HostFit, HostName, Reply, Request};
use crate::traffic::survey::{Handling, Survey};

#[derive(Clone, PartialEq)]
pub enum Expected {
    NoListener,
    Status(u16),
    Redirect(u16, String),
    Preflight,
    /// Whatever a backend or a login server says.
    Any,
}

#[derive(Clone, Default)]
pub struct Forecast {
    /// The old and the new answer, under each difference that has a name. Which holds may depend on the client's address.
    pub named: Vec<(RouteKind, [Expected; 2])>,
    /// The new proxy is expected to have another certificate.
    pub has_other_certificate: bool,
    /// The statuses with which the old proxy's own guards refuse.
    pub refusals: BTreeSet<u16>,
    pub has_login: [bool; 2],
    /// Only the old one sends a visitor to a sign-in page itself.
    pub loses_sign_in: bool,
    pub asks_for_certificate: bool,
    pub has_no_listener: [bool; 2],
    /// The proxy itself may answer with a redirect.
    pub redirects: [bool; 2],
    /// The old proxy has a rule for it.
    pub was_served: bool,
    /// The response headers that a rule sets or removes, in lower case.
    pub headers: BTreeSet<String>,
    /// The new proxy has no rule that names the host.
    pub lacks_route: bool,
    /// The conversion has blocked the host.
    pub stays: bool,
}

fn expected(answer: &Answer) -> Expected {
    match &answer.reply {
        _ if answer.open_questions().next().is_some() => Expected::Any,
        Reply::NoListener => Expected::NoListener,
        Reply::Status(status) | Reply::Refused(status, _) => Expected::Status(*status),
        Reply::Fixed(fixed) => Expected::Status(fixed.status),
        Reply::Redirect(to, location) => Expected::Redirect(to.status, location.clone()),
        Reply::Preflight => Expected::Preflight,
        Reply::Forward(..) | Reply::PassedThrough(_) | Reply::Unknown => Expected::Any,
    }
}

/// With whether the proxy has a sign-in page for it.
fn login(answer: &Answer) -> Option<bool> {
    answer.passed.iter().find_map(|policy| match &policy.effect {
        Effect::Login(login) => Some(login.sign_in.is_some()),
        _ => None,
    })
}

/// What differs where a real login refuses a request, which the tables take it to let in.
fn of_a_login(before: &Answer, after: &Answer) -> Option<(RouteKind, [Expected; 2])> {
    let is_login = |effect: &Effect| matches!(effect, Effect::Login(_) | Effect::Passwords(_));
    match (&before.reply, &after.reply) {
        (Reply::Status(404), _) if after.is_unserved() && before.passed.iter().any(|one| is_login(&one.effect)) => {
            Some((kind::UNLISTED_PATH, [Expected::Any, Expected::NoListener]))
        }
        // Envoy asks for the login first. Both are in one policy, so the 401 shows that it holds.
        (Reply::Refused(403, _), Reply::Refused(403, by))
            if by.origin.object.is(SECURITY_POLICY) && after.rule?.effects().any(is_login) =>
        {
            Some((kind::GUARD_ORDER, [403, 401].map(Expected::Status)))
        }
        _ => None,
    }
}

/// Whether a conversion would go ahead with this difference and name it. One that loses a listed path it would not.
fn is_named(kind: RouteKind, edge: Edge, before: &Answer, after: &Answer, has_own_rule: bool) -> bool {
    let is_listed = before.host.is_some_and(|host| matches!(host.name, HostName::Exact(_)))
        && before.rule.is_some_and(|rule| rule.listed_path().is_some());
    match kind {
        kind::OPENED | kind::OTHER_ANSWER | kind::CERTIFICATE => false,
        kind::NO_HTTPS => !before.has_own_certificate(),
        _ => {
            !(edge == Edge::Plain && is_listed && (after.is_unserved() || (kind == kind::OTHER_HOST && !has_own_rule)))
        }
    }
}

impl Forecast {
    /// The old proxy is the one that serves Ingresses. The same request may be added for several clients.
    pub fn add(&mut self, survey: &Survey, request: &Request, edge: Edge) {
        let [old, new] = [true, false]
            .map(|is_old| survey.handlings(request, |proxy| (proxy.kind == kinds::INGRESS.name) == is_old));
        let names_host = |answer: &Answer| {
            answer
                .host
                .is_some_and(|host| host.name.text() == request.host && !host.rules.is_empty())
        };
        self.lacks_route =
            old.iter().any(|one| names_host(&one.answer)) && !new.iter().any(|one| names_host(&one.answer));
        for (side, all) in [&old, &new].into_iter().enumerate() {
            for answer in all.iter().map(|one| &one.answer) {
                self.has_login[side] |= login(answer).is_some();
                self.has_no_listener[side] |= matches!(answer.reply, Reply::NoListener);
                self.redirects[side] |= matches!(answer.reply, Reply::Redirect(..) | Reply::Unknown);
                self.add_headers(answer);
            }
        }
        self.redirects[1] |= new.is_empty();
        self.was_served |= old.iter().any(|one| !one.answer.is_unserved());
        for before in old.iter().map(|one| &one.answer) {
            if let Reply::Refused(status, _) = before.reply {
                self.refusals.insert(status);
            }
            let mut guards = before.open_questions();
            self.asks_for_certificate |= guards.any(|guard| matches!(guard.effect, Effect::ClientCertificate(_)));
            for Handling { proxy, answer: after } in &new {
                // Another host's rule may outrank it.
                let hosts = proxy.table.hosts_for(request.host);
                let own = hosts.first().filter(|(fit, _)| *fit == HostFit::Exact);
                let has_own_rule = own.is_some_and(|(_, host)| host.rules.first_for(request.path, |_| true).is_some());
                self.loses_sign_in |= (login(before), login(after)) == (Some(true), Some(false));
                self.named.extend(of_a_login(before, after));
                for kind in compare::differences(request, edge, before, after) {
                    self.has_other_certificate |= kind == kind::CERTIFICATE;
                    let entry = (kind, [before, after].map(expected));
                    if is_named(kind, edge, before, after, has_own_rule) && !self.named.contains(&entry) {
                        self.named.push(entry);
                    }
                }
            }
        }
    }

    /// For a request that is made for `host`. At a wildcard's edges, one of the proxies may not know its name at all.
    pub fn add_wildcard(&mut self, host: &HostName, request: &Request, edge: Edge) {
        if edge == Edge::ClosingDot {
            self.named
                .push((kind::CLOSING_DOT, [Expected::Any, Expected::NoListener]));
        }
        if matches!(host, HostName::OneLabel(_)) && probes::deeper_name(host).is_some_and(|name| name == request.host) {
            self.named.push((kind::WILDCARD_DEPTH, [Expected::Any, Expected::Any]));
        }
    }

    /// Those of the proxy's own answers are left out, as each proxy has its own way with them.
    fn add_headers(&mut self, answer: &Answer) {
        if matches!(answer.reply, Reply::Preflight) {
            self.headers.insert("access-control-allow-origin".to_owned());
        }
        if matches!(answer.reply, Reply::Forward(..)) {
            let (_, changes) = HeaderChanges::of(answer.passed.iter().map(|policy| &policy.effect));
            let names = changes.values().map(|(name, _)| name).chain(&changes.remove);
            // A browser ignores HSTS over plain HTTP.
            let counts = |name: &&String| answer.tls.is_some() || !name.eq_ignore_ascii_case(HSTS);
            self.headers
                .extend(names.filter(counts).map(|name| name.to_ascii_lowercase()));
        }
    }
}
