//! The value of a plain document, or only some of its fields. The rest is checked all the same.

use std::ops::Range;

use serde_json::{Map, Value};

use super::parsed::Syntax;
use super::plain;
use super::sink::{Scalar, Sink};

/// The fields of a value that are to be built.
pub enum WantedFields {
    All,
    /// Of a map, these keys. Of a list, these keys of each item.
    Keys(&'static [(&'static str, WantedFields)]),
}

/// None if the document is not plain, and so has to be parsed.
pub fn skim(text: &str, syntax: Syntax, wanted: &'static WantedFields) -> Option<Value> {
    Some(plain::scan(text, syntax, Builder::new(wanted))?.finish())
}

struct Collection {
    is_list: bool,
    wanted: &'static WantedFields,
    /// Where its values start among the builder's.
    first: usize,
}

pub struct Builder {
    /// What is wanted of the value that comes next.
    next: Option<&'static WantedFields>,
    open: Vec<Collection>,
    /// How many collections are open inside an unwanted field.
    unwanted_depth: usize,
    /// Those of the collections now open, so that each is allocated once and at its final size.
    keys: Vec<String>,
    values: Vec<Value>,
}

impl Builder {
    pub fn new(wanted: &'static WantedFields) -> Self {
        Self {
            next: Some(wanted),
            open: Vec::with_capacity(16),
            unwanted_depth: 0,
            keys: Vec::with_capacity(32),
            values: Vec::with_capacity(32),
        }
    }

    pub fn finish(mut self) -> Value {
        self.values.pop().unwrap_or_default()
    }
}

impl<'t> Sink<'t> for Builder {
    #[inline]
    fn open(&mut self, is_list: bool, _flow: bool, _span: Range<usize>) -> Option<()> {
        match self.next {
            Some(wanted) => self.open.push(Collection {
                is_list,
                wanted,
                first: self.values.len(),
            }),
            None => self.unwanted_depth += 1,
        }
        Some(())
    }

    #[inline(always)]
    fn key(&mut self, key: Scalar<'t>) -> Option<()> {
        if self.unwanted_depth > 0 {
            return Some(());
        }
        self.next = match self.open.last()?.wanted {
            WantedFields::All => Some(&WantedFields::All),
            WantedFields::Keys(keys) => keys
                .iter()
                .find(|(name, _)| *name == key.content)
                .map(|(_, wanted)| wanted),
        };
        if self.next.is_some() {
            self.keys.push(key.content.into_owned());
        }
        Some(())
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar<'t>) -> Option<()> {
        if self.next.is_some() {
            self.values.push(plain::value_of(scalar));
        }
        Some(())
    }

    #[inline]
    fn close(&mut self) -> Option<()> {
        if self.unwanted_depth > 0 {
            self.unwanted_depth -= 1;
            return Some(());
        }
        let Collection { is_list, first, .. } = self.open.pop()?;
        let values = self.values.drain(first..);
        let collection = if is_list {
            Value::Array(values.collect())
        } else {
            let keys = self.keys.drain(self.keys.len().checked_sub(values.len())?..);
            let mut map = Map::with_capacity(values.len());
            for (key, value) in keys.zip(values) {
                map.insert(key, value);
            }
            Value::Object(map)
        };
        self.values.push(collection);
        // In a list no key comes to say what is wanted of the next item.
        self.next = self.open.last().map(|outer| outer.wanted);
        Some(())
    }
}
