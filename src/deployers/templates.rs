//! The little of Go's templates that can be filled in without running one: a field, piped through a few functions.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::release::Release;
use crate::model::Fields;

static ACTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?s)\{\{-?\s*(.*?)\s*-?\}\}").ok());
/// A longer value is not filled in, so that a few actions cannot fill the memory.
const LONGEST_VALUE: usize = 4096;

/// Each stretch of plain text, with the words and the whole text of the action after it. The last has an empty one.
pub fn pieces(text: &str) -> Vec<(&str, &str, &str)> {
    let (mut all, mut start) = (Vec::new(), 0);
    for found in ACTION.iter().flat_map(|action| action.captures_iter(text)) {
        let (whole, [words]) = found.extract();
        let end = found.get(0).map_or(start, |whole| whole.end());
        all.push((&text[start..end - whole.len()], words, whole));
        start = end;
    }
    all.push((&text[start..], "", ""));
    all
}

/// Replaces each action by what `replace` makes of its words and of its whole text.
pub fn each_action(text: &str, replace: impl Fn(&str, &str) -> String) -> String {
    let filled = |(plain, words, whole): (&str, &str, &str)| match whole {
        "" => plain.to_owned(),
        _ => plain.to_owned() + &replace(words, whole),
    };
    pieces(text).into_iter().map(filled).collect()
}

/// An action that cannot be worked out stays as it is.
pub fn filled(text: &str, scope: &Value) -> String {
    each_action(text, |words, whole| {
        printed(words, scope).unwrap_or_else(|| whole.to_owned())
    })
}

/// For a text of a chart or of its values.
pub fn filled_for_release(text: &str, release: &Release) -> String {
    let names = json!({"Release": {"Name": release.name, "Namespace": release.namespace}});
    each_action(text, |words, whole| {
        let of_values =
            || printed(&words.replacen(".Values.", ".", 1), &release.values).filter(|_| words.contains(".Values."));
        printed(words, &names)
            .or_else(of_values)
            .unwrap_or_else(|| whole.to_owned())
    })
}

/// What an action prints, apart from any quotes.
pub fn printed(words: &str, scope: &Value) -> Option<String> {
    let mut stages = words.split('|').map(str::trim);
    let mut text = operand(stages.next()?, scope);
    for stage in stages {
        let (function, argument) = stage.split_once(' ').unwrap_or((stage, ""));
        text = match function {
            "quote" | "squote" | "toString" | "trim" => text,
            "lower" => text.map(|text| text.to_lowercase()),
            "replace" => {
                let (old, new) = argument.split_once("\" ")?;
                let (old, new) = (
                    old.strip_prefix('"').filter(|old| !old.is_empty())?,
                    operand(new.trim(), scope)?,
                );
                text.filter(|text| text.len() * new.len() <= LONGEST_VALUE)
                    .map(|text| text.replace(old, &new))
            }
            "normalize" => text.map(|text| as_name(&text)),
            "default" => text
                .filter(|text| !text.is_empty())
                .or_else(|| operand(argument, scope)),
            _ => None,
        };
    }
    text.filter(|text| text.len() <= LONGEST_VALUE)
}

/// A string, a field such as `.a.b`, `a.b[0]` as Argo CD's own templates have it, or `index .a 0`.
fn operand(words: &str, scope: &Value) -> Option<String> {
    if let Some(text) = words.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return Some(text.to_owned());
    }
    let field = words
        .strip_prefix("index ")
        .or(Some(words).filter(|words| !words.contains(' ')))?;
    let mut steps = field
        .split(['$', '.', '[', ']', ' ', '"'])
        .filter(|step| !step.is_empty());
    let nested = || {
        steps.try_fold(scope, |value, step| {
            value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
        })
    };
    let value = scope.get(field).or_else(nested)?;
    (!value.is_null() && !value.is_object() && !value.is_array()).then(|| value.printed())
}

/// As Argo CD makes a name of a folder's.
pub fn as_name(text: &str) -> String {
    let name = text
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    name.trim_matches(['-', '.']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_filled_in_and_anything_else_stays() {
        let scope = json!({"a": {"b": "X_y", "list": ["p", "q"]}, "flat.key": 1});
        let text = r#"{{a.b}} {{- .a.b | normalize }} {{ index .a.list 1 }} {{a.list[0]}} {{flat.key}} {{ .c | default "d" }}"#;
        assert_eq!(filled(text, &scope), "X_y x-y q p 1 d");
        assert_eq!(filled(r#"{{ .a.b | replace "_" "-" }}"#, &scope), "X-y");
        assert_eq!(
            filled("{{ .c }} {{ .a }} {{ upper .a.b }}", &scope),
            "{{ .c }} {{ .a }} {{ upper .a.b }}"
        );
    }
}
