//! Builds the kustomizations as they are, within the limits on memory.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use serde_json::Value;

use super::build::Builder;
use super::build::weight::{MOST_IN_A_BUILD, MOST_IN_ALL, Room, too_large, weight};
use super::document::{DocumentId, SourceDocuments};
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
        let builder = Builder::new(self.tree, &as_read).keeping(&self.tree.bases);
        let known = KnownValues(self.tree.documents.iter().map(|_| Mutex::default()).collect());
        let build = |(number, node): (usize, &'a Kustomization)| {
            let mut build = builder.build(number, Room::of(MOST_IN_A_BUILD));
            if build.room.is_spent() {
                return None;
            }
            let mut full = pipe::piped(&build, self.config, &limits);
            let bytes = build.weight(self.tree) + weight_of(&full);
            for item in &mut build.items {
                known.share(item.source, &mut item.value);
            }
            for (&position, change) in &mut full.changes {
                known.share(build.items[position].source, &mut change.after);
            }
            let goal = BuildGoal {
                number,
                node,
                old: build,
                full,
                reduced: None,
            };
            (kept_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= MOST_IN_ALL).then_some(goal)
        };
        let nodes = self
            .tree
            .nodes
            .par_iter()
            .enumerate()
            .filter(|(_, node)| node.is_built());
        let goals = nodes.map(build).collect::<Option<_>>();
        self.tree.bases.clear();
        goals.ok_or_else(too_large)
    }
}

/// The latest few values that the objects of each document have had, as built or as fixed. Overlays often make the
/// same of a base's object, which is then kept once.
struct KnownValues(Vec<Mutex<VecDeque<Arc<Value>>>>);

impl KnownValues {
    const MOST_OF_A_DOCUMENT: usize = 8;

    fn share(&self, document: DocumentId, value: &mut Arc<Value>) {
        let mut known = self.0[document.0].lock().unwrap_or_else(PoisonError::into_inner);
        match known.iter().find(|other| is_identical(other, value)) {
            Some(other) => *value = other.clone(),
            None => {
                known.push_front(value.clone());
                known.truncate(Self::MOST_OF_A_DOCUMENT);
            }
        }
    }
}

/// The order of the keys counts too, as it decides where a new one is written.
fn is_identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if std::ptr::eq(a, b) => true,
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_identical(a, b))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_identical(a, b)),
        _ => a == b,
    }
}

fn weight_of(piped: &Piped) -> usize {
    let changed = piped.changes.values().map(|change| &*change.after);
    let values = changed.chain(piped.additions.iter().map(|addition| &addition.value));
    values.map(weight).sum::<usize>() + piped.findings.len() * WEIGHT_OF_A_FINDING
}
