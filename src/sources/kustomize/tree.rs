//! The kustomizations of a run, each as the steps that kustomize takes to build it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::document::{At, DocumentHome, DocumentId, SourceDocument};
use crate::input::File;
use crate::input::names::normalised;
use crate::model::{Finding, Id, Path};

#[derive(Default)]
pub struct Tree {
    /// The names of the files that a chart reads too.
    pub frozen: HashSet<String>,
    pub documents: Vec<SourceDocument>,
    /// Each comes after those that it includes.
    pub nodes: Vec<Kustomization>,
    pub findings: Vec<Finding>,
    /// Whether the caller takes the result file by file. If not, only manifests come out.
    pub edits_files: bool,
}

/// A kustomization, or what Flux or Argo CD lays over a folder.
pub struct Kustomization {
    /// For messages: its folder, its file if that is in the working folder, or the object that deploys one.
    pub name: String,
    /// What its paths count from.
    pub folder: String,
    pub document: DocumentId,
    /// Those of its components are among them, as a component works on all that came before it.
    pub steps: Vec<BuildStep>,
    pub needs: Vec<BuildInput>,
    pub role: KustomizationKind,
    /// Among the paths given, and not just found near them.
    pub is_input: bool,
    pub is_included: bool,
    /// Its build has objects that lbfix cannot see.
    pub is_partial: bool,
    /// The folders of the local charts that its build inflates.
    pub charts: BTreeSet<String>,
    /// Whether its build has an entry that picks objects by their types or fields.
    pub has_targets: bool,
    /// Why the real kustomize may not be asked to build it.
    pub obstacle: Option<String>,
    /// The number of steps in its build, and of the levels.
    pub size: usize,
    pub height: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KustomizationKind {
    Kustomization,
    Component,
    /// A Flux Kustomization or an Argo CD Application.
    Deployer,
    /// Builds the configs of transformers, which are never deployed.
    Transformers,
}

impl Kustomization {
    /// Its folder as a program takes it.
    pub fn folder_argument(&self) -> &str {
        if self.folder.is_empty() { "." } else { &self.folder }
    }

    /// Whether it has a build of its own.
    pub fn is_built(&self) -> bool {
        match self.role {
            KustomizationKind::Kustomization | KustomizationKind::Deployer => true,
            KustomizationKind::Component => !self.is_included,
            KustomizationKind::Transformers => false,
        }
    }
}

/// What a build reads, with the path as the kustomization writes it.
pub enum BuildInput {
    File { written: String, name: String },
    Folder { written: String, node: usize },
}

#[derive(Clone)]
pub enum BuildStep {
    Object(DocumentId),
    Base(usize),
    /// A file of `configurations`, which adds to the fields that the other steps change.
    Configuration(DocumentId),
    /// An `openapi` schema of the user's, which decides how lists merge.
    Schema(At),
    Generate(Generator),
    Patch(PatchDocument),
    /// The end of this list of patches, where lbfix may have added some.
    AddedPatches(At),
    Stamp(Arc<Stamp>),
    /// One that only the outermost kustomization makes, at the very end.
    LastStamp(Arc<Stamp>),
    Replicas(At),
    Image(At),
    Replacement(At),
    Var(At),
    /// One of the objects whose health Flux waits for.
    Watch(At),
    /// A plugin, a key that lbfix does not know, or a patch or component that it cannot read. The second is a target
    /// that picks all that it may change; null picks everything.
    Unknown(At, Arc<Value>),
}

impl BuildStep {
    pub fn stamp(stamp: Stamp) -> Self {
        Self::Stamp(Arc::new(stamp))
    }

    /// An entry that may change any object.
    pub fn unknown(at: At) -> Self {
        Self::Unknown(at, Arc::default())
    }

    pub fn mark(&self) -> Option<&Mark> {
        if let Self::Stamp(stamp) = self {
            Some(&stamp.mark)
        } else {
            None
        }
    }
}

#[derive(Clone)]
pub struct Generator {
    pub document: DocumentId,
    pub behavior: String,
    /// The files that an overlay edits as text, each with its key.
    pub loose_files: Vec<(DocumentId, String)>,
}

/// One document of a patch.
#[derive(Clone)]
pub struct PatchDocument {
    /// What names the patch, and may give it a `target` and `options`.
    pub entry: At,
    pub body: DocumentId,
    /// All the documents of the entry.
    pub bodies: Arc<[DocumentId]>,
}

/// A step that writes the same thing into every object.
#[derive(Clone)]
pub struct Stamp {
    pub mark: Mark,
    /// The lists of kustomize's config that say where.
    pub lists: &'static [&'static str],
    /// A list of more places.
    pub fields: Option<At>,
}

#[derive(Clone)]
pub enum Mark {
    Namespace {
        name: String,
        options: Value,
    },
    Prefix(String),
    Suffix(String),
    /// Labels or annotations.
    Pairs(Value),
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The files whose objects or patches it reads, and the folders of the charts whose objects it patches. Nothing
    /// else may change those, as only the tree's own edits are checked against its builds.
    pub fn claims(&self, files: &[File]) -> HashSet<String> {
        let read = self.documents.iter().filter_map(|document| match document.home {
            DocumentHome::File { file, .. } => Some(normalised(&files[file].name)),
            _ => None,
        });
        let patched = self
            .nodes
            .iter()
            .filter(|node| node.has_targets)
            .flat_map(|node| node.charts.iter().cloned());
        read.chain(patched).collect()
    }

    /// Keeps these files as they are, as a chart reads them too.
    pub fn freeze(&mut self, names: &HashSet<String>, files: &[File]) {
        for number in 0..self.documents.len() {
            self.documents[number].is_writable &= match &self.documents[number].home {
                DocumentHome::File { file, .. } => !names.contains(&normalised(&files[*file].name)),
                DocumentHome::Inline { at, .. } | DocumentHome::Part(at) => self.documents[at.document.0].is_writable,
                DocumentHome::Generated(_) => false,
            };
        }
        self.frozen.clone_from(names);
    }
}

/// The object and the field in it where a field of a document is written, or else what holds the document.
pub fn written_at(documents: &[SourceDocument], at: &At) -> (Id, Path) {
    let path = documents[at.document.0].spellings.path_as_written(&at.path);
    match &documents[at.document.0].home {
        DocumentHome::File { id, .. } => (*id, path),
        DocumentHome::Part(outer) => written_at(
            documents,
            &At {
                document: outer.document,
                path: outer.path.join(&path.0),
            },
        ),
        DocumentHome::Inline { at: outer, .. } | DocumentHome::Generated(outer) => written_at(documents, outer),
    }
}

/// The name of the file that holds a document.
pub fn file_of<'f>(documents: &[SourceDocument], files: &'f [File], document: DocumentId) -> &'f str {
    match &documents[document.0].home {
        DocumentHome::File { file, .. } => &files[*file].name,
        DocumentHome::Inline { at, .. } | DocumentHome::Part(at) | DocumentHome::Generated(at) => {
            file_of(documents, files, at.document)
        }
    }
}
