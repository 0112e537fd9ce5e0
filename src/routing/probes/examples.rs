//! Texts that a match takes, to make requests of.

use regex_syntax::hir::{Class, ClassBytes, Hir, HirKind};

use crate::controllers::nginx::pattern;
use crate::routing::{PathMatch, Pattern, TextMatch};

/// Of one expression.
const MOST_EXAMPLES: usize = 6;
/// Of the choices in the expression of a guarded rule.
const MOST_CHOICES: usize = 64;
const LONGEST: usize = 1024;
/// What stands for a class, by preference.
const USUAL: &[u8] = b"x1aX-/";

/// The first is the plainest. There is one at least.
pub fn of_path(path: &PathMatch) -> Vec<String> {
    match path {
        PathMatch::Exact(text) | PathMatch::Prefix(text) | PathMatch::StartsWith(text) => vec![text.clone()],
        PathMatch::Regex(regex) => {
            let mut examples = of_pattern(regex);
            // `/.` is no path that a rule sees.
            examples
                .iter_mut()
                .filter(|example| example.ends_with("/.") || example.ends_with("/.."))
                .for_each(|example| example.push('x'));
            examples.retain(|example| {
                example.starts_with('/')
                    && !example.contains("//")
                    && !example.contains("/./")
                    && !example.contains("/../")
            });
            if examples.is_empty() {
                examples.push(format!("/{}", regex.start().trim_start_matches('/')));
            }
            examples
        }
    }
}

/// One for each choice of an expression such as `\.(env|sql|bak)$`, as any of them may be lost alone.
pub fn of_each_choice(path: &PathMatch) -> Vec<String> {
    let PathMatch::Regex(regex) = path else {
        return Vec::new();
    };
    let texts = syntax_of(regex)
        .map(|syntax| with_each_choice(&syntax))
        .unwrap_or_default();
    let as_path = |text: String| {
        if text.starts_with('/') {
            text
        } else {
            format!("/x{text}")
        }
    };
    let paths = texts.into_iter().map(as_path);
    paths.filter(|path| regex.is_match(path) == Some(true)).collect()
}

fn with_each_choice(syntax: &Hir) -> Vec<String> {
    let of_choice = |choice| Some(with_each_choice(choice)).filter(|inner| !inner.is_empty());
    match syntax.kind() {
        HirKind::Capture(group) => with_each_choice(&group.sub),
        HirKind::Repetition(repeat) => with_each_choice(&repeat.sub),
        HirKind::Alternation(choices) => choices
            .iter()
            .flat_map(|choice| of_choice(choice).unwrap_or_else(|| vec![plainest(std::slice::from_ref(choice))]))
            .take(MOST_CHOICES)
            .collect(),
        HirKind::Concat(parts) => in_context(parts, with_each_choice, MOST_CHOICES),
        _ => Vec::new(),
    }
}

fn plainest(parts: &[Hir]) -> String {
    parts
        .iter()
        .filter_map(|part| of_syntax(part).into_iter().next())
        .collect()
}

/// Each text of each part, between the plainest texts of the others.
fn in_context(parts: &[Hir], texts_of: impl Fn(&Hir) -> Vec<String>, most: usize) -> Vec<String> {
    let each = parts.iter().enumerate();
    each.flat_map(|(at, part)| texts_of(part).into_iter().map(move |text| (at, text)))
        .take(most)
        .map(|(at, text)| plainest(&parts[..at]) + &text + &plainest(&parts[at + 1..]))
        .collect()
}

pub fn of_text(wanted: &TextMatch) -> Option<String> {
    match wanted {
        TextMatch::Exact(text) | TextMatch::StartsWith(text) => Some(text.clone()),
        TextMatch::Regex(regex) => of_pattern(regex).into_iter().next(),
    }
}

/// Without the flag, so that each letter stays as it is written.
fn syntax_of(regex: &Pattern) -> Option<Hir> {
    pattern::syntax(regex.text().strip_prefix("(?i)").unwrap_or(regex.text()))
}

fn of_pattern(regex: &Pattern) -> Vec<String> {
    let mut examples = syntax_of(regex).map(|syntax| of_syntax(&syntax)).unwrap_or_default();
    examples.dedup();
    examples.retain(|example| regex.is_match(example) == Some(true));
    examples
}

