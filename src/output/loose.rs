//! A loose file: its text is its object's, and its findings name keys of its INI section.

use super::job::{Done, Replacement, WriteJob};
use crate::model::loose_file::TEXT;
use crate::model::{Fields, Id, Location, SharedText, Step};
use crate::patch::ini::Ini;
use crate::report::{Change, Versions};

pub fn write(job: &WriteJob, id: Id) -> Done {
    let history = job.results.history(id);
    let whole = 0..job.body.len();
    let ini = Ini::parse(job.body);
    let mut done = Done::default();
    for (index, field) in job.unlocated.get(&id).into_iter().flatten() {
        let span = if let [Step::Key(key)] = &field.0[..] {
            ini.span_of(key)
        } else {
            None
        };
        let shown = span.is_some().then(|| whole.clone());
        done.locations
            .push((*index, job.locator.locate(span.unwrap_or_default(), shown)));
    }
    if let Some(object) = history.current.as_ref().filter(|_| history.has_changed()) {
        let text = SharedText::from(object[TEXT].text().to_owned());
        let location = Location {
            column: 0,
            ..job.locator.locate(0..0, None)
        };
        let versions = Versions {
            before: history.original.as_ref().map(|object| object.value()),
            after: Some(object.value()),
        };
        let change = Change::new(history, &versions, location, (job.body.clone(), text.clone()), 0);
        done.replacements.push(Replacement {
            edit: job.edit(whole, text),
            changes: change.into_iter().collect(),
        });
    }
    done
}
