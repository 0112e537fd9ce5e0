//! Joins files for stdout.

use std::borrow::Cow;

use crate::yaml::split::split;
use crate::yaml::text::is_blank;
use crate::yaml::{Syntax, json};

/// Several files as one stream, which is YAML to kubectl even where a file was JSON.
pub fn concatenate<'a>(texts: impl Iterator<Item = Cow<'a, str>>) -> String {
    let mut stream = String::new();
    for text in texts {
        for piece in split(&text) {
            let lead = &text[piece.start..piece.body.start];
            let body = &text[piece.body];
            let body = &if piece.syntax == Syntax::Json {
                json::as_yaml(body).into()
            } else {
                Cow::Borrowed(body)
            };
            if !is_blank(body) || lead.contains('#') {
                let lead = Some(lead.trim_end_matches('\u{feff}')).filter(|lead| lead.ends_with('\n'));
                stream.extend([
                    lead.unwrap_or("---\n"),
                    body,
                    if body.ends_with('\n') { "" } else { "\n" },
                ]);
            }
        }
    }
    stream
}
