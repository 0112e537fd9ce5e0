//! Reads the repository again with the edits in it, and holds every release to what its cluster wants.
//!
//! A values file may serve several releases, and a patch may undo a value. So nothing is inferred: the deployers are
//! followed anew, and each release whose values or chart then differ is rendered.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use super::draft::{Editor, ReleaseEdit, SourcesDraft};
use super::release::{ReleaseStep, RenderChange};
use super::verify::is_as_wanted;
use super::wishes::Wish;
use super::{Carrier, Failures, rename};
use crate::model::file_names::is_inside;
use crate::model::{Finding, ObjectName, same};
use crate::sources::clusters::sight::{ClusterSight, PartSight};
use crate::sources::helm::ChartRun;
use crate::sources::kustomize::prove::SourceTexts;

/// An object that a cluster is to gain or lose, and for whom.
type Due<'a> = Vec<(&'a Value, Editor)>;

impl Carrier<'_, '_> {
    pub(super) fn reread(
        &self,
        draft: &SourcesDraft,
        steps: &[ReleaseStep],
        wishes: &[Wish],
        failures: &mut Failures,
    ) -> Result<(), Finding> {
        let Some((helm, reread)) = self.helm.as_ref().filter(|_| !draft.release_edits.is_empty()) else {
            return Ok(());
        };
        let old_files = SourceTexts::of(self.run, self.before, self.histories)?.changed_files();
        let before = self.sight_before.get_or_init(|| match old_files.is_empty() {
            true => self.clusters.sights(self.builds),
            false => reread(&old_files),
        });
        let mut files = SourceTexts::of(self.run, &draft.documents, self.histories)?.changed_files();
        for (name, file) in &draft.other_files.0 {
            if files.insert(name.clone(), file.bytes()).is_some() {
                let of_file = draft.release_edits.iter().filter(|edit| edit.file == *name);
                of_file.for_each(|edit| failures.blame(edit.editor, "another fix edits that file"));
            }
        }
        let after = reread(&files);
        for (number, cluster) in self.clusters.all.iter().enumerate() {
            let (mut gains, mut losses) = (Due::new(), Due::new());
            for (position, step) in steps.iter().enumerate().filter(|(_, step)| step.cluster == number) {
                gains.extend(step.change.gained.iter().map(|value| (value, Editor::Step(position))));
                losses.extend(step.change.lost.iter().map(|value| (value, Editor::Step(position))));
            }
            let own = || {
                wishes
                    .iter()
                    .zip(&draft.numbers)
                    .filter(|(wish, _)| wish.cluster == number)
            };
            let others = self.goals[number].objects.iter().map(|object| &*object.value);
            let mut names: HashSet<_> = others
                .chain(own().map(|(wish, _)| &wish.value))
                .map(rename::key_of)
                .collect();
            losses
                .iter()
                .for_each(|(value, _)| _ = names.remove(&rename::key_of(value)));
            for (_, editor) in gains.iter().filter(|(value, _)| !names.insert(rename::key_of(value))) {
                failures.blame(*editor, "another object has that name");
            }
            let unbuilt = own().filter(|(wish, _)| !wish.is_built());
            gains.extend(unbuilt.map(|(wish, number)| (&wish.value, Editor::Addition(*number))));

            let [old, new] = [before, &after].map(|all| parts_of(all, &cluster.name));
            for (part, change) in changes(helm, &old, &new) {
                let (fails, change) = (change.is_none(), change.unwrap_or_default());
                let stray_gains = change
                    .gained
                    .iter()
                    .filter(|value| !take(&mut gains, value, is_as_wanted));
                let strays: Vec<&Value> = stray_gains.collect();
                let is_same_object = |one: &Value, other: &Value| ObjectName::of(one) == ObjectName::of(other);
                let stray_losses = change
                    .lost
                    .iter()
                    .filter(|value| !take(&mut losses, value, is_same_object));
                if stray_losses.count() > 0 || fails || !strays.is_empty() {
                    let why = format!(
                        "in the cluster {}, {} would render otherwise than it must",
                        cluster.name, part.name
                    );
                    let editors = self.editors_of(part, &strays, draft, wishes);
                    editors.into_iter().for_each(|editor| failures.blame(editor, &why));
                }
            }
            for (value, editor) in gains.into_iter().chain(losses) {
                let why = format!(
                    "the cluster {} would not get its {}",
                    cluster.name,
                    ObjectName::of(value)
                );
                failures.blame(editor, &why);
            }
        }
        Ok(())
    }

