//! How one render of a release differs from another.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{ObjectName, same};
use crate::sources::noise::Noise;

/// An object that changes is in both lists.
#[derive(Default)]
pub struct RenderChange {
    pub gained: Vec<Value>,
    pub lost: Vec<Value>,
}

impl RenderChange {
    /// `noise` costs a render, and is asked for only if something is lost.
    pub fn between<'n>(old: &[Arc<Value>], new: &[Arc<Value>], noise: &dyn Fn() -> &'n Noise) -> Self {
        let mut unmatched: HashMap<ObjectName, Vec<&Value>> = HashMap::new();
        old.iter()
            .for_each(|value| unmatched.entry(ObjectName::of(value)).or_default().push(value));
        let mut is_known = |value: &Value| {
            let namesakes = unmatched.get_mut(&ObjectName::of(value))?;
            let position = namesakes.iter().position(|known| same(known, value))?;
            Some(namesakes.remove(position))
        };
        let mut change = Self {
            gained: new
                .iter()
                .filter(|value| is_known(value).is_none())
                .map(|value| (**value).clone())
                .collect(),
            lost: unmatched.into_values().flatten().cloned().collect(),
        };
        if !change.lost.is_empty() && !change.gained.is_empty() {
            let silenced = |value: &Value| {
                let mut value = value.clone();
                noise().silence(&mut value);
                value
            };
            change.lost.retain(|lost| {
                let lost = silenced(lost);
                let position = change.gained.iter().position(|gained| same(&silenced(gained), &lost));
                position.map(|position| change.gained.remove(position)).is_none()
            });
        }
        change
    }

    pub fn gain_of(objects: &[Arc<Value>]) -> Self {
        Self {
            gained: objects.iter().map(|value| (**value).clone()).collect(),
            lost: Vec::new(),
        }
    }
}
