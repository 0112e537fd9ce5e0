//! The tables' records and their fields. A record's line is parsed when a run first looks inside it.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::tables;
use crate::model::Version;

pub enum Type {
    Any,
    Bool,
    Int,
    Number,
    String,
    IntOrString,
    Quantity,
    List(Box<Type>),
    /// Keys of the user's choosing.
    Map(Box<Type>),
    Record(&'static Record),
}

/// What a strategic merge patch does with a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeStrategy {
    /// A map merges, and a list is replaced.
    Plain,
    /// Items merge with those that have the same value in this field.
    ByKey(&'static str),
    /// Scalars join those that the list has.
    Set,
    /// Even a map is replaced.
    Replace,
}

pub struct RecordField {
    pub name: &'static str,
    pub holds: Type,
    pub strategy: MergeStrategy,
    pub is_required: bool,
    /// Whether an overlay depends on its type.
    pub is_read: bool,
    /// The first release that is known to lack it.
    pub gone: Option<Version>,
}

pub struct Record {
    /// As in `apps.v1.Deployment`.
    name: &'static str,
    /// Whether it has other fields than those listed.
    pub is_open: bool,
    line: &'static str,
    parsed: OnceLock<RecordFields>,
    relatives: OnceLock<Vec<&'static Record>>,
}

struct RecordFields {
    fields: Vec<RecordField>,
    required_count: usize,
}

static RECORDS: LazyLock<HashMap<&str, Record>> = LazyLock::new(|| {
    let record = |(word, rest): (&str, &'static str)| {
        let (name, line) = rest.split_once(' ').unwrap_or((rest, ""));
        let is_open = word == "open";
        (
            name,
            Record {
                name,
                is_open,
                line,
                parsed: OnceLock::new(),
                relatives: OnceLock::new(),
            },
        )
    };
    tables::record_lines().map(record).collect()
});

static READ: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| tables::read_lines().collect());

impl Record {
    pub fn named(name: &str) -> Option<&'static Self> {
        RECORDS.get(name)
    }

    /// Without the group and version.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn fields(&self) -> &[RecordField] {
        &self.parsed().fields
    }

    pub fn field(&self, name: &str) -> Option<&RecordField> {
        self.fields().iter().find(|field| field.name == name)
    }

    pub fn required_count(&self) -> usize {
        self.parsed().required_count
    }

    /// A record that has the field, and that this one is converted from or to: another version of it, as in a
    /// half-migrated Ingress, or a Deployment's spec for a DaemonSet's.
    pub fn relative_with(&self, field: &str) -> Option<&'static Record> {
        let relatives = self.relatives.get_or_init(|| {
            let is_relative = |other: &&Record| other.name != self.name && other.family() == self.family();
            let mut relatives: Vec<&Record> = RECORDS.values().filter(is_relative).collect();
            relatives.sort_by_key(|record| record.name);
            relatives
        });
        relatives.iter().copied().find(|record| record.field(field).is_some())
    }

    fn family(&self) -> (&'static str, &'static str) {
        let group = self.name.split('.').next().unwrap_or_default();
        match (group, self.short_name()) {
            // Of this group the tables have only the Ingress.
            ("extensions", name) => ("networking", name),
            ("apps", "DaemonSetSpec") => ("apps", "DeploymentSpec"),
            family => family,
        }
    }

    fn parsed(&self) -> &RecordFields {
        self.parsed.get_or_init(|| {
            let fields: Vec<RecordField> = self.line.split(' ').filter_map(|word| self.parse_field(word)).collect();
            let required_count = fields.iter().filter(|field| field.is_required).count();
            RecordFields { fields, required_count }
        })
    }

    /// From `name:type,mark,mark=value`.
    fn parse_field(&self, word: &'static str) -> Option<RecordField> {
        let (name, rest) = word.split_once(':')?;
        let mut parts = rest.split(',');
        let holds = Type::parse(parts.next()?)?;
        let is_read = self.is_read(name, &holds);
        let mut field = RecordField {
            name,
            holds,
            strategy: MergeStrategy::Plain,
            is_required: false,
            is_read,
            gone: None,
        };
        for mark in parts {
            match mark.split_once('=').unwrap_or((mark, "")) {
                ("key", key) => field.strategy = MergeStrategy::ByKey(key),
                ("set", _) => field.strategy = MergeStrategy::Set,
                ("replace", _) => field.strategy = MergeStrategy::Replace,
                ("required", _) => field.is_required = true,
                ("gone", release) => field.gone = Some(release.parse().ok()?),
                _ => return None,
            }
        }
        Some(field)
    }

    /// An open record lists only what is read, and the metadata of every kind is read.
    fn is_read(&self, field: &str, holds: &Type) -> bool {
        let is_metadata = matches!(holds, Type::Record(inner) if inner.short_name() == "ObjectMeta");
        let is_of_object = is_metadata && self.line.contains("apiVersion:");
        let mut listed = READ
            .get(self.short_name())
            .into_iter()
            .flat_map(|fields| fields.split(' '));
        self.is_open || is_of_object || listed.any(|name| name == field)
    }
}

impl Type {
    fn parse(text: &str) -> Option<Self> {
        if let Some(item) = text.strip_prefix('[') {
            return Some(Self::List(Box::new(Self::parse(item.strip_suffix(']')?)?)));
        }
        if let Some(entry) = text.strip_prefix('{') {
            return Some(Self::Map(Box::new(Self::parse(entry.strip_suffix('}')?)?)));
        }
        Some(match text {
            "any" => Self::Any,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "number" => Self::Number,
            "string" => Self::String,
            "int-or-string" => Self::IntOrString,
            "quantity" => Self::Quantity,
            name => Self::Record(Record::named(name)?),
        })
    }

    /// For a message.
    pub fn described(&self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::Bool => "true or false",
            Self::Int => "a whole number",
            Self::Number => "a number",
            Self::String => "a string",
            Self::IntOrString => "a whole number or a string",
            Self::Quantity => "a quantity",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Record(_) => "a map",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_parses() {
        assert_eq!(
            RECORDS.len(),
            tables::record_lines().count(),
            "a record is listed twice"
        );
        for record in RECORDS.values() {
            assert_eq!(
                record.fields().len(),
                record.line.split_whitespace().count(),
                "{}",
                record.name
            );
        }
    }

    #[test]
    fn every_field_listed_as_read_exists() {
        assert_eq!(READ.len(), tables::read_lines().count(), "a record is listed twice");
        for (name, fields) in tables::read_lines() {
            for field in fields.split(' ') {
                let has_it = |record: &Record| record.short_name() == name && record.field(field).is_some();
                assert!(RECORDS.values().any(has_it), "{name} has no {field}");
            }
        }
    }
}
