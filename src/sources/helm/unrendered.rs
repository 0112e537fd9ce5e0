//! Removed APIs in the templates that none of the values rendered.

use std::collections::HashSet;

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::Edit;
use super::goal::Goal;
use super::references;
use super::render::Source;
use super::template::{Label, ROOT};
use super::template_edits::Site;
use crate::k8s::apis::{self, Fate};
use crate::model::{Finding, Version, code};

const TARGET: &str = "scaleTargetRef";

/// The `apiVersion` of each object that the templates spell out, and of each autoscaler's target.
pub fn headers(chart: &Chart) -> impl Iterator<Item = Site<'_>> {
    let editable = chart.templates().filter(|(file, _)| chart.files[*file].lock.is_none());
    let sites = editable.flat_map(|(file, template)| Site::all(file, template));
    sites.filter(|site| {
        let outermost = || site.template.outline.labels(site.number)[0].clone();
        let is_in_a_list =
            || outermost() == Label::Key("items".to_owned()) && site.template.outline.labels(site.number).len() == 3;
        site.item().key() == Some("apiVersion")
            && (site.item().parent.is_none() || is_in_target(*site) || is_in_a_list())
    })
}

pub fn kind_of(header: Site<'_>) -> Option<&str> {
    let is_its_kind = |other: &Site| {
        other.item().key() == Some("kind") && !header.template.are_exclusive(other.branch(), header.branch())
    };
    let kinds = header.siblings().into_iter().filter(is_its_kind);
    Some(kinds.min_by_key(|other| other.number.abs_diff(header.number))?.scalar())
}

pub fn removed_apis(coverage: &Coverage, goals: &[Goal], edits: &[&Edit], cluster: Version) -> Vec<Finding> {
    let chart = coverage.chart;
    let given = Coverage::of(chart, goals.iter().filter(|goal| !goal.scenario.is_made_up()));
    // These are fixed, or reported as left.
    let attended: HashSet<Source> = goals
        .iter()
        .flat_map(|goal| {
            goal.full
                .changes
                .keys()
                .map(|&position| goal.old.objects[position].source)
        })
        .collect();
    let is_open = |site: &Site| {
        let source = Source {
            file: site.file,
            start: site.template.outline.document_at(site.item().at).start,
        };
        given.awaits_values(site.spot()) && (coverage.awaits_values(site.spot()) || !attended.contains(&source))
    };
    // An autoscaler finds its target in any version of its group, but never in `extensions`.
    let matters = |site: &Site| !is_in_target(*site) || site.scalar().starts_with("extensions/");
    let open = headers(chart).filter(|site| chart.files[site.file].is_manifest() && matters(site) && is_open(site));
    open.filter_map(|site| finding(&given, site, edits, cluster)).collect()
}

fn finding(coverage: &Coverage, site: Site, edits: &[&Edit], cluster: Version) -> Option<Finding> {
    let kind = kind_of(site)?;
    let gone = |api_version: &str| match apis::fate(api_version, kind, cluster) {
        Fate::Moves { gone, .. } | Fate::Removed { gone, .. } => Some(gone).filter(|gone| *gone <= cluster),
        Fate::Stays | Fate::Unknown => None,
    };
    // The choice of a helper, or of a question to the cluster, is unknown, so all that it can print must be gone.
    if alternatives(coverage, site)
        .iter()
        .any(|other| gone(other.scalar()).is_none())
    {
        return None;
    }
    let choices = choices(coverage.chart, site, edits)?;
    let (gone, api_version) = choices
        .iter()
        .map(|choice| Some((gone(choice)?, choice)))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;
    let subject = if is_in_target(site) {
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
        Fate::Removed { way_out, .. } => {
            let message = format!("{fact}; none of the given values renders it, and a release that does will fail");
            let mut finding = Finding::new(code::HELM_TEMPLATE_OUTDATED, message).help(way_out);
            finding.is_harmless = true;
            finding
        }
        _ => {
            let message = format!("{fact}; lbfix found no values that render it well, so it is left");
            Finding::new(code::HELM_TEMPLATE_OUTDATED, message).help(coverage.way_to_cover(site.spot()))
        }
    };
    Some(finding.located(coverage.chart.locate_spot(site.spot())))
}

/// The `apiVersion` lines that take this one's place on other clusters.
fn alternatives<'a>(coverage: &Coverage, site: Site<'a>) -> Vec<Site<'a>> {
    let branch = site.branch();
    if branch == ROOT || !coverage.asks_cluster(site.file, site.template.branches[branch].first) {
        return Vec::new();
    }
    let mut twins = site.siblings();
    twins.retain(|other| other.item().key() == Some("apiVersion") && site.template.are_twins(other.branch(), branch));
    twins
}

/// The versions that a line may print. None if one of them is being changed.
pub fn choices(chart: &Chart, site: Site, edits: &[&Edit]) -> Option<Vec<String>> {
    let [action] = site
        .template
        .actions_in(site.item().mark..site.line(site.item().line).end)
    else {
        return Some(vec![site.scalar().to_owned()]);
    };
    let mut origins = references::behind(
        chart,
        site.file,
        Spot {
            file: site.file,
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

fn is_in_target(site: Site) -> bool {
    site.item()
        .parent
        .is_some_and(|parent| site.other(parent).item().key() == Some(TARGET))
}
