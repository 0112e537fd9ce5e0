//! Keeps secret values out of reports.

use std::collections::{HashMap, HashSet};

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;
use serde_json::Value;

use crate::engine::History;
use crate::model::{Fields, Finding, Id, Object};
use crate::secrets::credentials::MASK;
use crate::secrets::fields::{embeds_secret, holds_secret, is_secret_field, secret_parts};
use crate::yaml;

/// Masking shorter values inside a message would mangle its words and give the value away.
const SHORTEST_MASKED: usize = 4;

/// One object as it was read and as it is now. An added or removed one lacks a version.
pub struct Versions<'v> {
    pub before: Option<&'v Value>,
    pub after: Option<&'v Value>,
}

/// The secret values of one object, before and after the run, to be found wherever else they stand.
struct SecretValues(Option<AhoCorasick>);

impl SecretValues {
    /// None if the object holds no secret.
    fn of(versions: &Versions) -> Option<Self> {
        let versions = || versions.before.into_iter().chain(versions.after);
        if !versions().any(holds_secret) {
            return None;
        }
        let mut values = Vec::new();
        for object in versions() {
            // Where a missing `---` has joined a Secret to another object, that one's fields are hidden but no secrets.
            let is_joined = |part: &&Value| {
                ["spec", "rules", "roleRef", "subjects"]
                    .iter()
                    .any(|key| std::ptr::eq(*part, &object[key]))
            };
            secret_parts(object)
                .into_iter()
                .filter(|part| !is_joined(part))
                .for_each(|part| scalars(part, &mut values));
        }
        values.retain(|value| value.len() >= SHORTEST_MASKED);
        Some(Self(
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(values)
                .ok(),
        ))
    }

    fn are_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|values| values.is_match(text))
    }

    fn masked(&self, text: &str) -> String {
        let Some(values) = &self.0 else { return MASK.to_owned() };
        let mut out = String::new();
        values.replace_all_with(text, &mut out, |_, _, out| {
            out.push_str(MASK);
            true
        });
        out
    }
}

fn scalars(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.values().for_each(|inner| scalars(inner, found)),
        Value::Array(items) => items.iter().for_each(|item| scalars(item, found)),
        Value::Null => {}
        _ => {
            // A generator's literal is `key=value`.
            found.extend(value.text().split_once('=').map(|(_, after)| after.to_owned()));
            found.push(value.printed());
        }
    }
}

/// An object with secrets, before and after, printed afresh from masked values, so that comments and anchors leak
/// nothing either.
pub fn masked_texts(versions: &Versions) -> Option<(String, String)> {
    let secrets = SecretValues::of(versions)?;
    let print = |object: Option<&Value>, other: Option<&Value>, label: &str| {
        let mask = Mask {
            secrets: &secrets,
            label,
        };
        let masked = object.map(|object| mask.value(None, object, other.unwrap_or(&Value::Null), false));
        masked.as_ref().map(yaml::print).unwrap_or_default()
    };
    Some((
        print(versions.before, versions.after, "before"),
        print(versions.after, versions.before, "after"),
    ))
}

struct Mask<'a> {
    secrets: &'a SecretValues,
    /// Tells the two sides of a changed value apart.
    label: &'a str,
}

impl Mask<'_> {
    /// `other` is the same field on the other side of the change.
    fn value(&self, outer_key: Option<&str>, value: &Value, other: &Value, is_secret: bool) -> Value {
        // Tools keep a copy of the object in an annotation: kubectl's last-applied, kapp's original.
        let is_copy = |text: &str| {
            outer_key.is_some_and(|key| key.ends_with("last-applied-configuration"))
                || text.contains("\"data\"")
                || text.contains("stringData")
        };
        let reveals = |text: &str| is_copy(text) || embeds_secret(text) || self.secrets.are_in(text);
        match value {
            Value::Object(map) => {
                let masked = |(key, inner): (&String, &Value)| {
                    // An edit may take away the `kind` that marked the values.
                    let is_secret = is_secret || [value, other].iter().any(|map| is_secret_field(outer_key, map, key));
                    (key.clone(), self.value(Some(key), inner, &other[key], is_secret))
                };
                map.iter().map(masked).collect()
            }
            Value::Array(items) => {
                let masked = |(index, item)| self.value(outer_key, item, &other[index], is_secret);
                items.iter().enumerate().map(masked).collect()
            }
            _ if !is_secret && !reveals(&value.printed()) => value.clone(),
            _ if value == other || other.is_null() => MASK.into(),
            _ => format!("{MASK} ({})", self.label).into(),
        }
    }
}

pub fn mask_messages(findings: &mut [Finding], histories: &[History]) {
    let secrets_of = |id: Id| {
        let history = &histories[id.0];
        let before = history.original.as_ref().map(Object::peek);
        let after = history
            .current
            .as_ref()
            .filter(|_| history.has_changed())
            .map(Object::peek);
        Some((
            id,
            SecretValues::of(&Versions {
                before: before.as_deref(),
                after: after.as_deref(),
            })?,
        ))
    };
    let concerned: HashSet<Id> = findings.iter().filter_map(Finding::id).collect();
    let secrets: HashMap<Id, SecretValues> = concerned.into_par_iter().filter_map(secrets_of).collect();
    for finding in findings {
        if let Some(secrets) = finding.id().and_then(|id| secrets.get(&id)) {
            finding.message = secrets.masked(&finding.message);
            finding.help = secrets.masked(&finding.help);
            for example in finding.traffic.iter_mut().flat_map(|traffic| &mut traffic.examples) {
                for text in [&mut example.request, &mut example.before, &mut example.after] {
                    *text = secrets.masked(text);
                }
            }
        }
    }
}
