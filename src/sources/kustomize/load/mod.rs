//! Follows the kustomizations among the inputs, and near them, to everything that they name.

mod deployer;
mod entries;
mod finish;
mod generator;
mod keys;
mod nearby;
mod paths;
mod plugins;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::build::Builder;
use super::build::weight::weight;
use super::document::{At, DocumentHome, DocumentId, SourceDocument, SourceDocuments};
use super::tree::{self, BuildStep, Kustomization, KustomizationKind, Phase, Tree};
use crate::input::kustomize_keys::Spellings;
use crate::input::{Exclude, Loaded, Origin};
use crate::model::file_names::{folder_of, normalised};
use crate::model::{Fields, Finding, Id, Unexamined, code};
use crate::outside::Files;
pub use deployer::DeployedFolder;

const MAX_HEIGHT: usize = 100;
/// Over all builds. A few kustomizations that each include the next twice would otherwise never end.
const MAX_STEPS: usize = 2_000_000;

pub struct TreeLoader<'a> {
    pub loaded: &'a mut Loaded,
    outside: &'a dyn Files,
    exclude: &'a Exclude,
    pub unexamined: &'a mut Unexamined,
    pub tree: Tree,
    /// By the place of its file. None if it cannot be loaded.
    nodes: HashMap<String, Option<usize>>,
    /// The places of those that are being loaded, each included by the one before.
    open: Vec<String>,
    documents: HashMap<Id, DocumentId>,
    /// The documents inside others, so that a config that two kustomizations use is edited once.
    inner_documents: HashMap<(At, Option<usize>), DocumentId>,
    steps: usize,
    pub refusal: Option<Finding>,
}

impl<'a> TreeLoader<'a> {
    /// Loads the kustomizations among the inputs, and those that build one. `charts` are the folders of those that this
    /// run may edit.
    pub fn start(
        loaded: &'a mut Loaded,
        outside: &'a dyn Files,
        exclude: &'a Exclude,
        edits_files: bool,
        charts: &HashSet<String>,
        unexamined: &'a mut Unexamined,
    ) -> Self {
        let names = nearby::relevant(loaded, outside, edits_files, charts);
        if !names.is_empty() {
            // The builds will ask for nearly all of them, one at a time.
            loaded.objects.par_iter().for_each(|object| _ = object.body.value());
        }
        let mut loader = Self {
            loaded,
            outside,
            exclude,
            unexamined,
            tree: Tree {
                edits_files,
                ..Tree::default()
            },
            nodes: HashMap::new(),
            documents: HashMap::new(),
            inner_documents: HashMap::new(),
            open: Vec::new(),
            steps: 0,
            refusal: None,
        };
        names.iter().for_each(|name| _ = loader.kustomization(name));
        loader.tree.nodes.iter_mut().for_each(|node| node.is_repaired = true);
        if loader.refusal.is_none() {
            let (tree, as_read) = (&loader.tree, SourceDocuments::new(&loader.tree.documents));
            Builder::new(tree, &as_read).keeping(&tree.bases).prepare_bases();
        }
        loader
    }

    /// `place` is where its file stands, which may be a link to a file that several folders share.
    pub fn kustomization(&mut self, place: &str) -> Option<usize> {
        if let Some(known) = self.nodes.get(place) {
            return *known;
        }
        self.nodes.insert(place.to_owned(), None);
        let name = normalised(&self.outside.name_of(place)?);
        let is_input = self.loaded.is_input(&name);
        let file = self
            .loaded
            .open(&name, Origin::Nearby, &|path| self.outside.read(path))
            .ok()?;
        let document = *self.documents_of(file).first()?;
        let folder = folder_of(place);
        let mut node = new_node(
            if folder.is_empty() { place } else { folder },
            folder,
            document,
            KustomizationKind::Kustomization,
            is_input,
        );
        self.keep_out_of_copies(&mut node, place);
        let unknown = self.respell(document, "Kustomization");
        if self.value(document)["kind"] == "Component" {
            node.role = KustomizationKind::Component;
        }
        self.open.push(place.to_owned());
        if self.is_within_limits(&node) {
            self.resources(&mut node);
            self.entries(&mut node);
            self.withhold_for(&mut node, unknown);
        }
        self.open.pop();
        let number = self.add_node(node);
        self.nodes.insert(place.to_owned(), Some(number));
        Some(number)
    }

