//! Text to values, by kubectl's rules.

pub mod budget;
pub mod compose;
mod cursor;
pub mod diagnose;
pub mod events;
pub mod excerpt;
mod interpret;
pub mod json;
pub mod limits;
mod mend;
pub mod merge;
pub mod parse;
pub mod parsed;
mod quick;
pub mod split;
pub mod tabs;
