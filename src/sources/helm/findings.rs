//! The findings of a chart's renders, each placed at its template's line.

use std::collections::HashSet;

use super::chart::Chart;
use super::coverage::Coverage;
use super::goal::RenderGoal;
use super::render::RenderedObject;
use super::template::Keyword;
use super::template_edits::node_of;
use super::{cautions, class, encrypted, selector};
use crate::model::{Finding, Id, Location, ObjectName, Severity, code};
use crate::sources::absence::absence;

pub fn about(chart: &Chart, goal: &RenderGoal, object: &RenderedObject, mut finding: Finding) -> Finding {
    finding
        .builds
        .extend(goal.scenario.values.as_ref().map(|values| values.name.clone()));
    placed(chart, object, finding)
}

/// The object of a finding is named as it rendered.
pub fn placed(chart: &Chart, object: &RenderedObject, mut finding: Finding) -> Finding {
    // The id only orders findings, and these come after those of plain files.
    let id = Id(usize::MAX / 2 + object.source.file);
    let name = finding
        .object
        .take()
        .map_or_else(|| ObjectName::of(&object.value), |(_, name)| name);
    finding.object = Some((id, name));
    finding.written_at = None;
    let traced = || {
        object
            .span_of(&finding.field)
            .map(|(file, span)| chart.locate(file, span))
    };
    let file = chart.files[object.source.file].name.clone();
    let untraced = Location {
        file,
        template: Some(object.template.clone()),
        ..Location::default()
    };
    finding.location = Some(finding.location.clone().or_else(traced).unwrap_or(untraced));
    finding
}

/// What the overlays found, and what their fixes ask of other values. Each is given for the first values that show it.
pub fn of_renders(coverage: &Coverage, goals: &[RenderGoal]) -> Vec<Finding> {
    let chart = coverage.chart;
    let goals = || goals.iter().filter(|goal| !goal.scenario.is_offline);
    let absences = goals().filter(|goal| goal.scenario.is_real()).map(|goal| {
        goal.full
            .findings
            .iter()
            .filter_map(|(_, finding)| absence(finding))
            .collect::<HashSet<_>>()
    });
    let everywhere = absences.reduce(|all, more| &all & &more).unwrap_or_default();

    let mut findings = Vec::new();
    for goal in goals() {
        let wanted = goal.wanted();
        for (position, finding) in &wanted.findings {
            // Under made-up values, only what a fix says of itself is of use.
            let reasons = position
                .and_then(|position| wanted.changes.get(&position))
                .map(|change| &change.reasons);
            let is_of_a_fix = finding.severity < Severity::Error
                && reasons
                    .into_iter()
                    .flatten()
                    .any(|(overlay, _)| finding.overlay == Some(overlay));
            match position.map(|position| &goal.old.objects[position]) {
                _ if goal.scenario.is_made_up() && !is_of_a_fix => {}
                _ if absence(finding).is_some_and(|absence| !everywhere.contains(&absence)) => {}
                Some(object) if chart.files[object.source.file].is_excluded => {}
                Some(object) if encrypted::is_in(&object.value) => {
                    let has_a_fix = position.is_some_and(|position| goal.full.changes.contains_key(&position));
                    if finding.severity == Severity::Error && !has_a_fix {
                        findings.push(about(chart, goal, object, encrypted::unchecked()));
                    }
                }
                Some(object) => findings.push(about(chart, goal, object, eased(chart, object, finding.clone()))),
                None => findings.push(finding.clone()),
            }
        }
        for object in goal
            .departures
            .kept_classes
            .iter()
            .map(|&position| &goal.old.objects[position])
        {
            if !object.skips(code::INGRESS_CLASS_KEPT) {
                findings.push(about(chart, goal, object, class::kept()));
            }
        }
        for (&position, change) in &wanted.changes {
            let object = &goal.old.objects[position];
            findings.extend(
                cautions::of(coverage, object, change)
                    .into_iter()
                    .chain(selector::caution(goal, position, change))
                    .filter(|finding| !object.skips(finding.code))
                    .map(|finding| about(chart, goal, object, finding)),
            );
        }
    }
    findings
}

/// An Ingress with no routes, as a loop had no values, is no fault of the chart's, and must not stop its other fixes.
fn eased(chart: &Chart, object: &RenderedObject, finding: Finding) -> Finding {
    let map = finding.field.get(&object.value);
    let list = ["paths", "rules"]
        .into_iter()
        .find(|key| map.get(key).is_some_and(|list| list.is_null()));
    let node = list.and_then(|list| node_of(chart, object, &finding.field.key(list)));
    let values = node.filter(|_| finding.code == code::INGRESS_INVALID).and_then(|node| {
        let mut blocks = node.children().flat_map(|child| child.blocks_up_to(node.branch()));
        let branch = blocks.find(|&branch| node.template.branches[branch].keyword == Keyword::Range)?;
        Some(node.template.condition(branch))
    });
    match values {
        Some(values) => finding
            .with_severity(Severity::Warning)
            .help(format!("a release must give `{values}` an item")),
        None => finding,
    }
}
