//! Merges a fix into an earlier state of its object, field by field.

use serde_json::{Map, Value};

use crate::model::{compact_copy, same};
use crate::sources::difference::pairs;

/// One field in four versions. None where it is absent.
#[derive(Clone, Copy)]
pub struct States<'v> {
    /// At one point of the new build, and of the old one.
    pub new: Option<&'v Value>,
    pub old: Option<&'v Value>,
    /// At the end of the old build, and after the fix.
    pub built: Option<&'v Value>,
    pub fixed: Option<&'v Value>,
}

impl<'v> States<'v> {
    /// A field that no later step changes must be as the fix has it. Any other is that step's business.
    pub fn settle(self) -> Option<Value> {
        let Self { new, old, built, fixed } = self;
        let is_kept = old.zip(built).map_or(old == built, |(old, built)| same(old, built));
        if is_kept || (built.is_some() && fixed.is_none()) {
            return fixed.map(compact_copy);
        }
        match (new.or(old), built, fixed) {
            (None | Some(Value::Object(_)), Some(Value::Object(_)), Some(Value::Object(fixed))) => {
                self.settle_map(fixed)
            }
            (Some(Value::Array(new)), Some(Value::Array(built)), Some(Value::Array(fixed))) => {
                let old = old.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
                Some(settle_list(new, old, built, fixed).into())
            }
            _ => new.or(old.filter(|_| fixed.is_some())).cloned(),
        }
    }

    fn settle_map(self, fixed: &Map<String, Value>) -> Option<Value> {
        // A new key is written where it stands here.
        let old = self
            .old
            .and_then(Value::as_object)
            .filter(|old| fixed.keys().all(|key| old.contains_key(key)));
        let ordered = old.unwrap_or(fixed);
        let others = self.new.and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut settled = Map::new();
        for key in ordered.keys().chain(others.filter(|key| !ordered.contains_key(*key))) {
            let [new, old, built, fixed] = [self.new, self.old, self.built, self.fixed].map(|map| map?.get(key));
            settled.extend(
                States { new, old, built, fixed }
                    .settle()
                    .map(|value| (key.clone(), value)),
            );
        }
        (self.new.is_some() || !settled.is_empty()).then(|| settled.into())
    }
}

fn settle_list(new: &[Value], old: &[Value], built: &[Value], fixed: &[Value]) -> Vec<Value> {
    let to_old = pairs(new, old);
    let to_built = pairs(old, built);
    let to_fixed = pairs(built, fixed);
    // Each with its position in the fixed list, where it has one.
    let mut settled: Vec<(Option<usize>, Value)> = Vec::new();
    let directly = pairs(new, fixed);
    for (index, item) in new.iter().enumerate() {
        let in_old = to_old[index];
        match in_old.and_then(|index| to_built[index]) {
            Some(in_built) => {
                let Some(in_fixed) = to_fixed[in_built] else { continue };
                let states = States {
                    new: Some(item),
                    old: in_old.map(|index| &old[index]),
                    built: Some(&built[in_built]),
                    fixed: Some(&fixed[in_fixed]),
                };
                settled.extend(states.settle().map(|value| (Some(in_fixed), value)));
            }
            None => settled.push((directly[index].filter(|_| in_old.is_none()), item.clone())),
        }
    }
    let mut is_new = vec![true; fixed.len()];
    let settled_positions = settled.iter().map(|(position, _)| position);
    for &position in to_fixed.iter().chain(settled_positions).flatten() {
        is_new[position] = false;
    }
    for position in (0..fixed.len()).filter(|&position| is_new[position]) {
        let later = settled
            .iter()
            .position(|(other, _)| other.is_some_and(|other| other > position));
        settled.insert(
            later.unwrap_or(settled.len()),
            (Some(position), fixed[position].clone()),
        );
    }
    settled.into_iter().map(|(_, value)| value).collect()
}
