//! Picks the fixes to hold back when a real build is wrong.

use crate::model::ObjectName;
use crate::sources::kustomize::Goal;
use crate::sources::kustomize::build::Item;
use crate::sources::kustomize::refusal::{self, Refusal, Why};

pub fn is_called(goal: &Goal, position: usize, object: &ObjectName) -> bool {
    let item = &goal.old.items[position];
    [&*item.value, goal.wanted().result(position, &item.value)]
        .iter()
        .any(|form| form["kind"] == *object.kind && form["metadata"]["name"] == *object.name)
}

/// Of that object if it is one that changes, or else of all that do.
pub fn refusals(number: usize, goals: &[Goal], object: Option<&ObjectName>, what: &str) -> Vec<Refusal> {
    let all = refusal::bystanders(number, goals, &Why::Disproved(what.to_owned()));
    let (named, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|refusal| object.is_some_and(|object| is_called(&goals[number], refusal.position, object)));
    match (named.is_empty(), others.is_empty()) {
        (false, _) => named,
        (true, false) => others,
        // It changes nothing itself, so it shares a file with a build that does.
        (true, true) => (0..goals.len())
            .flat_map(|other| refusal::bystanders(other, goals, &Why::Disproved(what.to_owned())))
            .filter(|refusal| shares_a_sheet(&goals[number], &goals[refusal.goal].old.items[refusal.position]))
            .collect(),
    }
}

fn shares_a_sheet(goal: &Goal, item: &Item) -> bool {
    let sheets = |item: &Item| {
        item.touches
            .iter()
            .flat_map(|touch| touch.places())
            .map(|at| at.sheet)
            .chain([item.source])
            .collect::<Vec<_>>()
    };
    let own = sheets(item);
    goal.old
        .items
        .iter()
        .any(|other| sheets(other).iter().any(|sheet| own.contains(sheet)))
}
