//! A part of a text that many hold, such as one document of a file.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct SharedText {
    whole: Arc<String>,
    range: Range<usize>,
}

impl SharedText {
    /// `range` counts from the start of this part.
    pub fn part(&self, range: Range<usize>) -> Self {
        let start = self.range.start;
        Self {
            whole: self.whole.clone(),
            range: start + range.start..start + range.end,
        }
    }
}

impl From<String> for SharedText {
    fn from(text: String) -> Self {
        Self {
            range: 0..text.len(),
            whole: Arc::new(text),
        }
    }
}

impl std::ops::Deref for SharedText {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.whole[self.range.clone()]
    }
}

impl fmt::Debug for SharedText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        str::fmt(self, out)
    }
}
