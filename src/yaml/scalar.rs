//! Reads and quotes scalars as Kubernetes does: YAML 1.1, where `on` is true and `0644` is 420.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::{Number, Value};

/// What an unquoted scalar means.
#[derive(Debug, PartialEq)]
pub enum Plain {
    Text,
    Typed(Value),
    /// `.inf` and `.nan`, which JSON cannot hold.
    NotFinite,
}

#[inline(always)]
pub fn resolve(text: &str) -> Plain {
    // Most scalars are words, and those with a meaning are no longer than `false` and start with few letters.
    let is_text = |first: &u8| {
        first.is_ascii_alphabetic()
            && (text.len() > "false".len() || !matches!(first.to_ascii_lowercase(), b'f' | b'n' | b'o' | b't' | b'y'))
    };
    if text.as_bytes().first().is_some_and(is_text) {
        Plain::Text
    } else {
        resolve_fully(text)
    }
}

pub fn is_not_finite(text: &str) -> bool {
    matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned(text), ".inf" | ".Inf" | ".INF")
}

fn resolve_fully(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Typed(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Plain::Typed(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Typed(false.into())
        }
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => Plain::Text,
        _ if is_not_finite(text) => Plain::NotFinite,
        _ => {
            let has_separators = !text.starts_with('.') && text.contains('_');
            let digits = if has_separators {
                text.replace('_', "").into()
            } else {
                Cow::Borrowed(text)
            };
            integer(&digits)
                .or_else(|| float(&digits))
                .map_or(Plain::Text, |number| Plain::Typed(number.into()))
        }
    }
}

fn unsigned(text: &str) -> &str {
    if matches!(text.as_bytes(), [b'+' | b'-', ..]) {
        &text[1..]
    } else {
        text
    }
}

fn integer(text: &str) -> Option<Number> {
    let body = unsigned(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'o' | b'O', ..] => (8, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', _, ..] => (8, &body[1..]),
        _ => (10, body),
    };
    let size = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') {
        i64::try_from(-i128::from(size)).ok().map(Number::from)
    } else {
        Some(size.into())
    }
}

fn float(text: &str) -> Option<Number> {
    let value = text.parse::<f64>().ok().filter(|_| looks_like_float(text))?;
    // Kubernetes converts to JSON, which prints 1.0 as 1.
    if value.fract() == 0.0 && value.abs() < 9e18 {
        Some((value as i64).into())
    } else {
        Number::from_f64(value)
    }
}

fn looks_like_float(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
        && text.parse::<f64>().is_ok()
}

/// Whether every reader, YAML 1.1 or 1.2, takes this unquoted text for that very string.
pub fn is_safe_unquoted(text: &str, in_flow: bool) -> bool {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/');
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.bytes().all(is_name) {
        return resolve(text) == Plain::Text;
    }
    let starts_badly = match text.as_bytes() {
        [] | [b'-' | b'?' | b':'] | [b'-' | b'?' | b':', b' ', ..] => true,
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" ,[]{}#&*!|>'\"%@`".contains(first),
    };
    !(starts_badly
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.chars().any(|c| needs_escape(c) || is_lookalike(c))
        || (in_flow && text.contains([',', '[', ']', '{', '}', '?', ':']))
        || matches!(text, "=" | "<<")
        || resolve(text) != Plain::Text
        || is_number_or_date_elsewhere(text))
}

/// Forms that are strings to Kubernetes but not to other readers: `1:30`, `2024-01-02`, `1e999`, very long hex.
fn is_number_or_date_elsewhere(text: &str) -> bool {
    let body = unsigned(text);
    let numeric = |extra: &[u8]| body.bytes().all(|byte| byte.is_ascii_digit() || extra.contains(&byte));
    let is_date =
        matches!(body.as_bytes(), [a, b, c, d, b'-', e, ..] if [a, b, c, d, e].iter().all(|x| x.is_ascii_digit()));
    is_date
        || (!body.starts_with(char::is_alphabetic) && looks_like_float(&text.replace('_', "")))
        || (body.starts_with(|c: char| c.is_ascii_digit()) && body.contains(':') && numeric(b":._"))
        || (["0x", "0o", "0b"].iter().any(|radix| body.starts_with(radix)) && numeric(b"xoabcdefABCDEF_"))
        || (body.starts_with('.') && numeric(b"._"))
}

/// Characters that a web page or word processor puts in place of a space or a quote.
pub fn is_lookalike(c: char) -> bool {
    is_odd_space(c) || is_typographic_quote(c)
}

pub fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}')
}

pub fn is_typographic_quote(c: char) -> bool {
    matches!(c, '\u{2018}'..='\u{201f}')
}

pub fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Double quotes, with only the escapes that JSON and YAML share.
pub fn double_quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.push('"');
    out
}

pub fn single_quoted(text: &str) -> Option<String> {
    (!text.chars().any(needs_escape)).then(|| format!("'{}'", text.replace('\'', "''")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_what_any_reader_would_take_for_something_else() {
        let unsafe_texts = [
            "on",
            "y",
            "1_000",
            "0o17",
            "1e3",
            "1e999",
            "1:30",
            "2024-01-02",
            "=",
            "",
            "a: b",
            "- a",
            "*",
            "~",
            "089",
        ];
        for text in unsafe_texts {
            assert!(!is_safe_unquoted(text, false), "{text}");
        }
        for text in ["50%", "--flag=1", "registry.example.com/a:1", "1.2.3", "400Mi", "/a,b"] {
            assert!(is_safe_unquoted(text, false), "{text}");
        }
        assert!(!is_safe_unquoted("/a,b", true));
    }
}
