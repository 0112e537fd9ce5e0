//! Builds each kustomization from the edited sources, and refuses every object that is not as the pipe makes it.

pub mod added;

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use super::build::weight::Room;
use super::build::{Build, Builder, BuiltObject, Touch};
use super::document::{At, DocumentId, SourceDocuments, not_among};
use super::refusal::{TreeRefusal, Why};
use super::{BuildGoal, TreeRun};
use crate::model::{ObjectName, same};
use crate::secrets::fields::holds_secret;
use crate::sources::difference;
use crate::sources::pipe::only_migrates;

pub fn all(run: &TreeRun, goals: &[BuildGoal], documents: &SourceDocuments) -> Vec<TreeRefusal> {
    let is_edited = !documents.edits.is_empty() || !documents.added.is_empty();
    // It keeps no base, as the old builds are all in memory beside these.
    let builder = Builder::new(run.tree, documents);
    let check = |(number, goal): (usize, &BuildGoal)| {
        let new = builder.build(goal.number, Room::default());
        let known: HashSet<&At> = goal.old.faults.iter().collect();
        let faults = new.faults.iter().filter(|at| !known.contains(at)).collect();
        Verification {
            number,
            goal,
            new: &new,
            faults,
            documents,
        }
        .refusals()
    };
    goals
        .par_iter()
        .enumerate()
        .filter(|(_, goal)| is_edited || !goal.wanted().is_idle())
        .flat_map_iter(check)
        .collect()
}

struct Verification<'a> {
    number: usize,
    goal: &'a BuildGoal<'a>,
    new: &'a Build,
    /// The entries at which only the new build fails.
    faults: Vec<&'a At>,
    documents: &'a SourceDocuments<'a>,
}

