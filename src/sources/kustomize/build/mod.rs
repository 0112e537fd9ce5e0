//! What a kustomization builds, worked out from values, with a record of the entries that touched each object.
//!
//! This follows kustomize only as far as the overlays can tell: names get no true hash, Secrets no values and objects no
//! order. Where it cannot follow, the object is marked with that entry, and no fix is made to it.

mod builder;
pub mod facts;
pub mod field_path;
pub mod field_spec;
pub mod image;
mod index;
pub mod miss;
pub mod operation;
mod patch;
mod reference;
mod replacement;
pub mod select;
mod stamp;
pub mod strategic;
mod var;
pub mod weight;

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::document::{Added, At, DocumentId, SourceDocuments};
use super::tree::{BuildStep, Generator, Kustomization, Stamp, Tree};
use crate::deployers::stand_in::HASH;
use crate::model::{Body, Fields, Path, Step, compact_copy, loose_file};
use crate::yaml;
pub use builder::{Builder, KeptBases};
use field_spec::FieldSpec;
use index::ItemIndex;
use miss::UnmatchedEntry;
use select::{Identity, ObjectSelector};
use weight::{OF_A_TOUCH, OF_AN_ITEM, Room};

/// One object of a build. Builds of one kustomization have the same items in the same order, added ones apart.
#[derive(Clone)]
pub struct BuiltObject {
    /// For an added object, that of its neighbour.
    pub source: DocumentId,
    pub is_added: bool,
    /// That of an added object, if its planner gave it one.
    pub number: Option<usize>,
    /// The bases through which it comes, the innermost first.
    pub bases: Vec<usize>,
    /// For a generated ConfigMap: the key and the name of each file, whose text its value lacks.
    pub files: Vec<(String, String)>,
    has_hash: bool,
    /// Listed by this kustomization or its components, and not by a base.
    pub is_own: bool,
    /// Null once it is deleted.
    pub value: Arc<Value>,
    pub touches: Vec<Touch>,
    /// What the `# lbfix: skip` comments of its source and its patches name.
    pub skip_comment: Option<String>,
    /// An entry whose effect on it is unknown.
    pub unknown_effect: Option<At>,
    earlier: Vec<Identity>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    /// For a loose file: the item of its ConfigMap, counted back from here, and its key there.
    holder: Option<(usize, String)>,
}

/// An entry that picked an object, and so has to follow it.
#[derive(Clone)]
pub enum Touch {
    Patch(ObjectRewrite, DocumentId),
    Image(ObjectRewrite),
    Replicas(At),
    Address(Address),
}

#[derive(Clone)]
pub struct ObjectRewrite {
    pub entry: At,
    /// The position of the step, unless it is a base's.
    pub step: Option<usize>,
    pub before: Arc<Value>,
    pub after: Arc<Value>,
}

/// An entry that names an object's type, or a field of it.
#[derive(Clone)]
pub struct Address {
    pub selector: At,
    /// The item of a list that holds the selector, if a copy of it can serve objects of another type.
    pub item: Option<At>,
    /// Where the path is written, how, and the fields that it led to.
    pub path: Option<(At, Spelling, Vec<Path>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Slashed,
    Dotted,
}

impl Touch {
    /// The parts of the documents that it rests on, the entry first.
    pub fn places(&self) -> Vec<At> {
        match self {
            Self::Patch(rewrite, body) => vec![rewrite.entry.clone(), At::root(*body)],
            Self::Image(ObjectRewrite { entry, .. }) | Self::Replicas(entry) => vec![entry.clone()],
            Self::Address(address) => [&address.selector]
                .into_iter()
                .chain(address.path.iter().map(|path| &path.0))
                .cloned()
                .collect(),
        }
    }
}

impl BuiltObject {
    /// The name of the file that a generator puts at this field.
    pub fn file_at(&self, field: &Path) -> Option<&str> {
        let file = self
            .files
            .iter()
            .rfind(|(key, _)| field.0.last() == Some(&Step::key(key)));
        file.map(|(_, name)| name.as_str())
    }

    pub fn body(&self) -> Body {
        Body::with_skip_comment(self.value.clone(), self.skip_comment.as_deref())
    }

    fn new(source: DocumentId, value: Arc<Value>, is_added: bool) -> Self {
        Self {
            source,
            is_added,
            number: None,
            bases: Vec::new(),
            files: Vec::new(),
            has_hash: false,
            is_own: true,
            value,
            touches: Vec::new(),
            skip_comment: None,
            unknown_effect: None,
            earlier: Vec::new(),
            prefixes: Vec::new(),
            suffixes: Vec::new(),
            holder: None,
        }
    }

