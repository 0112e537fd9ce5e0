//! A chart's edits as a report shows them: by object, and by file for what objects share.

use std::collections::BTreeMap;

use serde_json::Value;

use super::chart::Chart;
use super::edit::{TemplateEdit, applied, arranged};
use super::goal::RenderGoal;
use super::plan::ChartPlan;
use super::refusal::Fix;
use crate::model::{Location, ObjectName, loose_file};
use crate::report::{Change, ChangeKind, diff};
use crate::secrets::fields::holds_secret;
use crate::sources::pipe::FixReasons;
use crate::yaml::text::count_lines;

struct EditGroup<'p> {
    /// None for a file that objects share.
    fix: Option<&'p Fix>,
    reasons: FixReasons,
    edits: Vec<&'p TemplateEdit>,
    is_secret: bool,
}

pub fn all(chart: &Chart, goals: &[RenderGoal], plan: &ChartPlan) -> Vec<Change> {
    let mut groups = BTreeMap::new();
    for (fix, edits) in &plan.fixes {
        let is_secret = [result_of(fix, goals), &goals[fix.goal].old.objects[fix.position].value]
            .into_iter()
            .any(holds_secret);
        for edit in edits {
            let own = chart
                .template(edit.file)
                .filter(|_| edit.file == fix.source.file)
                .map(|own| own.outline.document_at(fix.source.start));
            let is_own = own.is_some_and(|own| (own.start..=own.end).contains(&edit.range.start));
            let added = fix.addition.map(|_| edit.text.as_str());
            let key = (edit.file, is_own.then_some((fix.source.start, added)));
            let group = groups.entry(key).or_insert(EditGroup {
                fix: is_own.then_some(fix),
                reasons: Vec::new(),
                edits: Vec::new(),
                is_secret: false,
            });
            group.edits.push(edit);
            group.is_secret |= is_secret;
            let new: FixReasons = fix
                .reasons
                .iter()
                .filter(|reason| !group.reasons.contains(reason))
                .cloned()
                .collect();
            group.reasons.extend(new);
        }
    }
    let mut growth = BTreeMap::<usize, isize>::new();
    groups
        .into_iter()
        .map(|((file, _), group)| change(chart, goals, file, group, growth.entry(file).or_default()))
        .collect()
}

/// `growth` is the number of lines that the file has gained from earlier changes.
fn change(chart: &Chart, goals: &[RenderGoal], file: usize, group: EditGroup, growth: &mut isize) -> Change {
    let text = chart.files[file].text();
    let part = group
        .fix
        .zip(chart.template(file))
        .map_or(0..text.len(), |(fix, own)| own.outline.document_at(fix.source.start));
    let (before, after) = (
        &text[part.clone()],
        applied(text, part.clone(), group.edits.iter().copied()),
    );
    let old_line = 1 + chart.files[file].lines.line(part.start).0;
    let new_line = old_line.saturating_add_signed(*growth);
    *growth += count_lines(&after).cast_signed() - count_lines(before).cast_signed();

    let first_edit = arranged(group.edits)
        .first()
        .map_or(part.start, |edit| edit.range.start);
    let location = Location {
        excerpt: None,
        column: 0,
        ..chart.locate(file, first_edit..first_edit)
    };
    let subject = group.fix.map(|fix| match (fix.addition, result_of(fix, goals)) {
        (Some(_), added) => (ChangeKind::Added, added),
        (None, Value::Null) => (ChangeKind::Removed, &goals[fix.goal].old.objects[fix.position].value),
        (None, _) => (ChangeKind::Changed, &goals[fix.goal].old.objects[fix.position].value),
    });
    let shared = || ObjectName {
        kind: loose_file::KIND.name.to_owned(),
        name: location.file.clone(),
        ..ObjectName::default()
    };
    let (action, object) = subject.map_or_else(
        || (ChangeKind::Changed, shared()),
        |(action, value)| (action, ObjectName::of(value)),
    );
    // Any line of values may hold a secret, so only those that change are shown.
    let diff = match subject {
        _ if group.is_secret => String::new(),
        Some(_) if !chart.files[file].may_spell_secret(part.start) => diff::shown(before, &after, old_line, new_line),
        _ => diff::shown_alone(before, &after, old_line, new_line),
    };
    Change::of_source(object, action, group.reasons, location, diff)
}

fn result_of<'g>(fix: &Fix, goals: &'g [RenderGoal]) -> &'g Value {
    let wanted = goals[fix.goal].wanted();
    fix.addition.map_or_else(
        || &*wanted.changes[&fix.position].after,
        |number| &wanted.additions[number].value,
    )
}
