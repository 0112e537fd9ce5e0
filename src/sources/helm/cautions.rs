//! What a fix that was made asks of values, and of clusters, that the proof did not see.

use super::chart::Spot;
use super::coverage::Coverage;
use super::guard::{flag_lists, idle_nodes, path_of};
use super::references::{self, ValueReference};
use super::render::RenderedObject;
use super::template::{OutlineLabel, ROOT};
use super::template_edits::{TemplateNode, lone_to_yaml, node_of, port_line, version_check};
use super::unrendered::autoscalers;
use crate::model::{Fields, Finding, Path, Severity, Step, code};
use crate::schema::Schema;
use crate::sources::pipe::PipedChange;

pub fn of(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Vec<Finding> {
    let mut findings = printed_ports(coverage, object, change);
    findings.extend(old_shapes_in_values(coverage, object, change));
    findings.extend(defaults_that_values_replace(coverage, object, change));
    findings.extend(flags_from_values(coverage, object, change));
    findings.extend(idle_autoscalers(coverage, object, change));
    findings.extend(old_clusters(coverage, object, change));
    findings
}

fn at_field(coverage: &Coverage, object: &RenderedObject, field: &Path, mut finding: Finding) -> Option<Finding> {
    let (file, span) = object.span_of(field)?;
    finding.field = field.clone();
    Some(finding.located(coverage.chart.locate(file, span)))
}

/// `servicePort` took a number or a name, and v1 has a field for each. Most lines can choose that themselves.
fn printed_ports(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Vec<Finding> {
    let finding = |(now, was): (&Path, &Path)| {
        let ([.., Step::Key(parent), Step::Key(key)], Some(node)) = (&now.0[..], node_of(coverage.chart, object, was))
        else {
            return None;
        };
        let is_printed =
            !node.template.actions_in(node.value()?).is_empty() && port_line(coverage.chart, object, was).is_none();
        let other = if key == "number" { "name" } else { "number" };
        let message =
            format!("the port is put together by actions and is now `port.{key}`, so its value must stay a {key}");
        let finding = Finding::new(code::HELM_BEHAVIOUR, message).with_severity(Severity::Note);
        let finding = finding.help(format!("a release that gives it a {other} needs `port.{other}` here"));
        at_field(coverage, object, was, finding).filter(|_| parent == "port" && is_printed)
    };
    change.moves.iter().filter_map(finding).collect()
}

/// Such as `extraPaths`, which is empty by default and printed among the paths.
fn old_shapes_in_values(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Vec<Finding> {
    let (old, new) = (Schema::of(&object.value).layout(), Schema::of(&change.after).layout());
    let finding = |node: TemplateNode| {
        let holder = if node.item().label == OutlineLabel::Printed {
            node.other(node.item().parent?)
        } else {
            node
        };
        let path = path_of(holder, object).filter(|path| path.starts_with(&"spec".into()))?;
        let now = change
            .moves
            .iter()
            .find(|(_, was)| **was == path)
            .map_or(&path, |(now, _)| now);
        let shape = format!("{} {}", change.after["apiVersion"].text(), change.after["kind"].text());
        let message = format!(
            "values that are printed into {} here must now have the shape of {shape}",
            path.without_indexes()
        );
        let finding = Finding::new(code::HELM_BEHAVIOUR, message).help("convert them in each release that sets them");
        let is_another_type = *now != path && object.value["kind"] != change.after["kind"];
        (is_another_type || old.at(&path).has_more_than(new.at(now)))
            .then(|| finding.located(coverage.chart.locate_spot(node.spot())))
    };
    let prints_values = |node: &TemplateNode| {
        let actions = node.line_actions();
        node.item().label != OutlineLabel::Dash && actions.iter().any(|action| node.template.prints_values(action))
    };
    let spec = node_of(coverage.chart, object, &"spec".into());
    spec.into_iter()
        .flat_map(TemplateNode::descendants)
        .filter(prints_values)
        .filter_map(finding)
        .collect()
}

/// What a controller needs follows from its flags, so other flags may need another fix.
fn flags_from_values(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Option<Finding> {
    let depends_on_values = |(_, node): &(Path, TemplateNode)| {
        let actions = node.template.actions_in(node.value().unwrap_or_default());
        actions
            .iter()
            .any(|action| node.template.text[action.body.clone()].contains(".Values"))
    };
    let (list, _) = flag_lists(coverage.chart, object).into_iter().find(depends_on_values)?;
    let message = "these flags depend on values, and the fix is made for those that were given";
    let help = "run again with --values for each release that sets other flags, such as another class or scope";
    let finding = Finding::new(code::HELM_BEHAVIOUR, message)
        .with_severity(Severity::Note)
        .help(help);
    let image = list.split_last()?.0.at("image");
    at_field(coverage, object, &list, finding).filter(|_| image.get(&object.value) != image.get(&change.after))
}

/// An autoscaler that never rendered cannot be told to be this object's, and is left as it is.
fn idle_autoscalers(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Vec<Finding> {
    let (was, now) = (object.value["kind"].text(), change.after["kind"].text());
    let chart = coverage.chart;
    let finding = |spot: Spot| {
        let message =
            format!("it is now a {now}, and this autoscaler, which none of the given values renders, may aim at it");
        Finding::new(code::HELM_BEHAVIOUR, message)
            .help(coverage.way_to_cover(spot))
            .located(chart.locate_spot(spot))
    };
    autoscalers(chart)
        .filter(|&spot| was != now && !now.is_empty() && coverage.awaits_values(spot))
        .map(finding)
        .collect()
}

/// A default that went into an `else` is not merged into what values print in its place.
fn defaults_that_values_replace(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Vec<Finding> {
    let finding = |node: TemplateNode| {
        let path = path_of(node, object)?;
        let is_new_map =
            path.get(&object.value).fields().next().is_none() && path.get(&change.after).fields().next().is_some();
        let is_printed = !node.template.actions_in(node.value()?).is_empty();
        let message = format!(
            "the old default of {path} is kept in an `else`; values that set it get the new API's defaults for what they leave out"
        );
        let finding =
            Finding::new(code::HELM_BEHAVIOUR, message).help("spell out its fields in each release that sets it");
        (is_new_map
            && is_printed
            && path.0.len() == 2
            && path.starts_with(&"spec".into())
            && path != "spec.selector".into())
        .then(|| finding.located(coverage.chart.locate_spot(node.spot())))
    };
    let rendered = object.value["spec"]
        .fields()
        .filter_map(|(key, _)| node_of(coverage.chart, object, &Path::from("spec").key(key)));
    idle_nodes(coverage, object)
        .into_iter()
        .chain(rendered.filter(|node| lone_to_yaml(*node).is_some()))
        .filter_map(finding)
        .collect()
}

fn old_clusters(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Option<Finding> {
    let field = Path::from("apiVersion");
    let node = node_of(coverage.chart, object, &field).filter(|_| !change.moves.is_empty())?;
    let spec = node_of(coverage.chart, object, &"spec".into()).filter(|spec| spec.file == node.file);
    let is_in_a_branch_too =
        |spec: TemplateNode| node.branch() != ROOT && node.template.is_within(spec.branch(), node.branch());
    let has_fields_of_its_own = !node.scalar().contains("{{") && spec.is_some_and(is_in_a_branch_too);
    if has_fields_of_its_own || version_check(coverage, object).is_some() {
        return None;
    }
    let openers = node
        .template
        .around(node.branch())
        .take(1)
        .map(|branch| node.template.branches[node.template.branches[branch].first].opener);
    let has_alternative = node
        .siblings()
        .iter()
        .any(|other| other.number != node.number && other.item().key() == Some("apiVersion"));
    let tests = openers
        .filter(|_| has_alternative)
        .map(|opener| &node.template.actions[opener]);
    let mut actions = node.template.actions_in(node.value()?).iter().chain(tests);
    let asks_cluster = actions.any(|action| {
        let spot = Spot {
            file: node.file,
            at: action.range.start,
        };
        references::of(coverage.chart, spot).contains(&ValueReference::Capabilities)
    });
    let version = change.after["apiVersion"].text();
    let message = format!("the apiVersion depends on the cluster, and the fields now fit only {version}");
    let finding = Finding::new(code::HELM_BEHAVIOUR, message).with_severity(Severity::Note);
    let finding = finding.help("remove the branches for older clusters, or give them the old fields");
    at_field(coverage, object, &field, finding).filter(|_| asks_cluster && object.value["apiVersion"] != version)
}
