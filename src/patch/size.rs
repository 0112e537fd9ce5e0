//! How far a user's patch may grow an object. A few lines that copy or insert can double it again and again.

use serde_json::Value;

use crate::model::Fields;
use crate::yaml::{self, BYTES_PER_NODE};

pub const MAX_NODES: usize = 1_000_000;
/// As deep as the reader goes, since the output is read back.
pub const MAX_DEPTH: usize = yaml::MAX_DEPTH;

pub fn nodes(value: &Value) -> usize {
    let fields = value
        .fields()
        .map(|(key, field)| key.len() / BYTES_PER_NODE + nodes(field));
    1 + value.text().len() / BYTES_PER_NODE + fields.chain(value.items().iter().map(nodes)).sum::<usize>()
}

/// How many maps and lists enclose the deepest value.
pub fn depth(value: &Value) -> usize {
    let children = value.fields().map(|(_, field)| field).chain(value.items());
    usize::from(value.is_object() || value.is_array()) + children.map(depth).max().unwrap_or(0)
}
