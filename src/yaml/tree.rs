//! Where each value of a document stands in its text.

use std::ops::Range;

use serde_json::Value;

use crate::model::{Path, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Quoting {
    #[default]
    Plain,
    Single,
    Double,
}

#[derive(Debug, Default)]
pub enum Shape {
    /// Nothing written, as in `key:`.
    #[default]
    Empty,
    Scalar(Quoting),
    /// A `|` or `>` scalar whose lines start at column `indent`.
    Block {
        indent: usize,
        keeps_blank_lines: bool,
    },
    Alias,
    Map {
        flow: bool,
    },
    List {
        flow: bool,
    },
}

#[derive(Debug, Default)]
pub struct Node {
    /// The first byte, an anchor or tag included.
    pub start: usize,
    /// The end of the anchor and tag; `start` when there are none.
    pub properties_end: usize,
    pub end: usize,
    /// The anchor's name, without its `&`.
    pub anchor: Option<Range<usize>>,
    /// Holds an anchor or alias, so an edit elsewhere may force a change here.
    pub linked: bool,
    pub shape: Shape,
    pub entries: Vec<Entry>,
}

/// A map's key and value, or a list's item.
#[derive(Debug, Default)]
pub struct Entry {
    /// The key, the dash, or in a flow list the item itself.
    pub start: usize,
    pub key: String,
    pub key_end: usize,
    /// Just after the colon or dash.
    pub mark: usize,
    /// Written as `? key`, with no colon, or with an anchor or alias in the key: replaced whole when it changes.
    pub irregular: bool,
    pub is_merge: bool,
    /// The entry's own value when the map does not show it: a `<<`, or a key that is overridden later.
    pub hidden: Option<Box<Value>>,
    pub value: Node,
}

#[derive(Debug, Default)]
pub struct Spans {
    pub root: Node,
    /// Each comment from its `#` to the end of its line, in order.
    pub comments: Vec<Range<usize>>,
}

impl Node {
    pub fn is_flow(&self) -> bool {
        matches!(self.shape, Shape::Map { flow: true } | Shape::List { flow: true })
    }

    pub fn is_block_collection(&self) -> bool {
        matches!(self.shape, Shape::Map { flow: false } | Shape::List { flow: false })
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.shape, Shape::Empty)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List { .. })
    }

    /// Whether this is the same kind of collection as `value`.
    pub fn holds_same_kind(&self, value: &Value) -> bool {
        matches!(
            (&self.shape, value),
            (Shape::Map { .. }, Value::Object(_)) | (Shape::List { .. }, Value::Array(_))
        )
    }

    pub fn field(&self, key: &str) -> Option<&Entry> {
        self.entries
            .iter()
            .rfind(|entry| entry.key == key && !entry.is_merge)
            .filter(|_| !self.is_list())
    }

    pub fn child(&self, step: &Step) -> Option<&Entry> {
        match step {
            Step::Key(key) => self.field(key),
            Step::Index(index) => self.entries.get(*index).filter(|_| self.is_list()),
        }
    }

    pub fn descendant(&self, steps: &[Step]) -> Option<&Self> {
        steps.iter().try_fold(self, |node, step| Some(&node.child(step)?.value))
    }

    /// What to underline for a path: its value, or the key of the deepest field that the text has.
    pub fn locate(&self, path: &Path) -> Range<usize> {
        let mut node = self;
        let mut found = self.first_key();
        for step in &path.0 {
            let Some(entry) = node.child(step) else { return found };
            found = if node.is_list() {
                entry.value.first_key()
            } else {
                entry.start..entry.key_end
            };
            node = &entry.value;
        }
        if matches!(node.shape, Shape::Scalar(_) | Shape::Alias) {
            node.start..node.end
        } else {
            found
        }
    }

    fn first_key(&self) -> Range<usize> {
        self.entries
            .first()
            .map_or(self.start..self.end, |entry| entry.start..entry.key_end)
    }

    /// The last thing written in this node.
    pub fn tail(&self) -> &Self {
        match self.entries.last() {
            Some(last) if self.is_block_collection() => last.value.tail(),
            _ => self,
        }
    }
}

impl Spans {
    pub fn comments_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let from = self.comments.partition_point(|comment| comment.start < range.start);
        let to = self.comments.partition_point(|comment| comment.start < range.end);
        &self.comments[from..to.max(from)]
    }
}
