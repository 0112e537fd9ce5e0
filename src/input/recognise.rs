//! Tells a manifest from other text, for a caller that is about to overwrite a file.

use serde_json::Value;

use crate::model::Fields;
use crate::yaml::{self, split::split};

/// Whether these are the bytes of Kubernetes objects, of a template or a broken file of them, or of a JSON patch. What
/// is not text may be one in a legacy code page.
pub fn is_manifest(bytes: Vec<u8>) -> bool {
    let Ok((text, _)) = yaml::decode_file("", bytes) else {
        return true;
    };
    let has_key = text.starts_with("apiVersion:") || text.contains("\napiVersion:") || text.contains("\rapiVersion:");
    let is_part = |value: &Value| value.get("apiVersion").is_some() || value.get("op").is_some();
    let is_one = |value: Value| is_part(&value) || value.items().iter().chain(value["items"].items()).any(is_part);
    let is_piece_of_one = |body: &str| {
        let is_broken_json = || body.trim_start().starts_with(['{', '[']) && body.contains("\"apiVersion\"");
        yaml::read(body).map_or_else(|_| is_broken_json(), is_one)
    };
    has_key || split(&text).into_iter().any(|piece| is_piece_of_one(&text[piece.body]))
}
