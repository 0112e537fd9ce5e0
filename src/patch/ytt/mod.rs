//! The declarative subset of ytt's overlays, as ytt v0.48 runs them.
//!
//! [`parse`] refuses whatever is malformed or needs Starlark. What ytt notices only on reaching a node, such as
//! `append` on a map key, fails in [`Program::run`]: ytt ignores annotations inside a value that it adds whole.

mod annotation;
mod apply;
mod count;
mod documents;
mod matcher;
mod mistake;
mod program;
mod read;
mod starlark;
mod template;
#[cfg(test)]
mod tests;

pub use documents::{DocumentOrigin, YttDocument};
pub use program::{Program, parse};
