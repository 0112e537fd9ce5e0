//! What the sources of a cluster allow, for the overlays that run on all of it.

use std::collections::{HashMap, HashSet};

use crate::model::{Id, Problem};

/// The name by which `drop` gives up what a release's unread values may hold.
pub const UNREAD_VALUES: &str = "unread-values";

#[derive(Clone, Default)]
pub struct ClusterSources {
    /// The Ingresses whose sources cannot take their routes.
    pub holds: HashMap<Id, Hold>,
    /// The objects beside which a Gateway can go, each with the namespace that it gets there.
    pub gateway_homes: HashMap<Id, String>,
    /// What a build puts around a new Gateway's name, or what keeps that apart from another's.
    pub gateway_prefix: String,
    pub gateway_suffix: String,
    /// The Ingresses that cannot be taken away or changed, each with why.
    pub kept: HashMap<Id, Problem>,
    /// Those that may stay in the cluster when they leave the files, each with why. Those with the same reason go together.
    pub lingering: HashMap<Id, String>,
    /// The Ingresses whose routes may come from a template, which cannot know the listener of a host that is added later.
    pub templated: HashSet<Id>,
    /// For each host that comes of a variable, how it is written. Clusters that share a file have the same.
    pub written_hosts: HashMap<String, String>,
}

#[derive(Clone)]
pub struct Hold {
    /// What the inventory counts it under.
    pub cause: &'static str,
    pub problem: Problem,
    /// `drop` may name its cause.
    pub may_be_dropped: bool,
}

impl Hold {
    pub fn new(cause: &'static str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            cause,
            problem: Problem::new(message).help(help),
            may_be_dropped: false,
        }
    }

    pub fn of_unread_values(message: String, help: &str) -> Self {
        Self {
            may_be_dropped: true,
            ..Self::new(UNREAD_VALUES, message, help)
        }
    }
}
