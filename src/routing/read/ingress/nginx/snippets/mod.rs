//! `configuration-snippet`, `server-snippet` and `auth-snippet`, as far as they hold idioms that a table has words for.
//! A snippet is read whole or not at all.

mod answers;
mod headers;
mod idioms;
pub mod placement;

use super::reader::AnnotationReader;
use crate::controllers::nginx::syntax::{self, Directive, LineFault};
use crate::routing::kind;
use idioms::SnippetLevel;
pub use idioms::{Snippet, only_tunes};

const OF_LOCATION: &str = "configuration-snippet";
const OF_SERVER: &str = "server-snippet";

/// Takes the snippets that the controller leaves out.
pub fn leave_out_forbidden(reader: &mut AnnotationReader) {
    let names = reader.untaken.keys().copied();
    let forbidden: Vec<&str> = names
        .filter(|name| name.ends_with("-snippet") && reader.settings.forbids_snippets())
        .collect();
    for name in forbidden {
        let message = format!(
            "the controller does not allow snippets, so {name} had no effect, and the route is made without it"
        );
        reader.note(
            kind::NO_EFFECT,
            name,
            message,
            "if it was meant to hold, set allow-snippet-annotations and run lbfix again",
        );
        reader.forget(name);
    }
}

pub fn read(reader: &mut AnnotationReader) {
    reader.behaviour.server_snippet = snippet(reader, OF_SERVER, SnippetLevel::Server);
    if let Some(own) = snippet(reader, OF_LOCATION, SnippetLevel::Location) {
        // A preflight is answered before the snippet's own answers, and has its headers.
        let policies = &mut reader.behaviour.policies;
        let at = policies
            .iter()
            .position(|policy| policy.name == super::headers::CUSTOM || policy.name == super::cors::NAME);
        let at = at.unwrap_or(policies.len());
        policies.splice(at..at, own.headers.iter().chain(&own.added_headers).cloned());
        policies.extend(
            own.steps
                .iter()
                .filter(|step| step.path.is_none())
                .map(|step| step.policy.clone()),
        );
        reader.behaviour.location_snippet = Some(own);
    }
}

fn snippet(reader: &mut AnnotationReader, name: &'static str, level: SnippetLevel) -> Option<Snippet> {
    reader.take(name)?;
    let read = |directives: Vec<Directive>| Snippet::read(name, &reader.origin(name), level, &directives);
    match syntax::parse(reader.as_written(name)?).and_then(read) {
        Ok(snippet) => {
            for (kind, message) in &snippet.notes {
                reader.note(*kind, name, message, "check that it does no harm");
            }
            doubt_whether_allowed(reader, name);
            Some(snippet)
        }
        Err(fault) => {
            give_up(reader, name, &fault);
            None
        }
    }
}

/// The defaults for snippets have changed twice, so settings without a release do not tell.
fn doubt_whether_allowed(reader: &mut AnnotationReader, name: &str) {
    let settings = reader.settings;
    let unset = ["allow-snippet-annotations", "annotations-risk-level"]
        .into_iter()
        .find(|key| settings.value(key).is_none());
    if let Some(key) = unset.filter(|_| settings.version.is_none() && settings.is_whole()) {
        let message = format!(
            "{name} is carried, but the controller's settings lack {key}, without which a current release does not run it"
        );
        reader.note(
            kind::NO_EFFECT,
            name,
            message,
            "add the controller's workload to the input, which shows its release",
        );
    }
}

/// The headers in which an `auth-snippet` tells the login server the request.
pub fn told_to_login(reader: &mut AnnotationReader, name: &str, text: &str) -> Vec<String> {
    let told = syntax::parse(text).and_then(|directives| directives.iter().map(headers::told_to_login).collect());
    told.unwrap_or_else(|fault| {
        give_up(reader, name, &fault);
        Vec::new()
    })
}

fn give_up(reader: &mut AnnotationReader, name: &str, LineFault { line, reason }: &LineFault) {
    let message = format!("{name} is carried whole or not at all, and on its line {line}, {reason}");
    reader.unread(
        name,
        message,
        "take that directive out, and do what it does in the backend or the implementation",
    );
}
