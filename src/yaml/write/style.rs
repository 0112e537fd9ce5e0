//! How a document is laid out, so that new text can look the same.

use crate::yaml::read::json::is_json;
use crate::yaml::text::{column, next_token};
use crate::yaml::tree::{Node, Quoting, Shape};

#[derive(Clone, Debug)]
pub struct Style {
    pub newline: &'static str,
    /// Columns from a key to the keys of its map.
    pub indent: usize,
    /// Columns from a key to the dashes of its list.
    pub list_indent: usize,
    /// Columns from a dash to its item.
    pub dash_width: usize,
    /// One level of a flow collection that spans lines.
    pub flow_indent: String,
    pub is_json: bool,
    /// JSON with no spaces after colons and commas.
    pub is_compact: bool,
}

#[derive(Default)]
struct Evidence {
    indent: Option<usize>,
    list_indent: Option<usize>,
    dash_width: Option<usize>,
}

impl Style {
    /// Whether the text has a map indented below its key, so that `indent` is no guess.
    pub fn shows_indent(text: &str, root: &Node) -> bool {
        let mut evidence = Evidence::default();
        evidence.gather(text, root);
        evidence.indent.is_some()
    }

    pub fn of(text: &str, root: &Node, newline: &'static str) -> Self {
        let mut evidence = Evidence::default();
        evidence.gather(text, root);
        let indent = evidence.indent.filter(|&width| width > 0).unwrap_or(2);
        let first = root.entries.first().filter(|_| root.is_flow());
        let first_line = first.and_then(|entry| text[root.start..entry.start].rsplit_once('\n'));
        Self {
            newline,
            indent,
            list_indent: evidence.list_indent.unwrap_or(0),
            dash_width: evidence.dash_width.unwrap_or(2),
            flow_indent: first_line.map_or_else(|| " ".repeat(indent), |(_, lead)| lead.to_owned()),
            is_json: root.is_flow() && is_json(text),
            is_compact: first.is_some_and(|entry| entry.mark == entry.value.start && !entry.irregular),
        }
    }
}

impl Evidence {
    fn gather(&mut self, text: &str, node: &Node) {
        for entry in node
            .entries
            .iter()
            .filter(|entry| node.is_block_collection() && !entry.irregular)
        {
            if self.indent.is_some() && self.list_indent.is_some() && self.dash_width.is_some() {
                return;
            }
            let child = &entry.value;
            let offset = |at: usize| column(text, at).saturating_sub(column(text, entry.start));
            if node.is_list() {
                if !matches!(child.shape, Shape::Empty) && !text[entry.mark..child.start].contains('\n') {
                    self.dash_width.get_or_insert(child.start - entry.start);
                }
            } else if let Some(first) = child.entries.first().filter(|_| child.is_block_collection()) {
                let width = if child.is_list() {
                    &mut self.list_indent
                } else {
                    &mut self.indent
                };
                width.get_or_insert_with(|| offset(first.start));
            }
            self.gather(text, child);
        }
    }
}

/// The quotes that a token starts with.
pub fn quoting_at(text: &str, at: usize) -> Quoting {
    match text.as_bytes().get(next_token(text, at)) {
        Some(b'"') => Quoting::Double,
        Some(b'\'') => Quoting::Single,
        _ => Quoting::Plain,
    }
}
