//! The edits for one choice of places.

use std::collections::HashMap;
use std::sync::Arc;

use super::other_files::OtherFiles;
use super::places::Destination;
use super::release::ReleaseStep;
use super::wishes::Wish;
use super::{Carrier, Failures};
use crate::model::Fields;
use crate::model::file_names::file_name;
use crate::sources::kustomize::document::{Added, At, Author, DocumentId, NewFile, SourceDocuments};

pub struct SourcesDraft<'a> {
    pub documents: SourceDocuments<'a>,
    pub other_files: OtherFiles,
    pub emptied: Vec<String>,
    /// For each wish, the number of the object that is written for it. Wishes for the same in one place share one.
    pub numbers: Vec<usize>,
    /// The edits that only a render shows.
    pub release_edits: Vec<ReleaseEdit>,
}

/// Of a release's values or chart, or of a helmfile.
pub struct ReleaseEdit {
    pub editor: Editor,
    /// The release that it is for.
    pub part: usize,
    pub file: String,
    pub document: Option<DocumentId>,
}

#[derive(Clone, Copy)]
pub enum Editor {
    Step(usize),
    /// The number of an object that is written.
    Addition(usize),
}

impl Failures {
    pub fn blame(&mut self, editor: Editor, why: &str) {
        match editor {
            Editor::Step(step) => drop(self.steps.insert(step)),
            Editor::Addition(number) => drop(self.additions.entry(number).or_insert(why.to_owned())),
        }
    }
}

impl SourcesDraft<'_> {
    /// A document that no longer builds as it should may have been edited for a release.
    pub fn blame_editors(&self, failures: &mut Failures) {
        for edit in &self.release_edits {
            if let Some(why) = edit
                .document
                .and_then(|document| failures.changes.get(&document))
                .cloned()
            {
                failures.blame(edit.editor, &why);
            }
        }
    }
}

impl<'t> Carrier<'_, 't> {
    /// `failures` gets what cannot be written.
    pub(super) fn draft(
        &self,
        documents: SourceDocuments<'t>,
        steps: &[ReleaseStep],
        wishes: &[Wish],
        failures: &mut Failures,
    ) -> SourcesDraft<'t> {
        let mut draft = SourcesDraft {
            documents,
            other_files: OtherFiles::default(),
            emptied: Vec::new(),
            numbers: Vec::new(),
            release_edits: Vec::new(),
        };
        for (position, step) in steps.iter().enumerate() {
            if self.write_step(step, Editor::Step(position), &mut draft).is_none() {
                failures.steps.insert(position);
            }
        }
        let mut written = HashMap::<(&Destination, String), usize>::new();
        for wish in wishes {
            let (next, placement) = (written.len(), &wish.placement);
            let key = (&placement.destination, placement.value.to_string());
            draft.numbers.push(*written.entry(key).or_insert(next));
            if written.len() > next && self.write_wish(wish, next, &mut draft).is_none() {
                failures.blame(Editor::Addition(next), "the file could not be edited line by line");
            }
        }
        draft.emptied = self.unlist_emptied(&mut draft.documents);
        draft
    }

    fn write_wish(&self, wish: &Wish, number: usize, draft: &mut SourcesDraft) -> Option<()> {
        let addition = self.addition_of(wish);
        let added = |author: DocumentId| Added {
            value: Arc::new(wish.placement.value.clone()),
            side: addition.side,
            author,
            reasons: addition.reasons.clone(),
            number: Some(number),
        };
        match &wish.placement.destination {
            Destination::Beside(document) => draft.documents.add(*document, added(*document)),
            Destination::NewFile(name, listed_in) => {
                add_to_new_file(&mut draft.documents, name, *listed_in, added(wish.placement.neighbour?));
            }
            Destination::Release(part, place) => {
                self.write_into_release(wish, *part, place, Editor::Addition(number), draft)?
            }
        }
        Some(())
    }
}

fn add_to_new_file(documents: &mut SourceDocuments, name: &str, listed_in: Option<DocumentId>, added: Added) {
    if let Some(kustomization) = listed_in.filter(|_| !documents.new_files.contains_key(name)) {
        let list = At::root(kustomization).at("resources");
        let listed = documents.get(&list).items();
        let lead = if listed.last().is_some_and(|last| last.text().starts_with("./")) {
            "./"
        } else {
            ""
        };
        let reasons = added
            .reasons
            .iter()
            .take(1)
            .map(|(overlay, _)| (*overlay, format!("lists {}", file_name(name))))
            .collect();
        let author = Author {
            source: added.author,
            reasons: &reasons,
        };
        documents.set(
            &list.index(listed.len()),
            serde_json::Value::from(format!("{lead}{}", file_name(name))),
            &author,
        );
    }
    let empty = || NewFile {
        listed_in,
        objects: Vec::new(),
    };
    documents
        .new_files
        .entry(name.to_owned())
        .or_insert_with(empty)
        .objects
        .push(added);
}
