//! A JSON patch after a fix of its object. An operation keeps its form if another path or value is all it needs.

use std::sync::Arc;

use serde_json::{Value, json};

use super::fix::{BuiltFix, Stage};
use super::subject::TouchedObject;
use crate::engine::Moves;
use crate::model::{Fields, Path, Step, same};
use crate::sources::difference::{self, ValueEdit};
use crate::sources::kustomize::build::operation::{apply, path_in, pointer};

pub fn carried(operations: &[Value], subject: &TouchedObject, fix: &BuiltFix, is_alone: bool) -> (Value, Moves) {
    if stays(operations, subject, fix) {
        return (operations.into(), Moves::default());
    }
    let mut old = subject.rewrite.before.clone();
    let mut before = fix.at(&old);
    let mut now = subject.now.clone();
    let mut carried = Vec::new();
    let mut hints = Moves::default();
    for (index, operation) in operations.iter().enumerate() {
        let next = Arc::new(apply((*old).clone(), operation).unwrap_or_default());
        let after = fix.at(&next);
        let mut moved = operation.clone();
        move_pointer(&mut moved, "from", &old, &before);
        move_pointer(
            &mut moved,
            "path",
            &old,
            if operation["op"] == "remove" { &before } else { &after },
        );
        let old_path = path_in(&old, operation["path"].text()).unwrap_or_default();
        old = next;
        let result = apply(now.clone(), &moved);
        let goal = after.goal(result.as_ref().unwrap_or(&now));
        let path = path_in(&now, moved["path"].text()).unwrap_or_default();
        // So that the comments inside its value follow their fields.
        for (to, from) in after.relocation.hints().below(&path) {
            if *to != path && from.starts_with(&old_path) {
                hints.insert(in_value(carried.len(), to, &path), in_value(index, from, &old_path));
            }
        }
        let is_last = subject.is_last && is_alone && index + 1 == operations.len();
        // What the operation is not to blame for falls to the last one.
        let can_stay = |result: &Value| {
            let differences = difference::between(result, &goal);
            let is_involved =
                is_last || moved != *operation || differences.iter().any(|(_, other)| other.overlaps(&path));
            differences.is_empty() || !is_involved || result["kind"] != goal["kind"]
        };
        match result.filter(can_stay) {
            Some(result) => {
                carried.push(moved);
                now = result;
            }
            None => {
                carried.extend(replacements(&goal, &now, moved, &path));
                now = Arc::unwrap_or_clone(goal);
            }
        }
        before = after;
    }
    (carried.into(), hints)
}

/// Whether the patch as it is leads to the goal. That spares working out a goal for each of its operations.
fn stays(operations: &[Value], subject: &TouchedObject, fix: &BuiltFix) -> bool {
    let result = operations.iter().try_fold(subject.now.clone(), apply);
    result.is_some_and(|result| same(&result, &fix.at(&subject.rewrite.after).goal(&result)))
}

/// Where a field of the object stands in the patch, given the operation that writes the value at `written`.
fn in_value(operation: usize, field: &Path, written: &Path) -> Path {
    Path::default()
        .index(operation)
        .at("value")
        .join(&field.0[written.0.len()..])
}

fn move_pointer(operation: &mut Value, key: &'static str, object: &Value, stage: &Stage) {
    let Some(old) = operation[key].as_str().and_then(|text| path_in(object, text)) else {
        return;
    };
    let Some(new) = stage
        .relocation
        .places_of(&old)
        .into_iter()
        .next()
        .filter(|new| *new != old)
    else {
        return;
    };
    let text = spelt(&new, operation[key].text().ends_with("/-"));
    Path::from(key).put(operation, text.into());
}

fn spelt(path: &Path, is_appended: bool) -> String {
    match path.split_last() {
        Some((list, _)) if is_appended => format!("{}/-", pointer(&list)),
        _ => pointer(path),
    }
}

/// The operations that take the place of one that does not lead to the goal.
fn replacements(goal: &Value, now: &Value, mut operation: Value, path: &Path) -> Vec<Value> {
    let mut operations = Vec::new();
    let mut now = now.clone();
    if let (Some(slot), Some(value)) = (operation.get_mut("value"), path.find(goal)) {
        slot.clone_from(value);
        let is_done_there = |result: &Value| {
            !difference::between(result, goal)
                .iter()
                .any(|(_, other)| is_near(other, path))
        };
        if let Some(result) = apply(now.clone(), &operation).filter(is_done_there) {
            operations.push(operation);
            now = result;
        }
    }
    operations.extend(between(&now, goal));
    operations
}

pub fn between(old: &Value, new: &Value) -> Vec<Value> {
    let operation = |(action, path): (ValueEdit, Path)| {
        let is_last =
            matches!(path.split_last(), Some((list, Step::Index(index))) if *index + 1 == list.get(new).items().len());
        match action {
            ValueEdit::Remove => json!({"op": "remove", "path": pointer(&path)}),
            ValueEdit::Add => json!({"op": "add", "path": spelt(&path, is_last), "value": path.get(new)}),
            ValueEdit::Replace => json!({"op": "replace", "path": pointer(&path), "value": path.get(new)}),
        }
    };
    difference::between(old, new).into_iter().map(operation).collect()
}

/// A neighbour counts, as a port's `name` and `number` take each other's place, and an item shifts those after it.
fn is_near(other: &Path, path: &Path) -> bool {
    let parent = path.split_last().map(|(parent, _)| parent).unwrap_or_default();
    other.overlaps(path) || (parent.0.len() > 1 && other.starts_with(&parent))
}
