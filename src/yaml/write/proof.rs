//! Reads written text back, and compares it with what was meant.

use std::ops::Range;

use serde_json::{Map, Value, map};

use crate::model::{map_field, same};
use crate::yaml::read::parse::parse_with;
use crate::yaml::read::parsed::{Detail, Syntax};
use crate::yaml::read::plain;
use crate::yaml::read::sink::{Scalar, Sink};
use crate::yaml::scalar::{Plain, resolve};

/// The text's comments, if it reads as `value`.
pub fn prove(text: &str, syntax: Syntax, value: &Value) -> Option<Vec<Range<usize>>> {
    prove_plain(text, syntax, value).or_else(|| {
        let parsed = parse_with(text, syntax, Detail::Comments).ok()?;
        same(&parsed.value, value).then_some(parsed.spans.comments)
    })
}

/// The same without building a value. None also if the text is not plain.
pub fn prove_plain(text: &str, syntax: Syntax, value: &Value) -> Option<Vec<Range<usize>>> {
    let comparison = plain::scan(text, syntax, Comparison::with(value))?;
    comparison.expected.is_none().then_some(comparison.comments)
}

/// Whether the text is plain, and a block list with this one item.
pub fn is_plain_list_of(text: &str, item: &Value) -> bool {
    let comparison = Comparison {
        is_only_item: true,
        ..Comparison::with(item)
    };
    plain::scan(text, Syntax::Yaml, comparison)
        .is_some_and(|comparison| comparison.expected.is_none() && !comparison.is_only_item)
}

/// What a collection of the text has still to show.
enum Remaining<'v> {
    Items(std::slice::Iter<'v, Value>),
    /// A plain map has no key twice, so it is whole when it has had as many as the value.
    Fields(&'v Map<String, Value>, map::Iter<'v>),
}

struct Comparison<'v> {
    /// The document's value until that starts, and then that of the last key.
    expected: Option<&'v Value>,
    /// The list around the expected value is still to open.
    is_only_item: bool,
    open: Vec<Remaining<'v>>,
    comments: Vec<Range<usize>>,
}

impl<'v> Comparison<'v> {
    fn with(value: &'v Value) -> Self {
        Self {
            expected: Some(value),
            is_only_item: false,
            open: Vec::with_capacity(16),
            comments: Vec::new(),
        }
    }

    fn next_value(&mut self) -> Option<&'v Value> {
        match self.open.last_mut() {
            Some(Remaining::Items(items)) => items.next(),
            _ => self.expected.take(),
        }
    }
}

impl<'t> Sink<'t> for Comparison<'_> {
    fn open(&mut self, is_list: bool, _flow: bool, _span: Range<usize>) -> Option<()> {
        let remaining = match self.next_value()? {
            item if std::mem::take(&mut self.is_only_item) => {
                Remaining::Items(is_list.then_some(std::slice::from_ref(item))?.iter())
            }
            Value::Array(items) if is_list => Remaining::Items(items.iter()),
            Value::Object(map) if !is_list => Remaining::Fields(map, map.iter()),
            _ => return None,
        };
        self.open.push(remaining);
        Some(())
    }

    fn key(&mut self, key: Scalar<'t>) -> Option<()> {
        let Remaining::Fields(map, fields) = self.open.last_mut()? else {
            return None;
        };
        // Keys mostly stand in the value's order, which saves a lookup.
        let (name, value) = fields.next()?;
        self.expected = Some(if *name == key.content {
            value
        } else {
            map_field(map, &key.content)?
        });
        Some(())
    }

    fn scalar(&mut self, scalar: Scalar<'t>) -> Option<()> {
        let expected = self.next_value()?;
        let is_same = match scalar.is_unquoted().then(|| resolve(&scalar.content)) {
            Some(Plain::Typed(value)) => value == *expected,
            _ => expected.as_str() == Some(&scalar.content),
        };
        is_same.then_some(())
    }

    fn close(&mut self) -> Option<()> {
        let is_whole = match self.open.pop()? {
            Remaining::Items(mut items) => items.next().is_none(),
            Remaining::Fields(_, mut fields) => fields.next().is_none(),
        };
        is_whole.then_some(())
    }

    fn comment(&mut self, span: Range<usize>) {
        self.comments.push(span);
    }
}
