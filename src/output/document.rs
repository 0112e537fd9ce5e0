//! Rewrites one document, and notes where its objects and findings stand.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::Results;
use crate::input::{Document, File, Slot};
use crate::model::secret::holds_secret;
use crate::model::{Finding, Id, Location, Moves, Path, code, package_path};
use crate::report::{Change, krm};
use crate::yaml::text::{count_lines, is_blank};
use crate::yaml::{self, Detail, Locator, Node, Parsed, Syntax, Written};

pub struct Job<'a> {
    pub file: &'a File,
    pub document: &'a Document,
    pub results: &'a Results<'a>,
    /// For each object, the findings that still need a line: their indexes and fields.
    pub unlocated: &'a HashMap<Id, Vec<(usize, &'a Path)>>,
    pub krm_results: &'a [Value],
    pub newline: &'static str,
}

#[derive(Default)]
pub struct Rewritten {
    /// Replaces the document and its `---` line.
    pub text: Option<String>,
    /// Their new lines count from the start of `text`.
    pub changes: Vec<Change>,
    pub locations: Vec<(usize, Location)>,
    pub warning: Option<Finding>,
}

/// A job whose document has been parsed again, this time with spans.
struct Opened<'a> {
    job: &'a Job<'a>,
    body: &'a str,
    /// The same with the usual line breaks only.
    lines: Cow<'a, str>,
    parsed: Parsed,
    locator: Locator<'a>,
    /// What Helm's `# Source:` line names.
    source: Option<&'a str>,
    out: Rewritten,
}

/// An object of a list, with its paths in the list as read and as written.
struct Item {
    id: Id,
    was: Path,
    now: Option<Path>,
}

impl Job<'_> {
    pub fn run(&self) -> Result<Rewritten, Finding> {
        if let Slot::LooseFile(id) = self.document.slot {
            return Ok(super::loose::rewrite(self, id));
        }
        let (mut is_touched, mut has_findings) = (false, false);
        self.document.slot.each_object(&Path::default(), &mut |id, _| {
            is_touched |= self.results.touches(id);
            has_findings |= self.unlocated.contains_key(&id);
        });
        let results = self.document.slot.resource_list().and_then(|list| krm::merged(list, self.krm_results));
        if !is_touched && !has_findings && results.is_none() {
            return Ok(Rewritten::default());
        }

        let body = self.file.body(self.document);
        let locator = Locator::new(&self.file.name, body, self.document.piece.line);
        let parsed = yaml::parse_with(body, self.document.piece.syntax, Detail::Spans)
            .map_err(|error| locator.refusal(error))?;
        let mut header = body.lines().take_while(|line| is_blank(line) || line.starts_with('#'));
        let source = header.find_map(|line| line.strip_prefix("# Source: "));
        let lines = yaml::with_usual_breaks(body, parsed.syntax);
        let mut opened = Opened { job: self, body, lines, parsed, locator, source, out: Rewritten::default() };
        self.document.slot.each_object(&Path::default(), &mut |id, path| opened.locate_findings(id, path));
        match &self.document.slot {
            Slot::Object(id) if is_touched => opened.write_objects(*id)?,
            list if is_touched || results.is_some() => opened.write_list(list, results)?,
            _ => {}
        }
        Ok(opened.out)
    }
}

/// The lines of the object at `path`, without any neighbour that shares them.
fn extent(text: &str, root: &Node, path: &Path) -> Range<usize> {
    let entry = path.0.split_last().and_then(|(last, parent)| root.descendant(parent)?.child(last));
    let Some(entry) = entry else { return 0..text.len() };
    let indented = text[..entry.start].trim_end_matches([' ', '\t']);
    let rest = text[entry.value.end..].trim_start_matches([' ', '\t', ',']);
    let ends_line = rest.starts_with(['\r', '\n', '#']);
    let end = if ends_line { yaml::text::next_line(text, entry.value.end) } else { entry.value.end };
    (if indented.ends_with('\n') { indented.len() } else { entry.start })..end
}

