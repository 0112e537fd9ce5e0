//! What a parse is asked for, and what it hands back.

use serde_json::Value;

use super::json::is_json;
use crate::model::Path;
use crate::yaml::tree::Spans;

/// Something that reads without error but is probably not what its author meant.
#[derive(Debug, PartialEq)]
pub enum Oddity {
    /// A key written twice with different values; the last one counts.
    DuplicateKey,
    /// A `<<` overrides a key written before it, against the YAML rule.
    MergeOverrides,
    TypographicQuotes,
}

#[derive(Debug)]
pub struct OddSpot {
    pub path: Path,
    pub oddity: Oddity,
}

/// By which rules a document is read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Syntax {
    /// YAML as kubectl reads it.
    #[default]
    Yaml,
    Json,
    /// A text for lbfix itself, which kubectl never sees: JSON, or YAML with no odd line breaks and a free hand with
    /// tabs on blank and comment lines.
    Config,
}

impl Syntax {
    /// For the text that opens a stream, the only place where kubectl tries JSON.
    pub fn of_opening(text: &str) -> Self {
        if is_json(text) { Self::Json } else { Self::Yaml }
    }
}

/// How much a parse notes besides the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// Not even the value: maps and lists come out empty.
    LimitsOnly,
    Nothing,
    Comments,
    Spans,
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub value: Value,
    pub remarks: Vec<OddSpot>,
    /// Empty unless spans were asked for.
    pub spans: Spans,
    pub syntax: Syntax,
}
