//! Old fields in the lines of an object that no values rendered.

use std::collections::HashSet;

use crate::model::{Path, Step};
use crate::schema::{Schema, TypeLayout};
use crate::sources::difference::ValueEdit;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template::{OutlineLabel, ROOT};
use crate::sources::helm::template_edits::{TemplateNode, node_of, unrendered};
use crate::sources::pipe::PipedChange;

/// The keys, dashes and printed lines of an object that no values rendered.
pub fn idle_nodes<'c>(coverage: &Coverage<'c>, object: &RenderedObject) -> Vec<TemplateNode<'c>> {
    let header = ["apiVersion", "kind", "metadata"].map(|key| node_of(coverage.chart, object, &key.into()));
    let Some(anchor) = header.iter().flatten().last().copied() else {
        return Vec::new();
    };
    let is_of_another_object = |node: &TemplateNode| {
        let mut own = header.iter().flatten().filter(|own| own.file == node.file);
        own.any(|own| own.template.are_exclusive(own.branch(), node.branch()))
    };
    let tops = anchor.siblings().into_iter();
    let all = tops.flat_map(|top| [top].into_iter().chain(top.descendants()));
    all.filter(|node| coverage.awaits_values(node.spot()) && !is_of_another_object(node))
        .collect()
}

/// The keys that lead to a node, from the top of its object.
pub fn path_of(node: TemplateNode, object: &RenderedObject) -> Option<Path> {
    let labels = node.template.outline.labels(node.number);
    let step = |label: &&OutlineLabel| match label {
        OutlineLabel::Key(key) => Some(Step::key(key)),
        OutlineLabel::Dash => Some(Step::Index(0)),
        OutlineLabel::Printed | OutlineLabel::Other => None,
    };
    labels
        .iter()
        .skip(object.prefix.0.len())
        .map(step)
        .collect::<Option<_>>()
        .map(Path)
}

/// A line that never rendered would stand unchanged under the new header.
pub fn check(
    coverage: &Coverage,
    object: &RenderedObject,
    change: &PipedChange,
    differences: &[(ValueEdit, Path)],
    edits: &[TemplateEdit],
) -> Result<(), Obstacle> {
    let (old, new) = (Schema::of(&object.value).layout(), Schema::of(&change.after).layout());
    let is_removed = |node: &TemplateNode, key: &str| {
        edits
            .iter()
            .any(|edit| edit.file == node.file && edit.range.contains(&node.item().at) && !edit.text.contains(key))
    };
    let moved_keys: HashSet<&Step> = change.moves.iter().filter_map(|(_, was)| was.0.last()).collect();
    let mut nodes = idle_nodes(coverage, object);
    // An old field is the plainer cause.
    nodes.sort_by_key(|node| node.item().key().is_none());
    for node in nodes {
        let path = path_of(node, object).unwrap_or_default();
        match (&node.item().label, path.split_last()) {
            (OutlineLabel::Key(key), Some((parent, _)))
                if is_old_field(old, new, &parent, key) && !is_removed(&node, key) =>
            {
                return Err(unrendered(coverage, node.spot(), key));
            }
            (OutlineLabel::Dash, Some(_)) => {
                let has = |key: &str| {
                    node.children()
                        .any(|child| child.item().key().is_none_or(|own| own == key))
                };
                if let Some(key) = keys_added_to_items(differences, change, &path).find(|key| !has(key)) {
                    let problem = format!("this item would need `{key}` too, and none of the given values renders it");
                    return Err(Obstacle::new(node.spot(), problem).advice(coverage.way_to_cover(node.spot())));
                }
            }
            _ => {}
        }
        let is_moved = |key: &&str| moved_keys.contains(&Step::key(key));
        if let Some(key) = node
            .helper_nodes(coverage.chart)
            .filter_map(|inner| inner.item().key())
            .find(is_moved)
            .filter(|_| !is_removed(&node, "{{"))
        {
            return Err(unrendered(coverage, node.spot(), key));
        }
    }
    check_idle_helper_lines(coverage, object, &moved_keys)
}

/// The tables lack the oldest versions. For those, only a field of `spec` is taken for an old one.
fn is_old_field(old: TypeLayout, new: TypeLayout, parent: &Path, key: &str) -> bool {
    let was_known = matches!(old.at(parent), TypeLayout::Record(_)) && !old.at(parent).lacks(key);
    new.at(parent).lacks(key) && (was_known || *parent == "spec".into())
}

fn keys_added_to_items<'d>(
    differences: &'d [(ValueEdit, Path)],
    change: &'d PipedChange,
    item: &'d Path,
) -> impl Iterator<Item = &'d str> {
    differences.iter().filter_map(move |(action, path)| match &path.0[..] {
        [.., Step::Index(_), Step::Key(key)]
            if *action == ValueEdit::Add && change.moves.below(path).next().is_none() =>
        {
            let is_of_the_list = path.split_last()?.0.without_indexes() == item.without_indexes();
            is_of_the_list.then_some(key.as_ref())
        }
        _ => None,
    })
}

/// In the helpers that did render a part of the object, where a line belongs is unknown, so only its key counts.
fn check_idle_helper_lines(
    coverage: &Coverage,
    object: &RenderedObject,
    moved_keys: &HashSet<&Step>,
) -> Result<(), Obstacle> {
    let Some(trace) = object.document.as_ref().map(|document| &document.trace) else {
        return Ok(());
    };
    let mut seen = HashSet::new();
    for Spot { file, at } in trace.pieces(0..trace.text.len()).iter().map(|piece| piece.from) {
        let Some(template) = coverage.chart.template(file) else {
            continue;
        };
        let define = template.define_of(template.branch_at(at));
        if define == ROOT || !seen.insert((file, define)) {
            continue;
        }
        for item in &template.outline.items[template.outline.items_in(template.branches[define].range.clone())] {
            let spot = Spot { file, at: item.at };
            if let Some(key) = item
                .key()
                .filter(|key| moved_keys.contains(&Step::key(key)) && coverage.awaits_values(spot))
            {
                return Err(unrendered(coverage, spot, key));
            }
        }
    }
    Ok(())
}
