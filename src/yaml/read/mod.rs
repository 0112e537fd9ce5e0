//! Text to values, by kubectl's rules.

pub mod budget;
pub mod compose;
mod cursor;
pub mod diagnose;
pub mod events;
pub mod excerpt;
mod interpret;
pub mod items;
pub mod json;
pub mod limits;
mod mend;
pub mod merge;
pub mod outline;
pub mod parse;
pub mod parsed;
pub mod plain;
mod quick;
mod runs;
pub mod sink;
pub mod skim;
pub mod split;
pub mod tabs;
