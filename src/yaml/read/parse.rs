//! One document's text to a value, and on request to the spans of its parts.

use std::borrow::Cow;

use serde_json::Value;

use super::budget::AliasBudget;
use super::compose::{Source, compose};
use super::diagnose::{SyntaxError, explain};
use super::events::{Failure, FullParser};
use super::json::{JsonScanner, is_json};
use super::mend::{control_character, respell};
use super::parsed::{Detail, Parsed, Syntax};
use super::quick::QuickScanner;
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
    parse_checked(text, syntax, Detail::Nothing, budget)
}

pub fn parse_with(text: &str, syntax: Syntax, detail: Detail) -> Result<Parsed, SyntaxError> {
    parse_checked(text, syntax, detail, &AliasBudget::for_input_of(text.len()))
}

fn parse_checked(text: &str, syntax: Syntax, detail: Detail, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    if syntax == Syntax::Json || (syntax == Syntax::Config && is_json(text)) {
        let events = JsonScanner::new(text).ok_or_else(|| SyntaxError::new(0, "invalid JSON", "correct it"))?;
        return compose(Source::new(text, Syntax::Json), events, detail, budget)
            .map_err(|failure| failure.explained(text));
    }
    if let Some(error) = control_character(text) {
        return Err(error);
    }
    if syntax == Syntax::Yaml && breaks::find_odd(text).is_some() {
        let source = Source { text: &breaks::respelt(text), with_odd_breaks: Some(text), syntax };
        return parse_fully(source, Detail::Spans, budget).map_err(|error| error.or_odd_break(text));
    }
    let source = Source::new(text, syntax);
    parse_quickly(source, detail, budget).map_or_else(|| parse_fully(source, detail, budget), Ok)
}

/// None if the text is not plain or not right. The full parser then has the last word.
fn parse_quickly(source: Source, detail: Detail, budget: &AliasBudget) -> Option<Parsed> {
    compose(source, QuickScanner::new(source.text)?, detail, budget).ok()
}

/// Panics unless the full parser reads the text as the quick scanner does. Returns whether that read it at all.
#[cfg(any(test, fuzzing))]
pub fn compare_scanners(text: &str) -> bool {
    let budget = AliasBudget::for_input_of(text.len());
    let source = Source::new(text, Syntax::Yaml);
    let Some(quick) = parse_quickly(source, Detail::Spans, &budget).filter(|_| control_character(text).is_none())
    else {
        return false;
    };
    assert_eq!(
        format!("{:?}", Ok::<_, SyntaxError>(quick)),
        format!("{:?}", parse_fully(source, Detail::Spans, &budget)),
        "{text:?}"
    );
    true
}

fn parse_fully(source: Source, detail: Detail, budget: &AliasBudget) -> Result<Parsed, SyntaxError> {
    let text = source.text;
    let has_tabs = text.contains('\t');
    let mut spelling = Cow::Borrowed(text);
    let mut first_tab = None;
    let mut retries = RESPELLING_BYTES / text.len().max(1) + 2;
    loop {
        let failure =
            match compose(source, FullParser::new(&spelling), if has_tabs { Detail::Spans } else { detail }, budget) {
                Ok(parsed) => {
                    let tab = has_tabs
                        .then(|| misplaced_tab(text, &parsed.spans.root, source.syntax == Syntax::Config))
                        .flatten();
                    return tab.map_or(Ok(parsed), Err);
                }
                Err(Failure::Refused(error)) => return Err(error),
                Err(Failure::Scan(error)) => error,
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
