//! The lines that are worth making up values for.

use std::collections::HashSet;

use crate::k8s::apis::{self, ApiFate};
use crate::k8s::kinds::{INGRESS, WORKLOADS};
use crate::model::Version;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::goal::RenderGoal;
use crate::sources::helm::plan::ChartPlan;
use crate::sources::helm::refusal::Fix;
use crate::sources::helm::render::TemplateDocument;
use crate::sources::helm::template::Keyword;
use crate::sources::helm::template_edits::TemplateNode;
use crate::sources::helm::unrendered::{autoscalers, choices, headers, kind_of};
use crate::sources::withhold::Limits;

#[derive(Clone)]
pub struct IdleBranch {
    pub spot: Spot,
    /// The template that is to render it. None if any may, for a line of a helper.
    pub manifest: Option<usize>,
    /// The other lines of its object that make that valid, as an Ingress needs a backend.
    pub company: Vec<Spot>,
}

impl IdleBranch {
    fn new(coverage: &Coverage, spot: Spot, reader: usize) -> Self {
        let manifest = [spot.file, reader]
            .into_iter()
            .find(|&file| coverage.chart.files[file].is_manifest());
        Self {
            spot,
            manifest,
            company: backends(coverage, spot),
        }
    }
}

/// Those of the document that holds a spot.
fn backends(coverage: &Coverage, Spot { file, at }: Spot) -> Vec<Spot> {
    let Some(template) = coverage.chart.template(file) else {
        return Vec::new();
    };
    let nodes = template
        .outline
        .items_in(template.outline.document_at(at))
        .map(|number| TemplateNode { file, template, number });
    nodes
        .filter(|node| matches!(node.item().key(), Some("backend" | "serviceName")))
        .map(TemplateNode::spot)
        .collect()
}

/// The objects that may be outdated, and each backend of an Ingress, whose fields may be so under any header.
pub fn outdated(coverage: &Coverage, cluster: Version) -> Vec<IdleBranch> {
    let mut spots = Vec::new();
    for header in headers(coverage.chart) {
        let Some(kind) = kind_of(header) else { continue };
        let versions = choices(coverage.chart, header, &[]).unwrap_or_default();
        let moves = |version: &String| matches!(apis::fate(version, kind, cluster), ApiFate::Moves { .. });
        let is_open = versions.is_empty() && apis::is_listed(kind);
        let is_of_an_unknown_kind = kind.contains("{{") && versions.iter().any(|version| apis::is_prerelease(version));
        if kind == INGRESS.name {
            spots.extend(backends(coverage, header.spot()));
        }
        if kind == INGRESS.name || is_open || is_of_an_unknown_kind || versions.iter().any(moves) {
            spots.push(header.spot());
        }
    }
    spots
        .into_iter()
        .map(|spot| IdleBranch::new(coverage, spot, spot.file))
        .collect()
}

/// The lines that withhold a fix because they never rendered.
pub fn obstacles(coverage: &Coverage, goals: &[RenderGoal]) -> Vec<IdleBranch> {
    let refusals = ChartPlan::new(coverage, goals, &Limits::default())
        .err()
        .unwrap_or_default();
    refusals
        .iter()
        .filter_map(|refusal| Some(IdleBranch::new(coverage, refusal.obstacle.at?, refusal.fix.source.file)))
        .collect()
}

/// The objects that a fix may harm: the autoscalers if a kind changes, and the other workloads if a selector is cut down.
pub fn bystanders(coverage: &Coverage, goals: &[RenderGoal]) -> Vec<IdleBranch> {
    let chart = coverage.chart;
    let mut spots = Vec::new();
    let changes_a_kind = |goal: &RenderGoal| {
        goal.full
            .changes
            .iter()
            .any(|(&position, change)| goal.old.objects[position].value["kind"] != change.after["kind"])
    };
    if goals.iter().any(changes_a_kind) {
        spots.extend(autoscalers(chart));
    }
    if goals.iter().any(|goal| !goal.departures.changing_labels.is_empty()) {
        let is_a_workload = |header: &TemplateNode| WORKLOADS.iter().any(|kind| kind_of(*header) == Some(kind.name));
        spots.extend(headers(chart).filter(is_a_workload).map(TemplateNode::spot));
    }
    spots
        .into_iter()
        .map(|spot| IdleBranch::new(coverage, spot, spot.file))
        .collect()
}

/// Each branch of the objects that are to change.
pub fn branches(coverage: &Coverage, goals: &[RenderGoal]) -> Vec<IdleBranch> {
    let chart = coverage.chart;
    let mut spots = Vec::new();
    let mut seen = HashSet::new();
    for TemplateDocument { file, start } in Fix::all(goals)
        .into_iter()
        .map(|fix| fix.source)
        .filter(|source| seen.insert(*source))
    {
        let Some(template) = chart.template(file) else { continue };
        let part = template.outline.document_at(start);
        let branches = template
            .branches
            .iter()
            .filter(|branch| !matches!(branch.keyword, Keyword::File | Keyword::Define));
        let starts = branches.map(|branch| branch.range.start).filter(|at| part.contains(at));
        spots.extend(starts.map(|at| Spot { file, at }));
    }
    spots
        .into_iter()
        .map(|spot| IdleBranch::new(coverage, spot, spot.file))
        .collect()
}
