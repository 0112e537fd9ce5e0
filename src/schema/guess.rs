//! Where an unknown field probably belongs: on another level of its object, or under a near spelling.

use serde_json::Value;

use super::fault::fits;
use super::layout::TypeLayout;
use super::records::{Record, RecordField, Type};
use crate::model::{Path, Step, field};

/// How many levels up and down a field may have strayed.
const MOST_LEVELS: usize = 3;

/// A map of the object that has a record, or that would have if it were there.
struct Level<'v> {
    path: Path,
    record: &'static Record,
    value: &'v Value,
}

/// The help for the unknown field at `path`, if there is a likely cause.
pub fn way_out(root: &'static Record, object: &Value, path: &Path) -> Option<String> {
    let Some(Step::Key(key)) = path.0.last() else {
        return None;
    };
    let value = path.get(object);
    let levels = levels_above(root, object, path);
    let own = levels.last()?;

    if let Some(meant) = own
        .record
        .fields()
        .iter()
        .find(|field| differs_only_in_style(key, field.name))
    {
        return Some(format!("did you mean `{}`?", meant.name));
    }
    if let Some(relative) = own.record.relative_with(key) {
        return Some(match relative.short_name() {
            name if name == own.record.short_name() => {
                "it belongs to another version of this API; convert it".to_owned()
            }
            name => format!("it belongs to a {name}; convert it, or remove it"),
        });
    }
    if let Some(map) = map_left_empty(own, value) {
        return Some(format!("it probably belongs in {}; indent it", own.path.key(map.name)));
    }
    if let Some(help) = other_level(&levels, key, value) {
        return Some(help);
    }
    if let Some(meant) = near_spelling(own.record, key) {
        return Some(format!("did you mean `{meant}`?"));
    }
    let maps: Vec<String> = maps_for_entry(own, key, value)
        .map(|map| own.path.key(map.name).to_string())
        .collect();
    (!maps.is_empty()).then(|| format!("it probably belongs in {}", maps.join(" or ")))
}

/// The records on the way to the field, outermost first.
fn levels_above<'v>(root: &'static Record, object: &'v Value, path: &Path) -> Vec<Level<'v>> {
    let mut levels = Vec::new();
    let mut layout = TypeLayout::Record(root);
    let mut value = object;
    for (depth, step) in path.0.iter().enumerate() {
        if let TypeLayout::Record(record) = layout {
            levels.push(Level {
                path: Path(path.0[..depth].to_vec()),
                record,
                value,
            });
        }
        layout = match step {
            Step::Key(key) => layout.field(key),
            Step::Index(_) => layout.item(),
        };
        value = step.get(value).unwrap_or(&Value::Null);
    }
    levels
}

/// As `hostnetwork` and `host_network` differ from `hostNetwork`.
fn differs_only_in_style(written: &str, name: &str) -> bool {
    let letters = written.bytes().filter(|byte| !matches!(byte, b'_' | b'-'));
    letters
        .map(|byte| byte.to_ascii_lowercase())
        .eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
}

fn near_spelling(record: &'static Record, written: &str) -> Option<&'static str> {
    let most_slips = if written.len() < 6 { 1 } else { 2 };
    let names = record.fields().iter().map(|field| field.name);
    let of_like_length = names.filter(|name| name.len().abs_diff(written.len()) <= most_slips);
    let slips = |name: &str| strsim::osa_distance(&name.to_lowercase(), &written.to_lowercase());
    of_like_length
        .filter(|name| slips(name) <= most_slips)
        .min_by_key(|name| slips(name))
}

/// The record's maps, such as `labels`, that could hold the value.
fn maps_for(record: &'static Record, value: &Value) -> impl Iterator<Item = &'static RecordField> {
    record
        .fields()
        .iter()
        .filter(|field| matches!(&field.holds, Type::Map(entry) if fits(entry, value)))
}

/// Entries that are not indented leave their map null.
fn map_left_empty(own: &Level, value: &Value) -> Option<&'static RecordField> {
    maps_for(own.record, value).find(|map| field(own.value, map.name).is_some_and(Value::is_null))
}

/// A selector written as a Service's is, a resource beside the limits, or a key that only a label or an annotation has.
fn maps_for_entry(own: &Level, key: &str, value: &Value) -> impl Iterator<Item = &'static RecordField> {
    maps_for(own.record, value).filter(move |map| match map.name {
        "matchLabels" => true,
        "limits" | "requests" => matches!(key, "cpu" | "memory" | "storage" | "ephemeral-storage"),
        name => key.contains(['.', '/']) && field(own.value, name).is_some(),
    })
}

/// The nearest level that has such a field. Of equally near ones, one that the object has.
fn other_level(levels: &[Level], key: &str, value: &Value) -> Option<String> {
    let own = levels.last()?;
    let mut homes = Vec::new();
    for (up, level) in levels.iter().rev().enumerate().take(MOST_LEVELS + 1) {
        find_homes(level, up, key, value, &mut homes);
    }
    // Off the field's own branch, a map that is absent or that has the key already is more likely a coincidence,
    // unless it has the name of the field's own map, as a pod's and a container's `securityContext` do.
    homes.retain(|home| {
        let is_likely = home.path.overlaps(&own.path) || home.path.0.last() == own.path.0.last();
        is_likely || !(home.is_absent || home.is_taken)
    });
    let home = homes.into_iter().min_by_key(|home| (home.distance, home.is_absent))?;
    let place = if home.path.is_root() {
        "the top level".to_owned()
    } else {
        home.path.to_string()
    };
    let action = if home.is_taken {
        ", which has it already; keep only one"
    } else {
        "; move it there"
    };
    Some(format!("it probably belongs in {place}{action}"))
}

/// A map in which the field would be valid.
struct LikelyParent {
    path: Path,
    distance: usize,
    /// Whether the object lacks the map.
    is_absent: bool,
    /// Whether the map has the key already.
    is_taken: bool,
}

/// Looks at the level and below it: through what the object has, and then into one map that it lacks.
/// The first item stands for a list.
fn find_homes(level: &Level, distance: usize, key: &str, value: &Value, homes: &mut Vec<LikelyParent>) {
    let is_absent = level.value.is_null();
    if level.record.field(key).is_some_and(|field| fits(&field.holds, value)) {
        let is_taken = field(level.value, key).is_some();
        homes.push(LikelyParent {
            path: level.path.clone(),
            distance,
            is_absent,
            is_taken,
        });
    }
    if is_absent || distance == MOST_LEVELS {
        return;
    }
    for inner in level.record.fields() {
        let held = field(level.value, inner.name).unwrap_or(&Value::Null);
        let below = match (&inner.holds, held.get(0)) {
            (Type::Record(record), _) => Level {
                path: level.path.at(inner.name),
                record,
                value: held,
            },
            (Type::List(item), Some(first)) => {
                let Type::Record(record) = **item else { continue };
                Level {
                    path: level.path.at(inner.name).index(0),
                    record,
                    value: first,
                }
            }
            _ => continue,
        };
        find_homes(&below, distance + 1, key, value, homes);
    }
}
