//! What the config sets on a DaemonSet.

use std::collections::BTreeMap;

use serde_json::Value;

/// Those of one entry, or of all the entries for one workload or gateway.
#[derive(Default)]
pub struct Overrides {
    pub strategy: Option<Value>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Value>,
}

impl Overrides {
    /// The later entry wins.
    pub fn add(&mut self, later: &Self) {
        if later.strategy.is_some() {
            self.strategy = later.strategy.clone();
        }
        self.node_selector.extend(later.node_selector.clone());
        self.tolerations.extend_from_slice(&later.tolerations);
    }

    pub fn is_empty(&self) -> bool {
        self.strategy.is_none() && self.node_selector.is_empty() && self.tolerations.is_empty()
    }
}
