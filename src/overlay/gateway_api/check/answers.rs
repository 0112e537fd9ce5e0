//! Asks both tables at the edges of one host's rules.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::explain;
use super::read_back::ReadBack;
use crate::k8s::hostnames::{shown, wildcard_covers};
use crate::k8s::view::Route;
use crate::model::Problem;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedTls, at_path};
use crate::overlay::gateway_api::remarks::{Remark, Sighting};
use crate::overlay::gateway_api::write::redirect;
use crate::routing::kind::{self, RouteKind};
use crate::routing::probes::{self, Edge};
use crate::routing::{
    Answer, Effect, FORWARDED_PROTO, HostName, PathMatch, Policy, Reply, Request, RouteTable, Rule, VirtualHost,
    compare,
};

/// A host with no guard is tried with this many rules of the wider hosts.
const MOST_RIVALS: usize = 32;

/// One kind of difference, with the first request that showed it.
pub struct Observation {
    /// The wider host whose new route is the cause, if it is not the host's own.
    pub intruder: Option<String>,
    pub remark: Remark,
}

struct Observer<'a> {
    before: &'a RouteTable,
    after: &'a ReadBack,
    host: &'a HostPlan<'a>,
    observations: Vec<Observation>,
}

pub fn observe(before: &RouteTable, after: &ReadBack, host: &HostPlan) -> Vec<Observation> {
    let mut observer = Observer {
        before,
        after,
        host,
        observations: Vec::new(),
    };
    host.names.iter().for_each(|name| observer.try_name(name));
    observer.observations
}

