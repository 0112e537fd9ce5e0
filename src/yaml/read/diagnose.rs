//! Turns a parser's complaint into the likely cause and the way out.

use granit_parser::{ErrorKind, ScanError};

use crate::yaml::breaks::find_odd;
use crate::yaml::scalar::{is_odd_space, is_typographic_quote};
use crate::yaml::text::{is_comment, line_end, line_start};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Syntax,
    Template,
    Limit,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// A byte offset into the document.
    pub at: usize,
    pub cause: Cause,
    pub message: String,
    pub help: &'static str,
}

impl SyntaxError {
    pub(super) fn new(at: usize, message: impl Into<String>, help: &'static str) -> Self {
        Self {
            at,
            cause: Cause::Syntax,
            message: message.into(),
            help,
        }
    }

    pub(super) fn limit(at: usize, message: &str, help: &'static str) -> Self {
        Self {
            cause: Cause::Limit,
            ..Self::new(at, message, help)
        }
    }

    pub(super) fn too_deep(at: usize) -> Self {
        Self::limit(at, "nesting goes deeper than the limit of 256", "flatten the document")
    }

    pub(super) fn too_many_aliases(at: usize) -> Self {
        let message = "anchors and aliases expand to more than the limit of four million nodes in one run";
        Self::limit(
            at,
            message,
            "use fewer or smaller aliases, or run lbfix on one part at a time",
        )
    }

    pub(super) fn template(at: usize) -> Self {
        let help = "for a chart, give its folder and --render, or run `helm template RELEASE CHART | lbfix`; \
                    if the braces are data, quote the value";
        Self {
            cause: Cause::Template,
            ..Self::new(at, "this is an unrendered template, not a manifest", help)
        }
    }

    pub(super) fn tab(at: usize) -> Self {
        Self::new(
            at,
            "a tab is used as indentation, which YAML does not allow",
            "indent with spaces",
        )
    }

    pub(super) fn odd_space(at: usize) -> Self {
        let message = "a non-breaking space stands where YAML needs a plain one; it was probably pasted from a page";
        Self::new(at, message, "retype the spaces on this line")
    }

    pub(super) fn typographic_quote(at: usize) -> Self {
        let message = "typographic quotes are not quotes to YAML; they were probably pasted from a page";
        Self::new(at, message, "retype them as \" or '")
    }

    /// An editor shows most odd line breaks as nothing, so one just before the error is its likely cause.
    pub(super) fn or_odd_break(self, text: &str) -> Self {
        let at = text.floor_char_boundary(self.at);
        let start = line_start(text, at);
        let Some(found) = find_odd(&text[start..at]).filter(|_| self.cause == Cause::Syntax) else {
            return self;
        };
        let character = text[start + found..].chars().next().map_or(0, u32::from);
        let message =
            format!("kubectl takes U+{character:04X} for a line break, and cannot read what follows as a line");
        Self::new(
            start + found,
            message,
            "remove the character, or put a line feed in its place",
        )
    }

    pub(super) fn control_character(at: usize, character: char) -> Self {
        let message = format!(
            "the control character U+{:04X} is not allowed in YAML",
            u32::from(character)
        );
        Self::new(at, message, "remove it, or write it as an escape inside double quotes")
    }
}

pub fn offset(text: &str, error: &ScanError) -> usize {
    text.floor_char_boundary(error.marker().byte_offset().unwrap_or(text.len()))
}

