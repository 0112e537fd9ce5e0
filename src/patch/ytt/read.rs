//! An overlay file's text to its documents, each comment given to the node that ytt gives it to.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::annotation::OverlayRule;
use super::mistake::Mistake;
use super::starlark::LineReader;
use super::template::{AnnotatedNode, YttTemplate};
use crate::model::{Fields, Finding, code};
use crate::patch::size;
use crate::yaml::split::{Piece, split};
use crate::yaml::text::{LineIndex, line_end};
use crate::yaml::{self, Locator};

/// Where a key or list item starts, and how deep it is: in `[a: b]` an item and a key start together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NodeStart {
    offset: usize,
    depth: usize,
}

pub struct FileReader<'t> {
    text: &'t str,
    locator: &'t Locator<'t>,
    lines: LineIndex,
    is_loaded: bool,
    /// The annotations after a document's last node, which belong to the next `---`.
    waiting: Option<(Range<usize>, OverlayRule)>,
    /// Where the document being read starts, as its spans count from there.
    offset: usize,
    rules: HashMap<NodeStart, (Range<usize>, OverlayRule)>,
}

impl<'t> FileReader<'t> {
    pub fn new(text: &'t str, locator: &'t Locator<'t>) -> Self {
        let lines = LineIndex::new(text);
        Self {
            text,
            locator,
            lines,
            is_loaded: false,
            waiting: None,
            offset: 0,
            rules: HashMap::new(),
        }
    }

    pub fn templates(mut self) -> Result<Vec<YttTemplate>, Finding> {
        let mut templates = Vec::new();
        let mut total = 0;
        for piece in split(self.text) {
            self.offset = piece.body.start;
            let parsed = yaml::parse_with_spans(&self.text[piece.body.clone()]).map_err(|mut error| {
                error.at += piece.body.start;
                self.locator.refusal(error)
            })?;
            total += size::nodes(&parsed.value);
            let template = self.template(&piece, parsed, total);
            templates.extend(template.map_err(|mistake| mistake.finding(code::BAD_CONFIG, self.locator))?);
        }
        let Some((span, _)) = self.waiting else {
            return Ok(templates);
        };
        let mistake = Mistake::new(
            span,
            "nothing follows this annotation",
            "put a `---`, a key or an item below it",
        );
        Err(mistake.finding(code::BAD_CONFIG, self.locator))
    }

    /// None for a document that is empty and no overlay.
    fn template(&mut self, piece: &Piece, parsed: yaml::Parsed, total: usize) -> Result<Option<YttTemplate>, Mistake> {
        let header = piece.start..line_end(&self.text[..piece.body.end], piece.start);
        if total > size::MAX_NODES {
            return Err(Mistake::new(
                header,
                "the overlay has more than the limit of a million nodes",
                "split it",
            ));
        }
        if let Some(hash) = self.text[piece.start..piece.body.start].find('#') {
            self.comment(piece.start + hash..header.end, None)?;
        }
        let rule = self.waiting.take().map(|(_, rule)| Box::new(rule));

        let mut starts = Vec::new();
        self.list_starts(&parsed.spans.root, 0, &mut starts);
        for comment in &parsed.spans.comments {
            let comment = self.offset + comment.start..self.offset + comment.end;
            self.comment(comment.clone(), self.owner(&starts, comment.start))?;
        }
        let node = AnnotatedNode {
            rule,
            ..self.node(header, &parsed.value, Some(&parsed.spans.root), 0)?
        };
        if let Some((span, _)) = self.rules.values().min_by_key(|(span, _)| span.start) {
            return Err(Mistake::new(
                span.clone(),
                "an annotation cannot stand on or under `<<`",
                "write the keys out",
            ));
        }

        let template = YttTemplate {
            node,
            value: parsed.value,
        };
        if template.is_overlay() || template.value.is_kubernetes_object() {
            Ok(Some(template))
        } else if template.value.is_null() || template.value.as_object().is_some_and(|map| map.is_empty()) {
            Ok(None)
        } else {
            let span = template.node.children.first().unwrap_or(&template.node).span.clone();
            let message = "this document is not an overlay, and with no apiVersion or kind it cannot be added either";
            Err(Mistake::new(
                span,
                message,
                "start it with `#@overlay/match by=...` and, on the next line, `---`",
            ))
        }
    }

    fn list_starts(&self, written: &yaml::Node, depth: usize, starts: &mut Vec<NodeStart>) {
        for entry in &written.entries {
            starts.push(NodeStart {
                offset: self.offset + entry.start,
                depth,
            });
            self.list_starts(&entry.value, depth + 1, starts);
        }
    }

    /// The last node of the comment's own line, or else the next node, which is the outermost of its line.
    fn owner(&self, starts: &[NodeStart], comment: usize) -> Option<NodeStart> {
        let (before, after) = starts.split_at(starts.partition_point(|start| start.offset < comment));
        let (_, line_start) = self.lines.line(comment);
        before
            .last()
            .filter(|start| start.offset >= line_start)
            .or(after.first())
            .copied()
    }

    fn comment(&mut self, span: Range<usize>, owner: Option<NodeStart>) -> Result<(), Mistake> {
        match self.text[span.clone()].as_bytes() {
            [b'#', b'!', ..] => Ok(()),
            [b'#', b'@'] | [b'#', b'@', b' ' | b'\t', ..] => {
                let mut code = LineReader::new(self.text, span.start + "#@".len()..span.end, self.is_loaded);
                if !code.is_at_end() {
                    self.is_loaded |= code.load()?;
                }
                Ok(())
            }
            [b'#', b'@', ..] => {
                let first = || (span.clone(), OverlayRule::default());
                let (_, rule) = match owner {
                    Some(start) => self.rules.entry(start).or_insert_with(first),
                    None => self.waiting.get_or_insert_with(first),
                };
                rule.add(self.text, span, self.is_loaded)
            }
            _ => Err(Mistake::new(
                span,
                "ytt refuses a plain `#` comment",
                "start a comment with `#!`",
            )),
        }
    }

    /// What an alias or a `<<` brings in is not written here, so it has no annotations and its parent's span.
    fn node(
        &mut self,
        span: Range<usize>,
        value: &Value,
        written: Option<&yaml::Node>,
        depth: usize,
    ) -> Result<AnnotatedNode, Mistake> {
        let entries = written.map_or(&[][..], |node| &node.entries);
        let mut by_key = HashMap::new();
        for entry in entries.iter().filter(|entry| value.is_object() && !entry.is_merge) {
            if by_key.insert(&entry.key, entry).is_some() {
                let span = self.offset + entry.start..self.offset + entry.key_end;
                return Err(Mistake::new(
                    span,
                    format!("the key `{}` is given twice", entry.key),
                    "keep one",
                ));
            }
        }
        let fields = value.fields().map(|(key, field)| (field, by_key.get(key).copied()));
        let items = value
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (item, entries.get(index)));
        let mut children = Vec::new();
        for (child, entry) in fields.chain(items) {
            let own_span = entry.map(|entry| self.offset + entry.start..self.offset + entry.key_end);
            let rule = own_span.as_ref().and_then(|span| {
                self.rules.remove(&NodeStart {
                    offset: span.start,
                    depth,
                })
            });
            let node = self.node(
                own_span.unwrap_or(span.clone()),
                child,
                entry.map(|entry| &entry.value),
                depth + 1,
            )?;
            children.push(AnnotatedNode {
                rule: rule.map(|(_, rule)| Box::new(rule)),
                ..node
            });
        }
        Ok(AnnotatedNode {
            span,
            rule: None,
            children,
        })
    }
}
