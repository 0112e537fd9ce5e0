//! Finds a broken limit without building values, so that refusing a large input costs little.

use std::ops::Range;

use super::budget::AliasBudget;
use super::compose::{DocumentText, compose};
use super::diagnose::{Cause, SyntaxError};
use super::events::{FullParser, MAX_DEPTH};
use super::items::Items;
use super::parsed::{Detail, Syntax};

/// The columns of indentation, or the open brackets, from which a document may be too deep.
const SUSPECT: usize = MAX_DEPTH / 4;

/// Only a short cut: a fault that this misses is still found when the document is parsed.
pub fn broken_limit(text: &str, budget: &AliasBudget) -> Option<SyntaxError> {
    if !is_suspect(text) {
        return None;
    }
    let Some(items) = Items::cut(text, Syntax::Yaml) else {
        return parse_for_limits(text, budget);
    };
    // One deep schema must not send a whole list through the full parser.
    let is_broken = |range: &&Range<usize>| {
        let item = &text[(*range).clone()];
        is_suspect(item) && parse_for_limits(&items.alone(item), budget).is_some()
    };
    if items.ranges.iter().filter(is_broken).count() == 0 {
        return None;
    }
    // The cut may be wrong, so the list as a whole decides.
    parse_for_limits(text, &AliasBudget::for_input_of(text.len()))
}

fn is_suspect(text: &str) -> bool {
    (has_name_after(b'&', text) && has_name_after(b'*', text)) || looks_deep(text)
}

fn parse_for_limits(text: &str, budget: &AliasBudget) -> Option<SyntaxError> {
    let source = DocumentText::new(text, Syntax::Yaml);
    let error = compose(source, FullParser::new(text), Detail::LimitsOnly, budget)
        .err()?
        .explained(text);
    (error.cause == Cause::Limit).then_some(error)
}

fn has_name_after(indicator: u8, text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(indicator, bytes).any(|at| {
        matches!(bytes[..at], [] | [.., b' ' | b'\t' | b'\n' | b'[' | b'{' | b','])
            && matches!(
                bytes[at + 1..],
                [
                    b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | 0x80..,
                    ..,
                ]
            )
    })
}

/// A column of indentation or an open bracket holds at most two levels: a map, and a list in or around it.
fn looks_deep(text: &str) -> bool {
    let bytes = text.as_bytes();
    // So long a run of indentation holds a whole chunk of half its length.
    if bytes.chunks_exact(SUSPECT / 2).any(is_indentation) && text.lines().any(is_far_indented) {
        return true;
    }
    // Counted by the chunk, which the compiler does many bytes at a step. That errs by less than the margin.
    let mut open = 0usize;
    memchr::memchr2_iter(b'[', b'{', bytes).nth(SUSPECT - 1).is_some()
        && bytes.chunks(SUSPECT / 2).any(|chunk| {
            let count = |brackets: [u8; 2]| {
                chunk
                    .iter()
                    .map(|&byte| u8::from((byte == brackets[0]) | (byte == brackets[1])))
                    .sum::<u8>()
            };
            open = (open + usize::from(count(*b"[{"))).saturating_sub(usize::from(count(*b"]}")));
            open >= SUSPECT
        })
}

fn is_indentation(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' ' | b'-' | b'?' | b':'))
}

fn is_far_indented(line: &str) -> bool {
    line.as_bytes().get(..SUSPECT).is_some_and(is_indentation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::read;

    fn found(text: &str) -> Option<(usize, String)> {
        broken_limit(text, &AliasBudget::for_input_of(text.len())).map(|error| (error.at, error.message))
    }

    #[test]
    fn agrees_with_the_parser_on_both_sides_of_each_limit() {
        let stairs = |steps: usize| {
            (0..steps)
                .map(|n| format!("{0}a:\n{0}-\n", " ".repeat(n)))
                .collect::<String>()
        };
        let pairs = |count: usize| format!("{}1{}", "[a: ".repeat(count), "]".repeat(count));
        let both = |steps: usize| format!("{}{}{}\n", stairs(steps), " ".repeat(steps), pairs(64));
        let copies = |count: usize| format!("a: &a [{}]\nb: [{}]\n", "x, ".repeat(999), "*a, ".repeat(count));
        let merges = |count: usize| format!("{}c: &c {{d: 1}}\ne: {{<<: [*c]}}\n", copies(count));
        let sides = [
            (stairs(128), stairs(129)),
            (pairs(128), pairs(129)),
            (both(64), both(65)),
            (copies(1000), copies(1001)),
            (merges(999), merges(1000)),
        ];
        for (within, beyond) in sides {
            assert!(read(&within).is_ok());
            assert_eq!(found(&within), None);
            let error = read(&beyond).unwrap_err();
            assert_eq!(found(&beyond), Some((error.at, error.message)));
        }
    }

    #[test]
    fn leaves_other_faults_to_the_parser() {
        assert_eq!(found("a: &a 1\nb: [*a, *unknown]\n"), None);
    }
}
