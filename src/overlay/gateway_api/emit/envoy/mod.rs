//! Envoy Gateway 1.9, with its policies and filters for what the standard cannot carry.
//!
//! A policy that is missing or misnamed fails open, and that of a route replaces the Gateway's whole. So a policy is
//! for whole routes and never for a rule's name, which older CRDs drop, and it says all that holds there.

mod at_gateway;
mod clients;
mod filters;
mod login;
mod passwords;
mod security;
mod traffic;

use std::collections::HashMap;

use super::emitter::{Emitter, Support};
use super::rules::{self, Extension, Filter, RuleDraft};
use super::standard::StandardEmitter;
use super::{EmitterInput, refusals};
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::model::{Finding, Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedAction, PlannedRule};
use crate::routing::read::gateway::envoy::BACKEND;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{Backend, Effect, FixedAnswer, HeaderChanges, Policy, Rewrite};
use at_gateway::AtGateway;

pub struct EnvoyEmitter {
    standard: StandardEmitter,
    gateway: AtGateway,
    /// What is wrong with each Secret of passwords that does not fit.
    unfit_passwords: HashMap<NamespacedName, Problem>,
    /// A limit on the body costs WebSockets, so `drop` gives it up although it could be carried.
    drops_body_limits: bool,
}

impl EnvoyEmitter {
    pub fn new(standard: StandardEmitter, input: &EmitterInput) -> Self {
        Self {
            standard,
            gateway: AtGateway::of(input),
            unfit_passwords: passwords::unfit(input.stream, input.table),
            drops_body_limits: input.options.drops("proxy-body-size"),
        }
    }
}

impl Emitter for EnvoyEmitter {
    fn profile(&self) -> &'static Profile {
        self.standard.0
    }

    fn support(&self, policy: &Policy) -> Support {
        if let Some(fault) = self
            .gateway
            .address_fault(&policy.effect)
            .or_else(|| security::clash(&self.gateway, &policy.effect))
        {
            return Support::Lacks(fault);
        }
        match &policy.effect {
            Effect::Allow(..) | Effect::Deny(..) => security::address_support(&policy.effect),
            Effect::Passwords(own) => passwords::support(self.unfit_passwords.get(&own.secret)),
            Effect::Login(own) => login::support(&self.gateway, own),
            Effect::ClientCertificate(own) => clients::certificate_support(&self.gateway, own),
            Effect::Fixed(answer) => filters::answer_support(answer),
            Effect::BodySize(bytes) => traffic::body_support(policy, *bytes, self.drops_body_limits),
            Effect::Rewrite(Rewrite::Captures { .. }) | Effect::UnverifiedTls => Support::Same,
            _ => traffic::support(policy).unwrap_or_else(|| self.standard.support(policy)),
        }
    }

    fn drafts(&self, _: &NamePlan, rule: &PlannedRule, _: Kind) -> Vec<RuleDraft> {
        let profile = self.profile();
        let answering = |answer: &FixedAnswer| vec![Filter::Extension(filters::answer(profile, answer))];
        let (mut request, response) = rules::header_changes(rule);
        if let PlannedAction::Fixed(answer) = &rule.action {
            let headers = rules::response_filter(profile, &response).filter(|_| answer.status < 400);
            return rules::drafts(rule, headers.into_iter().chain(answering(answer)).collect(), &|_| None);
        }
        // nginx kept a password from the backend.
        if rule.has(|effect| matches!(effect, Effect::Passwords(_)))
            && !request
                .values()
                .any(|(name, _)| name.eq_ignore_ascii_case("Authorization"))
        {
            request.add(&HeaderChanges::removing(vec!["Authorization".to_owned()]));
        }
        let filters = [
            rules::cors_filter(rule),
            filters::rewrite(rule).map(Filter::Extension),
            rules::rewrite_filter(rule),
            rules::request_filter(profile, &request),
            rules::response_filter(profile, &response),
        ];
        let mut drafts = rules::drafts(rule, filters.into_iter().flatten().collect(), &|backend| {
            filters::backend(rule, backend)
        });
        let refusals = refusals::before(rule, &mut drafts, &answering);
        drafts.splice(..0, refusals);
        drafts
    }

    fn route_policies(&self, rule: &PlannedRule) -> Vec<Extension> {
        security::policy(&self.gateway, rule)
            .into_iter()
            .chain(traffic::policy(&self.gateway, rule))
            .collect()
    }

    fn listener_policy(&self, name: &NamePlan) -> Option<Extension> {
        clients::of_listener(&self.gateway, name)
    }

    fn gateway_policies(&self, is_new: bool) -> Vec<Extension> {
        self.gateway.policies(is_new)
    }

    fn external_name_fault(&self, backend: &Backend) -> Option<Problem> {
        filters::external_name_fault(backend)
    }

    fn closes_gaps(&self) -> bool {
        true
    }

    fn carries_setting(&self, key: &str) -> bool {
        key.starts_with("hsts")
            || traffic::carries_setting(key)
            || (self.gateway.client.is_in_place() && clients::SETTINGS.contains(&key))
    }

    fn review(&self, hosts: &mut [HostPlan]) {
        for host in hosts {
            clients::review(&self.gateway, host);
            security::review(host);
            traffic::review(host);
        }
    }

    fn general_findings(&self, hosts: &[&HostPlan]) -> Vec<Finding> {
        self.gateway.findings(hosts)
    }

    fn needs(&self, written: &[&str]) -> Vec<&'static str> {
        let release = "the policies need Envoy Gateway 1.9 or later; a route serves unguarded until its SecurityPolicy is Accepted, \
                       so check `kubectl get securitypolicy -A -o yaml` before DNS moves, and never rename one without the other";
        let backends = "the Backends need `extensionApis.enableBackend: true` in Envoy Gateway's own configuration";
        let streams = "TCPRoute and UDPRoute need Gateway API's CRDs 1.6";
        let by_kind = [
            (BACKEND, backends),
            (kinds::TCP_ROUTE, streams),
            (kinds::UDP_ROUTE, streams),
        ];
        let needed = by_kind.into_iter().filter(|(kind, _)| written.contains(&kind.name));
        [release].into_iter().chain(needed.map(|(_, need)| need)).collect()
    }
}
