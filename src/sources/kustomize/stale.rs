//! The entries that fit no object as the sources stand, before any fix of this run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::build::Touch;
use super::document::At;
use super::findings::is_excluded;
use super::tree::KustomizationKind;
use super::{BuildGoal, TreeRun};
use crate::k8s::apis::{self, ApiFate};
use crate::model::{Finding, ObjectName, Severity, code};

pub fn all(run: &TreeRun, goals: &[BuildGoal]) -> Vec<Finding> {
    let given = || goals.iter().filter(|goal| goal.node.is_input);
    if given().all(|goal| goal.old.misses.is_empty() && goal.old.faults.is_empty()) {
        return Vec::new();
    }
    let touches = goals
        .iter()
        .flat_map(|goal| &goal.old.items)
        .flat_map(|item| &item.touches);
    let used: HashSet<At> = touches.flat_map(Touch::places).collect();

    // A component that nothing includes is built without the objects that it is for, and a remote part may hold them.
    let mut missed = BTreeMap::<&At, Finding>::new();
    for goal in given().filter(|goal| goal.node.role != KustomizationKind::Component && !goal.node.is_partial) {
        for miss in goal
            .old
            .misses
            .iter()
            .filter(|miss| !miss.unless_used.as_ref().is_some_and(|entry| used.contains(entry)))
        {
            let finding = missed
                .entry(&miss.at)
                .or_insert_with(|| of_miss(run, &miss.at, &miss.problem));
            finding.builds.push(goal.node.name.clone());
        }
    }
    let faults = given().flat_map(|goal| &goal.old.faults);
    let strays: BTreeSet<&At> = faults
        .filter(|at| at.path.is_root() && !used.contains(at) && !missed.contains_key(at))
        .collect();
    let strays = strays
        .into_iter()
        .filter_map(|at| Some((at, of_stray_patch(run, at)?)))
        .collect::<Vec<_>>();
    missed
        .into_iter()
        .chain(strays)
        .filter(|(at, _)| !is_excluded(run, at.document))
        .map(|(_, finding)| finding)
        .collect()
}

/// lbfix does not mend it, as it may have been idle for years, and would then start to change the build.
fn of_miss(run: &TreeRun, at: &At, problem: &str) -> Finding {
    let help = "make it fit that object, or remove it; if a run of lbfix was cut short, restore the files from Git and run it again";
    Finding::new(code::KUSTOMIZE_PATCH_OUTDATED, problem)
        .help(help)
        .written_at(run.written_at(at))
}

/// A patch in a removed version whose object is out of sight, so that nothing says whether it should move.
fn of_stray_patch(run: &TreeRun, at: &At) -> Option<Finding> {
    let name = ObjectName::of(&run.tree.documents[at.document.0].value);
    let ApiFate::Moves { to, .. } = apis::fate(&name.api_version, &name.kind, run.config.plan.kube_version) else {
        return None;
    };
    let message = format!(
        "this patch stays on {}, as no build that lbfix sees has its {name}",
        name.api_version
    );
    let finding =
        Finding::new(code::KUSTOMIZE_PATCH_OUTDATED, message).help(format!("move it to {to} when that object moves"));
    Some(
        finding
            .with_severity(Severity::Note)
            .written_at(run.written_at(&at.at("apiVersion"))),
    )
}
