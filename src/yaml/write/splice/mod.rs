//! Writes a changed value over its document's text, copying all that can stay.
//!
//! Each function returns the new text of one part of the document: `block` and `flow` for collections that stay,
//! `fresh` for what is new. The caller reads the result back, so a mistake here cannot reach the output.

mod block;
mod claims;
mod comments;
mod flow;
mod fresh;
mod literal;
mod splicer;

pub use splicer::Splicer;
