//! Turns the edits of documents into changes of the documents that hold them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::TreeRun;
use super::document::{At, DocumentHome, DocumentId, Edited, NewFile, SourceDocuments};
use crate::engine::History;
use crate::input::{KustomizationFile, is_list};
use crate::model::{Fields, Finding, Id, Path, code};
use crate::output;
use crate::sources::difference;
use crate::yaml;

/// Records the changes in `histories`. Unless it `writes_all`, a file that is not a manifest on stdout gets a
/// finding instead.
pub fn all(
    run: &TreeRun,
    documents: &SourceDocuments,
    folded: &BTreeMap<DocumentId, Edited>,
    histories: &mut Vec<History>,
    writes_all: bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (&document, edited) in folded {
        let DocumentHome::File { file, id, .. } = documents.read[document.0].home else {
            continue;
        };
        let is_manifest = run.files[file].joins_stream && !KustomizationFile::is_named_so(&run.files[file].name);
        if !writes_all && !is_manifest {
            findings.extend(outdated(run, documents, document, edited));
            continue;
        }
        let history = &mut histories[id.0];
        let value = Some(edited.value.clone()).filter(|value| !value.is_null());
        history.set_current(
            history
                .original
                .as_ref()
                .zip(value)
                .map(|(object, value)| object.sibling(id, value)),
        );
        history.reasons.extend(edited.reasons.iter().cloned());
        if !edited.moves.is_empty() {
            history.moves = edited.moves.clone();
        }
    }
    for (document, added) in documents
        .added
        .iter()
        .flat_map(|(document, all)| all.iter().map(move |added| (document, added)))
        .filter(|(_, added)| !added.reasons.is_empty())
    {
        if let DocumentHome::File { file, id, .. } = documents.read[document.0].home
            && let Some(neighbour) = histories[id.0]
                .original
                .as_ref()
                .filter(|_| writes_all || run.files[file].joins_stream)
        {
            let object = neighbour.sibling(Id(histories.len()), added.value.clone());
            histories.push(History::added(object, (id, added.side), added.reasons.clone()));
        }
    }
    findings
}

/// In the manner of the file of the first object's author.
pub fn text_of(run: &TreeRun, new: &NewFile) -> String {
    let model = new
        .objects
        .first()
        .and_then(|first| match run.tree.documents[first.author.0].home {
            DocumentHome::File { file, .. } => Some(&*run.files[file].text),
            _ => None,
        });
    output::new_file(new.objects.iter().map(|added| &*added.value), model.unwrap_or_default())
}

/// The edit of each document, with those of the documents inside it, and without the entries that were removed.
pub fn folded(
    run: &TreeRun,
    documents: &SourceDocuments,
    histories: &[History],
) -> Result<BTreeMap<DocumentId, Edited>, Finding> {
    let mut pending: BTreeMap<DocumentId, Edited> = documents
        .edits
        .iter()
        .map(|(document, edited)| (*document, edited.clone()))
        .collect();
    let mut texts = BTreeMap::<At, BTreeMap<usize, Edited>>::new();
    let mut done = BTreeMap::new();
    while let Some((document, mut edited)) = pending.pop_last() {
        while let Some(entry) = texts.last_entry().filter(|entry| entry.key().document == document) {
            let (at, inline) = entry.remove_entry();
            // The entry may have gone with its patch.
            if let Some(Value::String(text)) = at.path.find_mut(Arc::make_mut(&mut edited.value)) {
                *text = rewritten(text, &inline).ok_or_else(|| unwritable(run, &at))?;
            }
        }
        let spellings = &documents.read[document.0].spellings;
        if !spellings.is_empty() {
            spellings.value_as_written(Arc::make_mut(&mut edited.value));
        }
        drop_removed(document, &mut edited, documents);
        if let DocumentHome::Inline { at, .. } | DocumentHome::Part(at) = &documents.read[document.0].home {
            let outer = pending
                .entry(at.document)
                .or_insert_with(|| unedited(at.document, documents, histories));
            edited.reasons.iter().for_each(|reason| outer.because(reason));
            match documents.read[document.0].home {
                DocumentHome::Inline { position, .. } => {
                    drop(texts.entry(at.clone()).or_default().insert(position, edited.clone()))
                }
                _ => put_changes(
                    &at.path,
                    &documents.read[document.0].value,
                    &edited.value,
                    Arc::make_mut(&mut outer.value),
                ),
            }
        }
        done.insert(document, edited);
    }
    Ok(done)
}

