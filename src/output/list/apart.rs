//! Writes the items of a list apart from each other, in parallel, and only those that change.
//!
//! A run of items is made a small list of its own, which the writer rewrites and proves like any document. Its new
//! items go back only if they still stand where the old ones did. If anything here fails, the list is written whole.

use std::ops::Range;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::assemble::{Changed, assemble};
use super::extent::{lines_of, trimmed};
use crate::engine::Moves;
use crate::input::Slot;
use crate::model::{OBJECTS_PER_TASK, Path, SharedText, Step};
use crate::output::job::{Done, ObjectSpot, Replacement, WriteJob};
use crate::output::results::Results;
use crate::yaml::text::{LineIndex, indentation, line_break};
use crate::yaml::{self, Detail, Items, Parsed, Rewritten, Style, Syntax};

struct Apart<'a> {
    job: &'a WriteJob<'a>,
    slots: &'a [Slot],
    cut: &'a Items,
    syntax: Syntax,
    /// That of the whole list.
    style: Style,
}

/// `new_shell` is the list without its items, if that changes too. It is handed back as it came.
pub fn write(job: &WriteJob, slots: &[Slot], cut: &Items, new_shell: Option<&mut Value>) -> Option<Done> {
    let syntax = job.document.piece.syntax;
    let style = style(job, cut, syntax)?;
    let apart = Apart {
        job,
        slots,
        cut,
        syntax,
        style,
    };

    let is_concerned = |slot: &Slot| slot.has_object(&|id| job.results.touches(id) || job.unlocated.contains_key(&id));
    let mut runs = runs(slots, job.results);
    let last = runs.pop()?;
    runs.retain(|run| slots[run.clone()].iter().any(is_concerned));
    // New results are much text, so they are written while the other items are.
    let write_end = || {
        let mut end = apart.run(last.clone())?;
        let head = match new_shell {
            Some(shell) => Some(apart.shell(shell, last, &mut end.replacements)?),
            None => None,
        };
        Some((head, end))
    };
    let write_others = || {
        let runs = runs.into_par_iter().with_max_len(OBJECTS_PER_TASK);
        runs.map(|run| apart.run(run)).collect::<Option<Vec<Done>>>()
    };
    let (ends, others) = rayon::join(write_end, write_others);
    let (head, end) = ends?;
    let mut done = Done {
        replacements: head.into_iter().collect(),
        ..Done::default()
    };
    for part in others?.into_iter().chain([end]) {
        done.replacements.extend(part.replacements);
        done.locations.extend(part.locations);
    }
    Some(done)
}

/// The whole list's style, from the parts of it that decide that.
fn style(job: &WriteJob, cut: &Items, syntax: Syntax) -> Option<Style> {
    let parse = |text: &str| yaml::parse_with(text, syntax, Detail::Spans).ok();
    let shows_indent = |item: &&str| {
        let alone = cut.alone(item);
        syntax == Syntax::Json || parse(&alone).is_some_and(|parsed| Style::shows_indent(&alone, &parsed.spans.root))
    };
    let mut items = cut.ranges.iter().map(|range| &job.body[range.clone()]);
    let first = items.next()?;
    let telling = if shows_indent(&first) {
        None
    } else {
        items.find(shows_indent)
    };
    let sample = cut.with(job.body, &[first, telling.unwrap_or_default()].concat());
    let style = yaml::style_of(&sample, &parse(&sample)?, job.newline);
    Some(Style {
        newline: line_break(job.body).unwrap_or(job.newline),
        ..style
    })
}

/// Most items are a run of their own. But what is removed, or added before an item, changes the text after the item
/// above it, and a run must keep an item to stay a list.
fn runs(slots: &[Slot], results: &Results) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::with_capacity(slots.len());
    let mut has_kept_item = false;
    for (index, slot) in slots.iter().enumerate() {
        let is_removed = slot.has_object(&|id| results.history(id).current.is_none());
        let joins = is_removed || !has_kept_item || slot.has_object(&|id| results.adds_before(id));
        match runs.last_mut() {
            Some(run) if joins => run.end = index + 1,
            _ => runs.push(index..index + 1),
        }
        has_kept_item |= !is_removed;
    }
    runs
}

/// The position of the item at `items[n]`.
fn position(path: &Path) -> Option<usize> {
    if let [_, Step::Index(index)] = path.0[..] {
        Some(index)
    } else {
        None
    }
}

