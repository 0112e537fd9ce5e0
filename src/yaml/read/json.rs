//! JSON, which kubectl reads by JSON's own rules at the start of a stream, and as YAML anywhere else.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::events::{Event, Events, ReadFailure, Token};
use super::sink::{Scalar, Sink};
use crate::yaml::scalar::{double_quoted, needs_escape};
use crate::yaml::tree::Quoting;

/// In YAML a key and its colon must fit in this many characters of one line, unless a `?` goes before them.
const LONGEST_SIMPLE_KEY: usize = 1024;
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Gives the events of a text that serde_json has found to be valid, with the spans that serde_json lacks.
pub struct JsonScanner<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> JsonScanner<'t> {
    pub fn new(text: &'t str) -> Option<Self> {
        is_json(text).then_some(Self { text, at: 0 })
    }

    /// Gives the whole text to the sink.
    pub fn scan<S: Sink<'t>>(mut self, mut sink: S) -> Option<S> {
        loop {
            match self.token() {
                (Token::Open { is_list, flow }, span) => sink.open(is_list, flow, span)?,
                (Token::Scalar { content, quoting }, span) if self.is_at_colon() => {
                    sink.key(Scalar { content, quoting, span })?
                }
                (Token::Scalar { content, quoting }, span) => sink.scalar(Scalar { content, quoting, span })?,
                (Token::Close, _) => sink.close()?,
                (Token::End | Token::Alias(_), _) => return Some(sink),
            }
        }
    }

    /// Where this key of the outermost map starts, and the items of the list that it holds.
    pub fn items_of(mut self, key: &str) -> Option<(usize, Vec<Range<usize>>)> {
        let (Token::Open { is_list: false, .. }, _) = self.token() else {
            return None;
        };
        let key = loop {
            match self.token() {
                (Token::Scalar { content, .. }, span) if content == key => break span.start,
                (Token::Scalar { .. }, _) => self.pass_value()?,
                _ => return None,
            };
        };
        let (Token::Open { is_list: true, .. }, _) = self.token() else {
            return None;
        };
        Some((key, std::iter::from_fn(|| self.pass_value()).collect()))
    }

    /// None at the end of a collection.
    fn pass_value(&mut self) -> Option<Range<usize>> {
        let mut start = None;
        let mut depth = 0usize;
        loop {
            let (token, span) = self.token();
            let start = *start.get_or_insert(span.start);
            match token {
                Token::Open { .. } => depth += 1,
                Token::Close => depth = depth.checked_sub(1)?,
                Token::End => return None,
                _ => {}
            }
            if depth == 0 {
                return Some(start..span.end);
            }
        }
    }

    fn is_at_colon(&self) -> bool {
        self.text.as_bytes()[self.at..].trim_ascii_start().starts_with(b":")
    }

    #[inline]
    fn token(&mut self) -> (Token<'t>, Range<usize>) {
        let is_between_tokens = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b':');
        let start = self.at + self.text[self.at..].bytes().take_while(is_between_tokens).count();
        let rest = &self.text[start..];
        let (token, length) = match rest.as_bytes().first() {
            None => (Token::End, 0),
            Some(open @ (b'{' | b'[')) => (
                Token::Open {
                    is_list: *open == b'[',
                    flow: true,
                },
                1,
            ),
            Some(b'}' | b']') => (Token::Close, 1),
            Some(b'"') => {
                let quoted = &rest[..quoted_length(rest)];
                (
                    Token::Scalar {
                        content: unquoted(quoted),
                        quoting: Some(Quoting::Double),
                    },
                    quoted.len(),
                )
            }
            Some(_) => {
                let word = rest
                    .split([' ', '\t', '\r', '\n', ',', ']', '}'])
                    .next()
                    .unwrap_or_default();
                (
                    Token::Scalar {
                        content: word.into(),
                        quoting: Some(Quoting::Plain),
                    },
                    word.len(),
                )
            }
        };
        self.at = start + length;
        (token, start..self.at)
    }
}

impl<'t> Events<'t> for JsonScanner<'t> {
    fn next(&mut self) -> Result<Event<'t>, ReadFailure> {
        let (token, span) = self.token();
        Ok(Event {
            token,
            span,
            properties: None,
        })
    }
}

/// The length of the string that opens the text, with its quotes of either kind.
pub fn quoted_length(text: &str) -> usize {
    let quote = text.bytes().next();
    let mut is_escaped = true;
    let is_closing = |byte: u8| {
        let is_closing = Some(byte) == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_closing
    };
    text.bytes().position(is_closing).map_or(text.len(), |close| close + 1)
}

/// Go reads half of a surrogate pair as U+FFFD, where serde_json refuses it.
fn unquoted(quoted: &str) -> Cow<'_, str> {
    let inside = &quoted[1..quoted.len() - 1];
    if !inside.contains('\\') {
        return inside.into();
    }
    let mut units: Vec<u16> = Vec::with_capacity(inside.len());
    let mut rest = inside;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, length) = match escape.as_bytes()[0] {
            b'u' => (u16::from_str_radix(&escape[1..5], 16).unwrap_or_default(), 5),
            b'b' => (0x08, 1),
            b'f' => (0x0c, 1),
            b'n' => (0x0a, 1),
            b'r' => (0x0d, 1),
            b't' => (0x09, 1),
            itself => (itself.into(), 1),
        };
        units.push(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units).into()
}

/// An escape that JSON has and kubectl's YAML lacks: `\/`, or half of a surrogate pair.
pub fn json_only_escape(quoted: &str) -> Option<usize> {
    let mut from = 0;
    while let Some(at) = quoted.get(from..)?.find('\\').map(|found| from + found) {
        match quoted.as_bytes()[at + 1..] {
            [b'/', ..] | [b'u', b'd' | b'D', b'8' | b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => return Some(at),
            _ => from = at + 2,
        }
    }
    None
}

/// JSON that goes into a YAML stream, with the least changes that keep its meaning there.
pub fn as_yaml(json: &str) -> String {
    let text = json.trim_matches(SPACE);
    let (before, after) = json.split_once(text).unwrap_or_default();
    let mut out = before.replace('\t', " ");
    let mut copied = 0;
    let mut scanner = JsonScanner { text, at: 0 };
    while scanner.at < text.len() {
        let (
            Token::Scalar {
                content,
                quoting: Some(Quoting::Double),
            },
            span,
        ) = scanner.token()
        else {
            continue;
        };
        let mut string = Cow::Borrowed(&text[span.clone()]);
        if json_only_escape(&string).is_some() || string.contains(needs_escape) {
            string = double_quoted(&content).into();
        }
        out.push_str(&text[copied..span.start]);
        let rest = &text[span.end..];
        let gap = &rest[..rest.len() - rest.trim_start_matches(SPACE).len()];
        let is_key = rest[gap.len()..].starts_with(':');
        if is_key && (gap.contains(['\r', '\n']) || string.chars().count() + gap.len() > LONGEST_SIMPLE_KEY) {
            out.push_str("? ");
        }
        out.push_str(&string);
        copied = span.end;
    }
    out + &text[copied..] + &after.replace('\t', " ")
}
