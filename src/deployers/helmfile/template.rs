//! Makes YAML of a helmfile's template, as far as that can be done without running it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::deployers::templates;

/// An action that only prints another, for helmfile's second pass over a release.
static ESCAPED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\{\{-?\s*`([^`]*)`\s*-?\}\}").ok());

pub struct FilledTemplate {
    /// It has the lines of the template. An action that cannot be worked out is a placeholder, and both branches of such
    /// a condition stay.
    pub yaml: String,
    /// From 0, the lines at which the real text may have other keys or items, each with whether a condition starts there.
    pub doubts: Vec<(usize, bool)>,
}

/// An `if` or the like that has not ended.
struct OpenBlock {
    shows: bool,
    /// Whether one of its branches has been chosen. None if lbfix cannot tell.
    is_settled: Option<bool>,
}

pub fn fill(template: &str, scope: &Value) -> FilledTemplate {
    let template = ESCAPED
        .as_ref()
        .map_or(template.into(), |escaped| escaped.replace_all(template, "$1"));
    let (mut yaml, mut doubts, mut line) = (String::new(), Vec::new(), 0);
    let (mut open, mut hidden) = (Vec::<OpenBlock>::new(), 0);
    for (text, words, whole) in templates::pieces(&template) {
        let breaks = text.matches('\n').count();
        yaml += &if hidden == 0 {
            text.to_owned()
        } else {
            "\n".repeat(breaks)
        };
        line += breaks;
        let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let before = matches!(first, "else" | "end").then(|| open.pop()).flatten();
        hidden -= usize::from(before.as_ref().is_some_and(|block| !block.shows));
        let is_doubtful = match first {
            "if" | "else" | "range" | "with" | "define" => {
                let block = branch(first, rest.trim(), before, scope);
                let is_doubtful = block.is_settled.is_none() && first != "else" && hidden == 0;
                hidden += usize::from(!block.shows);
                open.push(block);
                is_doubtful
            }
            _ if hidden > 0 || matches!(first, "" | "end") || first.starts_with("/*") || words.contains(":=") => false,
            // These put in whole lines.
            _ if words.contains("indent ") || words.contains("toYaml") => true,
            _ => {
                yaml += &templates::printed(words, scope).unwrap_or_else(|| placeholder(words));
                false
            }
        };
        doubts.extend(is_doubtful.then_some((line, first == "if")));
        let breaks = whole.matches('\n').count();
        yaml += &"\n".repeat(breaks);
        line += breaks;
    }
    FilledTemplate { yaml, doubts }
}

/// `before` is the branch that an `else` follows.
fn branch(word: &str, rest: &str, before: Option<OpenBlock>, scope: &Value) -> OpenBlock {
    let holds = match (word, before.map(|block| block.is_settled)) {
        ("define", _) | ("else", Some(Some(true))) => {
            return OpenBlock {
                shows: false,
                is_settled: Some(true),
            };
        }
        ("if", _) => condition(rest, scope),
        ("else", Some(Some(false))) if rest.is_empty() => Some(true),
        ("else", Some(Some(false))) => rest.strip_prefix("if ").and_then(|test| condition(test, scope)),
        _ => None,
    };
    OpenBlock {
        shows: holds != Some(false),
        is_settled: holds,
    }
}

/// A switch or a comparison, of values that are known.
fn condition(test: &str, scope: &Value) -> Option<bool> {
    let printed = |operand: &str| templates::printed(operand, scope);
    match test.split_whitespace().collect::<Vec<_>>()[..] {
        [switch] => printed(switch)?.parse().ok(),
        ["not", switch] => printed(switch)?.parse().ok().map(|is_on: bool| !is_on),
        ["eq", a, b] => Some(printed(a)? == printed(b)?),
        ["ne", a, b] => Some(printed(a)? != printed(b)?),
        _ => None,
    }
}

fn placeholder(words: &str) -> String {
    let mut names = words.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
    format!("$({})", names.find(|name| !name.is_empty()).unwrap_or_default())
}

impl FilledTemplate {
    /// The positions of the releases that a doubt may change. None among them stands for all. A condition around whole
    /// releases changes none.
    pub fn doubted_releases(&self) -> Vec<Option<usize>> {
        let (mut section, mut item_start, mut count) = ("", None, 0);
        let (mut doubts, mut doubted) = (self.doubts.iter().peekable(), Vec::new());
        for (number, line) in self.yaml.lines().chain(["-"]).enumerate() {
            let words = line.trim_start();
            if words.is_empty() || words.starts_with('#') {
                continue;
            }
            let indent = line.len() - words.len();
            let starts_release =
                section == "releases" && words.starts_with("- ") && *item_start.get_or_insert(indent) == indent;
            while let Some((_, is_condition)) = doubts.next_if(|(doubt, _)| *doubt < number) {
                match section {
                    "releases" if *is_condition && starts_release => {}
                    "releases" => doubted.extend(usize::checked_sub(count, 1).map(Some)),
                    "templates" | "environments" | "values" => doubted.push(None),
                    _ => {}
                }
            }
            count += usize::from(starts_release);
            if indent == 0 && !words.starts_with('-') {
                section = words.split(':').next().unwrap_or_default();
            }
        }
        doubted
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_branch_is_chosen_where_its_condition_is_known() {
        let scope = json!({"Environment": {"Name": "prod"}, "Values": {"on": false}});
        for (template, yaml, doubts) in [
            (r#"{{ if eq .Environment.Name "prod" }}a{{ else }}b{{ end }}c"#, "ac", 0),
            (
                "{{ if .Values.on }}a{{ if .X }}\n{{ end }}{{ else if not .Values.on }}b{{ else }}c{{ end }}",
                "\nb",
                0,
            ),
            ("{{ if .Values.other }}a{{ else }}b{{ end }}", "ab", 1),
            ("a:{{- toYaml .Values | nindent 2 }}", "a:", 1),
            ("{{`{{ .Release.Name }}`}}.yaml{{/* why */}}", "$(Name).yaml", 0),
        ] {
            let filled = fill(template, &scope);
            assert_eq!(
                (filled.yaml.as_str(), filled.doubts.len()),
                (yaml, doubts),
                "{template}"
            );
        }
    }

    #[test]
    fn a_doubt_belongs_to_the_release_that_holds_it() {
        let doubted = |template: &str| fill(template, &Value::Null).doubted_releases();
        assert_eq!(doubted("releases:\n- name: a\n{{ if .X }}\n- name: b\n{{ end }}\n"), []);
        let inside =
            "releases:\n- name: a\n  values:\n  {{ toYaml .X }}\n- name: b\n{{ if .X }}\n  wait: true\n{{ end }}";
        assert_eq!(doubted(inside), [Some(0), Some(1)]);
        assert_eq!(
            doubted("templates:\n{{ if .X }}\n  a: {}\n{{ end }}\nreleases: []"),
            [None]
        );
    }
}
