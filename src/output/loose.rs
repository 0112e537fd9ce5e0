//! A loose file: its text is its object's, and its findings name keys of its INI section.

use super::document::{Job, Rewritten};
use crate::model::loose_file::TEXT;
use crate::model::{Fields, Id, Location, Step};
use crate::patch::ini::Ini;
use crate::report::Change;
use crate::yaml::Locator;

pub fn rewrite(job: &Job, id: Id) -> Rewritten {
    let (file, history) = (job.file, &job.results.histories[id.0]);
    let (locator, ini) = (Locator::new(&file.name, &file.text, 1), Ini::parse(&file.text));
    let mut out = Rewritten::default();
    for (index, field) in job.unlocated.get(&id).into_iter().flatten() {
        let span = if let [Step::Key(key)] = &field.0[..] { ini.span_of(key) } else { None };
        let location =
            span.map_or_else(|| locator.locate(0..0, None), |span| locator.locate(span, Some(0..file.text.len())));
        out.locations.push((*index, location));
    }
    if let Some(new) = history.current.as_ref().filter(|_| history.has_changed()).map(|object| object[TEXT].text()) {
        let location = Location { column: 0, ..locator.locate(0..0, None) };
        out.changes.extend(Change::new(history, location, &file.text, new, 0));
        out.text = Some(new.to_owned());
    }
    out
}
