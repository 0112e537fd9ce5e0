//! A set of objects in which those related to another are found without looking at every namesake.

use super::Stream;
use crate::model::{Id, Object};

/// Sorted, so that namesakes stand together, in the order of their places.
#[derive(Default)]
pub struct Group(Vec<Member>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    /// The stream's number for its kind, namespace and name.
    name: usize,
    /// The rank of its place.
    rank: usize,
    id: Id,
}

impl Group {
    pub fn insert(&mut self, stream: &Stream, object: &Object) {
        let member = Member {
            name: stream.name_of(object),
            rank: stream.places.rank(object.place),
            id: object.id,
        };
        if let Err(position) = self.0.binary_search(&member) {
            // Most groups never get a second member.
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.insert(position, member);
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The members that belong together with `to`. Of namesakes, only the nearest can.
    pub fn related<'a>(&'a self, stream: &'a Stream, to: &'a Object) -> impl Iterator<Item = Object> + 'a {
        let nearest = self.by_name().flat_map(|namesakes| nearest(namesakes, stream, to));
        nearest
            .filter_map(|member| stream.get(member.id))
            .filter(|member| stream.are_related(to, member))
    }

    /// As `chunk_by`, but with a binary search for the end of each run.
    fn by_name(&self) -> impl Iterator<Item = &[Member]> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let name = rest.first()?.name;
            rest.split_off(..rest.partition_point(|member| member.name == name))
        })
    }
}

fn nearest<'m>(namesakes: &'m [Member], stream: &Stream, to: &Object) -> &'m [Member] {
    for ranks in stream.places.outward_from(to.place) {
        let start = namesakes.partition_point(|member| member.rank < ranks.start);
        let end = namesakes.partition_point(|member| member.rank < ranks.end);
        if start < end {
            return &namesakes[start..end];
        }
    }
    &[]
}

/// All that [`Stream::are_related`] asks of an object. Objects with equal viewpoints are related to the same
/// others, so they can share what was looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Viewpoint {
    place: usize,
    /// The stream's number for its name, if another object has that too.
    shared_name: Option<usize>,
    /// The object that a fix added it next to.
    added_beside: Option<Id>,
}

impl Viewpoint {
    pub fn of(stream: &Stream, object: &Object) -> Self {
        Self {
            place: object.place,
            shared_name: stream.has_namesake(object).then_some(stream.name_of(object)),
            added_beside: stream.history(object.id).beside.map(|(id, _)| id),
        }
    }

    /// Two objects for which this holds are related wherever their files are.
    pub fn is_unique(self) -> bool {
        self.shared_name.is_none() && self.added_beside.is_none()
    }
}
