//! Cuts a stream into documents as kubectl does: at `---` lines, and between JSON values.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::parsed::Syntax;
use crate::yaml::text::{count_lines, next_line};

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// Where the text that introduces the document starts: its `---` line, if it has one.
    pub start: usize,
    pub body: Range<usize>,
    /// The line that the body starts on, from 1.
    pub line: usize,
    /// One of several JSON values that follow each other with no `---`.
    pub in_json_sequence: bool,
    pub syntax: Syntax,
}

/// The pieces cover the whole text, in order.
pub fn split(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut body = 0;
    let mut line = 1;
    let after_newline = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
    for marker in text.starts_with("---").then_some(0).into_iter().chain(after_newline) {
        let end = next_line(text, marker);
        // As in kubectl, any Unicode white space may follow.
        let rest = text[marker + 3..end].trim_start();
        if rest.is_empty() || rest.starts_with('#') {
            if marker > 0 {
                push_body(&mut pieces, text, start, body..marker, line);
            }
            line += count_lines(&text[body..end]);
            start = marker;
            body = end;
        }
    }
    push_body(&mut pieces, text, start, body..text.len(), line);
    pieces
}

fn push_body(pieces: &mut Vec<Piece>, text: &str, mut start: usize, mut body: Range<usize>, mut line: usize) {
    let opens_stream = body.start == 0;
    let syntax = |body: &Range<usize>| {
        if opens_stream {
            Syntax::of_opening(&text[body.clone()])
        } else {
            Syntax::Yaml
        }
    };
    // Files joined by `cat` bring their byte-order marks along.
    if text[body.clone()].starts_with('\u{feff}') {
        body.start += '\u{feff}'.len_utf8();
    }
    let cuts = json_cuts(&text[body.clone()]);
    let offset = body.start;
    let in_json_sequence = !cuts.is_empty();
    for cut in cuts.into_iter().map(|cut| offset + cut) {
        pieces.push(Piece {
            start,
            syntax: syntax(&(body.start..cut)),
            body: body.start..cut,
            line,
            in_json_sequence,
        });
        line += count_lines(&text[body.start..cut]);
        start = cut;
        body.start = cut;
    }
    pieces.push(Piece {
        start,
        syntax: syntax(&body),
        body,
        line,
        in_json_sequence,
    });
}

/// Where each JSON value after the first starts. A broken one is left to the parser, which names its line.
fn json_cuts(text: &str) -> Vec<usize> {
    let mut cuts = Vec::new();
    if text.trim_start().starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        while let Some(Ok(_)) = values.next() {
            let rest = text[values.byte_offset()..].trim_start_matches([' ', '\t', '\r', '\n']);
            if !rest.starts_with('{') {
                break;
            }
            cuts.push(text.len() - rest.len());
        }
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies(text: &str) -> Vec<(&str, usize)> {
        split(text)
            .into_iter()
            .map(|piece| (&text[piece.body], piece.line))
            .collect()
    }

    #[test]
    fn cuts_only_at_separator_lines() {
        let text = "---\na: |\n  ---\n--- # two\r\n---x: 1\n---";
        assert_eq!(bodies(text), [("a: |\n  ---\n", 2), ("---x: 1\n", 5), ("", 6)]);
    }

    #[test]
    fn cuts_between_json_values() {
        assert_eq!(
            bodies("{\"a\":\"}{\"}{}\n{}"),
            [("{\"a\":\"}{\"}", 1), ("{}\n", 1), ("{}", 2)]
        );
    }
}
