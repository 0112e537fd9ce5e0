//! Builds kustomizations from one state of the documents. An object that no step changes is never copied, so the
//! builds over one base share its objects.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::Build;
use super::weight::{MOST_IN_A_BUILD, MOST_IN_BASES, Room};
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::kustomize::tree::{KustomizationKind, Tree};

/// A node's build as an overlay gets it. None if there was no room to keep it.
type KeptBase = Arc<OnceLock<Option<Build>>>;

/// The bases that have been built, all from one state of the documents.
#[derive(Default)]
pub struct KeptBases {
    by_node: Mutex<HashMap<usize, KeptBase>>,
    bytes: AtomicUsize,
}

impl KeptBases {
    pub fn clear(&self) {
        self.by_node().clear();
        self.bytes.store(0, Ordering::Relaxed);
    }

    fn by_node(&self) -> MutexGuard<'_, HashMap<usize, KeptBase>> {
        self.by_node.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_full(&self) -> bool {
        self.bytes.load(Ordering::Relaxed) > MOST_IN_BASES
    }

    /// Returns whether there is room for it.
    fn admit(&self, build: &Build, tree: &Tree) -> bool {
        self.bytes.fetch_add(build.weight(tree), Ordering::Relaxed);
        !build.room.is_spent() && !self.is_full()
    }
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub(super) tree: &'a Tree,
    pub(super) documents: &'a SourceDocuments<'a>,
    bases: Option<&'a KeptBases>,
}

impl<'a> Builder<'a> {
    pub fn new(tree: &'a Tree, documents: &'a SourceDocuments<'a>) -> Self {
        Self {
            tree,
            documents,
            bases: None,
        }
    }

    /// It builds each base once. Those that are kept already must be of the same documents.
    pub fn keeping(self, bases: &'a KeptBases) -> Self {
        Self {
            bases: Some(bases),
            ..self
        }
    }

    /// Builds the bases in parallel, for a caller that will ask for one build after the other.
    pub fn prepare_bases(&self) {
        let has_room = || self.bases.is_some_and(|bases| !bases.is_full());
        let nodes = self.tree.nodes.par_iter().enumerate();
        nodes
            .filter(|(_, node)| node.is_included && has_room())
            .for_each(|(number, _)| _ = self.gathered(number, Room::of(MOST_IN_A_BUILD)));
    }

    pub fn build(&self, node: usize, room: Room) -> Build {
        let mut build = self.gathered(node, room);
        build.finish(self.documents);
        build
    }

    /// The same, with a mark for the hash in the name of each generated Secret, and in the fields that follow it.
    pub fn build_with_hashes(&self, node: usize) -> Build {
        let own = &self.tree.nodes[node];
        // Manifests that are applied as they are take no more room than the input does.
        let room = if own.role == KustomizationKind::Manifests && own.bases().next().is_none() {
            Room::default()
        } else {
            Room::of(MOST_IN_A_BUILD)
        };
        let mut build = self.gathered(node, room);
        build.mark_hashes();
        build.finish(self.documents);
        build
    }

    pub(super) fn gathered(&self, node: usize, mut room: Room) -> Build {
        let own = &self.tree.nodes[node];
        let gather = move || Build::gathered(own, self, room);
        let Some(bases) = self.bases.filter(|_| own.is_included) else {
            return gather();
        };
        let slot = bases.by_node().entry(node).or_default().clone();
        let mut first = None;
        let kept = slot.get_or_init(|| {
            let build = first.insert(gather());
            bases.admit(build, self.tree).then(|| build.clone())
        });
        match (first, kept) {
            (Some(build), _) => build,
            (None, None) => gather(),
            (None, Some(kept)) => {
                room.take(kept.room.taken);
                Build { room, ..kept.clone() }
            }
        }
    }
}
