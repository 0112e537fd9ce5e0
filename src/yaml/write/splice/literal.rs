//! `|` scalars: printing them, editing their lines, and keeping what follows out of them.

use std::collections::HashMap;

use serde_json::Value;

use crate::yaml::scalar::needs_escape;
use crate::yaml::text::{indentation, is_blank, is_comment, next_line, next_token, spaces};
use crate::yaml::tree::{Node, Quoting, Shape};

/// Marks the end of a block scalar while a document is put together. No valid document holds this character.
const SEAL: char = '\0';

fn can_hold(text: &str) -> bool {
    let first_line = text.split('\n').next().unwrap_or_default();
    !first_line.is_empty()
        && !first_line.starts_with([' ', '\t'])
        && !text.chars().any(|c| needs_escape(c) && !matches!(c, '\n' | '\t'))
}

fn is_printable(text: &str) -> bool {
    let ends_in_blank_line = text
        .strip_suffix('\n')
        .unwrap_or(text)
        .rsplit('\n')
        .next()
        .is_some_and(is_blank);
    text.contains('\n') && can_hold(text) && !ends_in_blank_line
}

/// Whether the value should replace this node as a literal. Text that was in double quotes stays in them.
pub fn suits(value: &Value, node: &Node) -> bool {
    value.as_str().is_some_and(is_printable) && !matches!(node.shape, Shape::Scalar(Quoting::Double))
}

/// A string of several lines as a header and its content.
pub fn print(value: &Value, column: usize, newline: &str) -> Option<String> {
    let text = value.as_str().filter(|text| is_printable(text))?;
    let mut out = [if text.ends_with('\n') { "|" } else { "|-" }, newline].concat();
    for line in text.split_terminator('\n') {
        out.extend([&spaces(if line.is_empty() { 0 } else { column }), line, newline]);
    }
    Some(out + &seal_line(column, false))
}

/// Changes only the lines that differ, if the header still fits.
pub fn edit(text: &str, node: &Node, old: &Value, new: &Value, newline: &str) -> Option<String> {
    let (Shape::Block { indent, .. }, Some(old), Some(new)) = (&node.shape, old.as_str(), new.as_str()) else {
        return None;
    };
    let header = next_token(text, node.properties_end);
    let content = next_line(text, header);
    let old_lines = old.trim_end_matches('\n');
    let new_lines = new.trim_end_matches('\n');
    let ends_alike = old.len() - old_lines.len() == new.len() - new_lines.len();
    let ends_in_text = new_lines.rsplit('\n').next().is_some_and(|line| !is_blank(line));
    if !(text[header..].starts_with('|') && ends_alike && ends_in_text && can_hold(old) && can_hold(new)) {
        return None;
    }
    let mut written = text.get(content..node.end)?.split_inclusive('\n');
    let spellings: HashMap<&str, &str> = old_lines.split('\n').zip(written.by_ref()).collect();
    let mut out = text[node.start..content].to_owned();
    for line in new_lines.split('\n') {
        match spellings.get(line).filter(|spelling| spelling.ends_with('\n')) {
            Some(spelling) => out.push_str(spelling),
            None => out.extend([&spaces(if line.is_empty() { 0 } else { *indent }), line, newline]),
        }
    }
    // Blank lines that a `|+` keeps lie inside the node; otherwise the node ends before its last line break.
    if text[..node.end].ends_with('\n') || written.clone().next().is_some() {
        out.extend(written);
    } else {
        out.truncate(out.trim_end_matches(['\r', '\n']).len());
    }
    Some(out)
}

pub fn seal(node: &Node) -> Option<String> {
    match node.shape {
        Shape::Block {
            indent,
            keeps_blank_lines,
        } => Some(seal_line(indent, keeps_blank_lines)),
        _ => None,
    }
}

/// A line of its own, so that its column moves along when the scalar is indented anew.
fn seal_line(column: usize, keeps_blank_lines: bool) -> String {
    format!("{}{SEAL}{}\n", spaces(column), if keeps_blank_lines { "+" } else { "" })
}

/// Removes the seals. Blank lines and a comment that have come to follow a scalar must not become its content.
pub fn close_scalars(text: String) -> String {
    if !text.contains(SEAL) {
        return text;
    }
    let mut out = String::with_capacity(text.len());
    let mut open = None;
    for line in text.split_inclusive('\n') {
        let depth = indentation(line);
        match open {
            _ if line[depth..].starts_with(SEAL) => open = Some((depth, line.contains('+'))),
            Some((_, true)) if is_blank(line) => {}
            Some((column, false)) if is_blank(line) => {
                out.push_str(if depth > column {
                    line.trim_start_matches(' ')
                } else {
                    line
                });
            }
            Some((column, _)) if is_comment(line) && depth >= column => {
                out.extend([&spaces(column.saturating_sub(1)), &line[depth..]]);
                open = None;
            }
            _ => {
                out.push_str(line);
                open = None;
            }
        }
    }
    out
}
