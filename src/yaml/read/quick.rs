//! A scanner for the plain YAML that most manifests keep to, several times as fast as the full parser: block maps and
//! lists, one-line scalars and flow collections, and simple `|` scalars. It judges nothing. On anything else it gives
//! up, and the full parser reads the document from the start. Tests and the fuzzer require the two to agree.

use std::collections::VecDeque;
use std::ops::Range;

use super::diagnose::SyntaxError;
use super::events::{Event, Events, MAX_DEPTH, ReadFailure, Token};
use super::mend::control_character;
use super::runs;
use super::sink::{Scalar, Sink};
use crate::yaml::breaks::find_odd;
use crate::yaml::text::{indentation, line_end, next_line};
use crate::yaml::tree::Quoting;

/// Far below the full parser's limits, so that it alone decides on those.
const LONGEST_KEY: usize = 512;
const DEEPEST_FLOW: usize = 16;

#[derive(Clone, Copy)]
struct Block {
    column: usize,
    is_list: bool,
}

impl Block {
    /// A list may stand in the column of its key.
    fn is_inside(self, outer: Self) -> bool {
        self.column > outer.column || (self.column == outer.column && self.is_list && !outer.is_list)
    }
}

pub struct QuickScanner<'t, S> {
    text: &'t str,
    at: usize,
    open: Vec<Block>,
    /// The last key or dash has no value yet.
    awaits_value: bool,
    sink: S,
}

/// Whether the text has no tab, byte-order mark, odd line break or control character.
fn has_plain_characters(text: &str) -> bool {
    // Beyond ASCII, all such characters start with one of three bytes.
    let is_usual = |byte: u8| ((byte >= b' ') | (byte == b'\n')) & !matches!(byte, 0x7f | 0xc2 | 0xe2 | 0xef);
    // A fold has no early exit, so the compiler takes many bytes at a step.
    if text.bytes().fold(true, |all, byte| all & is_usual(byte)) {
        return true;
    }
    memchr::memchr2(b'\t', 0xef, text.as_bytes()).is_none()
        && find_odd(text).is_none()
        && control_character(text).is_none()
}

