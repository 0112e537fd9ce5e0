//! The `#@overlay/...` comments of one node, read into the rule that they give it.

use std::ops::Range;

use serde_json::Value;

use super::count::{Count, Expectation};
use super::matcher::Matcher;
use super::mistake::Mistake;
use super::starlark::{Argument, Evaluated, LineReader};
use crate::wording::did_you_mean;

/// Each annotation with the arguments that it takes.
const ANNOTATIONS: [(&str, &[&str]); 8] = [
    ("overlay/match", &["by", "expects", "missing_ok", "when"]),
    ("overlay/match-child-defaults", &["expects", "missing_ok", "when"]),
    ("overlay/merge", &[]),
    ("overlay/remove", &[]),
    ("overlay/replace", &["or_add"]),
    ("overlay/insert", &["before", "after"]),
    ("overlay/append", &[]),
    ("overlay/assert", &[]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Merge,
    Remove,
    Replace { or_add: bool },
    Insert { before: bool, after: bool },
    Append,
    Assert,
}

#[derive(Debug)]
pub struct Match {
    pub span: Range<usize>,
    pub by: Option<Matcher>,
    /// `by="name"`, which ytt takes everywhere but on a document.
    pub is_shorthand: bool,
    pub expectation: Expectation,
}

#[derive(Debug, Default)]
pub struct OverlayRule {
    pub matching: Option<Match>,
    pub child_defaults: Option<Expectation>,
    pub operation: Option<Operation>,
}

impl OverlayRule {
    /// Adds the annotation that the comment at `span` holds.
    pub fn add(&mut self, text: &str, span: Range<usize>, is_loaded: bool) -> Result<(), Mistake> {
        let name = text[span.start + "#@".len()..span.end]
            .split([' ', '\t'])
            .next()
            .unwrap_or_default();
        let name_span = span.start..span.start + "#@".len() + name.len();
        let Some((_, known)) = ANNOTATIONS.iter().find(|(known, _)| *known == name) else {
            let help = did_you_mean(name, ANNOTATIONS.map(|(known, _)| known));
            return Err(Mistake::new(
                name_span,
                format!("lbfix knows no annotation `#@{name}`"),
                help,
            ));
        };
        let arguments = Arguments(LineReader::new(text, name_span.end..span.end, is_loaded).arguments(known)?);
        let replaced = match name {
            "overlay/match" => self.matching.replace(arguments.into_match(span)?).map(|_| "a `match`"),
            "overlay/match-child-defaults" => self
                .child_defaults
                .replace(arguments.expectation()?)
                .map(|_| "a `match-child-defaults`"),
            _ => self
                .operation
                .replace(arguments.operation(name, span)?)
                .map(|_| "an operation"),
        };
        replaced.map_or(Ok(()), |what| {
            Err(Mistake::new(
                name_span,
                format!("the node already has {what}"),
                "keep one",
            ))
        })
    }
}

struct Arguments<'t>(Vec<Argument<'t>>);

impl Arguments<'_> {
    fn get<T>(&self, name: &str, read: fn(&Value) -> Option<T>, forms: &str) -> Result<Option<T>, Mistake> {
        let Some(argument) = self.0.iter().find(|argument| argument.name == name) else {
            return Ok(None);
        };
        let value = if let Evaluated::Data(value) = &argument.value {
            read(value)
        } else {
            None
        };
        let message = format!("`{name}` cannot take this value");
        value
            .map(Some)
            .ok_or_else(|| Mistake::new(argument.span.clone(), message, format!("give it {forms}")))
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, Mistake> {
        self.get(name, Value::as_bool, "`True` or `False`")
    }

    fn expectation(&self) -> Result<Expectation, Mistake> {
        let count = |name| {
            self.get(
                name,
                Count::read,
                r#"a number, a string such as "1+", or a list of these"#,
            )
        };
        Ok(Expectation {
            expects: count("expects")?,
            missing_ok: self.flag("missing_ok")?,
            when: count("when")?,
        })
    }

    fn into_match(self, span: Range<usize>) -> Result<Match, Mistake> {
        let expectation = self.expectation()?;
        let (by, is_shorthand) = match self.0.into_iter().find(|argument| argument.name == "by") {
            None => (None, false),
            Some(Argument {
                value: Evaluated::Matcher(matcher),
                ..
            }) => (Some(matcher), false),
            Some(Argument {
                value: Evaluated::Data(Value::String(key)),
                ..
            }) => (Some(Matcher::MapKey(key)), true),
            Some(Argument { span, .. }) => {
                let help = "give it a field's name, or a matcher such as `overlay.subset(...)`";
                return Err(Mistake::new(span, "`by` cannot take this value", help));
            }
        };
        Ok(Match {
            span,
            by,
            is_shorthand,
            expectation,
        })
    }

    fn operation(&self, name: &str, span: Range<usize>) -> Result<Operation, Mistake> {
        let is_set = |name| self.flag(name).map(Option::unwrap_or_default);
        Ok(match name {
            "overlay/remove" => Operation::Remove,
            "overlay/replace" => Operation::Replace {
                or_add: is_set("or_add")?,
            },
            "overlay/insert" if self.0.is_empty() => {
                return Err(Mistake::new(
                    span,
                    "`insert` does not say where",
                    "add `before=True` or `after=True`",
                ));
            }
            "overlay/insert" => Operation::Insert {
                before: is_set("before")?,
                after: is_set("after")?,
            },
            "overlay/append" => Operation::Append,
            "overlay/assert" => Operation::Assert,
            _ => Operation::Merge,
        })
    }
}
