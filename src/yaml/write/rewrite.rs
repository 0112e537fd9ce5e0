//! The writer's entry points. Nothing leaves here without being read back and compared with what was meant.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use super::position::MovedField;
use super::proof::prove;
use super::restore::restore;
use super::splice::Splicer;
use super::style::Style;
use crate::engine::Moves;
use crate::yaml::breaks;
use crate::yaml::read::parsed::{Parsed, Syntax};
use crate::yaml::read::tabs::without_tabs;
use crate::yaml::text::line_break;
use crate::yaml::tree::Spans;

pub struct Rewritten {
    pub text: String,
    pub comments: Vec<Range<usize>>,
    /// Splicing failed, so the whole document was printed afresh, with its comments at the top.
    pub reprinted: bool,
}

/// How a document is laid out. `newline` is used if it has no line break itself.
pub fn style_of(text: &str, document: &Parsed, newline: &'static str) -> Style {
    Style::of(
        &with_usual_breaks(text, document.syntax),
        &document.spans.root,
        line_break(text).unwrap_or(newline),
    )
}

/// The text of `document` changed to mean `new`, or nothing if even a fresh print does not read back as that.
pub fn rewrite(text: &str, document: &Parsed, new: &Value, moves: &Moves, style: &Style) -> Option<Rewritten> {
    let spans = &document.spans;
    let newline = style.newline;
    let lacks_final_newline = !text.ends_with('\n');
    let whole_lines = if lacks_final_newline {
        Cow::Owned([text, newline].concat())
    } else {
        Cow::Borrowed(text)
    };
    let respelt = with_usual_breaks(&whole_lines, document.syntax);
    let old_comments = || spans.comments.iter().map(|comment| &text[comment.clone()]);

    let proven = |mut candidate: String, reprinted: bool| {
        if !candidate.ends_with('\n') {
            // It ends in an odd break, and kubectl sees a `---` only after a line feed.
            candidate.push_str(if lacks_final_newline { "" } else { "\n" });
        } else if lacks_final_newline && candidate.ends_with(newline) && !candidate.ends_with(&newline.repeat(2)) {
            candidate.truncate(candidate.len() - newline.len());
        }
        let comments = prove(&candidate, document.syntax, new)?;
        let kept: HashSet<&str> = comments.iter().map(|comment| &candidate[comment.clone()]).collect();
        let keeps_comments = old_comments().all(|comment| kept.contains(comment));
        keeps_comments.then_some(Rewritten {
            text: candidate,
            comments,
            reprinted,
        })
    };
    let spliced = |shown: &str, moves: &[MovedField]| {
        let edited = Splicer::new(shown, spans, &document.value, moves, style).splice(new)?;
        proven(
            if shown == whole_lines {
                edited
            } else {
                restore(&whole_lines, shown, &edited, newline)
            },
            false,
        )
    };
    // The edit may have taken away the plain scalar that made a tab below it legal.
    let in_place = |moves| spliced(&respelt, moves).or_else(|| spliced(&without_tabs(&respelt, &spans.root)?, moves));
    let moves: Vec<MovedField> = moves.iter().collect();

    in_place(&moves)
        .or_else(|| if moves.is_empty() { None } else { in_place(&[]) })
        .or_else(|| {
            let header: String = old_comments().flat_map(|comment| [comment, newline]).collect();
            proven(
                header + &Splicer::new(&respelt, spans, &document.value, &[], style).print(new),
                true,
            )
        })
}

/// The text as the spans describe it. In JSON those characters are no line breaks.
pub fn with_usual_breaks(text: &str, syntax: Syntax) -> Cow<'_, str> {
    if syntax == Syntax::Yaml {
        breaks::respelt(text)
    } else {
        text.into()
    }
}

/// A new document in the manner of a neighbour, or nothing if it does not read back as `value` under `syntax`.
pub fn print_like(value: &Value, neighbour: &str, parsed: &Parsed, syntax: Syntax, style: &Style) -> Option<String> {
    let neighbour = with_usual_breaks(neighbour, parsed.syntax);
    let text = Splicer::new(&neighbour, &parsed.spans, &Value::Null, &[], style).print(value);
    prove(&text, syntax, value).map(|_| text)
}

/// A new document in the plain style of kubectl, for display.
pub fn print(value: &Value) -> String {
    let spans = Spans::default();
    Splicer::new("", &spans, &Value::Null, &[], &Style::of("", &spans.root, "\n")).print(value)
}
