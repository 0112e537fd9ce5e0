//! Picks the fixes to withhold when a real build is wrong.

use crate::model::ObjectName;
use crate::sources::kustomize::BuildGoal;
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::refusal::{self, TreeRefusal, Why};

pub fn is_called(goal: &BuildGoal, position: usize, object: &ObjectName) -> bool {
    let item = &goal.old.items[position];
    [&*item.value, goal.wanted().result(position, &item.value)]
        .iter()
        .any(|form| form["kind"] == *object.kind && form["metadata"]["name"] == *object.name)
}

/// Of that object if it is one that changes, or else of all that do.
pub fn refusals(number: usize, goals: &[BuildGoal], object: Option<&ObjectName>, what: &str) -> Vec<TreeRefusal> {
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
            .filter(|refusal| shares_a_document(&goals[number], &goals[refusal.goal].old.items[refusal.position]))
            .collect(),
    }
}

fn shares_a_document(goal: &BuildGoal, item: &BuiltObject) -> bool {
    let documents = |item: &BuiltObject| {
        item.touches
            .iter()
            .flat_map(|touch| touch.places())
            .map(|at| at.document)
            .chain([item.source])
            .collect::<Vec<_>>()
    };
    let own = documents(item);
    goal.old
        .items
        .iter()
        .any(|other| documents(other).iter().any(|document| own.contains(document)))
}
