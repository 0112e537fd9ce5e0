//! A document that is one object, with the documents added around it.

use super::edits::TextEdit;
use super::job::{Done, ObjectSpot, Replacement, WriteJob};
use crate::model::{Finding, Id, Path, SharedText};
use crate::yaml::text::count_lines;
use crate::yaml::{self, Parsed, Syntax};

pub fn write(job: &WriteJob, own: Id) -> Result<Done, Finding> {
    let parsed = job.parse()?;
    let found = ObjectSpot {
        parsed: &parsed,
        path: &Path::default(),
        lines: 0..job.body.len(),
        shift: 0,
    };
    let mut done = Done::default();
    job.locate_findings(own, &found, &mut done);
    if !job.results.touches(own) {
        return Ok(done);
    }

    let piece = &job.document.piece;
    let lead = &job.file.text[piece.start..piece.body.start];
    // Among JSON values with no `---` between them, a new value must have none either.
    let is_all_json = piece.in_json_sequence || job.file.documents.len() == 1;
    let is_json_sequence = lead.is_empty() && is_all_json && yaml::json::is_json(job.body);
    let added_syntax = if is_json_sequence { parsed.syntax } else { Syntax::Yaml };
    let mut text = String::new();
    let mut bodies = Vec::new();
    for id in job.results.with_additions(own) {
        let history = job.results.history(id);
        let mut body = match &history.current {
            Some(object) if id != own => {
                let printed = yaml::print_like(object.value(), job.body, &parsed, added_syntax, &job.style(&parsed));
                printed.ok_or_else(|| job.unwritable())?
            }
            Some(object) if history.has_changed() => job.rewrite(&parsed, object.value(), &history.moves, &mut done)?,
            Some(_) => job.body.to_string(),
            None if id == own => comments_only(job, &parsed),
            None => continue,
        };
        let needs_separator = !is_json_sequence && (!text.is_empty() || !lead.is_empty());
        if needs_separator && id == own && parsed.syntax == Syntax::Json {
            body = yaml::json::as_yaml(&body);
        }
        text.reserve(lead.len() + body.len());
        if !body.is_empty() || lead.contains('#') {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push_str(job.newline);
            }
            if id == own && lead.starts_with("---") {
                text.push_str(lead);
            } else if needs_separator {
                text.extend(["---", job.newline]);
            }
        }
        bodies.push((id, text.len()..text.len() + body.len()));
        text.push_str(&body);
    }

    let text = SharedText::from(text);
    let mut changes = Vec::with_capacity(bodies.len());
    let mut line = 0;
    let mut counted = 0;
    for (id, body) in bodies {
        line += count_lines(&text[counted..body.start]);
        counted = body.start;
        changes.extend(job.change(id, &found, text.part(body), line));
    }
    done.replacements = vec![Replacement {
        edit: TextEdit {
            range: piece.start..piece.body.end,
            text,
        },
        changes,
    }];
    Ok(done)
}

/// What is left of a removed object.
fn comments_only(job: &WriteJob, parsed: &Parsed) -> String {
    parsed
        .spans
        .comments
        .iter()
        .flat_map(|comment| [&job.body[comment.clone()], job.newline])
        .collect()
}
