//! Judges the result of a change. It is not to blame for what was wrong with the object before.

use std::collections::HashSet;

use serde_json::Value;

use super::fault::{Flaw, SchemaFault};
use super::{Schema, guess, how_to_write};
use crate::engine::{Moves, Revision};
use crate::model::{Path, Problem, Step, Version, field};
use crate::wording::type_of;

/// The reasons to refuse `after` that did not hold before. `before` gives None for a new object, and is called only
/// if there are any. Without a `target` release, unknown fields pass.
pub fn new_faults<'a>(
    before: impl FnOnce() -> Option<Revision<'a>>,
    after: Revision,
    target: Option<Version>,
) -> Vec<Problem> {
    let schema = Schema::of(after.value);
    let mut faults = faults(schema, after.value);
    faults.retain(|fault| is_certain(fault, schema, target));
    if faults.is_empty() {
        return Vec::new();
    }
    let earlier = before()
        .map(|before| EarlierFaults::of(before, schema))
        .unwrap_or_default();
    faults.retain(|fault| !earlier.excuses(fault, after.moves));
    faults.iter().map(|fault| explain(fault, schema, after.value)).collect()
}

/// Whether there is nothing at all to say of the object, whatever it was before and whatever the cluster.
pub fn is_sound(object: &Value) -> bool {
    faults(Schema::of(object), object).is_empty()
}

/// The tables cannot say that an object needs one of two fields.
fn faults(schema: Schema, object: &Value) -> Vec<SchemaFault> {
    let mut faults = schema.faults(object);
    let metadata = field(object, "metadata").unwrap_or(&Value::Null);
    let is_given = |key| field(metadata, key).is_some_and(|name| !name.is_null() && name != "");
    if !is_given("name") && !is_given("generateName") {
        faults.push(SchemaFault {
            path: "metadata.name".into(),
            flaw: Flaw::Missing,
            is_read: true,
            may_pass: false,
        });
    }
    faults
}

fn is_certain(fault: &SchemaFault, schema: Schema, target: Option<Version>) -> bool {
    !fault.may_pass
        && match fault.flaw {
            Flaw::WrongType(_) => true,
            Flaw::Missing => schema.release.is_some(),
            Flaw::Unknown(_) => target.is_some_and(|target| schema.is_complete_for(target)),
            Flaw::Gone(gone) => target.is_some_and(|target| target >= gone),
        }
}

/// The fields that were at fault before. They have no indexes, as a change may shift the items of a list.
#[derive(Default)]
struct EarlierFaults {
    missing: HashSet<Path>,
    mistyped: HashSet<Path>,
    unknown: HashSet<Path>,
}

impl EarlierFaults {
    fn of(before: Revision, new_schema: Schema) -> Self {
        let spellings =
            |fault: &SchemaFault| [&fault.path, &before.moves.origin(&fault.path)].map(Path::without_indexes);
        let mut earlier = Self::default();
        for fault in Schema::of(before.value).faults(before.value) {
            match fault.flaw {
                Flaw::WrongType(_) if !fault.may_pass => earlier.mistyped.extend(spellings(&fault)),
                Flaw::Unknown(_) | Flaw::Gone(_) if !fault.may_pass => earlier.unknown.extend(spellings(&fault)),
                _ => {}
            }
        }
        // The tables mark required fields in current versions only, so an old version is held to the new one's.
        for fault in faults(new_schema, before.value) {
            if matches!(fault.flaw, Flaw::Missing) {
                earlier.missing.extend(spellings(&fault));
            }
        }
        earlier
    }

    /// Whether the field, or one that holds it, had the same flaw. Inside an unknown field it may have had any.
    fn excuses(&self, fault: &SchemaFault, moves: &Moves) -> bool {
        let alike = match fault.flaw {
            Flaw::Missing => &self.missing,
            Flaw::WrongType(_) => &self.mistyped,
            Flaw::Unknown(_) | Flaw::Gone(_) => &self.unknown,
        };
        let was_at_fault = |field: &[Step]| alike.contains(field) || self.unknown.contains(field);
        let spellings = [&fault.path, &moves.origin(&fault.path)].map(Path::without_indexes);
        spellings
            .iter()
            .any(|path| (1..=path.0.len()).any(|depth| was_at_fault(&path.0[..depth])))
    }
}

/// The message continues "the result would be invalid: ".
fn explain(fault: &SchemaFault, schema: Schema, object: &Value) -> Problem {
    let path = &fault.path;
    let value = path.get(object);
    let (message, help) = match fault.flaw {
        Flaw::WrongType(needed) => (
            format!("{path} must be {} but is {}", needed.described(), type_of(value)),
            how_to_write(needed, value),
        ),
        Flaw::Missing => {
            let state = if value.is_null() { "missing" } else { "empty" };
            let help = "give it a value; an edit that replaces a map or a list drops whatever it does not repeat";
            (format!("{path} is required but {state}"), help.to_owned())
        }
        Flaw::Gone(_) => (format!("{path} is no longer a field"), "leave it out".to_owned()),
        Flaw::Unknown(_) if fault.is_directive() => (
            format!("{path} is not a field"),
            "only the patch overlay's `strategicMerge` follows directives".to_owned(),
        ),
        Flaw::Unknown(record) => {
            let otherwise = || "leave it out, or if your cluster has it, run with `--skip unknown-field`".to_owned();
            let help = guess::way_out(schema.root, object, path).unwrap_or_else(otherwise);
            (format!("{path} is not a field of {}", record.short_name()), help)
        }
    };
    // An index says little where a patch has put new items first.
    let message = match item_name(path, object).filter(|name| !name.is_empty()) {
        Some(name) => format!("{message}, in the item named {name}"),
        None => message,
    };
    Problem::new(message).at(path).help(help)
}

/// The name of the innermost list item on the path.
fn item_name<'v>(path: &Path, object: &'v Value) -> Option<&'v str> {
    let item = path.0.iter().rposition(|step| matches!(step, Step::Index(_)))?;
    Path(path.0[..=item].to_vec()).get(object)["name"].as_str()
}
