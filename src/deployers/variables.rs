//! The variables that Flux fills in after a build.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{DeployerReach, values};
use crate::k8s::kinds;
use crate::model::Fields;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// A longer value is left as its placeholder, so that a few variables cannot fill the memory.
const LONGEST_VALUE: usize = 4096;

/// An escaped dollar sign, or a variable with whatever follows its name.
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\$|\$\{([[:word:]]+)((?:[^{}]|\{[^{}]*\})*)\}").ok());

#[derive(Clone)]
pub enum VariableSource {
    Inline(Value),
    ConfigMap(String),
    /// Its values are never read, as they would end up in routes and reports.
    Secret(String),
}

#[derive(Clone, Default)]
pub struct Variables {
    known: BTreeMap<String, String>,
    /// The objects that define more. While there is one, a variable that is not known stays as it is written.
    pub unread: BTreeSet<String>,
}

impl Variables {
    /// `namespace` is that of the Kustomization.
    pub fn of(sources: &[VariableSource], namespace: &str, reach: &dyn DeployerReach) -> Self {
        let mut variables = Self::default();
        for source in sources {
            match source {
                VariableSource::Inline(pairs) => variables.define(pairs),
                VariableSource::ConfigMap(name) => match reach.object(kinds::CONFIG_MAP, namespace, name) {
                    Some((_, found)) => variables.define(&found["data"]),
                    None => drop(variables.unread.insert(format!("ConfigMap {name}"))),
                },
                VariableSource::Secret(name) => {
                    if let Some((_, found)) = reach.object(kinds::SECRET, namespace, name) {
                        let is_replaced =
                            |key: &String| ["data", "stringData"].iter().any(|map| found[map].get(key).is_some());
                        variables.known.retain(|key, _| !is_replaced(key));
                    }
                    variables.unread.insert(format!("Secret {name}"));
                }
            }
        }
        variables
    }

    fn define(&mut self, pairs: &Value) {
        let pairs = pairs
            .fields()
            .map(|(name, value)| (name.clone(), value.printed().replace('\n', "")));
        self.known.extend(pairs);
    }

    /// Whether one of its ConfigMaps is missing, and may yet be deployed.
    pub fn awaits_config_map(&self) -> bool {
        self.unread.iter().any(|source| source.starts_with("ConfigMap"))
    }

    /// None if the object stays as it is.
    pub fn apply(&self, object: &Value) -> Option<Value> {
        let is_exempt = ["labels", "annotations"]
            .iter()
            .any(|map| object["metadata"][map][SWITCH] == "disabled");
        let has_none = self.known.is_empty() && self.unread.is_empty();
        if is_exempt || has_none || !has_reference(object) {
            return None;
        }
        let mut filled = object.clone();
        self.fill_all(&mut filled, false);
        Some(filled)
    }

    /// Flux fills in the text and reads that again, so a variable may give a number, though not where only text fits.
    fn fill_all(&self, value: &mut Value, takes_only_text: bool) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(filled) = self.fill(text) {
                    *value = values::typed(&filled)
                        .filter(|_| !takes_only_text)
                        .unwrap_or(filled.into());
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_all(item, takes_only_text)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.fill_all(field, takes_only_text || matches!(key.as_str(), "metadata" | "data"));
                }
            }
            _ => {}
        }
    }

    pub fn fill<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let value = |found: &Captures| match found.get(1) {
            None => "$".to_owned(),
            Some(name) => self
                .value_of(name.as_str(), &found[2])
                .unwrap_or_else(|| found[0].to_owned()),
        };
        REFERENCE
            .as_ref()
            .map_or(text.into(), |reference| reference.replace_all(text, value))
    }

    /// None if it is not known, or `rest` is one of bash's string functions.
    fn value_of(&self, name: &str, rest: &str) -> Option<String> {
        let default = [":=", ":-", "=", "-"].iter().find_map(|sign| rest.strip_prefix(sign));
        let value = match self.known.get(name) {
            _ if !rest.is_empty() && default.is_none() => return None,
            None if !self.unread.is_empty() => return None,
            known => known.map_or("", String::as_str),
        };
        let value = if value.is_empty() {
            self.fill(default.unwrap_or_default())
        } else {
            value.into()
        };
        (value.len() <= LONGEST_VALUE).then(|| value.into_owned())
    }
}

fn has_reference(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("${") || text.contains("$$"),
        Value::Array(items) => items.iter().any(has_reference),
        _ => value.fields().any(|(_, field)| has_reference(field)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_variable_is_filled_in_as_far_as_it_is_known() {
        let mut variables = Variables::default();
        variables.define(&json!({"A": "a", "PORT": "80"}));
        let text = "${A} ${B} ${B:=b} ${A:=b} ${B:=${A}} $${A} $A ${A:0:1}";
        assert_eq!(variables.fill(text), "a  b a a ${A} $A ${A:0:1}");
        let object = json!({"metadata": {"name": "${PORT}"}, "port": "${PORT}"});
        assert_eq!(
            variables.apply(&object),
            Some(json!({"metadata": {"name": "80"}, "port": 80}))
        );
        variables.unread.insert("Secret more".to_owned());
        assert_eq!(variables.fill("${A} ${B} ${B:=b}"), "a ${B} ${B:=b}");
    }
}
