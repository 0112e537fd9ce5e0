mod generate;
mod kubectl;
mod properties;
mod reading;
mod untidy;
mod writing;

use serde_json::Value;

use super::{Detail, Parsed, Syntax, SyntaxError, parse_with};

/// As the first document of a manifest is read.
fn read(text: &str) -> Result<Value, SyntaxError> {
    Ok(parse_with(text, Syntax::of_opening(text), Detail::Nothing)?.value)
}

fn parse_with_spans(text: &str) -> Result<Parsed, SyntaxError> {
    parse_with(text, Syntax::of_opening(text), Detail::Spans)
}
