//! Objects that steer a workload: the autoscalers, a Flagger Canary, a Rollout that borrows a template.

use super::common::ObjectReference;
use super::field::{Field, views};
use crate::k8s::kinds;

views! {
    pub struct Autoscaler: of, new;
}

impl<'a> Autoscaler<'a> {
    /// The workload, under whichever key this kind has for it.
    pub fn target(self) -> ObjectReference<'a> {
        let kind = self.key("kind").text();
        let key = if kind == kinds::AUTOSCALER.name || kind == kinds::SCALED_OBJECT.name {
            "scaleTargetRef"
        } else if kind == kinds::ROLLOUT.name {
            "workloadRef"
        } else {
            "targetRef"
        };
        ObjectReference(self.key("spec").key(key))
    }
}