impl Apart<'_> {
    /// The text that the run's new text replaces. JSON items take their indentation and last comma along.
    fn surroundings(&self, run: Range<usize>) -> Range<usize> {
        let span = self.cut.span_of(run);
        if self.syntax == Syntax::Json {
            lines_of(self.job.body, span)
        } else {
            span
        }
    }

    fn run(&self, run: Range<usize>) -> Option<Done> {
        let job = self.job;
        let cut = self.cut;
        let span = cut.span_of(run.clone());
        let alone = cut.alone(&job.body[span.clone()]);
        let parsed = yaml::parse_with(&alone, self.syntax, Detail::Spans).ok()?;
        let shift = span.start.cast_signed() - cut.opening.len().cast_signed();
        let lines = |position: usize| {
            let item = &cut.ranges[run.start + position];
            let item = trimmed(&alone, &shifted(item, -shift), &parsed.spans.comments);
            lines_of(job.body, shifted(&item, shift))
        };

        let slots = &self.slots[run.clone()];
        let mut done = Done::default();
        for (position, slot) in slots.iter().enumerate() {
            if let Slot::Object(id) = slot {
                let path = Path::from("items").index(position);
                job.locate_findings(
                    *id,
                    &ObjectSpot {
                        parsed: &parsed,
                        path: &path,
                        lines: lines(position),
                        shift,
                    },
                    &mut done,
                );
            }
        }
        if !slots.iter().any(|slot| slot.has_object(&|id| job.results.touches(id))) {
            return Some(done);
        }

        let assembly = assemble(json!({"items": []}), slots, job.results);
        let (written, new_cut) = self.rewrite(&alone, &parsed, &assembly.list, &assembly.moves)?;
        let items = written.text.strip_prefix(&cut.opening)?.strip_suffix(cut.closing)?;
        // What follows the run must follow the new items as it followed the old.
        let is_whole = new_cut.span().end == cut.opening.len() + items.len();
        if !is_whole || items.ends_with('\n') != job.body[span.clone()].ends_with('\n') {
            return None;
        }
        let replaced = self.surroundings(run.clone());
        let before = &job.body[replaced.start..span.start];
        let after = &job.body[span.end..replaced.end];
        let text = SharedText::from([before, items, after].concat());

        let new_shift = before.len().cast_signed() - cut.opening.len().cast_signed();
        let new_lines = LineIndex::new(&text);
        let mut changes = Vec::with_capacity(assembly.changed.len());
        // Where the last item ended is where a removed one would have started.
        let mut end_of_last = 0;
        for Changed { id, was, now } in &assembly.changed {
            let now = match now {
                Some(now) => {
                    let item = trimmed(&written.text, new_cut.ranges.get(position(now)?)?, &written.comments);
                    lines_of(&text, shifted(&item, new_shift))
                }
                None => end_of_last..end_of_last,
            };
            end_of_last = now.end;
            let found = ObjectSpot {
                parsed: &parsed,
                path: was,
                lines: lines(position(was)?),
                shift,
            };
            changes.extend(job.change(*id, &found, text.part(now.clone()), new_lines.line(now.start).0));
        }
        done.replacements.push(Replacement {
            edit: job.edit(replaced, text),
            changes,
        });
        Some(done)
    }

    /// A list that holds some of the items, changed to mean `new`. Its dashes stay in their column.
    fn rewrite(&self, text: &str, parsed: &Parsed, new: &Value, moves: &Moves) -> Option<(Rewritten, Items)> {
        let written = yaml::rewrite(text, parsed, new, moves, &self.style).filter(|written| !written.reprinted)?;
        let cut = Items::cut(&written.text, self.syntax)?;
        let has_every_item = cut.ranges.len() == new["items"].as_array()?.len();
        let is_aligned = indentation(&written.text[cut.span()]) == indentation(&self.job.body[self.cut.span()]);
        (has_every_item && is_aligned).then_some((written, cut))
    }

    /// Writes what stands around the items, in a list that holds only the last run, as that now is.
    /// `replacements` has that run's, if any, and gets the one for all from there on. Returns the one for the head.
    fn shell(&self, shell: &mut Value, last: Range<usize>, replacements: &mut Vec<Replacement>) -> Option<Replacement> {
        let job = self.job;
        let head = &job.body[..self.surroundings(0..1).start];
        let last = self.surroundings(last);
        let unchanged = job.edit(last.clone(), job.body.part(last.clone()));
        let Replacement { edit, changes } = replacements.pop().unwrap_or(Replacement {
            edit: unchanged,
            changes: Vec::new(),
        });

        let text = [head, &edit.text, &job.body[last.end..]].concat();
        let parsed = yaml::parse_with(&text, self.syntax, Detail::Spans).ok()?;
        let old_items = Items::cut(&text, self.syntax)?.span();
        *shell.get_mut("items")? = parsed.value["items"].clone();
        let rewritten = self.rewrite(&text, &parsed, shell, &Moves::default());
        *shell.get_mut("items")? = json!([]);
        let (written, new_cut) = rewritten?;

        let head_end = (new_cut.span().start + head.len()).checked_sub(old_items.start)?;
        let run = text.get(head.len()..trimmed(&text, &old_items, &parsed.spans.comments).end)?;
        if !written.text.get(head_end..)?.starts_with(run) {
            return None;
        }
        let written = SharedText::from(written.text);
        let new_head = job.edit(0..head.len(), written.part(0..head_end));
        let new_tail = job.edit(last.start..job.body.len(), written.part(head_end..written.len()));
        replacements.push(Replacement {
            edit: new_tail,
            changes,
        });
        Some(Replacement {
            edit: new_head,
            changes: Vec::new(),
        })
    }
}

fn shifted(range: &Range<usize>, shift: isize) -> Range<usize> {
    range.start.saturating_add_signed(shift)..range.end.saturating_add_signed(shift)
}
