//! Label selectors.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::view::LabelSelector;
use crate::model::{Fields, is_placeholder};

#[derive(Clone, Debug, PartialEq)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

/// A label selector in kubectl's syntax: `app=web,tier in (a,b),!legacy`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Selector {
    pub text: String,
    requirements: Vec<(String, Test)>,
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut depth = 0_i64;
        let is_separator = |c: char| {
            depth += i64::from(c == '(') - i64::from(c == ')');
            c == ',' && depth == 0
        };
        let terms = text.split(is_separator).filter(|_| !text.trim().is_empty());
        let invalid = |term: &str| format!("{term:?} is not a selector term such as `app=web` or `tier in (a,b)`");
        let requirements = terms.map(|term| requirement(term.trim()).ok_or_else(|| invalid(term)));
        Ok(Self {
            requirements: requirements.collect::<Result<_, _>>()?,
            text,
        })
    }
}

fn requirement(term: &str) -> Option<(String, Test)> {
    let is_syntax = |c: char| c.is_whitespace() || "=!<>(),".contains(c);
    let word = |text: &str| Some(text.trim().to_owned()).filter(|word| !word.contains(is_syntax));
    let set = |text: &str| -> Option<Vec<String>> {
        let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
        inside.split(',').map(word).collect()
    };
    if let Some(key) = term.strip_prefix('!') {
        return Some((word(key).filter(|key| !key.is_empty())?, Test::Absent));
    }
    let (key, rest) = term.split_at(term.find(is_syntax).unwrap_or(term.len()));
    let operators = ["!=", "==", "=", ">", "<", "notin", "in", ""];
    let rest = rest.trim();
    let operator = operators.into_iter().find(|operator| rest.starts_with(operator))?;
    let test = match (operator, &rest[operator.len()..]) {
        ("!=", value) => Test::NotIn(vec![word(value)?]),
        ("==" | "=", value) => Test::In(vec![word(value)?]),
        (">", bound) => Test::Above(bound.trim().parse().ok()?),
        ("<", bound) => Test::Below(bound.trim().parse().ok()?),
        ("notin", values) => Test::NotIn(set(values)?),
        ("in", values) => Test::In(set(values)?),
        (_, "") => Test::Exists,
        _ => return None,
    };
    (!key.is_empty()).then(|| (key.to_owned(), test))
}

impl Selector {
    /// From the `matchLabels` and `matchExpressions` of an API object.
    pub fn from_api(selector: LabelSelector) -> Self {
        let mut requirements = Vec::new();
        for (key, value) in selector.match_labels().entries() {
            requirements.push((key.to_owned(), Test::In(vec![value.printed()])));
        }
        for expression in selector.match_expressions() {
            let values = expression.values().list().iter().map(Value::printed).collect();
            let test = match expression.operator().text() {
                "NotIn" => Test::NotIn(values),
                "Exists" => Test::Exists,
                "DoesNotExist" => Test::Absent,
                _ => Test::In(values),
            };
            requirements.push((expression.label().value().printed(), test));
        }
        Self {
            text: String::new(),
            requirements,
        }
    }

    /// The labels that must be there, each with the values that it may have, or none if any will do.
    pub fn required(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.requirements.iter().filter_map(|(key, test)| match test {
            Test::In(values) => Some((key.as_str(), &values[..])),
            Test::Exists => Some((key.as_str(), &[][..])),
            _ => None,
        })
    }

    /// The selector with no requirement on these keys.
    pub fn without(&self, is_left_out: impl Fn(&str) -> bool) -> Self {
        let mut rest = self.clone();
        rest.requirements.retain(|(key, _)| !is_left_out(key));
        rest
    }

    /// Whether a value that it asks for is filled in later.
    pub fn has_placeholder(&self) -> bool {
        self.requirements.iter().any(|(_, test)| match test {
            Test::In(values) | Test::NotIn(values) => values.iter().any(|value| is_placeholder(value)),
            _ => false,
        })
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.requirements.iter().all(|(key, test)| {
            let value = labels.get(key).map(Value::printed);
            let number = || value.as_ref().and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::In(values) => value.as_ref().is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.as_ref().is_none_or(|value| !values.contains(value)),
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_read_as_in_kubectl() {
        let labels = serde_json::json!({"app": "web", "example.com/tier": "a", "n": "5"});
        let holds = |text: &str| Selector::try_from(text.to_owned()).unwrap().matches(&labels);
        for text in [
            "",
            "app=web",
            "app == web, !old",
            "example.com/tier in (a, b),app",
            "x!=y",
            "x notin (y)",
            "n>4",
        ] {
            assert!(holds(text), "{text}");
        }
        for text in ["app=", "app!=web", "old", "!app", "example.com/tier notin (a,b)", "n<5"] {
            assert!(!holds(text), "{text}");
        }
        for text in ["=web", "app in a", "app web", "a,,b", "app in (a", "!", "app=a=b"] {
            assert!(Selector::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
