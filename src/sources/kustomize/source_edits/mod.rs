//! Plans the edits of the sources that should make each build what it must be. `verify` has the last word.
//!
//! Bases come first. Each kustomization is then built anew step by step, and each of its own steps is edited, just
//! before it is taken, to bring the objects from where they now are to where the fix needs them.

mod added;
mod address;
mod fix;
mod fragment;
mod image;
mod operations;
mod patch;
mod relocation;
mod remainder;
mod settle;
mod subject;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::build::{Build, Builder, BuiltObject, ObjectRewrite, Touch};
use super::document::{At, Author, SourceDocuments, not_among};
use super::tree::BuildStep;
use super::{BuildGoal, TreeRun};
use crate::model::{Path, loose_file};
use fix::BuiltFix;
use subject::{TouchedObject, following};

pub fn all<'t>(run: &TreeRun<'t>, goals: &[BuildGoal]) -> SourceDocuments<'t> {
    let mut documents = SourceDocuments::new(&run.tree.documents);
    for goal in goals {
        if !goal.wanted().is_idle()
            || goal
                .old
                .items
                .iter()
                .any(|item| documents.edits.contains_key(&item.source))
        {
            carry_into(run, goal, &mut documents);
        }
    }
    documents
}

fn carry_into(run: &TreeRun, goal: &BuildGoal, documents: &mut SourceDocuments) {
    let items = &goal.old.items;
    let mut fixes = BTreeMap::new();
    for (&position, change) in &goal.wanted().changes {
        let item = &items[position];
        if item.unknown_effect.is_some() {
            continue;
        }
        let fix = BuiltFix::new(item, change, run.config);
        if item.is_own || is_for_patches(item, &fix, documents) {
            fixes.insert(position, fix);
        }
    }
    for (&position, fix) in &fixes {
        if items[position].is_own {
            edit_source(&items[position], fix, documents);
        }
    }
    address::all(goal, &fixes, documents);
    let build = edit_steps(run, goal, &fixes, documents);
    added::carry(goal, &build, documents);
    remainder::carry(run, goal, &fixes, &build, documents);
}

/// Edits the patches and pins, and returns the build that comes of them.
fn edit_steps(
    run: &TreeRun,
    goal: &BuildGoal,
    fixes: &BTreeMap<usize, BuiltFix>,
    documents: &mut SourceDocuments,
) -> Build {
    let items = &goal.old.items;
    // For each step: the items that it touched, and whether no patch touches them later.
    let mut touched = BTreeMap::<usize, Vec<(usize, &ObjectRewrite, bool)>>::new();
    for (position, item) in items.iter().enumerate() {
        let mut is_last = true;
        for touch in item.touches.iter().rev() {
            if let Touch::Patch(rewrite, _) | Touch::Image(rewrite) = touch
                && let Some(step) = rewrite.step
            {
                touched.entry(step).or_default().push((position, rewrite, is_last));
                is_last &= matches!(touch, Touch::Image(_));
            }
        }
    }
    let steps = &goal.node.steps;
    let first = touched.keys().next().copied().unwrap_or(steps.len());
    let mut build = Build::until(first, goal.node, run.tree, documents);
    for (position, step) in steps.iter().enumerate().skip(first) {
        if let Some(touched) = touched.get(&position) {
            let subject = |&(position, rewrite, is_last): &(usize, _, bool)| {
                let item = &items[position];
                let fix = fixes.get(&position);
                let reasons = following(item, fix, documents);
                TouchedObject {
                    item,
                    rewrite,
                    now: &build.original_item(position).value,
                    fix,
                    is_last,
                    reasons,
                }
            };
            let subjects: Vec<TouchedObject> = touched.iter().map(subject).collect();
            match step {
                BuildStep::Patch(patch) => patch::carry(goal.node, patch, &subjects, documents),
                _ => subjects.iter().for_each(|subject| image::carry(subject, documents)),
            }
        }
        build.take_step(goal.node, position, &Builder::new(run.tree, documents));
    }
    build.finish(documents);
    build
}

/// A patch is never edited to undo what was done to its base, nor to give the base's object another type.
fn is_for_patches(item: &BuiltObject, fix: &BuiltFix, documents: &SourceDocuments) -> bool {
    let is_stuck =
        |key: &str| fix.change.after[key] != item.value[key] && documents.value(item.source)[key] == item.value[key];
    let is_undone = not_among(documents.reasons(item.source), &fix.change.reasons)
        .next()
        .is_some();
    !is_undone && !is_stuck("apiVersion") && !is_stuck("kind")
}

fn edit_source(item: &BuiltObject, fix: &BuiltFix, documents: &mut SourceDocuments) {
    let at = At::root(item.source);
    let as_read = &documents.read[item.source.0].value;
    let stage = fix.at(as_read);
    let mut new = stage.goal_of_source(as_read);
    if item.is_loose_file() {
        let uses = Path::from(loose_file::USES);
        uses.put(Arc::make_mut(&mut new), uses.get(as_read).clone());
    }
    if let Some(edited) = documents.set(
        &at,
        new,
        &Author {
            source: item.source,
            reasons: &fix.change.reasons,
        },
    ) {
        edited.moves = stage.relocation.hints();
    }
}
