//! How a report shows the files that are new, and those that change and are no manifests.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Location, ObjectName, loose_file};
use crate::report::{Change, ChangeKind, diff};
use crate::sources::clusters::OtherFile;
use crate::sources::pipe::FixReasons;
use crate::yaml::split::split;

fn at_line(file: &str, line: usize) -> Location {
    Location {
        file: file.to_owned(),
        line,
        ..Location::default()
    }
}

/// One for each object of a new file.
pub fn changes_in(name: &str, text: &str, objects: &[(Arc<Value>, FixReasons)]) -> Vec<Change> {
    let pieces = split(text).into_iter().filter(|piece| !piece.body.is_empty());
    let changes = pieces.zip(objects).map(|(piece, (object, reasons))| {
        let diff = diff::shown("", &text[piece.body], piece.line, piece.line);
        Change::of_source(
            ObjectName::of(object),
            ChangeKind::Added,
            reasons.clone(),
            at_line(name, piece.line),
            diff,
        )
    });
    changes.collect()
}

/// Any line of values may hold a secret, so only those that change are shown.
pub fn changes_of_other((name, file): (&String, &OtherFile)) -> Vec<Change> {
    if !file.objects.is_empty() {
        return changes_in(name, &file.text, &file.objects);
    }
    let (action, old) = file
        .old
        .as_ref()
        .map_or((ChangeKind::Added, ""), |(old, _)| (ChangeKind::Changed, old));
    let line = 1 + old
        .lines()
        .zip(file.text.lines())
        .take_while(|(old, new)| old == new)
        .count();
    let object = ObjectName {
        kind: loose_file::KIND.name.to_owned(),
        name: name.clone(),
        ..ObjectName::default()
    };
    let diff = diff::shown_alone(old, &file.text, 1, 1);
    vec![Change::of_source(
        object,
        action,
        file.reasons.clone(),
        at_line(name, line),
        diff,
    )]
}
