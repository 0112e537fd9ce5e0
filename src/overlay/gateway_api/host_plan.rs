//! The rules that each host needs, in the terms of Gateway API. It holds no YAML, and points into the table.

use std::sync::Arc;

use super::emit::rules::Extension;
use super::remarks::Remarks;
use crate::model::{Object, Problem};
use crate::routing::{
    Backend, BackendTls, Effect, FixedAnswer, Forward, Provenance, Redirect, Rewrite, Rule, ServerCertificate,
    VirtualHost,
};

/// What moves whole or not at all: a host of the Ingresses, with its other names.
pub struct HostPlan<'t> {
    pub hostname: &'t str,
    /// Where each Ingress names it, the oldest first.
    pub origins: &'t [Provenance],
    /// Where findings about the whole host point.
    pub anchor: Provenance,
    pub names: Vec<NamePlan<'t>>,
    /// Whether the entry is about it at all.
    pub is_asked_for: bool,
    /// The input has routes that do what its Ingresses do.
    pub has_routes: bool,
    pub remarks: Remarks,
}

impl<'t> HostPlan<'t> {
    pub fn moves(&self) -> bool {
        self.is_asked_for && !self.remarks.blocks()
    }

    pub fn block(&mut self, cause: &str, message: impl Into<String>, help: &str) {
        self.remarks.block(
            cause,
            &self.anchor.object,
            Problem::new(message).at(&self.anchor.field).help(help),
        );
    }

    pub fn rules(&self) -> impl Iterator<Item = &PlannedRule<'t>> {
        self.names.iter().flat_map(NamePlan::rules)
    }
}

/// One name that a host answers to.
pub struct NamePlan<'t> {
    pub host: &'t VirtualHost,
    pub tls: PlannedTls<'t>,
    pub http: Vec<PlannedRule<'t>>,
    pub https: Vec<PlannedRule<'t>>,
    /// How many different guards its paths have, counted up to more than one rule can have.
    pub guard_count: usize,
    /// One path lets in whom another refuses.
    pub has_mixed_access: bool,
    /// On a Gateway, a wildcard or a rule with no host takes the name too.
    pub has_wider_host: bool,
    /// A GRPCRoute could let a guarded call reach an open rule.
    pub needs_http_route: bool,
    /// A policy of its HTTPS listener, which it then shares with no other name.
    pub listener_policy: Option<Extension>,
}

impl<'t> NamePlan<'t> {
    /// Empty for every name that no other host has.
    pub fn hostname(&self) -> &'t str {
        self.host.name.text()
    }

    pub fn rules(&self) -> impl Iterator<Item = &PlannedRule<'t>> {
        self.http.iter().chain(&self.https)
    }

    pub fn serves(&self) -> bool {
        self.rules().next().is_some() || matches!(self.tls, PlannedTls::Passthrough(_))
    }

    /// Whether another of its paths has a guard that this rule lacks.
    pub fn is_better_guarded_than(&self, rule: &PlannedRule) -> bool {
        rule.from.guards().count() < self.guard_count
    }
}

#[derive(Clone, Copy)]
pub enum PlannedTls<'t> {
    None,
    Terminate(&'t ServerCertificate),
    /// It ends at a balancer, which says so in X-Forwarded-Proto.
    InFront,
    Passthrough(&'t Backend),
}

#[derive(Clone)]
pub struct PlannedRule<'t> {
    pub path: RoutePath,
    pub action: PlannedAction<'t>,
    /// The table's rule, with the policies.
    pub from: &'t Rule,
    /// The value of Strict-Transport-Security, if the rule is to set it.
    pub hsts: Option<Arc<str>>,
}

#[derive(Clone, PartialEq)]
pub enum RoutePath {
    Exact(String),
    Prefix(String),
    Regex(String),
}

impl RoutePath {
    pub fn any() -> Self {
        Self::Prefix("/".to_owned())
    }
}

#[derive(Clone)]
pub enum PlannedAction<'t> {
    Redirect(Redirect),
    Fixed(FixedAnswer),
    /// The rewrite stands for that of the table's rule.
    Forward(&'t Forward, Option<Rewrite>),
}

impl<'t> PlannedRule<'t> {
    /// The one beside which it is written.
    pub fn ingress(&self) -> &'t Object {
        &self.from.origin.object
    }

    pub fn redirect(&self) -> Option<&Redirect> {
        if let PlannedAction::Redirect(to) = &self.action {
            Some(to)
        } else {
            None
        }
    }

    /// Each that it may send a request to.
    pub fn backends(&self) -> &'t [Backend] {
        if let PlannedAction::Forward(forward, _) = self.action {
            &forward.backends
        } else {
            &[]
        }
    }

    pub fn rewrite(&self) -> Option<&Rewrite> {
        if let PlannedAction::Forward(_, rewrite) = &self.action {
            rewrite.as_ref()
        } else {
            None
        }
    }

    pub fn backend_tls(&self) -> Option<&'t BackendTls> {
        self.from.effects().find_map(|effect| {
            if let Effect::BackendTls(tls) = effect {
                Some(tls)
            } else {
                None
            }
        })
    }

    pub fn forwards(&self) -> bool {
        matches!(self.action, PlannedAction::Forward(..))
    }

    /// The effects that hold on the way to a backend.
    pub fn effects(&self) -> impl Iterator<Item = &'t Effect> + use<'t> {
        let forwards = self.forwards();
        self.from.effects().filter(move |_| forwards)
    }

    pub fn has(&self, is_wanted: impl Fn(&Effect) -> bool) -> bool {
        self.from.effects().any(is_wanted)
    }
}

/// A problem that points at a rule's path.
pub fn at_path(rule: &Rule, message: impl Into<String>) -> Problem {
    let field = &rule.origin.field;
    Problem::new(message).at(if rule.listed_path().is_some() {
        field.key("path")
    } else {
        "spec".into()
    })
}
