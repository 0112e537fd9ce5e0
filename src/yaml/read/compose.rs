//! Builds values from the parser's events by kubectl's rules for keys, merges and aliases.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::budget::AliasBudget;
use super::cursor::Cursor;
use super::diagnose::SyntaxError;
use super::events::{Event, Events, FullParser, MAX_DEPTH, Properties, ReadFailure, Token};
use super::interpret;
use super::merge::{WrittenEntry, merged_maps, settle};
use super::parsed::{Detail, OddSpot, Oddity, Parsed, Syntax};
use crate::model::{Path, Step};
use crate::yaml::breaks;
use crate::yaml::text::{next_line, next_token};
use crate::yaml::tree::{Entry, Node, Quoting, Shape, Spans};

const MAX_ALIAS_NODES: usize = 1_000_000;
/// A long string counts as many nodes, so that aliases of it are bounded too.
pub const BYTES_PER_NODE: usize = 128;

struct Anchored {
    value: Value,
    nodes: usize,
    height: usize,
}

struct MapKey {
    name: String,
    end: usize,
    is_linked: bool,
}

/// One document's text.
#[derive(Clone, Copy)]
pub struct DocumentText<'t> {
    /// With the usual line breaks only.
    pub text: &'t str,
    /// As it was written, if that has odd line breaks.
    pub with_odd_breaks: Option<&'t str>,
    pub syntax: Syntax,
}

impl<'t> DocumentText<'t> {
    pub fn new(text: &'t str, syntax: Syntax) -> Self {
        Self {
            text,
            with_odd_breaks: None,
            syntax,
        }
    }
}

struct Composer<'t, E> {
    text: &'t str,
    with_odd_breaks: Option<&'t str>,
    syntax: Syntax,
    events: E,
    /// Present when comments or spans are wanted.
    cursor: Option<Cursor<'t>>,
    keeps_values: bool,
    keeps_entries: bool,
    /// Entries of the maps now open, so that each map is allocated once and at its final size.
    pairs: Vec<WrittenEntry>,
    anchors: HashMap<usize, Anchored>,
    budget: &'t AliasBudget,
    nodes: usize,
    alias_nodes: usize,
    depth: usize,
    deepest: usize,
    flow_depth: usize,
    entry_start: usize,
    /// Their paths are built inside out as the maps and lists around them close.
    remarks: Vec<OddSpot>,
}

/// A source with odd breaks needs `Detail::Spans`.
pub fn compose<'t>(
    DocumentText {
        text,
        with_odd_breaks,
        syntax,
    }: DocumentText<'t>,
    events: impl Events<'t>,
    detail: Detail,
    budget: &'t AliasBudget,
) -> Result<Parsed, ReadFailure> {
    let composer = Composer {
        text,
        with_odd_breaks,
        syntax,
        events,
        cursor: matches!(detail, Detail::Comments | Detail::Spans).then(|| Cursor::new(text)),
        keeps_values: detail != Detail::LimitsOnly,
        keeps_entries: detail == Detail::Spans,
        pairs: Vec::with_capacity(32),
        anchors: HashMap::new(),
        budget,
        nodes: 0,
        alias_nodes: 0,
        depth: 0,
        deepest: 0,
        flow_depth: 0,
        entry_start: 0,
        remarks: Vec::new(),
    };
    composer.document()
}

