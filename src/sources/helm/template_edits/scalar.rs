//! A scalar that changes. Each of its parts is edited where it stands: in the template, a helper, values or Chart.yaml.

use std::cmp::Reverse;
use std::ops::Range;

use serde_json::Value;

use super::{Attempted, ChangedField, Replay, named};
use crate::model::Fields;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::references::{self, StringOrigin};
use crate::sources::helm::trace::TracedPiece;
use crate::yaml::{self, Quoting};

/// Between the parts of an apiVersion, an image or a flag.
const SEPARATORS: [char; 4] = ['/', ':', '@', '='];
/// A longer scalar with actions in it is left alone.
const LONGEST: usize = 1024;

struct ScalarPart {
    text: String,
    /// None if nothing in the chart spells it.
    origin: Option<StringOrigin>,
}

impl ScalarPart {
    /// Of changing it. Separators hold the other parts in their places.
    fn cost(&self) -> Option<usize> {
        self.origin.as_ref().map(|_| {
            if self.text.len() == 1 && self.text.contains(SEPARATORS) {
                3
            } else {
                1
            }
        })
    }
}

impl Replay<'_> {
    pub(super) fn scalar(&mut self, field: &ChangedField, quoting: Quoting) -> Attempted {
        let (rendered_node, trace) = (self.rendered_node(&field.old)?, &self.document.trace);
        let (old, new) = (self.old(field), self.new_value(field));
        if let Ok(node) = self.node(&field.old) {
            self.check_alternatives(node)?;
        }
        let whole = rendered_node.properties_end
            + trace.text[rendered_node.properties_end..rendered_node.end]
                .find(|c| c != ' ')
                .unwrap_or(0)..rendered_node.end;
        if let Some(Spot { file, at }) = trace.literal(whole.clone()) {
            self.edits.push(TemplateEdit::new(
                file,
                at..at + whole.len(),
                spelt(new, quoting).replace("{{", "{{ \"{{\" }}"),
            ));
            return Ok(());
        }
        let inner = if quoting == Quoting::Plain {
            whole.clone()
        } else {
            whole.start + 1..whole.end - 1
        };
        if old.is_string() && !new.is_string() && quoting != Quoting::Plain {
            self.unquote(field, whole)?;
        }
        let (old_text, new_text) = (old.printed(), new.printed());
        if old_text == new_text {
            return Ok(());
        }
        let printer = trace.pieces(inner.clone()).iter().find_map(TracedPiece::outer_action);
        let is_plain = trace.text[inner.clone()] == old_text && old_text.len().max(new_text.len()) <= LONGEST;
        let parts = if is_plain { self.parts(inner) } else { Vec::new() };
        // An image that loses its digest keeps its tag where it was.
        let digest = parts
            .iter()
            .position(|part| part.text == "@" && !new_text.contains('@'))
            .unwrap_or(parts.len());
        let Some(mut texts) = share_out(&parts[..digest], &new_text) else {
            let problem = format!(
                "{} comes from this action, and its value stands in none of the chart's own files",
                named(&field.old)
            );
            return Err(Obstacle::new(printer, problem));
        };
        texts.resize(parts.len(), "");
        let empties_a_value = parts
            .iter()
            .zip(&texts)
            .any(|(part, text)| text.is_empty() && part.origin.as_ref().is_some_and(|origin| origin.quoting.is_some()));
        for (part, text) in parts.iter().zip(texts).filter(|(part, text)| part.text != *text) {
            let Some(StringOrigin {
                file, range, quoting, ..
            }) = part.origin.clone()
            else {
                continue;
            };
            let typed = if parts.len() == 1 { new.clone() } else { text.into() };
            match quoting {
                Some(quoting) => self.edits.push(TemplateEdit::new(file, range, spelt(&typed, quoting))),
                // As the `@` before a digest, it stands under a condition on the value.
                None if text.is_empty() && empties_a_value => {}
                None => self.edits.push(TemplateEdit::new(file, range, text)),
            }
        }
        Ok(())
    }

    /// As when a port that was a string becomes a number.
    pub(super) fn unquote(&mut self, field: &ChangedField, whole: Range<usize>) -> Attempted {
        let trace = &self.document.trace;
        if let (Some(open), Some(close)) = (
            trace.literal(whole.start..whole.start + 1),
            trace.literal(whole.end - 1..whole.end),
        ) {
            self.edits
                .extend([open, close].map(|Spot { file, at }| TemplateEdit::new(file, at..at + 1, "")));
            return Ok(());
        }
        let without_quote = |Spot { file, at }| {
            let template = self.chart.template(file)?;
            let action = template.action_at(at)?;
            Some(TemplateEdit::new(
                file,
                action.body.clone(),
                template.without_quote(action)?,
            ))
        };
        let edit = trace.piece_at(whole.start).and_then(|piece| without_quote(piece.from));
        self.edits
            .push(edit.ok_or_else(|| self.obstacle(&field.old, "must become a number, and is printed with quotes"))?);
        Ok(())
    }

    fn parts(&self, scalar: Range<usize>) -> Vec<ScalarPart> {
        let trace = &self.document.trace;
        let mut parts = Vec::new();
        for piece in trace.pieces(scalar.clone()) {
            let range = piece.range.start.max(scalar.start)..piece.range.end.min(scalar.end);
            let text = &trace.text[range.clone()];
            if piece.is_literal {
                let Spot { file, mut at } = piece.spot(range.start);
                for word in words(text) {
                    let origin = StringOrigin {
                        file,
                        range: at..at + word.len(),
                        text: word.to_owned(),
                        quoting: None,
                    };
                    parts.push(ScalarPart {
                        text: word.to_owned(),
                        origin: Some(origin),
                    });
                    at += word.len();
                }
            } else {
                cut(text, &self.origins(piece), &mut parts);
            }
        }
        parts
    }

    /// The strings that a printed piece may be made of. Those in branches that ran come first.
    fn origins(&self, piece: &TracedPiece) -> Vec<StringOrigin> {
        let of_action = |action: Spot| references::behind(self.chart, self.object.source.file, action);
        let mut origins: Vec<StringOrigin> = [piece.from].into_iter().chain(piece.call).flat_map(of_action).collect();
        let is_idle = |origin: &StringOrigin| {
            origin.quoting.is_none()
                && !self.coverage.has_run(Spot {
                    file: origin.file,
                    at: origin.range.start,
                })
        };
        origins.sort_by_key(is_idle);
        origins
    }
}

