//! The kustomizations of a run, each as the steps that kustomize takes to build it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::build::KeptBases;
use super::document::{At, DocumentHome, DocumentId, SourceDocument};
use crate::deployers::ManifestFilter;
use crate::input::File;
use crate::model::file_names::{as_path, normalised};
use crate::model::{Finding, Id, Path};

#[derive(Default)]
pub struct Tree {
    /// The names of the files that a chart reads too.
    pub frozen: HashSet<String>,
    /// The names of those whose documents the repaired builds read.
    pub read_files: HashSet<String>,
    pub documents: Vec<SourceDocument>,
    /// Each comes after those that it includes.
    pub nodes: Vec<Kustomization>,
    /// Of the documents as they were read.
    pub bases: KeptBases,
    pub findings: Vec<Finding>,
    /// Whether the caller takes the result file by file. If not, only manifests come out.
    pub edits_files: bool,
}

/// A kustomization, the one that Flux or Argo CD makes of a folder, or a file of manifests.
pub struct Kustomization {
    /// For messages: its folder, its file if that is in the working folder, or the object that deploys one.
    pub name: String,
    /// What its paths count from.
    pub folder: String,
    pub document: DocumentId,
    /// Those of its components are among them, as a component works on all that came before it.
    pub steps: Vec<BuildStep>,
    /// For each step.
    pub origins: Vec<StepOrigin>,
    pub deployer: Option<DeployerEdits>,
    pub needs: Vec<BuildInput>,
    pub role: KustomizationKind,
    /// Among the paths given, and not just found near them.
    pub is_input: bool,
    /// An object of its build comes from a file among them.
    pub builds_inputs: bool,
    pub is_included: bool,
    /// The overlays run on its build. Otherwise it only shows what a cluster is given.
    pub is_repaired: bool,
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
    /// Manifests that are applied as they are.
    Manifests,
    /// Builds the configs of transformers, which are never deployed.
    Transformers,
}

/// The fields of a kustomization, in the order in which kustomize takes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Resources,
    Generators,
    Components,
    StrategicPatches,
    Patches,
    Namespace,
    Prefix,
    Suffix,
    Labels,
    JsonPatches,
    Replicas,
    Images,
    Rest,
}

#[derive(Clone, Copy)]
pub struct StepOrigin {
    pub phase: Phase,
    /// A deployer has the step from its folder's kustomization, whose own build is the one to edit it.
    pub is_inherited: bool,
}

/// What a deployer writes into its folder's kustomization, besides the entries that are steps.
pub struct DeployerEdits {
    /// The folder's kustomization. Without one the deployer lists `resources`.
    pub base: Option<usize>,
    pub resources: Vec<String>,
    pub components: Vec<String>,
    pub stamps: Value,
    /// The maps in which its entries are written.
    pub holders: Vec<DocumentId>,
}

/// Which new files a build takes in.
#[derive(Clone)]
pub enum NewFiles {
    /// Those that this kustomization is made to list.
    Listed(DocumentId),
    /// Those of its folder that pass the filter, unless they are below one of these folders with a kustomization.
    Gathered(Arc<(ManifestFilter, Vec<String>)>),
}

impl Kustomization {
    /// Ends a phase: the steps since the last one belong to it.
    pub fn close(&mut self, phase: Phase) {
        let is_inherited = false;
        self.origins
            .resize(self.steps.len(), StepOrigin { phase, is_inherited });
    }

    pub fn is_inherited(&self, step: usize) -> bool {
        self.origins.get(step).is_some_and(|origin| origin.is_inherited)
    }

    pub fn new_files(&self) -> Option<&NewFiles> {
        let resources = self.origins.partition_point(|origin| origin.phase == Phase::Resources);
        match self.steps[..resources].last() {
            Some(BuildStep::NewFiles(files)) => Some(files),
            _ => None,
        }
    }

    /// The kustomizations that its build reads.
    pub fn bases(&self) -> impl Iterator<Item = usize> {
        let folder = |need: &BuildInput| {
            if let BuildInput::Folder { node, .. } = need {
                Some(*node)
            } else {
                None
            }
        };
        self.needs
            .iter()
            .filter_map(folder)
            .chain(self.deployer.as_ref().and_then(|edits| edits.base))
    }

    /// The names of the files that it lists itself.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.needs.iter().filter_map(|need| match need {
            BuildInput::File { name, .. } => Some(name),
            BuildInput::Folder { .. } => None,
        })
    }

    /// Its folder as a program takes it.
    pub fn folder_argument(&self) -> &str {
        as_path(&self.folder)
    }

    /// Whether it has a build of its own for the overlays.
    pub fn is_built(&self) -> bool {
        match self.role {
            _ if !self.is_repaired => false,
            KustomizationKind::Kustomization | KustomizationKind::Deployer | KustomizationKind::Manifests => true,
            KustomizationKind::Component => !self.is_included,
            KustomizationKind::Transformers => false,
        }
    }
}

/// What a build reads, with the path as the kustomization writes it.
#[derive(Clone)]
pub enum BuildInput {
    File { written: String, name: String },
    Folder { written: String, node: usize },
}

#[derive(Clone)]
pub enum BuildStep {
    Object(DocumentId),
    Base(usize),
    /// The end of the resources, where lbfix may have added some.
    NewFiles(NewFiles),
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
    /// The key and the name of each file of a ConfigMap.
    pub files: Vec<(String, String)>,
    pub has_hash: bool,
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

impl Mark {
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Namespace { name, .. } => Some(name),
            _ => None,
        }
    }
}

impl Tree {
    /// These nodes and all that they include.
    pub fn nodes_below(&self, roots: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut all, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(node) = pending.pop() {
            if all.insert(node) {
                pending.extend(self.nodes[node].bases());
            }
        }
        all
    }

    /// Whether the overlays have no build to run on.
    pub fn is_empty(&self) -> bool {
        !self.nodes.iter().any(|node| node.is_repaired)
    }

    /// The files whose objects or patches it reads, and the folders of the charts whose objects it patches. Nothing
    /// else may change those, as only the tree's own edits are checked against its builds.
    pub fn claims(&self, files: &[File]) -> HashSet<String> {
        let repaired = || self.nodes.iter().filter(|node| node.is_repaired);
        let holders = repaired()
            .flat_map(|node| &node.deployer)
            .flat_map(|edits| &edits.holders);
        let of_deployers = holders.map(|&document| normalised(file_of(&self.documents, files, document)));
        let patched = repaired()
            .filter(|node| node.has_targets)
            .flat_map(|node| node.charts.iter().cloned());
        self.read_files
            .iter()
            .cloned()
            .chain(of_deployers)
            .chain(patched)
            .collect()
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
