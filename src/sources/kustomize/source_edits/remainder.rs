//! Defaults that depend on what later steps do. They go into the source, or for a base into a patch of the overlay.
//!
//! Old servers made a workload's selector and labels from its pod's labels, unless it had some. The base gets them
//! written out, but an overlay with `commonLabels` never had them, and its selector cannot change.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::fix::BuiltFix;
use super::operations::between;
use crate::model::{Fields, ObjectName, same};
use crate::sources::kustomize::build::{Build, BuiltObject};
use crate::sources::kustomize::document::{At, Author, SourceDocuments};
use crate::sources::kustomize::tree::{BuildStep, Kustomization};
use crate::sources::kustomize::{BuildGoal, TreeRun};
use crate::sources::pipe::only_migrates;
use crate::yaml;

/// `build` is what the other edits have achieved.
pub fn carry(
    run: &TreeRun,
    goal: &BuildGoal,
    fixes: &BTreeMap<usize, BuiltFix>,
    build: &Build,
    documents: &mut SourceDocuments,
) {
    let built: Vec<&BuiltObject> = build.original_items().collect();
    let mut unmet = Vec::new();
    for (position, fix) in fixes.iter().filter(|(_, fix)| only_migrates(&fix.change.reasons)) {
        let item = built[*position];
        if same(&item.value, &fix.change.after) || documents.blocked.contains_key(&item.source) {
            continue;
        }
        if item.is_own {
            let at = At::root(item.source);
            let new = fix
                .as_built_at(&documents.read[item.source.0].value)
                .goal(documents.get(&at));
            documents.set(
                &at,
                new,
                &Author {
                    source: item.source,
                    reasons: &fix.change.reasons,
                },
            );
        } else {
            unmet.push((*position, fix));
        }
    }
    if !unmet.is_empty() {
        add_patches(run, goal, &unmet, documents);
    }
}

/// Where lbfix may add patches: the position of that step, and the list.
fn end_of_patches(node: &Kustomization) -> Option<(usize, &At)> {
    node.steps.iter().enumerate().find_map(|(position, step)| match step {
        BuildStep::AddedPatches(list) if !node.is_inherited(position) => Some((position, list)),
        _ => None,
    })
}

/// `unmet` are the fixes of a base's objects that the build still lacks, by position.
fn add_patches(run: &TreeRun, goal: &BuildGoal, unmet: &[(usize, &BuiltFix)], documents: &mut SourceDocuments) {
    let Some((end, list)) = end_of_patches(goal.node) else {
        return;
    };
    let so_far = |documents: &SourceDocuments| Build::until(end, goal.node, run.tree, documents);
    let (old, new) = rayon::join(|| so_far(&SourceDocuments::new(documents.read)), || so_far(documents));
    let new: Vec<&BuiltObject> = new.original_items().collect();
    for &(position, fix) in unmet {
        let Some((old, now)) = old.items.get(position).zip(new.get(position)) else {
            continue;
        };
        let wanted = fix.as_built_at(&old.value).goal(&now.value);
        let operations = between(&now.value, &wanted);
        if operations.is_empty() || ["apiVersion", "kind"].iter().any(|key| wanted[key] != now.value[key]) {
            continue;
        }
        let ObjectName {
            kind, name, namespace, ..
        } = ObjectName::of(&now.value);
        let why = format!(
            "keeps {kind} {name} as this kustomization built it, now that its base writes out the old defaults"
        );
        let target = [("kind", kind), ("name", name), ("namespace", namespace)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        let target: Map<String, Value> = target.map(|(key, text)| (key.to_owned(), text.into())).collect();
        let entry = json!({"target": target, "patch": yaml::print(&operations.into())});
        let reasons = fix
            .change
            .reasons
            .iter()
            .map(|(overlay, _)| (*overlay, why.clone()))
            .collect();
        let at = list.index(documents.get(list).items().len());
        documents.set(
            &at,
            entry,
            &Author {
                source: old.source,
                reasons: &reasons,
            },
        );
    }
}
