//! A scanner for the plain YAML that most manifests keep to, several times as fast as the full parser: block maps and
//! lists, one-line scalars and flow collections, and simple `|` scalars. It judges nothing. On anything else it gives
//! up, and the full parser reads the document from the start. Tests and the fuzzer require the two to agree.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use super::diagnose::SyntaxError;
use super::events::{Event, Events, Failure, MAX_DEPTH, Token};
use crate::yaml::text::indentation;
use crate::yaml::tree::Quoting;

/// Far below the full parser's limits, so that it alone decides on those.
const LONGEST_KEY: usize = 512;
const DEEPEST_FLOW: usize = 16;

#[derive(Clone, Copy)]
struct Block {
    column: usize,
    is_list: bool,
}

pub struct QuickScanner<'t> {
    text: &'t str,
    at: usize,
    open: Vec<Block>,
    /// The last key or dash has no value yet.
    awaits_value: bool,
    /// The events of the current line.
    ready: VecDeque<Event<'t>>,
}

impl<'t> Events<'t> for QuickScanner<'t> {
    fn next(&mut self) -> Result<Event<'t>, Failure> {
        loop {
            match self.ready.pop_front() {
                Some(event) => return Ok(event),
                None if self.at < self.text.len() => self.line().ok_or_else(|| SyntaxError::new(0, "not plain", ""))?,
                None => self.finish(),
            }
        }
    }
}

impl<'t> QuickScanner<'t> {
    pub fn new(text: &'t str) -> Option<Self> {
        let has_odd_byte = text.bytes().fold(false, |found, byte| found | matches!(byte, b'\t' | b'\r' | 0xef));
        let (open, ready) = (Vec::with_capacity(16), VecDeque::with_capacity(16));
        (!has_odd_byte).then_some(Self { text, at: 0, open, awaits_value: false, ready })
    }

