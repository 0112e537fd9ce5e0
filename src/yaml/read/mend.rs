//! Closes the gap between the parser's grammar and kubectl's, in both directions.

use std::borrow::Cow;

use granit_parser::{ErrorKind, ScanError};

use super::diagnose::{SyntaxError, offset};
use super::tabs::tabbed_indentation;
use crate::yaml::text::{line_end, line_start, next_line, spaces};

/// Rewrites a form that people type and kubectl reads but the parser refuses, keeping every offset.
pub fn respell(text: &str, error: &ScanError) -> Option<String> {
    let at = offset(text, error);
    let mut mended = Cow::Borrowed(text);
    match error.kind() {
        ErrorKind::CommentNotSeparated if text[at..].starts_with('#') => {
            let end = line_end(text, at);
            mended.to_mut().replace_range(at..end, &spaces(end - at));
        }
        // Tab-indented JSON inside a block. `misplaced_tab` refuses the tabs that turn out to be outside it.
        ErrorKind::TabInBlockIndentation | ErrorKind::TabInPlainScalar | ErrorKind::TabInIndentation => {
            let first = if text[line_start(text, at)..].trim_start_matches(' ').starts_with('\t') {
                line_start(text, at)
            } else {
                next_line(text, at)
            };
            let mut start = first;
            while let Some(indent) = tabbed_indentation(text, start) {
                mended.to_mut().replace_range(indent.clone(), &spaces(indent.len()));
                start = next_line(text, start);
            }
            if start == first || !text[..first].contains(['[', '{']) {
                return None;
            }
        }
        _ => return None,
    }
    Some(mended.into_owned())
}

/// The first character that kubectl's reader refuses anywhere in a document.
pub fn control_character(text: &str) -> Option<SyntaxError> {
    let is_suspect =
        |byte: u8| (byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')) || matches!(byte, 0x7f | 0xc2 | 0xef);
    if !text.bytes().fold(false, |found, byte| found | is_suspect(byte)) {
        return None;
    }
    let is_refused = |c: char| {
        (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.char_indices()
        .find(|&(_, c)| is_refused(c))
        .map(|(at, c)| SyntaxError::control_character(at, c))
}
