//! The line breaks that kubectl knows besides LF and CRLF: a lone CR, U+0085, U+2028 and U+2029 (YAML 1.1).
//!
//! The parser and the writer know only the usual two, so they work on a respelling that keeps every offset.
//! A scalar that holds an odd break is read again here, from the text as written, by libyaml's rules.

use std::borrow::Cow;

const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
/// kubectl turns CRLF into LF before it parses, so a line that was converted to CRLF twice has one break too.
const BREAKS: [&str; 7] = ["\r\r\n", "\r\n", "\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"];

fn is_break(c: char) -> bool {
    matches!(c, '\r' | '\n') || UNICODE_BREAKS.contains(&c)
}

/// The first odd break.
pub fn find_odd(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let lone_return = memchr::memchr_iter(b'\r', bytes).find(|&at| bytes.get(at + 1) != Some(&b'\n'));
    let unicode = memchr::memchr2_iter(0xc2, 0xe2, bytes).find(|&at| text[at..].starts_with(UNICODE_BREAKS));
    lone_return.into_iter().chain(unicode).min()
}

/// Each run of odd breaks becomes carriage returns that end in a line feed, which is one line's end to `text.rs`.
pub fn respelt(text: &str) -> Cow<'_, str> {
    if find_odd(text).is_none() {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        if c == '\n' || !is_break(c) {
            out.push(c);
            continue;
        }
        out.extend(std::iter::repeat_n('\r', c.len_utf8() - 1));
        out.push(if characters.peek().copied().is_some_and(is_break) {
            '\r'
        } else {
            '\n'
        });
    }
    out.into()
}

/// Each line, and what its break stands for in a value: U+2028 and U+2029 for themselves, the rest for a line feed.
fn lines(mut rest: &str) -> impl Iterator<Item = (&str, &'static str)> {
    std::iter::from_fn(move || {
        let (line, after) = rest.split_at(rest.find(is_break)?);
        let written = BREAKS.into_iter().find(|candidate| after.starts_with(candidate))?;
        rest = &after[written.len()..];
        Some((
            line,
            if matches!(written, "\u{2028}" | "\u{2029}") {
                written
            } else {
                "\n"
            },
        ))
    })
}

/// The inside of a plain or quoted scalar with its lines joined. Escapes stay, but for an escaped break.
pub fn folded(written: &str, has_escapes: bool) -> String {
    let mut out = String::with_capacity(written.len());
    let mut rest = written;
    while !rest.is_empty() {
        let is_escaped = has_escapes && rest.starts_with('\\');
        let after_backslash = &rest[usize::from(is_escaped)..];
        let after_space = after_backslash.trim_start_matches(|c| matches!(c, ' ' | '\t') || is_break(c));
        let space = &after_backslash[..after_backslash.len() - after_space.len()];
        if space.is_empty() || (is_escaped && !space.starts_with(is_break)) {
            let (taken, after) = rest.split_at(rest.ceil_char_boundary(1 + usize::from(is_escaped)));
            out.push_str(taken);
            rest = after;
            continue;
        }
        let breaks: Vec<&str> = lines(space).map(|(_, end)| end).collect();
        match breaks[..] {
            [] => out.push_str(space),
            ["\n"] if !is_escaped => out.push(' '),
            [first, ref others @ ..] if first == "\n" || is_escaped => out.push_str(&others.concat()),
            _ => out.push_str(&breaks.concat()),
        }
        rest = after_space;
    }
    out
}

/// The value of a `|` or `>` scalar. `written` starts at its header and ends with a line break.
pub fn block(written: &str, indent: usize) -> String {
    let mut lines = lines(written);
    let header = lines
        .next()
        .and_then(|(line, _)| line.split([' ', '\t', '#']).next())
        .unwrap_or_default();
    let mut out = String::with_capacity(written.len());
    let mut last_break = "";
    let mut blank_lines = String::new();
    let mut was_indented = false;
    for (line, end) in lines {
        let Some(content) = line.get(indent..).filter(|content| !content.is_empty()) else {
            blank_lines.push_str(end);
            continue;
        };
        let is_indented = content.starts_with([' ', '\t']);
        let folds = header.starts_with('>') && last_break == "\n" && !was_indented && !is_indented;
        if !folds {
            out.push_str(last_break);
        } else if blank_lines.is_empty() {
            out.push(' ');
        }
        out.push_str(&std::mem::take(&mut blank_lines));
        out.push_str(content);
        last_break = end;
        was_indented = is_indented;
    }
    if !header.contains('-') {
        out.push_str(last_break);
    }
    if header.contains('+') {
        out.push_str(&blank_lines);
    }
    out
}
