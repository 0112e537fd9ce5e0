//! Follows the parser through the text to find what its events leave out: dashes, colons, anchors and comments.

use std::ops::Range;

use crate::yaml::text::{column, indentation, is_blank, line_end, line_start, next_line};
use crate::yaml::tree::{Node, Shape};

pub struct Cursor<'t> {
    text: &'t str,
    /// The end of the last token passed.
    pub at: usize,
    pub comments: Vec<Range<usize>>,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            at: 0,
            comments: Vec::new(),
        }
    }

    /// The next token's offset. Comments on the way are noted, once each.
    pub fn peek(&mut self) -> usize {
        let mut at = self.at;
        loop {
            match self.text.as_bytes().get(at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
                Some(b'#') => {
                    let end = line_end(self.text, at);
                    if self.comments.last().is_none_or(|last| last.start < at) {
                        self.comments.push(at..end);
                    }
                    at = end;
                }
                _ => return at,
            }
        }
    }

    /// Passes the next token if it is this indicator.
    pub fn eat(&mut self, indicator: u8) -> bool {
        let at = self.peek();
        let found = self.text.as_bytes().get(at) == Some(&indicator);
        if found {
            self.at = at + 1;
        }
        found
    }

    /// Passes a `?` or a block's `:`, which are indicators only before white space.
    pub fn eat_spaced(&mut self, indicator: u8) -> bool {
        let at = self.peek();
        self.text.as_bytes().get(at + 1).is_none_or(u8::is_ascii_whitespace) && self.eat(indicator)
    }

    /// Starts a node, passing its anchor and tag.
    pub fn open(&mut self, properties: usize, is_empty: bool) -> Node {
        let start = if is_empty && properties == 0 {
            self.at
        } else {
            self.peek()
        };
        let mut node = Node {
            start,
            properties_end: start,
            ..Node::default()
        };
        for _ in 0..properties {
            let at = self.peek();
            let rest = &self.text[at..];
            let length = if rest.starts_with("!<") {
                rest.find('>').map(|close| close + 1)
            } else {
                rest.find([' ', '\t', '\r', '\n', ',', '[', ']', '{', '}'])
            };
            self.at = at + length.unwrap_or(rest.len());
            if rest.starts_with('&') {
                node.anchor = Some(at + 1..self.at);
                node.linked = true;
            }
            node.properties_end = self.at;
        }
        node
    }

    pub fn pass(&mut self, token: Range<usize>) {
        self.peek();
        self.at = token.end.max(self.at);
    }

    /// Passes a `|` or `>` scalar. The parser's span omits the header and runs on to the next token.
    pub fn pass_block_scalar(&mut self, span_end: usize, value: &str, entry_start: usize) -> Shape {
        let text = self.text;
        let header = self.peek();
        let header_length = text[header..]
            .bytes()
            .take_while(|byte| b"|>+-0123456789".contains(byte))
            .count();
        self.at = header + header_length;
        let keeps_blank_lines = text[header..self.at].contains('+');
        let content = next_line(text, header);
        if let Some(hash) = text[self.at..content].find('#') {
            self.comments.push(self.at + hash..line_end(text, self.at + hash));
        }

        let mut end = span_end.max(content);
        if is_blank(&text[line_start(text, end)..end]) {
            end = line_start(text, end);
        }
        let first_indentation = |lines: &str| {
            lines
                .lines()
                .find(|line| line.contains(|c| c != ' ' && c != '\r'))
                .map(indentation)
        };
        let indent = match (first_indentation(&text[content..end]), first_indentation(value)) {
            (Some(written), Some(read)) => written.saturating_sub(read),
            _ => column(text, entry_start) + 1,
        };
        while end > content {
            let last = line_start(text, end - 1);
            let line = text[last..end].trim_end_matches(['\r', '\n']);
            if keeps_blank_lines || line.len() > indent || !is_blank(line) {
                self.at = last + line.len();
                break;
            }
            end = last;
        }
        Shape::Block {
            indent,
            keeps_blank_lines,
        }
    }
}
