//! How much the overlays may still do to the objects of each source.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::pipe::{FixReasons, is_migration};
use crate::config::Config;
use crate::engine::Task;
use crate::k8s::kinds::INGRESS;
use crate::overlay::{self, Registered};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allowed {
    Nothing,
    Migrations,
}

impl Allowed {
    /// The fixes among these that are no longer made.
    pub fn forbidden(self, reasons: &FixReasons) -> FixReasons {
        reasons
            .iter()
            .filter(|(name, _)| self == Self::Nothing || !is_migration(name))
            .cloned()
            .collect()
    }
}

pub struct Limits<Source> {
    allowed: BTreeMap<Source, Allowed>,
    /// Objects beside which an overlay may add nothing. Their own fixes go ahead.
    barred: BTreeSet<(Source, &'static str)>,
}

impl<Source> Default for Limits<Source> {
    fn default() -> Self {
        Self {
            allowed: BTreeMap::new(),
            barred: BTreeSet::new(),
        }
    }
}

impl<Source: Copy + Ord> Limits<Source> {
    pub fn bars(&self, source: Source, overlay: &Registered) -> bool {
        self.barred.contains(&(source, overlay.name))
            || self
                .allowed
                .get(&source)
                .is_some_and(|allowed| *allowed == Allowed::Nothing || !overlay.is_migration)
    }

    pub fn allows_more_than(&self, source: Source, allowed: Allowed) -> bool {
        self.allowed.get(&source).is_none_or(|before| allowed < *before)
    }

    pub fn allow(&mut self, source: Source, allowed: Allowed) {
        self.allowed.insert(source, allowed);
    }

    /// Returns whether any of the overlays was not barred before.
    pub fn bar(&mut self, source: Source, reasons: &FixReasons) -> bool {
        reasons
            .iter()
            .filter(|(name, _)| self.barred.insert((source, name)))
            .count()
            > 0
    }
}

/// Whether the configured overlays' results cannot run without one of these fixes.
pub fn completes_others(reasons: &FixReasons) -> bool {
    reasons
        .iter()
        .any(|(name, _)| overlay::named(name).is_some_and(|overlay| overlay.completes_others))
}

/// Whether one of these fixes must not be made without those that complete it.
pub fn needs_completion(reasons: &FixReasons, config: &Config) -> bool {
    let is_built_in = |name: &str| overlay::named(name).is_some_and(|overlay| !overlay.runs_user_edits);
    reasons
        .iter()
        .any(|(name, _)| config.plan.configured.contains(name) && is_built_in(name))
}

/// Whether the object works as well without these fixes, as an Ingress does with its class in the annotation.
pub fn is_optional(object: &Value, reasons: &FixReasons, config: &Config) -> bool {
    let mover = config.plan.tasks.get(&Task::MoveClasses);
    object["kind"] == INGRESS.name && reasons.iter().all(|(name, _)| Some(name) == mover)
}
