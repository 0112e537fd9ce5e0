//! The objects of a run, their indexes, and what has happened to each.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use serde_json::Value;

use super::object::Contents;
use super::places::{Place, Places};
use super::{Id, Kind, Moves, Object, Standing};

/// Kinds that lbfix looks up and that have no namespace.
const CLUSTER_SCOPED: [&str; 7] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "ValidatingWebhookConfiguration",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Before,
    After,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// None for an added object.
    pub original: Option<Object>,
    /// None for a removed object.
    pub current: Option<Object>,
    pub moves: Moves,
    /// Each overlay that changed the object, and why.
    pub reasons: Vec<(&'static str, String)>,
    /// The object that an added one is written next to.
    pub beside: Option<(Id, Side)>,
    /// The number of its present name.
    pub(super) name: usize,
}

impl History {
    /// An object that is written next to another.
    pub fn added(object: Object, beside: (Id, Side), reasons: Vec<(&'static str, String)>) -> Self {
        Self { current: Some(object), beside: Some(beside), reasons, ..Self::default() }
    }

    /// As if no overlay had run.
    pub fn reverted(&self) -> Self {
        Self { original: self.original.clone(), current: self.original.clone(), ..Self::default() }
    }

    pub fn has_changed(&self) -> bool {
        !self.reasons.is_empty()
            && self.original.as_ref().map(|o| o.value()) != self.current.as_ref().map(|o| o.value())
    }
}

pub enum Lookup {
    Found(Object),
    Missing,
    /// Two equally near objects have the name.
    Ambiguous,
}

impl Lookup {
    pub fn found(self) -> Option<Object> {
        if let Self::Found(object) = self { Some(object) } else { None }
    }
}

type Key = (String, String, String);

#[derive(Default)]
pub struct Stream {
    histories: Vec<History>,
    pub(super) places: Places,
    /// The namespace of objects that state none, if it is known.
    pub known_namespace: Option<Arc<str>>,
    default_namespace: Arc<str>,
    by_kind: HashMap<String, BTreeSet<Id>>,
    /// Each kind, namespace and name has a number, which indexes `namesakes`.
    by_name: HashMap<Key, usize>,
    /// The objects of one name, with the ranks of their places.
    namesakes: Vec<BTreeSet<(usize, Id)>>,
    live: usize,
}

fn key(kind: &str, namespace: &str, name: &str) -> Key {
    (kind.to_owned(), if CLUSTER_SCOPED.contains(&kind) { "" } else { namespace }.to_owned(), name.to_owned())
}

/// Each name that the object is known by, its present one first.
fn keys(object: &Object) -> Vec<Key> {
    object.identities().into_iter().map(|(namespace, name)| key(object.kind(), namespace, name)).collect()
}

impl Stream {
    /// Ids are given in the order of `objects`.
    pub fn new(objects: Vec<(Value, Standing, usize)>, places: Vec<Place>, namespace: Option<&str>) -> Self {
        let (known_namespace, default_namespace) = (namespace.map(Arc::from), namespace.unwrap_or("default").into());
        let mut stream = Self { places: Places::new(&places), known_namespace, default_namespace, ..Self::default() };
        let prepare = |(id, (value, standing, place))| {
            let object = stream.object(Id(id), value, standing, place);
            (keys(&object), object)
        };
        let prepared: Vec<(Vec<Key>, Object)> = objects.into_par_iter().enumerate().map(prepare).collect();
        stream.histories.reserve(prepared.len());
        stream.by_name.reserve(prepared.len());
        for (keys, object) in prepared {
            stream.histories.push(History { original: Some(object.clone()), ..History::default() });
            stream.put(object, keys);
        }
        stream
    }

    pub fn get(&self, id: Id) -> Option<Object> {
        self.histories[id.0].current.clone()
    }

    pub fn history(&self, id: Id) -> &History {
        &self.histories[id.0]
    }

