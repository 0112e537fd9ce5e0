//! A stream's objects by kind and by name.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::model::{Id, Kind, Object, Purpose};

/// Takes a group and a kind.
pub type IsClusterScoped = fn(&str, &str) -> bool;

/// A patch is only part of an object, so no reference leads to one.
pub fn is_whole(object: &Object) -> bool {
    !matches!(object.purpose, Purpose::Fragment | Purpose::Instruction)
}

#[derive(Default)]
pub struct ByKind {
    /// By kind, then by group.
    ids: HashMap<String, HashMap<String, BTreeSet<Id>>>,
    count: usize,
}

impl ByKind {
    /// Without loose files.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = Id> {
        let groups = self.ids.get(kind.name);
        let sets = kind.groups.iter().filter_map(move |group| groups?.get(*group));
        sets.flatten().copied()
    }

    pub fn called(&self, name: &str) -> impl Iterator<Item = Id> {
        let sets = self.ids.get(name).into_iter().flat_map(HashMap::values);
        sets.flatten().copied()
    }

    pub fn add(&mut self, object: &Object) {
        self.count += usize::from(object.purpose != Purpose::LooseFile);
        let ids = match self.like(object) {
            Some(ids) => ids,
            None => {
                let groups = self.ids.entry(object.kind().to_owned()).or_default();
                groups.entry(object.group().to_owned()).or_default()
            }
        };
        ids.insert(object.id);
    }

    pub fn remove(&mut self, object: &Object) {
        self.count -= usize::from(object.purpose != Purpose::LooseFile);
        if let Some(ids) = self.like(object) {
            ids.remove(&object.id);
        }
    }

    fn like(&mut self, object: &Object) -> Option<&mut BTreeSet<Id>> {
        self.ids.get_mut(object.kind())?.get_mut(object.group())
    }
}

/// A name here is a kind, a namespace and a name. Each has a number, which namesakes share.
pub struct Names {
    is_cluster_scoped: IsClusterScoped,
    /// All names, one after the other.
    text: String,
    /// By number.
    all: Vec<Name>,
    numbers: HashTable<usize>,
    hasher: RandomState,
    /// For each object, the number of its present name.
    present: Vec<usize>,
}

struct Name {
    /// Where its kind, its namespace and its name start in the text, and where that ends.
    bounds: [usize; 4],
    bearers: Bearers,
}

/// Each with the rank of its place. Few names have several.
enum Bearers {
    Few(Option<(usize, Id)>),
    Many(BTreeSet<(usize, Id)>),
}

impl Name {
    fn parts<'t>(&self, text: &'t str) -> [&'t str; 3] {
        [0, 1, 2].map(|part| &text[self.bounds[part]..self.bounds[part + 1]])
    }
}

impl Names {
    pub fn with_capacity(count: usize, is_cluster_scoped: IsClusterScoped) -> Self {
        Self {
            is_cluster_scoped,
            text: String::new(),
            all: Vec::with_capacity(count),
            numbers: HashTable::with_capacity(count),
            hasher: RandomState::default(),
            present: Vec::with_capacity(count),
        }
    }

    pub fn number(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<usize> {
        self.find(self.parts(group, kind, namespace, name))
    }

    pub fn number_of(&self, id: Id) -> usize {
        self.present[id.0]
    }

    pub fn is_shared(&self, number: usize) -> bool {
        matches!(&self.all[number].bearers, Bearers::Many(bearers) if bearers.len() > 1)
    }

    /// The objects that have the name, and whose places have these ranks.
    pub fn within(&self, number: usize, ranks: &Range<usize>) -> impl Iterator<Item = Id> {
        let (one, many) = match &self.all[number].bearers {
            Bearers::Few(one) => (one.as_ref().filter(|(rank, _)| ranks.contains(rank)), None),
            Bearers::Many(many) => (None, Some(many.range((ranks.start, Id(0))..(ranks.end, Id(0))))),
        };
        one.into_iter().chain(many.into_iter().flatten()).map(|&(_, id)| id)
    }

    /// Under each name that the object is known by.
    pub fn add(&mut self, object: &Object, rank: usize) {
        for (position, (namespace, name)) in object.identities().into_iter().enumerate() {
            let parts = self.parts(object.group(), object.kind(), namespace, name);
            let number = self.find(parts).unwrap_or_else(|| self.push(parts));
            if position == 0 {
                self.present.resize(self.present.len().max(object.id.0 + 1), 0);
                self.present[object.id.0] = number;
            }
            if is_whole(object) {
                self.all[number].bearers.insert((rank, object.id));
            }
        }
    }

    pub fn remove(&mut self, object: &Object, rank: usize) {
        for (namespace, name) in object.identities() {
            if let Some(number) = self.number(object.group(), object.kind(), namespace, name) {
                self.all[number].bearers.remove((rank, object.id));
            }
        }
    }

    fn parts<'n>(&self, group: &str, kind: &'n str, namespace: &'n str, name: &'n str) -> [&'n str; 3] {
        let has_namespace = !(self.is_cluster_scoped)(group, kind);
        [kind, if has_namespace { namespace } else { "" }, name]
    }

    fn find(&self, parts: [&str; 3]) -> Option<usize> {
        let is_it = |&number: &usize| self.all[number].parts(&self.text) == parts;
        self.numbers.find(self.hasher.hash_one(parts), is_it).copied()
    }

    fn push(&mut self, parts: [&str; 3]) -> usize {
        let mut bounds = [self.text.len(); 4];
        for (part, end) in parts.iter().zip(&mut bounds[1..]) {
            self.text.push_str(part);
            *end = self.text.len();
        }
        let number = self.all.len();
        self.all.push(Name {
            bounds,
            bearers: Bearers::Few(None),
        });
        let hash = |&number: &usize| self.hasher.hash_one(self.all[number].parts(&self.text));
        self.numbers.insert_unique(hash(&number), number, hash);
        number
    }
}

impl Bearers {
    fn insert(&mut self, bearer: (usize, Id)) {
        match self {
            Self::Few(Some(first)) => *self = Self::Many([*first, bearer].into()),
            Self::Few(none) => *none = Some(bearer),
            Self::Many(many) => _ = many.insert(bearer),
        }
    }

    fn remove(&mut self, bearer: (usize, Id)) {
        match self {
            Self::Few(one) => _ = one.take_if(|one| *one == bearer),
            Self::Many(many) => _ = many.remove(&bearer),
        }
    }
}
