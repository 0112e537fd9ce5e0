//! The documents that an overlay file runs on.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::engine::Side;
use crate::model::{Object, ObjectName};

#[derive(Clone, Copy)]
pub enum DocumentOrigin<'a> {
    Input(&'a Object),
    Beside(&'a Object, Side),
    /// Added at the end of the stream.
    Last,
}

pub struct YttDocument<'a> {
    /// Borrowed until an overlay touches it.
    pub value: Cow<'a, Value>,
    pub origin: DocumentOrigin<'a>,
    /// Counts as a match, but stays as it is.
    pub is_protected: bool,
}

impl<'a> YttDocument<'a> {
    pub fn added(value: Value, origin: DocumentOrigin<'a>) -> Self {
        Self {
            value: Cow::Owned(value),
            origin,
            is_protected: false,
        }
    }

    pub fn next_to(&self, side: Side) -> DocumentOrigin<'a> {
        if let DocumentOrigin::Input(object) = self.origin {
            DocumentOrigin::Beside(object, side)
        } else {
            self.origin
        }
    }
}

/// The documents in order, indexed by name, since a file may have an overlay for each of thousands.
/// A slot holds one document and those inserted beside it, so that no edit shifts the others.
#[derive(Default)]
pub struct Slots<'a> {
    slots: Vec<Vec<YttDocument<'a>>>,
    /// The slots that have, or once had, a document of this name.
    by_name: HashMap<String, BTreeSet<usize>>,
}

impl<'a> Slots<'a> {
    pub fn new(documents: Vec<YttDocument<'a>>) -> Self {
        let mut slots = Self::default();
        documents.into_iter().for_each(|document| slots.push(document));
        slots
    }

    pub fn into_documents(self) -> Vec<YttDocument<'a>> {
        self.slots.into_iter().flatten().collect()
    }

    /// In order: the slots that may hold a document of this name, or with no name all of them.
    pub fn candidates(&self, name: Option<&str>) -> Vec<usize> {
        match name {
            Some(name) => self.by_name.get(name).into_iter().flatten().copied().collect(),
            None => (0..self.slots.len()).collect(),
        }
    }

    pub fn get(&self, slot: usize) -> &[YttDocument<'a>] {
        &self.slots[slot]
    }

    pub fn take(&mut self, slot: usize) -> Vec<YttDocument<'a>> {
        std::mem::take(&mut self.slots[slot])
    }

    /// Adds a document at the end of a slot.
    pub fn put(&mut self, slot: usize, document: YttDocument<'a>) {
        self.by_name
            .entry(ObjectName::of(&document.value).name)
            .or_default()
            .insert(slot);
        self.slots[slot].push(document);
    }

    /// Adds a document after all the others.
    pub fn push(&mut self, document: YttDocument<'a>) {
        self.slots.push(Vec::with_capacity(1));
        self.put(self.slots.len() - 1, document);
    }
}