    pub fn into_histories(self) -> Vec<History> {
        self.histories
    }

    /// Without loose files.
    pub fn len(&self) -> usize {
        self.live
    }

    pub fn all(&self) -> impl Iterator<Item = Object> {
        self.histories.iter().filter_map(|history| history.current.clone())
    }

    /// In input order. The objects are looked at in parallel.
    pub fn matching(&self, is_wanted: impl Fn(&Object) -> bool + Sync) -> Vec<Object> {
        let objects = self.histories.par_iter().filter_map(|history| history.current.as_ref());
        objects.filter(|object| is_wanted(object)).cloned().collect()
    }

    /// The objects that an index which has seen `mark` of them lacks. The mark moves past them.
    pub fn added_since(&self, mark: &mut usize) -> impl Iterator<Item = Object> + use<'_> {
        self.histories[std::mem::replace(mark, self.histories.len())..]
            .iter()
            .filter_map(|history| history.current.clone())
    }

    /// The whole objects of these kinds, in input order.
    pub fn of_kinds(&self, kinds: &[Kind]) -> Vec<Object> {
        let ids = kinds.iter().filter_map(|kind| self.by_kind.get(kind.name)).flatten();
        let objects = ids.collect::<Vec<_>>().into_par_iter().filter_map(|&id| self.get(id));
        let mut objects: Vec<Object> = objects.filter(|object| kinds.iter().any(|&kind| object.is(kind))).collect();
        objects.sort_by_key(|object| object.id);
        objects
    }

    /// Follows a reference from an object. Of several with the name, the nearest counts.
    pub fn find(&self, from: &Object, kind: Kind, namespace: &str, name: &str) -> Lookup {
        let name = self.by_name.get(&key(kind.name, namespace, name));
        name.map_or(Lookup::Missing, |&name| self.nearest(from.place, name, |object| object.is(kind)))
    }

    /// Follows a reference within the object's own namespace.
    pub fn find_near(&self, from: &Object, kind: Kind, name: &str) -> Lookup {
        self.find(from, kind, from.namespace(), name)
    }

    fn within(&self, name: usize, ranks: &Range<usize>) -> impl Iterator<Item = Id> {
        self.namesakes[name].range((ranks.start, Id(0))..(ranks.end, Id(0))).map(|&(_, id)| id)
    }

    fn nearest(&self, place: usize, name: usize, fits: impl Fn(&Object) -> bool) -> Lookup {
        for ring in self.places.rings(place) {
            let objects = self.within(name, ring).filter_map(|id| self.get(id));
            let mut found = objects.filter(|object| fits(object) && !self.was_added_for_another(object, place));
            match (found.next(), found.next()) {
                (Some(object), None) => return Lookup::Found(object),
                (Some(_), Some(_)) => return Lookup::Ambiguous,
                (None, _) => {}
            }
        }
        Lookup::Missing
    }

    /// 0 within a file and 1 within a folder; it grows from there.
    pub fn distance(&self, from: &Object, to: &Object) -> usize {
        self.places.distance(from.place, to.place)
    }

    /// The one that is nearer to `from`, or the first if neither is.
    pub fn nearer(&self, from: &Object, first: Object, second: Object) -> Object {
        if self.distance(from, &second) < self.distance(from, &first) { second } else { first }
    }

    /// Whether the object's namespace is stated or given, and not just assumed.
    pub fn knows_namespace_of(&self, object: &Object) -> bool {
        !object.stated_namespace().is_empty() || self.known_namespace.is_some()
    }

    pub fn has_namesake(&self, object: &Object) -> bool {
        self.namesakes[self.history(object.id).name].len() > 1
    }

    /// Whether the two belong together, as opposed to one of them having a namesake nearer to the other.
    /// This keeps dev/ and prod/ apart when they are matched by labels or subjects.
    pub fn are_related(&self, a: &Object, b: &Object) -> bool {
        let is_apart =
            |a: &Object, b: &Object| self.has_nearer_namesake(a, b.place) || self.was_added_for_another(a, b.place);
        a.place == b.place || !(is_apart(a, b) || is_apart(b, a))
    }