pub fn explain(text: &str, error: &ScanError) -> SyntaxError {
    let at = offset(text, error);
    let line = &text[line_start(text, at)..line_end(text, at)];
    let help = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return SyntaxError::too_deep(at),
        ErrorKind::TabInBlockIndentation | ErrorKind::TabInIndentation | ErrorKind::TabInPlainScalar => {
            return SyntaxError::tab(at);
        }
        _ if line.trim_start_matches(' ').starts_with('\t') => return SyntaxError::tab(at),
        _ if line.starts_with('%') => "remove the directive: kubectl does not accept one",
        _ if line.starts_with("<<<<<<<") || text.contains("\n<<<<<<< ") => "resolve the merge conflict in this file",
        ErrorKind::UnknownAnchor if line.contains("*.") => "quote a wildcard host: unquoted, `*` starts an alias",
        ErrorKind::UnknownAnchor => "define the anchor earlier in the same document; it cannot cross a `---`",
        ErrorKind::UnknownQuotedScalarEscape => "use single quotes, or double the backslash; `'` needs none before it",
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => "quote the dash",
        ErrorKind::CommentNotSeparated => "put a space before the `#`",
        ErrorKind::UnclosedQuotedScalar => "close the quote that opens here",
        ErrorKind::UnclosedFlowCollection { .. } => "close the bracket that opens here",
        ErrorKind::MappingValueNotAllowed => "quote a value that holds `: `, or line this key up with its siblings",
        ErrorKind::SimpleKeyExpected if line.trim_start().starts_with('*') => "put a space between alias and colon",
        ErrorKind::SimpleKeyExpected if line.starts_with(['|', '>']) => "move the `|` or `>` up to its key's line",
        ErrorKind::UnexpectedCharacter { .. } | ErrorKind::MissingAnchorOrAliasName => "quote the value",
        _ => "check the indentation and the quotes on this line and the one above",
    };
    likelier_cause(text, at).unwrap_or_else(|| SyntaxError::new(at, format!("invalid YAML: {}", error.info()), help))
}

/// A template or a pasted character derails the parser, often a line or two before it notices.
fn likelier_cause(text: &str, at: usize) -> Option<SyntaxError> {
    let mut start = line_start(text, at);
    for _ in 0..3 {
        let line = &text[start..line_end(text, start)];
        if !is_comment(line) {
            if let Some((message, help)) = foreign_line(line) {
                return Some(SyntaxError::new(start, message, help));
            }
            if let Some(found) = template_action(line) {
                return Some(SyntaxError::template(start + found));
            }
            if let Some(found) = misplaced_odd_space(line) {
                return Some(SyntaxError::odd_space(start + found));
            }
            if let Some(found) = line.find(is_typographic_quote).filter(|&found| !is_quoted(line, found)) {
                return Some(SyntaxError::typographic_quote(start + found));
            }
        }
        start = line_start(text, start.checked_sub(1)?);
    }
    None
}

fn foreign_line(line: &str) -> Option<(&'static str, &'static str)> {
    match line.trim_start_matches([' ', '\t']) {
        rest if rest.starts_with('\u{feff}') => Some((
            "a byte-order mark stands in the middle of the stream, as when files are joined with `cat`",
            "name the files as arguments, or save them without the mark",
        )),
        rest if rest.starts_with("```") => {
            Some(("a Markdown fence was pasted along with the YAML", "remove this line"))
        }
        rest if rest.starts_with("//") || rest.starts_with("/*") => Some((
            "neither JSON nor YAML has this kind of comment",
            "remove it; in YAML a comment starts with `#`",
        )),
        _ => None,
    }
}

fn template_action(line: &str) -> Option<usize> {
    let found = line.find("{{").or_else(|| line.find("{%"))?;
    // Quotes inside an action end the YAML string around it: "{{ include "name" . }}".
    let action = line[found..].split("}}").next().unwrap_or_default();
    (!is_quoted(line, found) || action.contains('"')).then_some(found)
}

fn is_quoted(line: &str, at: usize) -> bool {
    ['"', '\'']
        .iter()
        .any(|&quote| line[..at].matches(quote).count() % 2 == 1)
}

/// An odd space at the start of the text, or after the dash or colon that needs a real one.
pub fn misplaced_odd_space(text: &str) -> Option<usize> {
    let content = text.len() - text.trim_start_matches([' ', '-']).len();
    text.match_indices(is_odd_space)
        .map(|(at, _)| at)
        .find(|&at| at == content || text[..at].ends_with(':'))
}
