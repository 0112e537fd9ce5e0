//! A JSON Patch: RFC 6902, one operation at a time, so that an error can name its field and comments follow a `move`.

use std::slice;

use json_patch::jsonptr::{Pointer, PointerBuf};
use json_patch::{PatchErrorKind, PatchOperation};
use serde::Deserialize;
use serde_json::Value;

use super::size;
use super::wording::mismatch;
use crate::engine::Draft;
use crate::model::{Path, Problem, Step};
use crate::secrets::fields::holds_secret;
use crate::wording::{did_you_mean, type_of};

/// Each operation with the member that it needs besides `path`.
const OPERATIONS: [(&str, Option<&str>); 6] = [
    ("add", Some("value")),
    ("remove", None),
    ("replace", Some("value")),
    ("move", Some("from")),
    ("copy", Some("from")),
    ("test", Some("value")),
];

/// The operations, each with its name.
pub struct Operations(Vec<(&'static str, PatchOperation)>);

impl Operations {
    /// The problem's message continues a sentence that starts with its field.
    pub fn read(given: &[Value]) -> Result<Self, Problem> {
        let operations = given
            .iter()
            .enumerate()
            .map(|(index, value)| read(&Path::default().index(index), value));
        operations.collect::<Result<_, _>>().map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn apply(&self, draft: &mut Draft) -> Result<(), Problem> {
        let mut copied = 0;
        for (index, (name, operation)) in self.0.iter().enumerate() {
            if let PatchOperation::Copy(copy) = operation {
                copied += draft.value.pointer(copy.from.as_str()).map_or(0, size::nodes);
            }
            let outcome = if copied > size::MAX_NODES || is_too_deep(operation, &draft.value) {
                Err(Problem::new("the object would grow beyond the limits of size or depth").help("copy less"))
            } else {
                perform(operation, draft).map_err(|kind| explain(operation, &kind, &draft.value))
            };
            if let Err(problem) = outcome {
                let which = format!("jsonPatch[{index}] ({name} {})", operation.path());
                let message = format!("{which} fails, so none of the patch is applied: {}", problem.message);
                return Err(Problem { message, ..problem });
            }
        }
        Ok(())
    }

    /// The fields that the patch adds or replaces, if the object has them all with those values.
    pub fn traces(&self, object: &Value) -> Vec<Path> {
        let written = self.0.iter().filter_map(|(_, operation)| match operation {
            PatchOperation::Add(add) => Some((&add.path, &add.value)),
            PatchOperation::Replace(replace) => Some((&replace.path, &replace.value)),
            _ => None,
        });
        let trace = |(pointer, value): (&PointerBuf, &Value)| {
            resolve(pointer, object).ok().filter(|path| path.get(object) == value)
        };
        written.map(trace).collect::<Option<_>>().unwrap_or_default()
    }
}

fn read(at: &Path, given: &Value) -> Result<(&'static str, PatchOperation), Problem> {
    let Some(name) = given["op"].as_str() else {
        return Err(Problem::new("has no `op`")
            .at(at)
            .help("write it like `{op: add, path: /spec/replicas, value: 2}`"));
    };
    let Some(&(name, member)) = OPERATIONS.iter().find(|(known, _)| *known == name) else {
        let help = did_you_mean(name, OPERATIONS.map(|(known, _)| known));
        return Err(Problem::new(format!("cannot be `{name}`")).at(at.at("op")).help(help));
    };
    for member in ["path"].into_iter().chain(member) {
        let Some(value) = given.get(member) else {
            return Err(Problem::new(format!("has no `{member}`"))
                .at(at)
                .help(format!("`{name}` needs one")));
        };
        if member != "value" && value.as_str().is_none_or(|text| Pointer::parse(text).is_err()) {
            let help = "write it like `/spec/ports/0`; within a key, `/` is `~1` and `~` is `~0`";
            return Err(Problem::new("is not a JSON Pointer").at(at.key(member)).help(help));
        }
    }
    let operation =
        PatchOperation::deserialize(given).map_err(|error| Problem::new(format!("is wrong: {error}")).at(at))?;
    Ok((name, operation))
}

fn is_too_deep(operation: &PatchOperation, object: &Value) -> bool {
    let placed = match operation {
        PatchOperation::Add(add) => Some(&add.value),
        PatchOperation::Replace(replace) => Some(&replace.value),
        _ => source(operation).and_then(|from| object.pointer(from.as_str())),
    };
    placed.is_some_and(|value| operation.path().count() + size::depth(value) > size::MAX_DEPTH)
}

fn source(operation: &PatchOperation) -> Option<&Pointer> {
    match operation {
        PatchOperation::Move(operation) => Some(&operation.from),
        PatchOperation::Copy(operation) => Some(&operation.from),
        _ => None,
    }
}

fn perform(operation: &PatchOperation, draft: &mut Draft) -> Result<(), PatchErrorKind> {
    let run =
        |value: &mut Value| json_patch::patch_unsafe(value, slice::from_ref(operation)).map_err(|error| error.kind);
    match operation {
        // The crate would move the map's last key into the gap.
        PatchOperation::Remove(remove) => {
            let removed = resolve(&remove.path, &draft.value)
                .ok()
                .and_then(|path| draft.remove(path));
            removed.map(drop).ok_or(PatchErrorKind::InvalidPointer)
        }
        PatchOperation::Move(relocation) if relocation.from != relocation.path => {
            let mut result = draft.value.clone();
            run(&mut result)?;
            let is_relocated = match (
                resolve(&relocation.from, &draft.value),
                resolve(&relocation.path, &result),
            ) {
                (Ok(from), Ok(to)) if matches!(to.0.last(), Some(Step::Key(_))) => draft.relocate(from, to).is_ok(),
                _ => false,
            };
            if !is_relocated {
                draft.value = result;
            }
            Ok(())
        }
        _ => run(&mut draft.value),
    }
}

/// The field that a pointer names, or else the deepest one on the way and the token that is missing there.
fn resolve(pointer: &Pointer, object: &Value) -> Result<Path, (Path, String)> {
    let (mut path, mut value) = (Path::default(), object);
    for token in pointer.tokens() {
        let token = token.decoded();
        let index = token
            .parse::<usize>()
            .ok()
            .filter(|index| value.is_array() && index.to_string() == token);
        let step = index.map_or_else(|| Step::key(&token), Step::Index);
        let Some(next) = step.get(value) else {
            return Err((path, token.into_owned()));
        };
        path.0.push(step);
        value = next;
    }
    Ok(path)
}

fn explain(operation: &PatchOperation, kind: &PatchErrorKind, object: &Value) -> Problem {
    let missing_source = source(operation).and_then(|from| resolve(from, object).err());
    match (
        missing_source.map_or_else(|| resolve(operation.path(), object), Err),
        operation,
    ) {
        _ if matches!(kind, PatchErrorKind::CannotMoveInsideItself) => {
            Problem::new(kind.to_string()).help("move it to a key beside it first")
        }
        (Ok(field), PatchOperation::Test(test)) => {
            let problem = format!(
                "{field} {}",
                mismatch(field.find(object), &test.value, holds_secret(object))
            );
            Problem::new(problem)
                .at(field)
                .help("check that the patch is meant for this object, or narrow its target")
        }
        (Ok(field), _) => Problem::new(kind.to_string()).at(field).help("correct the path"),
        (Err((parent, token)), _) => {
            let name = if parent.is_root() {
                "the object".to_owned()
            } else {
                parent.to_string()
            };
            let (problem, help) = match parent.get(object) {
                Value::Object(_) => (
                    format!("has no key `{token}`"),
                    "correct the path, or `add` the missing key first; a `/` within a key is `~1`",
                ),
                Value::Array(items) => (
                    format!("has no item `{token}`, as its length is {}", items.len()),
                    "count items from 0; `add` takes `-` for the end",
                ),
                other => (
                    format!("is {}, so it has no `{token}`", type_of(other)),
                    "correct the path",
                ),
            };
            Problem::new(format!("{name} {problem}")).at(parent).help(help)
        }
    }
}
