//! Which policy of a kind holds for a rule. That of the narrowest target does, whole, and of several for one target
//! the oldest. From securitypolicy.go, backendtrafficpolicy.go and clienttrafficpolicy.go.

use std::collections::HashMap;

use serde_json::Value;

use crate::engine::Stream;
use crate::k8s::ingress::created;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::selector::Selector;
use crate::k8s::view::{Metadata, TargetedPolicy};
use crate::model::{Kind, Object};

const TARGET_KEYS: [&str; 4] = ["targetRef", "targetRefs", "targetSelectors", "mergeType"];

/// A route with the name of a rule, or a Gateway with that of a listener. An empty name is the whole object.
#[derive(Clone, Copy)]
pub struct PolicyTarget<'a>(pub &'a Object, pub &'a str);

pub struct PolicyInForce {
    pub policy: Object,
    /// Without its targets, and with what it takes over from a wider policy.
    pub spec: Value,
    /// Another for the same target, if the input does not show which is older.
    pub rival: Option<Object>,
}

pub struct PolicyIndex {
    /// By the target's kind, name and section.
    by_target: HashMap<(String, NamespacedName, String), Vec<Object>>,
    /// Those that select their targets by labels, by their namespace.
    selecting: HashMap<String, Vec<Object>>,
}

/// What a policy says, whatever it is for.
fn settings_of(policy: &Object) -> Value {
    let mut spec = policy["spec"].clone();
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|key, _| !TARGET_KEYS.contains(&key.as_str()));
    }
    spec
}

impl PolicyIndex {
    pub fn of<'a>(policies: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut index = Self {
            by_target: HashMap::new(),
            selecting: HashMap::new(),
        };
        for policy in policies {
            let view = TargetedPolicy::of(policy);
            for target in view
                .targets()
                .filter(|target| target.group().text() == kinds::GATEWAY_GROUP)
            {
                let name = NamespacedName::new(policy.namespace(), target.name().text());
                let key = (
                    target.kind().text().to_owned(),
                    name,
                    target.section_name().text().to_owned(),
                );
                index.by_target.entry(key).or_default().push(policy.clone());
            }
            if view.selectors().next().is_some() {
                index
                    .selecting
                    .entry(policy.namespace().to_owned())
                    .or_default()
                    .push(policy.clone());
            }
        }
        index
    }

    /// `targets` has the narrowest first.
    pub fn in_force(&self, stream: &Stream, kind: Kind, targets: &[PolicyTarget]) -> Option<PolicyInForce> {
        let (target, all) = targets
            .iter()
            .map(|target| (target, self.aiming_at(stream, kind, *target)))
            .find(|(_, all)| !all.is_empty())?;
        let (policy, mut spec) = (all[0], settings_of(all[0]));
        let may_be_older =
            |other: &&&Object| (created(policy).is_none() || created(other).is_none()) && settings_of(other) != spec;
        let mut rival = all[1..].iter().find(may_be_older).map(|other| (*other).clone());
        let above: Vec<PolicyTarget> = targets
            .iter()
            .copied()
            .filter(|wider| wider.0.is(kinds::GATEWAY))
            .collect();
        if !policy["spec"]["mergeType"].is_null()
            && !target.0.is(kinds::GATEWAY)
            && let Some(mut wider) = self.in_force(stream, kind, &above)
        {
            json_patch::merge(&mut wider.spec, &spec);
            (spec, rival) = (wider.spec, rival.or(wider.rival));
        }
        Some(PolicyInForce {
            policy: policy.clone(),
            spec,
            rival,
        })
    }

    /// The oldest first.
    fn aiming_at(&self, stream: &Stream, kind: Kind, PolicyTarget(object, section): PolicyTarget) -> Vec<&Object> {
        let key = (object.kind().to_owned(), NamespacedName::of(object), section.to_owned());
        let selects = |policy: &&Object| {
            let labels = Metadata::of(object).labels().value();
            let mut selectors = TargetedPolicy::of(policy).selectors();
            section.is_empty()
                && selectors
                    .any(|(kind, selector)| kind == object.kind() && Selector::from_api(selector).matches(labels))
        };
        let selecting = self
            .selecting
            .get(object.namespace())
            .into_iter()
            .flatten()
            .filter(selects);
        let all = self.by_target.get(&key).into_iter().flatten().chain(selecting);
        let mut all: Vec<&Object> = all
            .filter(|policy| policy.is(kind) && stream.are_related(policy, object))
            .collect();
        all.sort_by_key(|policy| (created(policy).is_none(), created(policy), policy.name()));
        all
    }
}
