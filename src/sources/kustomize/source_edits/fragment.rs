//! A strategic merge patch after a fix of its object.

use serde_json::{Value, json};

use super::fix::BuiltFix;
use super::subject::TouchedObject;
use crate::engine::Moves;
use crate::model::{Fields, Path, same};
use crate::patch::strategic::DIRECTIVE;
use crate::sources::difference;
use crate::sources::kustomize::build::facts::MergeKeys;
use crate::sources::kustomize::build::strategic::{self, TEXT_MAPS, is_same_item};

pub fn carried(old: &Value, entry: &Value, subject: &TouchedObject, fix: &BuiltFix, is_alone: bool) -> (Value, Moves) {
    let stage = fix.at(&subject.rewrite.after);
    // A field that the patch deletes is only in the state before it.
    let deletes = |from: &Path| from.find(old).is_some_and(Value::is_null);
    let relocation = stage
        .relocation
        .clone()
        .with(&fix.at(&subject.rewrite.before).relocation, deletes);
    let mut patch = relocation.apply(old);
    drop_leftovers(&mut patch, old, &subject.rewrite.before, subject.now);
    let result = strategic::apply(subject.now, &patch, entry);
    let goal = stage.goal(&result);
    // What no patch is to blame for falls to the last, unless that serves other objects too.
    let is_its_own = |(_, path): &(_, Path)| path.0.len() > 1 && difference::counterpart(path, &result, &patch).1;
    let is_involved = !same(&patch, old)
        || difference::between(&result, &goal).iter().any(is_its_own)
        || replaces_a_list(&patch, &result, &goal);
    if (is_involved || (subject.is_last && is_alone)) && result.is_object() && goal["kind"] == result["kind"] {
        mend(&mut patch, subject.now, &result, &goal, MergeKeys::of(subject.now));
        drop_unsafe_deletions(&mut patch, old);
    }
    (patch, relocation.hints())
}

fn replaces_a_list(patch: &Value, result: &Value, goal: &Value) -> bool {
    patch.fields().any(|(key, inner)| match inner {
        Value::Array(_) => !same(&result[key], &goal[key]),
        _ => replaces_a_list(inner, &result[key], &goal[key]),
    })
}

/// Most forms of patch cannot delete a label or annotation, but set it to the text `null`.
fn drop_unsafe_deletions(patch: &mut Value, old: &Value) {
    for map in TEXT_MAPS.map(Path::from) {
        let Some(field) = map.find_mut(patch) else { continue };
        if let Value::Object(pairs) = field {
            pairs.retain(|key, value| !value.is_null() || map.get(old).get(key).is_some_and(Value::is_null));
        }
        if field.fields().next().is_none() && map.find(old) != Some(field) {
            map.remove(patch);
        }
    }
}

/// Drops each map that a move has emptied, and each order to delete a field that is no longer there.
fn drop_leftovers(patch: &mut Value, old: &Value, was: &Value, now: &Value) {
    let Some(fields) = patch.as_object_mut() else { return };
    fields.retain(|key, inner| {
        drop_leftovers(inner, &old[key], &was[key], &now[key]);
        let is_emptied = *inner == json!({}) && old[key] != json!({});
        !(is_emptied || (inner.is_null() && !was[key].is_null() && now[key].is_null()))
    });
}

/// Edits a map of the patch, which makes `result` of `before`, to make `goal` of it.
fn mend(patch: &mut Value, before: &Value, result: &Value, goal: &Value, keys: MergeKeys) {
    if !patch.is_object() {
        *patch = json!({});
    }
    let before = if patch[DIRECTIVE] == "replace" {
        &Value::Null
    } else {
        before
    };
    let Some(patch) = patch.as_object_mut() else { return };
    for (key, _) in result.fields().filter(|(key, _)| goal.get(key).is_none()) {
        match before.get(key) {
            Some(_) => patch.insert(key.clone(), Value::Null),
            None => patch.shift_remove(key),
        };
    }
    for (key, wanted) in goal.fields().filter(|(key, wanted)| !same(&result[key], wanted)) {
        let field = patch.entry(key).or_insert(Value::Null);
        match (&result[key], wanted, keys.get(key)) {
            (Value::Object(_), Value::Object(_), _) => {
                mend(field, &before[key], &result[key], wanted, keys.inside(key))
            }
            (Value::Array(result), Value::Array(wanted), Some(merge_key)) => {
                let lists = [before[key].items(), result, wanted];
                *field = mended_items(field.items().to_vec(), lists, merge_key, keys.inside(key)).into();
            }
            _ => field.clone_from(wanted),
        }
        if *field == json!({}) && before[key].is_object() {
            patch.shift_remove(key);
        }
    }
}

fn mended_items(
    mut patch: Vec<Value>,
    [before, result, goal]: [&[Value]; 3],
    key: &str,
    keys: MergeKeys,
) -> Vec<Value> {
    let position_of = |items: &[Value], item: &Value| items.iter().position(|other| is_same_item(other, item, key));
    for gone in result.iter().filter(|item| position_of(goal, item).is_none()) {
        patch.retain(|item| !is_same_item(item, gone, key));
        if position_of(before, gone).is_some() {
            patch.push(json!({key: gone[key], DIRECTIVE: "delete"}));
        }
    }
    for wanted in goal {
        match position_of(result, wanted).map(|position| &result[position]) {
            Some(made) if same(made, wanted) => {}
            Some(made) => {
                let position = position_of(&patch, wanted).unwrap_or_else(|| {
                    patch.push(json!({key: wanted[key]}));
                    patch.len() - 1
                });
                let earlier = position_of(before, wanted).map_or(&Value::Null, |position| &before[position]);
                mend(&mut patch[position], earlier, made, wanted, keys);
            }
            None => patch.push(wanted.clone()),
        }
    }
    patch
}
