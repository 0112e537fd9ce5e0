//! How much memory builds take, so that a run is refused before it has none left.

use serde_json::Value;

use crate::model::{Finding, code};

use crate::model::Fields;

/// For one build. The overlays and the edits need several more copies of it, and two builds are worked on at once.
pub const MOST_IN_A_BUILD: usize = 160 << 20;
/// For what all builds hold until the end.
pub const MOST_IN_ALL: usize = 768 << 20;
/// For the bases that are kept, so that their overlays need not build them again.
pub const MOST_IN_BASES: usize = 256 << 20;
/// What an item takes besides its value, and what each step that touches it adds.
pub const OF_AN_ITEM: usize = 512;
pub const OF_A_TOUCH: usize = 256;

/// Roughly the bytes of a copy.
pub fn weight(value: &Value) -> usize {
    const OF_A_NODE: usize = 80;
    const OF_A_KEY: usize = 64;
    const OF_A_MAP: usize = 192;
    let fields = value.fields().map(|(key, field)| OF_A_KEY + key.len() + weight(field));
    let own = if value.is_object() {
        OF_A_MAP
    } else {
        value.text().len()
    };
    OF_A_NODE + own + fields.chain(value.items().iter().map(weight)).sum::<usize>()
}

/// The bytes that a build has taken, and may take. By default there is no limit.
#[derive(Clone, Copy)]
pub struct Room {
    pub taken: usize,
    most: usize,
}

impl Default for Room {
    fn default() -> Self {
        Self::of(usize::MAX)
    }
}

impl Room {
    pub fn of(most: usize) -> Self {
        Self { taken: 0, most }
    }

    /// What is left of it, as a room of its own.
    pub fn rest(self) -> Self {
        Self::of(self.most.saturating_sub(self.taken))
    }

    /// Returns whether there was room for them.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.taken = self.taken.saturating_add(bytes);
        !self.is_spent()
    }

    pub fn is_spent(self) -> bool {
        self.taken > self.most
    }
}

/// Which build meets which limit first depends on the threads, so the message names neither.
pub fn too_large() -> Finding {
    let message = format!(
        "the built objects take more memory than the limit of {} MiB for one kustomization, or {} MiB for all",
        MOST_IN_A_BUILD >> 20,
        MOST_IN_ALL >> 20
    );
    Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time")
}
