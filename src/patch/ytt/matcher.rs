//! `by=`: which documents, items or map values a node of the overlay means.

use serde_json::Value;

use super::starlark::Term;
use crate::model::{Path, Problem, Step};

#[derive(Debug)]
pub enum Matcher {
    All,
    Index(i64),
    Subset(Value),
    MapKey(String),
    And(Vec<Matcher>),
    Or(Vec<Matcher>),
    Not(Box<Matcher>),
}

impl Matcher {
    /// `overlay.NAME`, with its arguments if it has parentheses. The error shows the right usage.
    pub fn called(name: &str, mut arguments: Option<Vec<Term>>) -> Result<Self, &'static str> {
        let only = arguments.take_if(|all| all.len() == 1 && !matches!(name, "all" | "and_op" | "or_op"));
        let only = only.and_then(|mut all| all.pop());
        let matchers = |all: Option<Vec<Term>>| -> Option<Vec<Self>> {
            let matcher = |term| if let Term::Matcher(matcher) = term { Some(matcher) } else { None };
            all.filter(|all| !all.is_empty())?.into_iter().map(matcher).collect()
        };
        match (name, only) {
            ("all", _) => arguments.is_none().then_some(Self::All).ok_or("overlay.all"),
            ("index", Some(Term::Data(index))) => index.as_i64().map(Self::Index).ok_or("overlay.index(0)"),
            ("index", _) => Err("overlay.index(0)"),
            ("subset", Some(Term::Data(part))) => Ok(Self::Subset(part)),
            ("subset", _) => Err(r#"overlay.subset({"kind": "Service"})"#),
            ("map_key", Some(Term::Data(Value::String(key)))) => Ok(Self::MapKey(key)),
            ("map_key", _) => Err(r#"overlay.map_key("name")"#),
            ("and_op", _) => matchers(arguments).map(Self::And).ok_or("overlay.and_op(MATCHER, ...)"),
            ("or_op", _) => matchers(arguments).map(Self::Or).ok_or("overlay.or_op(MATCHER, ...)"),
            (_, Some(Term::Matcher(inner))) => Ok(Self::Not(Box::new(inner))),
            _ => Err("overlay.not_op(MATCHER)"),
        }
    }

    /// `index` is the candidate's position, which a map's entry lacks. `own` is the overlay node's value.
    /// Fails if the question has no answer for this candidate.
    pub fn accepts(&self, index: Option<usize>, candidate: &Value, own: &Value) -> Result<bool, Problem> {
        let first_to_say = |answer: bool, matchers: &[Self]| {
            let mut answers = matchers.iter().map(|matcher| matcher.accepts(index, candidate, own));
            answers.find(|given| given != &Ok(!answer)).unwrap_or(Ok(!answer))
        };
        match self {
            Self::All => Ok(true),
            Self::Index(wanted) => match index {
                Some(index) => Ok(usize::try_from(*wanted) == Ok(index)),
                None => Err(Problem::new("`overlay.index` cannot match a map key").help("match the key by its name")),
            },
            Self::Subset(part) => Ok(difference(part, candidate).is_none()),
            Self::MapKey(key) => match (candidate.get(key), own.get(key)) {
                (Some(theirs), Some(ours)) => Ok(theirs == ours),
                (_, None) => {
                    let message = format!("the overlay matches by `{key}` but gives no `{key}`");
                    Err(Problem::new(message).help("add that field"))
                }
                (None, _) => {
                    let message = format!("the overlay matches by `{key}`, which this candidate lacks");
                    let help = "match with `overlay.subset`, which passes over candidates without the field";
                    Err(Problem::new(message).help(help))
                }
            },
            Self::And(matchers) => first_to_say(false, matchers),
            Self::Or(matchers) => first_to_say(true, matchers),
            Self::Not(matcher) => matcher.accepts(index, candidate, own).map(|answer| !answer),
        }
    }
}

/// The first place where `part` is not a subset of `whole`. Lists compare by position.
pub fn difference(part: &Value, whole: &Value) -> Option<Path> {
    let below =
        |part: &Value, whole: Option<&Value>| whole.map_or(Some(Path::default()), |whole| difference(part, whole));
    let (step, mut path) = match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().find_map(|(key, value)| below(value, whole.get(key)).map(|path| (Step::key(key), path)))?
        }
        (Value::Array(part), Value::Array(whole)) => {
            (0..).zip(part).find_map(|(index, item)| Some((Step::Index(index), below(item, whole.get(index))?)))?
        }
        _ => return (part != whole).then(Path::default),
    };
    path.0.insert(0, step);
    Some(path)
}
