//! The record of the fields that moved.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use serde_json::Value;

use crate::model::{Fields, Path, Step};

/// Up to this many moves, looking at each is quicker than a search for each part of a path.
const FEW: usize = 16;

/// Where each moved field was in the input, so that its comments and quotes can follow it.
/// These are hints: a stale one can misplace a comment but cannot change data. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Moves(Option<Arc<BTreeMap<Path, Path>>>);

impl Moves {
    fn map(&self) -> &BTreeMap<Path, Path> {
        static NONE: BTreeMap<Path, Path> = BTreeMap::new();
        self.0.as_deref().unwrap_or(&NONE)
    }

    /// Notes that the field at `to` is a copy of the one now at `from`.
    pub fn record_copy(&mut self, from: &Path, to: &Path) {
        let origin = self.origin(from);
        let inner: Vec<_> = self
            .below(from)
            .map(|(now, was)| (to.join(&now.0[from.0.len()..]), was.clone()))
            .collect();
        for (now, was) in inner {
            self.insert(now, was);
        }
        self.insert(to.clone(), origin);
    }

    pub fn insert(&mut self, now: Path, was: Path) {
        Arc::make_mut(self.0.get_or_insert_default()).insert(now, was);
    }

    /// The input's path for any field, also one inside a field that moved.
    pub fn origin(&self, now: &Path) -> Path {
        match self.innermost_around(now) {
            Some((moved, was)) => was.join(&now.0[moved.0.len()..]),
            None => now.clone(),
        }
    }

    /// The move of the field itself, or else of the nearest one that holds it.
    fn innermost_around(&self, field: &Path) -> Option<(&Path, &Path)> {
        let map = self.map();
        if map.len() <= FEW {
            return map
                .iter()
                .rfind(|(moved, _)| !moved.is_root() && field.starts_with(moved));
        }
        (1..=field.0.len())
            .rev()
            .find_map(|depth| map.get_key_value(&field.0[..depth]))
    }

    /// The same where items may have shifted in their lists, which is not recorded. `before` is the input and `after`
    /// the object that has the field. For an item that has taken the place of another, this is its list.
    pub fn origin_in(&self, now: &Path, before: &Value, after: &Value) -> Path {
        let mut origin = self.origin(now);
        if origin != *now {
            return origin;
        }
        let (mut before, mut after) = (before, after);
        for (depth, step) in now.0.iter().enumerate() {
            if let Step::Index(index) = *step {
                match earlier_position(index, before.items(), after.items()) {
                    Some(earlier) => origin.0[depth] = Step::Index(earlier),
                    None => return Path(origin.0[..depth].to_vec()),
                }
            }
            before = origin.0[depth].get(before).unwrap_or(&Value::Null);
            after = step.get(after).unwrap_or(&Value::Null);
        }
        origin
    }

    /// The moves to `prefix` and below it, as (now, was).
    pub fn below<'a>(&'a self, prefix: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Path)> {
        self.map()
            .range::<Path, _>(prefix..)
            .take_while(move |(now, _)| now.starts_with(prefix))
    }

    /// All of them, in the order of their present paths.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.map().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.map().is_empty()
    }
}

/// Lets objects of one shape share the record of their moves, which is half as large as an object.
#[derive(Default)]
pub(super) struct SharedMoves(Mutex<HashSet<Moves>>);

impl SharedMoves {
    /// The first that was equal to these.
    pub fn like(&self, moves: &Moves) -> Moves {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(moves).cloned().unwrap_or_else(|| {
            known.insert(moves.clone());
            moves.clone()
        })
    }
}

/// Where the item at `index` stood before. One that was appended keeps its index, as that names no other item.
fn earlier_position(index: usize, before: &[Value], after: &[Value]) -> Option<usize> {
    let Some(item) = after.get(index) else {
        return Some(index);
    };
    let is_it = |other: &Value| other == item || (item["name"].is_string() && other["name"] == item["name"]);
    if before.get(index).is_some_and(is_it) {
        return Some(index);
    }
    let has_not_shifted = before.len() == after.len() || index >= before.len();
    before.iter().position(is_it).or(has_not_shifted.then_some(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_moved_twice_remembers_its_first_place() {
        let mut moves = Moves::default();
        moves.record_copy(&"spec.backend.serviceName".into(), &"spec.backend.service.name".into());
        moves.record_copy(&"spec.backend".into(), &"spec.defaultBackend".into());
        assert_eq!(
            moves.origin(&"spec.defaultBackend.service.name".into()),
            "spec.backend.serviceName".into()
        );
        assert_eq!(
            moves.origin(&"spec.defaultBackend.resource".into()),
            "spec.backend.resource".into()
        );
    }
}
