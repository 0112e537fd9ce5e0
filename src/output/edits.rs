//! The changes of one file, as pieces of new text. The rest of the file is never copied.

use std::ops::Range;

use crate::model::SharedText;

pub struct TextEdit {
    pub range: Range<usize>,
    pub text: SharedText,
}

/// In order, and none overlaps another.
#[derive(Default)]
pub struct Edits(pub Vec<TextEdit>);

impl Edits {
    /// Replaces all of a text of this length.
    pub fn whole(length: usize, text: String) -> Self {
        Self(vec![TextEdit {
            range: 0..length,
            text: text.into(),
        }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The new text, piece by piece.
    pub fn parts<'a>(&'a self, old: &'a str) -> Vec<&'a str> {
        let mut parts = Vec::with_capacity(2 * self.0.len() + 1);
        let mut copied = 0;
        for edit in &self.0 {
            parts.extend([&old[copied..edit.range.start], &edit.text]);
            copied = edit.range.end;
        }
        parts.push(&old[copied..]);
        parts
    }

    pub fn apply(&self, old: &str) -> String {
        self.parts(old).concat()
    }
}
