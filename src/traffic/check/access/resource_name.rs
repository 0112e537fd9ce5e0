//! A resource with a capital letter in a role. The API server accepts the rule, and no request ever matches it.

use crate::k8s::rbac::role::{RoleSummary, capitalised_resources};
use crate::k8s::view::Role;
use crate::model::{Finding, Object, code};

pub fn check(role: &Object) -> Vec<Finding> {
    if !RoleSummary::of(role).has_capitalised_resource {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for rule in Role::of(role).rules() {
        for resource in capitalised_resources(rule) {
            let written = resource.text();
            let lower = written.to_ascii_lowercase();
            if rule.resources().texts().any(|other| other == lower || other == "*") {
                continue;
            }
            let message = format!(
                "no request is for the resource {written}, as names are in lower case; \
                 this grants nothing, and what relies on it gets 403"
            );
            // A kind in place of its resource lacks the plural too.
            let is_plural = lower.ends_with('s') && !lower.ends_with("ss");
            let help = if is_plural || lower.contains('/') {
                format!("write `{lower}`")
            } else {
                "write the lower-case plural that `kubectl api-resources` shows".to_owned()
            };
            findings.push(role.finding(code::TRAFFIC_ROLE_RESOURCE, resource, message).help(help));
        }
    }
    findings
}
