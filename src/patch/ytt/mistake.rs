//! An error at a place in the overlay file.

use std::ops::Range;

use crate::model::{Code, Finding};
use crate::yaml::Locator;

#[derive(Debug)]
pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub help: String,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: help.into(),
        }
    }

    pub fn finding(self, code: Code, locator: &Locator) -> Finding {
        Finding::new(code, self.message)
            .help(self.help)
            .located(locator.locate_unless_secret(self.span))
    }
}
