//! The directives that set or take away fixed headers.

use super::idioms::SnippetLevel;
use crate::controllers::nginx::annotations::{OWN_HOST, has_variable};
use crate::controllers::nginx::syntax::{Directive, LineFault};
use crate::routing::{HeaderChanges, is_header_name};

/// The template sends these, with these values. `proxy_set_header` sends a second line and replaces nothing.
const SENT_ANYWAY: [(&str, &[&str]); 9] = [
    ("Host", &OWN_HOST),
    ("Upgrade", &["$http_upgrade", "websocket"]),
    ("Connection", &["$connection_upgrade", "$http_connection", "upgrade"]),
    ("X-Real-IP", &["$remote_addr"]),
    ("X-Request-ID", &["$req_id", "$request_id"]),
    ("X-Forwarded-For", &["$remote_addr", "$proxy_add_x_forwarded_for"]),
    ("X-Forwarded-Host", &OWN_HOST),
    ("X-Forwarded-Port", &["$server_port", "$pass_port"]),
    ("X-Forwarded-Proto", &["$scheme", "$pass_access_scheme"]),
];
/// A login server is told the request in these, besides the X-Forwarded ones above.
const TOLD_TO_LOGIN: [(&str, &[&str]); 2] = [
    ("X-Forwarded-Method", &["$request_method"]),
    ("X-Forwarded-Uri", &["$request_uri"]),
];

#[derive(Default)]
pub struct SnippetHeaders {
    pub request: HeaderChanges,
    pub response: HeaderChanges,
    /// By `add_header`.
    pub added: HeaderChanges,
    /// By `proxy_hide_header`.
    pub hidden: Vec<String>,
    /// It changes the request itself, which a login and a canary then see, and not only what the backend gets.
    pub changes_input: bool,
    pub notes: Vec<String>,
}

impl SnippetHeaders {
    /// Fails for any other directive.
    pub fn add(&mut self, directive: &Directive, level: SnippetLevel) -> Result<(), LineFault> {
        let words = directive.words();
        let change = |name: &str, value: &str| one_change(directive, name, value);
        match (directive.name.as_str(), &words[..]) {
            _ if directive.block.is_some() => return Err(directive.fault("is nothing that lbfix carries")),
            (name, [first, ..]) if name.starts_with("more_") && words.iter().any(|word| word.starts_with('-')) => {
                return Err(directive.fault(if first.starts_with('-') {
                    "is for only some answers"
                } else {
                    "has an option"
                }));
            }
            (
                name @ ("more_set_headers"
                | "more_clear_headers"
                | "more_set_input_headers"
                | "more_clear_input_headers"),
                [_, ..],
            ) => {
                for word in &words {
                    let (header, value) = word.split_once(':').unwrap_or((word, ""));
                    let changes = change(header.trim(), if name.contains("clear") { "" } else { value.trim() })?;
                    self.changes_input |= name.contains("input");
                    match name.contains("input") {
                        true if sent_anyway(header.trim()).is_some() => {
                            return Err(directive.fault("is for a header that the proxy sets itself"));
                        }
                        true => self.request.add(&changes),
                        false => self.response.add(&changes),
                    }
                }
            }
            ("proxy_hide_header", [name]) => self.hidden.extend(change(name, "")?.remove),
            ("add_header", [name, value] | [name, value, "always"]) => {
                self.added.add(&HeaderChanges {
                    appended: change(name, value)?.set,
                    ..HeaderChanges::default()
                });
                let note = "what add_header added to successes and redirects is now added to errors too".to_owned();
                self.notes
                    .extend((words.len() == 2 && !self.notes.contains(&note)).then_some(note));
            }
            // Each location has a list of its own, and so inherits none.
            ("proxy_set_header", [_, _]) | ("proxy_http_version", ["1.1"]) if level == SnippetLevel::Server => {}
            ("proxy_set_header", [name, value]) => match sent_anyway(name) {
                Some(usual) if value.is_empty() || usual.iter().any(|usual| usual.eq_ignore_ascii_case(value)) => {}
                Some(_) if !name.to_lowercase().starts_with("x-") => {
                    return Err(directive.fault("sends a second line of that header"));
                }
                known => {
                    self.request.add(&change(name, value)?);
                    self.notes.extend(
                        known.map(|_| format!("the backend got {name} twice, and now gets only the snippet's")),
                    );
                }
            },
            _ => return Err(directive.fault("is nothing that lbfix carries")),
        }
        Ok(())
    }
}

fn sent_anyway(header: &str) -> Option<&'static [&'static str]> {
    SENT_ANYWAY
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(header))
        .map(|(_, values)| *values)
}

/// An empty value takes the header away.
fn one_change(directive: &Directive, name: &str, value: &str) -> Result<HeaderChanges, LineFault> {
    if !is_header_name(name) || name.contains(['*', '$']) {
        return Err(directive.fault("names no single header"));
    }
    if has_variable(value) {
        return Err(directive.fault("has a variable"));
    }
    Ok(match value {
        "" => HeaderChanges::removing(vec![name.to_owned()]),
        _ => HeaderChanges::setting(vec![(name.to_owned(), value.to_owned())]),
    })
}

/// The header in which a directive of an `auth-snippet` tells the login server a part of the request.
pub fn told_to_login(directive: &Directive) -> Result<String, LineFault> {
    let mut known = SENT_ANYWAY
        .iter()
        .filter(|(name, _)| name.starts_with("X-Forwarded-"))
        .chain(&TOLD_TO_LOGIN);
    let found = match (directive.name.as_str(), &directive.words()[..]) {
        ("proxy_set_header", [header, value]) => {
            known.find(|(name, values)| name.eq_ignore_ascii_case(header) && values.contains(value))
        }
        _ => None,
    };
    found
        .map(|(name, _)| (*name).to_owned())
        .ok_or_else(|| directive.fault("changes what the authentication server is asked"))
}
