//! An object as one step of a build meets it.

use serde_json::Value;

use super::fix::Fix;
use crate::model::{ObjectName, same};
use crate::sources::kustomize::build::{Item, Rewrite};
use crate::sources::kustomize::document::{At, Author, Sheets};
use crate::sources::pipe::Reasons;

/// An object that a step touched in the old build.
pub struct Subject<'a> {
    pub item: &'a Item,
    pub rewrite: &'a Rewrite,
    /// What it is in the new build, before the step.
    pub now: &'a Value,
    /// None if the step need only keep finding it.
    pub fix: Option<&'a Fix<'a>>,
    /// No patch of this kustomization touches it later.
    pub is_last: bool,
    pub reasons: Reasons,
}

impl Subject<'_> {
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
pub fn following(item: &Item, fix: Option<&Fix>, sheets: &Sheets) -> Reasons {
    let name = ObjectName::of(sheets.as_read(&At::root(item.source)));
    let reasons = fix
        .map_or(sheets.reasons(item.source), |fix| &fix.change.reasons)
        .iter();
    reasons
        .map(|(overlay, _)| (*overlay, format!("follows {name}")))
        .collect()
}
