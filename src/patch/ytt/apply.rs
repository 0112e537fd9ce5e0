//! Runs the keys and items of an overlay on one document.

use std::mem;

use serde_json::{Map, Value};

use super::annotation::Operation;
use super::count::{CountVerdict, Expectation};
use super::matcher::{Matcher, difference};
use super::mistake::Mistake;
use super::template::AnnotatedNode;
use crate::model::{Path, Step};
use crate::patch::{size, wording};
use crate::wording::type_of;

const COUNT_HELP: &str = r#"change the matcher, or allow this number with `expects=`, such as `expects="0+"`"#;

/// One node of the overlay, with what it inherits.
#[derive(Clone, Copy)]
pub struct OverlayNode<'o> {
    pub node: &'o AnnotatedNode,
    pub value: &'o Value,
    pub defaults: &'o Expectation,
}

impl OverlayNode<'_> {
    pub fn operation(self) -> Operation {
        self.node
            .rule
            .as_ref()
            .and_then(|rule| rule.operation)
            .unwrap_or(Operation::Merge)
    }

    pub fn mistake(self, message: impl Into<String>, help: impl Into<String>) -> Mistake {
        Mistake::new(self.node.span.clone(), message, help)
    }

    /// The same, pointing at the node's `match` if it has one.
    pub fn mismatch(self, message: impl Into<String>, help: impl Into<String>) -> Mistake {
        Mistake::new(
            self.node
                .matching()
                .map_or(&self.node.span, |matching| &matching.span)
                .clone(),
            message,
            help,
        )
    }

    /// Whether the node runs, given the number of its matches. `among` words where they were sought.
    pub fn runs_with(self, found: usize, among: impl FnOnce() -> String) -> Result<bool, Mistake> {
        let own = self
            .node
            .matching()
            .map(|matching| matching.expectation.over(self.defaults));
        match own.unwrap_or_else(|| self.defaults.clone()).judge(found) {
            CountVerdict::Met => Ok(true),
            CountVerdict::Skip => Ok(false),
            CountVerdict::Conflict(names) => Err(self.mismatch(
                format!("{names} exclude each other {}", among()),
                "keep one; those of an enclosing `match-child-defaults` count too",
            )),
            CountVerdict::Missed(count) => {
                let is_by_name = self.node.matching().is_none_or(|matching| matching.by.is_none());
                let help = match found {
                    0 if is_by_name => "put `#@overlay/match missing_ok=True` above the key, if it may be absent",
                    0 => "change the matcher, or add `missing_ok=True` if there may be no match",
                    _ => COUNT_HELP,
                };
                Err(self.mismatch(format!("expected {count} {}, but found {found}", among()), help))
            }
        }
    }
}

pub struct OverlayWalk {
    /// The field being worked on. After an error, the field at fault.
    pub path: Path,
    /// Whether messages must not quote the document.
    pub is_secret: bool,
    /// How many nodes the overlay may still add.
    pub allowance: usize,
}

impl OverlayWalk {
    pub fn copy(&mut self, part: OverlayNode) -> Result<Value, Mistake> {
        let left = self.allowance.checked_sub(size::nodes(part.value));
        self.allowance = left.ok_or_else(|| part.mistake("the overlay adds too many nodes", "narrow its matchers"))?;
        Ok(part.value.clone())
    }

    /// Merges, asserts or replaces: the operations that leave a match in its place.
    pub fn update(&mut self, target: &mut Value, part: OverlayNode) -> Result<(), Mistake> {
        if part.operation() == Operation::Assert {
            self.assert(target, part)?;
        }
        let own_defaults = part.node.rule.as_ref().and_then(|rule| rule.child_defaults.as_ref());
        let own_defaults = own_defaults.map(|own| own.over(part.defaults));
        let defaults = own_defaults.as_ref().unwrap_or(part.defaults);
        let is_replaced = target.is_null() || matches!(part.operation(), Operation::Replace { .. });
        let nodes = part.node.children.iter();
        match (part.value, target) {
            (Value::Object(fields), Value::Object(map)) if !is_replaced => nodes
                .zip(fields)
                .try_for_each(|(node, (key, value))| self.key(map, key, OverlayNode { node, value, defaults })),
            (Value::Array(items), Value::Array(list)) if !is_replaced => nodes
                .zip(items)
                .try_for_each(|(node, value)| self.item(list, OverlayNode { node, value, defaults })),
            (Value::Object(_) | Value::Array(_), target) if !is_replaced => Err(part.mistake(
                format!(
                    "{} is {}, so {} cannot be merged into it",
                    self.field_name(),
                    type_of(target),
                    type_of(part.value)
                ),
                "put `#@overlay/replace` above it to overwrite the value",
            )),
            (_, target) => {
                *target = self.copy(part)?;
                Ok(())
            }
        }
    }

