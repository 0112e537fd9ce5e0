//! Values that are being made up, changed bit by bit until the wanted conditions hold.

use serde_json::{Value, json};

use super::flow::{ActionRun, Use};
use super::samples::{Samples, placeholder};
use super::term::{Function, Term, is_true, resolved};
use crate::model::{Fields, Path, Step};

/// Of attempts for one set of values. Nested alternatives could otherwise take very long.
const MOST_ATTEMPTS: usize = 20_000;

pub struct ValuesDraft<'s> {
    values: Value,
    samples: &'s Samples,
    /// The conditions that have been met, and must stay so.
    kept: Vec<Term>,
    /// Each field that was set, with what it held, if it was there.
    changes: Vec<(Path, Option<Value>)>,
    attempts: usize,
}

impl<'s> ValuesDraft<'s> {
    pub fn new(values: Value, samples: &'s Samples) -> Self {
        Self {
            values,
            samples,
            kept: Vec::new(),
            changes: Vec::new(),
            attempts: 0,
        }
    }

    /// Makes all of the conditions true, or else changes nothing.
    pub fn meet(&mut self, conditions: &[Term]) -> bool {
        self.attempt(|draft| {
            conditions.iter().all(|condition| {
                let is_met = draft.make(condition, true);
                draft.kept.push(condition.clone());
                is_met
            })
        })
    }

    /// Gives the actions that now run, and did not with the `old` values, what they read.
    pub fn supply(&mut self, events: &[ActionRun], old: &Value) {
        let may_run =
            |event: &ActionRun, values: &Value| event.conditions.iter().all(|test| test.truth(values) != Some(false));
        for event in events.iter().filter(|event| !may_run(event, old)) {
            if may_run(event, &self.values) && !matches!(event.key, Some("apiVersion" | "kind")) {
                self.supply_term(
                    &event.term,
                    if event.usage == Use::Scalar {
                        ValueNeed::Sample
                    } else {
                        ValueNeed::Parents
                    },
                );
            }
        }
    }

    /// The changes, put over a file's values, and the keys that they set. A list is given whole, as Helm merges none.
    pub fn over(&self, mut file: Value) -> (Value, Vec<String>) {
        let mut keys = Vec::new();
        for (path, _) in &self.changes {
            let path = Path(
                path.0
                    .iter()
                    .take_while(|step| matches!(step, Step::Key(_)))
                    .cloned()
                    .collect(),
            );
            if let Some(value) = path.find(&self.values) {
                path.put(&mut file, value.clone());
                keys.push(path);
            }
        }
        keys.sort();
        keys.dedup_by(|inner, outer| inner.starts_with(outer));
        (file, keys.iter().map(Path::to_string).collect())
    }

