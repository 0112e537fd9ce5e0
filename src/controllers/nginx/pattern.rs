//! A path as nginx reads it on a regex host: text at the start, and whatever follows.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

/// The endings that treat all that lies below a path alike, so that prefix and exact matches can stand for them.
const SIMPLE_ENDINGS: [&str; 25] = [
    "",
    "$",
    "/?",
    "/?$",
    "/*",
    ".*",
    ".*$",
    ".+",
    "(.*)",
    "(.*)$",
    "(.+)",
    "()(.*)",
    "/?(.*)",
    "/?(.*)$",
    "/*(.*)",
    "(/|$)",
    "(/|$).*",
    "(/|$)(.*)",
    "(/|$)(.*)$",
    "($|/)(.*)",
    "(?:/|$)(.*)",
    "(/.*)",
    "(/.*)?",
    "(/.*)?$",
    "(/.*|$)",
];
/// A match's value holds 1024 characters, and needs a few for its anchor.
const LONGEST: usize = 1000;
/// An optional line feed, to a proxy that decodes the path and to one that does not.
pub const LINE_FEED: &str = r"\n?";
pub const ESCAPED_LINE_FEED: &str = "(?:%0[aA])?";

/// The plain text of a path that has one of those endings: `/a` for `/a(/|$)(.*)`.
pub fn simple_start(text: &str) -> Option<String> {
    SIMPLE_ENDINGS.iter().find_map(|ending| {
        let literal = text
            .strip_suffix(ending)?
            .replace(r"\.", ".")
            .replace(r"\/", "/")
            .replace(r"\-", "-");
        let is_literal = literal.chars().all(is_ordinary) && (literal.is_empty() || is_valid_path(&literal));
        is_literal.then_some(literal)
    })
}

/// A dot is taken for itself, as its author nearly always means.
fn is_ordinary(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/._~:@=,-".contains(c)
}

/// The text that every match starts with, in lower case.
pub fn literal_start(text: &str) -> String {
    let end = text.find(|c| !is_ordinary(c) || c == '.').unwrap_or(text.len());
    let is_last_optional = text[end..].starts_with(['?', '*', '{']);
    text[..end.saturating_sub(usize::from(is_last_optional))].to_lowercase()
}

/// Whether an Exact or PathPrefix match may hold it. nginx compares decoded paths, so an escape would change meaning.
pub fn is_valid_path(path: &str) -> bool {
    let is_allowed = |c: char| is_ordinary(c) || "!$&'()*+;".contains(c);
    let has_dot_segment = path.split('/').any(|segment| matches!(segment, "." | ".."));
    path.starts_with('/')
        && path.len() <= LONGEST
        && path.chars().all(is_allowed)
        && !path.contains("//")
        && !has_dot_segment
}

/// Whether it means in RE2, which gateways use, what it means in nginx's PCRE.
pub fn is_portable(regex: &str) -> bool {
    // Possessive repeats compile here with another meaning, and RE2 lacks the operations on classes.
    let differs = ["*+", "++", "?+", "}+", "&&", "--", "~~", r"\<", r"\>", "(?x"]
        .iter()
        .any(|part| regex.contains(part));
    regex.len() <= LONGEST && regex.is_ascii() && !differs && syntax(regex).is_some()
}

/// As both engines read it: `\w` and letter case are those of ASCII.
pub fn syntax(regex: &str) -> Option<Hir> {
    ParserBuilder::new()
        .unicode(false)
        .utf8(false)
        .build()
        .parse(regex)
        .ok()
}

/// In PCRE `$` also matches before a line feed that ends the path, and this says so to RE2: `/a$` gives `/a\n?$`.
pub fn with_closing_line_feed(regex: &str, line_feed: &str) -> String {
    let mut text = regex.to_owned();
    let ends: Vec<usize> = marks(regex).filter(|(_, c, _)| *c == '$').map(|(at, ..)| at).collect();
    for at in ends.into_iter().rev() {
        text.insert_str(at, line_feed);
    }
    text
}

/// One that takes just this text. A hyphen needs no escape outside a class.
pub fn escaped(text: &str) -> String {
    regex::escape(text).replace(r"\-", "-")
}

