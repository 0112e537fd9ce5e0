//! The objects of a run, and the ways to find one.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::index::{ByKind, IsClusterScoped, Names, is_whole};
use super::places::{Place, Places};
use super::{ClusterSources, History, Side};
use crate::model::{Body, Contents, Id, Kind, Object, Purpose};

/// An object that has been read, and is in no stream yet.
pub struct Arrival {
    pub body: Body,
    pub purpose: Purpose,
    pub place: usize,
}

pub enum Lookup {
    Found(Object),
    Missing,
    /// Two equally near objects have the name.
    Ambiguous,
}

impl Lookup {
    pub fn found(self) -> Option<Object> {
        if let Self::Found(object) = self {
            Some(object)
        } else {
            None
        }
    }
}

pub struct Stream {
    histories: Vec<History>,
    pub(super) places: Places,
    /// The namespace of objects that state none, if it is known.
    pub known_namespace: Option<Arc<str>>,
    default_namespace: Arc<str>,
    by_kind: ByKind,
    names: Names,
    /// The kinds that the running overlay declares. A debug build checks each lookup against them.
    pub declared_kinds: Option<&'static [Kind]>,
    /// None unless the stream is all that one cluster of a repository is given.
    pub cluster: Option<ClusterSources>,
}

impl Stream {
    /// Ids are given in the order of `objects`.
    pub fn new(
        objects: Vec<Arrival>,
        places: &[Place],
        namespace: Option<&str>,
        is_cluster_scoped: IsClusterScoped,
    ) -> Self {
        let default_namespace: Arc<str> = namespace.unwrap_or("default").into();
        let places = Places::new(places);
        let history = |(id, arrival)| History::untouched(Some(object(Id(id), arrival, &default_namespace)));
        let histories: Vec<History> = objects.into_par_iter().enumerate().map(history).collect();

        let all = || histories.iter().filter_map(|history| history.current.as_ref());
        let mut names = Names::with_capacity(histories.len(), is_cluster_scoped);
        let mut by_kind = ByKind::default();
        rayon::join(
            || all().for_each(|object| names.add(object, places.rank(object.place))),
            || all().for_each(|object| by_kind.add(object)),
        );
        Self {
            histories,
            places,
            known_namespace: namespace.map(Arc::from),
            default_namespace,
            by_kind,
            names,
            declared_kinds: None,
            cluster: None,
        }
    }

    pub fn get(&self, id: Id) -> Option<Object> {
        self.histories[id.0].current.clone()
    }

    pub fn history(&self, id: Id) -> &History {
        &self.histories[id.0]
    }

    /// Lets go of the values that only the overlays needed.
    pub fn into_histories(mut self) -> Vec<History> {
        self.histories.par_iter_mut().for_each(History::forget_unchanged_value);
        self.histories
    }

    /// Without loose files.
    pub fn len(&self) -> usize {
        self.by_kind.count()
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
        self.check_declared(kinds);
        self.of_kinds_unreviewed(kinds)
    }

    /// The same for a caller that itself tells of what it cannot read, so that the kinds need not be declared.
    pub fn of_kinds_unreviewed(&self, kinds: &[Kind]) -> Vec<Object> {
        let ids = kinds.iter().flat_map(|&kind| self.by_kind.of(kind));
        self.in_input_order(ids.collect()).filter(is_whole).collect()
    }

    /// The same in any group.
    pub fn of_kinds_called<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<Object> {
        let ids = names.into_iter().flat_map(|name| self.by_kind.called(name));
        self.in_input_order(ids.collect()).filter(is_whole).collect()
    }

    /// The objects of a kind and the patches of such objects, in input order.
    pub fn with_patches(&self, kind: Kind) -> Vec<Object> {
        self.in_input_order(self.by_kind.of(kind).collect()).collect()
    }