impl<'t, S: Sink<'t>> QuickScanner<'t, S> {
    pub fn new(text: &'t str, sink: S) -> Option<Self> {
        has_plain_characters(text).then(|| Self {
            text,
            at: 0,
            open: Vec::with_capacity(16),
            awaits_value: false,
            sink,
        })
    }

    /// Gives the whole document to the sink.
    pub fn scan(mut self) -> Option<S> {
        while self.at < self.text.len() {
            self.line()?;
        }
        self.finish()?;
        Some(self.sink)
    }

    /// The end of the text reads as a line feed.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn is_indicator(&self, indicator: u8) -> bool {
        self.byte(self.at) == indicator && matches!(self.byte(self.at + 1), b' ' | b'\r' | b'\n')
    }

    fn rest(&self) -> &'t [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        self.at += runs::spaces(self.rest());
    }

    /// Passes the rest of the line if that is only spaces and a comment.
    #[inline(always)]
    fn ends_line(&mut self) -> bool {
        if self.byte(self.at) == b' ' {
            self.skip_spaces();
        }
        match self.byte(self.at) {
            b'\n' => self.at += 1,
            b'\r' => self.at += 2,
            b'#' if self.at == 0 || matches!(self.byte(self.at - 1), b' ' | b'\n') => self.pass_comment(),
            _ => return false,
        }
        true
    }

    fn pass_comment(&mut self) {
        let end = line_end(self.text, self.at);
        self.sink.comment(self.at..end);
        self.at = next_line(self.text, end);
    }

    #[inline(always)]
    fn supply_missing_value(&mut self) -> Option<()> {
        if std::mem::take(&mut self.awaits_value) {
            self.sink.scalar(Scalar {
                content: "".into(),
                quoting: Some(Quoting::Plain),
                span: 0..0,
            })?;
        }
        Some(())
    }

    fn finish(&mut self) -> Option<()> {
        self.supply_missing_value()?;
        while self.open.pop().is_some() {
            self.sink.close()?;
        }
        Some(())
    }

    fn line(&mut self) -> Option<()> {
        let start = self.at;
        if matches!(
            self.text.as_bytes()[start..],
            [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..]
        ) {
            return None;
        }
        let mut follows_dash = false;
        while !self.ends_line() {
            let first = self.at;
            let column = first - start;
            if self.is_indicator(b'-') {
                self.enter(Block { column, is_list: true })?;
                self.sink.dash(first);
                self.at += 1;
                follows_dash = true;
            } else if let Some(key) = self.key(false) {
                self.enter(Block { column, is_list: false })?;
                self.sink.key(key)?;
                self.at += 1;
                return if self.ends_line() { Some(()) } else { self.value() };
            } else if follows_dash {
                self.at = first;
                return self.value();
            } else {
                return None;
            }
        }
        Some(())
    }

    /// Opens or closes collections until an entry of this one can start.
    #[inline(always)]
    fn enter(&mut self, block: Block) -> Option<()> {
        if self
            .open
            .last()
            .is_none_or(|&outer| self.awaits_value && block.is_inside(outer))
        {
            // A line of nothing but dashes would be queued whole before the composer saw how deep it goes.
            if self.open.len() > MAX_DEPTH {
                return None;
            }
            self.open.push(block);
            self.sink.open(block.is_list, false, self.at..self.at)?;
        } else {
            self.supply_missing_value()?;
            while self.open.pop_if(|open| open.is_inside(block)).is_some() {
                self.sink.close()?;
            }
            let open = self.open.last()?;
            if open.column != block.column || open.is_list != block.is_list {
                return None;
            }
        }
        self.awaits_value = true;
        Some(())
    }

    /// A value on the line of its key or dash.
    #[inline]
    fn value(&mut self) -> Option<()> {
        self.awaits_value = false;
        if self.byte(self.at) == b'|' {
            return self.literal();
        }
        self.inline(0)?;
        self.ends_line().then_some(())
    }

    #[inline(always)]
    fn inline(&mut self, depth: usize) -> Option<()> {
        if matches!(self.byte(self.at), b'[' | b'{') && depth < DEEPEST_FLOW {
            return self.flow(depth);
        }
        let scalar = self.scalar(depth > 0)?;
        self.sink.scalar(scalar)
    }

    #[inline(never)]
    fn flow(&mut self, depth: usize) -> Option<()> {
        let is_list = self.byte(self.at) == b'[';
        let close = if is_list { b']' } else { b'}' };
        self.sink.open(is_list, true, self.at..self.at + 1)?;
        self.at += 1;
        self.skip_spaces();
        while self.byte(self.at) != close {
            if !is_list {
                let key = self.key(true)?;
                self.sink.key(key)?;
                self.at += 1;
                self.skip_spaces();
            }
            self.inline(depth + 1)?;
            self.skip_spaces();
            if self.byte(self.at) == b',' {
                self.at += 1;
                self.skip_spaces();
            } else if self.byte(self.at) != close {
                return None;
            }
        }
        self.at += 1;
        self.sink.close()
    }

    /// Its colon is left for the caller.
    #[inline(always)]
    fn key(&mut self, in_flow: bool) -> Option<Scalar<'t>> {
        self.scalar(in_flow)
            .filter(|key| self.is_indicator(b':') && key.span.len() < LONGEST_KEY)
    }

    /// One with no escapes, on one line.
    #[inline(always)]
    fn scalar(&mut self, in_flow: bool) -> Option<Scalar<'t>> {
        let start = self.at;
        let (content, quoting) = match self.byte(start) {
            b'"' => (self.quoted(b'"')?, Quoting::Double),
            b'\'' => (self.quoted(b'\'')?, Quoting::Single),
            b'-' if b" \r\n,[]{}".contains(&self.byte(start + 1)) => return None,
            b'\r' | b'\n' | b'[' | b']' | b'{' | b'}' | b',' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%'
            | b'@' | b'`' | b'?' | b':' => return None,
            _ => (self.plain(in_flow)?, Quoting::Plain),
        };
        Some(Scalar {
            content: content.into(),
            quoting: Some(quoting),
            span: start..self.at,
        })
    }

    fn quoted(&mut self, quote: u8) -> Option<&'t str> {
        let start = self.at + 1;
        let end = start + memchr::memchr3(quote, b'\n', b'\\', &self.text.as_bytes()[start..])?;
        self.at = end + 1;
        (self.byte(end) == quote).then(|| &self.text[start..end])
    }

    #[inline(always)]
    fn plain(&mut self, in_flow: bool) -> Option<&'t str> {
        let start = self.at;
        loop {
            let may_end_in_flow =
                |byte: &u8| matches!(byte, b'\r' | b'\n' | b':' | b'#' | b',' | b'[' | b']' | b'{' | b'}');
            let rest = self.rest();
            self.at += if in_flow {
                rest.iter().position(may_end_in_flow).unwrap_or(rest.len())
            } else {
                runs::words(rest)
            };
            match self.byte(self.at) {
                b'\r' | b'\n' => break,
                b':' if self.is_indicator(b':') => break,
                b'#' if self.byte(self.at - 1) == b' ' => break,
                b'#' => self.at += 1,
                _ if !in_flow => self.at += 1,
                // The parser takes a dash there for the start of a list.
                _ if self.text[..self.at].ends_with(" -") => return None,
                b',' | b']' | b'}' => break,
                _ => return None,
            }
        }
        while self.byte(self.at - 1) == b' ' {
            self.at -= 1;
        }
        Some(&self.text[start..self.at])
    }

    /// A bare `|` or `|-` whose first line has text, and whose blank lines are empty.
    fn literal(&mut self) -> Option<()> {
        let start = next_line(self.text, self.at);
        let keeps_last_break = match &self.text[self.at..start] {
            "|\n" | "|\r\n" => true,
            "|-\n" | "|-\r\n" => false,
            _ => return None,
        };
        let indent = indentation(&self.text[start..]);
        if indent <= self.open.last()?.column || matches!(self.byte(start + indent), b'\r' | b'\n') {
            return None;
        }
        let mut content = String::new();
        self.at = start;
        while self.at < self.text.len() {
            let end = line_end(self.text, self.at);
            let line = &self.text[self.at..end];
            match indentation(line) {
                _ if line.is_empty() => {}
                depth if depth == line.len() => return None,
                depth if depth < indent => break,
                _ => content.push_str(&line[indent..]),
            }
            content.push('\n');
            self.at = next_line(self.text, end);
        }
        content.truncate(content.trim_end_matches('\n').len() + usize::from(keeps_last_break));
        self.sink.scalar(Scalar {
            content: content.into(),
            quoting: None,
            span: start..self.at,
        })
    }
}

