//! Finds an entry's objects by name, so that a config with an entry for each object takes linear time.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::engine::{Context, Stream};
use crate::k8s::target::Target;
use crate::model::{Id, Object};

/// Every object under each name that it has had.
pub struct PastNames(HashMap<String, BTreeSet<Id>>);

impl PastNames {
    pub fn new(stream: &Stream) -> Self {
        let mut names = Self(HashMap::default());
        stream.all().for_each(|object| names.add(&object));
        names
    }

    /// Must also be given each object that a patch may have renamed.
    pub fn add(&mut self, object: &Object) {
        for (_, name) in object.identities() {
            self.0.entry(name.to_owned()).or_default().insert(object.id);
        }
    }

    /// The same as [`Target::select`].
    pub fn select(&self, target: &Target, cx: &Context) -> Vec<Object> {
        let Some(name) = target.plain_name() else {
            return target.select(cx);
        };
        let candidates = self
            .0
            .get(name)
            .into_iter()
            .flatten()
            .filter_map(|id| cx.stream.get(*id));
        candidates.filter(|object| target.selects(object, cx)).collect()
    }
}
