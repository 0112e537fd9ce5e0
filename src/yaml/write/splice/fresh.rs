//! Prints values that the text does not have yet, imitating a neighbour (`like`) where there is one.
//! A moved field is not printed but transplanted, with its quotes and comments.

use serde_json::Value;

use super::literal;
use super::splicer::{FlowContext, Splicer, is_filled, trim_from};
use crate::model::Fields;
use crate::yaml::scalar::is_safe_unquoted;
use crate::yaml::text::{column, indentation, next_line, next_token, push_spaces, spaces};
use crate::yaml::tree::{Entry, Node, Quoting, Shape};
use crate::yaml::write::emit;
use crate::yaml::write::position::StepRef;
use crate::yaml::write::style::quoting_at;

/// A field of the input that has moved to the path being written.
struct MovedText<'a> {
    parent: &'a Node,
    entry: &'a Entry,
    old: &'a Value,
}

/// The part of `like` that a new field or item should imitate.
pub fn model_field<'a>(like: &'a Node, step: StepRef, value: &Value) -> Option<&'a Node> {
    let key = match step {
        StepRef::Index(_) => return like.entries.last().filter(|_| like.is_list()).map(|item| &item.value),
        StepRef::Key(key) => key,
    };
    // Only a few siblings are looked at, so that a huge map does not make this quadratic.
    let nearby = || like.entries.iter().rev().take(32).filter(|_| !like.is_list());
    let namesake = nearby().find(|entry| entry.key == key).map(|entry| &entry.value);
    if value.as_array().is_none_or(|items| items.iter().any(is_filled)) {
        return namesake;
    }
    // The quotes of `[""]` say nothing about its author's taste.
    let shows_taste = |list: &&Node| {
        let last = list.entries.last().map(|item| &item.value).filter(|_| list.is_list());
        last.is_some_and(|item| matches!(item.shape, Shape::Scalar(quoting) if quoting == Quoting::Plain || item.end - item.start > 2))
    };
    namesake
        .filter(shows_taste)
        .or_else(|| nearby().map(|entry| &entry.value).find(shows_taste))
        .or(namesake)
}

fn children(value: &Value) -> impl Iterator<Item = (StepRef<'_>, &Value)> {
    let fields = value.fields().map(|(key, child)| (StepRef::Key(key), child));
    fields.chain(
        value
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (StepRef::Index(index), item)),
    )
}