impl Observer<'_> {
    fn try_name(&mut self, name: &NamePlan) {
        let (after, example) = (self.after, probes::example_name(&name.host.name));
        let taking = after.table.hosts_for(&example);
        let rules = || taking.iter().flat_map(|(_, host)| host.rules.iter());
        let is_own = |rule: &Rule| hostname_of(rule, &example) == name.hostname();
        let is_reached = match (self.host.moves(), self.host.has_routes) {
            (false, _) => {
                rules().any(|rule| after.is_new(&rule.origin.object) && !redirect::is_shared(&rule.origin.object))
            }
            // Its routes may be on a Gateway that the input lacks.
            (true, true) => rules().any(is_own),
            (true, false) => true,
        };
        if !is_reached {
            return;
        }
        // nginx gives a deeper name, or one that an alias takes too, to another host, whose guards count for it.
        let names = [Some(example.clone()), probes::deeper_name(&name.host.name)];
        let as_nginx_has_it = |text: String| {
            let (_, closest) = *self
                .before
                .hosts_for(&text)
                .first()
                .filter(|(_, host)| host.name != name.host.name)?;
            Some(VirtualHost {
                name: HostName::Exact(text),
                ..closest.clone()
            })
        };
        let others: Vec<VirtualHost> = names.into_iter().flatten().filter_map(as_nginx_has_it).collect();
        let most = if name.guard_count == 0 { MOST_RIVALS } else { usize::MAX };
        for host in std::iter::once(name.host).chain(&others) {
            let is_rival =
                |rule: &&Rule| !std::ptr::eq(host, name.host) || !is_own(rule) || !after.is_new(&rule.origin.object);
            _ = probes::each(host, rules().filter(is_rival).take(most), &mut |request, edge| {
                self.ask(name, request, edge)
            });
        }
    }

    fn ask(&mut self, name: &NamePlan, request: &Request, edge: Edge) -> ControlFlow<()> {
        let (headers, mut arriving) = (with_forwarded_scheme(name, request), *request);
        let before = self.before.answer(request);
        if let Some(headers) = &headers {
            // A client may also come past the balancer, to the HTTPS listener of a wider host.
            for after in self
                .after
                .table
                .possible_answers(request)
                .iter()
                .filter(|after| after.rule.is_some())
            {
                for kind in compare::differences(request, edge, &before, after) {
                    self.record(name, kind, request, &before, after)?;
                }
            }
            let trusted = self.after.table.manner.trusted_proxies.as_deref();
            if trusted
                .zip(request.client)
                .is_some_and(|(trusted, peer)| !trusted.iter().any(|range| range.contains(&peer)))
            {
                return ControlFlow::Continue(());
            }
            arriving = Request {
                is_https: false,
                headers,
                ..arriving
            };
        }
        for after in self.after.table.possible_answers(&arriving) {
            for kind in compare::differences(&arriving, edge, &before, &after) {
                self.record(name, kind, request, &before, &after)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// One request that is let in is enough to stop a host.
    fn record(
        &mut self,
        name: &NamePlan,
        mut kind: RouteKind,
        request: &Request,
        before: &Answer,
        after: &Answer,
    ) -> ControlFlow<()> {
        let answering = after
            .rule
            .map_or(name.hostname(), |rule| hostname_of(rule, request.host));
        let is_new = after.rule.is_some_and(|rule| self.after.is_new(&rule.origin.object));
        let is_shared_redirect =
            self.host.moves() && after.rule.is_some_and(|rule| redirect::is_shared(&rule.origin.object));
        let is_foreign = !is_shared_redirect && !self.host.names.iter().any(|own| own.hostname() == answering);
        // In a route that the host has already, a filter that is not understood may be just its guard.
        let mut guards = after
            .passed
            .iter()
            .map(|policy| &policy.effect)
            .filter(|effect| effect.is_guard())
            .peekable();
        let is_unknown = !is_new
            && !is_foreign
            && guards.peek().is_some()
            && guards.all(|guard| matches!(guard, Effect::Unread { .. }));
        if is_unknown || !(self.host.moves() || is_new) {
            return ControlFlow::Continue(());
        }
        if is_foreign && ![kind::OPENED, kind::CERTIFICATE, kind::PATH_SPELLING].contains(&kind) {
            kind = kind::OTHER_HOST;
        }
        // A snippet is carried whole or not at all, and not with some of its requests gone astray.
        let is_own_answer = |policy: &Arc<Policy>| match policy.effect {
            Effect::Redirect(_) => policy.name.ends_with("-snippet"),
            ref other => matches!(other, Effect::Fixed(_)),
        };
        let is_of_snippet = |rule: &Rule| rule.policies.iter().any(is_own_answer);
        let is_taken_away = matches!((&before.reply, &after.reply), (Reply::Forward(..), Reply::Refused(_, by)) if matches!(by.effect, Effect::Fixed(_)))
            && after.rule.is_some_and(|rule| matches!(rule.path, PathMatch::Regex(_)))
            && ![kind::OTHER_HOST, kind::PATH_SPELLING, kind::ENCODED_SLASH].contains(&kind);
        let is_astray = (is_taken_away || matches!(kind, kind::RANK | kind::OTHER_ANSWER))
            && is_new
            && name.host.rules.iter().any(is_of_snippet);
        if is_astray {
            kind = kind::BLOCKED;
        }
        let intruder = (is_foreign && is_new).then(|| answering.to_owned());
        let problem = match (kind, &intruder) {
            (kind::OPENED, Some(_)) => Problem::new(format!(
                "on a Gateway it could answer requests for {}, without that host's guards",
                shown(name.hostname())
            ))
            .help("name its hosts one by one, or move it to a Gateway of its own"),
            (kind::OPENED, None) if !is_new || after.open_questions().any(|guard| matches!(guard.effect, Effect::Unread { .. })) => {
                Problem::new("its routes would serve a request that a guard kept out")
                    .help("the input has routes or policies for it that lack the guard; bring them up to date, or delete them and run lbfix again")
            }
            (kind::OPENED, None) => {
                Problem::new("its routes would serve a request that a guard kept out").help("move this host by hand")
            }
            (kind::BLOCKED, _) => Problem::new("its routes cannot rank its own answers among its paths as nginx did")
                .help("change the snippet so that it shares no path with an Ingress, or move this host by hand"),
            _ => explain::problem(kind, before, after, shown(answering)),
        };
        let own_rule = before
            .rule
            .filter(|_| before.host.is_some_and(|host| host.main_name() == self.host.hostname));
        let (hostname, path) = (
            shown(name.hostname()),
            own_rule
                .filter(|_| !explain::is_of_any_path(kind))
                .map(|rule| rule.listed_path().unwrap_or("/")),
        );

        let is_it =
            |known: &&mut Observation| known.remark.kind == kind && known.remark.problem.message == problem.message;
        if let Some(sighting) = self
            .observations
            .iter_mut()
            .find(is_it)
            .and_then(|known| known.remark.sighting.as_mut())
        {
            sighting.add(hostname, path);
            return ControlFlow::Continue(());
        }
        let mut sighting = Sighting::new(explain::example(kind, request, before, after));
        sighting.add(hostname, path);
        let (object, field) =
            match own_rule.filter(|rule| rule.listed_path().is_some() && !explain::is_widespread(kind)) {
                Some(rule) => (&rule.origin.object, at_path(rule, "").field),
                None => (&self.host.anchor.object, self.host.anchor.field.clone()),
            };
        let remark = Remark {
            sighting: Some(Box::new(sighting)),
            is_about_stale_routes: kind == kind::OPENED && !is_new,
            ..Remark::new(kind, object, problem.at(field))
        };
        self.observations.push(Observation { intruder, remark });
        if kind == kind::OPENED {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

/// Where a balancer ends TLS, a request over HTTPS reaches the Gateway over HTTP with these headers.
fn with_forwarded_scheme(name: &NamePlan, request: &Request) -> Option<Vec<(String, String)>> {
    let is_ended = request.is_https && matches!(name.tls, PlannedTls::InFront);
    is_ended.then(|| [request.headers, &[(FORWARDED_PROTO.to_owned(), "https".to_owned())]].concat())
}

/// The one of its route's hostnames that takes the name most closely.
fn hostname_of<'r>(rule: &'r Rule, name: &str) -> &'r str {
    let name = name.strip_suffix('.').unwrap_or(name);
    let taking = Route::of(&rule.origin.object)
        .hostnames()
        .texts()
        .filter(|own| *own == name || wildcard_covers(own, name));
    taking.max_by_key(|own| (*own == name, own.len())).unwrap_or_default()
}
