//! Rewrites `{...}` and `[...]`, keeping their spacing, line breaks and comments.

use std::ops::Range;

use serde_json::Value;

use super::splicer::{FlowContext, Splicer};
use crate::yaml::text::{column, next_token, spaces};
use crate::yaml::tree::{Entry, Node, Quoting};
use crate::yaml::write::align::Op;
use crate::yaml::write::style::quoting_at;

/// The text around one entry: `lead ENTRY before_comma , after`.
#[derive(Clone, Copy, Default)]
struct Spacing<'a> {
    lead: &'a str,
    before_comma: &'a str,
    /// The rest of the line, where the next entry starts on a new one.
    after: &'a str,
}

struct FlowLayout<'a> {
    /// From the node's start to its bracket, and the rest of that line if the first entry is on another.
    opening: &'a str,
    entries: Vec<Spacing<'a>>,
    has_trailing_comma: bool,
    closing_lead: &'a str,
}

/// Splits the space after a token into the rest of its line and what follows.
fn split_line(space: &str) -> (&str, &str) {
    space.split_at(space.find(['\r', '\n']).unwrap_or(0))
}

impl<'a> FlowLayout<'a> {
    fn of(text: &'a str, node: &Node) -> Self {
        let close = node.end - 1;
        let start_of = |index: usize| node.entries.get(index).map_or(close, |entry| entry.start);
        let inside = next_token(text, node.properties_end) + 1;
        let (rest_of_line, mut lead) = split_line(&text[inside..start_of(0)]);
        let mut has_trailing_comma = false;
        let mut entries = Vec::with_capacity(node.entries.len());
        for (index, entry) in node.entries.iter().enumerate() {
            let end = entry.value.end;
            let comma = Some(next_token(text, end)).filter(|&at| text[at..].starts_with(','));
            let (after, next_lead) = split_line(&text[comma.map_or(end, |at| at + 1)..start_of(index + 1)]);
            entries.push(Spacing {
                lead,
                before_comma: &text[end..comma.unwrap_or(end)],
                after,
            });
            lead = next_lead;
            has_trailing_comma = comma.is_some();
        }
        Self {
            opening: &text[node.start..inside + rest_of_line.len()],
            entries,
            has_trailing_comma,
            closing_lead: lead,
        }
    }
}

/// Builds the text, starting a new line wherever a comment would swallow what follows.
struct LineBuilder {
    text: String,
    in_comment: bool,
    new_line: String,
}

impl LineBuilder {
    fn space(&mut self, space: &str) {
        if self.in_comment && !space.is_empty() && !space.starts_with(['\r', '\n']) {
            self.token("");
        }
        self.text.push_str(space);
        if !space.is_empty() {
            self.in_comment = space.rsplit('\n').next().is_some_and(|line| line.contains('#'));
        }
    }

    fn token(&mut self, token: &str) {
        if std::mem::take(&mut self.in_comment) {
            self.text.push_str(&self.new_line);
        }
        self.text.push_str(token);
    }
}

