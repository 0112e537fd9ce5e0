//! What the API server knows of each kind: its scope, and its fields with their types and merge keys.
//! The facts are the tables in overlays/schema/, which the README there describes.

mod fault;
mod guess;
mod kinds;
mod layout;
mod records;
mod result;
mod tables;

use serde_json::Value;

pub use fault::is_directive;
pub use kinds::{built_in_kinds, has_kind, is_cluster_scoped};
pub use layout::TypeLayout;
pub use records::MergeStrategy;
pub use result::{is_sound, new_faults};

use crate::model::{Fields, Problem, Step, Version, field, group_and_version};
use crate::wording::type_of;
use fault::{Flaw, SchemaFault};
use records::{Record, Type};

/// The schema of one version of one kind.
#[derive(Clone, Copy)]
pub struct Schema {
    root: &'static Record,
    /// The release whose server described this very version. Without one, only types are known.
    release: Option<Version>,
}

/// What the schema finds in an object.
#[derive(Default)]
pub struct Review {
    /// The first field of the wrong type, or the first that an overlay reads if there is one.
    pub mistyped: Option<Problem>,
    pub unknown: Vec<Problem>,
}

/// Checks an object that is bound for a cluster of the `target` release.
pub fn review(object: &Value, target: Version) -> Review {
    let schema = Schema::of(object);
    let faults = schema.faults(object);
    let unread = || {
        faults
            .iter()
            .filter(|fault| !fault.may_pass)
            .find_map(|fault| as_mistyped(fault, object))
    };
    let mistyped = first_read(&faults, object).or_else(unread);
    let unknown = faults
        .iter()
        .filter_map(|fault| schema.as_unknown(fault, object, target))
        .collect();
    Review { mistyped, unknown }
}

impl Schema {
    /// A version that the tables lack gets the types of the newest one, and an unknown kind those of any metadata.
    pub fn new(api_version: &str, kind: &str) -> Self {
        let exact = kinds::exact(api_version, kind);
        let row = exact.or_else(|| kinds::newest(group_and_version(api_version).0, kind));
        let root = Record::named(row.map_or("Object", |row| row.record)).expect("the tables have every kind's record");
        Self {
            root,
            release: exact.and_then(|row| row.release),
        }
    }

    pub fn of(object: &Value) -> Self {
        let text = |key| field(object, key).map_or("", Fields::text);
        Self::new(text("apiVersion"), text("kind"))
    }

    /// The first field that an overlay reads and that has the wrong type.
    pub fn mistyped(self, object: &Value) -> Option<Problem> {
        first_read(&self.faults(object), object)
    }

    /// The same within `spec`.
    pub fn mistyped_in_spec(self, object: &Value) -> Option<Problem> {
        let mut faults = self.faults(object);
        faults.retain(|fault| is_within(fault, "spec"));
        first_read(&faults, object)
    }

    pub fn layout(self) -> TypeLayout {
        TypeLayout::Record(self.root)
    }

    fn faults(self, object: &Value) -> Vec<SchemaFault> {
        fault::find(self.root, object)
    }

    /// Whether a cluster of this release has no fields that the tables lack.
    fn is_complete_for(self, target: Version) -> bool {
        self.release.is_some_and(|release| target <= release)
    }

    fn as_unknown(self, fault: &SchemaFault, object: &Value, target: Version) -> Option<Problem> {
        let release = self.release?;
        let path = &fault.path;
        // An object with a directive is a patch, and SOPS takes its own key off again when it decrypts one.
        if fault.may_pass || fault.is_directive() || is_within(fault, "sops") {
            return None;
        }
        let record = match fault.flaw {
            Flaw::Unknown(record) => record,
            Flaw::Gone(gone) if target >= gone => {
                let message = format!(
                    "{path} is no longer a field in Kubernetes {}, {UNKNOWN_EFFECT}",
                    target.line()
                );
                return Some(Problem::new(message).at(path).help("remove it"));
            }
            _ => return None,
        };
        let name = record.short_name();
        let guess = guess::way_out(self.root, object, path);
        if self.is_complete_for(target) {
            let message = format!("{path} is not a field of {name}, {UNKNOWN_EFFECT}");
            let help = guess.unwrap_or_else(|| "remove it, or check its spelling and indentation".to_owned());
            return Some(Problem::new(message).at(path).help(help));
        }
        // A later release may have added it, so it takes a likely cause to speak up.
        let message = format!(
            "{path} is not a field of {name} up to Kubernetes {}, {LATER_EFFECT}",
            release.line()
        );
        Some(Problem::new(message).at(path).help(guess?))
    }
}

const UNKNOWN_EFFECT: &str = "so the API server refuses the object, or drops the field where validation is off";
const LATER_EFFECT: &str = "so unless a later release added it, the API server refuses the object";

fn is_within(fault: &SchemaFault, top_key: &str) -> bool {
    matches!(fault.path.0.first(), Some(Step::Key(key)) if key == top_key)
}

/// The metadata comes first, wherever it stands.
fn first_read(faults: &[SchemaFault], object: &Value) -> Option<Problem> {
    let in_metadata = faults.iter().filter(|fault| is_within(fault, "metadata"));
    in_metadata
        .chain(faults)
        .filter(|fault| fault.is_read)
        .find_map(|fault| as_mistyped(fault, object))
}

fn as_mistyped(fault: &SchemaFault, object: &Value) -> Option<Problem> {
    let Flaw::WrongType(needed) = fault.flaw else {
        return None;
    };
    let path = &fault.path;
    let value = path.get(object);
    let message = format!(
        "{path} must be {} but is {}, so the object is invalid",
        needed.described(),
        type_of(value)
    );
    Some(Problem::new(message).at(path).help(how_to_write(needed, value)))
}

fn how_to_write(needed: &Type, value: &Value) -> String {
    match (needed, value) {
        (Type::String, Value::Bool(_) | Value::Number(_)) => "put quotes around it".to_owned(),
        (Type::Int, Value::String(text)) if text.parse::<i64>().is_ok() => "remove its quotes".to_owned(),
        _ => format!("write it as {}, or remove it", needed.described()),
    }
}
