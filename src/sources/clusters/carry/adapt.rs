//! Makes of the overlays' result something that the sources can give.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::ClusterGoal;
use super::patched::PatchTargets;
use super::rename::{self, Renames};
use crate::engine::{Moves, Side};
use crate::k8s::kinds;
use crate::model::{Fields, Finding, Kind, Path, code};
use crate::sources::clusters::Clusters;
use crate::sources::clusters::levels::Levels;
use crate::sources::clusters::objects::PartBuild;
use crate::sources::pipe::PipedAddition;

/// Something besides the new objects goes by their names.
const KEEP_THEIR_NAMES: [Kind; 4] = [kinds::GATEWAY, kinds::CERTIFICATE, kinds::CONFIG_MAP, kinds::SECRET];

pub fn adapt(
    goal: &mut ClusterGoal,
    clusters: &Clusters,
    patched: &PatchTargets,
    levels: &Levels,
    builds: &[PartBuild],
) {
    split_changes(goal, patched);
    warn_of_frozen_lists(goal);
    let mut renames = Renames::new();
    for addition in &mut goal.wanted.additions {
        let anchor = &goal.objects[addition.beside];
        if let Some(release) = clusters.parts[anchor.part].release() {
            drop_labels_of_chart(&mut addition.value, &release.release.values);
        }
        let key = rename::key_of(&addition.value);
        let affixes = levels.affixes(anchor, builds);
        let name = affixes.around(&key[2]);
        if name != key[2] && !KEEP_THEIR_NAMES.iter().any(|kind| kind.name == key[0]) {
            renames.insert(key, name);
        }
    }
    for addition in goal.wanted.additions.iter_mut().filter(|_| !renames.is_empty()) {
        addition.value = rename::applied(&addition.value, &renames);
    }
    for change in goal.wanted.changes.values_mut().filter(|_| !renames.is_empty()) {
        change.after = rename::applied(&change.after, &renames).into();
    }
}

/// An Ingress cannot turn into a route where it stands if a chart renders it, or if it has a patch, which fits no route.
/// So it is removed, and the route is added.
fn split_changes(goal: &mut ClusterGoal, patched: &PatchTargets) {
    for (&position, change) in &mut goal.wanted.changes {
        let object = &goal.objects[position];
        let is_bound = object.item().is_none_or(|item| patched.has(item));
        if is_bound && !change.after.is_null() && change.after["kind"] != object.value["kind"] {
            change.moves = Moves::default();
            let addition = PipedAddition {
                value: Arc::unwrap_or_clone(std::mem::take(&mut change.after)),
                beside: position,
                side: Side::After,
                reasons: change.reasons.clone(),
            };
            let additions = &mut goal.wanted.additions;
            let later = additions
                .iter()
                .position(|other| other.beside == position && other.side == Side::After);
            additions.insert(later.unwrap_or(additions.len()), addition);
        }
    }
}

fn warn_of_frozen_lists(goal: &mut ClusterGoal) {
    for position in goal.wanted.touched().collect::<BTreeSet<_>>() {
        let (object, field) = (&goal.objects[position], Path::from("metadata.annotations"));
        for (key, list) in field
            .get(&object.value)
            .fields()
            .filter(|(key, _)| key.ends_with("-source-range"))
        {
            if let Some(variable) = goal.spellings.of_whole_list(list.text()) {
                let message = format!(
                    "{variable} holds several ranges, which its routes have written out, so they will not follow that variable"
                );
                let mut finding = Finding::new(code::ROUTE_POLICY_DIFFERS, message)
                    .help("change both together, or give each range a variable");
                (finding.field, finding.overlay) = (
                    field.key(key),
                    goal.wanted.reasons(position).first().map(|(overlay, _)| *overlay),
                );
                goal.wanted.findings.push((Some(position), finding));
            }
        }
    }
}

/// A chart's labels name its version, and say that Helm owns the object. Only those that the values give are kept.
fn drop_labels_of_chart(object: &mut Value, values: &Value) {
    let field = Path::from("metadata.labels");
    if let Some(Value::Object(labels)) = field.find_mut(object) {
        labels.retain(|key, _| has_label(values, key));
        if labels.is_empty() {
            field.remove(object);
        }
    }
}

fn has_label(values: &Value, key: &str) -> bool {
    let is_in = |(name, inner): (&String, &Value)| {
        (name.to_lowercase().ends_with("labels") && inner.get(key).is_some()) || has_label(inner, key)
    };
    !key.starts_with("app.kubernetes.io/") && values.fields().any(is_in)
}
