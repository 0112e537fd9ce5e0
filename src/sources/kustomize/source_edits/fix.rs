//! What a fix of the built object means for the object as it stands earlier in the build.

use std::cell::OnceCell;

use serde_json::Value;

use super::relocation::Relocation;
use super::settle::States;
use crate::config::Config;
use crate::model::{Purpose, same};
use crate::sources::pipe::{self, PipedChange, is_migration};

pub struct BuiltFix<'a> {
    pub change: &'a PipedChange,
    pub relocation: Relocation,
    built: &'a Value,
    /// The built object after the migrations alone, and the moves that the other overlays make.
    migrated: OnceCell<Option<(Value, Relocation)>>,
    config: &'a Config,
}

/// The fix as it applies to one state of the object.
pub struct Stage<'a> {
    fix: &'a BuiltFix<'a>,
    pub relocation: Relocation,
    /// That state and the built one, both in the shape that the fix gives. None if they are the same.
    shaped: Option<(Value, Value)>,
}

impl<'a> BuiltFix<'a> {
    pub fn new(built: &'a Value, change: &'a PipedChange, config: &'a Config) -> Self {
        let relocation = Relocation::new(&change.moves, built, &change.after);
        Self {
            change,
            relocation,
            built,
            migrated: OnceCell::new(),
            config,
        }
    }

    pub fn at(&self, state: &Value) -> Stage<'_> {
        if same(state, self.built) || self.change.after.is_null() {
            return Stage {
                fix: self,
                relocation: self.relocation.clone(),
                shaped: None,
            };
        }
        // A migration needs no other object, so it can be run on this state, with the fields that later steps drop.
        if let Some((built, later)) = self.migrated.get_or_init(|| self.split())
            && let Some((old, own)) = self.migrate(state, Purpose::Manifest)
        {
            let shaped = Some((later.apply(&old), later.apply(built)));
            return Stage {
                fix: self,
                relocation: own.with(later, |_| true),
                shaped,
            };
        }
        self.as_built_at(state)
    }

    /// Every default that the built object gains counts as due here, whichever step called for it.
    pub fn as_built_at(&self, state: &Value) -> Stage<'_> {
        let shaped = Some((self.relocation.apply(state), self.relocation.apply(self.built)));
        Stage {
            fix: self,
            relocation: self.relocation.clone(),
            shaped,
        }
    }

    fn split(&self) -> Option<(Value, Relocation)> {
        let (built, first) = self.migrate(self.built, Purpose::Manifest)?;
        Some((
            built,
            Relocation::default().with(&self.relocation, |from| !first.moves_from(from)),
        ))
    }

    /// None if the fix is no migration, or this object is not changed by it.
    fn migrate(&self, object: &Value, purpose: Purpose) -> Option<(Value, Relocation)> {
        if !self.change.reasons.iter().any(|(overlay, _)| is_migration(overlay)) {
            return None;
        }
        let objects = vec![(object.clone(), purpose)];
        let (histories, ..) = pipe::run(
            objects,
            self.config,
            self.config.namespace.as_deref(),
            |overlay| overlay.is_migration,
            &|_, _| false,
        );
        let history = histories.first().filter(|history| history.has_changed())?;
        let migrated = history.current.as_ref()?.value().clone();
        let relocation = Relocation::new(&history.moves, object, &migrated);
        Some((migrated, relocation))
    }
}

impl Stage<'_> {
    /// What the object must be at this point, where the new build so far has `new`.
    pub fn goal(&self, new: &Value) -> Value {
        let fixed = &self.fix.change.after;
        let Some((old, built)) = &self.shaped else {
            return fixed.clone();
        };
        let states = States {
            new: Some(new),
            old: Some(old),
            built: Some(built),
            fixed: Some(fixed),
        };
        let goal = states.settle().unwrap_or_default();
        // What a later step overwrites may still have the old shape. A placeholder may keep it from passing as a whole.
        let finished = [Purpose::Manifest, Purpose::Fragment]
            .into_iter()
            .find_map(|purpose| self.fix.migrate(&goal, purpose));
        finished.map_or(goal, |(finished, _)| finished)
    }
}
