//! What the backend is told of the URL: `rewrite-target`, `use-regex`, `x-forwarded-prefix` and `upstream-vhost`.

use super::reader::AnnotationReader;
use super::redirect::rewrite_notes;
use crate::controllers::nginx::annotations;
use crate::k8s::names;
use crate::routing::{Effect, HeaderChanges, Policy};

const TARGET: &str = "rewrite-target";
const PREFIX: &str = "x-forwarded-prefix";
const VHOST: &str = "upstream-vhost";

pub fn read(reader: &mut AnnotationReader) {
    reader.behaviour.uses_regex = reader.flag("use-regex") == Some(true);
    let prefix = reader.take(PREFIX);
    if let Some(target) = reader.take(TARGET) {
        if is_path_with_captures(target) || (is_url(target) && is_valid(target)) {
            reader.behaviour.rewrite_target = Some((target.to_owned(), reader.origin(TARGET)));
        } else {
            reader.behaviour.uses_regex |= is_valid(target);
            reader.unread(TARGET, "rewrite-target has a query or a variable", "");
        }
        if is_url(target) {
            for (kind, text) in rewrite_notes(target) {
                reader.note(kind, TARGET, format!("{TARGET} {text}"), "");
            }
        }
        match prefix {
            Some(prefix) if prefix.contains('$') => reader.unread(PREFIX, "x-forwarded-prefix has a variable", ""),
            Some(prefix) => {
                let set = vec![("X-Forwarded-Prefix".to_owned(), prefix.to_owned())];
                let effect = Effect::RequestHeaders(HeaderChanges::setting(set));
                reader.behaviour.forwarded_prefix = Some(Policy::new(PREFIX, effect, reader.origin(PREFIX)));
            }
            None => {}
        }
    }

    match reader.take(VHOST) {
        Some(host) if names::is_dns_subdomain(host) => reader.add(VHOST, Effect::UpstreamHost(host.to_owned())),
        // That is what the backend gets anyway.
        Some("$host" | "$http_host") | None => {}
        Some(_) => {
            let message = "upstream-vhost has a port or a variable, and a route can only set a plain host name";
            reader.unread(VHOST, message, "give the name alone");
        }
    }
}

fn is_valid(target: &str) -> bool {
    annotations::facts().has_format("pathWithCaptures", target) || target.contains("${")
}

/// nginx answers a rewrite to such a target with a redirect.
pub fn is_url(target: &str) -> bool {
    ["http://", "https://", "$scheme"]
        .iter()
        .any(|start| target.starts_with(start))
}

pub fn is_path_with_captures(target: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._~:-$".contains(c);
    let has_only_captures = target
        .split('$')
        .skip(1)
        .all(|rest| rest.starts_with(|c: char| ('1'..='9').contains(&c)));
    target.starts_with(['/', '$']) && target.len() <= 512 && target.chars().all(is_plain) && has_only_captures
}
