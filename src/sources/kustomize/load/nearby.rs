//! Picks, of the kustomizations near the inputs, those that build one of them.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::entries::local_charts;
use crate::input::kustomization::key_and_path;
use crate::input::{Loaded, Origin, kustomization::FILE_NAMES};
use crate::model::file_names::{folder_of, folders_above, joined, normalised};
use crate::outside::Files;

/// The names of the kustomizations to follow. A stream on stdout changes no file, so there those near it do not count.
pub fn relevant(loaded: &Loaded, outside: &dyn Files, edits_files: bool, charts: &HashSet<String>) -> BTreeSet<String> {
    let (nearby, given): (Vec<_>, Vec<_>) = loaded
        .kustomizations
        .iter()
        .partition(|one| one.origin == Origin::Nearby);
    let mut pending: Vec<String> = given.iter().map(|one| normalised(&one.name)).collect();
    let mut named_by = HashMap::<String, Vec<String>>::new();
    let is_in_a_chart = |name: &str| folders_above(name).any(|folder| charts.contains(folder));
    for kustomization in nearby.iter().filter(|_| edits_files) {
        let own = normalised(&kustomization.name);
        if local_charts(&kustomization.value, folder_of(&own), outside)
            .iter()
            .any(|chart| charts.contains(chart))
        {
            pending.push(own.clone());
        }
        let mut words = Vec::new();
        strings(&kustomization.value, &mut words);
        // Any string may be a path. One too many costs only the time to follow it.
        for path in words.iter().map(|word| joined(folder_of(&own), key_and_path(word).1)) {
            let candidates = FILE_NAMES.iter().map(|file| joined(&path, file)).chain([path.clone()]);
            for path in candidates {
                let Some(name) = outside.name_of(&path).map(|name| normalised(&name)) else {
                    continue;
                };
                if loaded.is_input(&name) || is_in_a_chart(&name) {
                    pending.push(own.clone());
                }
                named_by
                    .entry(normalised(&outside.place_of(&path)))
                    .or_default()
                    .push(own.clone());
            }
        }
    }
    let mut relevant = BTreeSet::new();
    while let Some(name) = pending.pop() {
        pending.extend(named_by.remove(&name).unwrap_or_default());
        relevant.insert(name);
    }
    relevant
}

pub fn strings<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) if !text.is_empty() && !text.contains('\n') => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        _ => {}
    }
}
