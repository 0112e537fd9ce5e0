//! The state of one rewrite, and the steps that block and flow collections share.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use super::claims::CommentClaims;
use super::literal;
use crate::model::same;
use crate::yaml::text::{line_start, next_token};
use crate::yaml::tree::{Entry, Node, Quoting, Shape, Spans};
use crate::yaml::write::align::{Aligner, Op};
use crate::yaml::write::emit;
use crate::yaml::write::position::{MovedField, Position, StepRef};
use crate::yaml::write::style::{Style, quoting_at};

pub struct Splicer<'a> {
    pub(super) text: &'a str,
    pub(super) spans: &'a Spans,
    pub(super) old: &'a Value,
    pub(super) style: &'a Style,
    /// Where the value being written is in the new document.
    pub(super) position: Position<'a>,
    /// What each anchor written so far stands for.
    pub(super) anchors: HashMap<&'a str, &'a Value>,
    pub(super) claims: CommentClaims,
}

/// The surroundings of a value that is written without block structure.
#[derive(Clone)]
pub(super) struct FlowContext {
    pub(super) in_flow: bool,
    /// Strings and keys take double quotes, as in JSON.
    pub(super) quotes_all: bool,
    /// The indentation of the line, where nested collections put each entry on a line of its own.
    pub(super) margin: Option<String>,
    /// Spaces stand inside the brackets, as in `{ a: b }`.
    pub(super) padded: bool,
}

impl<'a> Splicer<'a> {
    /// `text` must end with a line break.
    pub fn new(text: &'a str, spans: &'a Spans, old: &'a Value, moves: &'a [MovedField<'a>], style: &'a Style) -> Self {
        Self {
            text,
            spans,
            old,
            style,
            position: Position::root(moves),
            anchors: HashMap::new(),
            claims: CommentClaims::default(),
        }
    }

    pub fn splice(mut self, new: &'a Value) -> Option<String> {
        let mut written = self.document(new)?;
        if self.claims.came_too_late() {
            self.anchors.clear();
            written = self.document(new)?;
        }
        Some(literal::close_scalars(written))
    }

    /// A whole new document, in the manner of this one.
    pub fn print(mut self, value: &'a Value) -> String {
        let root = &self.spans.root;
        if root.is_flow() || !is_filled(value) {
            let spans_lines = self.text[root.start..root.end].contains('\n');
            let setting = FlowContext {
                margin: spans_lines.then(String::new),
                ..self.block_setting()
            };
            return self.fresh_inline(value, None, &setting) + self.style.newline;
        }
        let mut out = String::new();
        self.fresh_block(value, 0, Some(root), &mut out);
        literal::close_scalars(out)
    }

    fn document(&mut self, new: &'a Value) -> Option<String> {
        let text = self.text;
        let root = &self.spans.root;
        if root.is_block_collection() && root.holds_same_kind(new) && is_filled(new) {
            let first = root.entries.first()?.start;
            let from = line_start(text, first);
            let mut out = String::with_capacity(2 * text.len());
            out.push_str(&text[..from]);
            let end = self.block(root, self.old, new, from, &mut out);
            return Some(out + &text[end..]);
        }
        let body = self
            .inline(root, self.old, new, &self.block_setting())
            .filter(|_| root.is_flow())?;
        Some([&text[..root.start], &body, &text[root.end..]].concat())
    }

    pub(super) fn block_setting(&self) -> FlowContext {
        FlowContext {
            in_flow: false,
            quotes_all: self.style.is_json,
            margin: None,
            padded: false,
        }
    }

    pub(super) fn align(&self, node: &'a Node, old: &'a Value, new: &'a Value) -> Vec<Op<'a>> {
        let merged = |entry: &'a Entry| {
            self.alias_value(&entry.value)
                .filter(|now| now.is_object())
                .or(entry.hidden.as_deref())
                .unwrap_or(old)
        };
        Aligner {
            root: &self.spans.root,
            position: self.position,
            merged: &merged,
        }
        .align(node, old, new)
    }

    pub(super) fn below<T>(&mut self, step: StepRef<'a>, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.position;
        self.position = outer.below(step);
        let written = write(self);
        self.position = outer;
        written
    }

    pub(super) fn alias_value(&self, node: &Node) -> Option<&'a Value> {
        let name = self
            .text
            .get(node.start + 1..node.end)
            .filter(|_| matches!(node.shape, Shape::Alias))?;
        self.anchors.get(name).copied()
    }