    fn assert(&mut self, target: &Value, part: OverlayNode) -> Result<(), Mistake> {
        let Some(inner) = difference(part.value, target) else {
            return Ok(());
        };
        self.path = self.path.join(&inner.0);
        let mismatch = wording::mismatch(inner.find(target), inner.get(part.value), self.is_secret);
        let message = format!("the `assert` fails: {} {mismatch}", self.field_name());
        Err(part.mistake(message, "check that the overlay is meant for this input"))
    }

    fn key(&mut self, map: &mut Map<String, Value>, key: &str, part: OverlayNode) -> Result<(), Mistake> {
        let operation = part.operation();
        if matches!(operation, Operation::Insert { .. } | Operation::Append) {
            let message = format!("`insert` and `append` are for list items and documents, but `{key}` is a map key");
            return Err(part.mistake(message, "move the annotation down, to just above the item's `-`"));
        }
        let mut matches = Vec::new();
        let matcher = part.node.matching().and_then(|matching| matching.by.as_ref());
        if let Some(matcher) = matcher {
            for (name, value) in map.iter() {
                let is_match = self.inside(Step::key(name), |_| accepts(matcher, None, value, part))?;
                matches.extend(is_match.then(|| name.clone()));
            }
        } else {
            matches.extend(map.contains_key(key).then(|| key.to_owned()));
        }
        let among = || match matcher {
            Some(_) => format!("for `{key}` among the values of {}", self.field_name()),
            None => format!("for the key `{key}` in {}", self.field_name()),
        };
        if !part.runs_with(matches.len(), among)? {
            return Ok(());
        }

        if matches.is_empty() && adds_when_unmatched(operation) {
            map.insert(key.to_owned(), self.copy(part)?);
        }
        for name in matches {
            if operation == Operation::Remove {
                map.shift_remove(&name);
            } else if matches!(operation, Operation::Replace { .. }) && name != key {
                map.shift_remove(&name);
                map.insert(key.to_owned(), self.copy(part)?);
            } else if let Some(target) = map.get_mut(&name) {
                self.inside(Step::key(&name), |walk| walk.update(target, part))?;
            }
        }
        Ok(())
    }

    fn item(&mut self, list: &mut Vec<Value>, part: OverlayNode) -> Result<(), Mistake> {
        let operation = part.operation();
        let mut is_match = Vec::new();
        if let Some(matching) = part.node.matching().filter(|_| operation != Operation::Append) {
            let Some(matcher) = &matching.by else {
                let message = format!("the `match` on an item of {} has no `by`", self.field_name());
                return Err(part.mismatch(
                    message,
                    r#"add one, such as `by="name"`, or remove the `match` to append"#,
                ));
            };
            for (index, item) in list.iter().enumerate() {
                is_match.push(self.inside(Step::Index(index), |_| accepts(matcher, Some(index), item, part))?);
            }
            let found = is_match.iter().filter(|&&is_match| is_match).count();
            if !part.runs_with(found, || format!("among the items of {}", self.field_name()))? {
                return Ok(());
            }
        }
        if !is_match.contains(&true) {
            if adds_when_unmatched(operation) {
                list.push(self.copy(part)?);
            }
            return Ok(());
        }

        for (index, (mut item, is_match)) in mem::take(list).into_iter().zip(is_match).enumerate() {
            match operation {
                _ if !is_match => list.push(item),
                Operation::Remove => {}
                Operation::Insert { before, after } => {
                    list.extend(before.then(|| self.copy(part)).transpose()?);
                    list.push(item);
                    list.extend(after.then(|| self.copy(part)).transpose()?);
                }
                _ => {
                    self.inside(Step::Index(index), |walk| walk.update(&mut item, part))?;
                    list.push(item);
                }
            }
        }
        Ok(())
    }

    /// An error leaves the step on the path, so that it tells where the error was.
    fn inside<T>(&mut self, step: Step, work: impl FnOnce(&mut Self) -> Result<T, Mistake>) -> Result<T, Mistake> {
        self.path.0.push(step);
        let result = work(self)?;
        self.path.0.pop();
        Ok(result)
    }

    fn field_name(&self) -> String {
        if self.path.is_root() {
            "the document".to_owned()
        } else {
            self.path.to_string()
        }
    }
}

pub fn accepts(matcher: &Matcher, index: Option<usize>, candidate: &Value, part: OverlayNode) -> Result<bool, Mistake> {
    matcher
        .accepts(index, candidate, part.value)
        .map_err(|problem| part.mismatch(problem.message, problem.help))
}

fn adds_when_unmatched(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::Merge | Operation::Append | Operation::Replace { or_add: true }
    )
}
