//! Pairs the entries of a collection as written with those it must have now.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use serde_json::{Map, Value};

use super::position::{Position, StepRef};
use crate::model::{Step, field, map_field, same};
use crate::yaml::read::merge::merged_fields;
use crate::yaml::tree::{Entry, Node};

/// One step of writing a collection, in output order. Indexes are those of the written entries.
#[derive(Debug)]
pub enum Op<'a> {
    Keep {
        index: usize,
        step: StepRef<'a>,
        old: &'a Value,
        new: &'a Value,
    },
    Drop {
        index: usize,
    },
    Add {
        step: StepRef<'a>,
        new: &'a Value,
    },
}

pub struct Aligner<'a, 'w> {
    pub root: &'a Node,
    /// Where the collection is in the new document.
    pub position: Position<'a>,
    /// What a `<<` entry will bring in, given the anchors written so far.
    pub merged: &'w dyn Fn(&'a Entry) -> &'a Value,
}

/// For each key that a `<<` brings in: that entry's index, and the value.
type Supplied<'a> = HashMap<&'a str, (usize, &'a Value)>;

impl<'a> Aligner<'a, '_> {
    pub fn align(&self, node: &'a Node, old: &'a Value, new: &'a Value) -> Vec<Op<'a>> {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.map(node, old, new),
            (Value::Array(old), Value::Array(new)) => self.list(node, old, new),
            _ => Vec::new(),
        }
    }

    fn map(&self, node: &'a Node, old: &'a Map<String, Value>, new: &'a Map<String, Value>) -> Vec<Op<'a>> {
        let entries = &node.entries;
        let has_same_keys = |map: &Map<_, _>| map.keys().eq(entries.iter().map(|entry| &entry.key));
        if has_same_keys(old) && has_same_keys(new) && entries.iter().all(|entry| entry.hidden.is_none()) {
            let keep = |(index, ((key, old), new)): (_, ((&'a String, _), _))| Op::Keep {
                index,
                step: StepRef::Key(key),
                old,
                new,
            };
            return old.iter().zip(new.values()).enumerate().map(keep).collect();
        }
        let written: HashMap<&str, usize> = entries
            .iter()
            .zip(0..)
            .filter(|(entry, _)| !entry.is_merge)
            .map(|(e, i)| (e.key.as_str(), i))
            .collect();
        let supplied = self.usable_merges(node, &written, old, new);
        let own_value = |entry: &'a Entry| {
            entry
                .hidden
                .as_deref()
                .or(map_field(old, &entry.key))
                .unwrap_or(&Value::Null)
        };

        let mut kept: Vec<Op<'a>> = Vec::with_capacity(entries.len());
        for (index, entry) in entries.iter().enumerate() {
            let key = entry.key.as_str();
            let old = own_value(entry);
            let is_overridden = written.get(key) != Some(&index)
                || supplied
                    .as_ref()
                    .and_then(|supplied| supplied.get(key))
                    .is_some_and(|(merge, _)| *merge > index);
            let new = match map_field(new, key) {
                _ if entry.is_merge => supplied.is_some().then(|| (self.merged)(entry)),
                Some(_) if is_overridden => Some(old),
                wanted => wanted,
            };
            kept.push(new.map_or(Op::Drop { index }, |new| Op::Keep {
                index,
                step: StepRef::Key(key),
                old,
                new,
            }));
        }

        // Each with its slot, which is the number of entries before it.
        let mut added: Vec<(usize, Op<'a>)> = Vec::new();
        let last_written = new.keys().rposition(|key| written.contains_key(key.as_str()));
        let mut slot = 0;
        for (position, (key, value)) in new.iter().enumerate() {
            if let Some(index) = written.get(key.as_str()) {
                slot = index + 1;
                continue;
            }
            if supplied
                .as_ref()
                .and_then(|supplied| supplied.get(key.as_str()))
                .is_some_and(|(_, v)| *v == value)
            {
                continue;
            }
            let step = StepRef::Key(key);
            match self.replaced_entry(node, &kept, step).filter(|_| supplied.is_none()) {
                Some((index, true)) => {
                    kept[index] = Op::Keep {
                        index,
                        step,
                        old: own_value(&entries[index]),
                        new: value,
                    };
                    slot = index + 1;
                    continue;
                }
                Some((index, false)) => slot = index + 1,
                // Patch libraries shuffle keys, so only a key with old ones after it has a meaningful place.
                None if supplied.is_some() || last_written.is_none_or(|last| last < position) => slot = entries.len(),
                None => {}
            }
            added.push((slot, Op::Add { step, new: value }));
        }

        added.sort_by_key(|(slot, _)| *slot);
        let mut ops = Vec::with_capacity(kept.len() + added.len());
        let mut kept = kept.into_iter();
        let mut passed = 0;
        for (slot, op) in added {
            ops.extend(kept.by_ref().take(slot - passed));
            ops.push(op);
            passed = slot;
        }
        ops.extend(kept);
        ops
    }

    /// What the map's `<<` entries supply, or nothing if they have to go.
    fn usable_merges(
        &self,
        node: &'a Node,
        written: &HashMap<&str, usize>,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> Option<Supplied<'a>> {
        let mut merges = node
            .entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.is_merge)
            .peekable();
        merges.peek()?;
        let mut supplied = Supplied::new();
        for (index, entry) in merges {
            supplied.extend(merged_fields((self.merged)(entry)).map(|(key, value)| (key.as_str(), (index, value))));
        }
        let is_right = |key: &str, value: &Value| new.get(key) == Some(value);
        let can_stay = supplied.iter().all(|(key, (merge, value))| {
            is_right(key, value) || (new.contains_key(*key) && written.get(key).is_none_or(|index| index > merge))
        });
        let is_of_use = old == new || supplied.iter().any(|(key, (_, value))| is_right(key, value));
        (can_stay && is_of_use).then_some(supplied)
    }

    /// The first dropped entry that moves into this new key, and whether it is simply renamed.
    fn replaced_entry(&self, node: &Node, kept: &[Op<'a>], step: StepRef<'a>) -> Option<(usize, bool)> {
        let target = self.position.below(step);
        let candidates = target.moves.iter().filter_map(|(now, was)| {
            let (last, parent) = was.0.split_last()?;
            let entry = self
                .root
                .descendant(parent)
                .filter(|found| std::ptr::eq(*found, node))?
                .child(last)?;
            let index = node.entries.partition_point(|other| other.start < entry.start);
            matches!(kept[index], Op::Drop { .. }).then_some((index, target.is_at(now) && !entry.irregular))
        });
        candidates.min_by_key(|&(index, is_rename)| (!is_rename, index))
    }

    fn list(&self, node: &Node, old: &'a [Value], new: &'a [Value]) -> Vec<Op<'a>> {
        let mut pairing = Pairing {
            sources: vec![None; new.len()],
            taken: vec![false; old.len()],
        };
        if old.len() == 1 && new.len() == 1 && self.pair_hinted(node, &mut pairing) == 0 {
            pairing.pair(0, 0);
        } else if self.pair_hinted(node, &mut pairing) < new.len() {
            pairing.pair_equal_ends(old, new);
            pairing.pair_by(old, new, |item| Some(fingerprint(item)));
            pairing.pair_by(old, new, |item| field(item, "name").map(fingerprint));
            pairing.pair_in_order(old, new);
        }

        let mut ops = Vec::with_capacity(new.len());
        let mut next_old = 0;
        let dropped = |index: &usize| !pairing.taken[*index];
        for (position, (source, new)) in pairing.sources.iter().zip(new).enumerate() {
            let step = StepRef::Index(position);
            let until = source.unwrap_or_else(|| (next_old..old.len()).find(|i| !dropped(i)).unwrap_or(old.len()));
            ops.extend((next_old..until).filter(dropped).map(|index| Op::Drop { index }));
            next_old = next_old.max(until + usize::from(source.is_some()));
            ops.push(match *source {
                Some(index) => Op::Keep {
                    index,
                    step,
                    old: &old[index],
                    new,
                },
                None => Op::Add { step, new },
            });
        }
        ops.extend((next_old..old.len()).filter(dropped).map(|index| Op::Drop { index }));
        ops
    }

    /// Follows the hints and returns how many items had one. A hint that points elsewhere marks a new item.
    fn pair_hinted(&self, node: &Node, pairing: &mut Pairing) -> usize {
        let mut hinted = 0;
        for position in (0..pairing.sources.len()).take_while(|_| !self.position.moves.is_empty()) {
            let source = self.position.below(StepRef::Index(position)).source();
            hinted += usize::from(source.is_some());
            if let Some((Step::Index(index), parent)) = source.and_then(|was| was.0.split_last())
                && self
                    .root
                    .descendant(parent)
                    .is_some_and(|found| std::ptr::eq(found, node))
            {
                pairing.pair(position, *index);
            }
        }
        hinted
    }
}

struct Pairing {
    /// For each new item, the old one that it continues.
    sources: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Pairing {
    fn pair(&mut self, position: usize, index: usize) {
        if self.sources[position].is_none() && self.taken.get(index) == Some(&false) {
            (self.sources[position], self.taken[index]) = (Some(index), true);
        }
    }

    fn pair_equal_ends(&mut self, old: &[Value], new: &[Value]) {
        if old.len() == new.len() {
            (0..new.len())
                .filter(|&index| same(&old[index], &new[index]))
                .for_each(|index| self.pair(index, index));
            return;
        }
        let prefix = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let suffix = old[prefix..]
            .iter()
            .rev()
            .zip(new[prefix..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        (0..prefix).for_each(|index| self.pair(index, index));
        (1..=suffix).for_each(|back| self.pair(new.len() - back, old.len() - back));
    }

    fn pair_by(&mut self, old: &[Value], new: &[Value], identity: impl Fn(&Value) -> Option<u64>) {
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::new();
        for index in (0..old.len()).filter(|&index| !self.taken[index]) {
            if let Some(identity) = identity(&old[index]) {
                waiting.entry(identity).or_default().push_back(index);
            }
        }
        for (position, item) in new.iter().enumerate() {
            if self.sources[position].is_none()
                && !waiting.is_empty()
                && let Some(index) = identity(item).and_then(|identity| waiting.get_mut(&identity)?.pop_front())
            {
                self.pair(position, index);
            }
        }
    }

    /// Pairs each run of leftover items with the leftover old ones in the same place.
    fn pair_in_order(&mut self, old: &[Value], new: &[Value]) {
        let mut spare = self.taken.iter().filter(|taken| !**taken).count() as isize
            - self.sources.iter().filter(|source| source.is_none()).count() as isize;
        let is_free = |taken: &[bool], index: usize| taken.get(index) == Some(&false);
        let mut next = 0;
        for (position, item) in new.iter().enumerate() {
            if let Some(index) = self.sources[position] {
                next = index + 1;
                continue;
            }
            // Where items were also dropped or added, the neighbour that shares more is the one that changed.
            if spare > 0 && is_free(&self.taken, next + 1) && shared(&old[next + 1], item) > shared(&old[next], item) {
                next += 1;
                spare -= 1;
            }
            if !is_free(&self.taken, next) {
                continue;
            }
            let follower = new.get(position + 1).filter(|_| self.sources[position + 1].is_none());
            if spare < 0 && follower.is_some_and(|follower| shared(&old[next], follower) > shared(&old[next], item)) {
                spare += 1;
                continue;
            }
            self.pair(position, next);
            next += 1;
        }
    }
}

/// How much two values have in common: equal fields, or the length of a common prefix.
fn shared(a: &Value, b: &Value) -> usize {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => a.iter().filter_map(|(key, a)| Some(shared(a, b.get(key)?))).sum(),
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).map(|(a, b)| shared(a, b)).sum(),
        (Value::String(a), Value::String(b)) => a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count(),
        _ => usize::from(a == b),
    }
}

/// A hash that the order of keys does not change. A `Value`'s own sorts each map for that.
fn fingerprint(value: &Value) -> u64 {
    let state = FixedState::default();
    match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| state.hash_one((key, fingerprint(value))))
            .fold(0, u64::wrapping_add),
        Value::Array(items) => items
            .iter()
            .fold(1, |earlier, item| state.hash_one((earlier, fingerprint(item)))),
        scalar => state.hash_one(scalar),
    }
}
