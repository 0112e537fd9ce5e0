//! The labels that a new selector leaves out. It can never change in apps/v1, so with the chart's version in it, no
//! later version of the chart could be installed over this one.

use serde_json::Value;

use super::chart::{Chart, Spot};
use super::edit::Obstacle;
use super::goal::RenderGoal;
use super::next_version::is_tag;
use super::references::{self, ValueReference};
use super::render::RenderedObject;
use crate::model::{Fields, Finding, ObjectName, Path, code};
use crate::sources::pipe::PipedChange;
use crate::wording::{Command, listed};

pub const POD_LABELS: &str = "spec.template.metadata.labels";
pub const MATCH_LABELS: &str = "spec.selector.matchLabels";

pub fn is_missing(workload: &Value) -> bool {
    workload["spec"]["selector"].is_null()
}

pub fn is_new(before: &Value, after: &Value) -> bool {
    is_missing(before) && !is_missing(after)
}

pub fn leave_out(labels: &[String], workload: &mut Value) {
    labels
        .iter()
        .for_each(|label| drop(Path::from(MATCH_LABELS).key(label).remove(workload)));
}

/// Whether an action reads a version, an image's tag, the revision, the clock or chance.
pub fn reads_what_changes(chart: &Chart, action: Spot) -> bool {
    references::of(chart, action).iter().any(|reference| match reference {
        ValueReference::AppVersion | ValueReference::Changing => true,
        ValueReference::Values(keys) => keys.last().is_some_and(|key| is_tag(key)),
        _ => false,
    })
}

/// The pod's labels that change with each version of the chart, or each upgrade. `next` is the object in a later version.
pub fn changing_labels(chart: &Chart, object: &RenderedObject, next: Option<&Value>) -> Vec<String> {
    // Where each version is an object of its own, its selector is what tells them apart.
    if next.is_some_and(|next| next["metadata"]["name"] != object.value["metadata"]["name"]) {
        return Vec::new();
    }
    let differs = |label: &str| {
        let label = Path::from(POD_LABELS).key(label);
        next.is_some_and(|next| label.get(next) != label.get(&object.value))
    };
    let labels = object
        .node()
        .and_then(|root| root.descendant(&Path::from(POD_LABELS).0));
    let Some((labels, document)) = labels.zip(object.document.as_ref()) else {
        return Vec::new();
    };
    let trace = &document.trace;
    let metadata = chart.metadata(&chart.files[object.source.file].owner);
    let versions = ["version", "appVersion"].map(|key| metadata[key].printed().replace('+', "_"));
    let changing = labels.entries.iter().filter(|entry| {
        let value = entry.value.start..entry.value.end;
        let holds_a_version = versions
            .iter()
            .any(|version| !version.is_empty() && trace.text[value.clone()].contains(version));
        // An action that prints the key too may print several labels, of which only some change.
        let is_its_own = trace.literal(entry.start..entry.mark).is_some();
        let mut printed = trace.pieces(value).iter().filter(|piece| !piece.is_literal);
        differs(&entry.key)
            || ((is_its_own || holds_a_version) && printed.any(|piece| reads_what_changes(chart, piece.from)))
    });
    changing.map(|entry| entry.key.clone()).collect()
}

fn left_out<'g>(goal: &'g RenderGoal, position: usize, change: &PipedChange) -> Option<&'g Vec<String>> {
    goal.departures
        .changing_labels
        .get(&position)
        .filter(|_| is_new(&goal.old.objects[position].value, &change.after))
}

/// The labels that are left must still tell its pods from the others.
pub fn check(goal: &RenderGoal, position: usize, change: &PipedChange) -> Result<(), Obstacle> {
    let Some(labels) = left_out(goal, position, change) else {
        return Ok(());
    };
    let selects = |selector: &Value, pod: &Value| selector.fields().all(|(key, value)| pod[key] == *value);
    let pod_labels = Path::from(POD_LABELS);
    let (all, steady) = (
        pod_labels.get(&change.after),
        Path::from(MATCH_LABELS).get(&change.after),
    );
    let workloads = goal
        .old
        .objects
        .iter()
        .flat_map(|object| [&object.value, &object.value["spec"]["jobTemplate"]]);
    let mut pods = workloads.map(|workload| pod_labels.get(workload));
    if steady.fields().next().is_none() || pods.any(|pod| selects(steady, pod) && !selects(all, pod)) {
        let problem = format!(
            "a selector must not hold {}, and the other labels do not single out its pods",
            named(labels)
        );
        return Err(Obstacle::new(None, problem).advice("give the pods a label that is their own and never changes"));
    }
    Ok(())
}

/// What a release that runs already must do once, or else that the chart's own selector will stop its upgrades.
pub fn caution(goal: &RenderGoal, position: usize, change: &PipedChange) -> Option<Finding> {
    let (old, changing) = (
        &goal.old.objects[position].value,
        goal.departures.changing_labels.get(&position)?,
    );
    let name = ObjectName::of(&change.after);
    let delete = Command::new("kubectl delete")
        .operand(&name.kind.to_lowercase())
        .operand(&name.name);
    let step = format!(
        "{}, with your release's name and namespace",
        delete.switch("--cascade=orphan")
    );
    let (labels, message, help) = if let Some(labels) = left_out(goal, position, change) {
        let message =
            "so the new selector leaves that out; a release that runs already has it in a selector that cannot change";
        let help = format!("once, before its next upgrade, run {step}; the pods go on running, and are taken over");
        (labels.clone(), message, help)
    } else {
        let selector = Path::from(MATCH_LABELS).get(old);
        let is_frozen_now = old["apiVersion"] != "apps/v1" && change.after["apiVersion"] == "apps/v1";
        let labels = changing
            .iter()
            .filter(|label| is_frozen_now && selector.get(label).is_some());
        let message =
            "and its selector holds that too; in apps/v1 a selector cannot change, so the next upgrade will fail";
        (
            labels.cloned().collect(),
            message,
            format!("take it out of the selector, and once run {step}"),
        )
    };
    let message = format!("each version or upgrade changes {}, {message}", named(&labels));
    let mut finding = Finding::new(code::HELM_BEHAVIOUR, message).help(help);
    finding.field = Path::from(POD_LABELS).key(labels.first()?);
    Some(finding)
}

fn named(labels: &[String]) -> String {
    let noun = if labels.len() == 1 { "the label" } else { "the labels" };
    format!("{noun} {}", listed(labels.iter().map(|label| format!("`{label}`"))))
}
