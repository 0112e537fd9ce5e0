//! Prints one scalar on one line.

use crate::yaml::scalar::{double_quoted, is_safe_unquoted, single_quoted};
use crate::yaml::tree::Quoting;

/// In the preferred quoting if that keeps the string what it is, else in the plainest one that does.
pub fn string(text: &str, preferred: Quoting, in_flow: bool) -> String {
    match preferred {
        Quoting::Plain if is_safe_unquoted(text, in_flow) => Some(text.to_owned()),
        Quoting::Plain if text.contains('"') => single_quoted(text),
        Quoting::Single => single_quoted(text),
        Quoting::Plain | Quoting::Double => None,
    }
    .unwrap_or_else(|| double_quoted(text))
}
