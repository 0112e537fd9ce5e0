//! One walk over a value beside its type. A path is built only once a fault is found.

use serde_json::{Map, Value};

use super::records::{Record, RecordField, Type};
use crate::engine::is_host_annotation;
use crate::model::{Path, Step, Version, is_placeholder, is_whole_placeholder};

#[derive(Clone, Copy)]
pub enum Flaw {
    /// With the type that it must have.
    WrongType(&'static Type),
    /// With the record that lacks it.
    Unknown(&'static Record),
    /// Only older releases have it. With the first that is known not to.
    Gone(Version),
    /// Absent, null or empty.
    Missing,
}

pub struct SchemaFault {
    pub path: Path,
    pub flaw: Flaw,
    /// Whether an overlay reads the field.
    pub is_read: bool,
    /// Whether the server may take it all the same: it is a null, or a placeholder that a later step fills in.
    pub may_pass: bool,
}

impl SchemaFault {
    pub fn is_directive(&self) -> bool {
        matches!(self.path.0.last(), Some(Step::Key(key)) if is_directive(key))
    }
}

/// Whether the value itself has this type, whatever is inside it.
pub fn fits(holds: &Type, value: &Value) -> bool {
    match (holds, value) {
        (Type::Any, _) | (_, Value::Null) => true,
        (Type::String | Type::IntOrString | Type::Quantity, Value::String(_)) => true,
        (Type::Bool, Value::Bool(_)) | (Type::Number | Type::Quantity, Value::Number(_)) => true,
        (Type::Int | Type::IntOrString, Value::Number(number)) => number.is_i64(),
        (Type::Int | Type::Bool, Value::String(text)) => is_placeholder(text),
        (Type::List(_), Value::Array(_)) | (Type::Map(_) | Type::Record(_), Value::Object(_)) => true,
        _ => false,
    }
}

/// In the order of the text.
pub fn find(record: &'static Record, value: &Value) -> Vec<SchemaFault> {
    let mut walk = SchemaWalk { faults: Vec::new() };
    if let Value::Object(map) = value {
        walk.record(record, map);
    }
    walk.faults.iter_mut().for_each(|fault| fault.path.0.reverse());
    walk.faults
}

/// Paths grow on the way back up, so they are inside out until the walk ends.
struct SchemaWalk {
    faults: Vec<SchemaFault>,
}

impl SchemaWalk {
    fn report(&mut self, flaw: Flaw, may_pass: bool) {
        self.faults.push(SchemaFault {
            path: Path::default(),
            flaw,
            is_read: true,
            may_pass,
        });
    }

    /// Runs the check, and puts what it finds below the step.
    fn below(&mut self, step: impl Fn() -> Step, is_read: bool, check: impl FnOnce(&mut Self)) {
        let known = self.faults.len();
        check(self);
        for fault in &mut self.faults[known..] {
            fault.path.0.push(step());
            fault.is_read &= is_read;
        }
    }

    fn value(&mut self, holds: &'static Type, value: &Value) {
        match (holds, value) {
            (Type::List(item), Value::Array(items)) => self.list(item, items),
            (Type::Map(entry), Value::Object(map)) => self.map(entry, map),
            (Type::Record(record), Value::Object(map)) => self.record(record, map),
            _ if fits(holds, value) => {}
            _ => self.report(Flaw::WrongType(holds), value.as_str().is_some_and(is_whole_placeholder)),
        }
    }

    fn list(&mut self, holds: &'static Type, items: &[Value]) {
        for (index, item) in items.iter().enumerate() {
            self.below(|| Step::Index(index), true, |walk| walk.item(holds, item));
        }
    }

    /// The server reads a null item as an empty one.
    fn item(&mut self, holds: &'static Type, item: &Value) {
        match (holds, item) {
            (Type::Record(record), Value::Null) => {
                self.report(Flaw::WrongType(holds), true);
                self.record(record, &Map::new());
            }
            (Type::Map(_) | Type::String, Value::Null) => self.report(Flaw::WrongType(holds), true),
            _ => self.value(holds, item),
        }
    }

    fn map(&mut self, holds: &'static Type, map: &Map<String, Value>) {
        for (key, value) in map {
            // A host takes its own annotations off again, and may write one as a number.
            if !(value.is_u64() && is_host_annotation(key)) {
                self.below(|| Step::key(key), true, |walk| walk.value(holds, value));
            }
        }
    }

    fn record(&mut self, record: &'static Record, map: &Map<String, Value>) {
        let mut required_count = 0;
        for (key, value) in map {
            match record.field(key) {
                Some(field) => {
                    required_count += usize::from(field.is_required && !is_empty(value));
                    self.field(field, value);
                }
                None if record.is_open => {}
                None => self.unknown(record, key, value),
            }
        }
        if required_count < record.required_count() {
            self.missing(record, map);
        }
    }

    fn field(&mut self, field: &'static RecordField, value: &Value) {
        let check = |walk: &mut Self| {
            if let Some(release) = field.gone {
                walk.report(Flaw::Gone(release), value.is_null());
            }
            walk.value(&field.holds, value);
        };
        self.below(|| Step::Key(field.name.into()), field.is_read, check);
    }

    fn unknown(&mut self, record: &'static Record, key: &str, value: &Value) {
        // `kubectl apply` leaves a null out, and charts render them.
        let may_pass = value.is_null() || (is_placeholder(key) && !is_directive(key));
        self.below(
            || Step::key(key),
            true,
            |walk| walk.report(Flaw::Unknown(record), may_pass),
        );
        // A conversion reads the fields of both sides.
        if let Some(field) = record.relative_with(key).and_then(|relative| relative.field(key)) {
            let known = self.faults.len();
            self.field(field, value);
            let inner = self.faults.split_off(known);
            self.faults.extend(
                inner
                    .into_iter()
                    .filter(|fault| matches!(fault.flaw, Flaw::WrongType(_))),
            );
        }
    }

    fn missing(&mut self, record: &'static Record, map: &Map<String, Value>) {
        for field in record.fields().iter().filter(|field| field.is_required) {
            if map.get(field.name).is_none_or(is_empty) {
                self.below(
                    || Step::Key(field.name.into()),
                    true,
                    |walk| walk.report(Flaw::Missing, false),
                );
            }
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// A key by which a strategic merge patch gives an order.
pub fn is_directive(key: &str) -> bool {
    matches!(key, "$patch" | "$retainKeys")
        || key.starts_with("$setElementOrder/")
        || key.starts_with("$deleteFromPrimitiveList/")
}
