//! What an AppProject of Argo CD lets its Applications deploy. From `AppProject` in pkg/apis/application/v1alpha1.

use globset::Glob;
use serde_json::Value;

use crate::model::{Fields, group_and_version};

/// None for another deployer than an Application.
pub fn project_of(deployer: &Value) -> Option<String> {
    deployer["spec"]["project"].as_str().map(str::to_owned)
}

fn fits(pattern: &str, text: &str) -> bool {
    Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// Whether it lets in an object of a namespace, on one of its clusters at least.
pub fn admits(project: &Value, object: &Value) -> bool {
    let (spec, namespace) = (&project["spec"], object["metadata"]["namespace"].text());
    let takes_namespace = |destination: &Value| {
        let pattern = destination["namespace"].text();
        pattern
            .strip_prefix('!')
            .map_or_else(|| fits(pattern, namespace), |denied| !fits(denied, namespace))
    };
    let (group, _) = group_and_version(object["apiVersion"].text());
    let is_listed = |list: &Value| {
        let mut entries = list.items().iter();
        entries.any(|entry| fits(entry["group"].text(), group) && fits(entry["kind"].text(), object["kind"].text()))
    };
    let allowed = &spec["namespaceResourceWhitelist"];
    spec["destinations"].items().iter().any(takes_namespace)
        && (allowed.is_null() || is_listed(allowed))
        && !is_listed(&spec["namespaceResourceBlacklist"])
}
