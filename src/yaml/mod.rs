//! Reads YAML as kubectl does, and writes changed values back by splicing the least text.
//!
//! `write` imports `read`, and both import the files beside them.

#[cfg(any(test, fuzzing))]
pub mod agreement;
mod breaks;
pub mod encoding;
mod read;
mod scalar;
pub mod text;
mod tree;
mod write;

#[cfg(test)]
mod tests;

pub use read::budget::AliasBudget;
pub use read::compose::BYTES_PER_NODE;
pub use read::diagnose::{Cause, SyntaxError};
pub use read::events::MAX_DEPTH;
pub use read::excerpt::{Locator, decode_file};
pub use read::items::{Items, only_item, reread_block_item};
pub use read::limits::broken_limit;
pub use read::parse::{parse, parse_slowly, parse_with, parse_with_spans, read, reread};
pub use read::parsed::{Detail, OddSpot, Oddity, Parsed, Syntax};
pub use read::skim::{WantedFields, skim};
pub use read::{json, split};
pub use scalar::{double_quoted, is_safe_unquoted, single_quoted};
pub use tree::{Entry, Node, Quoting, Shape};
pub use write::proof::{is_plain_list_of, prove_plain};
pub use write::rewrite::{Rewritten, print, print_like, rewrite, style_of, with_usual_breaks};
pub use write::style::Style;
