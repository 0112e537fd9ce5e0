//! Says of each fix that is withheld why, where, and what the edit would have been.

use std::collections::BTreeSet;

use serde_json::Value;

use super::chart::Chart;
use super::findings::about;
use super::goal::RenderGoal;
use super::refusal::ChartRefusal;
use crate::config::Config;
use crate::model::{Fields, Finding, ObjectName, Path, Severity, Step, code};
use crate::secrets::credentials;
use crate::secrets::fields::holds_secret;
use crate::sources::difference::{ValueEdit, between};
use crate::sources::pipe::PipedChange;
use crate::sources::withhold::is_optional;
use crate::wording::listed;

/// More steps than these are only counted, and a longer value is only named.
const MOST_STEPS: usize = 8;
const LONGEST_VALUE: usize = 320;

pub fn finding(refusal: &ChartRefusal, chart: &Chart, goals: &[RenderGoal], config: &Config) -> Finding {
    let ChartRefusal { fix, obstacle } = refusal;
    let goal = &goals[fix.goal];
    let object = &goal.old.objects[fix.position];
    let mut overlays: Vec<&str> = fix.reasons.iter().map(|(overlay, _)| *overlay).collect();
    overlays.dedup();
    let (overlay, need) = fix
        .reasons
        .first()
        .map_or((None, ""), |(overlay, why)| (Some(*overlay), why));
    let message = format!(
        "the {} fix is not made ({need}): {}",
        listed(overlays),
        obstacle.problem
    );

    let added = goal
        .full
        .additions
        .iter()
        .filter(|addition| addition.beside == fix.position);
    let added = added.map(|addition| format!("add {}, as the pipe prints it", ObjectName::of(&addition.value)));
    let changed = goal.full.changes.get(&fix.position).filter(|_| fix.addition.is_none());
    let mut steps: Vec<String> = changed
        .into_iter()
        .flat_map(|change| steps(goal.wanted().result(fix.position, &object.value), change))
        .chain(added)
        .collect();
    if steps.len() > MOST_STEPS {
        let more = steps.split_off(MOST_STEPS).len();
        steps.push(format!("and {more} more, which `helm template` piped to lbfix shows"));
    }
    let help = match &obstacle.advice {
        Some(advice) => format!("{advice}. Or by hand: {}", steps.join("; ")),
        None => format!("by hand: {}", steps.join("; ")),
    };

    let mut finding = Finding::new(code::HELM_FIX_LEFT, message).help(help);
    finding.overlay = overlay;
    finding.is_harmless = is_optional(&object.value, &fix.reasons, config);
    finding.location = obstacle.at.map(|spot| chart.locate_spot(spot));
    if goal.scenario.is_offline
        && !goals.iter().any(|other| {
            !other.scenario.is_offline
                && other
                    .full
                    .touched()
                    .any(|at| other.old.objects[at].source == fix.source)
        })
    {
        finding.severity = Severity::Note;
    }
    about(chart, goal, object, finding)
}

/// The same step for several items of a list is given once.
fn steps(before: &Value, change: &PipedChange) -> Vec<String> {
    if change.after.is_null() {
        return vec!["remove the object".to_owned()];
    }
    let is_secret = holds_secret(&change.after);
    let shown = |path: &Path| {
        let value = path.get(&change.after);
        let labels = &before["spec"]["template"]["metadata"]["labels"];
        if labels.is_object() && (value == labels || value.get("matchLabels") == Some(labels)) {
            return "the pod's labels".to_owned();
        }
        let text = if value.is_string() {
            value.printed()
        } else {
            value.to_string()
        };
        let has_credential = !credentials::in_source(&format!("{path}: {text}")).is_empty();
        if text.len() > LONGEST_VALUE || is_secret || has_credential {
            "what the pipe prints".to_owned()
        } else {
            text
        }
    };
    let moved_out: BTreeSet<&Path> = change.moves.iter().map(|(_, was)| was).collect();
    let mut steps = Vec::new();
    for (action, path) in between(before, &change.after) {
        let name = path.without_indexes();
        let moved_in: Vec<_> = change.moves.below(&path).filter(|(now, was)| now != was).collect();
        let new = match action {
            ValueEdit::Remove
                if moved_out
                    .range::<&Path, _>(&path..)
                    .next()
                    .is_some_and(|was| was.starts_with(&path)) =>
            {
                Vec::new()
            }
            ValueEdit::Remove if path.get(before).is_string() && path != name => {
                vec![format!("remove {} from {name}", path.get(before).text())]
            }
            ValueEdit::Remove => vec![format!("remove {name}")],
            _ if !moved_in.is_empty() => moved_in.into_iter().map(|(now, was)| move_step(was, now)).collect(),
            ValueEdit::Add if matches!(path.0.last(), Some(Step::Index(_))) => {
                vec![format!("add {} to {name}", shown(&path))]
            }
            _ => vec![format!("set {name} to {}", shown(&path))],
        };
        for step in new {
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
    }
    steps
}

/// Without the keys that both paths start with.
fn move_step(was: &Path, now: &Path) -> String {
    let (was, now) = (was.without_indexes(), now.without_indexes());
    let shared = was
        .0
        .iter()
        .zip(&now.0)
        .take(was.0.len().saturating_sub(1))
        .take_while(|(a, b)| a == b)
        .count();
    format!(
        "move {} to {}",
        Path(was.0[shared..].to_vec()),
        Path(now.0[shared..].to_vec())
    )
}