/// Each character outside a class or an escape, with the number of groups that are open after it.
fn structure(regex: &str) -> impl Iterator<Item = (char, usize)> {
    marks(regex).map(|(_, c, depth)| (c, depth))
}

/// The same, each with its offset.
fn marks(regex: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut depth, mut is_escaped, mut is_in_class) = (0_usize, false, false);
    regex.char_indices().filter_map(move |(at, c)| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = c == '[',
            _ if is_in_class => {}
            _ => {
                depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
                return Some((at, c, depth));
            }
        }
        None
    })
}

/// nginx anchors only the first of such alternatives.
pub fn has_bare_alternatives(regex: &str) -> bool {
    structure(regex).any(|mark| mark == ('|', 0))
}

/// How many groups capture. Of those that start with `(?`, only the named ones do.
pub fn count_captures(regex: &str) -> usize {
    let marks: String = structure(regex).map(|(c, _)| c).collect();
    let captures = |group: &&str| match group.strip_prefix('?') {
        Some(rest) => rest.starts_with(['P', '<', '\'']) && !rest.starts_with("<=") && !rest.starts_with("<!"),
        None => true,
    };
    marks.split('(').skip(1).filter(captures).count()
}

pub fn has_groups(regex: &str) -> bool {
    structure(regex).any(|(c, _)| c == '(')
}

/// `/(api/.*)` to `/$1` gives every path back as it came.
pub fn is_identity(regex: &str, target: &str) -> bool {
    let group = regex.strip_prefix('/').unwrap_or_default().trim_end_matches('$');
    let is_one_group = group.starts_with('(') && structure(group).filter(|(_, depth)| *depth == 0).count() == 1;
    let has_alternatives = structure(group).any(|mark| mark == ('|', 1));
    target == "/$1" && is_one_group && !group.starts_with("(?") && !has_alternatives && group.ends_with(".*)")
}

/// The target with each `$1` filled in. A group that is absent is empty.
pub fn expand<'a>(target: &str, capture: impl Fn(usize) -> Option<&'a str>) -> String {
    let mut parts = target.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (digit, rest) in parts.filter_map(|part| part.split_at_checked(1)) {
        text.push_str(digit.parse().ok().and_then(&capture).unwrap_or_default());
        text.push_str(rest);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_simple_pattern_is_split_before_its_ending() {
        for (text, wanted) in [
            ("/a(/|$)(.*)", "/a"),
            ("/a/?(.*)", "/a"),
            ("/a/(.*)", "/a/"),
            (r"/a\.b$", "/a.b"),
            ("/*", ""),
        ] {
            assert_eq!(simple_start(text).as_deref(), Some(wanted), "{text}");
        }
        for text in ["/a/[0-9]+", "/(a|b)/(.*)", "/as?", "/a//b"] {
            assert_eq!(simple_start(text), None, "{text}");
        }
    }

    #[test]
    fn only_what_both_engines_read_alike_is_portable() {
        assert!(is_portable(r"/a/(en|de)/\d{2}$") && is_portable(r"/a/\w{32}"));
        assert_eq!(with_closing_line_feed(r"/a[$]\$(/|$)", LINE_FEED), r"/a[$]\$(/|\n?$)");
        for regex in ["/(?!admin).*", r"/(a)\1", "/a*+b", "/(a"] {
            assert!(!is_portable(regex), "{regex}");
        }
        assert!(has_bare_alternatives("/a|/b") && !has_bare_alternatives(r"/(a|b)[|]\|"));
    }

    #[test]
    fn only_plain_and_named_groups_capture() {
        for (regex, count) in [
            ("/a", 0),
            ("/a(/|$)((.*))", 3),
            (r"/(?:a)(?!b)(?<!c)[(]\(", 0),
            ("/(?<a>x)(?P<b>y)", 2),
        ] {
            assert_eq!(count_captures(regex), count, "{regex}");
        }
    }

    #[test]
    fn a_rewrite_is_the_identity_only_if_one_group_takes_the_whole_path() {
        assert!(is_identity("/(api/(v1|v2)/.*)", "/$1"));
        for regex in ["/(a)/(.*)", "/(a|b.*)", "/(?:a.*)", "/(a/[0-9]+)"] {
            assert!(!is_identity(regex, "/$1"), "{regex}");
        }
    }
}