impl Opened<'_> {
    fn lead(&self) -> &str {
        &self.job.file.text[self.job.document.piece.start..self.job.document.piece.body.start]
    }

    /// The file that a host says the object came from.
    fn template(&self, id: Id) -> Option<String> {
        let history = &self.job.results.histories[id.0];
        let object = history.original.as_ref().or(history.current.as_ref())?;
        package_path(object.value())
            .or(object.annotation("postrenderer.helm.sh/postrender-filename"))
            .or(self.source.filter(|_| history.beside.is_none()))
            .map(|path| path.trim().to_owned())
    }

    fn locate_findings(&mut self, object: Id, path: &Path) {
        let root = &self.parsed.spans.root;
        let has_secret = LazyCell::new(|| holds_secret(path.get(&self.parsed.value)));
        for id in self.job.results.with_additions(object) {
            for (index, field) in self.job.unlocated.get(&id).into_iter().flatten() {
                // An added object has no text yet, so its findings point at its neighbour.
                let field = if id == object { path.join(&field.0) } else { path.clone() };
                let is_shown = id == object && !*has_secret;
                let location =
                    self.locator.locate(root.locate(&field), is_shown.then(|| extent(&self.lines, root, path)));
                self.out.locations.push((*index, Location { template: self.template(id), ..location }));
            }
        }
    }

    fn unwritable(&self) -> Finding {
        let message = "the changed document does not read back as intended, so nothing was written";
        let help =
            "check that no overlay nests deeper than 256 or makes a key of over 1024 characters; else report a bug";
        Finding::new(code::UNWRITABLE, message).help(help).located(self.locator.locate(0..0, None))
    }

    fn rewrite(&mut self, new: &Value, moves: &Moves, detail: Detail) -> Result<Written, Finding> {
        let written = yaml::rewrite(self.body, &self.parsed, new, moves, self.job.newline, detail);
        let written = written.ok_or_else(|| self.unwritable())?;
        if written.reprinted {
            let message =
                "this document could not be edited in place and was printed afresh, with its comments at the top";
            let finding = Finding::new(code::DOCUMENT_REPRINTED, message).help("its data is right; review its layout");
            self.out.warning = Some(finding.located(self.locator.locate(0..0, None)));
        }
        Ok(written)
    }

    fn change(&self, id: Id, was: Range<usize>, after: &str, new_line: usize) -> Option<Change> {
        let history = &self.job.results.histories[id.0];
        let before = if history.original.is_some() { &self.body[was.clone()] } else { "" };
        let location = Location { template: self.template(id), column: 0, ..self.locator.locate(was, None) };
        Change::new(history, location, before, after, new_line)
    }

    /// A document that is one object, with the documents added around it.
    fn write_objects(&mut self, own: Id) -> Result<(), Finding> {
        let (job, newline) = (self.job, self.job.newline);
        let is_json_sequence = self.lead().is_empty() && yaml::json::is_json(self.body) && job.is_all_json();
        let added_syntax = if is_json_sequence { self.parsed.syntax } else { Syntax::Yaml };
        let mut text = String::new();
        let mut line = 0;
        for id in job.results.with_additions(own) {
            let history = &job.results.histories[id.0];
            let mut body = match &history.current {
                Some(object) if id != own => {
                    yaml::print_like(object.value(), self.body, &self.parsed, added_syntax, newline)
                        .ok_or_else(|| self.unwritable())?
                }
                Some(object) if history.has_changed() => {
                    self.rewrite(object.value(), &history.moves, Detail::Comments)?.text
                }
                Some(_) => self.body.to_owned(),
                None if id == own => self.comments_only(),
                None => continue,
            };
            let start = text.len();
            let needs_separator = !is_json_sequence && (!text.is_empty() || !self.lead().is_empty());
            if needs_separator && id == own && self.parsed.syntax == Syntax::Json {
                body = yaml::json::as_yaml(&body);
            }
            if !body.is_empty() || self.lead().contains('#') {
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push_str(newline);
                }
                match self.lead() {
                    lead if id == own && lead.starts_with("---") => text.push_str(lead),
                    _ if needs_separator => text.extend(["---", newline]),
                    _ => {}
                }
            }
            line += count_lines(&text[start..]);
            self.out.changes.extend(self.change(id, 0..self.body.len(), &body, line));
            line += count_lines(&body);
            text.push_str(&body);
        }
        self.out.text = Some(text);
        Ok(())
    }

    /// What is left of a removed object.
    fn comments_only(&self) -> String {
        self.parsed.spans.comments.iter().flat_map(|comment| [&self.body[comment.clone()], self.job.newline]).collect()
    }

    fn write_list(&mut self, list: &Slot, results: Option<Value>) -> Result<(), Finding> {
        let (mut moves, mut items) = (Moves::default(), Vec::new());
        let mut new = self.job.assemble(list, &Path::default(), &Path::default(), &mut moves, &mut items);
        if let (Some(results), Some(fields)) = (results, new.as_object_mut()) {
            fields.insert("results".to_owned(), results);
        }
        let written = self.rewrite(&new, &moves, Detail::Spans)?;
        let new_lines = Locator::new("", &written.text, count_lines(self.lead()));
        let lines = yaml::with_usual_breaks(&written.text, self.parsed.syntax);
        let mut new_line = 0;
        for Item { id, was, now } in items {
            let now = now.map(|path| extent(&lines, &written.root, &path));
            new_line = now.as_ref().map_or(new_line, |now| new_lines.line(now.start));
            let after = now.map_or("", |now| &written.text[now]);
            self.out.changes.extend(self.change(
                id,
                extent(&self.lines, &self.parsed.spans.root, &was),
                after,
                new_line,
            ));
        }
        self.out.text = Some([self.lead(), &written.text].concat());
        Ok(())
    }
}

