//! Follows the kustomizations among the inputs, and near them, to everything that they name.

mod deployed_folder;
mod deployer;
mod entries;
mod generator;
mod keys;
mod nearby;
mod paths;
mod plugins;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::build::weight::weight;
use super::document::{At, Home, Sheet, SheetId};
use super::tree::{self, BuildStep, Node, Role, Tree};
use crate::input::kustomize_keys::Spellings;
use crate::input::names::{folder_of, normalised};
use crate::input::{Exclude, Loaded, Origin};
use crate::model::{Fields, Finding, Id, Path, Purpose, Unexamined, code};
use crate::outside::Files;

const MAX_HEIGHT: usize = 100;
/// Over all builds. A few kustomizations that each include the next twice would otherwise never end.
const MAX_STEPS: usize = 2_000_000;

struct Loader<'a> {
    loaded: &'a mut Loaded,
    outside: &'a dyn Files,
    exclude: &'a Exclude,
    unexamined: &'a mut Unexamined,
    tree: Tree,
    /// By the place of its file. None if it cannot be loaded.
    nodes: HashMap<String, Option<usize>>,
    /// The places of those that are being loaded, each included by the one before.
    open: Vec<String>,
    sheets: HashMap<Id, SheetId>,
    /// The sheets inside others, so that a config that two kustomizations use is edited once.
    inner_sheets: HashMap<(At, Option<usize>), SheetId>,
    steps: usize,
    refusal: Option<Finding>,
}

/// Marks the objects that the tree builds as evidence, and the rest that it names as instructions. `charts` are the
/// folders of those that this run may edit.
pub fn load(
    loaded: &mut Loaded,
    outside: &dyn Files,
    exclude: &Exclude,
    edits_files: bool,
    charts: &HashSet<String>,
    unexamined: &mut Unexamined,
) -> Result<Tree, Finding> {
    let names = nearby::relevant(loaded, outside, edits_files, charts);
    let mut loader = Loader {
        loaded,
        outside,
        exclude,
        unexamined,
        tree: Tree {
            edits_files,
            ..Tree::default()
        },
        nodes: HashMap::new(),
        sheets: HashMap::new(),
        inner_sheets: HashMap::new(),
        open: Vec::new(),
        steps: 0,
        refusal: None,
    };
    names.iter().for_each(|name| _ = loader.kustomization(name));
    loader.deployers();

    let Loader {
        loaded,
        tree,
        sheets,
        refusal,
        ..
    } = loader;
    sheets
        .keys()
        .for_each(|id| loaded.objects[id.0].purpose = Purpose::Instruction);
    for step in tree
        .nodes
        .iter()
        .filter(|node| node.is_built())
        .flat_map(|node| &node.steps)
    {
        if let BuildStep::Object(sheet) = step
            && let Home::File { id, .. } = tree.sheets[sheet.0].home
        {
            loaded.objects[id.0].purpose = Purpose::Evidence;
        }
    }
    refusal.map_or(Ok(tree), Err)
}

impl Loader<'_> {
    /// `place` is where its file stands, which may be a link to a file that several folders share.
    fn kustomization(&mut self, place: &str) -> Option<usize> {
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
        let sheet = *self.sheets_of(file).first()?;
        let folder = folder_of(place);
        let mut node = new_node(
            if folder.is_empty() { place } else { folder },
            folder,
            sheet,
            Role::Kustomization,
            is_input,
        );
        self.keep_out_of_copies(&mut node, place);
        let unknown = self.respell(sheet, "Kustomization");
        if self.value(sheet)["kind"] == "Component" {
            node.role = Role::Component;
        }
        self.open.push(place.to_owned());
        if self.is_within_limits(&node) {
            self.resources(&mut node);
            self.entries(&mut node);
            self.hold_back_for(&mut node, unknown);
        }
        self.open.pop();
        let number = self.add_node(node);
        self.nodes.insert(place.to_owned(), Some(number));
        Some(number)
    }

    fn add_node(&mut self, mut node: Node) -> usize {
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
        node.has_targets |= node.steps.iter().any(picks_objects);
        node.size += node.steps.len();
        self.steps += node.size;
        self.is_within_limits(&node);
        self.tree.nodes.push(node);
        self.tree.nodes.len() - 1
    }

    fn is_within_limits(&mut self, node: &Node) -> bool {
        let message = if self.open.len().max(node.height) > MAX_HEIGHT {
            "kustomizations include each other deeper than the limit of 100"
        } else if self.steps + node.size + node.steps.len() > MAX_STEPS {
            "the builds take more than the limit of 2,000,000 objects and patches in all"
        } else {
            return self.refusal.is_none();
        };
        let refusal = Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time");
        self.refusal
            .get_or_insert(refusal.in_file(tree::file_of(&self.tree.sheets, &self.loaded.files, node.sheet)));
        false
    }

    fn value(&self, sheet: SheetId) -> Arc<Value> {
        self.tree.sheets[sheet.0].value.clone()
    }

    /// The items of a list, each with its place.
    fn items(&self, list: &At) -> Vec<(At, Value)> {
        let items = list
            .path
            .get(&self.tree.sheets[list.sheet.0].value)
            .items()
            .iter()
            .enumerate();
        items.map(|(index, item)| (list.index(index), item.clone())).collect()
    }

    fn add_sheet(&mut self, value: Value, home: Home) -> SheetId {
        let place = match &home {
            Home::Inline { at, document } => Some((at.clone(), Some(*document))),
            Home::Part(at) => Some((at.clone(), None)),
            Home::File { .. } | Home::Generated(_) => None,
        };
        let next = SheetId(self.tree.sheets.len());
        let sheet = place.map_or(next, |place| *self.inner_sheets.entry(place).or_insert(next));
        if sheet != next {
            return sheet;
        }
        let is_writable = match &home {
            Home::File { file, .. } => !self.tree.edits_files || self.loaded.files[*file].origin != Origin::Nearby,
            Home::Inline { at, .. } | Home::Part(at) => self.tree.sheets[at.sheet.0].is_writable,
            Home::Generated(_) => false,
        };
        self.tree.sheets.push(Sheet {
            weight: weight(&value),
            value: Arc::new(value),
            spellings: Spellings::default(),
            home,
            is_writable,
        });
        sheet
    }

    fn sheets_of(&mut self, file: usize) -> Vec<SheetId> {
        let mut sheets = Vec::new();
        for id in self.objects_of(file) {
            let sheet = match self.sheets.get(&id) {
                Some(&known) => known,
                None => self.add_sheet(
                    self.loaded.objects[id.0].body.peek().into_owned(),
                    Home::File { file, id },
                ),
            };
            self.sheets.insert(id, sheet);
            sheets.push(sheet);
        }
        sheets
    }

    fn objects_of(&self, file: usize) -> Vec<Id> {
        let mut objects = Vec::new();
        for document in &self.loaded.files[file].documents {
            document
                .slot
                .each_object(&Path::default(), &mut |id, _| objects.push(id));
        }
        objects
    }
}

fn new_node(name: &str, folder: &str, sheet: SheetId, role: Role, is_input: bool) -> Node {
    Node {
        name: name.to_owned(),
        folder: folder.to_owned(),
        sheet,
        steps: Vec::new(),
        needs: Vec::new(),
        role,
        is_input,
        is_included: false,
        is_partial: false,
        charts: BTreeSet::new(),
        has_targets: false,
        obstacle: None,
        size: 0,
        height: 1,
    }
}
