//! The little of Go's templates that can be filled in without running one: fields, and a few functions of texts.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::release::Release;
use crate::model::Fields;
use crate::model::file_names::file_name;

static ACTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?s)\{\{-?\s*(.*?)\s*-?\}\}").ok());
/// A longer value is not filled in, so that a few actions cannot fill the memory.
const LONGEST_VALUE: usize = 4096;
/// Of parentheses.
const DEEPEST: usize = 16;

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
    pipeline(words, scope, 0).flatten()
}

/// None if it cannot be worked out, and inside that, None for a field that is not there.
type Worked = Option<Option<String>>;

fn pipeline(words: &str, scope: &Value, depth: usize) -> Worked {
    let mut piped = None;
    for stage in split_outside(words, |c| c == '|').filter(|_| depth < DEEPEST) {
        let words: Vec<&str> = split_outside(stage, char::is_whitespace).collect();
        let operand = |word: &&str| match word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(inner) => pipeline(inner, scope, depth + 1),
            None => Some(string_in(word).or_else(|| field(word, scope))),
        };
        let text = match (&words[..], piped) {
            (["index", ..], None) => field(&words[1..].join(" "), scope),
            (["dig", keys @ .., default, "."], None) => field(&keys.join(" "), scope).or(operand(default)?),
            ([only], None) => operand(only)?,
            ([function, rest @ ..], piped) => {
                let operands: Option<Vec<_>> = rest.iter().map(operand).chain(piped.map(Some)).collect();
                call(function, operands?)?
            }
            ([], _) => return None,
        };
        piped = Some(text.filter(|text| text.len() <= LONGEST_VALUE));
    }
    piped
}

fn call(function: &str, mut operands: Vec<Option<String>>) -> Worked {
    let last = operands.pop()?;
    Some(match (function, &operands[..]) {
        ("quote" | "squote" | "toString" | "trim", []) => last,
        ("lower", []) => last.map(|text| text.to_lowercase()),
        ("normalize", []) => last.map(|text| as_name(&text)),
        ("base", []) => last.map(|text| file_name(&text).to_owned()),
        ("default", [default]) => last.filter(|text| !text.is_empty()).or(default.clone()),
        ("trimPrefix", [Some(start)]) => last.map(|text| text.strip_prefix(start).unwrap_or(&text).to_owned()),
        ("trimSuffix", [Some(end)]) => last.map(|text| text.strip_suffix(end).unwrap_or(&text).to_owned()),
        ("replace", [Some(old), Some(new)]) if !old.is_empty() => Some(
            last.filter(|text| text.len() * new.len() <= LONGEST_VALUE)?
                .replace(old, new),
        ),
        _ => return None,
    })
}

/// The pieces that are not blank, with no cut inside quotes or parentheses.
fn split_outside(text: &str, is_cut: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    let cuts = move |c: char| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_cut(c) && depth == 0 && !is_quoted
    };
    text.split(cuts).map(str::trim).filter(|piece| !piece.is_empty())
}

fn string_in(word: &str) -> Option<String> {
    Some(word.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}

/// Such as `.a.b`, `a.b[0]` as Argo CD's own templates have it, or the operands of `index .a 0`.
fn field(field: &str, scope: &Value) -> Option<String> {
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
        let calls =
            r#"{{ default .a.b (dig "c" "" .) }} {{ default "d" (dig "a" "b" "" .) }} {{ upper .c | default "e" }}"#;
        assert_eq!(filled(calls, &scope), r#"X_y X_y {{ upper .c | default "e" }}"#);
        assert_eq!(
            filled("{{ .c }} {{ .a }} {{ upper .a.b }}", &scope),
            "{{ .c }} {{ .a }} {{ upper .a.b }}"
        );
    }
}