    /// The end of the text reads as a line break.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn is_indicator(&self, indicator: u8) -> bool {
        self.byte(self.at) == indicator && matches!(self.byte(self.at + 1), b' ' | b'\n')
    }

    fn skip_spaces(&mut self) {
        while self.byte(self.at) == b' ' {
            self.at += 1;
        }
    }

    /// Passes the rest of the line if that is only spaces and a comment.
    fn ends_line(&mut self) -> bool {
        self.skip_spaces();
        let is_comment = self.byte(self.at) == b'#' && (self.at == 0 || matches!(self.byte(self.at - 1), b' ' | b'\n'));
        if is_comment {
            self.at = self.text[self.at..].find('\n').map_or(self.text.len(), |end| self.at + end);
        }
        let ends = self.byte(self.at) == b'\n';
        self.at += usize::from(ends);
        ends
    }

    fn push(&mut self, token: Token<'t>, span: Range<usize>) {
        self.ready.push_back(Event { token, span, properties: None });
    }

    fn push_missing_value(&mut self) {
        if std::mem::take(&mut self.awaits_value) {
            self.push(Token::Scalar { content: "".into(), quoting: Some(Quoting::Plain) }, 0..0);
        }
    }

    fn finish(&mut self) {
        self.push_missing_value();
        while self.open.pop().is_some() {
            self.push(Token::Close, 0..0);
        }
        self.push(Token::End, 0..0);
    }

    fn line(&mut self) -> Option<()> {
        let start = self.at;
        if self.text[start..].starts_with("---") || self.text[start..].starts_with("...") {
            return None;
        }
        let mut follows_dash = false;
        while !self.ends_line() {
            let column = self.at - start;
            if self.is_indicator(b'-') {
                self.enter(Block { column, is_list: true })?;
                (self.at, follows_dash) = (self.at + 1, true);
                continue;
            }
            let first = self.at;
            match self.scalar(false).filter(|(_, span)| self.is_indicator(b':') && span.len() < LONGEST_KEY) {
                Some((key, span)) => {
                    self.enter(Block { column, is_list: false })?;
                    self.push(key, span);
                    self.at += 1;
                    return if self.ends_line() { Some(()) } else { self.value() };
                }
                None if follows_dash => {
                    self.at = first;
                    return self.value();
                }
                None => return None,
            }
        }
        Some(())
    }

    /// Opens or closes collections until an entry of this one can start.
    fn enter(&mut self, block: Block) -> Option<()> {
        let is_inside = |outer: &Block| {
            block.column > outer.column || (block.column == outer.column && block.is_list && !outer.is_list)
        };
        if self.open.last().is_none_or(|outer| self.awaits_value && is_inside(outer)) {
            // A line of nothing but dashes would be queued whole before the composer saw how deep it goes.
            self.open.push((self.open.len() <= MAX_DEPTH).then_some(block)?);
            self.push(Token::Open { is_list: block.is_list, flow: false }, self.at..self.at);
        } else {
            self.push_missing_value();
            let is_over = |open: &mut Block| {
                open.column > block.column || (open.column == block.column && open.is_list && !block.is_list)
            };
            while self.open.pop_if(is_over).is_some() {
                self.push(Token::Close, 0..0);
            }
            self.open.last().filter(|open| open.column == block.column && open.is_list == block.is_list)?;
        }
        self.awaits_value = true;
        Some(())
    }

    /// A value on the line of its key or dash.
    fn value(&mut self) -> Option<()> {
        self.awaits_value = false;
        if self.byte(self.at) == b'|' {
            return self.literal();
        }
        self.inline(0)?;
        self.ends_line().then_some(())
    }

    fn inline(&mut self, depth: usize) -> Option<()> {
        let (is_list, close) = match self.byte(self.at) {
            b'[' if depth < DEEPEST_FLOW => (true, b']'),
            b'{' if depth < DEEPEST_FLOW => (false, b'}'),
            _ => return self.scalar(depth > 0).map(|(scalar, span)| self.push(scalar, span)),
        };
        self.push(Token::Open { is_list, flow: true }, self.at..self.at + 1);
        self.at += 1;
        self.skip_spaces();
        while self.byte(self.at) != close {
            if !is_list {
                let (key, span) =
                    self.scalar(true).filter(|(_, span)| self.is_indicator(b':') && span.len() < LONGEST_KEY)?;
                self.push(key, span);
                self.at += 1;
                self.skip_spaces();
            }
            self.inline(depth + 1)?;
            self.skip_spaces();
            if self.byte(self.at) != close {
                self.at += (self.byte(self.at) == b',').then_some(1)?;
                self.skip_spaces();
            }
        }
        self.at += 1;
        self.push(Token::Close, 0..0);
        Some(())
    }

    /// One with no escapes, on one line. A key's colon is left for the caller.
    fn scalar(&mut self, in_flow: bool) -> Option<(Token<'t>, Range<usize>)> {
        let (start, first) = (self.at, self.byte(self.at));
        let (content, quoting) = match first {
            b'"' | b'\'' => {
                let length =
                    self.text[start + 1..].bytes().position(|byte| byte == first || matches!(byte, b'\n' | b'\\'))?;
                self.at = (self.byte(start + 1 + length) == first).then_some(start + length + 2)?;
                (&self.text[start + 1..self.at - 1], if first == b'"' { Quoting::Double } else { Quoting::Single })
            }
            b'-' if b" \n,[]{}".contains(&self.byte(start + 1)) => return None,
            b'\n' | b'[' | b']' | b'{' | b'}' | b',' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%' | b'@' | b'`'
            | b'?' | b':' => return None,
            _ => {
                self.pass_plain(in_flow)?;
                let content = self.text[start..self.at].trim_end_matches(' ');
                self.at = start + content.len();
                (content, Quoting::Plain)
            }
        };
        Some((Token::Scalar { content: Cow::Borrowed(content), quoting: Some(quoting) }, start..self.at))
    }

    fn pass_plain(&mut self, in_flow: bool) -> Option<()> {
        loop {
            match self.byte(self.at) {
                b'\n' => return Some(()),
                b':' if self.is_indicator(b':') => return Some(()),
                b'#' if self.byte(self.at - 1) == b' ' => return Some(()),
                b',' | b']' | b'}' if in_flow => return Some(()),
                b':' | b'[' | b'{' if in_flow => return None,
                b'-' if in_flow && self.byte(self.at - 1) == b' ' && b",[]{}".contains(&self.byte(self.at + 1)) => {
                    return None;
                }
                _ => self.at += 1,
            }
        }
    }

    /// A bare `|` or `|-` whose first line has text, and whose blank lines are empty.
    fn literal(&mut self) -> Option<()> {
        let header = ["|\n", "|-\n"].into_iter().find(|header| self.text[self.at..].starts_with(header))?;
        self.at += header.len();
        let (start, indent) = (self.at, indentation(&self.text[self.at..]));
        if indent <= self.open.last()?.column || self.byte(start + indent) == b'\n' {
            return None;
        }
        let mut content = String::new();
        for line in self.text[start..].split_inclusive('\n') {
            let (depth, text) = (indentation(line), line.trim_end_matches('\n'));
            match text.len() {
                0 => {}
                length if length == depth => return None,
                _ if depth < indent => break,
                _ => content.push_str(&text[indent..]),
            }
            content.push('\n');
            self.at += line.len();
        }
        content.truncate(content.trim_end_matches('\n').len() + usize::from(header == "|\n"));
        self.push(Token::Scalar { content: content.into(), quoting: None }, start..self.at);
        Some(())
    }
}
