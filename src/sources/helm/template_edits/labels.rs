//! A new selector that copies the pod's labels, but for those that change.

use std::collections::{BTreeMap, BTreeSet};

use super::{Attempted, ChangedField, Replay, TemplateNode, node_of};
use crate::model::{Fields, Path};
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::TemplateEdit;
use crate::sources::helm::selector::{MATCH_LABELS, POD_LABELS, reads_what_changes};
use crate::sources::helm::template::Template;
use crate::yaml::double_quoted;
use crate::yaml::text::column;

impl<'a> Replay<'a> {
    pub(super) fn is_part_of_the_labels(&self, now: &Path) -> bool {
        let (part, all) = (now.get(self.after), Path::from(POD_LABELS).get(&self.object.value));
        *now == MATCH_LABELS.into()
            && part.fields().next().is_some()
            && part.fields().all(|(key, value)| all[key] == *value)
    }

    /// The edits that take the other labels out of the lines of `node`, for their copy.
    pub(super) fn leave_out_labels(&mut self, field: &ChangedField, node: TemplateNode<'a>) -> Attempted {
        let (all, kept) = (self.old(field), self.new_value(field));
        let trace = &self.document.trace;
        // For each action that prints some of them, their column and their keys.
        let mut printed = BTreeMap::<Spot, (usize, BTreeSet<&str>)>::new();
        for (key, _) in all.fields().filter(|(key, _)| kept.get(key).is_none()) {
            let path = field.old.key(key);
            let start = self.entry(&path).ok_or_else(|| self.printed(&path))?.start;
            let is_written_here = node_of(self.chart, self.object, &path)
                .is_some_and(|own| own.file == node.file && own.item().parent == Some(node.number));
            match trace
                .piece_at(start)
                .and_then(|piece| piece.outer_action())
                .filter(|_| !is_written_here)
            {
                Some(action) => {
                    _ = printed
                        .entry(action)
                        .or_insert((column(&trace.text, start), BTreeSet::new()))
                        .1
                        .insert(key)
                }
                None => self.remove(&path, &field.new)?,
            }
        }
        // Other values may print more of them, as for a tag that is empty by default.
        let is_idle_and_changing = |line: &TemplateNode| {
            line.item().key().is_some_and(|key| all.get(key).is_none()) && self.is_changing(*line)
        };
        let mut edits = Vec::new();
        for line in node.descendants().chain([node]) {
            let actions = line.line_actions();
            let in_helpers = line
                .helper_nodes(self.chart)
                .filter(is_idle_and_changing)
                .filter_map(|inner| inner.item().key());
            if line.number != node.number && is_idle_and_changing(&line) {
                edits.push(TemplateEdit::new(
                    line.file,
                    line.with_empty_blocks(line.line(line.item().line)),
                    "",
                ));
            } else if let Some(call) = actions
                .first()
                .filter(|_| line.item().key().is_none() || line.number == node.number)
            {
                let first = self
                    .rendered_node(&field.old)?
                    .entries
                    .first()
                    .map_or(0, |first| column(&trace.text, first.start));
                for key in in_helpers {
                    printed
                        .entry(Spot {
                            at: call.range.start,
                            ..line.spot()
                        })
                        .or_insert((first, BTreeSet::new()))
                        .1
                        .insert(key);
                }
            }
        }
        for (action, (column, keys)) in printed {
            let edit = (action.file == node.file)
                .then(|| omitting(node.template, action, column, &keys))
                .flatten();
            edits.push(edit.ok_or_else(|| self.printed(&field.old))?);
        }
        self.edits.extend(edits);
        Ok(())
    }

    fn is_changing(&self, line: TemplateNode) -> bool {
        let mut actions = line.line_actions().iter();
        actions.any(|action| {
            reads_what_changes(
                self.chart,
                Spot {
                    at: action.range.start,
                    ..line.spot()
                },
            )
        })
    }
}

/// Makes an action print its map without some keys, and nothing if none is left.
fn omitting(template: &Template, spot: Spot, column: usize, keys: &BTreeSet<&str>) -> Option<TemplateEdit> {
    let action = template.action_at(spot.at)?;
    let end = match &template.words(action)[..] {
        [.., last, pipe, indent, _] if pipe.text == "|" && matches!(indent.text, "indent" | "nindent") => {
            last.range().end
        }
        _ => action.body.end,
    };
    let pipeline = &template.text[action.body.start..end];
    let pipeline = pipeline
        .strip_prefix("template ")
        .map_or(pipeline.to_owned(), |call| format!("include {call}"));
    let keys = keys.iter().map(|key| double_quoted(key)).collect::<Vec<_>>().join(" ");
    let text =
        format!("{{{{- with omit ({pipeline} | fromYaml) {keys} }}}}{{{{ toYaml . | nindent {column} }}}}{{{{ end");
    Some(TemplateEdit::new(spot.file, action.range.start..action.body.end, text))
}
