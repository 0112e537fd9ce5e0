//! Builds the kustomizations as they are, within the limits on memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::build::Build;
use super::build::weight::{MOST_IN_A_BUILD, MOST_IN_ALL, Room, too_large, weight};
use super::document::SourceDocuments;
use super::tree::Kustomization;
use super::{BuildGoal, TreeRun, pipe};
use crate::model::Finding;
use crate::sources::pipe::Piped;
use crate::sources::withhold::Limits;

const WEIGHT_OF_A_FINDING: usize = 1024;

impl<'a> TreeRun<'a> {
    /// With what the pipe makes of each.
    pub(super) fn goals(&self) -> Result<Vec<BuildGoal<'a>>, Finding> {
        let limits = Limits::default();
        let (as_read, kept_bytes) = (SourceDocuments::new(&self.tree.documents), AtomicUsize::new(0));
        let build = |node: &'a Kustomization| {
            let build = Build::of(node, self.tree, &as_read, Room::of(MOST_IN_A_BUILD));
            if build.room.is_spent() {
                return None;
            }
            let full = pipe::piped(&build, self.config, &limits);
            let bytes = build.weight(self.tree) + weight_of(&full);
            let goal = BuildGoal {
                node,
                old: build,
                full,
                reduced: None,
            };
            (kept_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= MOST_IN_ALL).then_some(goal)
        };
        let nodes = self.tree.nodes.par_iter().filter(|node| node.is_built());
        nodes.map(build).collect::<Option<_>>().ok_or_else(too_large)
    }
}

fn weight_of(piped: &Piped) -> usize {
    let changed = piped.changes.values().map(|change| &change.after);
    let values = changed.chain(piped.additions.iter().map(|addition| &addition.value));
    values.map(weight).sum::<usize>() + piped.findings.len() * WEIGHT_OF_A_FINDING
}
