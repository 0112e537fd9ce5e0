//! One document's text to a value, and on request to the spans of its parts.

use std::borrow::Cow;

use serde_json::Value;

use super::budget::AliasBudget;
use super::compose::{DocumentText, compose};
use super::diagnose::{SyntaxError, explain};
use super::events::{FullParser, ReadFailure};
use super::json::{JsonScanner, is_json};
use super::mend::{control_character, respell};
use super::outline::outline;
use super::parsed::{Detail, Parsed, Syntax};
use super::quick::{Queue, QuickScanner};
use super::skim::{WantedFields, skim};
use super::tabs::misplaced_tab;
use crate::yaml::breaks;

/// Each respelling costs a new parse, so their number times the document's size is bounded.
const RESPELLING_BYTES: usize = 32 << 20;

/// The value of a config, or of another text for lbfix itself.
pub fn read(text: &str) -> Result<Value, SyntaxError> {
    Ok(parse_with(text, Syntax::Config, Detail::Nothing)?.value)
}

/// The same with its spans.
pub fn parse_with_spans(text: &str) -> Result<Parsed, SyntaxError> {
    parse_with(text, Syntax::Config, Detail::Spans)
}

pub fn parse(text: &str, syntax: Syntax, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    parse_within(text, syntax, Detail::Nothing, budget)
}

pub fn parse_with(text: &str, syntax: Syntax, detail: Detail) -> Result<Parsed, SyntaxError> {
    parse_within(text, syntax, detail, &AliasBudget::for_input_of(text.len()))
}

/// The value of a text that has been parsed before, so that it cannot fail.
pub fn reread(text: &str, syntax: Syntax) -> Value {
    parse(text, syntax, &AliasBudget::unlimited())
        .map(|parsed| parsed.value)
        .unwrap_or_default()
}

pub fn parse_within(text: &str, syntax: Syntax, detail: Detail, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    let quick = match detail {
        Detail::Nothing => skim(text, syntax, &WantedFields::All).map(|value| Parsed {
            value,
            syntax,
            ..Parsed::default()
        }),
        Detail::Spans => outline(text, syntax).or_else(|| parse_quickly(text, syntax, detail, budget)),
        _ => parse_quickly(text, syntax, detail, budget),
    };
    quick.map_or_else(|| parse_slowly(text, syntax, detail, budget), Ok)
}

/// None if the text is not plain or not right. The full parser then has the last word.
pub fn parse_quickly(text: &str, syntax: Syntax, detail: Detail, budget: &AliasBudget) -> Option<Parsed> {
    if syntax == Syntax::Json {
        return None;
    }
    compose(
        DocumentText::new(text, syntax),
        QuickScanner::new(text, Queue::default())?,
        detail,
        budget,
    )
    .ok()
}

/// Reads any document, and says what is wrong with a broken one.
pub fn parse_slowly(text: &str, syntax: Syntax, detail: Detail, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    if syntax == Syntax::Json || (syntax == Syntax::Config && is_json(text)) {
        let events = JsonScanner::new(text).ok_or_else(|| SyntaxError::new(0, "invalid JSON", "correct it"))?;
        return compose(DocumentText::new(text, Syntax::Json), events, detail, budget)
            .map_err(|failure| failure.explained(text));
    }
    if let Some(error) = control_character(text) {
        return Err(error);
    }
    if syntax == Syntax::Yaml && breaks::find_odd(text).is_some() {
        let source = DocumentText {
            text: &breaks::respelt(text),
            with_odd_breaks: Some(text),
            syntax,
        };
        return parse_fully(source, Detail::Spans, budget).map_err(|error| error.or_odd_break(text));
    }
    parse_fully(DocumentText::new(text, syntax), detail, budget)
}

fn parse_fully(source: DocumentText, detail: Detail, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    let text = source.text;
    let has_tabs = text.contains('\t');
    let mut spelling = Cow::Borrowed(text);
    let mut first_tab = None;
    let mut retries = RESPELLING_BYTES / text.len().max(1) + 2;
    loop {
        let detail = if has_tabs { Detail::Spans } else { detail };
        let failure = match compose(source, FullParser::new(&spelling), detail, budget) {
            Ok(parsed) if has_tabs => {
                let tab = misplaced_tab(text, &parsed.spans.root, source.syntax == Syntax::Config);
                return tab.map_or(Ok(parsed), Err);
            }
            Ok(parsed) => return Ok(parsed),
            Err(ReadFailure::Refused(error)) => return Err(error),
            Err(ReadFailure::Scan(error)) => error,
        };
        let explained = explain(text, &failure);
        match respell(&spelling, &failure).filter(|_| retries > 0) {
            Some(mended) => (spelling, retries) = (Cow::Owned(mended), retries - 1),
            None => return Err(first_tab.unwrap_or(explained)),
        }
        if has_tabs && first_tab.is_none() && explained.help == SyntaxError::tab(0).help {
            first_tab = Some(explained);
        }
    }
}
