//! Which comments travel with a moved field.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

/// Comments are known by their offsets.
#[derive(Default)]
pub struct CommentClaims {
    /// The innermost moved text around each comment.
    owners: HashMap<usize, Range<usize>>,
    /// The moved texts now being written at their new place.
    pub in_transit: Vec<Range<usize>>,
    left_behind: HashSet<usize>,
}

impl CommentClaims {
    /// A comment was left in place before the move that takes it was seen, so the document must be written again.
    pub fn came_too_late(&self) -> bool {
        self.left_behind.iter().any(|comment| self.owners.contains_key(comment))
    }

    /// Gives the comment to the moved text, unless a smaller one inside that has it.
    pub fn claim(&mut self, comment: usize, moved: &Range<usize>) {
        let owner = self.owners.entry(comment).or_insert_with(|| moved.clone());
        if moved.len() < owner.len() {
            *owner = moved.clone();
        }
    }

    pub fn stays(&mut self, comment: usize) -> bool {
        let stays = self
            .owners
            .get(&comment)
            .is_none_or(|owner| self.in_transit.contains(owner));
        if stays {
            self.left_behind.insert(comment);
        }
        stays
    }
}
