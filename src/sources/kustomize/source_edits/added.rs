//! An added object goes into a file of the innermost kustomization that needs it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Fields, Path};
use crate::sources::kustomize::BuildGoal;
use crate::sources::kustomize::build::{Build, BuiltObject};
use crate::sources::kustomize::document::{Added, At, SourceDocuments};
use crate::sources::kustomize::tree::{BuildStep, Mark};
use crate::sources::kustomize::verify::added::likeness;
use crate::sources::pipe::PipedAddition;

pub fn carry(goal: &BuildGoal, build: &Build, documents: &mut SourceDocuments) {
    let mut inherited = HashMap::<String, usize>::new();
    for item in build.items.iter().filter(|item| item.is_added) {
        *inherited.entry(likeness(&item.value)).or_default() += 1;
    }
    for addition in &goal.wanted().additions {
        if let Some(count) = inherited
            .get_mut(&likeness(&addition.value))
            .filter(|count| **count > 0)
        {
            *count -= 1;
            continue;
        }
        let Some(neighbour) = neighbour(goal, addition, documents) else {
            continue;
        };
        let value = as_source(
            addition.value.clone(),
            goal,
            documents.as_read(&At::root(neighbour.source)),
            documents,
        );
        let author = goal.old.items[addition.beside].source;
        let added = Added {
            value: Arc::new(value),
            side: addition.side,
            author,
            reasons: addition.reasons.clone(),
            number: None,
        };
        documents.add(neighbour.source, added);
    }
}

/// Its neighbour; or if a base has that, an object of this kustomization, at best one that the same overlay changes.
fn neighbour<'g>(
    goal: &'g BuildGoal,
    addition: &PipedAddition,
    documents: &SourceDocuments,
) -> Option<&'g BuiltObject> {
    let items = &goal.old.items;
    let adds_it = |overlay: &str| addition.reasons.iter().any(|(other, _)| *other == overlay);
    let shares_overlay = |position: &usize| {
        goal.wanted()
            .reasons(*position)
            .iter()
            .any(|(overlay, _)| adds_it(overlay))
    };
    let changed_with_it = goal.wanted().changes.keys().copied().filter(shares_overlay);
    let by_preference = [addition.beside]
        .into_iter()
        .chain(changed_with_it)
        .chain((0..items.len()).rev());
    let mut own = by_preference
        .map(|position| &items[position])
        .filter(|item| item.is_own && !item.is_loose_file());
    own.clone()
        .find(|item| documents.read[item.source.0].is_writable)
        .or(own.next())
}

/// Without what the build will give it, so that overlays can give it theirs.
fn as_source(mut object: Value, goal: &BuildGoal, neighbour: &Value, documents: &SourceDocuments) -> Value {
    let name = bare_name(goal, object["metadata"]["name"].text()).to_owned();
    Path::from("metadata.name").put(&mut object, name.into());
    let is_stamped = |step: &BuildStep| matches!(step.mark(), Some(Mark::Namespace { .. }));
    if goal.node.steps.iter().any(is_stamped) && neighbour["metadata"]["namespace"].is_null() {
        Path::from("metadata.namespace").remove(&mut object);
    }
    // kustomize has a subject follow its account only from the name and namespace that the account's file states.
    for subject in object
        .get_mut("subjects")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let is_its_account = |item: &&BuiltObject| {
            item.value["kind"] == subject["kind"]
                && ["name", "namespace"]
                    .iter()
                    .all(|key| item.value["metadata"][key] == subject[key])
        };
        let Some(account) = goal.old.items.iter().find(is_its_account) else {
            continue;
        };
        for key in ["name", "namespace"] {
            match &documents.as_read(&At::root(account.source))["metadata"][key] {
                Value::Null => {
                    Path::from(key).remove(subject);
                }
                stated => Path::from(key).put(subject, stated.clone()),
            }
        }
    }
    object
}

/// A name that was made from a built one has the prefixes and suffixes that the build will add.
fn bare_name<'n>(goal: &BuildGoal, mut name: &'n str) -> &'n str {
    for step in goal.node.steps.iter().rev() {
        name = match step.mark() {
            Some(Mark::Prefix(prefix)) => name.strip_prefix(prefix).unwrap_or(name),
            Some(Mark::Suffix(suffix)) => name.strip_suffix(suffix).unwrap_or(name),
            _ => name,
        };
    }
    name
}
