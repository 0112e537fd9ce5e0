//! What a fix of the built object means for the object as it stands earlier in the build.

use std::cell::OnceCell;
use std::sync::Arc;

use serde_json::Value;

use super::relocation::Relocation;
use super::settle::States;
use crate::config::Config;
use crate::model::{Body, Purpose, same};
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::pipe::{self, PipedChange, is_migration};

pub struct BuiltFix<'a> {
    pub change: &'a PipedChange,
    pub relocation: Relocation,
    item: &'a BuiltObject,
    /// The built object after the migrations and then the moves of the other overlays, and those moves.
    migrated: OnceCell<Option<(Arc<Value>, Relocation)>>,
    config: &'a Config,
}

/// The fix as it applies to one state of the object.
pub struct Stage<'a> {
    fix: &'a BuiltFix<'a>,
    pub relocation: Relocation,
    /// That state and the built one, both in the shape that the fix gives. None if they are the same.
    shaped: Option<(Arc<Value>, Arc<Value>)>,
}

impl<'a> BuiltFix<'a> {
    pub fn new(item: &'a BuiltObject, change: &'a PipedChange, config: &'a Config) -> Self {
        let relocation = Relocation::new(&change.moves, &item.value, &change.after);
        Self {
            change,
            relocation,
            item,
            migrated: OnceCell::new(),
            config,
        }
    }

    pub fn at(&self, state: &Arc<Value>) -> Stage<'_> {
        if same(state, &self.item.value) || self.change.after.is_null() {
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
            return Stage {
                fix: self,
                relocation: own.with(later, |_| true),
                shaped: Some((later.shared(&old), built.clone())),
            };
        }
        self.as_built_at(state)
    }

    /// Every default that the built object gains counts as due here, whichever step called for it.
    pub fn as_built_at(&self, state: &Arc<Value>) -> Stage<'_> {
        let shaped = Some((self.relocation.shared(state), self.relocation.shared(&self.item.value)));
        Stage {
            fix: self,
            relocation: self.relocation.clone(),
            shaped,
        }
    }

    fn split(&self) -> Option<(Arc<Value>, Relocation)> {
        let (built, first) = self.migrate(&self.item.value, Purpose::Manifest)?;
        let later = Relocation::default().with(&self.relocation, |from| !first.moves_from(from));
        Some((later.shared(&built), later))
    }

    /// None if the fix is no migration, or this object is not changed by it.
    fn migrate(&self, object: &Arc<Value>, purpose: Purpose) -> Option<(Arc<Value>, Relocation)> {
        if !self.change.reasons.iter().any(|(overlay, _)| is_migration(overlay)) {
            return None;
        }
        let objects = vec![(
            Body::with_skip_comment(object.clone(), self.item.skip_comment.as_deref()),
            purpose,
        )];
        let (histories, ..) = pipe::run(
            objects,
            self.config,
            self.config.namespace.as_deref(),
            |overlay| overlay.is_migration,
            &|_, _| false,
        );
        let history = histories.first().filter(|history| history.has_changed())?;
        let migrated = history.current.as_ref()?.body.shared();
        let relocation = Relocation::new(&history.moves, object, &migrated);
        Some((migrated, relocation))
    }
}

impl Stage<'_> {
    /// What this state must become, if no step came before it.
    pub fn goal_of_source(&self, source: &Value) -> Arc<Value> {
        match self.shaped {
            Some(_) => self.goal(&self.relocation.apply(source)),
            None => self.fix.change.after.clone(),
        }
    }

    /// What the object must be at this point, where the new build so far has `new`.
    pub fn goal(&self, new: &Value) -> Arc<Value> {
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
        let goal = Arc::new(states.settle().unwrap_or_default());
        // What a later step overwrites may still have the old shape. A placeholder may keep it from passing as a whole.
        let finished = [Purpose::Manifest, Purpose::Fragment]
            .into_iter()
            .find_map(|purpose| self.fix.migrate(&goal, purpose));
        finished.map_or(goal, |(finished, _)| finished)
    }
}
