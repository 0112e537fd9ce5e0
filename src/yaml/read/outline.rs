//! The value and spans of a plain YAML document, made as it is scanned.

use std::ops::Range;

use super::parsed::{Parsed, Syntax};
use super::plain;
use super::sink::{Scalar, Sink};
use super::skim::{Builder, WantedFields};
use crate::yaml::tree::{Entry, Node, Shape, Spans};

/// None if the document is not plain, or has a `|` scalar, whose span takes the composer to find.
pub fn outline(text: &str, syntax: Syntax) -> Option<Parsed> {
    if syntax == Syntax::Json {
        return None;
    }
    let outliner = Outliner {
        text,
        values: Builder::new(&WantedFields::All),
        open: Vec::with_capacity(16),
        entries: Vec::with_capacity(32),
        at: 0,
        spans: Spans::default(),
    };
    let outliner = plain::scan(text, syntax, outliner)?;
    Some(Parsed {
        value: outliner.values.finish(),
        remarks: Vec::new(),
        spans: outliner.spans,
        syntax,
    })
}

struct Outliner<'t> {
    text: &'t str,
    values: Builder,
    /// The collections now open, each with the position of its first entry in `entries`.
    open: Vec<(Node, usize)>,
    entries: Vec<Entry>,
    /// The end of the last token.
    at: usize,
    spans: Spans,
}

impl Outliner<'_> {
    /// Makes the node the value of the last key or dash, or else an item or the root.
    fn place(&mut self, node: Node) -> Option<()> {
        match self.open.last().map(|(outer, _)| &outer.shape) {
            None => self.spans.root = node,
            Some(Shape::List { flow: true }) => {
                let start = node.start;
                self.entries.push(Entry {
                    start,
                    key_end: start,
                    mark: start,
                    value: node,
                    ..Entry::default()
                });
            }
            Some(_) => self.entries.last_mut()?.value = node,
        }
        Some(())
    }
}

impl<'t> Sink<'t> for Outliner<'t> {
    fn open(&mut self, is_list: bool, flow: bool, span: Range<usize>) -> Option<()> {
        let shape = if is_list {
            Shape::List { flow }
        } else {
            Shape::Map { flow }
        };
        let node = Node {
            start: span.start,
            properties_end: span.start,
            shape,
            ..Node::default()
        };
        self.open.push((node, self.entries.len()));
        self.at = span.end;
        self.values.open(is_list, flow, span)
    }

    fn dash(&mut self, start: usize) {
        self.at = start + 1;
        self.entries.push(Entry {
            start,
            key_end: self.at,
            mark: self.at,
            ..Entry::default()
        });
    }

    fn key(&mut self, key: Scalar<'t>) -> Option<()> {
        let Range { start, end } = key.span;
        self.at = end + 1;
        self.entries.push(Entry {
            start,
            key: key.content.as_ref().into(),
            key_end: end,
            mark: self.at,
            ..Entry::default()
        });
        self.values.key(key)
    }

    fn scalar(&mut self, scalar: Scalar<'t>) -> Option<()> {
        let is_absent = scalar.span.is_empty();
        let shape = if is_absent {
            Shape::Empty
        } else {
            Shape::Scalar(scalar.quoting?)
        };
        let Range { start, end } = if is_absent {
            self.at..self.at
        } else {
            scalar.span.clone()
        };
        self.at = end;
        self.place(Node {
            start,
            properties_end: start,
            end,
            shape,
            ..Node::default()
        })?;
        self.values.scalar(scalar)
    }

    fn close(&mut self) -> Option<()> {
        let (mut node, first) = self.open.pop()?;
        if node.is_flow() {
            self.at += self.text[self.at..].find([']', '}'])? + 1;
        } else {
            node.start = self.entries.get(first)?.start;
            node.properties_end = node.start;
        }
        node.end = self.at;
        node.entries = self.entries.drain(first..).collect();
        self.place(node)?;
        self.values.close()
    }

    fn comment(&mut self, span: Range<usize>) {
        self.spans.comments.push(span);
    }
}
