//! What a piece of a template prints, as something that another action can use.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::Fields;
use crate::sources::helm::template::{ActionRole, Template};
use crate::yaml;

static QUOTING: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^s?quote\s+|\s*\|\s*s?quote$").ok());
static INDENTING: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\s*\|\s*n?indent\s+\d+$").ok());
/// One value that is only printed.
static PRINTED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(?:to(?:Yaml|Json)\s+([.$][\w.]*)|([.$][\w.]*)\s*\|\s*to(?:Yaml|Json))$").ok());

fn without(pattern: &Option<Regex>, pipeline: &str) -> String {
    pattern
        .as_ref()
        .map_or(pipeline.into(), |pattern| pattern.replace(pipeline, ""))
        .into_owned()
}

pub fn string(text: &str) -> String {
    Value::from(text).to_string()
}

pub fn operand(pipeline: &str) -> String {
    match pipeline.contains(char::is_whitespace) && !is_one_string(pipeline) {
        true => format!("({pipeline})"),
        false => pipeline.to_owned(),
    }
}

fn is_one_string(pipeline: &str) -> bool {
    serde_json::from_str::<String>(pipeline).is_ok()
}

/// The text between the actions, and their pipelines. None if an action does more than print.
fn pieces(template: &Template, range: Range<usize>) -> Option<(Vec<&str>, Vec<String>)> {
    let (mut texts, mut pipelines, mut at) = (Vec::new(), Vec::new(), range.start);
    for action in template.actions_in(range.clone()) {
        let body = Some(&template.text[action.body.clone()]).filter(|_| action.role == ActionRole::Print)?;
        texts.push(&template.text[at..action.range.start]);
        // `template` prints, and gives no value.
        pipelines.push(
            body.strip_prefix("template ")
                .map_or(body.to_owned(), |call| format!("include {call}")),
        );
        at = action.range.end;
    }
    texts.push(template.text.get(at..range.end)?);
    Some((texts, pipelines))
}

fn formatted(texts: &[&str], pipelines: &[String]) -> String {
    match (texts, pipelines) {
        ([text], []) => string(text),
        (["", ""], [only]) => only.clone(),
        _ => {
            let format: Vec<String> = texts.iter().map(|text| text.replace('%', "%%")).collect();
            let operands: Vec<String> = pipelines.iter().map(|pipeline| operand(pipeline)).collect();
            format!("printf {} {}", string(&format.join("%v")), operands.join(" "))
        }
    }
}

/// The pipeline for a scalar that is written in this range.
pub fn scalar(template: &Template, range: Range<usize>) -> Option<String> {
    let (mut texts, pipelines) = pieces(template, range)?;
    if let [text] = texts[..] {
        let value = yaml::read(text).ok()?;
        return (value.is_string() || value.is_number()).then(|| string(&value.printed()));
    }
    let last = texts.len() - 1;
    texts[0] = texts[0].trim_start().trim_start_matches(['"', '\'']);
    texts[last] = texts[last].split(" #").next()?.trim_end().trim_end_matches(['"', '\'']);
    let pipelines: Vec<String> = pipelines.iter().map(|pipeline| without(&QUOTING, pipeline)).collect();
    Some(formatted(&texts, &pipelines))
}

/// The operand for the entries of a map that are written in this range.
pub fn entries(template: &Template, range: Range<usize>) -> Option<String> {
    let (mut texts, mut pipelines) = pieces(template, range)?;
    let last = texts.len() - 1;
    texts[0] = texts[0].trim_start();
    texts[last] = texts[last].trim_end();
    if let (["", ""], [only]) = (&texts[..], &mut pipelines[..]) {
        *only = without(&INDENTING, only);
        let printed = PRINTED.as_ref().and_then(|printed| printed.captures(only));
        if let Some(value) = printed.and_then(|found| found.get(1).or(found.get(2))) {
            return Some(format!("(default dict {})", value.as_str()));
        }
    }
    Some(format!("({} | fromYaml)", formatted(&texts, &pipelines)))
}

/// A scalar's pipeline as it is written after a key.
pub fn as_text(pipeline: &str) -> String {
    match serde_json::from_str::<String>(pipeline) {
        Ok(text) if text.parse::<u16>().is_ok() || yaml::is_safe_unquoted(&text, false) => text,
        Ok(_) => pipeline.to_owned(),
        Err(_) => format!("{{{{ {pipeline} }}}}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(with: fn(&Template, Range<usize>) -> Option<String>, text: &str) -> Option<String> {
        with(&Template::new(text.to_owned()).unwrap(), 0..text.len())
    }

    #[test]
    fn a_scalar_loses_its_quotes_and_its_comment() {
        for (text, wanted) in [
            (" 'a.b' # c\n", r#""a.b""#),
            (" {{ .host | quote }}\n", ".host"),
            (
                r#" "{{ template "x" . }}-1%.{{ .d }}" # c"#,
                r#"printf "%v-1%%.%v" (include "x" .) .d"#,
            ),
        ] {
            assert_eq!(read(scalar, text).as_deref(), Some(wanted));
        }
        assert_eq!(read(scalar, " {{ if .a }}b{{ end }}"), None);
    }

    #[test]
    fn entries_are_read_as_the_render_would_have_them() {
        for (text, wanted) in [
            ("{{- toYaml . | nindent 4 }}\n", "(default dict .)"),
            (r#"{{ include "x" . | indent 4 }}"#, r#"(include "x" . | fromYaml)"#),
            (
                "{{ $k }}: {{ $v | quote }}",
                r#"(printf "%v: %v" $k ($v | quote) | fromYaml)"#,
            ),
        ] {
            assert_eq!(read(entries, text).as_deref(), Some(wanted));
        }
    }
}
