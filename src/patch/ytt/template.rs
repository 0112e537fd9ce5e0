//! The documents of an overlay file, with their annotations.

use std::ops::Range;

use serde_json::Value;

use super::annotation::{Match, Rule};

/// A document of the file: an overlay, or a plain one to add.
pub struct Template {
    pub value: Value,
    pub node: Node,
}

impl Template {
    pub fn is_overlay(&self) -> bool {
        self.node.matching().is_some()
    }
}

/// The annotations of a document, key or item. `children` runs parallel to the fields or items of its value.
pub struct Node {
    pub span: Range<usize>,
    pub rule: Option<Box<Rule>>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn matching(&self) -> Option<&Match> {
        self.rule.as_ref()?.matching.as_ref()
    }
}