impl Verification<'_> {
    fn refusals(&self) -> Vec<TreeRefusal> {
        let items = self.new.original_items().enumerate();
        let mut refusals: Vec<TreeRefusal> = items.filter_map(|(position, new)| self.object(position, new)).collect();
        if refusals.is_empty() {
            refusals.extend(self.additions());
            refusals.extend(self.name_clashes());
        }
        // An added object can break an entry that must pick just one.
        if refusals.is_empty()
            && let Some(&at) = self.faults.first()
        {
            for position in self.goal.wanted().touched() {
                refusals.push(self.refusal(position, Why::Breaks(at.clone())));
            }
        }
        refusals
    }

    fn object(&self, position: usize, new: &BuiltObject) -> Option<TreeRefusal> {
        let old = &self.goal.old.items[position];
        let wanted = self.goal.wanted().result(position, &old.value);
        let change = self.goal.wanted().changes.get(&position);
        // With another object withheld, an overlay may do to this one what the pipe never would.
        if change.is_some_and(|change| !only_migrates(&change.reasons))
            && !same(wanted, self.goal.full.result(position, &old.value))
        {
            return Some(self.refusal(position, Why::Dependent));
        }
        // Undoing such a patch would give the old build, but may take away a guard that its author meant to have.
        if let Some(entry) = self.revived_patch(old, new) {
            return Some(self.refusal(position, Why::Revives(entry)));
        }
        let is_changed = change.is_some() || self.documents.edits.contains_key(&old.source);
        let symptom = match (&old.unknown_effect, &new.unknown_effect) {
            (Some(at), _) if is_changed => Why::UnknownEffect(at.clone()),
            (None, Some(at)) => Why::Breaks(at.clone()),
            _ if !same(&new.value, wanted) => differing(&new.value, wanted),
            _ if !is_changed || self.faults.is_empty() => return None,
            _ => Why::Breaks(places(old, new).find(|at| self.faults.contains(&at))?),
        };
        Some(self.blame(position, new, symptom))
    }

    fn revived_patch(&self, old: &BuiltObject, new: &BuiltObject) -> Option<At> {
        fn patches(item: &BuiltObject) -> impl Iterator<Item = &At> {
            item.touches.iter().filter_map(|touch| {
                if let Touch::Patch(patch, _) = touch {
                    Some(&patch.entry)
                } else {
                    None
                }
            })
        }
        let known: HashSet<&At> = patches(old).collect();
        patches(new)
            .find(|entry| !known.contains(entry) && !self.documents.as_read(entry).is_null())
            .cloned()
    }

    /// Finds the cause behind a symptom.
    fn blame(&self, position: usize, new: &BuiltObject, symptom: Why) -> TreeRefusal {
        let old = &self.goal.old.items[position];
        let here = self.goal.wanted().reasons(position);
        let in_source = self.documents.reasons(old.source);
        let other_author = |at: At| {
            Some((
                self.documents.authors_of(&at).find(|author| *author != old.source)?,
                at.clone(),
            ))
        };
        let why = if let Some(document) = self.documents.blocked.get(&old.source) {
            Why::Unwritable(*document)
        } else if matches!(symptom, Why::UnknownEffect(_)) {
            symptom
        } else if let Some((overlay, _)) = not_among(in_source, &here).next() {
            Why::NotWanted(overlay)
        } else if let Some((overlay, _)) = not_among(&here, in_source).next().filter(|_| !old.is_own) {
            Why::OnlyWanted(overlay)
        } else if let Some((source, at)) = places(old, new).find_map(other_author) {
            let reasons = [self.documents.reasons(source), self.documents.reasons(at.document)].concat();
            return TreeRefusal {
                goal: self.number,
                position,
                source,
                reasons,
                why: Why::Shared(at),
            };
        } else {
            symptom
        };
        self.refusal(position, why)
    }

    fn refusal(&self, position: usize, why: Why) -> TreeRefusal {
        let source = self.goal.old.items[position].source;
        let here = self.goal.wanted().reasons(position);
        let reasons = here
            .iter()
            .chain(not_among(self.documents.reasons(source), &here))
            .cloned()
            .collect();
        TreeRefusal {
            goal: self.number,
            position,
            source,
            reasons,
            why,
        }
    }

    /// kustomize refuses two objects of one type and name, as two versions of one Ingress become.
    fn name_clashes(&self) -> Vec<TreeRefusal> {
        let mut seen = HashMap::new();
        let mut refusals = Vec::new();
        for (position, item) in self
            .new
            .original_items()
            .enumerate()
            .filter(|(_, item)| !item.value.is_null())
        {
            let Some(other) = seen.insert(ObjectName::of(&item.value), position) else {
                continue;
            };
            let old_name = |position: usize| ObjectName::of(&self.goal.old.items[position].value);
            if old_name(position) == old_name(other) {
                continue;
            }
            for position in [position, other] {
                if self.goal.wanted().changes.contains_key(&position) {
                    refusals.push(self.refusal(position, Why::Duplicate(ObjectName::of(&item.value))));
                }
            }
        }
        for item in self
            .new
            .items
            .iter()
            .filter(|item| item.is_added && !item.value.is_null())
        {
            let name = ObjectName::of(&item.value);
            if seen.insert(name.clone(), 0).is_some() {
                refusals.push(self.refusal_of_addition(item.source, Why::Duplicate(name)));
            }
        }
        refusals
    }

    fn refusal_of_addition(&self, neighbour: DocumentId, why: Why) -> TreeRefusal {
        let position = self
            .goal
            .old
            .items
            .iter()
            .position(|item| item.source == neighbour)
            .unwrap_or_default();
        let added = self.documents.added.get(&neighbour).into_iter().flatten();
        let (sources, reasons): (Vec<_>, Vec<_>) = added.map(|added| (added.author, added.reasons.clone())).unzip();
        TreeRefusal {
            goal: self.number,
            position,
            source: sources.first().copied().unwrap_or(neighbour),
            reasons: reasons.concat(),
            why,
        }
    }
}

fn places<'i>(old: &'i BuiltObject, new: &'i BuiltObject) -> impl Iterator<Item = At> + 'i {
    old.touches.iter().chain(&new.touches).flat_map(Touch::places)
}

fn differing(built: &Value, wanted: &Value) -> Why {
    let field = difference::between(built, wanted)
        .into_iter()
        .next()
        .map(|(_, path)| path)
        .unwrap_or_default();
    let is_shown =
        |value: &Value| !value.is_object() && !value.is_array() && !holds_secret(wanted) && !holds_secret(built);
    let how = match (field.get(built), field.get(wanted)) {
        (_, Value::Null) => "though it must not".to_owned(),
        (Value::Null, _) => return Why::Differs(field, String::new()),
        (built, wanted) if is_shown(built) && is_shown(wanted) => format!("as {built} and not {wanted}"),
        _ => "otherwise than lbfix makes it of the old build".to_owned(),
    };
    Why::Differs(field, how)
}