/// The events of the current line, for the composer to take one by one.
#[derive(Default)]
pub struct Queue<'t>(VecDeque<Event<'t>>);

impl<'t> Queue<'t> {
    fn push(&mut self, token: Token<'t>, span: Range<usize>) -> Option<()> {
        self.0.push_back(Event {
            token,
            span,
            properties: None,
        });
        Some(())
    }
}

impl<'t> Sink<'t> for Queue<'t> {
    fn open(&mut self, is_list: bool, flow: bool, span: Range<usize>) -> Option<()> {
        self.push(Token::Open { is_list, flow }, span)
    }

    fn key(&mut self, key: Scalar<'t>) -> Option<()> {
        self.scalar(key)
    }

    fn scalar(&mut self, Scalar { content, quoting, span }: Scalar<'t>) -> Option<()> {
        self.push(Token::Scalar { content, quoting }, span)
    }

    fn close(&mut self) -> Option<()> {
        self.push(Token::Close, 0..0)
    }
}

impl<'t> Events<'t> for QuickScanner<'t, Queue<'t>> {
    fn next(&mut self) -> Result<Event<'t>, ReadFailure> {
        loop {
            if let Some(event) = self.sink.0.pop_front() {
                return Ok(event);
            }
            let scanned = if self.at < self.text.len() {
                self.line()
            } else {
                self.finish().and_then(|()| self.sink.push(Token::End, 0..0))
            };
            scanned.ok_or_else(|| SyntaxError::new(0, "not plain", ""))?;
        }
    }
}