/// Each separator is a word of its own.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let split = |word: &'_ str| word.len() - usize::from(word.ends_with(SEPARATORS));
    text.split_inclusive(SEPARATORS)
        .flat_map(move |word| <[&str; 2]>::from(word.split_at(split(word))))
        .filter(|word| !word.is_empty())
}

/// Cuts printed text into the strings that it is made of, taking the longest at each word.
fn cut(mut text: &str, origins: &[StringOrigin], parts: &mut Vec<ScalarPart>) {
    while let Some(word) = words(text).next() {
        let fits = |origin: &&StringOrigin| {
            let rest = text.strip_prefix(&origin.text).filter(|_| !origin.text.is_empty());
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(SEPARATORS) || origin.text.ends_with(SEPARATORS)
            })
        };
        let origin = origins
            .iter()
            .filter(fits)
            .min_by_key(|origin| Reverse(origin.text.len()));
        let (taken, rest) = text.split_at(origin.map_or(word.len(), |origin| origin.text.len()));
        parts.push(ScalarPart {
            text: taken.to_owned(),
            origin: origin.cloned(),
        });
        text = rest;
    }
}

/// The text that each part must have for all to spell `new`, at the least cost.
fn share_out<'n>(parts: &[ScalarPart], new: &'n str) -> Option<Vec<&'n str>> {
    // For each part and offset: the least cost of spelling the rest, and where the part then ends.
    let mut best = vec![vec![None::<(usize, usize)>; new.len() + 1]; parts.len() + 1];
    best[parts.len()][new.len()] = Some((0, new.len()));
    for (number, part) in parts.iter().enumerate().rev() {
        let mut changed = None;
        for at in (0..=new.len()).rev().filter(|&at| new.is_char_boundary(at)) {
            let ending_at = |end: usize, cost: usize| best[number + 1][end].map(|(rest, _)| (cost + rest, end));
            changed = changed
                .into_iter()
                .chain(part.cost().and_then(|cost| ending_at(at, cost)))
                .min();
            let kept = new[at..]
                .starts_with(&part.text)
                .then(|| ending_at(at + part.text.len(), 0))
                .flatten();
            best[number][at] = changed.into_iter().chain(kept).min();
        }
    }
    best[0][0]?;
    let mut at = 0;
    let text_of = |row: &Vec<Option<(usize, usize)>>| {
        let (_, end) = row[at]?;
        Some(&new[std::mem::replace(&mut at, end)..end])
    };
    best[..parts.len()].iter().map(text_of).collect()
}

/// With the quotes that it had, where those can hold it.
fn spelt(value: &Value, quoting: Quoting) -> String {
    let Value::String(text) = value else {
        return value.to_string();
    };
    match quoting {
        Quoting::Plain if yaml::is_safe_unquoted(text, true) || yaml::print(value).trim_end() == text => text.clone(),
        Quoting::Single => yaml::single_quoted(text).unwrap_or_else(|| yaml::double_quoted(text)),
        _ => yaml::double_quoted(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A part that starts with `!` has no origin.
    fn shared_out<'n>(parts: &[&str], new: &'n str) -> Option<Vec<&'n str>> {
        let origin = StringOrigin {
            file: 0,
            range: 0..0,
            text: String::new(),
            quoting: None,
        };
        let part = |text: &&str| ScalarPart {
            text: text.replace('!', ""),
            origin: (!text.starts_with('!')).then(|| origin.clone()),
        };
        share_out(&parts.iter().map(part).collect::<Vec<_>>(), new)
    }

    #[test]
    fn separators_keep_each_part_to_its_own_text() {
        let image = shared_out(
            &["quay.io", "!/", "old/nginx", ":", "0.24.0"],
            "k8s.io/new/controller:v1",
        );
        assert_eq!(image.unwrap(), ["k8s.io", "/", "new/controller", ":", "v1"]);
    }

    #[test]
    fn a_part_with_no_origin_cannot_change() {
        assert_eq!(shared_out(&["rbac", "/", "!v1beta1"], "rbac/v1"), None);
        assert_eq!(shared_out(&[], "v1"), None);
    }
}
