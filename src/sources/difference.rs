//! How two values differ, and which item of one list is which of another.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{Fields, Path, Step, same};

/// In a longer list an item is not looked for away from its own position.
const LONGEST_SEARCHED: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum ValueEdit {
    Add,
    Remove,
    Replace,
}

/// The edits that turn one value into the other, in an order in which their paths hold.
pub fn between(old: &Value, new: &Value) -> Vec<(ValueEdit, Path)> {
    let mut edits = Vec::new();
    descend(old, new, &Path::default(), &mut edits);
    edits
}

fn descend(old: &Value, new: &Value, path: &Path, edits: &mut Vec<(ValueEdit, Path)>) {
    match (old, new) {
        _ if same(old, new) => {}
        (Value::Object(was), Value::Object(now))
            if was.is_empty() || now.is_empty() || was.keys().any(|key| now.contains_key(key)) =>
        {
            edits.extend(
                was.keys()
                    .filter(|key| !now.contains_key(*key))
                    .map(|key| (ValueEdit::Remove, path.key(key))),
            );
            for (key, value) in now {
                match was.get(key) {
                    Some(old) => descend(old, value, &path.key(key), edits),
                    None => edits.push((ValueEdit::Add, path.key(key))),
                }
            }
        }
        (Value::Array(was), Value::Array(now)) => {
            let head = was.iter().zip(now).take_while(|(a, b)| same(a, b)).count();
            let tail = was[head..]
                .iter()
                .rev()
                .zip(now[head..].iter().rev())
                .take_while(|(a, b)| same(a, b))
                .count();
            let (old_end, new_end) = (was.len() - tail, now.len() - tail);
            let shared = old_end.min(new_end);
            (head..shared).for_each(|index| descend(&was[index], &now[index], &path.index(index), edits));
            edits.extend(
                (shared..old_end)
                    .rev()
                    .map(|index| (ValueEdit::Remove, path.index(index))),
            );
            edits.extend((shared..new_end).map(|index| (ValueEdit::Add, path.index(index))));
        }
        _ => edits.push((ValueEdit::Replace, path.clone())),
    }
}

/// For each item of `from`, the position of its counterpart in `to`: by name, else an equal one, else by position.
pub fn pairs(from: &[Value], to: &[Value]) -> Vec<Option<usize>> {
    if let (Some(_), Some(named)) = (by_name(from), by_name(to)) {
        return from
            .iter()
            .map(|item| named.get(item["name"].text()).copied())
            .collect();
    }
    let (mut found, mut is_taken) = (vec![None; from.len()], vec![false; to.len()]);
    let mut pass = |candidates: &dyn Fn(usize) -> std::ops::Range<usize>, fits: &dyn Fn(&Value, &Value) -> bool| {
        for (index, slot) in found.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
            *slot =
                candidates(index).find(|&other| other < to.len() && !is_taken[other] && fits(&from[index], &to[other]));
            slot.iter().for_each(|&other| is_taken[other] = true);
        }
    };
    pass(&|index| index..index + 1, &same);
    pass(&|_| 0..to.len().min(LONGEST_SEARCHED), &same);
    pass(&|index| index..index + 1, &|a, b| a.is_object() && b.is_object());
    found
}

fn by_name(items: &[Value]) -> Option<HashMap<&str, usize>> {
    let named = items
        .iter()
        .enumerate()
        .map(|(index, item)| Some((item["name"].as_str()?, index)));
    named
        .collect::<Option<HashMap<_, _>>>()
        .filter(|named| named.len() == items.len())
}

/// The path in `to` of a field of `from`, where items may have changed places. The second is whether it is there.
pub fn counterpart(path: &Path, mut from: &Value, mut to: &Value) -> (Path, bool) {
    let mut found = Path::default();
    for step in &path.0 {
        let other = match step {
            Step::Index(index) => pairs(from.items(), to.items())
                .get(*index)
                .copied()
                .flatten()
                .map(Step::Index),
            key => Some(key.clone()),
        };
        let other = other.unwrap_or(step.clone());
        (from, to) = (
            step.get(from).unwrap_or(&Value::Null),
            other.get(to).unwrap_or(&Value::Null),
        );
        found.0.push(other);
    }
    (found, !to.is_null())
}
