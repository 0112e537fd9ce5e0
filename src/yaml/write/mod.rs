//! Changed values back into their text.

mod align;
mod emit;
mod position;
pub mod proof;
mod restore;
pub mod rewrite;
mod splice;
pub mod style;