/// An overlay may have changed a Flux Kustomization that is in no tree.
fn unedited(document: DocumentId, documents: &SourceDocuments, histories: &[History]) -> Edited {
    let current = match documents.read[document.0].home {
        DocumentHome::File { id, .. } if documents.read[document.0].spellings.is_empty() => {
            histories[id.0].current.as_ref().map(|object| object.body.shared())
        }
        _ => None,
    };
    Edited::of(current.unwrap_or_else(|| documents.value(document).clone()))
}

/// Key by key, so that what else has changed in the outer document stays.
fn put_changes(at: &Path, old: &Value, new: &Value, outer: &mut Value) {
    if at.get(outer).is_null() {
        return;
    }
    if !new.is_object() {
        return at.put(outer, new.clone());
    }
    old.fields()
        .filter(|(key, _)| new.get(key).is_none())
        .for_each(|(key, _)| drop(at.key(key).remove(outer)));
    new.fields()
        .filter(|(key, value)| old[key] != **value)
        .for_each(|(key, value)| at.key(key).put(outer, value.clone()));
}

fn drop_removed(document: DocumentId, edited: &mut Edited, documents: &SourceDocuments) {
    let own = documents
        .authors
        .range(At::root(document)..At::root(DocumentId(document.0 + 1)))
        .map(|(at, _)| at);
    for at in own.rev().filter(|at| !at.path.is_root() && documents.get(at).is_null()) {
        let value = Arc::make_mut(&mut edited.value);
        let path = documents.read[document.0].spellings.path_as_written(&at.path);
        path.remove(value);
        let Some((list, _)) = path.split_last() else { continue };
        // kustomize refuses a kustomization that has nothing but a header.
        let is_content = |(key, field): &(&String, &Value)| {
            !field.is_null()
                && !["apiVersion", "kind", "metadata"]
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(key))
        };
        if list.get(value).items().is_empty() && (list.0.len() > 1 || value.fields().filter(is_content).count() > 1) {
            list.remove(value);
        }
    }
    // The patches in an inline List are documents of their own.
    if is_list(&edited.value)
        && let Some(Value::Array(items)) = Arc::make_mut(&mut edited.value).get_mut("items")
    {
        items.retain(|item| !item.is_null());
    }
}

/// The text of an inline patch, with only the lines changed that must.
fn rewritten(text: &str, documents: &BTreeMap<usize, Edited>) -> Option<String> {
    let mut new = String::new();
    for (position, piece) in yaml::split::split(text).into_iter().enumerate() {
        let (lead, body) = (&text[piece.start..piece.body.start], &text[piece.body]);
        match documents.get(&position) {
            None => new.extend([lead, body]),
            Some(edited) if edited.value.is_null() => {}
            Some(edited) => {
                let parsed = yaml::parse_with_spans(body).ok()?;
                let style = yaml::style_of(body, &parsed, "\n");
                new.extend([
                    lead,
                    &yaml::rewrite(body, &parsed, &edited.value, &edited.moves, &style)?.text,
                ]);
            }
        }
    }
    Some(new)
}

fn unwritable(run: &TreeRun, at: &At) -> Finding {
    let message = "the changed patch does not read back as intended, so nothing was written";
    let finding = Finding::new(code::UNWRITABLE, message).help("move it to a file of its own, and report a bug");
    finding.in_file(run.file_of(at.document))
}

fn outdated(run: &TreeRun, documents: &SourceDocuments, document: DocumentId, edited: &Edited) -> Option<Finding> {
    let mut as_written = (*documents.read[document.0].value).clone();
    documents.read[document.0].spellings.value_as_written(&mut as_written);
    let (_, path) = difference::between(&as_written, &edited.value).into_iter().next()?;
    let (overlay, why) = edited.reasons.first()?;
    let message = format!("this has to change too ({why}), but only manifests change on stdout");
    let mut finding = Finding::new(code::KUSTOMIZE_PATCH_OUTDATED, message)
        .help("run with --write or --diff, which edit it with the rest");
    finding.overlay = Some(overlay);
    Some(finding.written_at(run.written_at(&At { document, path })))
}
