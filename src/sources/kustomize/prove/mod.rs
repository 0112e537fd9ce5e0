//! Has the real kustomize build each kustomization that the edits reach, before and after.

mod blame;
mod compare;
mod copy;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::build::BuiltObject;
use super::document::{DocumentHome, DocumentId, Edited, SourceDocuments};
use super::refusal::TreeRefusal;
use super::{BuildGoal, TreeRun, write_back};
use crate::engine::History;
use crate::input::names::normalised;
use crate::model::{Fields, Finding, ObjectName, code};
use crate::output::{self, Results};
use crate::outside::{Renderer, is_at_limit};
use crate::sources::complaint;
use blame::{is_called, refusals};
use compare::BuildFault;
use copy::{CopyLayout, WRAPPER};

type Copy = Vec<(String, Vec<u8>)>;

pub struct TreeProver<'a> {
    run: &'a TreeRun<'a>,
    renderer: &'a dyn Renderer,
    /// The position of each file by its normalised name.
    files: HashMap<String, usize>,
    /// For each goal: a digest of the copy that was last judged, and the findings on it.
    judged: BTreeMap<usize, (u64, Vec<Finding>)>,
}

/// The new state of the sources.
struct EditedSources<'a> {
    texts: Vec<output::Edits>,
    documents: &'a BTreeMap<DocumentId, Edited>,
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
        let files = run
            .files
            .iter()
            .enumerate()
            .map(|(position, file)| (normalised(&file.name), position))
            .collect();
        Self {
            run,
            renderer,
            files,
            judged: BTreeMap::new(),
        }
    }

    pub fn check(
        &mut self,
        goals: &[BuildGoal],
        documents: &SourceDocuments,
        histories: &[History],
    ) -> Result<Vec<TreeRefusal>, Finding> {
        let folded = write_back::folded(self.run, documents, histories)?;
        let mut histories = histories.to_vec();
        write_back::all(self.run, documents, &folded, &mut histories, true);
        let texts = output::write(self.run.files, &Results::new(&histories), &mut Vec::new(), &|_| {
            Vec::new()
        })?
        .edits;
        let holder = |document: &DocumentId| {
            if let DocumentHome::Part(at) = &documents.read[document.0].home {
                Some(at.document)
            } else {
                None
            }
        };
        let edits = EditedSources {
            texts,
            documents: &folded,
            deployers: folded.keys().filter_map(holder).collect(),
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
        let layout = CopyLayout::of(goal.node, run);
        let is_edited = |name: &String| self.files.get(name).is_some_and(|&file| !edits.texts[file].is_empty());
        if !layout.files.values().any(is_edited) && !edits.documents.contains_key(&goal.node.document) {
            return Ok(BuildVerdict::Untouched);
        }
        let new = self.copy(goal, &layout, Some(edits));
        let digest = std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), &new);
        if let Some((_, findings)) = self.judged.get(&number).filter(|(judged, _)| *judged == digest) {
            return Ok(BuildVerdict::Kept(digest, findings.clone()));
        }
        let unproven = |reason: String, help: &str| {
            let finding = Finding::new(
                code::KUSTOMIZE_UNPROVEN,
                format!("the new build of {} is not proven: {reason}", goal.node.name),
            );
            finding.help(help).in_file(run.file_of(goal.node.document))
        };
        let compare_yourself = "build it yourself before and after, and compare";
        if let Some(obstacle) = &goal.node.obstacle {
            return Ok(BuildVerdict::Kept(
                digest,
                vec![unproven(obstacle.clone(), compare_yourself)],
            ));
        }
        let before = match self.render(goal, &self.copy(goal, &layout, None), &layout)? {
            Ok(objects) => objects,
            Err(complaint) => {
                let reason = format!("kustomize fails on it as it is: {complaint}");
                return Ok(BuildVerdict::Kept(digest, vec![unproven(reason, compare_yourself)]));
            }
        };

        let (name, mut wrong, mut findings) = (&goal.node.name, Vec::new(), Vec::new());
        match self.render(goal, &new, &layout)? {
            Err(complaint) => wrong.push((None, format!("kustomize fails to build {name}: {complaint}"))),
            Ok(after) => {
                for fault in compare::faults(&before, &after, run.config) {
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
                                reason,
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
        findings.extend(wrong.into_iter().map(|(_, what)| unproven(what, compare_yourself)));
        Ok(if refused.is_empty() {
            BuildVerdict::Kept(digest, findings)
        } else {
            BuildVerdict::Refused(refused)
        })
    }

    fn copy(&self, goal: &BuildGoal, layout: &CopyLayout, edits: Option<&EditedSources>) -> Copy {
        let (run, document) = (self.run, goal.node.document);
        let contents = |name: &String| match self.files.get(name) {
            _ if name == WRAPPER => {
                let settings = edits
                    .and_then(|edits| edits.documents.get(&document))
                    .map_or(&run.tree.documents[document.0].value, |edited| &edited.value);
                Some(copy::wrapper(goal.node, settings, run.tree).to_string().into_bytes())
            }
            Some(&file) => {
                let old = &run.files[file].text;
                let parts = edits.map_or_else(|| vec![&**old], |edits| edits.texts[file].parts(old));
                Some(run.files[file].encoding.encode_parts(parts).concat())
            }
            None => run.outside.read(Path::new(name)).ok(),
        };
        layout
            .files
            .iter()
            .filter_map(|(path, name)| Some((path.clone(), contents(name)?)))
            .collect()
    }

    fn render(
        &self,
        goal: &BuildGoal,
        copy: &Copy,
        layout: &CopyLayout,
    ) -> Result<Result<Vec<Value>, String>, Finding> {
        let output = match self.renderer.kustomize(copy, &layout.folder) {
            Ok(output) => output.map_err(|words| complaint::of_kustomize(&words, layout.files.values())),
            Err(error) if is_at_limit(&error) => Err(error.to_string()),
            Err(error) => {
                let finding = Finding::new(code::IO_ERROR, format!("cannot run kustomize: {error}"));
                return Err(finding.help("mend that, or run without --render"));
            }
        };
        let generated = goal
            .old
            .items
            .iter()
            .filter(|item| matches!(self.run.tree.documents[item.source.0].home, DocumentHome::Generated(_)));
        let generated: HashSet<&str> = generated.map(|item| item.value["metadata"]["name"].text()).collect();
        Ok(output.and_then(|output| compare::objects(output, &generated)))
    }
}

/// A Flux Kustomization or an Argo CD Application whose patches follow a fix is itself an object of some build.
fn is_edited_deployer(goal: &BuildGoal, object: &ObjectName, edits: &EditedSources) -> bool {
    let is_it = |(position, item): (usize, &BuiltObject)| {
        edits.deployers.contains(&item.source) && is_called(goal, position, object)
    };
    goal.old.items.iter().enumerate().any(is_it)
}
