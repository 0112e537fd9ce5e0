//! What the overlays left behind, arranged for writing.

use foldhash::HashMap;

use crate::engine::{History, Side};
use crate::model::Id;

pub struct Results<'a> {
    histories: &'a [History],
    /// The added objects next to each object, in order.
    additions: HashMap<Id, Vec<(Side, Id)>>,
}

impl<'a> Results<'a> {
    pub fn new(histories: &'a [History]) -> Self {
        let mut additions = HashMap::<Id, Vec<_>>::default();
        for (id, history) in histories.iter().enumerate() {
            if let Some((neighbour, side)) = history.beside {
                // Nothing may come between an object and a skip comment above it.
                let own = histories[neighbour.0].original.as_ref();
                let has_comment = own.is_some_and(|own| own.body.header.skip_comment().is_some());
                let side = if has_comment { Side::After } else { side };
                additions.entry(neighbour).or_default().push((side, Id(id)));
            }
        }
        Self { histories, additions }
    }

    pub(super) fn history(&self, id: Id) -> &'a History {
        &self.histories[id.0]
    }

    /// The object, with those added next to it or next to them.
    pub(super) fn with_additions(&self, id: Id) -> Vec<Id> {
        let added = self.additions.get(&id).map_or(&[][..], Vec::as_slice);
        let on = |side: Side| {
            added
                .iter()
                .filter(move |(other, _)| *other == side)
                .flat_map(|(_, id)| self.with_additions(*id))
        };
        on(Side::Before).chain([id]).chain(on(Side::After)).collect()
    }

    pub(super) fn touches(&self, id: Id) -> bool {
        self.history(id).has_changed() || self.additions.contains_key(&id)
    }

    pub(super) fn adds_before(&self, id: Id) -> bool {
        self.additions
            .get(&id)
            .is_some_and(|added| added.iter().any(|(side, _)| *side == Side::Before))
    }
}
