//! A new selector that copies only some of the pod's labels.

use std::collections::{BTreeMap, BTreeSet};

use super::{Field, Outcome, Replay, Site, site_of};
use crate::helm::chart::Spot;
use crate::helm::edit::Edit;
use crate::helm::selector::{MATCH_LABELS, POD_LABELS, reads_what_changes};
use crate::helm::template::Template;
use crate::model::{Fields, Path};
use crate::yaml::double_quoted;
use crate::yaml::text::column;

impl<'a> Replay<'a> {
    pub(super) fn is_part_of_the_labels(&self, now: &Path) -> bool {
        let (part, all) = (now.get(self.after), Path::from(POD_LABELS).get(&self.object.value));
        *now == MATCH_LABELS.into()
            && part.fields().count() < all.fields().count()
            && part.fields().all(|(key, value)| all[key] == *value)
    }

    /// The edits that take the other labels out of the lines of `site`, for their copy.
    pub(super) fn leave_out_labels(&mut self, field: &Field, site: Site<'a>) -> Outcome {
        let (all, kept) = (self.old(field), self.new_value(field));
        let trace = &self.document.trace;
        // For each action that prints some of them, their column and their keys.
        let mut printed = BTreeMap::<Spot, (usize, BTreeSet<&str>)>::new();
        for (key, _) in all.fields().filter(|(key, _)| kept.get(key).is_none()) {
            let path = field.old.key(key);
            let start = self.entry(&path).ok_or_else(|| self.printed(&path))?.start;
            let is_written_here = site_of(self.chart, self.object, &path)
                .is_some_and(|own| own.file == site.file && own.item().parent == Some(site.number));
            match trace.piece_at(start).and_then(|piece| piece.outer_action()).filter(|_| !is_written_here) {
                Some(action) => {
                    _ = printed.entry(action).or_insert((column(&trace.text, start), BTreeSet::new())).1.insert(key)
                }
                None => self.remove(&path, &field.new)?,
            }
        }
        for (action, (column, mut keys)) in printed {
            // A helper may have more of them, as for an `appVersion` that the chart lacks as yet.
            let caller = site.descendants().chain([site]).find(|line| line.line(line.item().line).contains(&action.at));
            let lines = caller.into_iter().flat_map(|caller| caller.helper_sites(self.chart));
            keys.extend(lines.filter(|line| self.is_changing(*line)).filter_map(|line| line.item().key()));
            keys.retain(|key| kept.get(key).is_none());
            let edit = (action.file == site.file).then(|| omitting(site.template, action, column, &keys)).flatten();
            self.edits.push(edit.ok_or_else(|| self.printed(&field.old))?);
        }
        Ok(())
    }

    fn is_changing(&self, line: Site) -> bool {
        let mut actions = line.template.actions_in(line.item().at..line.line(line.item().line).end).iter();
        actions.any(|action| reads_what_changes(self.chart, Spot { at: action.range.start, ..line.spot() }))
    }
}

/// Makes an action print its map without some keys.
fn omitting(template: &Template, spot: Spot, column: usize, keys: &BTreeSet<&str>) -> Option<Edit> {
    let action = template.action_at(spot.at)?;
    let keys: Vec<String> = keys.iter().map(|key| double_quoted(key)).collect();
    let without = |pipeline: &str| {
        let pipeline = pipeline.strip_prefix("template ").map_or(pipeline.to_owned(), |call| format!("include {call}"));
        format!("omit ({pipeline} | fromYaml) {} | toYaml", keys.join(" "))
    };
    Some(match &template.words(action)[..] {
        [.., last, pipe, indent, _] if pipe.text == "|" && matches!(indent.text, "indent" | "nindent") => {
            let head = action.body.start..last.range().end;
            Edit::new(spot.file, head.clone(), without(&template.text[head]))
        }
        _ => {
            let text = format!("{{{{- {} | nindent {column}", without(&template.text[action.body.clone()]));
            Edit::new(spot.file, action.range.start..action.body.end, text)
        }
    })
}
