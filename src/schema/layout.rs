//! A place in a schema, for code that walks a value by itself, as a patch does.

use super::records::{MergeStrategy, Record, Type};
use crate::model::{Path, Step};

#[derive(Clone, Copy)]
pub enum TypeLayout {
    Record(&'static Record),
    /// With the type of its items.
    List(&'static Type),
    /// With the type of its values.
    Map(&'static Type),
    /// A scalar, or something that the tables do not describe.
    Opaque,
}

impl TypeLayout {
    fn of(holds: &'static Type) -> Self {
        match holds {
            Type::Record(record) => Self::Record(record),
            Type::List(item) => Self::List(item),
            Type::Map(entry) => Self::Map(entry),
            _ => Self::Opaque,
        }
    }

    pub fn field(self, key: &str) -> Self {
        match self {
            Self::Record(record) => record.field(key).map_or(Self::Opaque, |field| Self::of(&field.holds)),
            Self::Map(entry) => Self::of(entry),
            _ => Self::Opaque,
        }
    }

    pub fn item(self) -> Self {
        match self {
            Self::List(item) => Self::of(item),
            _ => Self::Opaque,
        }
    }

    pub fn at(self, path: &Path) -> Self {
        path.0.iter().fold(self, |layout, step| match step {
            Step::Key(key) => layout.field(key),
            Step::Index(_) => layout.item(),
        })
    }

    /// Whether it has a field, at any depth that a migration reaches, which the other lacks.
    pub fn has_more_than(self, other: Self) -> bool {
        self.has_more_within(other, 8)
    }

    fn has_more_within(self, other: Self, depth: usize) -> bool {
        match (self, other) {
            (Self::List(_), Self::List(_)) => self.item().has_more_within(other.item(), depth),
            (Self::Record(own), Self::Record(theirs)) if depth > 0 && !std::ptr::eq(own, theirs) => {
                let is_lost = |key| other.lacks(key) || self.field(key).has_more_within(other.field(key), depth - 1);
                own.fields().iter().any(|field| is_lost(field.name))
            }
            _ => false,
        }
    }

    /// Whether it is known to have no such field.
    pub fn lacks(self, key: &str) -> bool {
        matches!(self, Self::Record(record) if !record.is_open && record.field(key).is_none())
    }

    /// How a strategic merge patch treats one of its fields. None if no server has said.
    pub fn strategy(self, key: &str) -> Option<MergeStrategy> {
        match self {
            Self::Record(record) if !record.is_open => record.field(key).map(|field| field.strategy),
            _ => None,
        }
    }
}
