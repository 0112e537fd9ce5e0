//! The events that a document is built from, and the full parser as a source of them.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{Parser, ScalarStyle, ScanError, StrInput, StructureStyle, Tag};

use super::diagnose::{SyntaxError, explain};
use crate::yaml::tree::Quoting;

pub const MAX_DEPTH: usize = 256;

pub enum Token<'t> {
    /// `quoting` is None for a `|` or `>` scalar.
    Scalar {
        content: Cow<'t, str>,
        quoting: Option<Quoting>,
    },
    Alias(usize),
    Open {
        is_list: bool,
        flow: bool,
    },
    Close,
    /// The end of the document.
    End,
}

pub struct Event<'t> {
    pub token: Token<'t>,
    pub span: Range<usize>,
    pub properties: Option<Box<Properties>>,
}

#[derive(Default)]
pub struct Properties {
    pub anchor: Option<usize>,
    /// The name of a standard tag such as `!!str`; `!` for that mark alone; empty for any other tag.
    pub tag: Option<String>,
}

pub enum ReadFailure {
    Scan(Box<ScanError>),
    Refused(SyntaxError),
}

impl ReadFailure {
    pub fn explained(self, text: &str) -> SyntaxError {
        match self {
            Self::Refused(error) => error,
            Self::Scan(error) => explain(text, &error),
        }
    }
}

impl From<SyntaxError> for ReadFailure {
    fn from(error: SyntaxError) -> Self {
        Self::Refused(error)
    }
}

pub trait Events<'t> {
    fn next(&mut self) -> Result<Event<'t>, ReadFailure>;
}

pub struct FullParser<'t> {
    parser: Parser<'t, StrInput<'t>>,
    has_content: bool,
}

impl<'t> FullParser<'t> {
    pub fn new(text: &'t str) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            bom_inside_document_as_content: true,
            flow_nesting_limit: MAX_DEPTH + 1,
            block_nesting_limit: MAX_DEPTH + 1,
        };
        Self {
            parser: Parser::new_from_str_with_options(text, options),
            has_content: false,
        }
    }
}

impl<'t> Events<'t> for FullParser<'t> {
    fn next(&mut self) -> Result<Event<'t>, ReadFailure> {
        use granit_parser::Event as Read;
        while let Some(read) = self.parser.next_event() {
            let (event, span) = read.map_err(|error| ReadFailure::Scan(Box::new(error)))?;
            let span = span.byte_range().unwrap_or_default();
            let anchor = event.anchor_id().filter(|&id| id != 0);
            let tag = event.tag().map(tag_name);
            let token = match event {
                Read::Scalar { value, style, .. } => Token::Scalar {
                    content: value,
                    quoting: quoting(style),
                },
                Read::Alias { anchor_id, .. } => Token::Alias(anchor_id),
                Read::SequenceStart { style, .. } => Token::Open {
                    is_list: true,
                    flow: style == StructureStyle::Flow,
                },
                Read::MappingStart { style, .. } => Token::Open {
                    is_list: false,
                    flow: style == StructureStyle::Flow,
                },
                Read::SequenceEnd { .. } | Read::MappingEnd { .. } => Token::Close,
                Read::DocumentStart { explicit: true, .. } => {
                    let message = "kubectl refuses content on a `---` line";
                    return Err(SyntaxError::new(span.start, message, "move it to the next line").into());
                }
                Read::DocumentStart { .. } if self.has_content => {
                    let message = "kubectl ignores what follows `...` until the next `---`";
                    return Err(SyntaxError::new(span.start, message, "put a `---` line before this").into());
                }
                _ => continue,
            };
            self.has_content = true;
            let properties = (anchor.is_some() || tag.is_some()).then(|| Box::new(Properties { anchor, tag }));
            return Ok(Event {
                token,
                span,
                properties,
            });
        }
        Ok(Event {
            token: Token::End,
            span: 0..0,
            properties: None,
        })
    }
}

fn tag_name(tag: &Tag) -> String {
    match tag.suffix_in_namespace("tag:yaml.org,2002:") {
        Some(standard) => standard.into_owned(),
        None if tag.original() == "!" => "!".to_owned(),
        None => String::new(),
    }
}

fn quoting(style: ScalarStyle) -> Option<Quoting> {
    match style {
        ScalarStyle::Plain { .. } => Some(Quoting::Plain),
        ScalarStyle::SingleQuoted { .. } => Some(Quoting::Single),
        ScalarStyle::DoubleQuoted { .. } => Some(Quoting::Double),
        _ => None,
    }
}