    pub(super) fn define_anchor(&mut self, node: &Node, value: &'a Value) {
        if let Some(name) = node.anchor.clone() {
            self.anchors.insert(&self.text[name], value);
        }
    }

    /// The node's `&anchor`, with a space after it.
    pub(super) fn anchor_prefix(&self, node: &Node) -> String {
        node.anchor
            .clone()
            .map(|name| format!("&{} ", &self.text[name]))
            .unwrap_or_default()
    }

    /// New text for exactly the node's span, if the value can be written there with no block structure.
    pub(super) fn inline(
        &mut self,
        node: &'a Node,
        old: &'a Value,
        new: &'a Value,
        setting: &FlowContext,
    ) -> Option<String> {
        let as_written = &self.text[node.start..node.end];
        let holds_links = matches!(node.shape, Shape::Alias) || (node.linked && !node.entries.is_empty());
        let written = match node.shape {
            Shape::Alias if self.alias_value(node) == Some(new) => as_written.to_owned(),
            _ if !holds_links && same(old, new) => as_written.to_owned(),
            _ if self.stays_flow(node, new) => self.flow(node, old, new, setting),
            Shape::Block { .. } => literal::edit(self.text, node, old, new, self.style.newline)?,
            _ if node.is_block_collection() || !self.spans.comments_in(node.start..node.end).is_empty() => return None,
            _ if !setting.in_flow && (is_filled(new) || literal::suits(new, node)) => return None,
            _ => {
                let space = if node.start == node.end { " " } else { "" };
                let like = Some(node).filter(|_| old.is_string());
                format!(
                    "{space}{}{}",
                    self.anchor_prefix(node),
                    self.fresh_inline(new, like, setting)
                )
            }
        };
        self.define_anchor(node, new);
        Some(written)
    }

    /// An empty `{}` or `[]` in a block is no sign of a taste for flow style, so it fills as a block.
    fn stays_flow(&self, node: &Node, new: &Value) -> bool {
        let opener = self.text.as_bytes().get(next_token(self.text, node.properties_end));
        let has_brackets =
            matches!(opener, Some(b'[' | b'{')) && node.entries.first().is_none_or(|e| e.start > node.start);
        node.is_flow()
            && node.holds_same_kind(new)
            && has_brackets
            && (!node.entries.is_empty() || !self.spans.comments_in(node.start..node.end).is_empty())
    }

    /// The entry up to and including its colon or dash, under the key it has now.
    pub(super) fn entry_head(&self, entry: &Entry, setting: &FlowContext) -> Cow<'a, str> {
        match self.position.key() {
            Some(key) if key != entry.key => {
                let quoting = quoting_at(self.text, entry.start);
                (emit::string(key, quoting, setting.in_flow) + &self.text[entry.key_end..entry.mark]).into()
            }
            _ => self.text[entry.start..entry.mark].into(),
        }
    }

    pub(super) fn key(&self, key: &str, setting: &FlowContext) -> String {
        emit::string(
            key,
            if setting.quotes_all {
                Quoting::Double
            } else {
                Quoting::Plain
            },
            setting.in_flow,
        )
    }
}

/// Removes these characters where they open the text that was written from `start` on.
pub(super) fn trim_from(out: &mut String, start: usize, characters: &[char]) {
    let end = out.len() - out[start..].trim_start_matches(characters).len();
    out.drain(start..end);
}

pub(super) fn is_filled(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|items| !items.is_empty())
}
