//! Reads YAML as kubectl does, and writes changed values back by splicing the least text.

mod align;
mod breaks;
mod compose;
mod cursor;
mod diagnose;
mod emit;
pub mod encoding;
mod events;
mod excerpt;
mod interpret;
pub mod json;
mod limits;
mod mend;
mod merge;
mod parse;
mod quick;
mod restore;
mod scalar;
mod splice;
pub mod split;
mod style;
mod tabs;
pub mod text;
mod tree;
mod write;

#[cfg(test)]
mod tests;

pub use compose::BYTES_PER_NODE;
pub use diagnose::{Cause, SyntaxError};
pub use events::MAX_DEPTH;
pub use excerpt::{Locator, decode_file};
pub use limits::broken_limit;
#[cfg(any(test, fuzzing))]
pub use parse::compare_scanners;
pub use parse::{AliasBudget, Detail, Oddity, Parsed, Remark, Syntax, parse, parse_with, parse_with_spans, read};
pub use tree::Node;
pub use write::{Written, print, print_like, rewrite, with_usual_breaks};
