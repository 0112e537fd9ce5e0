//! Holds the new builds to what each cluster wants: every new object once, and nothing else changed.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Carrier, Failures, SourcesDraft, Wish};
use crate::deployers;
use crate::k8s::kinds;
use crate::model::{Fields, Header, ObjectName, Path, same};
use crate::sources::clusters::objects::{ObjectSource, PartBuild};
use crate::sources::kustomize::build::{BuiltObject, Touch};
use crate::sources::kustomize::document::DocumentId;

/// A build may give an object further labels and annotations.
pub fn is_as_wanted(built: &Value, wanted: &Value) -> bool {
    let (mut built, mut wanted) = (built.clone(), wanted.clone());
    let mut has_all = true;
    for map in ["metadata.labels", "metadata.annotations"].map(Path::from) {
        let (given, asked) = (
            map.remove(&mut built).unwrap_or_default(),
            map.remove(&mut wanted).unwrap_or_default(),
        );
        has_all &= asked.fields().all(|(key, value)| given[key] == *value);
    }
    has_all && same(&built, &wanted)
}

impl Carrier<'_, '_> {
    pub(super) fn verify(&self, draft: &SourcesDraft, wishes: &[Wish], builds: &[PartBuild], failures: &mut Failures) {
        let with_values: HashSet<DocumentId> = draft.release_edits.iter().filter_map(|edit| edit.document).collect();
        // For each cluster, what it has yet to get, each with the number of the object that is written for it.
        let mut due = vec![HashMap::new(); self.goals.len()];
        for (wish, &number) in wishes.iter().zip(&draft.numbers) {
            if wish.is_built() {
                due[wish.cluster].insert(ObjectName::of(&wish.value), (&wish.value, number));
            }
        }
        for (number, (cluster, mut due)) in self.clusters.all.iter().zip(due).enumerate() {
            let changes = self.wanted_changes(number);
            for &part in &cluster.parts {
                let new = &builds[part];
                for (item, value) in new.build.items.iter().zip(&new.values) {
                    let Some(written) = item.number else { continue };
                    let name = ObjectName::of(value);
                    let why = match due.get(&name) {
                        Some((wanted, own))
                            if *own == written && item.unknown_effect.is_none() && is_as_wanted(value, wanted) =>
                        {
                            due.remove(&name);
                            continue;
                        }
                        Some(_) => format!("the cluster {} would get another {name} than it needs", cluster.name),
                        None if due.values().any(|(_, own)| *own == written) => {
                            format!("the build would make {name} of it, and what refers to it would not follow")
                        }
                        None => format!(
                            "the cluster {} would get a {name} that it does not need, or has already",
                            cluster.name
                        ),
                    };
                    failures.additions.entry(written).or_insert(why);
                }
                self.verify_others(part, new, &changes, &with_values, &cluster.name, failures);
            }
            for (name, (_, written)) in due {
                failures
                    .additions
                    .entry(written)
                    .or_insert_with(|| format!("the cluster {} would not get its {name}", cluster.name));
            }
        }
    }

    /// What each changed object of a cluster is to become, by its name and what it is now.
    fn wanted_changes(&self, cluster: usize) -> HashMap<ObjectName, (&Value, &Value)> {
        let goal = &self.goals[cluster];
        let changes = goal
            .wanted
            .changes
            .iter()
            .map(|(&position, change)| (&goal.objects[position], &*change.after));
        let built = changes.filter(|(object, _)| matches!(object.source, ObjectSource::Built(_)));
        built
            .map(|(object, after)| (ObjectName::from(&object.header), (&*object.value, after)))
            .collect()
    }

    /// The objects that the part had before. Those whose values change are judged by what they deploy.
    fn verify_others(
        &self,
        part: usize,
        new: &PartBuild,
        changes: &HashMap<ObjectName, (&Value, &Value)>,
        with_values: &HashSet<DocumentId>,
        cluster: &str,
        failures: &mut Failures,
    ) {
        let old = &self.builds[part];
        let kept = new
            .build
            .items
            .iter()
            .zip(&new.values)
            .filter(|(item, _)| item.number.is_none());
        let known: HashSet<_> = old.build.faults.iter().collect();
        let mut breaks = new.build.room.is_spent() || new.build.faults.iter().any(|at| !known.contains(at));
        let mut changed = Vec::new();
        for ((item, value), before) in kept.zip(&old.values) {
            let edited: Vec<DocumentId> = documents_of(item).filter(|own| with_values.contains(own)).collect();
            if !edited.is_empty() {
                changed.extend(edited);
                let header = Header::of(value);
                if deployers::is_deployer(&header) || header.is(kinds::CONFIG_MAP) {
                    continue;
                }
            }
            let wanted = changes
                .get(&ObjectName::of(before))
                .filter(|(now, _)| **now == **before)
                .map(|(_, after)| *after);
            changed.extend(wanted.map(|_| item.source));
            if !wanted.map_or_else(|| value == before, |wanted| is_as_wanted(value, wanted)) {
                let is_edited = self.changes().any(|one| one.item.source == item.source);
                failures.changes.extend(is_edited.then(|| {
                    (
                        item.source,
                        format!("the cluster {cluster} would then get it otherwise than it needs"),
                    )
                }));
                breaks |= !is_edited;
            }
        }
        if breaks {
            let why = format!("{} would no longer build as it does", self.clusters.parts[part].name);
            failures.blame_part(new, changed, &why);
        }
    }
}

/// Its own, and its patches.
pub fn documents_of(item: &BuiltObject) -> impl Iterator<Item = DocumentId> {
    let body = |touch: &Touch| {
        if let Touch::Patch(_, body) = touch {
            Some(*body)
        } else {
            None
        }
    };
    [item.source].into_iter().chain(item.touches.iter().filter_map(body))
}

impl Failures {
    /// All that is added to a part, and these of its documents.
    pub(super) fn blame_part(&mut self, new: &PartBuild, changed: Vec<DocumentId>, why: &str) {
        self.additions.extend(
            new.build
                .items
                .iter()
                .filter_map(|item| item.number)
                .map(|number| (number, why.to_owned())),
        );
        self.changes
            .extend(changed.into_iter().map(|document| (document, why.to_owned())));
    }
}
