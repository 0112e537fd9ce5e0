//! The changes to guards that no table holds. lbfix knows neither their hosts nor what they refuse.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::{ChangeKind, Found, Side};
use crate::controllers::nginx::annotations::{self, KeyPurpose, is_off};
use crate::controllers::nginx::settings::looks_like_controllers;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::model::{ExampleRequest, Fields, Id, Object, Path};
use crate::routing::caveat::Weight;
use crate::traffic::facts::facts;
use crate::traffic::proxies::Proxy;

/// When a difference may let more in, besides a change or the end of what was there.
#[derive(Clone, Copy, PartialEq)]
enum Risk {
    None,
    /// An object may let in what the others of its kind keep out.
    BesideOthers,
    /// The field loosens a guard.
    WhenItAppears,
}

struct UnreadGuard {
    risk: Risk,
    /// One for each object of that name.
    values: Vec<Value>,
    /// A rule has it after all, and the requests tell what it does.
    is_in_table: bool,
}

/// By their objects' kinds, and their titles.
#[derive(Default)]
pub struct UnreadGuards(BTreeMap<(String, String), UnreadGuard>);

impl UnreadGuards {
    pub fn new(stream: &Stream, proxies: &[Proxy]) -> Self {
        let hosts = proxies.iter().flat_map(|proxy| proxy.table.hosts());
        let policies = hosts.flat_map(|host| host.rules.iter()).flat_map(|rule| &rule.policies);
        let read: HashSet<(Id, &Path)> = policies.map(|one| (one.origin.object.id, &one.origin.field)).collect();
        let mut all = Self::default();
        let is_listed = |object: &Object| object.is(kinds::CONFIG_MAP) || facts().guard_kind(object).is_some();
        for object in &stream.matching(is_listed) {
            all.add_object(object, read.contains(&(object.id, &Path::from("spec"))));
            if object.is(kinds::CONFIG_MAP) && looks_like_controllers(object) {
                for (key, value) in object["data"].fields() {
                    let is_in_table = read.contains(&(object.id, &Path::from("data").key(key)));
                    all.add_setting(object, key, value, is_in_table);
                }
            }
        }
        // A controller's settings may be in a release's values, or in a ConfigMap of any name.
        for caveat in proxies.iter().flat_map(|proxy| &proxy.table.caveats.0) {
            let holder = &caveat.object;
            if let Weight::Unread(key) = &caveat.weight
                && !(holder.is(kinds::CONFIG_MAP) && looks_like_controllers(holder))
            {
                all.add_setting(holder, key, caveat.problem.field.get(holder.value()), false);
            }
        }
        all
    }

    fn add_object(&mut self, object: &Object, is_in_table: bool) {
        let Some(kind) = facts().guard_kind(object) else { return };
        if kind.whole {
            // Kong's have no `spec`.
            let fields = object.value().fields();
            let said = fields.filter(|(key, _)| !["apiVersion", "metadata", "status"].contains(&key.as_str()));
            let said = said.map(|(key, value)| (key.clone(), value.clone())).collect();
            self.add(object, "", Risk::BesideOthers, said, is_in_table);
        }
        for (pointers, risk) in [(&kind.fields, Risk::None), (&kind.loosening, Risk::WhenItAppears)] {
            for pointer in pointers {
                if let Some(value) = object.value().pointer(pointer) {
                    let name = pointer.rsplit('/').next().unwrap_or_default().replace("~1", "/");
                    self.add(object, &name, risk, value.clone(), is_in_table);
                }
            }
        }
    }

    fn add_setting(&mut self, holder: &Object, key: &str, value: &Value, is_in_table: bool) {
        if annotations::facts().settings.of(key) == KeyPurpose::Guards && !is_off(&value.printed()) {
            self.add(holder, key, Risk::None, value.clone(), is_in_table);
        }
    }

    /// `field` is empty for the whole object.
    fn add(&mut self, object: &Object, field: &str, risk: Risk, value: Value, is_in_table: bool) {
        let title = match field {
            "" => object.to_string(),
            _ => format!("{field} of {object}"),
        };
        let guard = self.0.entry((object.kind().to_owned(), title)).or_insert(UnreadGuard {
            risk,
            values: Vec::new(),
            is_in_table,
        });
        guard.values.push(value);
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
                request: format!("any request that {title} bears on; lbfix cannot tell which"),
                before: before.to_owned(),
                after: after.to_owned(),
            }
        });
    };
    for (key, guard) in old.iter().filter(|(_, guard)| !guard.is_in_table) {
        match new.get(key) {
            None if guard.risk == Risk::WhenItAppears => {}
            None => add(&key.1, "it is there", "it is gone"),
            Some(now) if now.values != guard.values => add(&key.1, "it is there", "it has changed"),
            Some(_) => {}
        }
    }
    let unread = old.iter().filter(|(_, guard)| !guard.is_in_table);
    let kinds: HashSet<&String> = unread.map(|((kind, _), _)| kind).collect();
    for (key, guard) in new.iter().filter(|(key, _)| !old.contains_key(key)) {
        match guard.risk {
            Risk::WhenItAppears => add(&key.1, "it is not there", "it is there"),
            Risk::BesideOthers if !guard.is_in_table && kinds.contains(&key.0) => {
                add(&key.1, "it is not there", "it stands beside others of its kind");
            }
            _ => {}
        }
    }
}