    fn added(source: DocumentId, added: &Added) -> Self {
        Self {
            number: added.number,
            ..Self::new(source, added.value.clone(), true)
        }
    }

    /// The body of each patch that has met it.
    pub fn patches(&self) -> impl Iterator<Item = DocumentId> {
        self.touches.iter().filter_map(|touch| match touch {
            Touch::Patch(_, body) => Some(*body),
            _ => None,
        })
    }

    pub fn is_loose_file(&self) -> bool {
        self.holder.is_some()
    }

    fn is_object(&self) -> bool {
        !self.value.is_null() && !self.is_loose_file()
    }

    fn edit(&mut self) -> &mut Value {
        if Arc::get_mut(&mut self.value).is_none() {
            self.value = compact_copy(&self.value).into();
        }
        Arc::make_mut(&mut self.value)
    }

    /// An object that has the value already stays shared with its source.
    fn set(&mut self, field: &Path, value: Value) {
        if field.find(&self.value) != Some(&value) {
            field.put(self.edit(), value);
        }
    }

    fn remember_name(&mut self) {
        self.earlier.push(Identity::of(&self.value));
    }

    /// The fields that a spec leads to. One of the user's is noted as a touch.
    fn fields(&mut self, spec: &FieldSpec, may_create: bool) -> Vec<Path> {
        let found = if self.is_object() {
            spec.find(&self.value, may_create)
        } else {
            Vec::new()
        };
        if let Some(at) = spec.at.as_ref().filter(|_| !found.is_empty()) {
            let path = Some((at.at("path"), Spelling::Slashed, found.clone()));
            self.touches.push(Touch::Address(Address {
                selector: at.clone(),
                item: Some(at.clone()),
                path,
            }));
        }
        found
    }
}

#[derive(Clone, Default)]
pub struct Build {
    pub items: Vec<BuiltObject>,
    /// The entries at which kustomize would give up.
    pub faults: Vec<At>,
    pub misses: Vec<UnmatchedEntry>,
    /// Once it is spent the build stops, and is good for nothing.
    pub room: Room,
    /// The positions of the items that are not added.
    originals: Vec<usize>,
    index: ItemIndex,
    last_stamp: Option<Arc<Stamp>>,
    configurations: Vec<DocumentId>,
    schema: Option<At>,
    /// Each var, with the item that gives its value.
    vars: Vec<(At, usize)>,
}

impl Build {
    /// All the steps, without what only the outermost kustomization does.
    fn gathered(node: &Kustomization, builder: &Builder, room: Room) -> Self {
        let mut build = Self {
            room,
            ..Self::default()
        };
        for position in 0..node.steps.len() {
            if build.room.is_spent() {
                break;
            }
            let known = build.items.len();
            build.take_step(node, position, builder);
            if node.is_inherited(position) {
                build.items[known..].iter_mut().for_each(|item| item.is_own = false);
            }
        }
        for touch in build.items.iter_mut().flat_map(|item| &mut item.touches) {
            if let Touch::Patch(rewrite, _) | Touch::Image(rewrite) = touch {
                rewrite.step.take_if(|step| node.is_inherited(*step));
            }
        }
        build.index = ItemIndex::default();
        build
    }

    /// The steps before `end`, for a caller that has no other work for the threads: the bases are built in parallel.
    pub fn until(end: usize, node: &Kustomization, tree: &Tree, documents: &SourceDocuments) -> Self {
        let builder = Builder::new(tree, documents);
        let gather = |step: &BuildStep| match step {
            BuildStep::Base(base) => Some((*base, builder.gathered(*base, Room::default()))),
            _ => None,
        };
        let bases: Vec<_> = node.steps[..end].par_iter().map(gather).collect();
        let mut build = Self::default();
        for (position, base) in bases.into_iter().enumerate() {
            match base {
                Some((number, base)) => build.absorb(number, base),
                None => build.take_step(node, position, &builder),
            }
        }
        build
    }

    /// Puts a mark for the hash in the name of each generated Secret.
    fn mark_hashes(&mut self) {
        let is_hashed = |item: &&mut BuiltObject| item.has_hash && item.value["kind"] == "Secret";
        for item in self.items.iter_mut().filter(is_hashed) {
            item.remember_name();
            let name = format!("{}{HASH}", item.value["metadata"]["name"].text());
            Path::from("metadata.name").put(item.edit(), name.into());
        }
    }

