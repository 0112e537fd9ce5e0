//! A Gateway that stands in a template with no actions, and gains listeners.

use super::{Fulfilled, ReleaseEdits, ReleaseTrial, RenderChange, Way, values_text};
use crate::model::{Path, Problem, same};
use crate::sources::clusters::carry::{ClusterRefusal, Restraint};

impl ReleaseTrial<'_, '_> {
    pub(super) fn extend_gateway(&mut self, position: usize) -> Option<ClusterRefusal> {
        let (object, after) = (
            &self.goal().objects[position],
            &self.goal().wanted.changes.get(&position)?.after,
        );
        let edited = |(path, text): (&str, &str)| {
            let field = Path::from("spec.listeners");
            let edit = |gateway: &mut _| field.put(gateway, field.get(after).clone());
            let new = values_text::edited(text, &Path::default(), &field, &edit)?;
            Some(ReleaseEdits {
                files: [(path.to_owned(), new)].into(),
                ..ReleaseEdits::default()
            })
        };
        let edits = self.original.plain_template(object.rendered()?).and_then(edited);
        let judge = |change: &RenderChange| {
            let is_right = change.lost.len() == 1 && matches!(&change.gained[..], [only] if same(only, after));
            is_right.then(Fulfilled::default)
        };
        let is_done = edits.is_some_and(|edits| {
            self.attempt(
                (Way::Listeners, "more routes attach to its Gateway"),
                position,
                edits,
                judge,
            )
        });
        (!is_done).then(|| ClusterRefusal {
            cluster: self.cluster,
            object: position,
            restraint: Restraint::Keep(Problem::default()),
        })
    }
}
