//! Removed APIs in the templates that none of the values rendered.

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::Edit;
use super::references;
use super::replay::Site;
use super::template::ROOT;
use crate::k8s::apis::{self, Fate};
use crate::model::{Finding, Version, code};

pub fn removed_apis(coverage: &Coverage, edits: &[&Edit], cluster: Version) -> Vec<Finding> {
    let chart = coverage.chart;
    let mut findings = Vec::new();
    for (file, template) in chart.templates().filter(|(file, _)| chart.files[*file].is_manifest()) {
        let sites = (0..template.outline.items.len()).map(|number| Site { file, template, number });
        // An autoscaler never finds a target in `extensions`.
        let is_stale_target = |site: &Site| is_in_target(*site) && site.scalar().starts_with("extensions/");
        let headers = sites.filter(|site| {
            site.item().key() == Some("apiVersion") && (site.item().parent.is_none() || is_stale_target(site))
        });
        let idle = headers.filter(|site| chart.files[file].lock.is_none() && coverage.awaits_values(site.spot()));
        findings.extend(idle.filter_map(|site| finding(coverage, site, edits, cluster)));
    }
    findings
}

fn finding(coverage: &Coverage, site: Site, edits: &[&Edit], cluster: Version) -> Option<Finding> {
    let is_its_kind = |other: &Site| {
        other.item().key() == Some("kind") && !site.template.are_exclusive(other.branch(), site.branch())
    };
    let kinds = site.siblings().into_iter().filter(is_its_kind);
    let kind = kinds.min_by_key(|other| other.number.abs_diff(site.number))?.scalar();
    let gone = |api_version: &str| match apis::fate(api_version, kind, cluster) {
        Fate::Moves { gone, .. } | Fate::Removed { gone, .. } => Some(gone).filter(|gone| *gone <= cluster),
        Fate::Stays | Fate::Unknown => None,
    };
    // The choice of a helper, or of a question to the cluster, is unknown, so all that it can print must be gone.
    if alternatives(coverage, site).iter().any(|other| gone(other.scalar()).is_none()) {
        return None;
    }
    let choices = choices(coverage.chart, site, edits)?;
    let (gone, api_version) =
        choices.iter().map(|choice| Some((gone(choice)?, choice))).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    let subject = if is_in_target(site) { "autoscaler's target" } else { kind };
    let message = format!(
        "this {subject} is {api_version}, which Kubernetes {} removed; none of the given values renders it, so it is left",
        gone.line()
    );
    let finding = Finding::new(code::HELM_TEMPLATE_OUTDATED, message).help(coverage.way_to_cover(site.spot()));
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
fn choices(chart: &Chart, site: Site, edits: &[&Edit]) -> Option<Vec<String>> {
    let [action] = site.template.actions_in(site.item().mark..site.line(site.item().line).end) else {
        return Some(vec![site.scalar().to_owned()]);
    };
    let mut origins = references::behind(chart, site.file, Spot { file: site.file, at: action.range.start });
    origins.retain(|origin| {
        origin.text.split_once('/').is_some_and(|(_, version)| version.starts_with('v') && !version.contains('/'))
    });
    let is_edited = origins.iter().any(|origin| edits.iter().any(|edit| origin.is_touched_by(edit)));
    (!is_edited).then(|| origins.into_iter().map(|origin| origin.text).collect())
}

pub fn is_in_target(site: Site) -> bool {
    site.item().parent.is_some_and(|parent| site.other(parent).item().key() == Some("scaleTargetRef"))
}