    /// The bytes that it holds for itself, and does not share with the documents.
    pub fn weight(&self, tree: &Tree) -> usize {
        let documents = self.items.iter().map(|item| (item, &tree.documents[item.source.0]));
        let shared = documents
            .filter(|(item, document)| Arc::ptr_eq(&item.value, &document.value))
            .map(|(_, document)| document.weight);
        self.room.taken.saturating_sub(shared.sum())
    }

    fn push(&mut self, item: BuiltObject) {
        self.index.note([self.items.len()]);
        self.originals.extend((!item.is_added).then_some(self.items.len()));
        self.items.push(item);
    }

    /// In order.
    fn picked_by(&mut self, selection: &ObjectSelector, knows_all_names: bool) -> Vec<usize> {
        let mut picked = self.index.candidates(&self.items, &selection.conditions());
        picked.retain(|&position| selection.picks(&self.items[position], knows_all_names));
        picked
    }

    /// Marks all that an entry may pick.
    fn mark_unknown(&mut self, at: &At, selection: &ObjectSelector) {
        let everything = ObjectSelector::new(&Value::Null);
        for position in self.picked_by(
            if selection.is_understood() {
                selection
            } else {
                &everything
            },
            true,
        ) {
            self.items[position].unknown_effect = Some(at.clone());
        }
    }

    pub fn take_step(&mut self, node: &Kustomization, position: usize, builder: &Builder) {
        let Builder { tree, documents, .. } = *builder;
        match &node.steps[position] {
            BuildStep::Object(document) => {
                self.room.take(OF_AN_ITEM + tree.documents[document.0].weight);
                self.push(BuiltObject {
                    skip_comment: tree.documents[document.0].skip_comment.clone(),
                    ..BuiltObject::new(*document, documents.value(*document).clone(), false)
                });
                for added in documents.added.get(document).into_iter().flatten() {
                    self.push(BuiltObject::added(*document, added));
                }
            }
            BuildStep::Base(base) => self.absorb(*base, builder.gathered(*base, self.room.rest())),
            BuildStep::NewFiles(wanted) => {
                for added in documents
                    .new_files_of(&node.folder, wanted)
                    .flat_map(|(_, file)| &file.objects)
                {
                    self.push(BuiltObject::added(added.author, added));
                }
            }
            BuildStep::Configuration(document) => self.configure(*document),
            BuildStep::Schema(at) => self.schema = Some(at.clone()),
            BuildStep::Generate(generator) => self.generate(generator, documents),
            BuildStep::Patch(patch) => self.patch(
                &patch.entry,
                documents.value(patch.body),
                patch.body,
                position,
                documents,
            ),
            BuildStep::AddedPatches(list) => {
                for entry in (documents.as_read(list).items().len()..documents.get(list).items().len())
                    .map(|index| list.index(index))
                {
                    let body = yaml::read(documents.get(&entry)["patch"].text()).unwrap_or_default();
                    self.patch(&entry, &body, list.document, position, documents);
                }
            }
            BuildStep::Stamp(stamp) => self.stamp(stamp, documents),
            BuildStep::LastStamp(stamp) => self.last_stamp = Some(stamp.clone()),
            BuildStep::Replicas(entry) => self.scale(entry, documents),
            BuildStep::Image(entry) => self.set_images(entry, position, documents),
            BuildStep::Replacement(entry) => self.replace(entry, documents),
            BuildStep::Var(entry) => self.declare(entry, documents),
            BuildStep::Watch(at) => self.watch(at, documents),
            BuildStep::Unknown(at, target) => self.mark_unknown(at, &ObjectSelector::new(target)),
        }
    }

    /// What kustomize does once, at the outermost kustomization.
    pub fn finish(&mut self, documents: &SourceDocuments) {
        if self.room.is_spent() {
            return;
        }
        if let Some(stamp) = self.last_stamp.take() {
            self.stamp(&stamp, documents);
        }
        self.index = ItemIndex::default();
        self.mark_merged_lists(documents);
        self.follow_names(documents);
        self.expand_vars(documents);
        for index in 0..self.items.len() {
            if let Some((distance, key)) = self.items[index].holder.clone() {
                let name = self.items[index - distance].value["metadata"]["name"].clone();
                Path::from(loose_file::USES).put(self.items[index].edit(), json!([[name, key]]));
            }
        }
    }

    /// Without the added objects.
    pub fn original_items(&self) -> impl Iterator<Item = &BuiltObject> {
        self.items.iter().filter(|item| !item.is_added)
    }

    pub fn original_item(&self, position: usize) -> &BuiltObject {
        &self.items[self.originals[position]]
    }

