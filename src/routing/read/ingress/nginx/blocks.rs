//! The controller's `block-user-agents` and `block-referers`, whose entries are the keys of a `map` in nginx.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::comma_list;
use crate::controllers::nginx::{pattern, syntax};
use crate::routing::{Effect, FixedAnswer, Pattern, Policy, Requests};

/// Each with the header that it judges.
const SETTINGS: [(&str, &str); 2] = [("block-user-agents", "User-Agent"), ("block-referers", "Referer")];

pub fn is_setting(name: &str) -> bool {
    SETTINGS.iter().any(|(own, _)| *own == name)
}

pub(super) fn read(reader: &mut AnnotationReader) {
    for (name, header) in SETTINGS {
        let Some(text) = reader.settings.value(name) else {
            continue;
        };
        match comma_list(text)
            .map(|entry| key(entry).ok_or(entry))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(patterns) if patterns.is_empty() => {}
            Ok(patterns) => {
                let refusal = FixedAnswer::new(Requests::WithHeader(header.to_owned(), patterns), 403);
                let policy = Policy::new(name, Effect::Fixed(refusal), reader.origin(name));
                reader.behaviour.server_guards.push(policy);
            }
            Err(entry) => {
                let message = format!("no route can match the entry {entry} of {name}");
                reader.unread(
                    name,
                    message,
                    "write it as one word, or for RE2, so that it does not take a request without the header",
                );
            }
        }
    }
}

/// Plain text is the whole value, in any letter case.
fn key(entry: &str) -> Option<Pattern> {
    let [word] = <[String; 1]>::try_from(syntax::words(entry)?).ok()?;
    let regex = match (word.strip_prefix("~*"), word.strip_prefix('~')) {
        (Some(regex), _) => format!("(?i){regex}"),
        (None, Some(regex)) => regex.to_owned(),
        _ if word == "default" => return None,
        _ => format!("(?i)^{}$", pattern::escaped(word.strip_prefix('\\').unwrap_or(&word))),
    };
    let pattern = Pattern::new(&regex);
    (pattern::is_portable(&regex) && pattern.is_match("") == Some(false)).then_some(pattern)
}