impl<'a> Splicer<'a> {
    fn source(&self) -> Option<MovedText<'a>> {
        let was = self.position.source()?;
        let (last, parent) = was.0.split_last()?;
        let parent = self.spans.root.descendant(parent)?;
        let entry = parent
            .child(last)
            .filter(|entry| !entry.irregular && entry.hidden.is_none())?;
        let is_field = self.position.key().is_some() && !parent.is_list();
        is_field.then_some(MovedText {
            parent,
            entry,
            old: was.find(self.old)?,
        })
    }

    /// Writes the lines of a new collection whose entries start at `column`.
    pub(super) fn fresh_block(&mut self, value: &'a Value, column: usize, like: Option<&'a Node>, out: &mut String) {
        for (step, child) in children(value) {
            let like = like.and_then(|like| model_field(like, step, child));
            self.below(step, |this| this.fresh_entry(child, column, like, out));
        }
    }

    /// Writes the lines of the new field or item at the current position.
    pub(super) fn fresh_entry(&mut self, value: &'a Value, column: usize, like: Option<&'a Node>, out: &mut String) {
        if let Some(source) = self.source().filter(|source| source.parent.is_block_collection()) {
            return self.transplant(&source, value, column, out);
        }
        if self.position.is_item() {
            self.bring_item_comments(value, column, out);
        }
        push_spaces(out, column);
        match self.position.key() {
            Some(key) => out.extend([&self.key(key, &self.block_setting()), ":"]),
            None => out.push('-'),
        }
        self.fresh_value(value, column, like, "", out);
    }

    /// An item that is made from one of another list takes the comments above that; a scalar, the one beside it too.
    fn bring_item_comments(&mut self, value: &Value, column: usize, out: &mut String) {
        let Some((last, list)) = self.position.source().and_then(|was| was.0.split_last()) else {
            return;
        };
        let Some(list) = self
            .spans
            .root
            .descendant(list)
            .filter(|list| list.is_list() && list.is_block_collection())
        else {
            return;
        };
        let Some(entry) = list.child(last) else { return };
        let end = if is_filled(value) {
            entry.start
        } else {
            next_line(self.text, entry.start)
        };
        let moved = self.comments_start(list, entry)..end;
        self.claim(&moved);
        self.comment_lines(self.spans.comments_in(moved), column, out);
    }

    /// Where the comment lines that describe an entry begin.
    fn comments_start(&self, parent: &Node, entry: &Entry) -> usize {
        let position = parent.entries.partition_point(|sibling| sibling.start < entry.start);
        let floor = match position.checked_sub(1) {
            Some(above) => self.entry_end(&parent.entries[above], column(self.text, entry.start)),
            // Comments that open the document describe all of it.
            None if std::ptr::eq(parent, &self.spans.root) => entry.start,
            None => 0,
        };
        self.head_start(entry, floor)
    }

    /// Writes all that follows the colon or dash of a block entry.
    pub(super) fn fresh_value(
        &mut self,
        value: &'a Value,
        column: usize,
        like: Option<&'a Node>,
        anchor: &str,
        out: &mut String,
    ) {
        let style = self.style;
        let is_item = self.position.is_item();
        let lead = if is_item { style.dash_width - 1 } else { 1 };
        let inner_column = column + if is_item { style.dash_width } else { style.indent };
        let follows_flow =
            like.is_some_and(|like| like.is_flow() && like.holds_same_kind(value) && !like.entries.is_empty());
        if !is_filled(value) || follows_flow {
            push_spaces(out, lead);
            out.push_str(anchor);
            match literal::print(value, inner_column, style.newline) {
                Some(lines) => out.push_str(&lines),
                None => out.extend([&self.fresh_inline(value, like, &self.block_setting()), style.newline]),
            }
        } else if is_item && anchor.is_empty() {
            push_spaces(out, lead);
            let start = out.len();
            self.fresh_block(value, inner_column, like, out);
            trim_from(out, start, &[' ']);
        } else {
            if !anchor.is_empty() {
                push_spaces(out, lead);
                out.push_str(anchor.trim_end());
            }
            out.push_str(style.newline);
            let is_list_under_key = value.is_array() && !is_item;
            self.fresh_block(
                value,
                if is_list_under_key {
                    column + style.list_indent
                } else {
                    inner_column
                },
                like,
                out,
            );
        }
    }

    fn transplant(&mut self, source: &MovedText<'a>, new: &'a Value, to: usize, out: &mut String) {
        let entry = source.entry;
        let from = column(self.text, entry.start);
        let moved = self.comments_start(source.parent, entry)..self.entry_end(entry, from);
        self.claim(&moved);
        self.comment_lines(self.spans.comments_in(moved.start..entry.start), to, out);
        self.claims.in_transit.push(moved.clone());
        let start = out.len();
        self.block_entry(entry, from, moved.end, source.old, new, out);
        self.claims.in_transit.pop();
        shift(&out.split_off(start), from, to, out);
    }

    pub(super) fn fresh_flow_entry(
        &mut self,
        value: &'a Value,
        like: Option<&'a Node>,
        setting: &FlowContext,
    ) -> String {
        let head = match self.position.key() {
            Some(key) if self.style.is_compact && setting.quotes_all => self.key(key, setting) + ":",
            Some(key) => self.key(key, setting) + ": ",
            None => String::new(),
        };
        head + &self.fresh_inline(value, like, setting)
    }

    /// A scalar, or a collection in flow style.
    pub(super) fn fresh_inline(&mut self, value: &'a Value, like: Option<&'a Node>, setting: &FlowContext) -> String {
        if let Some(text) = self.moved_scalar(value, setting) {
            return text;
        }
        match value {
            Value::String(text) => {
                let quoting = match like.map(|like| &like.shape) {
                    _ if setting.quotes_all => Quoting::Double,
                    Some(Shape::Scalar(quoting)) => *quoting,
                    _ => Quoting::Plain,
                };
                emit::string(text, quoting, setting.in_flow)
            }
            _ if is_filled(value) => self.fresh_flow(value, like, setting),
            _ => value.to_string(),
        }
    }

    /// A moved scalar as it was spelt, where that spelling is valid at its new place.
    fn moved_scalar(&mut self, value: &'a Value, setting: &FlowContext) -> Option<String> {
        let source = self.source().filter(|source| source.old == value)?;
        let node = &source.entry.value;
        let fits = match node.shape {
            Shape::Scalar(Quoting::Plain) => value
                .as_str()
                .is_none_or(|text| is_safe_unquoted(text, setting.in_flow)),
            Shape::Scalar(_) => true,
            Shape::Alias => self.alias_value(node) == Some(value),
            _ => false,
        };
        let text = Some(&self.text[node.start..node.end]).filter(|text| fits && !text.contains('\n'))?;
        self.define_anchor(node, value);
        Some(text.to_owned())
    }

    fn fresh_flow(&mut self, value: &'a Value, like: Option<&'a Node>, outer: &FlowContext) -> String {
        let mut setting = FlowContext {
            in_flow: true,
            ..outer.clone()
        };
        if let Some((like, first)) = like
            .filter(|like| like.is_flow())
            .and_then(|l| Some((l, l.entries.first()?)))
        {
            let lead = self
                .text
                .get(next_token(self.text, like.properties_end) + 1..first.start)
                .unwrap_or_default();
            setting.padded = lead == " ";
            setting.margin = setting.margin.filter(|_| lead.contains('\n'));
            setting.quotes_all |= !like.is_list() && quoting_at(self.text, first.start) == Quoting::Double;
        }
        let style = self.style;
        let (edge, closing_edge, separator) = match setting.margin.clone() {
            Some(margin) => {
                let inner = margin.clone() + &style.flow_indent;
                let edge = [style.newline, &inner].concat();
                setting.margin = Some(inner);
                (edge.clone(), [style.newline, &margin].concat(), format!(",{edge}"))
            }
            None => {
                let edge = spaces(usize::from(setting.padded));
                (edge.clone(), edge, if style.is_compact { "," } else { ", " }.to_owned())
            }
        };
        let mut entries = Vec::new();
        for (step, child) in children(value) {
            let like = like.and_then(|like| model_field(like, step, child));
            entries.push(self.below(step, |this| this.fresh_flow_entry(child, like, &setting)));
        }
        let (open, close) = if value.is_array() { ("[", "]") } else { ("{", "}") };
        [open, &edge, &entries.join(&separator), &closing_edge, close].concat()
    }
}

/// Writes lines that were indented by `from` as if they were by `to`.
fn shift(lines: &str, from: usize, to: usize, out: &mut String) {
    for line in lines.split_inclusive('\n') {
        if !line.starts_with(['\r', '\n']) {
            push_spaces(out, to.saturating_sub(from));
        }
        out.push_str(&line[indentation(line).min(from.saturating_sub(to))..]);
    }
}
