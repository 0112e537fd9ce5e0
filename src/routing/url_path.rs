//! What proxies make of `//`, `..` and escapes in a path. This is where a guard is most easily passed by.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// What a proxy escapes when it writes a path anew.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');
const RESERVED: &[u8] = b":/?#[]@!$&'()*+,;=%";

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PathReading {
    /// Rules see the path with every escape decoded and then `//` and `..` resolved, so `/a%2F..%2Fb` is `/b`. The
    /// backend gets it as it came.
    Decoded,
    /// `//` and `..` are resolved first, and reserved characters stay escaped, so `/a%2F..%2Fb` is one segment. The
    /// backend gets the resolved path, and a rewrite with captures sees it with its escapes.
    KeepsReserved,
    /// As Envoy is set up: `//` and `..` are resolved, and only letters, digits and `-._~` are decoded. Rules, rewrites
    /// and the backend all get that. `%2F` is answered with a redirect to the path with a slash in its place.
    Normalized,
    /// It is not known, so a path that those read otherwise has no answer.
    Unstated,
}

/// One path, for each of its uses.
pub struct ReadPath<'a> {
    pub for_rules: Cow<'a, str>,
    pub for_rewrites: Cow<'a, str>,
    /// If nothing rewrites it.
    pub for_backend: Cow<'a, str>,
}

pub enum Unreadable {
    /// It climbs above the root, and gets 400.
    AboveRoot,
    /// The client is sent to this path.
    Redirected(String),
    Unstated,
}

impl PathReading {
    pub fn read(self, path: &str) -> Result<ReadPath<'_>, Unreadable> {
        let is_plain =
            !path.contains('%') && !path.contains("//") && !path.split('/').any(|part| matches!(part, "." | ".."));
        if is_plain {
            return Ok(ReadPath {
                for_rules: path.into(),
                for_rewrites: path.into(),
                for_backend: path.into(),
            });
        }
        match self {
            Self::Decoded => {
                let (resolved, is_above_root) = resolve(&decode(path));
                if is_above_root {
                    return Err(Unreadable::AboveRoot);
                }
                Ok(ReadPath {
                    for_rules: resolved.clone().into(),
                    for_rewrites: resolved.into(),
                    for_backend: path.into(),
                })
            }
            Self::KeepsReserved => {
                let (resolved, _) = resolve(&decode_only(path, is_unreserved));
                Ok(ReadPath {
                    for_rules: decode_only(&resolved, |byte| !RESERVED.contains(&byte)).into(),
                    for_rewrites: decode(&resolved).into_owned().into(),
                    for_backend: resolved.into(),
                })
            }
            Self::Normalized => {
                let with_slashes = decode_only(path, |byte| byte == b'/');
                let (resolved, _) = resolve(&decode_only(&with_slashes, is_unreserved));
                if with_slashes != path {
                    return Err(Unreadable::Redirected(resolved));
                }
                Ok(ReadPath {
                    for_rules: resolved.clone().into(),
                    for_rewrites: resolved.clone().into(),
                    for_backend: resolved.into(),
                })
            }
            Self::Unstated => {
                // Every proxy reads `/a%20b` alike.
                let kept = Self::KeepsReserved.read(path)?;
                if kept.for_backend == path && kept.for_rules == kept.for_rewrites && !kept.for_rules.contains('\n') {
                    Ok(kept)
                } else {
                    Err(Unreadable::Unstated)
                }
            }
        }
    }
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

pub fn decode(path: &str) -> Cow<'_, str> {
    percent_decode_str(path).decode_utf8_lossy()
}

pub fn escape(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

fn decode_only(path: &str, is_wanted: impl Fn(u8) -> bool) -> String {
    let mut parts = path.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok())
            .filter(|byte| is_wanted(*byte))
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Merges slashes and follows `.` and `..`. Also returns whether the path tried to climb above the root.
pub fn resolve(path: &str) -> (String, bool) {
    let mut segments = Vec::new();
    let mut is_above_root = false;
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => is_above_root |= segments.pop().is_none(),
            _ => segments.push(segment),
        }
    }
    let is_folder = matches!(path.rsplit('/').next(), Some("" | "." | "..")) && !segments.is_empty();
    (
        format!("/{}{}", segments.join("/"), if is_folder { "/" } else { "" }),
        is_above_root,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_encoded_slash_is_a_slash_to_one_reading_only() {
        let seen = |reading: PathReading, path| reading.read(path).ok().map(|path| path.for_rules.into_owned());
        for (path, decoded, kept) in [
            ("/a%2Fb", "/a/b", "/a%2Fb"),
            ("/x/..%2Fa", "/a", "/x/..%2Fa"),
            ("//x/%2e%2e/%61/", "/a/", "/a/"),
            ("/%40a%0A", "/@a\n", "/%40a\n"),
        ] {
            assert_eq!(seen(PathReading::Decoded, path).as_deref(), Some(decoded));
            assert_eq!(seen(PathReading::KeepsReserved, path).as_deref(), Some(kept));
            assert_eq!(seen(PathReading::Unstated, path), None);
        }
        assert_eq!(seen(PathReading::Decoded, "/..%2Fa"), None);
    }
}
