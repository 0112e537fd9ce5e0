//! Duplicate keys and `<<`, settled as kubectl settles them.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::parsed::{OddSpot, Oddity};
use crate::model::{Path, Step};
use crate::yaml::tree::Entry;

/// A map entry as written, before duplicates and merges are settled.
pub struct WrittenEntry {
    pub key: String,
    pub value: Value,
    pub is_merge: bool,
}

/// Builds a map from its entries. What is written later wins, a `<<` included.
pub fn settle(
    pairs: impl ExactSizeIterator<Item = WrittenEntry>,
    entries: &mut [Entry],
    remarks: &mut Vec<OddSpot>,
) -> Value {
    let mut map = Map::with_capacity(pairs.len());
    // Which entry gave each key its value; tracked from the first duplicate or merge on.
    let mut givers: Option<HashMap<String, Option<usize>>> = None;
    for (index, pair) in pairs.enumerate() {
        let (key, value) = match (&givers, pair.is_merge) {
            (None, false) => match map.entry(pair.key) {
                serde_json::map::Entry::Vacant(slot) => {
                    slot.insert(pair.value);
                    continue;
                }
                serde_json::map::Entry::Occupied(taken) => (taken.key().clone(), pair.value),
            },
            _ => (pair.key, pair.value),
        };
        let givers = givers.get_or_insert_with(|| map.keys().cloned().zip((0..).map(Some)).collect());
        let given: Vec<(String, Value)> = if pair.is_merge {
            let fields = merged_fields(&value)
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect();
            if let Some(entry) = entries.get_mut(index) {
                entry.hidden = Some(Box::new(value.clone()));
            }
            fields
        } else {
            vec![(key, value)]
        };
        for (key, value) in given {
            let differs = map.get(&key) != Some(&value);
            let replaced = map.insert(key.clone(), value);
            let Some(loser) = givers.insert(key.clone(), (!pair.is_merge).then_some(index)).flatten() else {
                continue;
            };
            if let Some(entry) = entries.get_mut(loser) {
                entry.hidden = replaced.map(Box::new);
            }
            if differs {
                let oddity = if pair.is_merge {
                    Oddity::MergeOverrides
                } else {
                    Oddity::DuplicateKey
                };
                remarks.push(OddSpot {
                    path: Path(vec![Step::key(&key)]),
                    oddity,
                });
            }
        }
    }
    Value::Object(map)
}

pub fn merged_maps(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The fields that a `<<` brings in. Of several maps the first wins, so it comes last.
pub fn merged_fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    merged_maps(value).iter().rev().filter_map(Value::as_object).flatten()
}
