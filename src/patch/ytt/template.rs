//! The documents of an overlay file, with their annotations.

use std::ops::Range;

use serde_json::Value;

use super::annotation::{Match, OverlayRule};

/// A document of the file: an overlay, or a plain one to add.
pub struct YttTemplate {
    pub value: Value,
    pub node: AnnotatedNode,
}

impl YttTemplate {
    pub fn is_overlay(&self) -> bool {
        self.node.matching().is_some()
    }
}

/// The annotations of a document, key or item. `children` runs parallel to the fields or items of its value.
pub struct AnnotatedNode {
    pub span: Range<usize>,
    pub rule: Option<Box<OverlayRule>>,
    pub children: Vec<AnnotatedNode>,
}

impl AnnotatedNode {
    pub fn matching(&self) -> Option<&Match> {
        self.rule.as_ref()?.matching.as_ref()
    }
}
