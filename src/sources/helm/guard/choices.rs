//! A kind, an apiVersion or a port that values choose, where the fix suits only the choice that rendered.

use crate::k8s::apis;
use crate::model::{Fields, Step};
use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::Obstacle;
use crate::sources::helm::references::{self, ValueReference};
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template_edits::{TemplateNode, node_of, port_line, unrendered};
use crate::sources::pipe::PipedChange;

pub fn check(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Result<(), Obstacle> {
    check_kind(coverage, object)?;
    check_version(coverage, object, change)?;
    check_ports(coverage, object, change)
}

/// What is right for one kind is wrong for another.
fn check_kind(coverage: &Coverage, object: &RenderedObject) -> Result<(), Obstacle> {
    let Some(node) = node_of(coverage.chart, object, &"kind".into()) else {
        return Ok(());
    };
    let body = node_of(coverage.chart, object, &"spec".into()).filter(|body| body.file == node.file);
    let shares_body = |alternative: &TemplateNode| {
        body.is_some_and(|body| !node.template.are_exclusive(alternative.branch(), body.branch()))
    };
    let is_alternative = |other: &TemplateNode| {
        other.item().key() == Some("kind") && node.template.are_exclusive(other.branch(), node.branch())
    };
    if node
        .value()
        .is_some_and(|value| !node.template.actions_in(value).is_empty())
        || node
            .siblings()
            .iter()
            .any(|other| is_alternative(other) && shares_body(other) && !coverage.has_run(other.spot()))
    {
        let problem = format!(
            "its kind depends on values, and the change is right only for a {}",
            object.value["kind"].text()
        );
        return Err(Obstacle::new(node.spot(), problem));
    }
    Ok(())
}

/// Another old version would stand above the new fields.
fn check_version(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Result<(), Obstacle> {
    let Some(node) = node_of(coverage.chart, object, &"apiVersion".into()) else {
        return Ok(());
    };
    let body = node_of(coverage.chart, object, &"metadata".into()).filter(|body| body.file == node.file);
    let shares_body = |alternative: &TemplateNode| {
        body.is_some_and(|body| !node.template.are_exclusive(alternative.branch(), body.branch()))
    };
    let lines = node
        .siblings()
        .into_iter()
        .filter(|other| other.item().key() == Some("apiVersion") && shares_body(other));
    let is_old = |text: &str| apis::is_built_in(text) && change.after["apiVersion"] != text;
    match lines
        .flat_map(|line| idle_choices(coverage, line))
        .find(|(_, text)| is_old(text))
    {
        Some((spot, _)) => Err(unrendered(coverage, spot, "apiVersion")),
        None => Ok(()),
    }
}

/// v1 has one field for a port's number, and another for its name.
fn check_ports(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Result<(), Obstacle> {
    let ports = change
        .moves
        .iter()
        .filter(|(_, was)| was.0.last() == Some(&Step::key("servicePort")));
    for (now, node) in ports
        .filter(|(_, was)| port_line(coverage.chart, object, was).is_none())
        .filter_map(|(now, was)| Some((now, node_of(coverage.chart, object, was)?)))
    {
        let is_number = now.get(&change.after).is_number();
        let choices = idle_choices(coverage, node).into_iter();
        let mut inline =
            choices.filter(|(spot, _)| spot.file == node.file && node.line(node.item().line).contains(&spot.at));
        if let Some((spot, _)) = inline.find(|(_, text)| text.parse::<u16>().is_ok() != is_number) {
            return Err(Obstacle::new(
                spot,
                "this port is a number with some values and a name with others",
            ));
        }
    }
    Ok(())
}

/// The texts that other values may choose for a scalar: on its line, or in the helpers that it calls.
fn idle_choices<'c>(coverage: &Coverage<'c>, node: TemplateNode<'c>) -> Vec<(Spot, &'c str)> {
    let chart = coverage.chart;
    let line = node.item().mark..node.line(node.item().line).end;
    let read = node.template.actions_in(line.clone()).iter().flat_map(|action| {
        references::of(
            chart,
            Spot {
                at: action.range.start,
                ..node.spot()
            },
        )
    });
    let in_helpers = read.filter_map(|reference| match reference {
        ValueReference::Text(file, range) if !line.contains(&range.start) || file != node.file => Some((file, range)),
        _ => None,
    });
    let all = node
        .template
        .texts_in(line.clone())
        .map(|range| (node.file, range))
        .chain(in_helpers);
    let choices = all.map(|(file, range)| {
        (
            Spot { file, at: range.start },
            chart.files[file].text()[range].trim_matches(['"', '\'']),
        )
    });
    // A helper that is called through `trim` or the like leaves no trace of its branches.
    let is_traced = |spot: Spot| {
        chart.template(spot.file).is_some_and(|own| {
            coverage
                .ran
                .contains(&(spot.file, own.define_of(own.branch_at(spot.at))))
        })
    };
    choices
        .filter(|&(spot, text)| !text.is_empty() && is_traced(spot) && coverage.awaits_values(spot))
        .collect()
}
