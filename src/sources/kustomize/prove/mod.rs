//! Has the real kustomize build each kustomization that the edits reach, before and after.

mod blame;
mod compare;
mod copy;
mod deployer;
mod program;

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::build::{BuiltObject, Touch};
use super::document::{DocumentHome, DocumentId, SourceDocuments};
use super::refusal::TreeRefusal;
use super::tree::KustomizationKind;
use super::{BuildGoal, TreeRun};
use crate::engine::History;
use crate::model::{Finding, ObjectName};
use crate::outside::Renderer;
use blame::{is_called, refusals};
use compare::BuildFault;
pub use program::{COMPARE_YOURSELF, SourceTexts, unproven};

pub(super) struct TreeProver<'a> {
    run: &'a TreeRun<'a>,
    renderer: &'a dyn Renderer,
    /// For each goal: a digest of the copy that was last judged, and the findings on it.
    judged: BTreeMap<usize, (u64, Vec<Finding>)>,
}

/// The sources before and after.
struct EditedSources<'a> {
    old: SourceTexts<'a>,
    new: SourceTexts<'a>,
    /// The objects that hold edited settings for kustomize.
    deployers: HashSet<DocumentId>,
}

enum BuildVerdict {
    Untouched,
    Kept(u64, Vec<Finding>),
    Refused(Vec<TreeRefusal>),
}

impl<'a> TreeProver<'a> {
    pub fn new(run: &'a TreeRun<'a>, renderer: &'a dyn Renderer) -> Self {
        Self {
            run,
            renderer,
            judged: BTreeMap::new(),
        }
    }

    pub fn check(
        &mut self,
        goals: &[BuildGoal],
        documents: &SourceDocuments,
        histories: &[History],
    ) -> Result<Vec<TreeRefusal>, Finding> {
        let as_read = SourceDocuments::new(documents.read);
        let unchanged: Vec<History> = histories.iter().map(History::reverted).collect();
        let new = SourceTexts::of(self.run, documents, histories)?;
        let holder = |document: &DocumentId| {
            if let DocumentHome::Part(at) = &documents.read[document.0].home {
                Some(at.document)
            } else {
                None
            }
        };
        let edits = EditedSources {
            deployers: new.folded.keys().filter_map(holder).collect(),
            old: SourceTexts::of(self.run, &as_read, &unchanged)?,
            new,
        };
        let verdicts: Vec<_> = (0..goals.len())
            .into_par_iter()
            .map(|number| self.judge(number, goals, &edits))
            .collect();
        let mut refusals = Vec::new();
        for (number, verdict) in verdicts.into_iter().enumerate() {
            match verdict? {
                BuildVerdict::Untouched => drop(self.judged.remove(&number)),
                BuildVerdict::Kept(digest, findings) => drop(self.judged.insert(number, (digest, findings))),
                BuildVerdict::Refused(more) => refusals.extend(more),
            }
        }
        Ok(refusals)
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.judged.into_values().flat_map(|(_, findings)| findings).collect()
    }

    fn judge(&self, number: usize, goals: &[BuildGoal], edits: &EditedSources) -> Result<BuildVerdict, Finding> {
        let (run, goal) = (self.run, &goals[number]);
        if goal.node.role == KustomizationKind::Manifests || !edits.new.touch(goal.node) {
            return Ok(BuildVerdict::Untouched);
        }
        let new = edits.new.copy(goal.node);
        let digest = std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), &new.files);
        if let Some((_, findings)) = self.judged.get(&number).filter(|(judged, _)| *judged == digest) {
            return Ok(BuildVerdict::Kept(digest, findings.clone()));
        }
        let unproven = |reason: &str, help: &str| unproven(run, goal.node, reason, help);
        if let Some(obstacle) = &goal.node.obstacle {
            return Ok(BuildVerdict::Kept(digest, vec![unproven(obstacle, COMPARE_YOURSELF)]));
        }
        let before = match edits.old.copy(goal.node).build(run, self.renderer, &goal.old)? {
            Ok(objects) => objects,
            Err(complaint) => {
                let reason = format!("kustomize fails on it as it is: {complaint}");
                return Ok(BuildVerdict::Kept(digest, vec![unproven(&reason, COMPARE_YOURSELF)]));
            }
        };
        let (name, mut wrong, mut findings) = (&goal.node.name, Vec::new(), Vec::new());
        match new.build(run, self.renderer, &goal.old)? {
            Err(complaint) => wrong.push((None, format!("kustomize fails to build {name}: {complaint}"))),
            Ok(after) => {
                for fault in compare::faults(&before, &after, &goal.old, run.config) {
                    match fault {
                        BuildFault::Wrong(object) if is_edited_deployer(goal, &object, edits) => {}
                        BuildFault::Wrong(object) => {
                            let what = format!("kustomize builds {object} in {name} otherwise than the fix means");
                            wrong.push((Some(object), what));
                        }
                        BuildFault::Left(object)
                            if goal.full.touched().any(|position| is_called(goal, position, &object)) => {}
                        BuildFault::Left(object) => {
                            let reason = format!(
                                "kustomize builds {object} in a form that needs a fix, which the sources did not show"
                            );
                            findings.push(unproven(
                                &reason,
                                "pipe that build to lbfix, and make the change by hand",
                            ));
                        }
                    }
                }
            }
        }
        let refused: Vec<TreeRefusal> = wrong
            .iter()
            .flat_map(|(object, what)| refusals(number, goals, object.as_ref(), what))
            .collect();
        // With no fix to blame, the fault still has to be told.
        findings.extend(wrong.into_iter().map(|(_, what)| unproven(&what, COMPARE_YOURSELF)));
        Ok(if refused.is_empty() {
            BuildVerdict::Kept(digest, findings)
        } else {
            BuildVerdict::Refused(refused)
        })
    }
}

/// A Flux Kustomization or an Argo CD Application whose patches follow a fix is itself an object of some build.
fn is_edited_deployer(goal: &BuildGoal, object: &ObjectName, edits: &EditedSources) -> bool {
    let is_edited = |item: &BuiltObject| {
        let mut documents = item
            .touches
            .iter()
            .flat_map(Touch::places)
            .map(|at| at.document)
            .chain([item.source]);
        documents.any(|document| edits.deployers.contains(&document))
    };
    let is_it = |(position, item): (usize, &BuiltObject)| is_edited(item) && is_called(goal, position, object);
    goal.old.items.iter().enumerate().any(is_it)
}
