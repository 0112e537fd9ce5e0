//! A Gateway that gains listeners, in a template with no actions or among the objects in the values.

use super::values_edit::ValuesEdit;
use super::{Fulfilled, ReleaseEdits, ReleaseTrial, RenderChange, Way, values_text};
use crate::model::{Fields, Path, Problem, same};
use crate::sources::clusters::carry::{ClusterRefusal, Restraint, is_gateway};
use crate::sources::helm::route_template::OBJECTS;

impl ReleaseTrial<'_, '_> {
    pub(super) fn extend_gateway(&mut self, position: usize) -> Option<ClusterRefusal> {
        let (object, after) = (
            &self.goal().objects[position],
            &self.goal().wanted.changes.get(&position)?.after,
        );
        let field = Path::from("spec.listeners");
        let in_values = || {
            let mut objects = self.state.release.values[OBJECTS].items_at(OBJECTS);
            let (own, _) = objects.find(|(_, object)| is_gateway(object))?;
            Some(ReleaseEdits {
                values: vec![ValuesEdit::set(&own, own.join(&field.0), field.get(after).clone())],
                ..ReleaseEdits::default()
            })
        };
        let edited = |(path, text): (&str, &str)| {
            let edit = |gateway: &mut _| field.put(gateway, field.get(after).clone());
            let new = values_text::edited(text, &Path::default(), &field, &edit)?;
            Some(ReleaseEdits {
                files: [(path.to_owned(), new)].into(),
                ..ReleaseEdits::default()
            })
        };
        let edits = self
            .original
            .plain_template(object.rendered()?)
            .map_or_else(in_values, edited);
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
