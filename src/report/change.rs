//! All that happened to one object.

use super::diff;
use super::mask::{Versions, masked_texts};
use crate::engine::History;
use crate::model::{Location, ObjectName, SharedText, loose_file};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Changed,
    Added,
    Removed,
}

impl ChangeKind {
    /// None if the object is as it was.
    pub fn of(history: &History) -> Option<Self> {
        let action = match (&history.original, &history.current) {
            (Some(_), Some(_)) => Self::Changed,
            (Some(_), None) => Self::Removed,
            (None, _) => Self::Added,
        };
        history.has_changed().then_some(action)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}

pub struct Change {
    pub object: ObjectName,
    pub action: ChangeKind,
    pub reasons: Vec<(&'static str, String)>,
    pub location: Location,
    pub new_line: usize,
    diff: Diff,
}

enum Diff {
    /// The texts to compare, with any secret masked.
    Between(SharedText, SharedText),
    Made(String),
}

impl Change {
    /// `texts` are those of the two versions.
    pub fn new(
        history: &History,
        versions: &Versions,
        location: Location,
        texts: (SharedText, SharedText),
        new_line: usize,
    ) -> Option<Self> {
        let action = ChangeKind::of(history)?;
        let (before, after) = masked_texts(versions).map_or(texts, |(before, after)| (before.into(), after.into()));
        let mut object = history.original.as_ref().or(history.current.as_ref())?.full_name();
        // A JSON patch is no object, and a kustomization need not say what it is.
        if object.kind.is_empty() {
            object.kind = loose_file::KIND.name.to_owned();
            object.name = location.file.clone();
        }
        Some(Self {
            object,
            action,
            reasons: history.reasons.clone(),
            location,
            new_line,
            diff: Diff::Between(before, after),
        })
    }

    /// For a change of text that is no manifest, such as a template.
    pub fn of_source(
        object: ObjectName,
        action: ChangeKind,
        reasons: Vec<(&'static str, String)>,
        location: Location,
        diff: String,
    ) -> Self {
        Self {
            object,
            action,
            reasons,
            new_line: location.line,
            location,
            diff: Diff::Made(diff),
        }
    }

    /// It is worked out here, as most runs show few diffs or none.
    pub fn diff(&self) -> String {
        match &self.diff {
            Diff::Between(before, after) => diff::shown(before, after, self.location.line, self.new_line),
            Diff::Made(diff) => diff.clone(),
        }
    }
}

/// Each overlay with its reason, on one line.
pub fn why(reasons: &[(&str, String)]) -> String {
    reasons
        .iter()
        .map(|(overlay, why)| format!("{overlay}: {why}"))
        .collect::<Vec<_>>()
        .join("; ")
}
