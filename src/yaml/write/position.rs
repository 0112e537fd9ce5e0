//! Where in the new document the writer is, and which moved fields are there.

use crate::model::{Path, Step};

/// A [`Step`] that borrows its key. The two sort alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepRef<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> From<&'a Step> for StepRef<'a> {
    fn from(step: &'a Step) -> Self {
        match step {
            Step::Key(key) => Self::Key(key),
            Step::Index(index) => Self::Index(*index),
        }
    }
}

/// A field's path now, and in the input.
pub type MovedField<'a> = (&'a Path, &'a Path);

/// Each step down leaves fewer moves to look at, so no whole path is ever built or compared.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The step that led here. None at the root.
    pub step: Option<StepRef<'a>>,
    /// Those that end here or below, in order.
    pub moves: &'a [MovedField<'a>],
    depth: usize,
}

impl<'a> Position<'a> {
    /// `moves` must be sorted.
    pub fn root(moves: &'a [MovedField<'a>]) -> Self {
        Self {
            step: None,
            moves,
            depth: 0,
        }
    }

    pub fn below(self, step: StepRef<'a>) -> Self {
        let next_step = |(now, _): &MovedField<'a>| now.0.get(self.depth).map(StepRef::from);
        let later = &self.moves[self.moves.partition_point(|one| next_step(one) < Some(step))..];
        let moves = &later[..later.partition_point(|one| next_step(one) == Some(step))];
        Self {
            step: Some(step),
            moves,
            depth: self.depth + 1,
        }
    }

    /// The input's path for the field here, if it has itself moved.
    pub fn source(self) -> Option<&'a Path> {
        self.moves
            .first()
            .filter(|(now, _)| self.is_at(now))
            .map(|(_, was)| *was)
    }

    /// Whether one of its moves ends here, and not further down.
    pub fn is_at(self, now: &Path) -> bool {
        now.0.len() == self.depth
    }

    pub fn key(self) -> Option<&'a str> {
        if let Some(StepRef::Key(key)) = self.step {
            Some(key)
        } else {
            None
        }
    }

    pub fn is_item(self) -> bool {
        matches!(self.step, Some(StepRef::Index(_)))
    }
}
