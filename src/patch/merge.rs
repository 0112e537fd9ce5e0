//! A merge patch: RFC 7386.

use serde_json::{Map, Value};

use crate::model::Path;

pub struct MergePatch {
    patch: Value,
    /// Every field that the patch sets or deletes.
    leaves: Vec<Path>,
}

impl MergePatch {
    pub fn new(patch: Map<String, Value>) -> Self {
        let mut leaves = Vec::new();
        list_leaves(&patch, &Path::default(), &mut leaves);
        Self {
            patch: Value::Object(patch),
            leaves,
        }
    }

    pub fn apply(&self, object: &mut Value) {
        merge(object, &self.patch);
    }

    /// The fields that the patch writes, if the object has them all as the patch leaves them.
    pub fn traces(&self, object: &Value) -> Vec<Path> {
        let is_done = self.leaves.iter().all(|leaf| leaf.get(object) == leaf.get(&self.patch));
        if is_done { self.leaves.clone() } else { Vec::new() }
    }
}

/// The json-patch crate has this too, but it moves a map's last key into each gap.
fn merge(value: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        return value.clone_from(patch);
    };
    let mut map = match value.take() {
        Value::Object(map) => map,
        _ => Map::new(),
    };
    if changes.values().any(Value::is_null) {
        map.retain(|key, _| !changes.get(key).is_some_and(Value::is_null));
    }
    for (key, change) in changes.iter().filter(|(_, change)| !change.is_null()) {
        merge(map.entry(key).or_insert(Value::Null), change);
    }
    *value = Value::Object(map);
}

fn list_leaves(patch: &Map<String, Value>, at: &Path, leaves: &mut Vec<Path>) {
    for (key, value) in patch {
        match value {
            Value::Object(inner) => list_leaves(inner, &at.key(key), leaves),
            _ => leaves.push(at.key(key)),
        }
    }
}