    fn has_nearer_namesake(&self, object: &Object, from: usize) -> bool {
        let nearer = || &self.places.rings(from)[..self.places.distance(from, object.place)];
        self.has_namesake(object)
            && nearer().iter().any(|ring| self.within(self.history(object.id).name, ring).next().is_some())
    }

    /// What a fix has just added in dev/ must not keep the same fix from being made in prod/.
    fn was_added_for_another(&self, object: &Object, from: usize) -> bool {
        let neighbour = self.history(object.id).beside.and_then(|(id, _)| self.get(id));
        neighbour.is_some_and(|neighbour| self.has_nearer_namesake(&neighbour, from))
    }

    /// Whether a reference from `from` to this object's name leads to this very object.
    pub fn resolves_to(&self, from: &Object, object: &Object) -> bool {
        let found = self.nearest(from.place, self.history(object.id).name, |_| true).found();
        found.is_some_and(|found| found.id == object.id)
    }

    /// How many objects the stream has ever had.
    pub fn id_count(&self) -> usize {
        self.histories.len()
    }

    /// Undoes every fix.
    pub fn revert(&mut self) {
        for id in (0..self.histories.len()).map(Id) {
            if self.history(id).reasons.is_empty() {
                continue;
            }
            self.replace(id, None);
            self.histories[id.0] = self.history(id).reverted();
            if let Some(object) = self.get(id) {
                self.put(object.clone(), keys(&object));
            }
        }
        self.histories.retain(|history| history.original.is_some());
    }

    pub(super) fn insert(&mut self, value: Value, standing: Standing, place: usize) -> Id {
        let id = Id(self.histories.len());
        self.histories.push(History::default());
        let object = self.object(id, value, standing, place);
        self.put(object.clone(), keys(&object));
        id
    }

    pub(super) fn history_mut(&mut self, id: Id) -> &mut History {
        &mut self.histories[id.0]
    }

    pub(super) fn replace(&mut self, id: Id, value: Option<Value>) {
        let Some(old) = self.histories[id.0].current.take() else { return };
        let new = value.map(|value| self.object(id, value, old.standing, old.place));
        if new.as_ref().is_some_and(|new| new.kind() == old.kind() && new.identities() == old.identities()) {
            self.histories[id.0].current = new;
            return;
        }
        self.live -= usize::from(old.standing != Standing::LooseFile);
        self.by_kind.get_mut(old.kind()).map(|ids| ids.remove(&id));
        for name in keys(&old).iter().filter_map(|key| self.by_name.get(key)) {
            self.namesakes[*name].remove(&(self.places.rank(old.place), id));
        }
        if let Some(object) = new {
            self.put(object.clone(), keys(&object));
        }
    }

    fn object(&self, id: Id, value: Value, standing: Standing, place: usize) -> Object {
        Object(Arc::new(Contents {
            id,
            tree: value,
            standing,
            place,
            default_namespace: self.default_namespace.clone(),
        }))
    }

    fn put(&mut self, object: Object, keys: Vec<Key>) {
        let (id, is_whole) = (object.id, !matches!(object.standing, Standing::Fragment | Standing::Instruction));
        for (position, key) in keys.into_iter().enumerate() {
            if position == 0 && is_whole {
                self.by_kind.entry(key.0.clone()).or_default().insert(id);
            }
            let name = *self.by_name.entry(key).or_insert_with(|| {
                self.namesakes.push(BTreeSet::new());
                self.namesakes.len() - 1
            });
            if position == 0 {
                self.histories[id.0].name = name;
            }
            if is_whole {
                self.namesakes[name].insert((self.places.rank(object.place), id));
            }
        }
        self.live += usize::from(object.standing != Standing::LooseFile);
        self.histories[id.0].current = Some(object);
    }
}
