//! Puts the objects back into their files.

mod document;
mod loose;
mod patch;

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::Value;

use crate::input::{Document, File};
use crate::model::{Finding, History, Id, Path, Side};
use crate::report::Change;
use crate::yaml::split::split;
use crate::yaml::text::{count_lines, is_blank, line_break};
use crate::yaml::{Syntax, json};
use document::{Job, Rewritten};
pub use patch::patch;

/// What the overlays left behind.
pub struct Results<'a> {
    histories: &'a [History],
    /// The added objects next to each object, in order.
    additions: HashMap<Id, Vec<(Side, Id)>>,
}

impl<'a> Results<'a> {
    pub fn new(histories: &'a [History]) -> Self {
        let mut additions = HashMap::<Id, Vec<_>>::new();
        for (id, history) in histories.iter().enumerate() {
            if let Some((neighbour, side)) = history.beside {
                additions.entry(neighbour).or_default().push((side, Id(id)));
            }
        }
        Self { histories, additions }
    }

    /// The object, with those added next to it or next to them.
    fn with_additions(&self, id: Id) -> Vec<Id> {
        let added = self.additions.get(&id).map_or(&[][..], Vec::as_slice);
        let on = |side: Side| {
            added.iter().filter(move |(other, _)| *other == side).flat_map(|(_, id)| self.with_additions(*id))
        };
        on(Side::Before).chain([id]).chain(on(Side::After)).collect()
    }

    fn touches(&self, id: Id) -> bool {
        self.histories[id.0].has_changed() || self.additions.contains_key(&id)
    }
}

pub struct Written {
    /// For each file, its new text if that differs.
    pub texts: Vec<Option<String>>,
    pub changes: Vec<Change>,
}

/// Rewrites what changed, and gives each finding its line. `krm_results` go into a ResourceList.
pub fn write(
    files: &[File],
    results: &Results,
    findings: &mut Vec<Finding>,
    krm_results: &[Value],
) -> Result<Written, Finding> {
    let mut unlocated = HashMap::<Id, Vec<(usize, &Path)>>::new();
    for (index, finding) in findings.iter().enumerate().filter(|(_, finding)| finding.location.is_none()) {
        let written_at = finding.written_at.as_ref().map(|(id, field)| (*id, field));
        if let Some((id, field)) = written_at.or(finding.id().map(|id| (id, &finding.field))) {
            unlocated.entry(id).or_default().push((index, field));
        }
    }
    let rewrite = |file: &File| -> Vec<Result<Rewritten, Finding>> {
        let newline = line_break(&file.text[..file.text.floor_char_boundary(1 << 16)]).unwrap_or("\n");
        let job = |document| Job { file, document, results, unlocated: &unlocated, krm_results, newline };
        file.documents.par_iter().map(|document| job(document).run()).collect()
    };
    let rewritten: Vec<_> = files.par_iter().map(rewrite).collect();

    let mut written = Written { texts: Vec::new(), changes: Vec::new() };
    for (file, documents) in files.iter().zip(rewritten) {
        let documents: Vec<Rewritten> = documents.into_iter().collect::<Result<_, _>>()?;
        let has_changed = documents.iter().any(|document| document.text.is_some());
        let as_read = |document: &Document| &file.text[document.piece.start..document.piece.body.end];
        let parts = file.documents.iter().zip(&documents);
        let length = parts.map(|(document, new)| new.text.as_deref().unwrap_or(as_read(document)).len()).sum();
        let (mut text, mut line) = (String::with_capacity(if has_changed { length } else { 0 }), 1);
        for (document, mut rewritten) in file.documents.iter().zip(documents) {
            rewritten.locations.into_iter().for_each(|(index, location)| findings[index].location = Some(location));
            findings.extend(rewritten.warning);
            rewritten.changes.iter_mut().for_each(|change| change.new_line += line);
            written.changes.extend(rewritten.changes);
            if has_changed {
                let part = rewritten.text.as_deref().unwrap_or(as_read(document));
                line += count_lines(part);
                text.push_str(part);
            }
        }
        written.texts.push(has_changed.then_some(text));
    }
    Ok(written)
}

/// Several files as one stream, which is YAML to kubectl even where a file was JSON.
pub fn concatenate<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let mut stream = String::new();
    for text in texts {
        for piece in split(text) {
            let (lead, body) = (&text[piece.start..piece.body.start], &text[piece.body]);
            let body = &if piece.syntax == Syntax::Json { json::as_yaml(body).into() } else { Cow::Borrowed(body) };
            if !is_blank(body) || lead.contains('#') {
                let lead = Some(lead.trim_end_matches('\u{feff}')).filter(|lead| lead.ends_with('\n'));
                stream.extend([lead.unwrap_or("---\n"), body, if body.ends_with('\n') { "" } else { "\n" }]);
            }
        }
    }
    stream
}
