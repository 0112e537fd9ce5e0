//! What is asked of every object of a kind, answered once, while the reader has the value at hand.
//! Each answer is otherwise worked out on demand, so this changes only the time and the memory.

use serde_json::Value;

use super::rbac::role;
use super::{kinds, service, workload};
use crate::model::Body;
use crate::schema;

/// The names of the kinds to inspect.
pub struct Inspection(Vec<&'static str>);

impl Inspection {
    /// Takes the kinds that overlays read. Ingresses are left out, as `ingress-v1` builds each value for a draft.
    pub fn of(read: impl IntoIterator<Item = &'static str>) -> Self {
        Self(read.into_iter().filter(|kind| *kind != kinds::INGRESS.name).collect())
    }

    pub fn covers(&self, kind: &str) -> bool {
        self.0.contains(&kind)
    }

    /// `value` is the object's, and whole.
    pub fn inspect(&self, object: &Body, value: &Value) {
        if !self.covers(object.header.kind()) {
            return;
        }
        if schema::is_sound(value) {
            object.mark_sound();
        }
        if object.header.is(kinds::SERVICE) {
            object.keep_summary(service::ServiceSummary::new(value));
        } else if kinds::WORKLOADS.iter().any(|&kind| object.header.is(kind)) {
            object.keep_summary(workload::WorkloadSummary::new(value));
        } else if object.header.is(kinds::ROLE) || object.header.is(kinds::CLUSTER_ROLE) {
            object.keep_summary(role::RoleSummary::new(value));
        }
    }
}
