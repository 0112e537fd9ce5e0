//! The ways to read an object's text again. `is_plain` says that it could be skimmed.

use serde_json::Value;

use crate::model::{BodyText, SharedText};
use crate::yaml::{self, Syntax};

type Read = fn(&str) -> Value;
type ReadsAs = fn(&str, &Value) -> bool;

pub fn of_document(text: SharedText, syntax: Syntax, is_plain: bool) -> BodyText {
    let read: Read = match syntax {
        Syntax::Yaml => |text| yaml::reread(text, Syntax::Yaml),
        Syntax::Json => |text| yaml::reread(text, Syntax::Json),
        Syntax::Config => |text| yaml::reread(text, Syntax::Config),
    };
    let reads_as: ReadsAs = match syntax {
        Syntax::Json => |text, value| yaml::prove_plain(text, Syntax::Json, value).is_some(),
        Syntax::Yaml | Syntax::Config => |text, value| yaml::prove_plain(text, Syntax::Yaml, value).is_some(),
    };
    BodyText {
        text,
        read,
        reads_as: is_plain.then_some(reads_as),
    }
}

/// In YAML the text has its dash.
pub fn of_item(text: SharedText, syntax: Syntax, is_plain: bool) -> BodyText {
    if syntax == Syntax::Json {
        return of_document(text, syntax, is_plain);
    }
    BodyText {
        text,
        read: yaml::reread_block_item,
        reads_as: is_plain.then_some(yaml::is_plain_list_of),
    }
}