impl<'a> Splicer<'a> {
    pub(super) fn flow(&mut self, node: &'a Node, old: &'a Value, new: &'a Value, outer: &FlowContext) -> String {
        let layout = FlowLayout::of(self.text, node);
        let margin = layout
            .entries
            .iter()
            .rev()
            .find_map(|spacing| spacing.lead.rsplit_once('\n'))
            .map(|(_, m)| m);
        let first_lead = layout.entries.first().map_or("", |spacing| spacing.lead);
        let usual_lead = match (layout.entries.last().map(|last| last.lead), margin) {
            (Some(lead), Some(margin)) if lead.contains('\n') => [self.style.newline, margin].concat(),
            (Some(lead), _) if layout.entries.len() > 1 => lead.to_owned(),
            _ => if self.style.is_compact { "" } else { " " }.to_owned(),
        };
        let quotes_keys = |entry: &Entry| quoting_at(self.text, entry.start) == Quoting::Double;
        let setting = FlowContext {
            in_flow: true,
            quotes_all: if node.is_list() {
                outer.quotes_all
            } else {
                node.entries.iter().all(quotes_keys)
            },
            margin: margin.filter(|_| first_lead.contains('\n')).map(str::to_owned),
            padded: first_lead == " ",
        };

        let ops = self.align(node, old, new);
        let mut remaining = ops.iter().filter(|op| !matches!(op, Op::Drop { .. })).count();
        let is_emptied = remaining == 0;
        // Finding the column costs a scan of the line, which may be the whole of a JSON document.
        let has_comments = !self.spans.comments_in(node.start..node.end).is_empty();
        let margin = margin.map_or_else(
            || {
                if has_comments {
                    spaces(column(self.text, node.start) + 1)
                } else {
                    String::new()
                }
            },
            str::to_owned,
        );
        let mut out = LineBuilder {
            text: String::new(),
            in_comment: false,
            new_line: [self.style.newline, &margin].concat(),
        };
        out.text.push_str(layout.opening);
        out.in_comment = self.ends_in_comment(node.start..node.start + layout.opening.len());

        let mut neighbour = node.entries.first();
        let mut is_first = true;
        for op in ops {
            let (mut spacing, body) = match op {
                Op::Drop { index } => {
                    let entry = &node.entries[index];
                    let spacing = layout.entries[index];
                    let end = node
                        .entries
                        .get(index + 1)
                        .map_or(node.end - 1 - layout.closing_lead.len(), |next| {
                            next.start - layout.entries[index + 1].lead.len()
                        });
                    self.leave_comments(entry.start - spacing.lead.len()..end, &mut out);
                    continue;
                }
                Op::Keep { index, step, old, new } => {
                    let entry = &node.entries[index];
                    let mut spacing = layout.entries[index];
                    neighbour = Some(entry);
                    if index == 0 && !is_first && !spacing.lead.contains('\n') {
                        spacing.lead = &usual_lead;
                    }
                    (
                        spacing,
                        self.below(step, |this| this.flow_entry(entry, old, new, &setting, &mut out)),
                    )
                }
                Op::Add { step, new } => {
                    let like = neighbour.map(|entry| &entry.value).filter(|_| node.is_list());
                    let body = self.below(step, |this| this.fresh_flow_entry(new, like, &setting));
                    (
                        Spacing {
                            lead: &usual_lead,
                            ..Spacing::default()
                        },
                        body,
                    )
                }
            };
            if std::mem::take(&mut is_first) && !spacing.lead.contains('#') && !first_lead.contains('#') {
                spacing.lead = first_lead;
            }
            remaining -= 1;
            out.space(spacing.lead);
            out.token(&body);
            out.space(spacing.before_comma);
            if remaining > 0 || layout.has_trailing_comma {
                out.token(",");
            }
            out.space(spacing.after);
        }
        if !is_emptied || has_comments {
            out.space(layout.closing_lead);
        }
        out.token(&self.text[node.end - 1..node.end]);
        out.text
    }

    fn ends_in_comment(&self, range: Range<usize>) -> bool {
        self.spans
            .comments_in(range.clone())
            .last()
            .is_some_and(|comment| comment.end >= range.end)
    }

    fn leave_comments(&mut self, range: Range<usize>, out: &mut LineBuilder) {
        for comment in self.orphans(range) {
            out.space(&[&out.new_line, &self.text[comment]].concat());
        }
    }

    fn flow_entry(
        &mut self,
        entry: &'a Entry,
        old: &'a Value,
        new: &'a Value,
        setting: &FlowContext,
        out: &mut LineBuilder,
    ) -> String {
        let node = &entry.value;
        let can_stay = !entry.irregular || (old == new && !node.linked);
        match can_stay.then(|| self.inline(node, old, new, setting)).flatten() {
            Some(value) => [
                &self.entry_head(entry, setting),
                &self.text[entry.mark..node.start],
                &value,
            ]
            .concat(),
            None => {
                self.leave_comments(entry.start..node.end, out);
                self.fresh_flow_entry(new, None, setting)
            }
        }
    }
}