impl<'t, E: Events<'t>> Composer<'t, E> {
    fn document(mut self) -> Result<Parsed, ReadFailure> {
        let first = self.events.next()?;
        let (value, root) = if matches!(first.token, Token::End) {
            Default::default()
        } else {
            self.node(first)?
        };
        // An error may still follow the value.
        self.events.next()?;
        let comments = self.cursor.map(|mut cursor| {
            while cursor.eat(b'.') {}
            cursor.comments
        });
        for remark in &mut self.remarks {
            remark.path.0.reverse();
        }
        let spans = Spans {
            root,
            comments: comments.unwrap_or_default(),
        };
        Ok(Parsed {
            value,
            remarks: self.remarks,
            spans,
            syntax: self.syntax,
        })
    }

    fn node(
        &mut self,
        Event {
            token,
            span,
            properties,
        }: Event<'t>,
    ) -> Result<(Value, Node), ReadFailure> {
        let Properties { anchor, tag } = properties.map(|properties| *properties).unwrap_or_default();
        let is_empty = span.is_empty() && matches!(token, Token::Scalar { quoting: Some(_), .. });
        let properties = usize::from(anchor.is_some()) + usize::from(tag.is_some());
        let mut node = self
            .cursor
            .as_mut()
            .map(|cursor| cursor.open(properties, is_empty))
            .unwrap_or_default();
        let nodes_before = self.nodes;
        let deepest_before = std::mem::replace(&mut self.deepest, self.depth);
        self.nodes += 1;

        let value = match token {
            Token::Scalar { content, quoting } => {
                self.scalar(content.into_owned(), quoting, tag.as_deref(), span.clone(), &mut node)?
            }
            Token::Alias(id) => self.alias(id, span.clone(), &mut node)?,
            Token::Open { is_list, flow } => self.collection(is_list, flow, &span, &mut node)?,
            Token::Close | Token::End => {
                return Err(SyntaxError::new(span.start, "a value is missing", "add one").into());
            }
        };
        node.end = self.at();

        if let Some(id) = anchor {
            let nodes = self.nodes - nodes_before;
            let height = self.deepest - self.depth;
            self.spend(nodes, span.start)?;
            self.anchors.insert(
                id,
                Anchored {
                    value: value.clone(),
                    nodes,
                    height,
                },
            );
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok((value, node))
    }

    fn scalar(
        &mut self,
        content: String,
        quoting: Option<Quoting>,
        tag: Option<&str>,
        span: Range<usize>,
        node: &mut Node,
    ) -> Result<Value, SyntaxError> {
        self.nodes += content.len() / BYTES_PER_NODE;
        match (&mut self.cursor, quoting) {
            (Some(cursor), None) => node.shape = cursor.pass_block_scalar(span.end, &content, self.entry_start),
            (Some(cursor), Some(quoting)) if !span.is_empty() => {
                cursor.pass(span.clone());
                node.shape = Shape::Scalar(quoting);
            }
            _ => {}
        }
        if quoting == Some(Quoting::Plain) && interpret::check_plain(&content, span.start, self.flow_depth > 0)? {
            self.remarks.push(OddSpot {
                path: Path::default(),
                oddity: Oddity::TypographicQuotes,
            });
        }
        if quoting == Some(Quoting::Double) && self.syntax != Syntax::Json {
            interpret::check_escapes(self.text, span.clone())?;
        }
        let content = self.reread(node).unwrap_or(content);
        interpret::scalar(content, quoting == Some(Quoting::Plain), tag, span.start)
    }

    /// The content of the scalar just passed, if an odd line break in it misled the parser.
    fn reread(&self, node: &Node) -> Option<String> {
        let whole = self.with_odd_breaks?;
        let is_block = matches!(node.shape, Shape::Block { .. });
        let end = if is_block {
            next_line(self.text, self.at())
        } else {
            self.at()
        };
        let written = whole.get(next_token(self.text, node.properties_end)..end)?;
        breaks::find_odd(written)?;
        match node.shape {
            // kubectl ends a document's last line for it.
            Shape::Block { indent, .. } if end == whole.len() && !whole.ends_with('\n') => {
                Some(breaks::block(&[written, "\n"].concat(), indent))
            }
            Shape::Block { indent, .. } => Some(breaks::block(written, indent)),
            Shape::Scalar(Quoting::Plain) => Some(breaks::folded(written, false)),
            Shape::Scalar(Quoting::Single) => {
                Some(breaks::folded(written.get(1..written.len() - 1)?, false).replace("''", "'"))
            }
            Shape::Scalar(Quoting::Double) => {
                let one_line = breaks::folded(written, true).replace('\n', "\\n");
                match FullParser::new(&one_line).next().ok()?.token {
                    Token::Scalar { content, .. } => Some(content.into_owned()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn alias(&mut self, id: usize, span: Range<usize>, node: &mut Node) -> Result<Value, SyntaxError> {
        if self.syntax == Syntax::Yaml {
            interpret::check_alias(self.text, &span)?;
        }
        let Some(anchored) = self.anchors.get(&id) else {
            return Err(SyntaxError::new(
                span.start,
                "this alias is inside its own anchor",
                "write the value out",
            ));
        };
        self.nodes += anchored.nodes;
        self.alias_nodes += anchored.nodes;
        self.deepest = self.depth + anchored.height;
        if self.alias_nodes > MAX_ALIAS_NODES {
            let message = "aliases expand to more than the limit of a million nodes in one document";
            return Err(SyntaxError::limit(span.start, message, "use fewer or smaller aliases"));
        }
        if self.deepest > MAX_DEPTH {
            return Err(SyntaxError::too_deep(span.start));
        }
        self.spend(anchored.nodes, span.start)?;
        if let Some(cursor) = &mut self.cursor {
            cursor.pass(span);
        }
        node.shape = Shape::Alias;
        node.linked = true;
        Ok(anchored.value.clone())
    }

    fn spend(&self, nodes: usize, at: usize) -> Result<(), SyntaxError> {
        if self.budget.spend(nodes) {
            Ok(())
        } else {
            Err(SyntaxError::too_many_aliases(at))
        }
    }

    fn collection(
        &mut self,
        is_list: bool,
        flow: bool,
        start: &Range<usize>,
        node: &mut Node,
    ) -> Result<Value, ReadFailure> {
        self.depth += 1;
        self.deepest = self.depth;
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(start.start).into());
        }
        // The pair in `[a: b]` is a flow map with no braces.
        let (open, close) = if is_list { (b'[', b']') } else { (b'{', b'}') };
        let bracketed = flow && !start.is_empty() && self.eat(open);
        self.flow_depth += usize::from(flow);
        node.shape = if is_list {
            Shape::List { flow }
        } else {
            Shape::Map { flow }
        };
        let mut value = if is_list {
            self.list(flow, &mut node.entries)?
        } else {
            self.map(flow, &mut node.entries)?
        };
        if let Some(word) = (flow && start.is_empty())
            .then(|| interpret::word_with_colon(self.text, start.start, &value))
            .flatten()
        {
            value = word.into();
            node.shape = Shape::Scalar(Quoting::Plain);
            node.entries.clear();
        }
        if bracketed {
            self.eat(b',');
            self.eat(close);
        }
        node.entries.shrink_to_fit();
        node.linked |= node.entries.iter().any(|entry| entry.value.linked);
        self.flow_depth -= usize::from(flow);
        self.depth -= 1;
        Ok(value)
    }

    fn list(&mut self, flow: bool, entries: &mut Vec<Entry>) -> Result<Value, ReadFailure> {
        let mut items = Vec::new();
        loop {
            let event = self.events.next()?;
            if matches!(event.token, Token::Close) {
                items.shrink_to_fit();
                return Ok(Value::Array(items));
            }
            let start = self.begin_entry(flow);
            let mark = if !flow && self.eat(b'-') { start + 1 } else { start };
            let remarks = self.remarks.len();
            let (item, value) = self.node(event)?;
            for remark in &mut self.remarks[remarks..] {
                remark.path.0.push(Step::Index(items.len()));
            }
            if self.keeps_values {
                items.push(item);
            }
            if self.keeps_entries {
                entries.push(Entry {
                    start,
                    key_end: mark,
                    mark,
                    value,
                    ..Entry::default()
                });
            }
        }
    }

    fn map(&mut self, flow: bool, entries: &mut Vec<Entry>) -> Result<Value, ReadFailure> {
        let first = self.pairs.len();
        loop {
            let event = self.events.next()?;
            if matches!(event.token, Token::Close) {
                return Ok(settle(self.pairs.drain(first..), entries, &mut self.remarks));
            }
            let start = self.begin_entry(flow);
            let explicit = self.cursor.as_mut().is_some_and(|cursor| cursor.eat_spaced(b'?'));
            let tag = event
                .properties
                .as_ref()
                .and_then(|properties| properties.tag.as_deref());
            let is_plain = tag.is_none()
                && matches!(
                    event.token,
                    Token::Scalar {
                        quoting: Some(Quoting::Plain),
                        ..
                    }
                );
            // Go yq writes a merge key as `!!merge <<`.
            let may_merge = is_plain || matches!(tag, Some("merge" | "!"));
            let span = event.span.clone();
            let remarks = self.remarks.len();
            if flow && self.syntax == Syntax::Yaml && event.properties.is_none() {
                interpret::check_flow_key(self.text, &span)?;
            }
            let MapKey {
                name: mut key,
                end: key_end,
                is_linked,
            } = self.key(event)?;
            if self.remarks.len() > remarks {
                return Err(SyntaxError::typographic_quote(span.start).into());
            }
            // To kubectl a colon with no space after it is part of the key, as in `{a:, b: 1}`.
            let swallows_colon =
                flow && is_plain && matches!(self.text.as_bytes()[span.end..], [b':', b',' | b'}' | b']', ..]);
            if swallows_colon {
                key.push(':');
            }
            let has_colon = match &mut self.cursor {
                Some(cursor) if flow => cursor.eat(b':'),
                Some(cursor) => cursor.eat_spaced(b':'),
                None => true,
            };
            let mark = self.at();

            let event = self.events.next()?;
            let (value, mut node) = self.node(event)?;
            for remark in &mut self.remarks[remarks..] {
                remark.path.0.push(Step::key(&key));
            }
            let is_merge = may_merge && key == "<<";
            if is_merge && !merged_maps(&value).iter().all(Value::is_object) {
                return Err(SyntaxError::new(span.start, "`<<` can merge only maps", "give it a map").into());
            }
            if self.keeps_entries {
                node.linked |= is_linked;
                let irregular = explicit || !has_colon || swallows_colon || is_linked;
                let key = key.clone();
                entries.push(Entry {
                    start,
                    key,
                    key_end,
                    mark,
                    irregular,
                    is_merge,
                    hidden: None,
                    value: node,
                });
            }
            if self.keeps_values {
                self.pairs.push(WrittenEntry { key, value, is_merge });
            }
        }
    }

    fn key(&mut self, event: Event<'t>) -> Result<MapKey, ReadFailure> {
        // Nearly half of all nodes are such keys, and they need none of the checks.
        if let (
            Token::Scalar {
                content,
                quoting: Some(Quoting::Plain),
            },
            None,
        ) = (&event.token, &event.properties)
            && interpret::is_plain_word(content)
            && self.with_odd_breaks.is_none()
        {
            self.nodes += 1 + content.len() / BYTES_PER_NODE;
            if let Some(cursor) = &mut self.cursor {
                cursor.pass(event.span.clone());
            }
            return Ok(MapKey {
                name: content.to_string(),
                end: self.at(),
                is_linked: false,
            });
        }
        let start = event.span.start;
        let (value, node) = self.node(event)?;
        Ok(MapKey {
            name: interpret::key(self.text, value, start)?,
            end: node.end,
            is_linked: node.linked,
        })
    }

    fn begin_entry(&mut self, flow: bool) -> usize {
        if flow {
            self.eat(b',');
        }
        self.entry_start = self.cursor.as_mut().map_or(0, Cursor::peek);
        self.entry_start
    }

    fn eat(&mut self, indicator: u8) -> bool {
        self.cursor.as_mut().is_some_and(|cursor| cursor.eat(indicator))
    }

    fn at(&self) -> usize {
        self.cursor.as_ref().map_or(0, |cursor| cursor.at)
    }
}
