//! Where a redirect leads, in one spelling, as proxies write the same place in several ways.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// One proxy escapes these, and another does not.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The absolute URL that a browser makes of `written`, in an answer from `host`.
pub fn resolved(written: &str, is_https: bool, host: &str) -> String {
    let own = if is_https { "https" } else { "http" };
    let (scheme, rest) = match (written.strip_prefix("//"), written.split_once("://")) {
        (Some(rest), _) => (own, rest.to_owned()),
        _ if written.starts_with('/') => (own, format!("{host}{written}")),
        (_, Some((scheme @ ("http" | "https"), rest))) => (scheme, rest.to_owned()),
        _ => return written.to_owned(),
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    let host = authority.strip_suffix(usual_port).unwrap_or(authority);
    let slash = if path.starts_with('/') { "" } else { "/" };
    let path = with_upper_escapes(path);
    format!("{scheme}://{host}{slash}{}", utf8_percent_encode(&path, UNSAFE))
}

/// `%2f` and `%2F` are the same byte.
fn with_upper_escapes(path: &str) -> String {
    let mut text = path.to_owned();
    for (at, _) in path.match_indices('%') {
        if let Some(digits) = text.get_mut(at + 1..at + 3) {
            digits.make_ascii_uppercase();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::resolved;

    #[test]
    fn each_spelling_of_a_place_gives_one_url() {
        let spellings = [
            "https://a.example/x%2Fy",
            "https://a.example:443/x%2fy",
            "//a.example/x%2Fy",
            "/x%2fy",
        ];
        for written in spellings {
            assert_eq!(resolved(written, true, "a.example"), "https://a.example/x%2Fy");
        }
    }

    #[test]
    fn other_places_stay_apart() {
        assert_eq!(resolved("/a|b", false, "a.example"), "http://a.example/a%7Cb");
        assert_eq!(resolved("//b.example?q", false, "a.example"), "http://b.example/?q");
        assert_eq!(
            resolved("http://a.example:443/X%", true, "a.example"),
            "http://a.example:443/X%"
        );
        assert_eq!(resolved("mailto:a@a.example", true, "a.example"), "mailto:a@a.example");
    }
}
