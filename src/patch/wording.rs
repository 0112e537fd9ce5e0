//! How the patch languages speak of values, without giving a Secret's away.

use serde_json::Value;

use crate::wording::type_of;

/// A longer value would bury the message.
const LONGEST_QUOTED: usize = 80;

/// Continues a sentence that starts with a field: `is 2, not 9`.
pub fn mismatch(found: Option<&Value>, expected: &Value, is_secret: bool) -> String {
    let Some(found) = found else {
        return "is absent".to_owned();
    };
    let (found_text, expected_text) = (found.to_string(), expected.to_string());
    if !is_secret && found_text.len().max(expected_text.len()) <= LONGEST_QUOTED {
        format!("is {found_text}, not {expected_text}")
    } else if type_of(found) == type_of(expected) {
        "has another value".to_owned()
    } else {
        format!("is {}, not {}", type_of(found), type_of(expected))
    }
}