    /// The likeliest causes of a part's going wrong. `strays` are the objects that it must not gain.
    fn editors_of(&self, part: &PartSight, strays: &[&Value], draft: &SourcesDraft, wishes: &[Wish]) -> Vec<Editor> {
        let is_a_stray = |edit: &ReleaseEdit| {
            let mut written = wishes.iter().zip(&draft.numbers);
            written.any(|(wish, number)| {
                matches!(edit.editor, Editor::Addition(own) if own == *number)
                    && strays
                        .iter()
                        .any(|stray| rename::key_of(stray) == rename::key_of(&wish.value))
            })
        };
        let is_for_it = |edit: &ReleaseEdit| self.clusters.parts[edit.part].name == part.name;
        let is_read_by_it = |edit: &ReleaseEdit| {
            part.release.as_ref().is_some_and(|own| {
                let mut paths = own.release.files().chain(own.release.chart.folder.as_deref());
                paths.any(|path| is_inside(&edit.file, path))
            })
        };
        let tests: [&dyn Fn(&ReleaseEdit) -> bool; 4] = [&is_a_stray, &is_for_it, &is_read_by_it, &|_| true];
        let editors = |test: &dyn Fn(&ReleaseEdit) -> bool| -> Vec<Editor> {
            let edits = draft.release_edits.iter().filter(|edit| test(edit));
            edits.map(|edit| edit.editor).collect()
        };
        tests
            .into_iter()
            .map(editors)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

/// Each by its name, and by how many before it have the same.
type NamedParts<'a> = HashMap<(&'a str, usize), &'a PartSight>;

fn parts_of<'a>(clusters: &'a [ClusterSight], name: &str) -> NamedParts<'a> {
    let mut counts = HashMap::<&str, usize>::new();
    let named = |part: &'a PartSight| {
        let count = counts.entry(&part.name).or_default();
        *count += 1;
        ((part.name.as_str(), *count), part)
    };
    let own = clusters.iter().filter(|cluster| cluster.name == name);
    own.flat_map(|cluster| &cluster.parts).map(named).collect()
}

/// Of the releases, and of the parts that are new; None for one that no longer renders. The builds are verified apart from this.
fn changes<'a>(
    helm: &ChartRun,
    old: &NamedParts<'a>,
    new: &NamedParts<'a>,
) -> Vec<(&'a PartSight, Option<RenderChange>)> {
    let mut keys: Vec<&(&str, usize)> = old.keys().chain(new.keys()).collect();
    keys.sort_unstable();
    keys.dedup();
    let change = |key: &(&str, usize)| {
        let (old, new) = (old.get(key).copied(), new.get(key).copied());
        let part = new.or(old)?;
        let [was, is] = [old, new].map(|part| part.map_or(&[][..], |part| &part.objects));
        let Some(before) = old.and_then(|old| old.release.as_ref()) else {
            return old.is_none().then(|| (part, Some(RenderChange::gain_of(is))));
        };
        // Nothing shows what new values do to a release that is not rendered, and Helm checks them against a schema.
        let is_sound = |now: &&PartSight| {
            now.release.as_ref().is_some_and(|now| {
                same(&before.release.values, &now.release.values)
                    || now.render(helm, &now.release, now.chart.as_deref()).is_some()
            })
        };
        Some((
            part,
            new.filter(is_sound)
                .map(|_| RenderChange::between(was, is, &|| before.noise(helm))),
        ))
    };
    keys.into_par_iter().filter_map(change).collect()
}

/// Returns whether it was due.
fn take(due: &mut Due, value: &Value, fits: impl Fn(&Value, &Value) -> bool) -> bool {
    let name = &value["metadata"]["name"];
    let position = due
        .iter()
        .position(|(wanted, _)| wanted["metadata"]["name"] == *name && fits(value, wanted));
    position.map(|position| due.swap_remove(position)).is_some()
}
