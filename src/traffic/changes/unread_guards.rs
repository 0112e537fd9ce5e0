//! The changes to guards that lbfix has no reader for. It knows neither their hosts nor what they refuse.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::{ChangeKind, Found, Side};
use crate::engine::Stream;
use crate::model::{ExampleRequest, Fields, Object};
use crate::traffic::facts::facts;
use crate::traffic::proxies::Proxy;

/// What each says, by its kind and title.
#[derive(Default)]
pub struct UnreadGuards(BTreeMap<(String, String), Vec<Value>>);

impl UnreadGuards {
    pub fn new(stream: &Stream, proxies: &[Proxy]) -> Self {
        let may_guard = |object: &Object| {
            let kinds = facts().guard_kinds.get(object.group());
            kinds.is_some_and(|kinds| kinds.iter().any(|kind| kind == object.kind()))
        };
        let hosts = proxies.iter().flat_map(|proxy| proxy.table.hosts());
        let policies = hosts.flat_map(|host| host.rules.iter()).flat_map(|rule| &rule.policies);
        let read: HashSet<_> = policies.map(|policy| policy.origin.object.id).collect();
        let mut all = Self::default();
        for object in stream.matching(may_guard).iter().filter(|one| !read.contains(&one.id)) {
            // Kong's have no `spec`.
            let fields = object.value().fields();
            let said = fields.filter(|(key, _)| !["apiVersion", "metadata", "status"].contains(&key.as_str()));
            let entry = all.0.entry((object.kind().to_owned(), object.to_string())).or_default();
            entry.push(said.map(|(key, value)| (key.clone(), value.clone())).collect());
        }
        all
    }
}

pub(super) fn compare(old: &Side, new: &Side, found: &mut Found) {
    let (Some(old), Some(new)) = (old.survey, new.survey) else {
        return;
    };
    let (old, new) = (&old.unread_guards.0, &new.unread_guards.0);
    let mut add = |title: &str, before: &str, after: &str| {
        found.add(ChangeKind::MayLoseGuard, "", &format!("behind {title}"), || {
            ExampleRequest {
                request: format!("any request that {title} judges, which lbfix cannot read"),
                before: before.to_owned(),
                after: after.to_owned(),
            }
        });
    };
    for (key, said) in old {
        match new.get(key) {
            None => add(&key.1, "it is there", "it is gone"),
            Some(says) if says != said => add(&key.1, "it is there", "it has changed"),
            Some(_) => {}
        }
    }
    // One more may let in what the others keep out.
    let kinds: HashSet<&String> = old.keys().map(|(kind, _)| kind).collect();
    for key in new
        .keys()
        .filter(|key| !old.contains_key(key) && kinds.contains(&key.0))
    {
        add(&key.1, "it is not there", "it stands beside others of its kind");
    }
}
