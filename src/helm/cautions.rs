//! What a fix that was made asks of values, and of clusters, that the proof did not see.

use super::chart::Spot;
use super::coverage::Coverage;
use super::guard::{idle_sites, path_of};
use super::references::{self, Reference};
use super::render::Object;
use super::replay::{Site, lone_to_yaml, site_of};
use super::template::Label;
use crate::model::{Fields, Finding, Path, Severity, Step, code};
use crate::rendered::pipe::Change;

pub fn of(coverage: &Coverage, object: &Object, change: &Change) -> Vec<Finding> {
    let mut findings = printed_ports(coverage, object, change);
    findings.extend(old_shapes_in_values(coverage, object, change));
    findings.extend(defaults_that_values_replace(coverage, object, change));
    findings.extend(versioned_selector(coverage, object, change));
    findings.extend(old_clusters(coverage, object, change));
    findings
}

fn at_field(coverage: &Coverage, object: &Object, field: &Path, mut finding: Finding) -> Option<Finding> {
    let (file, span) = object.span_of(field)?;
    finding.field = field.clone();
    Some(finding.located(coverage.chart.locate(file, span)))
}

/// `servicePort` took a number or a name, and v1 has a field for each.
fn printed_ports(coverage: &Coverage, object: &Object, change: &Change) -> Vec<Finding> {
    let finding = |(now, was): (&Path, &Path)| {
        let ([.., Step::Key(parent), Step::Key(key)], Some(site)) = (&now.0[..], site_of(coverage.chart, object, was))
        else {
            return None;
        };
        let is_printed = !site.template.actions_in(site.value()?).is_empty();
        let other = if key == "number" { "name" } else { "number" };
        let message = format!("the port comes from an action and is now `port.{key}`, so its value must stay a {key}");
        let finding = Finding::new(code::HELM_BEHAVIOUR, message).with_severity(Severity::Note);
        let finding = finding.help(format!("a release that gives it a {other} needs `port.{other}` here"));
        at_field(coverage, object, was, finding).filter(|_| parent == "port" && is_printed)
    };
    change.moves.iter().filter_map(finding).collect()
}

/// Such as `extraPaths`, which is empty by default and printed among the paths.
fn old_shapes_in_values(coverage: &Coverage, object: &Object, change: &Change) -> Vec<Finding> {
    let finding = |site: Site| {
        let parent = path_of(site.other(site.item().parent?), object)?.without_indexes();
        let holds_moved = change.moves.iter().any(|(_, was)| was.without_indexes().starts_with(&parent));
        let version = change.after["apiVersion"].text();
        let message = format!("values that are printed into {parent} here must now have the shape of {version}");
        let finding = Finding::new(code::HELM_BEHAVIOUR, message).help("convert them in each release that sets them");
        (holds_moved && parent.0.len() > 1 && parent.starts_with(&"spec".into()))
            .then(|| finding.located(coverage.chart.locate_spot(site.spot())))
    };
    idle_sites(coverage, object)
        .into_iter()
        .filter(|site| site.item().label == Label::Printed)
        .filter_map(finding)
        .collect()
}

/// A default that went into an `else` is not merged into what values print in its place.
fn defaults_that_values_replace(coverage: &Coverage, object: &Object, change: &Change) -> Vec<Finding> {
    let finding = |site: Site| {
        let path = path_of(site, object)?;
        let is_new_map =
            path.get(&object.value).fields().next().is_none() && path.get(&change.after).fields().next().is_some();
        let is_printed = !site.template.actions_in(site.value()?).is_empty();
        let message = format!(
            "the old default of {path} is kept in an `else`; values that set it get the new API's defaults for what they leave out"
        );
        let finding =
            Finding::new(code::HELM_BEHAVIOUR, message).help("spell out its fields in each release that sets it");
        (is_new_map && is_printed && path.0.len() == 2 && path != "spec.selector".into())
            .then(|| finding.located(coverage.chart.locate_spot(site.spot())))
    };
    let rendered = object.value["spec"]
        .fields()
        .filter_map(|(key, _)| site_of(coverage.chart, object, &Path::from("spec").key(key)));
    idle_sites(coverage, object)
        .into_iter()
        .chain(rendered.filter(|site| lone_to_yaml(*site).is_some()))
        .filter_map(finding)
        .collect()
}

fn versioned_selector(coverage: &Coverage, object: &Object, change: &Change) -> Option<Finding> {
    let chart = coverage.chart;
    let version = chart.metadata(&chart.files[object.source.file].owner)["version"].printed().replace('+', "_");
    let selector = &change.after["spec"]["selector"]["matchLabels"];
    let is_new = object.value["spec"]["selector"].is_null() && !version.is_empty();
    let (label, _) = selector.fields().find(|(_, value)| is_new && value.text().ends_with(&version))?;
    let message = format!(
        "the new selector copies the label `{label}`, which holds the chart's version; a selector cannot change, so the next version will fail to upgrade"
    );
    let help = "take the label out of the selector; a release that runs already must then be installed afresh once";
    let field = Path::from("spec.template.metadata.labels").key(label);
    at_field(coverage, object, &field, Finding::new(code::HELM_BEHAVIOUR, message).help(help))
}

fn old_clusters(coverage: &Coverage, object: &Object, change: &Change) -> Option<Finding> {
    let field = Path::from("apiVersion");
    let site = site_of(coverage.chart, object, &field).filter(|_| !change.moves.is_empty())?;
    let openers = site
        .template
        .around(site.branch())
        .take(1)
        .map(|branch| site.template.branches[site.template.branches[branch].first].opener);
    let has_twin =
        site.siblings().iter().any(|other| other.number != site.number && other.item().key() == Some("apiVersion"));
    let tests = openers.filter(|_| has_twin).map(|opener| &site.template.actions[opener]);
    let mut actions = site.template.actions_in(site.value()?).iter().chain(tests);
    let asks_cluster = actions.any(|action| {
        let spot = Spot { file: site.file, at: action.range.start };
        references::of(coverage.chart, spot).contains(&Reference::Capabilities)
    });
    let version = change.after["apiVersion"].text();
    let message = format!("the apiVersion depends on the cluster, and the fields now fit only {version}");
    let finding = Finding::new(code::HELM_BEHAVIOUR, message).with_severity(Severity::Note);
    let finding = finding.help("remove the branches for older clusters, or give them the old fields");
    at_field(coverage, object, &field, finding).filter(|_| asks_cluster && object.value["apiVersion"] != version)
}