impl Job<'_> {
    /// Whether the file is JSON values with no `---` between them, as a new value must then be too.
    fn is_all_json(&self) -> bool {
        self.document.piece.in_json_sequence || self.file.documents.len() == 1
    }

    /// The new value of a list. Every item gets a hint, as the pairing with the old items is known exactly.
    fn assemble(&self, slot: &Slot, was: &Path, now: &Path, moves: &mut Moves, changed: &mut Vec<Item>) -> Value {
        let (mut list, slots) = match slot {
            Slot::List { shell, items } => (shell.clone(), items),
            Slot::Other(value) => return value.clone(),
            Slot::Object(_) | Slot::LooseFile(_) => return Value::Null,
        };
        let mut items = Vec::with_capacity(slots.len());
        for (index, slot) in slots.iter().enumerate() {
            let was = was.at("items").index(index);
            let Slot::Object(own) = slot else {
                let now = now.at("items").index(items.len());
                items.push(self.assemble(slot, &was, &now, moves, changed));
                moves.insert(now, was);
                continue;
            };
            for id in self.results.with_additions(*own) {
                let history = &self.results.histories[id.0];
                let now = history.current.as_ref().map(|_| now.at("items").index(items.len()));
                items.extend(history.current.iter().map(|object| object.value().clone()));
                if let Some(now) = &now {
                    history.moves.iter().for_each(|(to, from)| moves.insert(now.join(&to.0), was.join(&from.0)));
                    moves.insert(now.clone(), if id == *own { was.clone() } else { Path::default() });
                }
                if history.has_changed() {
                    changed.push(Item { id, was: was.clone(), now });
                }
            }
        }
        if let Some(slot) = list.get_mut("items").filter(|slot| slot.is_array()) {
            *slot = Value::Array(items);
        }
        list
    }
}
