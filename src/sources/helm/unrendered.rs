//! Removed APIs in the templates that none of the values rendered.

use std::collections::HashSet;

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::TemplateEdit;
use super::goal::RenderGoal;
use super::references;
use super::render::TemplateDocument;
use super::template::{OutlineLabel, ROOT};
use super::template_edits::TemplateNode;
use crate::input::skip_comment;
use crate::k8s::apis::{self, ApiFate};
use crate::model::{Finding, Version, code};
use crate::sources::pipe::is_migration;
use crate::yaml::text::{is_blank, is_comment};

const TARGET: &str = "scaleTargetRef";

/// The `apiVersion` of each object that the templates spell out, and of each autoscaler's target.
pub fn headers(chart: &Chart) -> impl Iterator<Item = TemplateNode<'_>> {
    let editable = chart.templates().filter(|(file, _)| chart.files[*file].lock.is_none());
    let nodes = editable.flat_map(|(file, template)| TemplateNode::all(file, template));
    nodes.filter(|node| {
        let outermost = || node.template.outline.labels(node.number)[0].clone();
        let is_in_a_list = || {
            outermost() == OutlineLabel::Key("items".to_owned()) && node.template.outline.labels(node.number).len() == 3
        };
        node.item().key() == Some("apiVersion")
            && (node.item().parent.is_none() || is_in_target(*node) || is_in_a_list())
    })
}

pub fn kind_of(header: TemplateNode<'_>) -> Option<&str> {
    let is_its_kind = |other: &TemplateNode| {
        other.item().key() == Some("kind") && !header.template.are_exclusive(other.branch(), header.branch())
    };
    let kinds = header.siblings().into_iter().filter(is_its_kind);
    Some(kinds.min_by_key(|other| other.number.abs_diff(header.number))?.scalar())
}

pub fn removed_apis(
    coverage: &Coverage,
    goals: &[RenderGoal],
    edits: &[&TemplateEdit],
    cluster: Version,
) -> Vec<Finding> {
    let chart = coverage.chart;
    let given = Coverage::of(chart, goals.iter().filter(|goal| !goal.scenario.is_made_up()));
    // These are fixed, or reported as left.
    let attended: HashSet<TemplateDocument> = goals
        .iter()
        .flat_map(|goal| {
            goal.full
                .changes
                .keys()
                .map(|&position| goal.old.objects[position].source)
        })
        .collect();
    let is_open = |node: &TemplateNode| {
        let source = TemplateDocument {
            file: node.file,
            start: node.template.outline.document_at(node.item().at).start,
        };
        given.awaits_values(node.spot()) && (coverage.awaits_values(node.spot()) || !attended.contains(&source))
    };
    // An autoscaler finds its target in any version of its group, but never in `extensions`.
    let matters = |node: &TemplateNode| !is_in_target(*node) || node.scalar().starts_with("extensions/");
    let open = headers(chart).filter(|node| chart.files[node.file].is_manifest() && matters(node) && is_open(node));
    open.filter(|node| !is_skipped(*node))
        .filter_map(|node| finding(&given, node, edits, cluster))
        .collect()
}

/// By a comment in its document, or at the top of its template.
fn is_skipped(node: TemplateNode) -> bool {
    let text = &node.template.text;
    let top = text
        .split_inclusive('\n')
        .take_while(|line| is_blank(line) || is_comment(line));
    let parts = [
        0..top.map(str::len).sum(),
        node.template.outline.document_at(node.item().at),
    ];
    let mut names = parts
        .into_iter()
        .filter_map(|part| skip_comment::names_in(&text[part], []));
    let concerns_it = |name: &str| name == "all" || name == code::HELM_TEMPLATE_OUTDATED.name || is_migration(name);
    names.any(|names| names.split(',').any(concerns_it))
}

fn finding(coverage: &Coverage, node: TemplateNode, edits: &[&TemplateEdit], cluster: Version) -> Option<Finding> {
    let kind = kind_of(node)?;
    let gone = |api_version: &str| match apis::fate(api_version, kind, cluster) {
        ApiFate::Moves { gone, .. } | ApiFate::Removed { gone, .. } => Some(gone).filter(|gone| *gone <= cluster),
        ApiFate::Stays | ApiFate::Unknown => None,
    };
    // The choice of a helper, or of a question to the cluster, is unknown, so all that it can print must be gone.
    if alternatives(coverage, node)
        .iter()
        .any(|other| gone(other.scalar()).is_none())
    {
        return None;
    }
    let choices = choices(coverage.chart, node, edits)?;
    let (gone, api_version) = choices
        .iter()
        .map(|choice| Some((gone(choice)?, choice)))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;
    let subject = if is_in_target(node) {
        "autoscaler's target"
    } else {
        kind
    };
    let fact = format!(
        "this {subject} is {api_version}, which Kubernetes {} removed",
        gone.line()
    );
    let finding = match apis::fate(api_version, kind, cluster) {
        // No edit would help, and the given values do well without it.
        ApiFate::Removed { way_out, .. } => {
            let message = format!("{fact}; none of the given values renders it, and a release that does will fail");
            let mut finding = Finding::new(code::HELM_TEMPLATE_OUTDATED, message).help(way_out);
            finding.is_harmless = true;
            finding
        }
        _ => {
            let message = format!("{fact}; lbfix found no values that render it well, so it is left");
            Finding::new(code::HELM_TEMPLATE_OUTDATED, message).help(coverage.way_to_cover(node.spot()))
        }
    };
    Some(finding.located(coverage.chart.locate_spot(node.spot())))
}

/// The `apiVersion` lines that take this one's place on other clusters.
fn alternatives<'a>(coverage: &Coverage, node: TemplateNode<'a>) -> Vec<TemplateNode<'a>> {
    let branch = node.branch();
    if branch == ROOT || !coverage.asks_cluster(node.file, node.template.branches[branch].first) {
        return Vec::new();
    }
    let mut alternatives = node.siblings();
    alternatives.retain(|other| {
        other.item().key() == Some("apiVersion") && node.template.are_alternatives(other.branch(), branch)
    });
    alternatives
}

/// The versions that a line may print. None if one of them is being changed.
pub fn choices(chart: &Chart, node: TemplateNode, edits: &[&TemplateEdit]) -> Option<Vec<String>> {
    let [action] = node
        .template
        .actions_in(node.item().mark..node.line(node.item().line).end)
    else {
        return Some(vec![node.scalar().to_owned()]);
    };
    let mut origins = references::behind(
        chart,
        node.file,
        Spot {
            file: node.file,
            at: action.range.start,
        },
    );
    origins.retain(|origin| {
        origin
            .text
            .split_once('/')
            .is_some_and(|(_, version)| version.starts_with('v') && !version.contains('/'))
    });
    let is_edited = origins
        .iter()
        .any(|origin| edits.iter().any(|edit| origin.is_touched_by(edit)));
    (!is_edited).then(|| origins.into_iter().map(|origin| origin.text).collect())
}

/// Where a template names the target of an autoscaler, of any kind and in any layout.
pub fn autoscalers(chart: &Chart) -> impl Iterator<Item = Spot> {
    chart.templates().flat_map(|(file, template)| {
        template
            .text
            .match_indices(TARGET)
            .map(move |(at, _)| Spot { file, at })
    })
}

fn is_in_target(node: TemplateNode) -> bool {
    node.item()
        .parent
        .is_some_and(|parent| node.other(parent).item().key() == Some(TARGET))
}
