//! The values that builds read, and the edits that are planned for them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::tree::NewFiles;
use crate::engine::{Moves, Side};
use crate::input::kustomize_keys::Spellings;
use crate::model::file_names::{is_inside, joined};
use crate::model::{Id, Path, same};
use crate::sources::pipe::{FixReason, FixReasons};

/// The reasons whose overlay has none among the others.
pub fn not_among<'r>(reasons: &'r [FixReason], others: &[FixReason]) -> impl Iterator<Item = &'r FixReason> {
    reasons
        .iter()
        .filter(|(overlay, _)| !others.iter().any(|(other, _)| other == overlay))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentId(pub usize);

/// A field of a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub document: DocumentId,
    pub path: Path,
}

impl At {
    pub fn root(document: DocumentId) -> Self {
        Self {
            document,
            path: Path::default(),
        }
    }

    pub fn at(&self, dotted: &'static str) -> Self {
        Self {
            document: self.document,
            path: self.path.at(dotted),
        }
    }

    pub fn index(&self, index: usize) -> Self {
        Self {
            document: self.document,
            path: self.path.index(index),
        }
    }
}

/// Where a document is written. A document inside another has the higher id.
#[derive(Debug)]
pub enum DocumentHome {
    /// A document or list item of a file.
    File { file: usize, id: Id },
    /// One of the documents in a string, as an inline patch is.
    Inline { at: At, position: usize },
    /// A map or list that Flux or Argo CD hands to kustomize.
    Part(At),
    /// Made by this generator or deployer, so written nowhere.
    Generated(At),
}

/// One value that is edited as a whole: an object, a patch, a kustomization or a transformer's config.
#[derive(Debug)]
pub struct SourceDocument {
    /// The keys of kustomize's own are in their usual spelling.
    pub value: Arc<Value>,
    pub spellings: Spellings,
    /// What its `# lbfix: skip` comments name.
    pub skip_comment: Option<String>,
    /// Roughly the bytes that a copy of the value takes.
    pub weight: usize,
    pub home: DocumentHome,
    pub is_writable: bool,
}

#[derive(Clone, Default)]
pub struct Edited {
    /// Null if the document is removed. A removed item of a list is null too, so that the paths of the others hold.
    pub value: Arc<Value>,
    pub moves: Moves,
    pub reasons: FixReasons,
    /// The same, to tell a repeat. A kustomization has one for each object that it follows.
    known: HashSet<FixReason>,
}

impl Edited {
    pub fn of(value: Arc<Value>) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }

    pub fn because(&mut self, reason: &FixReason) {
        if self.known.insert(reason.clone()) {
            self.reasons.push(reason.clone());
        }
    }
}

#[derive(Clone)]
pub struct Added {
    pub value: Arc<Value>,
    pub side: Side,
    /// The object whose fix adds it, which need not be its neighbour in the file.
    pub author: DocumentId,
    /// Empty if the stream of plain manifests has added it, and so writes it too.
    pub reasons: FixReasons,
    /// By which its planner knows it in a build.
    pub number: Option<usize>,
}

#[derive(Clone)]
pub struct NewFile {
    /// The kustomization that lists it, unless a deployer gathers it.
    pub listed_in: Option<DocumentId>,
    pub objects: Vec<Added>,
}

/// The object on whose behalf an edit is made.
pub struct Author<'a> {
    pub source: DocumentId,
    pub reasons: &'a FixReasons,
}

#[derive(Clone)]
pub struct SourceDocuments<'t> {
    pub read: &'t [SourceDocument],
    pub edits: BTreeMap<DocumentId, Edited>,
    /// The new objects next to each object.
    pub added: BTreeMap<DocumentId, Vec<Added>>,
    /// By their names.
    pub new_files: BTreeMap<String, NewFile>,
    /// Who last edited each part of a document that is not the author's own.
    pub authors: BTreeMap<At, DocumentId>,
    /// For an object, a document that it needed to edit and could not.
    pub blocked: HashMap<DocumentId, DocumentId>,
}

impl<'t> SourceDocuments<'t> {
    pub fn new(read: &'t [SourceDocument]) -> Self {
        Self {
            read,
            edits: BTreeMap::new(),
            added: BTreeMap::new(),
            new_files: BTreeMap::new(),
            authors: BTreeMap::new(),
            blocked: HashMap::new(),
        }
    }

    pub fn value(&self, document: DocumentId) -> &Arc<Value> {
        self.edits
            .get(&document)
            .map_or(&self.read[document.0].value, |edited| &edited.value)
    }

    pub fn get(&self, at: &At) -> &Value {
        at.path.get(self.value(at.document))
    }

    pub fn reasons(&self, document: DocumentId) -> &[FixReason] {
        self.edits.get(&document).map_or(&[], |edited| &edited.reasons)
    }

    pub fn as_read(&self, at: &At) -> &'t Value {
        at.path.get(&self.read[at.document.0].value)
    }

    /// Returns the document's edit, unless there was nothing to do or the document cannot be written.
    pub fn set(&mut self, at: &At, value: impl Into<Arc<Value>>, author: &Author) -> Option<&mut Edited> {
        let value = value.into();
        if same(self.get(at), &value) || !self.may_write(at.document, author.source) {
            return None;
        }
        let unedited = || Edited::of(self.read[at.document.0].value.clone());
        let edited = self.edits.entry(at.document).or_insert_with(unedited);
        if at.path.is_root() {
            edited.value = value;
        } else {
            at.path
                .put(Arc::make_mut(&mut edited.value), Arc::unwrap_or_clone(value));
        }
        author.reasons.iter().for_each(|reason| edited.because(reason));
        if at.document != author.source {
            self.authors.insert(at.clone(), author.source);
        }
        Some(edited)
    }

    /// The new files that a build in this folder takes in.
    pub fn new_files_of<'a>(
        &'a self,
        folder: &'a str,
        wanted: &'a NewFiles,
    ) -> impl Iterator<Item = (&'a String, &'a NewFile)> {
        let lead = joined(folder, "");
        let below = self
            .new_files
            .range(lead.clone()..)
            .take_while(move |(name, _)| name.starts_with(&lead));
        below.filter(move |(name, file)| match wanted {
            NewFiles::Listed(document) => file.listed_in == Some(*document),
            NewFiles::Gathered(gathering) => {
                let (filter, bases) = &**gathering;
                filter.takes(folder, name) && !bases.iter().any(|base| is_inside(name, base))
            }
        })
    }

    pub fn add(&mut self, beside: DocumentId, added: Added) {
        if self.may_write(beside, added.author) {
            self.added.entry(beside).or_default().push(added);
        }
    }

    fn may_write(&mut self, document: DocumentId, author: DocumentId) -> bool {
        if !self.read[document.0].is_writable {
            self.blocked.entry(author).or_insert(document);
        }
        self.read[document.0].is_writable
    }

    /// The objects that had this field edited, or one inside it.
    pub fn authors_of<'a>(&'a self, at: &'a At) -> impl Iterator<Item = DocumentId> + 'a {
        let inside = self
            .authors
            .range(at..)
            .take_while(|(other, _)| other.document == at.document && other.path.starts_with(&at.path));
        inside.map(|(_, source)| *source)
    }
}
