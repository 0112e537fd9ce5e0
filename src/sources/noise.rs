//! The fields that a chart fills at random or from the clock.

use std::collections::HashSet;

use serde_json::Value;

use super::difference;
use crate::model::{Fields, Path};

/// Each field with the kind of its object.
#[derive(Default)]
pub struct Noise(HashSet<(String, Path)>);

impl Noise {
    /// From two renders with the same values.
    pub fn between(one: &[Value], other: &[Value]) -> Self {
        let pairs = one.iter().zip(other);
        let alike = pairs.filter(|(a, b)| one.len() == other.len() && a["kind"] == b["kind"]);
        let fields = |(a, b): (&Value, &Value)| {
            let kind = a["kind"].text().to_owned();
            difference::between(a, b)
                .into_iter()
                .map(move |(_, path)| (kind.clone(), path))
        };
        Self(alike.flat_map(fields).collect())
    }

    pub fn silence(&self, value: &mut Value) {
        for (kind, path) in &self.0 {
            if let Some(field) = (value["kind"] == *kind).then(|| path.find_mut(value)).flatten() {
                *field = Value::Null;
            }
        }
    }
}