    fn absorb(&mut self, node: usize, mut base: Self) {
        for item in &mut base.items {
            item.bases.push(node);
            item.is_own = false;
            for touch in &mut item.touches {
                if let Touch::Patch(rewrite, _) | Touch::Image(rewrite) = touch {
                    rewrite.step = None;
                }
            }
        }
        self.vars
            .extend(base.vars.into_iter().map(|(at, item)| (at, item + self.items.len())));
        base.items.into_iter().for_each(|item| self.push(item));
        self.room.take(base.room.taken);
        self.misses.extend(base.misses);
        self.faults.extend(base.faults);
        self.schema = self.schema.take().or(base.schema);
        base.configurations
            .into_iter()
            .for_each(|document| self.configure(document));
    }

    fn configure(&mut self, document: DocumentId) {
        if !self.configurations.contains(&document) {
            self.configurations.push(document);
        }
    }

    /// kustomize's own list of this name, and the user's additions to it.
    fn field_specs(&self, list: &'static str, documents: &SourceDocuments) -> Vec<FieldSpec> {
        let users = self
            .configurations
            .iter()
            .flat_map(|&document| FieldSpec::read_all(documents, &At::root(document).at(list)));
        facts::fields(list).iter().cloned().chain(users).collect()
    }

    fn generate(&mut self, generator: &Generator, documents: &SourceDocuments) {
        let mut item = BuiltObject::new(generator.document, documents.value(generator.document).clone(), false);
        self.room.take(OF_AN_ITEM + documents.read[generator.document.0].weight);
        let mut holder = self.items.len();
        if matches!(generator.behavior.as_str(), "merge" | "replace")
            && let [earlier] = self.named_in_header(&item.value)[..]
        {
            let (new, target) = (std::mem::take(&mut item.value), self.items[earlier].edit());
            if generator.behavior == "replace" {
                Path::from("data").put(target, json!({}));
            }
            new["data"]
                .fields()
                .for_each(|(key, value)| Path::from("data").key(key).put(target, value.clone()));
            holder = earlier;
        }
        self.push(item);
        let made = &mut self.items[holder];
        made.files.retain(|_| generator.behavior != "replace");
        made.files.extend(generator.files.iter().cloned());
        made.has_hash = generator.has_hash && (made.has_hash || made.source == generator.document);
        for (document, key) in &generator.loose_files {
            let holder = Some((self.items.len() - holder, key.clone()));
            self.push(BuiltObject {
                holder,
                ..BuiltObject::new(*document, documents.value(*document).clone(), false)
            });
        }
    }

    /// The items that have, or have had, a name.
    fn called(&mut self, name: &str) -> Vec<usize> {
        self.picked_by(&ObjectSelector::exact(&json!({"name": name})), true)
    }

    fn watch(&mut self, at: &At, documents: &SourceDocuments) {
        let check = documents.get(at);
        let mut is_met = false;
        for position in self.called(check["name"].text()) {
            let item = &mut self.items[position];
            let (object, metadata) = (&item.value, &item.value["metadata"]);
            let may_be_there = metadata["namespace"].is_null() || metadata["namespace"] == check["namespace"];
            if object["kind"] == check["kind"] && metadata["name"] == check["name"] && may_be_there {
                item.touches.push(Touch::Address(Address {
                    selector: at.clone(),
                    item: None,
                    path: None,
                }));
                is_met = true;
            }
        }
        if !is_met {
            self.note_unmatched(at.clone(), at, &json!({"kind": check["kind"], "name": check["name"]}));
        }
    }

    fn scale(&mut self, at: &At, documents: &SourceDocuments) {
        let entry = documents.get(at);
        let (specs, mut is_met) = (self.field_specs("replicas", documents), entry.is_null());
        let name = entry["name"].as_str().filter(|name| !name.is_empty());
        let named = name.map(|name| self.called(name)).unwrap_or_default();
        for &position in &named {
            let item = &mut self.items[position];
            for path in specs
                .iter()
                .flat_map(|spec| item.fields(spec, true))
                .collect::<Vec<_>>()
            {
                // Argo CD takes the count as a string too.
                path.put(item.edit(), entry["count"].printed().parse::<i64>().unwrap_or(0).into());
                item.touches.push(Touch::Replicas(at.clone()));
                self.room.take(OF_A_TOUCH);
                is_met = true;
            }
        }
        if !is_met {
            self.faults.push(at.clone());
            if let Some(&set) = named
                .iter()
                .find(|&&position| self.items[position].value["kind"] == "DaemonSet")
            {
                self.note_misfit(at.clone(), set);
            }
        }
    }
}
