//! Writes a list as one document. That suits any layout, but takes one thread and many times the list's size.

use serde_json::Value;

use super::assemble::{Changed, assemble};
use super::extent::lines_at;
use crate::input::Slot;
use crate::model::{Finding, Path, SharedText};
use crate::output::job::{Done, ObjectSpot, Replacement, WriteJob};
use crate::yaml::text::LineIndex;
use crate::yaml::{self, Detail};

pub fn write(job: &WriteJob, shell: Value, items: &[Slot], has_new_results: bool) -> Result<Done, Finding> {
    let parsed = job.parse()?;
    let old_text = yaml::with_usual_breaks(job.body, parsed.syntax);
    let lines = |path: &Path| lines_at(&old_text, &parsed.spans.root, path);
    let mut done = Done::default();
    job.document.slot.each_object(&Path::default(), &mut |id, path| {
        job.locate_findings(
            id,
            &ObjectSpot {
                parsed: &parsed,
                path,
                lines: lines(path),
                shift: 0,
            },
            &mut done,
        );
    });
    if !has_new_results && !job.document.slot.has_object(&|id| job.results.touches(id)) {
        return Ok(done);
    }

    let assembly = assemble(shell, items, job.results);
    let text = SharedText::from(job.rewrite(&parsed, &assembly.list, &assembly.moves, &mut done)?);
    drop((assembly.list, assembly.moves));
    let new_root = yaml::parse_with(&text, parsed.syntax, Detail::Spans)
        .map_err(|_| job.unwritable())?
        .spans
        .root;
    let new_text = yaml::with_usual_breaks(&text, parsed.syntax);
    let new_lines = LineIndex::new(&text);
    let mut changes = Vec::new();
    let mut new_line = 0;
    for Changed { id, was, now } in &assembly.changed {
        let after = now.as_ref().map(|path| lines_at(&new_text, &new_root, path));
        new_line = after.as_ref().map_or(new_line, |after| new_lines.line(after.start).0);
        let found = ObjectSpot {
            parsed: &parsed,
            path: was,
            lines: lines(was),
            shift: 0,
        };
        changes.extend(job.change(*id, &found, text.part(after.unwrap_or_default()), new_line));
    }
    done.replacements.push(Replacement {
        edit: job.edit(0..job.body.len(), text.clone()),
        changes,
    });
    Ok(done)
}