    fn in_input_order(&self, mut ids: Vec<Id>) -> impl Iterator<Item = Object> {
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.get(id))
    }

    /// Follows a reference from an object. Of several with the name, the nearest counts.
    pub fn find(&self, from: &Object, kind: Kind, namespace: &str, name: &str) -> Lookup {
        self.check_declared(&[kind]);
        self.find_unreviewed(from, kind, namespace, name)
    }

    /// The same for a caller that itself tells of what it cannot read, so that the kind need not be declared.
    pub fn find_unreviewed(&self, from: &Object, kind: Kind, namespace: &str, name: &str) -> Lookup {
        let group = kind.groups.first().copied().unwrap_or_default();
        let name = self.names.number(group, kind.name, namespace, name);
        name.map_or(Lookup::Missing, |name| {
            self.nearest(from.place, name, |object| object.is(kind))
        })
    }

    /// Follows a reference within the object's own namespace.
    pub fn find_near(&self, from: &Object, kind: Kind, name: &str) -> Lookup {
        self.find(from, kind, from.namespace(), name)
    }

    /// Only the declared kinds are reviewed, so in any other a mistyped field would read as empty, in silence.
    fn check_declared(&self, kinds: &[Kind]) {
        let is_declared = |kind: &Kind| self.declared_kinds.is_none_or(|declared| declared.contains(kind));
        debug_assert!(
            kinds.iter().all(is_declared),
            "an overlay's READS lacks one of {kinds:?}"
        );
    }

    fn nearest(&self, place: usize, name: usize, fits: impl Fn(&Object) -> bool) -> Lookup {
        for ranks in self.places.outward_from(place) {
            let objects = self.names.within(name, ranks).filter_map(|id| self.get(id));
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

    /// Those that lead to the object's file.
    pub fn folders_of(&self, object: &Object) -> &[String] {
        self.places.folders(object.place)
    }

    /// The ranks of the object's file and of each folder that it is in or below, from the inside out.
    pub fn surroundings(&self, object: &Object) -> impl Iterator<Item = &Range<usize>> {
        let rank = self.places.rank(object.place);
        self.places
            .outward_from(object.place)
            .iter()
            .filter(move |ranks| ranks.contains(&rank))
    }

    /// The widest of its surroundings that has no namesake of it. None if its own file has one.
    pub fn territory(&self, object: &Object) -> Option<&Range<usize>> {
        let is_alone = |ranks: &&Range<usize>| self.names.within(self.name_of(object), ranks).nth(1).is_none();
        self.surroundings(object).take_while(is_alone).last()
    }

    /// The one that is nearer to `from`, or the first if neither is.
    pub fn nearer(&self, from: &Object, first: Object, second: Object) -> Object {
        if self.distance(from, &second) < self.distance(from, &first) {
            second
        } else {
            first
        }
    }

    /// Whether the object's namespace is stated or given, and not just assumed.
    pub fn knows_namespace_of(&self, object: &Object) -> bool {
        !object.stated_namespace().is_empty() || self.known_namespace.is_some()
    }

    /// The object's namespace, unless that is only assumed or is filled in later.
    pub fn namespace_of<'o>(&self, object: &'o Object) -> Option<&'o str> {
        Some(object.namespace()).filter(|name| self.knows_namespace_of(object) && !crate::model::is_placeholder(name))
    }

    /// A number that namesakes share.
    pub(super) fn name_of(&self, object: &Object) -> usize {
        self.names.number_of(object.id)
    }

    pub fn has_namesake(&self, object: &Object) -> bool {
        self.names.is_shared(self.name_of(object))
    }

    /// Whether the two belong together, as opposed to one of them having a namesake nearer to the other.
    /// This keeps dev/ and prod/ apart when they are matched by labels or subjects.
    pub fn are_related(&self, a: &Object, b: &Object) -> bool {
        let is_apart =
            |a: &Object, b: &Object| self.has_nearer_namesake(a, b.place) || self.was_added_for_another(a, b.place);
        a.place == b.place || !(is_apart(a, b) || is_apart(b, a))
    }

    fn has_nearer_namesake(&self, object: &Object, from: usize) -> bool {
        let nearer = || &self.places.outward_from(from)[..self.places.distance(from, object.place)];
        self.has_namesake(object)
            && nearer()
                .iter()
                .any(|ranks| self.names.within(self.name_of(object), ranks).next().is_some())
    }

    /// What a fix has just added in dev/ must not keep the same fix from being made in prod/.
    fn was_added_for_another(&self, object: &Object, from: usize) -> bool {
        let neighbour = self.history(object.id).beside.and_then(|(id, _)| self.get(id));
        neighbour.is_some_and(|neighbour| self.has_nearer_namesake(&neighbour, from))
    }

    /// Whether a reference from `from` to this object's name leads to this very object.
    pub fn resolves_to(&self, from: &Object, object: &Object) -> bool {
        let found = self.nearest(from.place, self.name_of(object), |_| true).found();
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
            if let Some(current) = self.get(id) {
                self.leave(&current);
            }
            self.histories[id.0] = self.history(id).reverted();
            if let Some(original) = self.get(id) {
                self.enter(&original);
            }
        }
        self.histories.retain(|history| history.original.is_some());
    }

    /// Adds an object that is written next to another.
    pub(super) fn insert(&mut self, value: Value, place: usize, beside: (Id, Side), reason: (&'static str, String)) {
        let arrival = Arrival {
            body: value.into(),
            purpose: Purpose::Manifest,
            place,
        };
        let object = object(Id(self.histories.len()), arrival, &self.default_namespace);
        self.enter(&object);
        self.histories.push(History::added(object, beside, vec![reason]));
    }

    pub(super) fn history_mut(&mut self, id: Id) -> &mut History {
        &mut self.histories[id.0]
    }

    /// `new` differs from the present object. None removes it.
    pub(super) fn replace(&mut self, id: Id, new: Option<Object>) {
        let Some(old) = self.get(id) else { return };
        if !new
            .as_ref()
            .is_some_and(|new| new.kind() == old.kind() && new.group() == old.group())
        {
            self.by_kind.remove(&old);
            new.iter().for_each(|new| self.by_kind.add(new));
        }
        if !new
            .as_ref()
            .is_some_and(|new| new.body.header.has_names_of(&old.body.header))
        {
            let rank = self.places.rank(old.place);
            self.names.remove(&old, rank);
            new.iter().for_each(|new| self.names.add(new, rank));
        }
        self.histories[id.0].change_to(new);
    }

    fn enter(&mut self, object: &Object) {
        self.by_kind.add(object);
        self.names.add(object, self.places.rank(object.place));
    }

    fn leave(&mut self, object: &Object) {
        self.by_kind.remove(object);
        self.names.remove(object, self.places.rank(object.place));
    }
}

fn object(id: Id, Arrival { body, purpose, place }: Arrival, default_namespace: &Arc<str>) -> Object {
    Object(Arc::new(Contents {
        id,
        body,
        purpose,
        place,
        default_namespace: default_namespace.clone(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "READS lacks")]
    fn a_lookup_of_an_undeclared_kind_fails_in_a_debug_build() {
        let mut stream = Stream::new(Vec::new(), &[], None, |_, _| false);
        stream.declared_kinds = Some(&[Kind {
            name: "Service",
            groups: &[""],
        }]);
        stream.of_kinds(&[Kind {
            name: "ConfigMap",
            groups: &[""],
        }]);
    }
}
