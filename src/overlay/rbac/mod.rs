//! Adds the access that a recognised controller needs, or the rules that the config gives.
//! It only ever appends a rule, and adds nothing where the input does not show what the account has already.

mod controllers;
mod grant;
mod wording;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Overlay, options};
use crate::engine::{Context, Task};
use crate::k8s::kinds;
use crate::k8s::rbac::access;
use crate::k8s::rbac::account::{Account, Bindings};
use crate::k8s::target::Target;
use crate::k8s::view::PolicyRule;
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Finding, Kind, Object, Path};
use crate::patch::source::Loader;
use grant::ScopedRules;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WantedRule {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    api_groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resources: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resource_names: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "nonResourceURLs")]
    non_resource_urls: Vec<String>,
    verbs: Vec<String>,
}

impl WantedRule {
    fn is_valid(&self) -> bool {
        let has_groups = !self.api_groups.is_empty();
        let has_resources = !self.resources.is_empty();
        let has_one_form = if self.non_resource_urls.is_empty() {
            has_groups && has_resources
        } else {
            !has_groups && !has_resources
        };
        has_one_form && !self.verbs.is_empty()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A role, or a ServiceAccount or workload whose roles are found through its bindings.
    target: Option<Target>,
    /// Rules to add, as written.
    #[serde(default)]
    rules: Vec<WantedRule>,
    /// The target may match nothing.
    #[serde(default)]
    optional: bool,
}

impl Overlay for Options {
    const NAME: &'static str = "rbac";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/rbac.md");
    const IS_AUTOMATIC: bool = true;
    const COMPLETES_OTHERS: bool = true;
    const TASK: Option<Task> = Some(Task::GrantAccess);
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::SERVICE_ACCOUNT,
        kinds::ROLE,
        kinds::CLUSTER_ROLE,
        kinds::ROLE_BINDING,
        kinds::CLUSTER_ROLE_BINDING
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        if self.target.is_none() && !self.rules.is_empty() {
            return Err(options::bad("rules", "need a `target`")
                .help("name the role, ServiceAccount or workload that gets them"));
        }
        let Some(index) = self.rules.iter().position(|rule| !rule.is_valid()) else {
            return Ok(());
        };
        let finding = options::bad(
            Path::from("rules").index(index),
            "is not a rule that the API server accepts",
        );
        Err(finding
            .help("give verbs, and either apiGroups (\"\" is the core group) with resources, or nonResourceURLs"))
    }

    fn run(entries: &[Self], cx: &mut Context) {
        let mut bindings = Bindings::default();
        for entry in entries {
            entry.add_given_rules(cx, &mut bindings);
        }
        let has_target = entries.iter().any(|entry| entry.target.is_some());
        controllers::complete_all(
            cx,
            &mut bindings,
            cx.plan.enabled_by_name.contains(Self::NAME) && !has_target,
        );
    }
}

impl Options {
    fn add_given_rules(&self, cx: &mut Context, bindings: &mut Bindings) {
        let Some(target) = &self.target else { return };
        let rules: Vec<Value> = self
            .rules
            .iter()
            .filter_map(|rule| serde_json::to_value(rule).ok())
            .collect();
        let is_role = |object: &Object| object.is(kinds::ROLE) || object.is(kinds::CLUSTER_ROLE);
        let has_account =
            |object: &Object| object.is(kinds::SERVICE_ACCOUNT) || WorkloadSummary::of(object).has_containers;
        // A chart gives all its objects one name, so a target that fits a role means the role.
        let mut matched = target.select(cx);
        let has_roles = matched.iter().any(is_role);
        matched.retain(|object| {
            if has_roles {
                is_role(object)
            } else {
                has_account(object)
            }
        });
        if matched.is_empty() && !self.optional {
            let candidates: Vec<Object> = cx.stream.matching(|object| is_role(object) || has_account(object));
            cx.report(target.unmatched(cx, "role, ServiceAccount or workload", &candidates));
        }
        let mut accounts = HashSet::new();
        for object in matched.iter().filter(|object| !object.skips(Self::NAME)) {
            bindings.refresh(cx.stream);
            if has_roles {
                grant::to_role(cx, bindings, object, &rules);
                bindings.forget_group_grants();
                continue;
            }
            let account = bindings.account(cx.stream, object);
            if accounts.insert((object.place, account.namespace.clone(), account.name.clone())) {
                add_to_account(cx, bindings, &account, object, &rules);
            }
        }
    }
}

/// The rules reach as far as the account's widest binding does.
fn add_to_account(cx: &mut Context, bindings: &Bindings, account: &Account, owner: &Object, rules: &[Value]) {
    // A binding from an earlier run does not count, or the next run would widen the rules.
    let mut own = account.direct.iter().filter(|held| !grant::is_dedicated(&held.binding));
    let is_wide = own.any(|held| held.namespace().is_none());
    let mut cluster_wide = ScopedRules {
        namespace: None,
        rules: Vec::new(),
    };
    let mut at_home = ScopedRules {
        namespace: Some(account.namespace.clone()),
        rules: Vec::new(),
    };
    for rule in rules {
        // Only a ClusterRole can hold a URL, which is no reason to widen the other rules.
        let has_url = PolicyRule::new(rule).non_resource_urls().is_present();
        let scope = if is_wide || has_url {
            &mut cluster_wide
        } else {
            &mut at_home
        };
        let present: Vec<&Value> = account.rules_in(scope.namespace.as_deref()).collect();
        if !access::covers(&present, rule) {
            scope.rules.push(rule.clone());
        }
    }
    let missing: Vec<ScopedRules> = [cluster_wide, at_home]
        .into_iter()
        .filter(|scope| !scope.rules.is_empty())
        .collect();
    if !missing.is_empty() {
        match wording::unbound(account, owner, "the config grants", &missing) {
            Some(finding) => cx.report(finding),
            None => grant::to_account(cx, bindings, account, owner, &missing, "the config grants"),
        }
    }
}
