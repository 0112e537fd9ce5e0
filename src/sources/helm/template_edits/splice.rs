//! A flow collection, a block scalar or plain YAML: the YAML writer edits its rendered text, and each difference is
//! carried to the template's text.

use std::ops::Range;

use serde_json::{Value, json};
use similar::{Algorithm, DiffTag};

use super::derive::Actions;
use super::{Attempted, ChangedField, Replay};
use crate::engine::Moves;
use crate::model::{Fields, Path, Step};
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::yaml;
use crate::yaml::text::{column, line_end, spaces};

impl Replay<'_> {
    /// Whether fields move about within lines that hold no action.
    pub(super) fn is_plain_with_moves(&self, field: &ChangedField) -> bool {
        let mut inner = self
            .moves
            .below(&field.new)
            .filter(|(now, _)| **now != field.new)
            .peekable();
        let stay_inside = inner.peek().is_some() && inner.all(|(_, was)| was.starts_with(&field.old));
        let none_leaves = || self.moves_from(&field.old).all(|(_, now)| now.starts_with(&field.new));
        let is_plain = || {
            // Where branches choose an item's first line, the rest of it stands after them.
            let last = self.entry(&field.old)?.value.end.checked_sub(1)?;
            let (node, end) = (
                self.node(&field.old).ok()?,
                self.document.trace.literal(last..last + 1)?,
            );
            let lines = node
                .value()
                .filter(|lines| end.file == node.file && lines.contains(&end.at))?;
            Some(node.template.actions_in(lines).is_empty())
        };
        stay_inside && none_leaves() && is_plain().unwrap_or(false)
    }

    pub(super) fn splice(&mut self, field: &ChangedField) -> Attempted {
        let cannot = || {
            self.obstacle(
                &field.old,
                "is not written in a way that lbfix can edit around its actions",
            )
        };
        let text = &self.document.trace.text;
        let (start, end) = self
            .entry(&field.old)
            .map_or((self.root.start, self.root.end), |entry| {
                (entry.start, entry.value.end.max(entry.mark))
            });
        let margin = column(text, start);
        let old = spaces(margin) + &text[start..line_end(text, text[..end].trim_end().len())];

        // The entry is edited as a document of its own.
        let (shown, actions) = self.shown(field)?;
        let (new, own) = match field.old.0.last() {
            None => (shown, Path::default()),
            Some(Step::Key(key)) => (json!({key.as_ref(): shown}), Path::default().key(key)),
            Some(Step::Index(_)) => (json!([shown]), Path::default().index(0)),
        };
        let mut moves = Moves::default();
        for (now, was) in self
            .moves
            .below(&field.new)
            .filter(|(_, was)| was.starts_with(&field.old))
        {
            moves.insert(
                own.join(&now.0[field.new.0.len()..]),
                own.join(&was.0[field.old.0.len()..]),
            );
        }
        let whole = old.clone() + self.style.newline;
        let parsed = yaml::parse_with_spans(&whole).map_err(|_| cannot())?;
        let new = yaml::rewrite(&whole, &parsed, &new, &moves, &self.style)
            .filter(|new| !new.reprinted)
            .ok_or_else(cannot)?
            .text;
        let new = new
            .strip_suffix(self.style.newline)
            .and_then(|new| new.get(margin..))
            .ok_or_else(cannot)?;

        let edits: Option<Vec<TemplateEdit>> = self
            .differences(start, &old[margin..], new)
            .map(|(range, text)| self.edit(range, &actions.put_into(text)))
            .collect();
        self.edits
            .extend(edits.ok_or_else(|| self.printed_within(field, start..end))?);
        Ok(())
    }

    fn shown(&self, field: &ChangedField) -> Attempted<(Value, Actions)> {
        let (old, new) = (self.old(field), self.new_value(field));
        match self.node(&field.old) {
            Ok(node) if !new.is_string() => {
                self.with_placeholders(&field.new, &node.into(), &|scalar| !holds(old, scalar))
            }
            _ => Ok((new.clone(), Actions::default())),
        }
    }

    fn printed_within(&self, field: &ChangedField, range: Range<usize>) -> Obstacle {
        let mut obstacle = self.obstacle(&field.old, "would have to change where this action prints it");
        let printed = self.document.trace.pieces(range).iter().find(|piece| !piece.is_literal);
        obstacle.at = printed.map(|piece| piece.from).or(obstacle.at);
        obstacle
    }

    /// Each with its range in the rendered text, where `old` stands at `start`.
    fn differences<'n>(&self, start: usize, old: &str, new: &'n str) -> impl Iterator<Item = (Range<usize>, &'n str)> {
        let (old_words, new_words) = (words(old), words(new));
        let (old_ends, new_ends) = (offsets(&old_words), offsets(&new_words));
        let operations = similar::capture_diff_slices(Algorithm::Patience, &old_words, &new_words);
        let (mut old_at, mut new_at) = (0, 0);
        operations.into_iter().filter_map(move |operation| {
            let (tag, old_range, new_range) = operation.as_tag_tuple();
            let range = start + old_ends[old_at]..start + old_ends[old_at + old_range.len()];
            let text = &new[new_ends[new_at]..new_ends[new_at + new_range.len()]];
            (old_at, new_at) = (old_at + old_range.len(), new_at + new_range.len());
            (tag != DiffTag::Equal).then_some((range, text))
        })
    }

    /// None unless the range is text of the template, in one piece.
    fn edit(&self, range: Range<usize>, text: &str) -> Option<TemplateEdit> {
        let trace = &self.document.trace;
        let Spot { file, at } = if range.is_empty() {
            // Text that follows on the same line keeps an addition out of a loop that ends before it.
            let before = trace
                .literal(range.start.saturating_sub(1)..range.start)
                .map(|spot| Spot {
                    at: spot.at + 1,
                    ..spot
                });
            let after = trace.literal(range.start..range.start + 1);
            if trace.text[range.start..].starts_with(['\r', '\n']) {
                before.or(after)
            } else {
                after.or(before)
            }?
        } else {
            trace.literal(range.start..range.start + 1)?
        };
        let source = self.chart.files[file].text();
        let is_text = trace
            .pieces(range.clone())
            .iter()
            .all(|piece| piece.is_literal || range.is_empty());
        if !is_text || source.get(at..at + range.len()) != trace.text.get(range.clone()) {
            return None;
        }
        // A brace must not touch those of an action.
        let gap = if text.ends_with('{') && source[at + range.len()..].starts_with('{') {
            " "
        } else {
            ""
        };
        Some(TemplateEdit::new(file, at..at + range.len(), [text, gap].concat()))
    }
}

fn holds(value: &Value, scalar: &Value) -> bool {
    let mut inner = value.items().iter().chain(value.fields().map(|(_, inner)| inner));
    inner.any(|inner| holds(inner, scalar))
        || (!value.is_object() && !value.is_array() && value.printed() == scalar.printed())
}

/// Runs of letters and digits, runs of spaces, and single signs.
fn words(text: &str) -> Vec<&str> {
    let joins = |a: char, b: char| (a.is_alphanumeric() && b.is_alphanumeric()) || (a == ' ' && b == ' ');
    let (mut words, mut start, mut last) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        if last.replace(c).is_some_and(|last| !joins(last, c)) {
            words.push(&text[std::mem::replace(&mut start, at)..at]);
        }
    }
    words.extend(last.map(|_| &text[start..]));
    words
}

/// Where each word starts, and where the last ends.
fn offsets(words: &[&str]) -> Vec<usize> {
    let ends = words.iter().scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}
