//! Passwords and tokens that stand in plain text, outside any Secret: in a URL, a header or a proxy's snippet.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub const MASK: &str = "***";

/// The one group of each is the credential. Unicode's classes would take megabytes to compile.
const PATTERNS: [&str; 9] = [
    // https://user:pass@host, and https://token@host
    r#"://([^[:space:]/"]+)@"#,
    // The same with a slash in the password. After digits it may as well be a port and a path, unless a host follows.
    r#"://([^[:space:]/:@"']*:[0-9]*[^[:space:]0-9/"][^[:space:]"@]*)@"#,
    r#"://([^[:space:]/:@"']*:[0-9]*/[^[:space:]"@?]+)@[[:word:]-]+[.:/]"#,
    // The way Go names a MySQL server.
    r#"[[:word:]]:([^[:space:]:@"]+)@(?:tcp|unix)\("#,
    // With no scheme, as a remote base may be. The dot tells a host from an image's digest.
    r#"[[:word:].-]:([^[:space:]/:@"']+)@[[:word:]-]+\.[[:word:]]"#,
    r#"([[:word:]-]{16,})@[[:word:]-]+\.[[:word:].-]+[:/][[:word:]]"#,
    r#"[?&;][[:word:].-]*(?i-u:token|key|secret|passw|pwd|sig|auth|credential)[[:word:].-]*=([^[:space:]&"'$][^[:space:]&"']*)"#,
    r#"(?i-u:authorization)["':= ]+(?i-u:bearer|basic|token) +([^[:space:]"'$][^[:space:]"']*)"#,
    // A header that one of Traefik's rules asks for.
    r#"Headers?(?:Regexp)?\(`[[:word:]-]*(?i-u:token|key|secret|passw|pwd|sig|auth|credential)[[:word:]-]*`, *`([^`]+)`"#,
];

static CREDENTIAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let any: Vec<String> = PATTERNS.iter().map(|pattern| format!("(?:{pattern})")).collect();
    Regex::new(&any.join("|")).ok()
});

/// The key of a snippet, or a JSON patch's path to one.
static SNIPPET: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"nippets?["'\\]*[ \t]*(?::|,|\r?$)"#).ok());

/// Whether a header of this name is likely to hold one.
pub fn is_header_for_one(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "credential", "key", "passw", "secret", "signature", "token"]
        .iter()
        .any(|word| name.contains(word))
}

/// In any text, such as a message. In order.
pub fn in_text(text: &str) -> Vec<Range<usize>> {
    let has_parameter = || {
        let start = memchr::memchr3(b'?', b'&', b';', text.as_bytes());
        let mut lines = text[start.unwrap_or(text.len())..].lines();
        lines.any(|line| line.find(['?', '&', ';']).is_some_and(|at| line[at..].contains('=')))
    };
    let may_have_any = ["@", "rization", "RIZATION", "`, `", "`,`"]
        .iter()
        .any(|mark| text.contains(mark))
        || has_parameter();
    // Most runs never need the patterns.
    let found = may_have_any
        .then(|| CREDENTIAL.as_ref())
        .flatten()
        .into_iter()
        .flat_map(|pattern| pattern.captures_iter(text));
    let credentials = found.filter_map(|groups| groups.iter().skip(1).flatten().next());
    credentials
        .filter(|found| found.as_str() != "git")
        .map(|found| found.range())
        .collect()
}

/// In the text of a manifest, a patch or a template. In order, and each within a line.
pub fn in_source(text: &str) -> Vec<Range<usize>> {
    let mut found = in_text(text);
    if text.contains("nippet") {
        found.extend(snippets(text));
        found.sort_by_key(|range| range.start);
    }
    found
}

