//! One name of a host: where its TLS ends, and its rules for each scheme.

use std::sync::Arc;

use super::answers::AnswerPlanner;
use super::{backends, dialect, plain, regexes};
use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::k8s::kinds;
use crate::model::Problem;
use crate::overlay::gateway_api::emit::{Emitter, refusals};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{NamePlan, PlannedAction, PlannedTls, at_path};
use crate::overlay::gateway_api::options::Options;
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::write::{MOST_MATCHES, MOST_RULES};
use crate::routing::{
    ClientAddress, Condition, Effect, FORWARDED_PROTO, Requests, RouteTable, Rule, Tls, VirtualHost, kind, probes,
};
use crate::wording::Command;

/// No rule has as many guards.
const MOST_GUARDS: usize = 16;

pub struct NamePlanner<'a, 't> {
    pub options: &'a Options,
    pub emitter: &'a dyn Emitter,
    pub table: &'t RouteTable,
    pub is_nginx: bool,
    pub hsts: Option<Arc<str>>,
}

impl<'t> NamePlanner<'_, 't> {
    pub fn plan(&self, host: &'t VirtualHost, remarks: &mut Remarks) -> NamePlan<'t> {
        let options = self.options;
        let choices = regexes::choose(options, self.emitter, &host.rules, remarks)
            .unwrap_or_else(|| plain::choose(&host.rules, self.is_nginx, remarks));
        let tls = self.tls(host, remarks);
        let has_https = matches!(tls, PlannedTls::Terminate(_) | PlannedTls::InFront);
        let answers = AnswerPlanner {
            options,
            emitter: self.emitter,
            hsts: self.hsts.clone().filter(|_| matches!(tls, PlannedTls::Terminate(_))),
        };
        let mut rules = |is_https| {
            let mut rules = answers.rules(&host.rules, &choices, is_https);
            dialect::fit(self.emitter, &mut rules, remarks);
            rules
        };
        let guard_count = count_guards(host);
        let has_wider_host = self.table.hosts_for(&probes::example_name(&host.name)).len() > 1
            || self.table.has_wildcard_over(host.name.text());
        let has_a_way_round = || has_wider_host || differ_in(host, |_| true);
        let mut name = NamePlan {
            host,
            tls,
            http: rules(false),
            https: if has_https { rules(true) } else { Vec::new() },
            listener_policy: None,
            guard_count,
            has_mixed_access: differ_in(host, Effect::decides_access),
            has_wider_host,
            needs_http_route: self.emitter.profile().has_loose_grpc_routes && guard_count > 0 && has_a_way_round(),
        };
        name.listener_policy = self.emitter.listener_policy(&name);
        backends::check(self.emitter, &name, remarks);
        self.check_refusals(&name, remarks);
        grpc::check_http_routes(&name, remarks);
        check_canary_headers(&name, remarks);
        explain_passthrough(&name, remarks);
        name
    }

    /// Each multiplies the matches of its path, which must stay in one route.
    fn check_refusals(&self, name: &NamePlan, remarks: &mut Remarks) {
        for rule in name.rules().filter(|rule| refusals::of(rule).next().is_some()) {
            let drafts = self.emitter.drafts(name, rule, kinds::HTTP_ROUTE);
            let counts = || drafts.iter().map(|draft| draft.each_variant().count());
            if drafts.len() > MOST_RULES
                || counts().sum::<usize>() > MOST_MATCHES
                || counts().any(|count| count > MOST_MATCHES / 2)
            {
                let problem = at_path(
                    rule.from,
                    "with its canary and its refusals, one path needs more matches than a route takes",
                );
                remarks.block(
                    "too many matches",
                    rule.ingress(),
                    problem.help("refuse fewer methods or headers"),
                );
            }
        }
    }

    fn tls(&self, host: &'t VirtualHost, remarks: &mut Remarks) -> PlannedTls<'t> {
        match &host.tls {
            Tls::PassedThrough(backend) => return PlannedTls::Passthrough(backend),
            Tls::Fallback(certificate) if certificate.secret.is_some() => return PlannedTls::Terminate(certificate),
            Tls::Terminated(certificate) => {
                // A listener must name its Secret, unless someone else writes it.
                if certificate.secret.is_none() && !self.options.only_attaches() {
                    let message =
                        "it has the controller's default certificate, and the input does not show which Secret that is";
                    let help = format!(
                        "name it: {}",
                        Command::set("gateway-api.defaultCertificate", "NAMESPACE/NAME")
                    );
                    remarks.block(
                        "the default certificate",
                        &certificate.origin.object,
                        Problem::new(message).at(&certificate.origin.field).help(help),
                    );
                }
                return PlannedTls::Terminate(certificate);
            }
            Tls::Fallback(_) | Tls::Unknown | Tls::NoListener => {}
        }
        let forces_https = |rule: &&Rule| rule.effects().any(|effect| matches!(effect, Effect::RequireHttps(_)));
        let Some(rule) = host.rules.iter().find(forces_https) else {
            return PlannedTls::None;
        };
        let message = "it redirects to HTTPS but has no certificate, so TLS is taken to end at a balancer that sets X-Forwarded-Proto";
        let help = "have the implementation trust that balancer; or, if nginx served its default certificate, set `defaultCertificate`";
        remarks.differ(
            kind::TLS_IN_FRONT,
            &rule.origin.object,
            Problem::new(message).at("spec").help(help),
        );
        PlannedTls::InFront
    }
}

fn count_guards(host: &VirtualHost) -> usize {
    let mut distinct: Vec<&Effect> = Vec::new();
    for guard in host.rules.iter().flat_map(Rule::guards) {
        if distinct.len() < MOST_GUARDS
            && !distinct
                .iter()
                .any(|known| std::ptr::eq(*known, guard) || *known == guard)
        {
            distinct.push(guard);
        }
    }
    distinct.len()
}

/// Whether two paths that are served differ in such guards.
fn differ_in(host: &VirtualHost, counts: fn(&Effect) -> bool) -> bool {
    let counts = |guard: &&Effect| counts(guard);
    let mut served = host.rules.iter().filter(|rule| rule.forward().is_some());
    served
        .next()
        .is_some_and(|first| served.any(|other| !other.guards().filter(counts).eq(first.guards().filter(counts))))
}

/// A match may name a header only once.
fn check_canary_headers(name: &NamePlan, remarks: &mut Remarks) {
    for rule in name.rules() {
        let PlannedAction::Forward(forward, _) = rule.action else {
            continue;
        };
        let is_forwarded = rule.has(|effect| {
            effect
                .client_address()
                .is_some_and(|source| *source != ClientAddress::Peer)
        });
        let needed = [
            (FORWARDED_PROTO, matches!(name.tls, PlannedTls::InFront)),
            (FORWARDED_FOR, is_forwarded),
        ];
        let refused = refusals::of(rule).filter_map(|answer| {
            if let Requests::WithHeader(name, _) = &answer.to {
                Some((name.as_str(), true))
            } else {
                None
            }
        });
        for (header, _) in needed.into_iter().chain(refused).filter(|(_, is_needed)| *is_needed) {
            let tests_it = |(test, _): &&(Condition, _)| matches!(test, Condition::Header(own, _) if own.eq_ignore_ascii_case(header));
            if let Some((_, canary)) = forward.overrides.iter().find(tests_it) {
                let problem = Problem::new(format!(
                    "its canary goes by {header}, which its route must match for a balancer or a guard"
                ));
                remarks.block(
                    "canary-by-header",
                    &canary.origin.object,
                    problem
                        .at("metadata.annotations")
                        .help("give the canary another header"),
                );
            }
        }
    }
}

fn explain_passthrough(name: &NamePlan, remarks: &mut Remarks) {
    let PlannedTls::Passthrough(backend) = name.tls else {
        return;
    };
    let ingress = &backend.origin.object;
    if name
        .rules()
        .any(|rule| !rule.backends().is_empty() && rule.ingress().id == ingress.id)
    {
        let message =
            "requests over plain HTTP go to the port that takes its TLS, in whatever protocol the implementation picks";
        remarks.differ(
            kind::BACKEND_TLS,
            ingress,
            Problem::new(message)
                .at("spec")
                .help("add force-ssl-redirect to send them to HTTPS"),
        );
    }
}
