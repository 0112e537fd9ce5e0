//! An object as one step of a build meets it.

use serde_json::Value;

use super::fix::BuiltFix;
use crate::model::{ObjectName, same};
use crate::sources::kustomize::build::{BuiltObject, ObjectRewrite};
use crate::sources::kustomize::document::{At, Author, SourceDocuments};
use crate::sources::pipe::FixReasons;

/// An object that a step touched in the old build.
pub struct TouchedObject<'a> {
    pub item: &'a BuiltObject,
    pub rewrite: &'a ObjectRewrite,
    /// What it is in the new build, before the step.
    pub now: &'a Value,
    /// None if the step need only keep finding it.
    pub fix: Option<&'a BuiltFix<'a>>,
    /// No patch of this kustomization touches it later.
    pub is_last: bool,
    pub reasons: FixReasons,
}

impl TouchedObject<'_> {
    pub fn author(&self) -> Author<'_> {
        Author {
            source: self.item.source,
            reasons: &self.reasons,
        }
    }

    pub fn is_unchanged(&self) -> bool {
        self.fix.is_none() && same(self.now, &self.rewrite.before)
    }
}

/// The reasons for an edit that only keeps up with an object.
pub fn following(item: &BuiltObject, fix: Option<&BuiltFix>, documents: &SourceDocuments) -> FixReasons {
    let name = ObjectName::of(documents.as_read(&At::root(item.source)));
    let reasons = fix
        .map_or(documents.reasons(item.source), |fix| &fix.change.reasons)
        .iter();
    reasons
        .map(|(overlay, _)| (*overlay, format!("follows {name}")))
        .collect()
}
