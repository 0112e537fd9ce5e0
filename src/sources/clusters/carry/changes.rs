//! The manifests that change, each edited where it is written.

use std::collections::HashSet;

use super::{Carrier, ClusterGoal, ClusterRefusal, Failures, Restraint};
use crate::model::Problem;
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::document::{At, Author, DocumentId, SourceDocuments};
use crate::sources::pipe::PipedChange;

pub struct ManifestChange<'a> {
    pub cluster: usize,
    pub position: usize,
    pub item: &'a BuiltObject,
    pub change: &'a PipedChange,
}

impl ManifestChange<'_> {
    fn refused(&self, why: &str) -> ClusterRefusal {
        let problem = Problem::new(format!("it cannot give way to its routes, as {why}")).help("remove it by hand");
        ClusterRefusal {
            cluster: self.cluster,
            object: self.position,
            restraint: Restraint::Keep(problem),
        }
    }
}

impl<'a, 't> Carrier<'a, 't> {
    /// Without those of what a release renders.
    pub(super) fn changes(&self) -> impl Iterator<Item = ManifestChange<'a>> {
        let of_goal = |(cluster, goal): (usize, &'a ClusterGoal)| {
            goal.wanted.changes.iter().filter_map(move |(&position, change)| {
                Some(ManifestChange {
                    cluster,
                    position,
                    item: goal.objects[position].item()?,
                    change,
                })
            })
        };
        self.goals.iter().enumerate().flat_map(of_goal)
    }

    pub(super) fn with_changes(&self) -> (SourceDocuments<'t>, Vec<ClusterRefusal>) {
        let (mut documents, mut refusals) = (self.before.clone(), Vec::new());
        documents.blocked.clear();
        let removals = self.changes().filter(|one| one.change.after.is_null());
        let removed: HashSet<DocumentId> = removals.map(|one| one.item.source).collect();
        for one in self.changes() {
            let (goal, ManifestChange { item, change, .. }) = (&self.goals[one.cluster], &one);
            if item.is_added || !self.levels.is_writable(item.source) {
                refusals.push(one.refused("its file is outside the paths given, ignored or left alone"));
                continue;
            }
            let author = Author {
                source: item.source,
                reasons: &change.reasons,
            };
            if change.after.is_null()
                && !self
                    .patched
                    .remove_patches(item, &removed, &author, self.run.tree, &mut documents)
            {
                refusals.push(one.refused("a replacement, a health check or a patch that may not change names it"));
                continue;
            }
            let (object, source) = (&goal.objects[one.position], self.before.value(item.source));
            let variables = self.clusters.variables_of(object.part);
            let new = goal.spellings.changed(&change.after, &object.value, source, variables);
            // The hints count from the object as it was read.
            let is_as_read = !self.before.edits.contains_key(&item.source);
            if let Some(edited) = documents
                .set(&At::root(item.source), new, &author)
                .filter(|_| is_as_read)
            {
                edited.moves = change.moves.clone();
            }
        }
        (documents, refusals)
    }

    pub(super) fn refusals_to_change(&self, failures: &Failures) -> Vec<ClusterRefusal> {
        let refusal = |one: ManifestChange| Some(one.refused(failures.changes.get(&one.item.source)?));
        self.changes().filter_map(refusal).collect()
    }
}
