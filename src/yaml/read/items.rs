//! Cuts the `items` of a List or ResourceList apart, so that each can be read and written as a document is.
//!
//! The cut looks only at the layout. It is right if the shell and every item then parse by themselves: a cut
//! through a string or a bracket leaves one of them broken, and so does an alias that reaches across.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use super::budget::AliasBudget;
use super::json::JsonScanner;
use super::parse::parse_within;
use super::parsed::{Detail, Syntax};
use crate::yaml::breaks::find_odd;
use crate::yaml::text::{indentation, is_blank, is_comment, next_line};

const BLOCK_OPENING: &str = "items:\n";

pub struct Items {
    /// In YAML, from the line of an item's dash to that of the next. In JSON, the item itself. Never empty.
    pub ranges: Vec<Range<usize>>,
    /// Where the key `items` starts.
    key: usize,
    /// What goes before and after a run of items to make a document of it.
    pub opening: String,
    pub closing: &'static str,
}

impl Items {
    /// None if the document has no `items`, or they are laid out in another way.
    pub fn cut(text: &str, syntax: Syntax) -> Option<Self> {
        match syntax {
            Syntax::Yaml => Self::of_block(text),
            Syntax::Json => Self::of_json(text),
            Syntax::Config => None,
        }
    }

    fn of_block(text: &str) -> Option<Self> {
        static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\nitems:"));
        let after_line = || Some(KEY.find(text.as_bytes())? + 1);
        let key = if text.starts_with("items:") { 0 } else { after_line()? };
        let mut at = next_line(text, key);
        let beside = &text[key + "items:".len()..at];
        if !(is_blank(beside) || is_comment(beside)) || find_odd(text).is_some() {
            return None;
        }
        let mut starts = Vec::new();
        let mut dash_column = None;
        while at < text.len() {
            let end = next_line(text, at);
            let column = indentation(&text[at..end]);
            match text.as_bytes()[at + column..end] {
                [] | [b'#' | b'\r' | b'\n', ..] => {}
                _ if dash_column.is_some_and(|dash| column > dash) => {}
                [b'-', b' ' | b'\r' | b'\n', ..] if *dash_column.get_or_insert(column) == column => starts.push(at),
                [first, ..] if column == 0 && first != b'\t' => break,
                _ => return None,
            }
            at = end;
        }
        let ends = starts.get(1..)?.iter().copied().chain([at]);
        let ranges = starts.iter().zip(ends).map(|(&start, end)| start..end).collect();
        Some(Self {
            ranges,
            key,
            opening: BLOCK_OPENING.to_owned(),
            closing: "",
        })
    }

    fn of_json(text: &str) -> Option<Self> {
        memchr::memmem::find(text.as_bytes(), b"\"items\"")?;
        let (key, ranges) = JsonScanner::new(text)?.items_of("items")?;
        // The writer lays out new items like the first.
        let (_, lead) = text[..ranges.first()?.start].rsplit_once('[')?;
        Some(Self {
            ranges,
            key,
            opening: format!("{{\"items\":[{lead}"),
            closing: "]}",
        })
    }

    /// From the first item's start to the last one's end.
    pub fn span(&self) -> Range<usize> {
        self.span_of(0..self.ranges.len())
    }

    pub fn span_of(&self, items: Range<usize>) -> Range<usize> {
        self.ranges[items.start].start..self.ranges[items.end - 1].end
    }

    /// A document that has these items and nothing else. They stand as deep in it as in the list.
    pub fn alone(&self, items: &str) -> String {
        [&self.opening, items, self.closing].concat()
    }

    /// The list with these items in place of its own.
    pub fn with(&self, text: &str, items: &str) -> String {
        let span = self.span();
        [&text[..span.start], items, &text[span.end..]].concat()
    }

    /// The list's value with no items. None if what was taken for its items is something else, or may be aliased.
    pub fn shell(&self, text: &str, syntax: Syntax, budget: &AliasBudget) -> Option<Value> {
        let shell = parse_within(&self.with(text, ""), syntax, Detail::Spans, budget).ok()?;
        let root = &shell.spans.root;
        let mut keys = root.entries.iter().filter(|entry| entry.key == "items");
        let is_the_key = keys.next()?.start == self.key && keys.next().is_none();
        let has_merge = root.entries.iter().any(|entry| entry.is_merge);
        if !is_the_key || has_merge || root.linked || root.is_flow() != (syntax == Syntax::Json) {
            return None;
        }
        let mut value = shell.value;
        let items = value.get_mut("items")?;
        let is_empty = if syntax == Syntax::Json {
            items.as_array()?.is_empty()
        } else {
            root.field("items")?.value.is_absent()
        };
        *items = Value::Array(Vec::new());
        is_empty.then_some(value)
    }
}

/// The only item of a document made by [`Items::alone`].
pub fn only_item(mut alone: Value) -> Option<Value> {
    let items = alone.get_mut("items")?.as_array_mut()?;
    if items.len() == 1 { items.pop() } else { None }
}

/// The value of an item of a block list that has been read before, so that it cannot fail.
pub fn reread_block_item(item: &str) -> Value {
    only_item(super::parse::reread(&[BLOCK_OPENING, item].concat(), Syntax::Yaml)).unwrap_or_default()
}
