//! A strategic merge patch, as kustomize applies it. Its lists merge otherwise than kubectl's, and it never fails.

use std::convert::Infallible;

use serde_json::Value;

use super::facts::MergeKeys;
use crate::model::{Fields, Path};
use crate::patch::strategic::{DIRECTIVE, is_list_directive, keep, merge_map};

pub const TEXT_MAPS: [&str; 2] = ["metadata.labels", "metadata.annotations"];

/// Null if the patch deletes the object.
pub fn apply(object: &Value, patch: &Value, entry: &Value) -> Value {
    let (options, mut patch) = (&entry["options"], patch.clone());
    // Except from a `patches` entry with no target, kustomize reads labels and annotations as text, a null too.
    if entry["target"].is_object() || (entry["path"].is_null() && entry["patch"].is_null()) {
        for map in TEXT_MAPS.map(Path::from) {
            match map.find_mut(&mut patch) {
                Some(Value::Object(pairs)) => pairs.values_mut().for_each(|value| *value = value.printed().into()),
                _ => drop(map.remove(&mut patch)),
            }
        }
    }
    let Some(mut patched) = merge(object, &patch, None, MergeKeys::of(object)) else {
        return Value::Null;
    };
    let kept = [
        ("apiVersion", ""),
        ("kind", "allowKindChange"),
        ("metadata.name", "allowNameChange"),
        ("metadata.namespace", ""),
    ];
    for (field, _) in kept.into_iter().filter(|(_, option)| options[option] != true) {
        keep(&field.into(), object, &mut patched);
    }
    patched
}

/// None if the field goes. `merge_key` is its own, if it is a list, and `keys` are those inside it.
fn merge(old: &Value, patch: &Value, merge_key: Option<&str>, keys: MergeKeys) -> Option<Value> {
    match patch {
        Value::Null => None,
        Value::Object(_) => {
            let merge_field =
                |key: &str, old: &Value, change: &Value| Ok(merge(old, change, keys.get(key), keys.inside(key)));
            let Ok(merged) = merge_map::<Infallible>(old, patch, merge_field);
            merged
        }
        Value::Array(items) => match merge_key {
            Some(key) => merge_items(old.items(), items, key, keys),
            None => Some(patch.clone()),
        },
        scalar => Some(scalar.clone()),
    }
}

/// The patch's items come first.
fn merge_items(mut old: &[Value], patch: &[Value], key: &str, keys: MergeKeys) -> Option<Value> {
    match patch
        .iter()
        .find(|item| is_list_directive(item))
        .map(|item| item[DIRECTIVE].text())
    {
        Some("delete") => return None,
        Some("replace") => old = &[],
        _ => {}
    }
    let patch: Vec<&Value> = patch.iter().filter(|item| !is_list_directive(item)).collect();
    let counterpart = |item: &Value| {
        old.iter()
            .find(|other| is_same_item(other, item, key))
            .unwrap_or(&Value::Null)
    };
    let patched = patch
        .iter()
        .filter_map(|item| merge(counterpart(item), item, None, keys));
    let others = old
        .iter()
        .filter(|other| !patch.iter().any(|item| is_same_item(other, item, key)));
    Some(patched.chain(others.cloned()).collect())
}

/// Ports also differ by protocol, where both state one.
pub fn is_same_item(one: &Value, other: &Value, key: &str) -> bool {
    let protocols = (&one["protocol"], &other["protocol"]);
    one[key] == other[key] && (protocols.0.is_null() || protocols.1.is_null() || protocols.0 == protocols.1)
}
