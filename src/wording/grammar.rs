//! Lists, plurals and the names of types.

use std::fmt::Display;

use serde_json::Value;

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The same, with only `most` of them named: `a, b and 3 more`.
pub fn listed_up_to(most: usize, items: impl ExactSizeIterator<Item = impl Display>) -> String {
    let rest = (items.len() > most).then(|| format!("{} more", items.len() - most));
    listed(items.take(most).map(|item| item.to_string()).chain(rest))
}

pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
