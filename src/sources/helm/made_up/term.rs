//! What an action computes from values, as far as it matters for which branches run.
//!
//! This is a guess at what Helm will do. Only a render shows whether a branch has run.

use std::rc::Rc;

use serde_json::Value;

use crate::model::{Fields, Path, Step, same};

/// A term with more parts is unknown, as variables and helpers could double it at each step.
const LARGEST: usize = 200;

#[derive(Clone, Debug)]
pub enum Term {
    Unknown,
    Literal(Value),
    /// By its path from the top of the values. An index stands for the first member of a list or a map.
    Value(Path),
    /// The key of that member.
    Key(Path),
    Call(Function, Rc<[Term]>, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    /// These two give one of their arguments, as Go's do.
    And,
    Or,
    Not,
    Equal,
    Greater,
    Length,
    Kind,
    /// Whether there is something to loop over.
    Range,
    Required,
    /// Keys and values by turns.
    Dict,
    /// Its result is unknown.
    Other,
}

/// Go's: all is true but false, zero, nil and what is empty.
pub fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        _ => length(value) > 0,
    }
}

fn length(value: &Value) -> usize {
    value.text().len() + value.items().len() + value.fields().count()
}

/// The path with the key of a map's first entry in the place of each index into that map.
pub fn resolved(path: &Path, mut values: &Value) -> Path {
    let resolve = |step: &Step| {
        let first = values.fields().next().filter(|_| matches!(step, Step::Index(_)));
        let step = first.map_or_else(|| step.clone(), |(key, _)| Step::key(key));
        values = step.get(values).unwrap_or(&Value::Null);
        step
    };
    Path(path.0.iter().map(resolve).collect())
}

impl Term {
    pub fn call(function: Function, arguments: Vec<Self>) -> Self {
        let size = |term: &Self| if let Self::Call(.., size) = term { *size } else { 1 };
        let size = 1 + arguments.iter().map(size).sum::<usize>();
        if size > LARGEST {
            Self::Unknown
        } else {
            Self::Call(function, arguments.into(), size)
        }
    }

    pub fn negated(self) -> Self {
        Self::call(Function::Not, vec![self])
    }

    pub fn equals(self, other: Self) -> Self {
        Self::call(Function::Equal, vec![self, other])
    }

    /// A function of Go's or Helm's by its name.
    pub fn of_function(name: &str, mut arguments: Vec<Self>) -> Self {
        use Function::{And, Dict, Greater, Kind, Length, Or, Other, Required};
        let greater = |a: &Self, b: &Self| Self::call(Greater, vec![a.clone(), b.clone()]);
        match (name, &arguments[..]) {
            ("and", _) => Self::call(And, arguments),
            ("or" | "coalesce", _) => Self::call(Or, arguments),
            ("default", [_, _]) => Self::call(Or, arguments.into_iter().rev().collect()),
            ("not" | "empty", [only]) => only.clone().negated(),
            ("eq", [first, others @ ..]) => Self::call(
                Or,
                others.iter().map(|other| first.clone().equals(other.clone())).collect(),
            ),
            ("ne", [a, b]) => a.clone().equals(b.clone()).negated(),
            ("gt", [a, b]) | ("lt", [b, a]) => greater(a, b),
            ("le", [a, b]) | ("ge", [b, a]) => greater(a, b).negated(),
            ("len", [_]) => Self::call(Length, arguments),
            ("kindIs" | "typeIs", [kind, value]) => Self::call(Kind, vec![value.clone()]).equals(kind.clone()),
            ("kindOf", [_]) => Self::call(Kind, arguments),
            ("hasKey", [map, Self::Literal(key)]) => map.field(key.text()).equals(Self::Literal(Value::Null)).negated(),
            ("ternary", [yes, no, test]) => {
                let when = |test: Self, result: &Self| Self::call(And, vec![test, result.clone()]);
                Self::call(Or, vec![when(test.clone(), yes), when(test.clone().negated(), no)])
            }
            ("required", [_, _]) => Self::call(Required, arguments.split_off(1)),
            ("index" | "get", [outer, keys @ ..]) => keys.iter().fold(outer.clone(), |outer, key| match key {
                Self::Literal(Value::String(key)) => outer.field(key),
                Self::Literal(index) if *index == 0 => outer.member(),
                _ => Self::Unknown,
            }),
            ("first", [list @ Self::Value(_)]) => list.member(),
            ("dict", [_, ..]) => Self::call(Dict, arguments),
            ("dict" | "list", []) => Self::Literal(Value::Null),
            // These keep what a test would look at.
            ("tpl", [same, _])
            | ("int" | "int64" | "float64" | "lower" | "trim" | "print" | "quote" | "toYaml" | "uniq", [same])
            | ("indent" | "nindent", [_, same]) => same.clone(),
            _ => Self::call(Other, arguments),
        }
    }

