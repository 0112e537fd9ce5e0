//! Rewrites block maps and lists, whole lines at a time.

use serde_json::Value;

use super::literal;
use super::splicer::{Splicer, is_filled, trim_from};
use crate::model::same;
use crate::yaml::text::{column, is_blank, line_start, next_line, push_spaces};
use crate::yaml::tree::{Entry, Node, Shape};
use crate::yaml::write::align::Op;

impl<'a> Splicer<'a> {
    /// Writes the collection's lines, from `from` to the end of its last entry, and returns that end.
    /// A first entry that shares its line with a dash is padded to its column like the others.
    pub(super) fn block(
        &mut self,
        node: &'a Node,
        old: &'a Value,
        new: &'a Value,
        from: usize,
        out: &mut String,
    ) -> usize {
        let column = node.entries.first().map_or(0, |first| column(self.text, first.start));
        let ends: Vec<usize> = node.entries.iter().map(|entry| self.entry_end(entry, column)).collect();
        let mut neighbour = node.entries.first();
        for op in self.align(node, old, new) {
            if let Op::Keep { index, .. } | Op::Drop { index } = op {
                let gap_start = index.checked_sub(1).map_or(from, |above| ends[above]);
                let gap_end = line_start(self.text, node.entries[index].start);
                self.gap(gap_start..gap_end.max(gap_start), out);
            }
            match op {
                Op::Keep { index, step, old, new } => {
                    let entry = &node.entries[index];
                    self.below(step, |this| this.block_entry(entry, column, ends[index], old, new, out));
                    neighbour = Some(entry);
                }
                Op::Drop { index } => {
                    let orphans = self.orphans(node.entries[index].start..ends[index]);
                    self.comment_lines(&orphans, column, out);
                }
                Op::Add { step, new } => {
                    let like = neighbour.map(|entry| &entry.value).filter(|_| node.is_list());
                    let like = like.or_else(|| super::fresh::model_field(node, step, new));
                    self.below(step, |this| this.fresh_entry(new, column, like, out));
                }
            }
        }
        ends.last().copied().unwrap_or(from)
    }

    /// Writes the lines of an entry that stays, up to `end`.
    pub(super) fn block_entry(
        &mut self,
        entry: &'a Entry,
        column: usize,
        end: usize,
        old: &'a Value,
        new: &'a Value,
        out: &mut String,
    ) {
        let text = self.text;
        let node = &entry.value;
        let is_untouched = !node.linked && same(old, new);
        if entry.irregular && !is_untouched {
            let orphans = self.orphans(entry.start..end);
            self.comment_lines(&orphans, column, out);
            return self.fresh_entry(new, column, Some(node), out);
        }
        let setting = self.block_setting();
        push_spaces(out, column);
        out.push_str(&self.entry_head(entry, &setting));
        if is_untouched && !matches!(node.tail().shape, Shape::Block { .. }) {
            return out.push_str(&text[entry.mark..end]);
        }
        if let Some(first) = node.entries.first().filter(|_| !is_untouched)
            && node.is_block_collection()
            && node.holds_same_kind(new)
            && is_filled(new)
        {
            let shares_line = !text[entry.mark..first.start].contains('\n');
            let opening_end = if node.properties_end > node.start {
                node.properties_end
            } else {
                entry.mark
            };
            let from = if shares_line {
                first.start
            } else {
                next_line(text, opening_end)
            };
            out.push_str(&text[entry.mark..from]);
            let body_start = out.len();
            let body_end = self.block(node, old, new, from, out);
            self.define_anchor(node, new);
            if shares_line {
                trim_from(out, body_start, &[' ', '\r', '\n']);
            }
            return out.push_str(&text[body_end.min(end)..end]);
        }
        match self.inline(node, old, new, &setting) {
            Some(value) => {
                out.extend([&text[entry.mark..node.start], &value, &text[node.end..end]]);
                out.extend(literal::seal(node.tail()).filter(|_| end == next_line(text, node.end)));
            }
            None => self.replace_value(entry, column, end, new, out),
        }
    }

    /// Keeps the anchor and the comments, and writes the value anew.
    fn replace_value(&mut self, entry: &'a Entry, column: usize, end: usize, new: &'a Value, out: &mut String) {
        let node = &entry.value;
        let anchor = self.anchor_prefix(node);
        let mut value = String::new();
        self.fresh_value(new, column, Some(node), &anchor, &mut value);
        self.define_anchor(node, new);

        let orphans = self.orphans(entry.mark..end);
        let first_line_end = next_line(self.text, entry.mark);
        let (beside, below) = orphans.split_at(orphans.partition_point(|comment| comment.start < first_line_end));
        let beside = beside.first().map(|comment| {
            let before = self.text[..comment.start].trim_end_matches([' ', '\t']).len();
            let lead = &self.text[before..comment.start];
            [
                if is_blank(lead) && !lead.is_empty() { lead } else { " " },
                &self.text[comment.clone()],
            ]
            .concat()
        });
        let (first_line, rest) = value.split_at(value.find(['\r', '\n']).unwrap_or(value.len()));
        out.extend([first_line, &beside.unwrap_or_default(), rest]);
        self.comment_lines(below, column, out);
    }
}
