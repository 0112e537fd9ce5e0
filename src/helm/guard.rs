//! Refuses a fix that would break the chart under values that the proof does not see.

use std::collections::HashSet;

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::{Edit, Obstacle};
use super::references;
use super::render::Object;
use super::replay::{Site, site_of, unrendered};
use super::template::{Label, ROOT};
use crate::model::{Fields, Path, Step};
use crate::rendered::difference::{Action, between};
use crate::rendered::pipe::Change;
use crate::schema::{Layout, Schema};

pub fn check(coverage: &Coverage, object: &Object, change: &Change, edits: &[Edit]) -> Result<(), Obstacle> {
    if change.after.is_null() {
        return Ok(());
    }
    let differences = between(&object.value, &change.after);
    let changes = |key: &'static str| differences.iter().any(|(_, path)| *path == key.into());
    let changes_body = differences.iter().any(|(_, path)| *path != "apiVersion".into());
    if changes("apiVersion") || changes("kind") {
        check_idle_lines(coverage, object, change, &differences, edits)?;
        if changes_body {
            check_kind_is_steady(coverage, object)?;
        }
    }
    if changes_body {
        edits.iter().try_for_each(|edit| check_idle_readers(coverage, object, edit))?;
    }
    Ok(())
}

/// The keys, dashes and printed lines of an object that no values rendered.
pub fn idle_sites<'c>(coverage: &Coverage<'c>, object: &Object) -> Vec<Site<'c>> {
    let header = ["apiVersion", "kind", "metadata"].map(|key| site_of(coverage.chart, object, &key.into()));
    let Some(anchor) = header.iter().flatten().last().copied() else { return Vec::new() };
    let is_of_another_object = |site: &Site| {
        let mut own = header.iter().flatten().filter(|own| own.file == site.file);
        own.any(|own| own.template.are_exclusive(own.branch(), site.branch()))
    };
    let tops = anchor.siblings().into_iter();
    let all = tops.flat_map(|top| [top].into_iter().chain(top.descendants()));
    all.filter(|site| coverage.awaits_values(site.spot()) && !is_of_another_object(site)).collect()
}

/// The keys that lead to a site, from the top of its object.
pub fn path_of(site: Site, object: &Object) -> Option<Path> {
    let labels = site.template.outline.labels(site.number);
    let step = |label: &&Label| match label {
        Label::Key(key) => Some(Step::key(key)),
        Label::Dash => Some(Step::Index(0)),
        Label::Printed | Label::Other => None,
    };
    labels.iter().skip(object.prefix.0.len()).map(step).collect::<Option<_>>().map(Path)
}

/// A line that never rendered would stand unchanged under the new header.
fn check_idle_lines(
    coverage: &Coverage,
    object: &Object,
    change: &Change,
    differences: &[(Action, Path)],
    edits: &[Edit],
) -> Result<(), Obstacle> {
    let (old, new) = (Schema::of(&object.value).layout(), Schema::of(&change.after).layout());
    let is_removed = |site: &Site, key: &str| {
        edits
            .iter()
            .any(|edit| edit.file == site.file && edit.range.contains(&site.item().at) && !edit.text.contains(key))
    };
    let moved_keys: HashSet<&Step> = change.moves.iter().filter_map(|(_, was)| was.0.last()).collect();
    let mut sites = idle_sites(coverage, object);
    // An old field is the plainer cause.
    sites.sort_by_key(|site| site.item().key().is_none());
    for site in sites {
        let path = path_of(site, object).unwrap_or_default();
        match (&site.item().label, path.split_last()) {
            (Label::Key(key), Some((parent, _))) if is_old_field(old, new, &parent, key) && !is_removed(&site, key) => {
                return Err(unrendered(coverage, site.spot(), key));
            }
            (Label::Dash, Some(_)) => {
                let has = |key: &str| site.children().any(|child| child.item().key().is_none_or(|own| own == key));
                if let Some(key) = keys_added_to_items(differences, change, &path).find(|key| !has(key)) {
                    let problem = format!("this item would need `{key}` too, and none of the given values renders it");
                    return Err(Obstacle::new(site.spot(), problem).advice(coverage.way_to_cover(site.spot())));
                }
            }
            _ => {}
        }
        let is_moved = |key: &&str| moved_keys.contains(&Step::key(key));
        if let Some(key) = keys_of_helpers(coverage.chart, site).find(is_moved).filter(|_| !is_removed(&site, "{{")) {
            return Err(unrendered(coverage, site.spot(), key));
        }
    }
    check_idle_helper_lines(coverage, object, &moved_keys)
}

