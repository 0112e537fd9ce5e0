//! Puts the objects back into their files.

mod edits;
mod job;
mod list;
mod loose;
mod new_file;
mod object;
mod patch;
mod results;
mod stream;

use rayon::prelude::*;
use serde_json::Value;

use crate::engine::History;
use crate::input::{Document, File, Origin, Slot};
use crate::model::{Finding, OBJECTS_PER_TASK};
use crate::report::{Change, krm};
use crate::yaml::Locator;
use crate::yaml::encoding::Encoding;
use crate::yaml::text::line_break;
pub use edits::Edits;
pub use job::helm_source;
use job::{Done, Replacement, Unlocated, WriteJob};
pub use new_file::new_file;
pub use patch::patch;
pub use results::Results;
pub use stream::concatenate;

/// The start of a file shows which line break it uses.
const SAMPLED_BYTES: usize = 64 << 10;

pub struct Written {
    /// For each file.
    pub edits: Vec<Edits>,
    pub changes: Vec<Change>,
}

/// Rewrites what changed, and gives each finding its line. `krm_results` makes the `results` of a ResourceList.
pub fn write(
    files: &[File],
    results: &Results,
    findings: &mut Vec<Finding>,
    krm_results: &(dyn Fn(&[Finding]) -> Vec<Value> + Sync),
) -> Result<Written, Finding> {
    let mut unlocated = Unlocated::default();
    for (index, finding) in findings
        .iter()
        .enumerate()
        .filter(|(_, finding)| finding.location.is_none())
    {
        let written_at = finding.written_at.as_ref().map(|(id, field)| (*id, field));
        if let Some((id, field)) = written_at.or(finding.id().map(|id| (id, &finding.field))) {
            unlocated.entry(id).or_default().push((index, field));
        }
    }
    let write_file = |file: &File| -> Vec<Result<Done, Finding>> {
        let newline = line_break(&file.text[..file.text.floor_char_boundary(SAMPLED_BYTES)]).unwrap_or("\n");
        let write_document = |document: &Document| {
            let krm_results = document
                .slot
                .resource_list()
                .and_then(|list| krm::merged(list, krm_results(findings)));
            let is_concerned = document
                .slot
                .has_object(&|id| results.touches(id) || unlocated.contains_key(&id));
            if !is_concerned && krm_results.is_none() {
                return None;
            }
            let body = &file.body(document);
            let locator = Locator::new(&file.name, body, document.piece.line);
            let helm_source = helm_source(body);
            let job = WriteJob {
                file,
                document,
                body,
                locator,
                helm_source,
                results,
                unlocated: &unlocated,
                newline,
            };
            let done = match &document.slot {
                Slot::Object(id) => object::write(&job, *id),
                Slot::List(list) => list::write(&job, list, krm_results),
                Slot::LooseFile(id) => Ok(loose::write(&job, *id)),
                Slot::Other(_) => return None,
            };
            Some(done.map(|done| job.with_lines(done)))
        };
        file.documents
            .par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .filter_map(write_document)
            .collect()
    };
    let done: Vec<_> = files.par_iter().map(write_file).collect();

    let mut written = Written {
        edits: Vec::with_capacity(files.len()),
        changes: Vec::new(),
    };
    for documents in done {
        let mut edits = Edits(Vec::with_capacity(documents.len()));
        written.changes.reserve(documents.len());
        let mut added_lines = 0;
        for done in documents {
            let done = done?;
            for (index, location) in done.locations {
                findings[index].location = Some(location);
            }
            findings.extend(done.warning);
            for Replacement { edit, changes } in done.replacements {
                edits.0.push(edit);
                for mut change in changes {
                    change.new_line = change.new_line.saturating_add_signed(added_lines);
                    written.changes.push(change);
                }
            }
            added_lines += done.added_lines;
        }
        written.edits.push(edits);
    }
    Ok(written)
}

/// Only gives each finding its line.
pub fn locate(files: &[File], histories: &[History], findings: &mut Vec<Finding>) -> Result<(), Finding> {
    let as_read: Vec<History> = histories.iter().map(History::reverted).collect();
    write(files, &Results::new(&as_read), findings, &|_| Vec::new()).map(drop)
}

impl Written {
    /// For a file that is no manifest, and so is not yet among the `files`.
    pub fn add_text(&mut self, files: &mut Vec<File>, name: String, (old, encoding): (&str, Encoding), new: String) {
        files.push(File {
            name,
            text: old.to_owned().into(),
            encoding,
            origin: Origin::ChartTemplate,
            joins_stream: false,
            documents: Vec::new(),
        });
        self.edits.push(Edits::whole(old.len(), new));
    }
}