    fn add_node(&mut self, mut node: Kustomization) -> usize {
        let picks_objects = |step: &BuildStep| {
            matches!(
                step,
                BuildStep::Patch(_)
                    | BuildStep::Replacement(_)
                    | BuildStep::Replicas(_)
                    | BuildStep::Var(_)
                    | BuildStep::Unknown(..)
            )
        };
        node.close(Phase::Rest);
        node.has_targets |= node.steps.iter().any(picks_objects);
        node.size += node.steps.len();
        self.steps += node.size;
        self.is_within_limits(&node);
        self.tree.nodes.push(node);
        self.tree.nodes.len() - 1
    }

    fn is_within_limits(&mut self, node: &Kustomization) -> bool {
        let message = if self.open.len().max(node.height) > MAX_HEIGHT {
            "kustomizations include each other deeper than the limit of 100"
        } else if self.steps + node.size + node.steps.len() > MAX_STEPS {
            "the builds take more than the limit of 2,000,000 objects and patches in all"
        } else {
            return self.refusal.is_none();
        };
        let refusal = Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time");
        self.refusal.get_or_insert(refusal.in_file(tree::file_of(
            &self.tree.documents,
            &self.loaded.files,
            node.document,
        )));
        false
    }

    fn value(&self, document: DocumentId) -> Arc<Value> {
        self.tree.documents[document.0].value.clone()
    }

    /// The items of a list, each with its place.
    fn items(&self, list: &At) -> Vec<(At, Value)> {
        let items = list
            .path
            .get(&self.tree.documents[list.document.0].value)
            .items()
            .iter()
            .enumerate();
        items.map(|(index, item)| (list.index(index), item.clone())).collect()
    }

    fn add_document(&mut self, value: impl Into<Arc<Value>>, home: DocumentHome) -> DocumentId {
        let place = match &home {
            DocumentHome::Inline { at, position } => Some((at.clone(), Some(*position))),
            DocumentHome::Part(at) => Some((at.clone(), None)),
            DocumentHome::File { .. } | DocumentHome::Generated(_) => None,
        };
        let next = DocumentId(self.tree.documents.len());
        let document = place.map_or(next, |place| *self.inner_documents.entry(place).or_insert(next));
        if document != next {
            return document;
        }
        let is_writable = match &home {
            DocumentHome::File { file, .. } => {
                !self.tree.edits_files || self.loaded.files[*file].origin != Origin::Nearby
            }
            DocumentHome::Inline { at, .. } | DocumentHome::Part(at) => self.tree.documents[at.document.0].is_writable,
            DocumentHome::Generated(_) => false,
        };
        let value = value.into();
        self.tree.documents.push(SourceDocument {
            weight: weight(&value),
            value,
            spellings: Spellings::default(),
            skip_comment: match &home {
                DocumentHome::File { id, .. } => {
                    self.loaded.objects[id.0].body.header.skip_comment().map(str::to_owned)
                }
                _ => None,
            },
            home,
            is_writable,
        });
        document
    }

    fn documents_of(&mut self, file: usize) -> Vec<DocumentId> {
        let mut documents = Vec::new();
        for id in self.objects_of(file) {
            let document = match self.documents.get(&id) {
                Some(&known) => known,
                None => self.add_document(self.loaded.objects[id.0].body.shared(), DocumentHome::File { file, id }),
            };
            self.documents.insert(id, document);
            documents.push(document);
        }
        documents
    }

    pub fn objects_of(&self, file: usize) -> Vec<Id> {
        let documents = &self.loaded.files[file].documents;
        documents.iter().flat_map(|document| document.slot.ids()).collect()
    }
}

fn new_node(name: &str, folder: &str, document: DocumentId, role: KustomizationKind, is_input: bool) -> Kustomization {
    Kustomization {
        name: name.to_owned(),
        folder: folder.to_owned(),
        document,
        steps: Vec::new(),
        origins: Vec::new(),
        deployer: None,
        needs: Vec::new(),
        role,
        is_input,
        builds_inputs: false,
        is_included: false,
        is_repaired: false,
        is_partial: false,
        charts: BTreeSet::new(),
        has_targets: false,
        obstacle: None,
        size: 0,
        height: 1,
    }
}
