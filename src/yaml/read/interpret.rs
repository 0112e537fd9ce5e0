//! What kubectl makes of one scalar or key, and the ones that it refuses.

use std::ops::Range;

use base64::Engine;
use serde_json::Value;

use super::diagnose::{SyntaxError, misplaced_odd_space};
use super::json::json_only_escape;
use crate::yaml::scalar::{Plain, is_odd_space, is_typographic_quote, resolve};
use crate::yaml::text::next_token;

pub fn scalar(content: String, is_plain: bool, tag: Option<&str>, at: usize) -> Result<Value, SyntaxError> {
    let fits: fn(&Value) -> bool = match tag {
        None if is_plain => |_| true,
        Some("int") => |value| value.is_i64() || value.is_u64(),
        Some("float") => Value::is_number,
        Some("bool") => Value::is_boolean,
        Some("null") => Value::is_null,
        Some("binary") => return binary(&content, at),
        _ => return Ok(Value::String(content)),
    };
    let value = match resolve(&content) {
        Plain::Text => Value::String(content),
        Plain::Typed(value) => value,
        Plain::NotFinite => {
            return Err(SyntaxError::new(
                at,
                "Kubernetes has no infinity or NaN",
                "quote the value",
            ));
        }
    };
    if fits(&value) {
        Ok(value)
    } else {
        Err(SyntaxError::new(at, "the value does not fit its tag", "remove the tag"))
    }
}

fn binary(content: &str, at: usize) -> Result<Value, SyntaxError> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(content.replace(['\r', '\n'], ""))
        .map_err(|_| SyntaxError::new(at, "a `!!binary` value must be base64", "remove the tag"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Keys resolve like values and are then printed: `on` is the key `true`.
pub fn key(text: &str, key: Value, at: usize) -> Result<String, SyntaxError> {
    match key {
        Value::String(key) => Ok(key),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        Value::Null => Err(SyntaxError::new(
            at,
            "a key cannot be null or empty",
            "name the key, or quote it",
        )),
        // `{{ x }}` is a map whose key is a map.
        Value::Object(_) if text[..at].ends_with('{') => Err(SyntaxError::template(at - 1)),
        Value::Object(_) if text[at..].starts_with("{{") => Err(SyntaxError::template(at)),
        _ => Err(SyntaxError::new(at, "a map or list cannot be a key", "quote it")),
    }
}

/// Inside braces too, kubectl wants a key and its colon on one line, unless a `?` goes before them.
pub fn check_flow_key(text: &str, key: &Range<usize>) -> Result<(), SyntaxError> {
    let colon = next_token(text, key.end);
    if text[colon..].starts_with(':')
        && text[key.start..colon].contains('\n')
        && !text[..key.start].trim_end().ends_with('?')
    {
        let help = "join the lines, or add the comma that may be missing";
        return Err(SyntaxError::new(
            key.start,
            "kubectl refuses a key whose colon is on a later line",
            help,
        ));
    }
    Ok(())
}

/// In `[a:, b]` the parser sees a pair with no value at `start`, and kubectl the string `a:`.
pub fn word_with_colon(text: &str, start: usize, pair: &Value) -> Option<String> {
    let key = pair.as_object()?.keys().next().filter(|key| key.ends_with(':'))?;
    text[start..]
        .strip_prefix(key)?
        .starts_with([',', ']'])
        .then(|| key.clone())
}

pub fn check_alias(text: &str, alias: &Range<usize>) -> Result<(), SyntaxError> {
    if text[alias.clone()]
        .bytes()
        .skip(1)
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Ok(());
    }
    let message = "kubectl takes only letters, digits, `-` and `_` in an anchor's name";
    Err(SyntaxError::new(
        alias.start,
        message,
        "rename the anchor and its aliases",
    ))
}

/// Whether an unquoted scalar is a string that no check has anything to say about.
pub fn is_plain_word(content: &str) -> bool {
    content.bytes().all(|byte| byte.is_ascii() && byte != b'?') && matches!(resolve(content), Plain::Text)
}

/// Refuses an unquoted scalar that is ambiguous, and tells whether it is wrapped in typographic quotes.
pub fn check_plain(content: &str, at: usize, in_flow: bool) -> Result<bool, SyntaxError> {
    if in_flow && content.contains('?') {
        return Err(SyntaxError::new(
            at,
            "kubectl refuses an unquoted `?` inside brackets",
            "quote the value",
        ));
    }
    if content.is_ascii() {
        return Ok(false);
    }
    // Only a first word can be a key that its odd space hides; later ones are prose.
    let first_word = content.split(' ').next().unwrap_or_default();
    if misplaced_odd_space(first_word).is_some() || content.contains(" \u{a0}\u{a0}") {
        return Err(SyntaxError::odd_space(at));
    }
    let content = content.trim_end_matches(is_odd_space);
    Ok(content.starts_with(is_typographic_quote) && content.ends_with(is_typographic_quote))
}

pub fn check_escapes(text: &str, quoted: Range<usize>) -> Result<(), SyntaxError> {
    let Some(at) = text.get(quoted.clone()).and_then(json_only_escape) else {
        return Ok(());
    };
    let message = "kubectl accepts this escape in JSON but not in YAML, and reads all that follows a `---` as YAML";
    Err(SyntaxError::new(
        quoted.start + at,
        message,
        "write the character itself",
    ))
}