/// Paths with this character, wherever it matters to the match that a proxy sees it escaped: in plain text, in a class
/// such as `[^:]` or `[a-z ]`, or in a count such as `.{1,8}`.
pub fn where_an_escape_matters(path: &PathMatch, characters: &[u8]) -> Vec<(String, u8)> {
    let PathMatch::Regex(regex) = path else {
        let text = of_path(path).swap_remove(0);
        return characters
            .iter()
            .filter(|byte| text.as_bytes().contains(byte))
            .map(|byte| (text.clone(), *byte))
            .collect();
    };
    let Some(syntax) = syntax_of(regex) else {
        return Vec::new();
    };
    let with = |&byte: &u8| with_character(&syntax, byte).into_iter().map(move |text| (text, byte));
    characters
        .iter()
        .flat_map(with)
        .map(|(text, byte)| {
            (
                if text.starts_with('/') {
                    text
                } else {
                    format!("/{text}")
                },
                byte,
            )
        })
        .collect()
}

/// The parser makes a class of characters, and not of bytes, out of `(a|b)`.
fn class_of(syntax: &Hir) -> Option<ClassBytes> {
    match syntax.kind() {
        HirKind::Class(Class::Bytes(class)) => Some(class.clone()),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class(),
        _ => None,
    }
}

fn with_character(syntax: &Hir, byte: u8) -> Vec<String> {
    let has = |syntax: &Hir, byte: u8| {
        class_of(syntax).is_some_and(|class| class.iter().any(|range| (range.start()..=range.end()).contains(&byte)))
    };
    let alone = char::from(byte).to_string();
    let mut examples = match syntax.kind() {
        HirKind::Literal(literal) if literal.0.contains(&byte) => of_syntax(syntax),
        HirKind::Class(_) if has(syntax, byte) != has(syntax, b'%') => vec![alone],
        HirKind::Capture(group) => with_character(&group.sub, byte),
        HirKind::Alternation(choices) => choices.iter().flat_map(|choice| with_character(choice, byte)).collect(),
        HirKind::Repetition(repeat) => match repeat.max {
            Some(most @ 2..) if has(&repeat.sub, byte) => vec![alone.repeat(LONGEST.min(most as usize))],
            _ => {
                let times = |text: &String| (repeat.min.max(1) as usize).min(LONGEST / text.len().max(1));
                with_character(&repeat.sub, byte)
                    .iter()
                    .map(|text| text.repeat(times(text)))
                    .collect()
            }
        },
        HirKind::Concat(parts) => in_context(parts, |part| with_character(part, byte), MOST_EXAMPLES),
        _ => Vec::new(),
    };
    examples.truncate(MOST_EXAMPLES);
    examples
}

/// Each alternative and each optional part is in one example at least, as far as there is room.
fn of_syntax(syntax: &Hir) -> Vec<String> {
    let mut examples = match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(_) => {
            let class = class_of(syntax).unwrap_or_else(ClassBytes::empty);
            let has = |byte: &&u8| class.iter().any(|range| (range.start()..=range.end()).contains(byte));
            // A dot in a path is nearly always meant for itself.
            let is_dot = class.iter().map(|range| range.len()).sum::<usize>() >= 255;
            let byte = USUAL
                .iter()
                .find(has)
                .copied()
                .or(class.iter().next().map(|range| range.start()));
            byte.map(|byte| if is_dot { '.' } else { char::from(byte) })
                .map(String::from)
                .into_iter()
                .collect()
        }
        HirKind::Capture(group) => of_syntax(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(of_syntax).collect(),
        HirKind::Repetition(repeat) => {
            let once = of_syntax(&repeat.sub)
                .into_iter()
                .map(|text| if text == "." { "x".to_owned() } else { text });
            let repeated = once.map(|text| text.repeat((repeat.min.max(1) as usize).min(LONGEST / text.len().max(1))));
            (repeat.min == 0)
                .then(String::new)
                .into_iter()
                .chain(repeated)
                .collect()
        }
        HirKind::Concat(parts) => {
            let mut texts = vec![String::new()];
            for endings in parts.iter().map(of_syntax) {
                let joined = endings
                    .iter()
                    .flat_map(|ending| texts.iter().map(move |text| format!("{text}{ending}")));
                texts = joined
                    .filter(|text| text.len() <= LONGEST)
                    .take(MOST_EXAMPLES)
                    .collect();
            }
            texts
        }
    };
    examples.truncate(MOST_EXAMPLES);
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regex_has_an_example_for_each_of_its_forms() {
        let examples = |text| of_path(&PathMatch::Regex(Pattern::of_location(text)));
        assert_eq!(examples("/a(/|$)(.*)"), ["/a/", "/a", "/a/x"]);
        assert_eq!(examples(r"/(en|de)/\d{2}.png$"), ["/en/11.png", "/de/11.png"]);
        assert_eq!(examples("/a/(?!b)"), ["/a/"]);
    }
}
