//! What the sources of a cluster allow, for the overlays that run on all of it.

use std::collections::HashMap;

use crate::model::{Id, Problem};

#[derive(Clone, Default)]
pub struct ClusterSources {
    /// The Ingresses whose sources cannot take their routes.
    pub holds: HashMap<Id, Hold>,
    /// The objects beside which a Gateway can go, each with the namespace that it gets there.
    pub gateway_homes: HashMap<Id, String>,
    /// Keeps a new Gateway's name apart from that of another cluster, which may be the same one.
    pub gateway_prefix: &'static str,
}

#[derive(Clone)]
pub struct Hold {
    /// What the inventory counts it under.
    pub cause: &'static str,
    pub problem: Problem,
}

impl Hold {
    pub fn new(cause: &'static str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            cause,
            problem: Problem::new(message).help(help),
        }
    }
}
