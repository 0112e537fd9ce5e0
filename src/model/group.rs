//! A set of objects in which those related to another are found without looking at every namesake.

use super::{Id, Object, Stream};

/// Each member's name and the rank of its place, sorted.
#[derive(Default)]
pub struct Group(Vec<(usize, usize, Id)>);

impl Group {
    pub fn insert(&mut self, stream: &Stream, object: &Object) {
        let member = (stream.name_of(object), stream.places.rank(object.place), object.id);
        if let Err(position) = self.0.binary_search(&member) {
            self.0.insert(position, member);
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The members that belong together with `to`. Of namesakes, only the nearest can.
    pub fn related<'a>(&'a self, stream: &'a Stream, to: &'a Object) -> impl Iterator<Item = Object> + 'a {
        let mut rest = &self.0[..];
        let nearest_of_next_name = move || {
            let name = rest.first()?.0;
            let namesakes = rest.split_off(..rest.partition_point(|member| member.0 == name))?;
            let below = |rank: usize| namesakes.partition_point(|member| member.1 < rank);
            let mut rings =
                stream.places.rings(to.place).iter().map(|ring| &namesakes[below(ring.start)..below(ring.end)]);
            Some(rings.find(|members| !members.is_empty()).unwrap_or_default())
        };
        let members = std::iter::from_fn(nearest_of_next_name).flatten().filter_map(|member| stream.get(member.2));
        members.filter(|member| stream.are_related(to, member))
    }
}
