//! What has happened to one object in a run.

use std::sync::OnceLock;

use super::Moves;
use crate::model::{Id, Object};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Before,
    After,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// None for an added object.
    pub original: Option<Object>,
    /// None for a removed object. It is set by `set_current`.
    pub current: Option<Object>,
    pub moves: Moves,
    /// Each overlay that changed the object, and why.
    pub reasons: Vec<(&'static str, String)>,
    /// The object that an added one is written next to.
    pub beside: Option<(Id, Side)>,
    /// A later fix may undo an earlier one. That takes the original's text to tell, so it waits until someone asks.
    differs: OnceLock<bool>,
}

impl History {
    pub fn untouched(object: Option<Object>) -> Self {
        Self {
            original: object.clone(),
            current: object,
            differs: false.into(),
            ..Self::default()
        }
    }

    /// An object that is written next to another.
    pub fn added(object: Object, beside: (Id, Side), reasons: Vec<(&'static str, String)>) -> Self {
        Self {
            current: Some(object),
            beside: Some(beside),
            reasons,
            differs: true.into(),
            ..Self::default()
        }
    }

    /// As if no overlay had run.
    pub fn reverted(&self) -> Self {
        Self::untouched(self.original.clone())
    }

    pub fn has_changed(&self) -> bool {
        let compare = || match (&self.original, &self.current) {
            (Some(original), Some(current)) => !original.reads_as(current.value()),
            (original, current) => original.is_some() != current.is_some(),
        };
        !self.reasons.is_empty() && *self.differs.get_or_init(compare)
    }

    pub(super) fn forget_unchanged_value(&mut self) {
        if let Some(object) = self
            .original
            .as_ref()
            .filter(|object| self.reasons.is_empty() && object.body.holds_value())
        {
            *self = Self::untouched(Some(object.unread()));
        }
    }

    /// For an object that may well be as it was read.
    pub fn set_current(&mut self, object: Option<Object>) {
        self.differs = OnceLock::new();
        self.current = object;
    }

    /// For an object that is known to differ from the current one.
    pub(super) fn change_to(&mut self, object: Option<Object>) {
        if self.differs.get() != Some(&false) {
            return self.set_current(object);
        }
        self.differs = true.into();
        self.current = object;
        // Only the writer needs it from here on, and that reads the text.
        if let Some(original) = self.original.as_mut().filter(|original| original.body.holds_value()) {
            *original = original.unread();
        }
    }
}
