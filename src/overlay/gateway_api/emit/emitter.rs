//! What an emitter must know of its implementation.

use super::rules::{Extension, RuleDraft};
use crate::model::{Finding, Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule};
use crate::routing::kind::RouteKind;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{Backend, Policy};

/// How far a policy can be carried.
pub enum Support {
    Same,
    Differs(RouteKind, Problem),
    /// It is left out, and that lets nobody in.
    Omitted(RouteKind, Problem),
    /// Its host stays, unless `drop` gives it up.
    Lacks(Problem),
}

impl Support {
    pub fn differs(kind: RouteKind, message: impl Into<String>, help: &str) -> Self {
        Self::Differs(kind, Problem::new(message).help(help))
    }

    pub fn lacks(message: impl Into<String>, help: &str) -> Self {
        Self::Lacks(Problem::new(message).help(help))
    }
}

pub trait Emitter: Sync {
    /// That of the implementation which will serve the routes, and as which they are read back.
    fn profile(&self) -> &'static Profile;

    fn support(&self, policy: &Policy) -> Support;

    /// They stay together and in this order: among equal matches, the first rule counts.
    fn drafts(&self, name: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft>;

    /// Those that are attached to the rule's route. Rules with other guards get another route.
    fn route_policies(&self, _rule: &PlannedRule) -> Vec<Extension> {
        Vec::new()
    }

    /// That of the name's HTTPS listener.
    fn listener_policy(&self, _name: &NamePlan) -> Option<Extension> {
        None
    }

    /// Those that a Gateway must be given. `is_new` is false for one that the input has.
    fn gateway_policies(&self, _is_new: bool) -> Vec<Extension> {
        Vec::new()
    }

    /// What stands in the way of an ExternalName Service.
    fn external_name_fault(&self, backend: &Backend) -> Option<Problem>;

    /// Whether a rule can answer 404 where a wider one would otherwise serve.
    fn closes_gaps(&self) -> bool {
        false
    }

    /// Whether it carries this key of the controller's ConfigMap, which no table holds. `hsts` stands for that header.
    fn carries_setting(&self, _key: &str) -> bool {
        false
    }

    /// Adds the faults of the implementation that a table does not hold.
    fn review(&self, hosts: &mut [HostPlan]);

    /// What holds for all these hosts, which move.
    fn general_findings(&self, _hosts: &[&HostPlan]) -> Vec<Finding> {
        Vec::new()
    }

    /// What it needs before it takes the routes, and objects of these kinds.
    fn needs(&self, _kinds: &[&str]) -> Vec<&'static str> {
        Vec::new()
    }

    /// What it knows one of its own objects by. No two may have the same.
    fn extension_key(&self, namespace: &str, name: &str) -> String {
        format!("{namespace}/{name}")
    }

    fn may_share_a_route(&self, _hostnames: &[&str]) -> bool {
        true
    }
}
