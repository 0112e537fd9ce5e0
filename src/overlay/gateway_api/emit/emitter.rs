//! What an emitter must know of its implementation.

use super::rules::RuleDraft;
use crate::engine::Stream;
use crate::model::{Finding, Kind, Problem};
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule};
use crate::routing::Policy;
use crate::routing::kind::RouteKind;
use crate::routing::read::gateway::Implementation;

/// How far a policy can be carried.
pub enum Support {
    Same,
    Differs(RouteKind, Problem),
    /// It is left out, and that lets nobody in.
    Omitted(RouteKind, Problem),
    /// Its host stays, unless `drop` gives it up.
    Lacks(Problem),
}

pub trait Emitter: Sync {
    fn support(&self, policy: &Policy) -> Support;

    /// They stay together and in this order: among equal matches, the first rule counts.
    fn drafts(&self, name: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft>;

    /// Reads back what was written.
    fn reader<'s>(&self, stream: &'s Stream) -> Box<dyn Implementation + 's>;

    /// Adds the faults of the implementation that a table does not hold.
    fn review(&self, hosts: &mut [HostPlan]);

    /// What holds for all these hosts, which move.
    fn general_findings(&self, _hosts: &[&HostPlan]) -> Vec<Finding> {
        Vec::new()
    }

    /// What it needs before it takes the routes.
    fn needs(&self, _has_extensions: bool) -> Vec<&'static str> {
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