/// The tables lack the oldest versions. For those, only a field of `spec` is taken for an old one.
fn is_old_field(old: Layout, new: Layout, parent: &Path, key: &str) -> bool {
    let was_known = matches!(old.at(parent), Layout::Record(_)) && !old.at(parent).lacks(key);
    new.at(parent).lacks(key) && (was_known || *parent == "spec".into())
}

fn keys_added_to_items<'d>(
    differences: &'d [(Action, Path)],
    change: &'d Change,
    item: &'d Path,
) -> impl Iterator<Item = &'d str> {
    differences.iter().filter_map(move |(action, path)| match &path.0[..] {
        [.., Step::Index(_), Step::Key(key)] if *action == Action::Add && change.moves.below(path).next().is_none() => {
            let is_of_the_list = path.split_last()?.0.without_indexes() == item.without_indexes();
            is_of_the_list.then_some(key.as_ref())
        }
        _ => None,
    })
}

/// The keys in the helpers that a line calls.
fn keys_of_helpers<'c>(chart: &'c Chart, site: Site<'c>) -> impl Iterator<Item = &'c str> {
    let calls =
        site.template.actions_in(site.line(site.item().line)).iter().flat_map(|action| site.template.calls(action));
    calls
        .flat_map(|name| chart.defines(name))
        .filter_map(|&(file, branch)| {
            let template = chart.template(file)?;
            Some(template.outline.items[template.outline.items_in(template.branches[branch].range.clone())].iter())
        })
        .flatten()
        .filter_map(|item| item.key())
}

/// The same in the helpers that did render a part of the object. Where their lines belong is unknown.
fn check_idle_helper_lines(coverage: &Coverage, object: &Object, moved_keys: &HashSet<&Step>) -> Result<(), Obstacle> {
    let Some(trace) = object.document.as_ref().map(|document| &document.trace) else { return Ok(()) };
    let mut seen = HashSet::new();
    for Spot { file, at } in trace.pieces(0..trace.text.len()).iter().map(|piece| piece.from) {
        let Some(template) = coverage.chart.template(file) else { continue };
        let define = template.define_of(template.branch_at(at));
        if define == ROOT || !seen.insert((file, define)) {
            continue;
        }
        for item in &template.outline.items[template.outline.items_in(template.branches[define].range.clone())] {
            let spot = Spot { file, at: item.at };
            if let Some(key) =
                item.key().filter(|key| moved_keys.contains(&Step::key(key)) && coverage.awaits_values(spot))
            {
                return Err(unrendered(coverage, spot, key));
            }
        }
    }
    Ok(())
}

/// What is right for one kind is wrong for another.
fn check_kind_is_steady(coverage: &Coverage, object: &Object) -> Result<(), Obstacle> {
    let Some(site) = site_of(coverage.chart, object, &"kind".into()) else { return Ok(()) };
    let body = site_of(coverage.chart, object, &"spec".into()).filter(|body| body.file == site.file);
    let shares_body = |twin: &Site| body.is_some_and(|body| !site.template.are_exclusive(twin.branch(), body.branch()));
    let is_twin =
        |other: &Site| other.item().key() == Some("kind") && site.template.are_exclusive(other.branch(), site.branch());
    if site.value().is_some_and(|value| !site.template.actions_in(value).is_empty())
        || site.siblings().iter().any(|other| is_twin(other) && shares_body(other) && !coverage.has_run(other.spot()))
    {
        let problem =
            format!("its kind depends on values, and the change is right only for a {}", object.value["kind"].text());
        return Err(Obstacle::new(site.spot(), problem));
    }
    Ok(())
}

/// A helper or a value that changes is also read by an object that never rendered, which would get half of the fix.
fn check_idle_readers(coverage: &Coverage, object: &Object, edit: &Edit) -> Result<(), Obstacle> {
    let chart = coverage.chart;
    if !chart.is_shared(edit.spot()) {
        return Ok(());
    }
    for (file, template) in chart.templates().filter(|(file, _)| chart.files[*file].is_manifest()) {
        for item in template.outline.items.iter().filter(|item| matches!(item.key(), Some("apiVersion" | "image"))) {
            let spot = Spot { file, at: item.at };
            let is_own =
                file == object.source.file && template.outline.document_at(item.at).start == object.source.start;
            if is_own || !coverage.awaits_values(spot) {
                continue;
            }
            let actions = template.actions_in(template.outline.lines[item.line].range.clone());
            let mut origins = actions
                .iter()
                .flat_map(|action| references::behind(chart, file, Spot { file, at: action.range.start }));
            if origins.any(|origin| origin.is_touched_by(edit)) {
                let problem = format!(
                    "{} would have to change, and this line, which none of the given values renders, reads it too",
                    chart.locate_spot(edit.spot())
                );
                return Err(Obstacle::new(spot, problem).advice(coverage.way_to_cover(spot)));
            }
        }
    }
    Ok(())
}