    /// The value that it stands for, unless that is unset.
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Value(path) => Some(path),
            Self::Call(Function::Or | Function::Required, arguments, _) => arguments.first()?.path(),
            _ => None,
        }
    }

    pub fn field(&self, key: &str) -> Self {
        match self {
            Self::Call(Function::Dict, pairs, _) => {
                let pair = pairs
                    .chunks_exact(2)
                    .find(|pair| matches!(&pair[0], Self::Literal(own) if own == key));
                pair.map_or(Self::Literal(Value::Null), |pair| pair[1].clone())
            }
            _ => self.path().map_or(Self::Unknown, |path| Self::Value(path.key(key))),
        }
    }

    pub fn member(&self) -> Self {
        self.path().map_or(Self::Unknown, |path| Self::Value(path.index(0)))
    }

    pub fn key_of_member(&self) -> Self {
        self.path().map_or(Self::Unknown, |path| Self::Key(path.clone()))
    }

    /// None if unknown.
    pub fn truth(&self, values: &Value) -> Option<bool> {
        match self {
            Self::Value(path) => Some(is_true(resolved(path, values).get(values))),
            Self::Call(function @ (Function::And | Function::Or), arguments, _) => {
                let decisive = *function == Function::Or;
                let all: Vec<_> = arguments.iter().map(|argument| argument.truth(values)).collect();
                if all.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!all.contains(&None)).then_some(!decisive)
                }
            }
            _ => self.value(values).map(|value| is_true(&value)),
        }
    }

    pub fn value(&self, values: &Value) -> Option<Value> {
        let (function, arguments) = match self {
            Self::Unknown | Self::Key(_) => return None,
            Self::Literal(value) => return Some(value.clone()),
            Self::Value(path) => return Some(resolved(path, values).get(values).clone()),
            Self::Call(function, arguments, _) => (*function, arguments),
        };
        let argument = |position: usize| arguments.get(position)?.value(values);
        Some(match function {
            Function::And | Function::Or => {
                let decides = |term: &&Self| term.truth(values) != Some(function == Function::And);
                arguments.iter().find(decides).or(arguments.last())?.value(values)?
            }
            Function::Not => (!arguments.first()?.truth(values)?).into(),
            Function::Equal => same(&argument(0)?, &argument(1)?).into(),
            Function::Greater => (argument(0)?.as_f64().unwrap_or(0.0) > argument(1)?.as_f64().unwrap_or(0.0)).into(),
            Function::Length => length(&argument(0)?).into(),
            Function::Kind => kind(&argument(0)?).into(),
            Function::Range => argument(0).map(|value| !value.is_string() && is_true(&value))?.into(),
            Function::Required => argument(0)?,
            Function::Dict => true.into(),
            Function::Other => return None,
        })
    }

    /// Visits the values and keys that may be a part of what it prints.
    pub fn each_printed(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::Call(Function::And, arguments, _) => {
                arguments.last().into_iter().for_each(|last| last.each_printed(visit))
            }
            Self::Call(Function::Or | Function::Required | Function::Other, arguments, _) => {
                arguments.iter().for_each(|argument| argument.each_printed(visit));
            }
            _ => visit(self),
        }
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "invalid",
        Value::Bool(_) => "bool",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "slice",
        Value::Object(_) => "map",
    }
}
