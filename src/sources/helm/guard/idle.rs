//! Old fields in the lines of an object that no values rendered.

use std::collections::HashSet;

use crate::model::{Path, Step};
use crate::schema::{Layout, Schema};
use crate::sources::difference::Action;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::{Edit, Obstacle};
use crate::sources::helm::render::Object;
use crate::sources::helm::template::{Label, ROOT};
use crate::sources::helm::template_edits::{Site, site_of, unrendered};
use crate::sources::pipe::Change;

/// The keys, dashes and printed lines of an object that no values rendered.
pub fn idle_sites<'c>(coverage: &Coverage<'c>, object: &Object) -> Vec<Site<'c>> {
    let header = ["apiVersion", "kind", "metadata"].map(|key| site_of(coverage.chart, object, &key.into()));
    let Some(anchor) = header.iter().flatten().last().copied() else {
        return Vec::new();
    };
    let is_of_another_object = |site: &Site| {
        let mut own = header.iter().flatten().filter(|own| own.file == site.file);
        own.any(|own| own.template.are_exclusive(own.branch(), site.branch()))
    };
    let tops = anchor.siblings().into_iter();
    let all = tops.flat_map(|top| [top].into_iter().chain(top.descendants()));
    all.filter(|site| coverage.awaits_values(site.spot()) && !is_of_another_object(site))
        .collect()
}

/// The keys that lead to a site, from the top of its object.
pub fn path_of(site: Site, object: &Object) -> Option<Path> {
    let labels = site.template.outline.labels(site.number);
    let step = |label: &&Label| match label {
        Label::Key(key) => Some(Step::key(key)),
        Label::Dash => Some(Step::Index(0)),
        Label::Printed | Label::Other => None,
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
                let has = |key: &str| {
                    site.children()
                        .any(|child| child.item().key().is_none_or(|own| own == key))
                };
                if let Some(key) = keys_added_to_items(differences, change, &path).find(|key| !has(key)) {
                    let problem = format!("this item would need `{key}` too, and none of the given values renders it");
                    return Err(Obstacle::new(site.spot(), problem).advice(coverage.way_to_cover(site.spot())));
                }
            }
            _ => {}
        }
        let is_moved = |key: &&str| moved_keys.contains(&Step::key(key));
        if let Some(key) = site
            .helper_sites(coverage.chart)
            .filter_map(|inner| inner.item().key())
            .find(is_moved)
            .filter(|_| !is_removed(&site, "{{"))
        {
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

/// In the helpers that did render a part of the object, where a line belongs is unknown, so only its key counts.
fn check_idle_helper_lines(coverage: &Coverage, object: &Object, moved_keys: &HashSet<&Step>) -> Result<(), Obstacle> {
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
