//! Offsets in a document as places that a person can find.

use std::ops::Range;
use std::sync::OnceLock;

use super::diagnose::{Cause, SyntaxError};
use super::parse::parse_with_spans;
use crate::model::{Finding, Location, Path, code};
use crate::secrets::credentials::{self, MASK};
use crate::secrets::fields::may_hold_secret;
use crate::yaml::encoding::{self, Encoding};
use crate::yaml::text::LineIndex;

/// Characters shown on each side of the place, so that a long line does not flood the report.
const CONTEXT: usize = 100;
/// On a longer line, such as minified JSON, columns count bytes.
const LONG_LINE: usize = 4096;

pub struct Locator<'t> {
    file: &'t str,
    text: &'t str,
    first_line: usize,
    lines: LineIndex,
    credentials: OnceLock<Vec<Range<usize>>>,
}

impl<'t> Locator<'t> {
    /// `text` is one document, which starts on `first_line` of the file.
    pub fn new(file: &'t str, text: &'t str, first_line: usize) -> Self {
        Self {
            file,
            text,
            first_line,
            lines: LineIndex::new(text),
            credentials: OnceLock::new(),
        }
    }

    /// The excerpt stays within `shown`, which keeps a neighbour on the same line out of it.
    pub fn locate(&self, span: Range<usize>, shown: Option<Range<usize>>) -> Location {
        let text = self.text;
        let at = self.text.floor_char_boundary(span.start);
        let (line, start) = self.lines.line(at);
        let column = 1 + if at - start > LONG_LINE {
            at - start
        } else {
            text[start..at].chars().count()
        };
        let excerpt = shown.and_then(|shown| {
            let from = text
                .ceil_char_boundary(at.saturating_sub(CONTEXT))
                .max(start)
                .max(shown.start)
                .min(at);
            let limit = text.floor_char_boundary(at + CONTEXT).min(shown.end).max(at);
            let to = text[at..limit].find(['\r', '\n']).map_or(limit, |end| at + end);
            self.excerpt(from..to, at..text.floor_char_boundary(span.end))
        });
        Location {
            file: self.file.to_owned(),
            line: self.first_line + line,
            column,
            excerpt,
            template: None,
        }
    }

    /// A part of a line, and what to underline in it. It ends at the first credential, and is none if the place is later.
    fn excerpt(&self, part: Range<usize>, place: Range<usize>) -> Option<(String, Range<usize>)> {
        let credentials = self.credentials.get_or_init(|| credentials::in_source(self.text));
        let earlier = &credentials[..credentials.partition_point(|range| range.start < part.end)];
        let hidden = earlier
            .iter()
            .filter(|range| range.end > part.start)
            .map(|range| range.start)
            .min();
        let end = Some(hidden.unwrap_or(part.end)).filter(|end| place.start <= *end)?;
        let text = [&self.text[part.start..end], if hidden.is_some() { MASK } else { "" }].concat();
        Some((
            text,
            place.start - part.start..place.end.clamp(place.start, end) - part.start,
        ))
    }

    /// For text that could not be understood, so that any line of it might be a Secret's.
    pub fn locate_unless_secret(&self, span: Range<usize>) -> Location {
        self.locate(span, (!may_hold_secret(self.text)).then_some(0..self.text.len()))
    }

    /// The same for a field, when the text's spans are not at hand.
    pub fn locate_field(&self, path: &Path) -> Location {
        self.locate_unless_secret(
            parse_with_spans(self.text)
                .map(|parsed| parsed.spans.root.locate(path))
                .unwrap_or_default(),
        )
    }

    pub fn refusal(&self, error: SyntaxError) -> Finding {
        let code = match error.cause {
            Cause::Syntax => code::BAD_YAML,
            Cause::Template => code::UNRENDERED_TEMPLATE,
            Cause::Limit => code::LIMIT_EXCEEDED,
        };
        Finding::new(code, error.message)
            .help(error.help)
            .located(self.locate_unless_secret(error.at..error.at))
    }
}

pub fn decode_file(file: &str, bytes: Vec<u8>) -> Result<(String, Encoding), Finding> {
    encoding::decode(bytes).map_err(|error| {
        let location = Location {
            file: file.to_owned(),
            line: error.line,
            column: error.column,
            ..Location::default()
        };
        Finding::new(code::BAD_ENCODING, error.message)
            .help("save the file as UTF-8")
            .located(location)
    })
}
