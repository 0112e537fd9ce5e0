//! Builds the kustomizations as they are, within the limits on memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::build::Build;
use super::build::weight::{MOST_IN_A_BUILD, MOST_IN_ALL, Room, weight};
use super::document::SourceDocuments;
use super::tree::Kustomization;
use super::{BuildGoal, TreeRun, pipe};
use crate::model::{Finding, code};
use crate::sources::pipe::Piped;
use crate::sources::withhold::Limits;

const WEIGHT_OF_A_FINDING: usize = 1024;

impl<'a> TreeRun<'a> {
    /// With what the pipe makes of each.
    pub(super) fn goals(&self) -> Result<Vec<BuildGoal<'a>>, Finding> {
        let limits = Limits::default();
        self.built(
            |_| true,
            |node, old| {
                let full = pipe::piped(&old, self.config, &limits);
                (
                    weight_of(&full),
                    BuildGoal {
                        node,
                        old,
                        full,
                        reduced: None,
                    },
                )
            },
        )
    }

    /// `keep` returns what is kept of a build, and the bytes that this takes besides the build's own.
    pub(super) fn built<T: Send>(
        &self,
        is_wanted: impl Fn(&Kustomization) -> bool + Sync,
        keep: impl Fn(&'a Kustomization, Build) -> (usize, T) + Sync,
    ) -> Result<Vec<T>, Finding> {
        let (as_read, kept_bytes) = (SourceDocuments::new(&self.tree.documents), AtomicUsize::new(0));
        let build = |node: &'a Kustomization| {
            let build = Build::of(node, self.tree, &as_read, Room::of(MOST_IN_A_BUILD));
            if build.room.is_spent() {
                return None;
            }
            let own = build.weight(self.tree);
            let (more, kept) = keep(node, build);
            (kept_bytes.fetch_add(own + more, Ordering::Relaxed) + own + more <= MOST_IN_ALL).then_some(kept)
        };
        let nodes = self
            .tree
            .nodes
            .par_iter()
            .filter(|node| node.is_built() && is_wanted(node));
        // Which build meets which limit first depends on the threads, so the message names neither.
        nodes.map(build).collect::<Option<Vec<T>>>().ok_or_else(|| {
            let message = format!(
                "the built objects take more memory than the limit of {} MiB for one kustomization, or {} MiB for all",
                MOST_IN_A_BUILD >> 20,
                MOST_IN_ALL >> 20
            );
            Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time")
        })
    }
}

fn weight_of(piped: &Piped) -> usize {
    let changed = piped.changes.values().map(|change| &change.after);
    let values = changed.chain(piped.additions.iter().map(|addition| &addition.value));
    values.map(weight).sum::<usize>() + piped.findings.len() * WEIGHT_OF_A_FINDING
}
