//! Prints values that the text does not have yet, imitating a neighbour (`like`) where there is one.
//! A moved field is not printed but transplanted, with its quotes and comments.

use serde_json::Value;

use super::literal;
use super::splicer::{Setting, Splicer, is_filled};
use crate::model::Step;
use crate::yaml::scalar::is_safe_unquoted;
use crate::yaml::text::{column, indentation, next_token, spaces};
use crate::yaml::tree::{Entry, Node, Quoting, Shape};
use crate::yaml::write::emit;
use crate::yaml::write::style::quoting_at;

/// A field of the input that has moved to the path being written.
struct Source<'a> {
    parent: &'a Node,
    entry: &'a Entry,
    old: &'a Value,
}

/// The part of `like` that a new field or item should imitate.
pub fn model_field<'a>(like: &'a Node, step: &Step, value: &Value) -> Option<&'a Node> {
    let key = match step {
        Step::Index(_) => return like.entries.last().filter(|_| like.is_list()).map(|item| &item.value),
        Step::Key(key) => key,
    };
    // Only a few siblings are looked at, so that a huge map does not make this quadratic.
    let nearby = || like.entries.iter().rev().take(32).filter(|_| !like.is_list());
    let namesake = nearby().find(|entry| entry.key == *key).map(|entry| &entry.value);
    if value.as_array().is_none_or(|items| items.iter().any(is_filled)) {
        return namesake;
    }
    // The quotes of `[""]` say nothing about its author's taste.
    let shows_taste = |list: &&Node| {
        let last = list.entries.last().map(|item| &item.value).filter(|_| list.is_list());
        last.is_some_and(|item| matches!(item.shape, Shape::Scalar(quoting) if quoting == Quoting::Plain || item.end - item.start > 2))
    };
    namesake.filter(shows_taste).or_else(|| nearby().map(|entry| &entry.value).find(shows_taste)).or(namesake)
}

