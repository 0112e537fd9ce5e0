//! The fields that a fix moves.

use std::sync::Arc;

use serde_json::Value;

use crate::engine::Moves;
use crate::model::{Path, Step};

#[derive(Clone, Default)]
pub struct Relocation {
    /// As (to, from), outer fields first.
    moves: Vec<(Path, Path)>,
    /// What a move leaves behind: the old field, and its copy inside a map that moved too.
    leftovers: Vec<Path>,
}

impl Relocation {
    /// The moves that lead from one value to the other. The record also has stale ones.
    pub fn new(record: &Moves, before: &Value, after: &Value) -> Self {
        let mut relocation = Self::default();
        for (to, from) in record.iter() {
            if to != from && to.find(after).is_some() && from.find(before).is_some() {
                relocation.moves.push((to.clone(), from.clone()));
            }
        }
        for (_, from) in &relocation.moves {
            let Some((parent, last @ Step::Key(_))) = from.split_last() else {
                continue;
            };
            let copies = relocation
                .places_of(&parent)
                .into_iter()
                .map(|parent| parent.join(std::slice::from_ref(last)));
            relocation
                .leftovers
                .extend(copies.chain([from.clone()]).filter(|path| path.find(after).is_none()));
        }
        relocation
    }

    /// With those moves of another whose origin is wanted, and is not moved here.
    pub fn with(mut self, other: &Self, is_wanted: impl Fn(&Path) -> bool) -> Self {
        let is_new = |from: &Path| is_wanted(from) && !self.moves_from(from);
        let more: Vec<_> = other.moves.iter().filter(|(_, from)| is_new(from)).cloned().collect();
        let is_moved = |path: &&Path| more.iter().any(|(_, from)| from == *path);
        self.leftovers.extend(other.leftovers.iter().filter(is_moved).cloned());
        self.moves.extend(more);
        self
    }

    pub fn moves_from(&self, from: &Path) -> bool {
        self.moves.iter().any(|(_, own)| own == from)
    }

    /// Where a field is afterwards. One that was copied has several places.
    pub fn places_of(&self, path: &Path) -> Vec<Path> {
        let holders = || self.moves.iter().filter(|(_, from)| path.starts_with(from));
        let Some(depth) = holders().map(|(_, from)| from.0.len()).max() else {
            return vec![path.clone()];
        };
        holders()
            .filter(|(_, from)| from.0.len() == depth)
            .map(|(to, _)| to.join(&path.0[depth..]))
            .collect()
    }

    /// An object or a patch with the fields that it has in their new places.
    pub fn apply(&self, value: &Value) -> Value {
        let mut moved = value.clone();
        for (to, from) in &self.moves {
            if let Some(field) = from.find(value) {
                to.put(&mut moved, field.clone());
            }
        }
        for path in &self.leftovers {
            path.remove(&mut moved);
        }
        moved
    }

    /// The same, with no copy if nothing moves.
    pub fn shared(&self, value: &Arc<Value>) -> Arc<Value> {
        if self.moves.is_empty() {
            value.clone()
        } else {
            self.apply(value).into()
        }
    }

    /// For the writer, so that comments follow their fields.
    pub fn hints(&self) -> Moves {
        let mut hints = Moves::default();
        self.moves
            .iter()
            .for_each(|(to, from)| hints.insert(to.clone(), from.clone()));
        hints
    }
}
