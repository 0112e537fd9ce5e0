//! The findings of the roots' builds, each placed at the source that is responsible.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::build::operation::path_in;
use super::build::{BuiltObject, Touch};
use super::document::{At, DocumentHome, DocumentId, SourceDocument};
use super::{BuildGoal, TreeRun};
use crate::model::file_names::normalised;
use crate::model::{Code, Fields, Finding, ObjectName, Path, code};
use crate::sources::absence::absence;
use crate::sources::difference::counterpart;

/// These rest on what a build lacks, which a part that is out of sight may have.
pub const OF_ABSENCE: &[Code] = &[
    code::RBAC_NO_BINDING,
    code::TRAFFIC_ACCOUNT,
    code::TRAFFIC_BACKEND_SERVICE,
    code::TRAFFIC_CLASS,
    code::TRAFFIC_ISTIO_GATEWAY,
    code::TRAFFIC_ISTIO_SUBSET,
    code::TRAFFIC_METALLB,
    code::TRAFFIC_NETWORK_POLICY,
    code::TRAFFIC_REFERENCE_GRANT,
    code::TRAFFIC_SELECTOR,
    code::TRAFFIC_TLS_SECRET,
];

/// `plain` are the findings of the files that are in no tree, if there are any such files.
pub(super) fn of_roots(run: &TreeRun, goals: &[BuildGoal], plain: Option<Vec<Finding>>) -> Vec<Finding> {
    let of_builds = goals.iter().map(|goal| {
        goal.full
            .findings
            .iter()
            .filter_map(|(_, finding)| absence(finding))
            .collect::<HashSet<_>>()
    });
    let of_plain = plain
        .iter()
        .map(|findings| findings.iter().filter_map(absence).collect());
    let everywhere = of_builds
        .chain(of_plain)
        .reduce(|all, more| &all & &more)
        .unwrap_or_default();
    let holds = |finding: &&Finding| absence(finding).is_none_or(|absence| everywhere.contains(&absence));

    let mut findings: Vec<Finding> = plain.iter().flatten().filter(holds).cloned().collect();
    let mut known = HashMap::<_, usize>::new();
    for goal in goals.iter().filter(|goal| !goal.node.is_included) {
        for (position, finding) in goal.wanted().findings.iter().filter(|(_, finding)| holds(&finding)) {
            let item = position.map(|position| &goal.old.items[position]);
            let is_in_the_input = item.map_or(absence(finding).is_some(), |item| {
                run.tree.documents[item.source.0].is_writable
            });
            let is_given = goal.node.is_input || is_in_the_input;
            let is_unsure = (item.is_some_and(|item| item.unknown_effect.is_some())
                && finding.code != code::API_REMOVED)
                || (goal.node.is_partial && OF_ABSENCE.contains(&finding.code));
            if !is_given || is_unsure || item.is_some_and(|item| is_excluded(run, item.source)) {
                continue;
            }
            let writer = item
                .filter(|_| !finding.field.is_root())
                .and_then(|item| writer_of(item, &finding.field, &run.tree.documents));
            let key = (
                finding.code.name,
                item.map(|item| item.source),
                writer.clone(),
                &finding.message,
            );
            let number = *known.entry(key).or_insert_with(|| {
                findings.push(item.map_or(finding.clone(), |item| placed(run, item, writer, finding.clone())));
                findings.len() - 1
            });
            if item.is_some() && findings[number].builds.last() != Some(&goal.node.name) {
                findings[number].builds.push(goal.node.name.clone());
            }
        }
    }
    findings
}

pub fn is_excluded(run: &TreeRun, source: DocumentId) -> bool {
    run.config.exclude.has(&normalised(run.file_of(source)))
}

/// Makes a finding one about this source. It points at `writer`, if that is given.
pub fn about(run: &TreeRun, source: DocumentId, writer: Option<At>, mut finding: Finding) -> Finding {
    let document = &run.tree.documents[source.0];
    let name = finding
        .object
        .take()
        .map_or_else(|| ObjectName::of(&document.value), |(_, name)| name);
    let generator = matches!(document.home, DocumentHome::Generated(_)).then(|| At::root(source));
    finding.object = Some((run.written_at(&At::root(source)).0, name));
    finding.written_at = writer.or(generator).map(|at| run.written_at(&at));
    finding
}

pub fn placed(run: &TreeRun, item: &BuiltObject, writer: Option<At>, mut finding: Finding) -> Finding {
    if writer.is_none() {
        finding.field = counterpart(&finding.field, &item.value, &run.tree.documents[item.source.0].value).0;
    }
    about(run, item.source, writer, finding)
}

/// The last patch or pin that changed this field of the built object.
pub fn writer_of(item: &BuiltObject, field: &Path, documents: &[SourceDocument]) -> Option<At> {
    let in_state = |state: &'_ Value| counterpart(field, &item.value, state).0;
    // The line of such a patch would be shown, with no sign in it that it is secret.
    let touches = if item.value["kind"] == "Secret" {
        &[]
    } else {
        &item.touches[..]
    };
    touches.iter().rev().find_map(|touch| {
        let (Touch::Patch(rewrite, _) | Touch::Image(rewrite)) = touch else {
            return None;
        };
        let (before, after) = (in_state(&rewrite.before), in_state(&rewrite.after));
        let (old, new) = (before.get(&rewrite.before), after.get(&rewrite.after));
        // A finding about a whole map stays with the object that has the map.
        if old == new || (old.is_object() && new.is_object() && !field.is_root()) {
            return None;
        }
        let Touch::Patch(_, body) = touch else {
            return Some(rewrite.entry.clone());
        };
        let patch = &documents[body.0].value;
        let is_on_field = |operation: &Value| {
            path_in(&rewrite.before, operation["path"].text()).is_some_and(|path| path.overlaps(&after))
        };
        let path = match patch.items().iter().rposition(is_on_field) {
            Some(index) => Path::default().index(index),
            None => counterpart(field, &item.value, patch).0,
        };
        Some(At { document: *body, path })
    })
}