    /// Undoes the work unless it succeeds and spoils no condition.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let (changes, kept) = (self.changes.len(), self.kept.len());
        self.attempts += 1;
        let holds = |draft: &Self| draft.kept.iter().all(|test| test.truth(&draft.values) != Some(false));
        if self.attempts < MOST_ATTEMPTS && work(self) && holds(self) {
            return true;
        }
        self.kept.truncate(kept);
        for (path, old) in self.changes.drain(changes..).rev() {
            match old {
                Some(old) => path.put(&mut self.values, old),
                None => drop(path.remove(&mut self.values)),
            }
        }
        false
    }

    fn get(&self, path: &Path) -> &Value {
        resolved(path, &self.values).get(&self.values)
    }

    /// Fails where a value that the chart has would have to give way to a map.
    fn set(&mut self, path: &Path, value: Value) -> bool {
        let path = resolved(path, &self.values);
        let prefix = |depth: usize| Path(path.0[..depth].to_vec());
        let is_container =
            |depth: &usize| matches!(prefix(*depth).get(&self.values), Value::Object(_) | Value::Array(_));
        let first = prefix(
            (1..path.0.len())
                .find(|depth| !is_container(depth))
                .unwrap_or(path.0.len()),
        );
        let old = first.find(&self.values).cloned();
        if path.is_root() || (first != path && old.as_ref().is_some_and(|old| !is_unset(old))) {
            return false;
        }
        self.changes.push((first, old));
        path.put(&mut self.values, value);
        true
    }

    /// What is unknown is taken to turn out as wanted.
    fn make(&mut self, term: &Term, wanted: bool) -> bool {
        if term.truth(&self.values) == Some(wanted) {
            return true;
        }
        let (function, arguments) = match term {
            Term::Unknown | Term::Key(_) => return true,
            Term::Literal(_) => return false,
            Term::Value(path) if wanted => return self.switch_on(path),
            Term::Value(path) => return self.set(path, emptied(self.get(path))),
            Term::Call(function, arguments, _) => (*function, &arguments[..]),
        };
        match (function, arguments) {
            (Function::And | Function::Or, _) if wanted == (function == Function::And) => {
                arguments.iter().all(|argument| self.make(argument, wanted))
            }
            (Function::And | Function::Or, _) => {
                let (known, unknown): (Vec<_>, Vec<_>) =
                    arguments.iter().partition(|one| one.truth(&self.values).is_some());
                known
                    .into_iter()
                    .chain(unknown)
                    .any(|argument| self.attempt(|draft| draft.make(argument, wanted)))
            }
            (Function::Not, [inner]) => self.make(inner, !wanted),
            (Function::Equal, [Term::Literal(literal), other] | [other, Term::Literal(literal)]) => match wanted {
                true => self.make_equal(other, literal),
                false if is_true(literal) && !literal.is_string() => self.make(other, false),
                false if is_true(literal) => self.make_equal(other, &placeholder().into()),
                false => self.make(other, true),
            },
            (Function::Greater, [number, Term::Literal(bound)]) => self.make_equal(
                number,
                &json!(bound.as_i64().unwrap_or(0).saturating_add(wanted.into())),
            ),
            (Function::Greater, [Term::Literal(bound), number]) => self.make_equal(
                number,
                &json!(bound.as_i64().unwrap_or(0).saturating_sub(wanted.into())),
            ),
            (Function::Range, [inner]) if wanted => match inner.key_of_member() {
                Term::Key(path) => self.add_member(&path),
                _ => self.make(inner, true),
            },
            (Function::Range | Function::Required | Function::Length, [inner]) => self.make(inner, wanted),
            _ => term.truth(&self.values).is_none(),
        }
    }

    fn make_equal(&mut self, term: &Term, literal: &Value) -> bool {
        match term {
            _ if term.value(&self.values).as_ref() == Some(literal) => true,
            Term::Literal(_) => false,
            Term::Value(path) => self.set(path, literal.clone()),
            Term::Call(Function::Or, arguments, _) => (0..arguments.len()).any(|chosen| {
                let others_fail = |draft: &mut Self| arguments[..chosen].iter().all(|other| draft.make(other, false));
                self.attempt(|draft| draft.make_equal(&arguments[chosen], literal) && others_fail(draft))
            }),
            Term::Call(Function::And, arguments, _) => arguments.split_last().is_some_and(|(last, tests)| {
                self.make_equal(last, literal) && tests.iter().all(|test| self.make(test, true))
            }),
            Term::Call(Function::Required, arguments, _) => self.make_equal(&arguments[0], literal),
            Term::Call(Function::Length, arguments, _) => self.make(&arguments[0], is_true(literal)),
            Term::Call(Function::Kind, arguments, _) => {
                let sample = match literal.text() {
                    "string" => json!(placeholder()),
                    "slice" => json!([placeholder()]),
                    _ => json!({placeholder(): ""}),
                };
                self.make_equal(&arguments[0], &sample)
            }
            _ => true,
        }
    }

    fn switch_on(&mut self, path: &Path) -> bool {
        let sample = match (self.get(path), self.samples.any(path)) {
            (Value::Bool(_), _) => json!(true),
            (Value::Number(_), _) => json!(1),
            (_, None) => return false,
            (Value::Array(_) | Value::Object(_), Some(Value::String(_) | Value::Number(_))) => {
                return self.add_member(path);
            }
            (_, Some(sample)) => sample,
        };
        self.set(path, sample)
    }

    fn add_member(&mut self, path: &Path) -> bool {
        let whole = self
            .samples
            .known(path)
            .filter(|whole| whole.is_object() || whole.is_array());
        let key = self.samples.key_in(path, self.get(path));
        let with_member = self.samples.any(&path.index(0)).map(|member| match key {
            Some(key) => json!({key: member}),
            None => json!([member]),
        });
        whole.or(with_member).is_some_and(|value| self.set(path, value))
    }

    fn supply_term(&mut self, term: &Term, need: ValueNeed) {
        match term {
            Term::Value(path) => self.supply_value(path, need),
            // Go stops at the first argument that decides.
            Term::Call(function @ (Function::And | Function::Or), arguments, _) => {
                let is_or = *function == Function::Or;
                let lacks_a_result = is_or && term.truth(&self.values) == Some(false);
                for (position, argument) in arguments.iter().enumerate() {
                    let is_result = if is_or {
                        lacks_a_result && position == 0
                    } else {
                        position + 1 == arguments.len()
                    };
                    self.supply_term(argument, if is_result { need } else { ValueNeed::Parents });
                    if argument.truth(&self.values) == Some(is_or) {
                        break;
                    }
                }
            }
            Term::Call(Function::Range, arguments, _) => match &arguments[0] {
                Term::Value(path) if self.get(path) == placeholder() => {
                    _ = self.attempt(|draft| draft.add_member(path))
                }
                inner => {
                    self.supply_term(inner, ValueNeed::Parents);
                    if let Term::Value(path) = inner
                        && self.get(path) == ""
                    {
                        self.attempt(|draft| draft.set(path, json!([])));
                    }
                }
            },
            Term::Call(function, arguments, _) => {
                let need = match (function, need) {
                    // Few functions take nil.
                    (Function::Required, _) | (Function::Other, ValueNeed::Sample | ValueNeed::Anything) => {
                        ValueNeed::Anything
                    }
                    _ => ValueNeed::Parents,
                };
                arguments.iter().for_each(|argument| self.supply_term(argument, need));
            }
            Term::Unknown | Term::Literal(_) | Term::Key(_) => {}
        }
    }

    fn supply_value(&mut self, path: &Path, need: ValueNeed) {
        let sample = match need {
            ValueNeed::Parents => None,
            ValueNeed::Sample => self.samples.known(path),
            ValueNeed::Anything => self.samples.any(path),
        };
        let old = self.get(path);
        let parent = path.split_last().filter(|(_, last)| matches!(last, Step::Key(_)));
        let is_orphan = parent.is_some_and(|(parent, _)| !self.get(&parent).is_object());
        // Helm fails on a field of nil or of a string.
        let value = sample
            .filter(|_| is_unset(old) && !old.is_boolean())
            .or_else(|| is_orphan.then(|| "".into()));
        if let Some(value) = value.filter(|value| value != old) {
            self.attempt(|draft| draft.set(path, value));
        }
    }
}

/// What an action needs of a value that it reads.
#[derive(Clone, Copy)]
enum ValueNeed {
    /// The maps on the way to it.
    Parents,
    /// A sample, if its use is known.
    Sample,
    Anything,
}

fn is_unset(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false)) || value == "" || value == placeholder()
}

/// Helm merges a map into the default, and only null takes that away.
fn emptied(value: &Value) -> Value {
    match value {
        Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::String(_) => json!(""),
        Value::Array(_) => json!([]),
        Value::Null | Value::Object(_) => Value::Null,
    }
}
