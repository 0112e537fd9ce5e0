//! A patch: its target or header, and what it does to each object.

use serde_json::Value;

use super::subject::TouchedObject;
use super::{address, fragment, operations};
use crate::engine::Moves;
use crate::model::{Fields, Step, same};
use crate::sources::kustomize::document::{At, SourceDocuments};
use crate::sources::kustomize::tree::{Kustomization, PatchDocument};

pub fn carry(node: &Kustomization, patch: &PatchDocument, subjects: &[TouchedObject], documents: &mut SourceDocuments) {
    let Some(changed) = subjects.iter().find(|subject| !subject.is_unchanged()) else {
        return;
    };
    let at = At::root(patch.body);
    let target = &documents.as_read(&patch.entry)["target"];
    // It may also be meant for objects that are out of sight.
    if node.is_partial && target.is_object() && target["name"].text().is_empty() {
        return;
    }
    let body = documents.as_read(&at);
    let is_alone = subjects.len() == 1;
    let mut staying = Vec::new();
    for subject in subjects.iter().filter(|subject| !subject.now.is_null()) {
        // The diff of a Secret's patch would have no sign in it that it is secret.
        let (new, moves) = match subject.fix.filter(|_| subject.now["kind"] != "Secret") {
            Some(fix) if body.is_array() => operations::carried(body.items(), subject, fix, is_alone),
            Some(fix) => fragment::carried(body, documents.as_read(&patch.entry), subject, fix, is_alone),
            None => (body.clone(), Moves::default()),
        };
        if new.as_array().is_some_and(Vec::is_empty) {
            continue;
        }
        if !same(&new, body)
            && let Some(edited) = documents.set(&at, new, &subject.author())
        {
            edited.moves = moves;
        }
        staying.push(subject);
    }
    if staying.is_empty() {
        if !target.is_object() || !target["name"].is_null() {
            remove(patch, changed, documents);
        }
        return;
    }

    let author = staying
        .iter()
        .find(|subject| !subject.is_unchanged())
        .unwrap_or(&changed)
        .author();
    let objects: Vec<&Value> = staying.iter().map(|subject| subject.now).collect();
    let target_at = patch.entry.at("target");
    documents.set(
        &target_at,
        address::retargeted(documents.get(&target_at), &objects),
        &author,
    );
    // Under a target the header counts for nothing, but it should not mislead.
    for key in ["apiVersion", "kind"] {
        let was_right = |subject: &&TouchedObject| subject.rewrite.before[key] == body[key];
        if staying.iter().all(was_right) && objects.iter().all(|object| object[key] == objects[0][key]) {
            documents.set(&at.at(key), objects[0][key].clone(), &author);
        }
    }
}

/// For a patch that has nothing left to do. kustomize refuses an empty one, or one whose object is gone.
fn remove(patch: &PatchDocument, subject: &TouchedObject, documents: &mut SourceDocuments) {
    let is_listed = matches!(patch.entry.path.0.last(), Some(Step::Index(_)));
    let is_all = patch
        .bodies
        .iter()
        .all(|&other| other == patch.body || documents.value(other).is_null());
    if is_all && !is_listed {
        return;
    }
    // A file that no kustomization names any more would pass for a manifest.
    if !documents.value(patch.body).is_array() {
        documents.set(&At::root(patch.body), Value::Null, &subject.author());
    }
    if is_all {
        documents.set(&patch.entry, Value::Null, &subject.author());
    }
}
