//! The work on one document: what it starts from, and what comes of it.

use std::cell::LazyCell;
use std::ops::Range;

use foldhash::HashMap;
use serde_json::Value;

use super::edits::TextEdit;
use super::results::Results;
use crate::engine::Moves;
use crate::input::{Document, File};
use crate::model::{Finding, Id, Location, Path, SharedText, code, field};
use crate::report::{Change, Versions};
use crate::secrets::fields::holds_secret;
use crate::yaml::text::{count_lines, is_blank};
use crate::yaml::{self, Detail, Locator, Parsed, Style};

/// For each object, the findings that still need a line: their indexes and fields.
pub type Unlocated<'a> = HashMap<Id, Vec<(usize, &'a Path)>>;

pub struct WriteJob<'a> {
    pub file: &'a File,
    pub document: &'a Document,
    /// The document's text, without its `---` line.
    pub body: &'a SharedText,
    pub locator: Locator<'a>,
    /// What Helm's `# Source:` line names.
    pub helm_source: Option<&'a str>,
    pub results: &'a Results<'a>,
    pub unlocated: &'a Unlocated<'a>,
    /// The file's line break.
    pub newline: &'static str,
}

pub struct Replacement {
    pub edit: TextEdit,
    /// Until [`WriteJob::with_lines`], their new lines count from the start of the edit's text.
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Done {
    /// In order.
    pub replacements: Vec<Replacement>,
    /// By the index of the finding.
    pub locations: Vec<(usize, Location)>,
    pub warning: Option<Finding>,
    /// How many more lines the document now has.
    pub added_lines: isize,
}

/// Where an object stands in a text that has been parsed with spans.
pub struct ObjectSpot<'a> {
    pub parsed: &'a Parsed,
    pub path: &'a Path,
    /// Its lines in the document.
    pub lines: Range<usize>,
    /// What turns an offset in the parsed text into one in the document.
    pub shift: isize,
}

pub fn helm_source(body: &str) -> Option<&str> {
    let mut header = body.lines().take_while(|line| is_blank(line) || line.starts_with('#'));
    header.find_map(|line| line.strip_prefix("# Source: "))
}

impl WriteJob<'_> {
    pub fn parse(&self) -> Result<Parsed, Finding> {
        yaml::parse_with(self.body, self.document.piece.syntax, Detail::Spans)
            .map_err(|error| self.locator.refusal(error))
    }

    /// `range` is in the document.
    pub fn edit(&self, range: Range<usize>, text: SharedText) -> TextEdit {
        let start = self.document.piece.body.start;
        TextEdit {
            range: start + range.start..start + range.end,
            text,
        }
    }

    /// Gives each change the line where its object would start if only this document of the file had changed.
    pub fn with_lines(&self, mut done: Done) -> Done {
        let (old, piece) = (&self.file.text, &self.document.piece);
        let mut counted = piece.start;
        let mut line = piece.line - count_lines(&old[counted..piece.body.start]);
        for Replacement { edit, changes } in &mut done.replacements {
            line += count_lines(&old[counted..edit.range.start]);
            changes.iter_mut().for_each(|change| change.new_line += line);
            let new_lines = count_lines(&edit.text);
            line += new_lines;
            done.added_lines += new_lines.cast_signed() - count_lines(&old[edit.range.clone()]).cast_signed();
            counted = edit.range.end;
        }
        done
    }

    /// The file that a host says the object came from.
    fn template(&self, id: Id, value: &Value) -> Option<String> {
        let history = self.results.history(id);
        let object = history.original.as_ref().or(history.current.as_ref())?;
        let helm_source = self.helm_source.filter(|_| history.beside.is_none());
        let value = if history.original.is_some() {
            value
        } else {
            object.value()
        };
        let post_rendered = || {
            field(
                field(field(value, "metadata")?, "annotations")?,
                "postrenderer.helm.sh/postrender-filename",
            )?
            .as_str()
        };
        object
            .package_path()
            .or_else(post_rendered)
            .or(helm_source)
            .map(|path| path.trim().to_owned())
    }

    pub fn locate_findings(&self, object: Id, found: &ObjectSpot, done: &mut Done) {
        let value = found.path.get(&found.parsed.value);
        let has_secret = LazyCell::new(|| holds_secret(value));
        for id in self.results.with_additions(object) {
            for (index, field) in self.unlocated.get(&id).into_iter().flatten() {
                // An added object has no text yet, so its findings point at its neighbour.
                let field = if id == object {
                    found.path.join(&field.0)
                } else {
                    found.path.clone()
                };
                let span = found.parsed.spans.root.locate(&field);
                let span = span.start.saturating_add_signed(found.shift)..span.end.saturating_add_signed(found.shift);
                let is_shown = id == object && !*has_secret;
                let location = self.locator.locate(span, is_shown.then(|| found.lines.clone()));
                done.locations.push((
                    *index,
                    Location {
                        template: self.template(id, value),
                        ..location
                    },
                ));
            }
        }
    }

    /// The change of the object that was `found`, or of one added beside it.
    pub fn change(&self, id: Id, found: &ObjectSpot, after: SharedText, new_line: usize) -> Option<Change> {
        let history = self.results.history(id);
        let value = found.path.get(&found.parsed.value);
        let before = if history.original.is_some() {
            self.body.part(found.lines.clone())
        } else {
            SharedText::default()
        };
        let start = found.lines.start;
        let location = Location {
            template: self.template(id, value),
            column: 0,
            ..self.locator.locate(start..start, None)
        };
        let versions = Versions {
            before: history.original.is_some().then_some(value),
            after: history.current.as_ref().map(|object| object.value()),
        };
        Change::new(history, &versions, location, (before, after), new_line)
    }

    /// The whole document changed to mean `new`.
    pub fn rewrite(&self, parsed: &Parsed, new: &Value, moves: &Moves, done: &mut Done) -> Result<String, Finding> {
        let written =
            yaml::rewrite(self.body, parsed, new, moves, &self.style(parsed)).ok_or_else(|| self.unwritable())?;
        if written.reprinted {
            let message =
                "this document could not be edited in place and was printed afresh, with its comments at the top";
            let finding = Finding::new(code::DOCUMENT_REPRINTED, message).help("its data is right; review its layout");
            done.warning = Some(finding.located(self.locator.locate(0..0, None)));
        }
        Ok(written.text)
    }

    pub fn style(&self, parsed: &Parsed) -> Style {
        yaml::style_of(self.body, parsed, self.newline)
    }

    pub fn unwritable(&self) -> Finding {
        let message = "the changed document does not read back as intended, so nothing was written";
        let help =
            "check that no overlay nests deeper than 256 or makes a key of over 1024 characters; else report a bug";
        Finding::new(code::UNWRITABLE, message)
            .help(help)
            .located(self.locator.locate(0..0, None))
    }
}