/// A snippet is free text for the proxy, in which any word may be a token. So all of it counts.
fn snippets(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // The column of the key whose value the lines belong to.
    let mut key_column = None;
    let mut awaits_value = false;
    let mut start = 0;
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_end();
        let column = line.len() - line.trim_start().len();
        let rest_from = |at: usize| start + line.len() - line[at..].trim_start().len()..start + line.len();
        if line.is_empty() || line[column..].starts_with("{{") {
            // A template's action does not end the value.
        } else if key_column.is_some_and(|key| column > key || line[..column].contains('\t')) {
            found.push(rest_from(column));
        } else {
            let is_path = line.contains("path") && line.contains("~1");
            let key = SNIPPET.as_ref().and_then(|snippet| snippet.find(line));
            let key = key.filter(|key| is_path || key.as_str().ends_with(':'));
            let value = line
                .find("value:")
                .filter(|_| awaits_value)
                .map(|at| at + "value:".len());
            let after_key = key.map(|key| key.end()).or(value);
            awaits_value =
                (awaits_value && value.is_none()) || key.is_some_and(|key| is_path && key.end() == line.len());
            key_column = after_key.map(|_| line.len() - line.trim_start_matches([' ', '-']).len());
            let is_header = |at: &usize| line[*at..].chars().all(|c| " |>+-".contains(c) || c.is_ascii_digit());
            found.extend(after_key.filter(|at| !is_header(at)).map(rest_from));
        }
        start += whole.len();
    }
    found
}

/// `credentials` are in order, and may overlap.
pub fn masked<'t>(text: &'t str, credentials: &[Range<usize>]) -> Cow<'t, str> {
    if credentials.is_empty() {
        return text.into();
    }
    let mut out = String::new();
    let mut copied = 0;
    for range in credentials {
        if range.start >= copied {
            out.extend([&text[copied..range.start], MASK]);
        }
        copied = copied.max(range.end);
    }
    (out + &text[copied..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        masked(text, &in_source(text)).into_owned()
    }

    #[test]
    fn a_credential_is_masked_and_its_surroundings_are_not() {
        for (text, expected) in [
            ("https://me:p@ss@a.example/x", "https://***@a.example/x"),
            ("'postgres://me:a/b@db:5432/x'", "'postgres://***@db:5432/x'"),
            (
                "https://me:a'b@a.example https://me:12/b@a.example",
                "https://***@a.example https://***@a.example",
            ),
            (
                "redis://:a/b@db redis://me:$a/b@db me:b@tcp(db)",
                "redis://***@db redis://***@db me:***@tcp(db)",
            ),
            ("jdbc:sqlserver://db;password=abc", "jdbc:sqlserver://db;password=***"),
            ("  a-snippet: |\n    a;\n\tb;\n", "  a-snippet: |\n    ***\n\t***\n"),
            (
                "git::https://ghp_1@a.example/r?ref=v1",
                "git::https://***@a.example/r?ref=v1",
            ),
            ("- oauth2:abc@a.example/org/r", "- oauth2:***@a.example/org/r"),
            ("- ghp_0123456789abcdef@a.example/org/r", "- ***@a.example/org/r"),
            (
                "https://a.example/r.yaml?private_token=abc&ref=v1",
                "https://a.example/r.yaml?private_token=***&ref=v1",
            ),
            ("Authorization: \"Bearer abc\"", "Authorization: \"Bearer ***\""),
            (
                "a/server-snippet: |\n  set $a b;\n\n  deny all;\nb: c\n",
                "a/server-snippet: |\n  ***\n\n  ***\nb: c\n",
            ),
            (
                "- a-snippet: 'set $a\n    b;'\r\n  b: c\n",
                "- a-snippet: ***\n    ***\r\n  b: c\n",
            ),
            (
                "- path: /a~1b-snippet\n  value: c\n- value: d\n",
                "- path: /a~1b-snippet\n  value: ***\n- value: d\n",
            ),
            ("[{path: /a~1b-snippet, value: c}]", "[{path: /a~1b-snippet, ***"),
        ] {
            assert_eq!(shown(text), expected);
        }
    }

    #[test]
    fn what_only_looks_like_one_stays() {
        for text in [
            "ssh://git@a.example/r",
            "git@a.example:org/r",
            "a.example/app:1.2@sha256:0123",
            "https://a.example:8443/x?to=me@b.example",
            "https://a.example/start?rd=$escaped_request_uri&key=$arg_key",
            "email: me@a.example",
            "allow-snippet-annotations: 'true'\n# a snippet, at last\n  a: b",
        ] {
            assert_eq!(shown(text), text);
        }
    }
}
