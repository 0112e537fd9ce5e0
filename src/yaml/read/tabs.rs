//! Tabs at the start of a line. kubectl skips them inside brackets and after a plain scalar, and refuses the rest.

use std::ops::Range;

use super::diagnose::SyntaxError;
use crate::yaml::text::{column, is_blank, next_line, next_token, spaces};
use crate::yaml::tree::{Node, Quoting, Shape};

/// The white space that starts a line, if it holds a tab.
pub fn tabbed_indentation(text: &str, line: usize) -> Option<Range<usize>> {
    let length = text[line..].bytes().take_while(|byte| b" \t".contains(byte)).count();
    text[line..line + length].contains('\t').then_some(line..line + length)
}

fn tabbed_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    starts.filter_map(|start| tabbed_indentation(text, start))
}

struct ScalarSpan {
    span: Range<usize>,
    /// For a plain one: the least column at which a tab may stand on the lines after its first.
    least_tab_column: Option<usize>,
}

/// The parts of a document that decide what a tab means, in the order of the text.
#[derive(Default)]
struct TabContext {
    scalars: Vec<ScalarSpan>,
    /// The outermost `{...}` and `[...]`.
    flows: Vec<Range<usize>>,
    /// The first tab after a dash, or in the indentation of a block scalar's first line.
    misplaced: Option<usize>,
}

impl TabContext {
    fn of(text: &str, root: &Node) -> Self {
        let mut layout = Self::default();
        layout.add(text, root, 0);
        layout
    }

    /// `inner_column` is one past the column of the enclosing block's keys or dashes.
    fn add(&mut self, text: &str, node: &Node, mut inner_column: usize) {
        let span = node.start..node.end;
        match node.shape {
            Shape::Empty | Shape::Alias => {}
            Shape::Scalar(quoting) => {
                let least_tab_column = (quoting == Quoting::Plain).then_some(inner_column);
                self.scalars.push(ScalarSpan { span, least_tab_column });
            }
            Shape::Block { .. } => {
                let header = next_token(text, node.properties_end);
                let mut indicators = text[header..].chars().take_while(|c| "|>+-123456789".contains(*c));
                let states_indent = indicators.any(|c| c.is_ascii_digit());
                let content = text.get(next_line(text, header)..node.end).unwrap_or_default();
                let from_first_mark = content.trim_start_matches([' ', '\r', '\n']);
                if !states_indent && from_first_mark.starts_with('\t') {
                    self.misplaced.get_or_insert(node.end - from_first_mark.len());
                }
                self.scalars.push(ScalarSpan {
                    span,
                    least_tab_column: None,
                });
            }
            _ if node.is_flow() => {
                if self.flows.last().is_none_or(|outer| outer.end <= node.start) {
                    self.flows.push(span);
                }
            }
            _ => inner_column = node.entries.first().map_or(0, |first| column(text, first.start) + 1),
        }
        let has_dashes = node.is_list() && node.is_block_collection();
        for entry in &node.entries {
            if has_dashes && text[entry.mark..].trim_start_matches(' ').starts_with('\t') {
                self.misplaced.get_or_insert(entry.mark);
            }
            let is_bare_key = !node.is_list() && entry.mark == entry.key_end;
            if is_bare_key && !text[..entry.key_end].ends_with(['"', '\'']) {
                self.scalars.push(ScalarSpan {
                    span: entry.start..entry.key_end,
                    least_tab_column: Some(inner_column),
                });
            }
            self.add(text, &entry.value, inner_column);
        }
    }

    fn last_scalar_before(&self, at: usize) -> Option<&ScalarSpan> {
        self.scalars[..self.scalars.partition_point(|scalar| scalar.span.start < at)].last()
    }

    fn is_in_scalar(&self, at: usize) -> bool {
        self.last_scalar_before(at).is_some_and(|scalar| at < scalar.span.end)
    }

    fn is_in_flow(&self, at: usize) -> bool {
        self.flows[..self.flows.partition_point(|flow| flow.start < at)]
            .last()
            .is_some_and(|flow| at < flow.end)
    }
}

/// The first tab that kubectl would refuse. With `only_before_tokens`, those on blank and comment lines pass.
pub fn misplaced_tab(text: &str, root: &Node, only_before_tokens: bool) -> Option<SyntaxError> {
    let layout = TabContext::of(text, root);
    // The white space up to here is known to follow a plain scalar directly, so none is scanned twice.
    let mut scanned = 0;
    for indent in tabbed_lines(text) {
        let start = indent.start;
        let is_free = layout.is_in_scalar(start) || layout.is_in_flow(start);
        let has_token = indent.end < text.len() && !text[indent.end..].starts_with(['\r', '\n', '#']);
        let mut is_allowed = is_free || (only_before_tokens && !has_token);
        if !only_before_tokens
            && let Some(ScalarSpan {
                span,
                least_tab_column: Some(least),
            }) = layout.last_scalar_before(start)
            && is_blank(&text[span.end.max(scanned).min(start)..start])
        {
            scanned = start;
            is_allowed = text[indent].find('\t') >= Some(*least) && (is_free || !has_token);
        }
        if !is_allowed {
            return Some(SyntaxError::tab(start));
        }
    }
    layout.misplaced.map(SyntaxError::tab)
}

/// The text with spaces for the tabs that start a line outside any scalar, or None if it has no such tab.
pub fn without_tabs(text: &str, root: &Node) -> Option<String> {
    let layout = TabContext::of(text, root);
    let mut plain: Option<String> = None;
    for indent in tabbed_lines(text).filter(|indent| !layout.is_in_scalar(indent.start)) {
        plain
            .get_or_insert_with(|| text.to_owned())
            .replace_range(indent.clone(), &spaces(indent.len()));
    }
    plain
}