fn children(value: &Value) -> Vec<(Step, &Value)> {
    match value {
        Value::Object(map) => map.iter().map(|(key, child)| (Step::key(key), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Splicer<'a> {
    fn source(&self) -> Option<Source<'a>> {
        let was = self.moves.source(&self.path)?;
        let (last, parent) = was.0.split_last()?;
        let parent = self.spans.root.descendant(parent)?;
        let entry = parent.child(last).filter(|entry| !entry.irregular && entry.hidden.is_none())?;
        let is_field = matches!(self.path.0.last(), Some(Step::Key(_))) && !parent.is_list();
        is_field.then_some(Source { parent, entry, old: was.find(self.old)? })
    }

    /// The lines of a new collection whose entries start at `column`.
    pub(super) fn fresh_block(&mut self, value: &'a Value, column: usize, like: Option<&'a Node>) -> String {
        let mut lines = String::new();
        for (step, child) in children(value) {
            let like = like.and_then(|like| model_field(like, &step, child));
            lines += &self.below(step, |this| this.fresh_entry(child, column, like));
        }
        lines
    }

    /// The lines of the new field or item at the current path.
    pub(super) fn fresh_entry(&mut self, value: &'a Value, column: usize, like: Option<&'a Node>) -> String {
        if let Some(source) = self.source().filter(|source| source.parent.is_block_collection()) {
            return self.transplant(&source, value, column);
        }
        let head = match self.path.0.last() {
            Some(Step::Key(key)) => self.key(key, &self.block_setting()) + ":",
            _ => "-".to_owned(),
        };
        [spaces(column), head, self.fresh_value(value, column, like, "")].concat()
    }

    /// All that follows the colon or dash of a block entry.
    pub(super) fn fresh_value(
        &mut self,
        value: &'a Value,
        column: usize,
        like: Option<&'a Node>,
        anchor: &str,
    ) -> String {
        let style = self.style;
        let is_item = matches!(self.path.0.last(), Some(Step::Index(_)));
        let lead = spaces(if is_item { style.dash_width - 1 } else { 1 });
        let follows_flow =
            like.is_some_and(|like| like.is_flow() && like.holds_same_kind(value) && !like.entries.is_empty());
        if is_filled(value) && !follows_flow {
            let offset = match value {
                _ if is_item => style.dash_width,
                Value::Array(_) => style.list_indent,
                _ => style.indent,
            };
            let lines = self.fresh_block(value, column + offset, like);
            return match anchor.trim_end() {
                "" if is_item => lead + lines.trim_start_matches(' '),
                "" => [style.newline, &lines].concat(),
                anchor => [&lead, anchor, style.newline, &lines].concat(),
            };
        }
        let content_column = column + if is_item { style.dash_width } else { style.indent };
        let text = literal::print(value, content_column, style.newline)
            .unwrap_or_else(|| self.fresh_inline(value, like, &self.block_setting()) + style.newline);
        [&lead, anchor, &text].concat()
    }

    fn transplant(&mut self, source: &Source<'a>, new: &'a Value, to: usize) -> String {
        let entry = source.entry;
        let siblings = &source.parent.entries;
        let from = column(self.text, entry.start);
        let position = siblings.partition_point(|sibling| sibling.start < entry.start);
        let floor = match position.checked_sub(1) {
            Some(above) => self.entry_end(&siblings[above], from),
            // Comments that open the document describe all of it.
            None if std::ptr::eq(source.parent, &self.spans.root) => entry.start,
            None => 0,
        };
        let moved = self.head_start(entry, floor)..self.entry_end(entry, from);
        self.claim(&moved);
        let head = self.comment_lines(self.spans.comments_in(moved.start..entry.start), to);
        self.claims.in_transit.push(moved.clone());
        let lines = self.block_entry(entry, from, moved.end, source.old, new);
        self.claims.in_transit.pop();
        head + &shifted(&lines, from, to)
    }

    pub(super) fn fresh_flow_entry(&mut self, value: &'a Value, like: Option<&'a Node>, setting: &Setting) -> String {
        let head = match self.path.0.last() {
            Some(Step::Key(key)) if self.style.is_compact && setting.quotes_all => self.key(key, setting) + ":",
            Some(Step::Key(key)) => self.key(key, setting) + ": ",
            _ => String::new(),
        };
        head + &self.fresh_inline(value, like, setting)
    }

    /// A scalar, or a collection in flow style.
    pub(super) fn fresh_inline(&mut self, value: &'a Value, like: Option<&'a Node>, setting: &Setting) -> String {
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
    fn moved_scalar(&mut self, value: &'a Value, setting: &Setting) -> Option<String> {
        let source = self.source().filter(|source| source.old == value)?;
        let node = &source.entry.value;
        let fits = match node.shape {
            Shape::Scalar(Quoting::Plain) => value.as_str().is_none_or(|text| is_safe_unquoted(text, setting.in_flow)),
            Shape::Scalar(_) => true,
            Shape::Alias => self.alias_value(node) == Some(value),
            _ => false,
        };
        let text = Some(&self.text[node.start..node.end]).filter(|text| fits && !text.contains('\n'))?;
        self.define_anchor(node, value);
        Some(text.to_owned())
    }

    fn fresh_flow(&mut self, value: &'a Value, like: Option<&'a Node>, outer: &Setting) -> String {
        let mut setting = Setting { in_flow: true, ..outer.clone() };
        if let Some((like, first)) = like.filter(|like| like.is_flow()).and_then(|l| Some((l, l.entries.first()?))) {
            let lead = self.text.get(next_token(self.text, like.properties_end) + 1..first.start).unwrap_or_default();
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
            let like = like.and_then(|like| model_field(like, &step, child));
            entries.push(self.below(step, |this| this.fresh_flow_entry(child, like, &setting)));
        }
        let (open, close) = if value.is_array() { ("[", "]") } else { ("{", "}") };
        [open, &edge, &entries.join(&separator), &closing_edge, close].concat()
    }
}

fn shifted(lines: &str, from: usize, to: usize) -> String {
    let shift = |line: &str| match line {
        _ if line.starts_with(['\r', '\n']) => line.to_owned(),
        _ if to >= from => spaces(to - from) + line,
        _ => line[indentation(line).min(from - to)..].to_owned(),
    };
    lines.split_inclusive('\n').map(shift).collect()
}
