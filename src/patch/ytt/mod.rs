//! The declarative subset of ytt's overlays, as ytt v0.48 runs them.
//!
//! [`parse`] refuses whatever is malformed or needs Starlark. What ytt notices only on reaching a node, such as
//! `append` on a map key, fails in [`Program::run`]: ytt ignores annotations inside a value that it adds whole.

mod annotation;
mod apply;
mod count;
mod documents;
mod matcher;
mod read;
mod starlark;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Value;

use super::source::Source;
use crate::model::{Code, Finding, Severity, code};
use crate::yaml::Locator;
use annotation::{Match, Rule};
pub use documents::{Document, Origin};

/// One overlay file, read and checked.
pub struct Program {
    /// The file's name.
    pub name: String,
    text: String,
    templates: Vec<Template>,
}

pub fn parse(source: &Source) -> Result<Program, Finding> {
    let locator = Locator::new(&source.name, &source.text, 1);
    let templates = read::FileReader::new(&source.text, &locator).templates()?;
    Ok(Program { name: source.name.clone(), text: source.text.clone(), templates })
}

impl Program {
    /// Says so if no document is an overlay, which usually means that a `match` is missing or below its `---`.
    pub fn lack_of_overlay(&self) -> Option<Finding> {
        if self.templates.iter().any(Template::is_overlay) {
            return None;
        }
        let effect = if self.templates.is_empty() { "changes nothing" } else { "only adds its documents" };
        let finding = Finding::new(code::YTT_NO_OVERLAY, format!("{} holds no overlay, so it {effect}", self.name))
            .help("a document is an overlay if `#@overlay/match by=...` stands above its `---`")
            .in_file(&self.name);
        let is_plain = !self.templates.is_empty() && !self.text.contains("#@");
        Some(finding.with_severity(if is_plain { Severity::Note } else { Severity::Warning }))
    }

    fn locator(&self) -> Locator<'_> {
        Locator::new(&self.name, &self.text, 1)
    }
}

/// A document of the file: an overlay, or a plain one to add.
struct Template {
    value: Value,
    node: Node,
}

impl Template {
    fn is_overlay(&self) -> bool {
        self.node.matching().is_some()
    }
}

/// The annotations of a document, key or item. `children` runs parallel to the fields or items of its value.
struct Node {
    span: Range<usize>,
    rule: Option<Box<Rule>>,
    children: Vec<Node>,
}

impl Node {
    fn matching(&self) -> Option<&Match> {
        self.rule.as_ref()?.matching.as_ref()
    }
}

/// An error at a place in the overlay file.
#[derive(Debug)]
struct Mistake {
    span: Range<usize>,
    message: String,
    help: String,
}

impl Mistake {
    fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }

    fn finding(self, code: Code, locator: &Locator) -> Finding {
        Finding::new(code, self.message).help(self.help).located(locator.locate_unless_secret(self.span))
    }
}
