//! `by=`: which documents, items or map values a node of the overlay means.

use serde_json::Value;

use crate::model::{Path, Problem};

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
    /// The name that a document must have to match, if the matcher asks for nothing but fields.
    pub fn required_name(&self) -> Option<&str> {
        match self {
            Self::Subset(part) => part["metadata"]["name"].as_str(),
            Self::And(matchers) if matchers.iter().all(|matcher| matches!(matcher, Self::Subset(_))) => {
                matchers.iter().find_map(Self::required_name)
            }
            _ => None,
        }
    }

    /// `index` is the candidate's position, which a map's entry lacks. `own` is the overlay node's value.
    /// Fails if the question has no answer for this candidate.
    pub fn accepts(&self, index: Option<usize>, candidate: &Value, own: &Value) -> Result<bool, Problem> {
        let any_says = |answer: bool, matchers: &[Self]| {
            for matcher in matchers {
                if matcher.accepts(index, candidate, own)? == answer {
                    return Ok(true);
                }
            }
            Ok(false)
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
            Self::And(matchers) => Ok(!any_says(false, matchers)?),
            Self::Or(matchers) => any_says(true, matchers),
            Self::Not(matcher) => matcher.accepts(index, candidate, own).map(|answer| !answer),
        }
    }
}

/// The first place where `part` is not a subset of `whole`. Lists compare by position.
pub fn difference(part: &Value, whole: &Value) -> Option<Path> {
    let below = |part: &Value, whole: Option<&Value>| match whole {
        Some(whole) => difference(part, whole),
        None => Some(Path::default()),
    };
    match (part, whole) {
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields {
                if let Some(inner) = below(value, whole.get(key)) {
                    return Some(Path::default().key(key).join(&inner.0));
                }
            }
            None
        }
        (Value::Array(items), Value::Array(_)) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(inner) = below(item, whole.get(index)) {
                    return Some(Path::default().index(index).join(&inner.0));
                }
            }
            None
        }
        _ => (part != whole).then(Path::default),
    }
}
