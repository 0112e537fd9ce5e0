//! The parts of a message: lists and plurals, guesses at what was meant, and commands to paste.

mod command;
mod grammar;
mod near_miss;

pub use command::Command;
pub use grammar::{listed, listed_up_to, plural, type_of};
pub use near_miss::{NearMisses, did_you_mean};
