//! A file that lbfix creates.

use serde_json::Value;

use crate::yaml::text::line_break;
use crate::yaml::{self, Syntax, split::split};

/// The objects, with the indentation and the line breaks of another file.
pub fn new_file<'a>(objects: impl Iterator<Item = &'a Value>, model: &str) -> String {
    let newline = line_break(model).unwrap_or("\n");
    let bodies = split(model).into_iter().map(|piece| &model[piece.body]);
    let mut parsed = bodies.filter_map(|body| Some((body, yaml::parse_with_spans(body).ok()?)));
    let example = parsed.find(|(_, parsed)| parsed.spans.root.is_block_collection());
    let print = |object: &Value| {
        let alike = example.as_ref().and_then(|(body, parsed)| {
            yaml::print_like(
                object,
                body,
                parsed,
                Syntax::Yaml,
                &yaml::style_of(body, parsed, newline),
            )
        });
        alike.unwrap_or_else(|| yaml::print(object).replace('\n', newline))
    };
    let lead = if model.starts_with("---") {
        format!("---{newline}")
    } else {
        String::new()
    };
    lead + &objects.map(print).collect::<Vec<_>>().join(&format!("---{newline}"))
}
