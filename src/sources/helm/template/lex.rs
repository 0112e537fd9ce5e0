//! Cuts a Go template into actions, and an action into words. Nothing is evaluated.

use std::ops::Range;

/// The white space that `{{-` and `-}}` take away.
pub const TRIMMED: [char; 4] = [' ', '\t', '\r', '\n'];

/// From `{{` to `}}`.
#[derive(Clone, Debug)]
pub struct Braces {
    pub range: Range<usize>,
    /// Without the braces, the trim marks and the space inside them.
    pub body: Range<usize>,
    pub trims_left: bool,
    pub trims_right: bool,
}

/// None if an action is left open.
pub fn actions(text: &str) -> Option<Vec<Braces>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(distance) = text[at..].find("{{") {
        let action = action_at(text, at + distance)?;
        at = action.range.end;
        found.push(action);
    }
    Some(found)
}

fn action_at(text: &str, start: usize) -> Option<Braces> {
    let trims_left = text[start + 2..]
        .strip_prefix('-')
        .is_some_and(|rest| rest.starts_with(TRIMMED));
    let inside = start + if trims_left { 4 } else { 2 };
    let mut at = inside;
    if text[at..].starts_with("/*") {
        at += 2 + text[at + 2..].find("*/")? + 2;
    }
    loop {
        match text.as_bytes().get(at..)? {
            [b'}', b'}', ..] => break,
            [b'"' | b'`' | b'\'', ..] => at = string_end(text, at)?,
            _ => at += 1,
        }
    }
    let unmarked = text[inside..at]
        .strip_suffix('-')
        .filter(|rest| rest.is_empty() || rest.ends_with(TRIMMED));
    let body = unmarked.unwrap_or(&text[inside..at]).trim_end_matches(TRIMMED);
    let body_end = inside + body.len();
    let body_start = body_end - body.trim_start_matches(TRIMMED).len();
    Some(Braces {
        range: start..at + 2,
        body: body_start..body_end,
        trims_left,
        trims_right: unmarked.is_some(),
    })
}

fn string_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = bytes[start];
    let mut at = start + 1;
    while *bytes.get(at)? != quote {
        at += if bytes[at] == b'\\' && quote != b'`' { 2 } else { 1 };
    }
    Some(at + 1)
}

/// A name, a field chain, a number, a string with its quotes, or a sign such as `|`.
#[derive(Clone, Copy, Debug)]
pub struct ActionWord<'t> {
    pub at: usize,
    pub text: &'t str,
}

impl<'t> ActionWord<'t> {
    /// What a string holds, with its escapes as they are written.
    pub fn string(self) -> Option<&'t str> {
        ['"', '`']
            .into_iter()
            .find_map(|quote| self.text.strip_prefix(quote)?.strip_suffix(quote))
    }

    pub fn range(self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }
}

/// A comment has none.
pub fn words(text: &str, body: Range<usize>) -> Vec<ActionWord<'_>> {
    let ends_a_word = |c: char| TRIMMED.contains(&c) || "|(),:=\"`'".contains(c);
    let mut found = Vec::new();
    let mut at = if text[body.clone()].starts_with("/*") {
        body.end
    } else {
        body.start
    };
    while at < body.end {
        let rest = &text[at..body.end];
        let length = match rest.as_bytes() {
            [b'"' | b'`' | b'\'', ..] => string_end(rest, 0).unwrap_or(rest.len()),
            [b':', b'=', ..] => 2,
            // Go needs no space in `if.Values.on`.
            [first, ..] if first.is_ascii_alphabetic() => rest
                .find(|c| ends_a_word(c) || c == '.' || c == '$')
                .unwrap_or(rest.len()),
            _ => rest.find(ends_a_word).unwrap_or(rest.len()).max(1),
        };
        if !rest.starts_with(TRIMMED) {
            found.push(ActionWord {
                at,
                text: &rest[..length],
            });
        }
        at += length;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies(text: &str) -> Vec<(&str, bool, bool)> {
        let found = actions(text).unwrap();
        found
            .into_iter()
            .map(|action| (&text[action.body], action.trims_left, action.trims_right))
            .collect()
    }

    #[test]
    fn a_trim_mark_needs_its_space() {
        assert_eq!(
            bodies("{{- a -}} {{-3}} {{b\n-}}"),
            [("a", true, true), ("-3", false, false), ("b", false, true)]
        );
    }

    #[test]
    fn strings_and_comments_may_hold_braces() {
        assert_eq!(bodies(r#"{{ "}}\"" `\` '"' }}"#), [(r#""}}\"" `\` '"'"#, false, false)]);
        assert_eq!(bodies("{{- /* it's }} é */ -}}"), [("/* it's }} é */", true, true)]);
    }

    #[test]
    fn an_open_action_is_refused() {
        for text in ["{{", "{{ a }", "{{ \"a }}", "{{/* a }}", "{{ \"\\", "{{/*/}}"] {
            assert!(actions(text).is_none(), "{text}");
        }
    }

    #[test]
    fn signs_are_words_of_their_own() {
        let text = r#"$a:=(include "x y" .)|indent.Values.n"#;
        let found: Vec<&str> = words(text, 0..text.len()).iter().map(|word| word.text).collect();
        assert_eq!(
            found,
            [
                "$a",
                ":=",
                "(",
                "include",
                "\"x y\"",
                ".",
                ")",
                "|",
                "indent",
                ".Values.n"
            ]
        );
    }
}
