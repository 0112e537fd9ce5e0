//! Keeps dev/ and prod/ apart. One cluster cannot hold two objects of one name, so each has a part of the tree to itself.

use std::collections::HashSet;
use std::ops::Range;

use super::Stream;
use crate::model::Object;

/// The ranks of its files, from and to. None is for all the files that are in no environment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Environment(Option<(usize, usize)>);

impl Environment {
    pub const COMMON: Self = Self(None);
}

/// The parts of the tree that namesakes have to themselves.
pub struct Territories(HashSet<Range<usize>>);

impl Territories {
    pub fn new<'o>(stream: &Stream, objects: impl IntoIterator<Item = &'o Object>) -> Self {
        let copies = objects.into_iter().filter(|object| stream.has_namesake(object));
        Self(copies.filter_map(|object| stream.territory(object)).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn environment_of(&self, stream: &Stream, object: &Object) -> Environment {
        let innermost = stream.surroundings(object).find(|ranks| self.0.contains(ranks));
        Environment(innermost.map(|ranks| (ranks.start, ranks.end)))
    }
}
