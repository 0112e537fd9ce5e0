//! What a pass over all roles needs to know of each, so that it builds a tree only for one that is at fault.

use std::sync::Arc;

use serde_json::Value;

use crate::k8s::view::{Field, PolicyRule, Role};
use crate::model::{Object, is_placeholder};

pub struct RoleSummary {
    pub has_capitalised_resource: bool,
}

impl RoleSummary {
    pub fn of(role: &Object) -> Arc<Self> {
        role.summary(Self::new)
    }

    pub fn new(role: &Value) -> Self {
        Self {
            has_capitalised_resource: Role::new(role).rules().flat_map(capitalised_resources).next().is_some(),
        }
    }
}

/// The rule's resources that no request has, since the API's names are in lower case.
pub fn capitalised_resources(rule: PolicyRule<'_>) -> impl Iterator<Item = Field<'_>> {
    rule.resources().items().filter(|resource| {
        let name = resource.text();
        // What follows `userextras/` is a key that the authenticator chose.
        name.contains(|c: char| c.is_ascii_uppercase()) && !is_placeholder(name) && !name.starts_with("userextras/")
    })
}
