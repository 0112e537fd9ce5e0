//! A value together with the way to it.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::{Fields, Path, Step, field};

/// How deep the views go, whatever the input. The deepest is the key of a node affinity's expression, at 11.
const MAX_DEPTH: usize = 12;

/// A [`Step`] that can be copied.
#[derive(Clone, Copy)]
enum InlineStep {
    Key(&'static str),
    Index(usize),
}

/// A field that may be absent. The way to it is kept inline, so nothing is allocated until [`Field::path`].
#[derive(Clone, Copy)]
pub struct Field<'a> {
    value: Option<&'a Value>,
    segments: [InlineStep; MAX_DEPTH],
    depth: usize,
}

impl<'a> Field<'a> {
    #[inline]
    pub(super) fn root(value: &'a Value) -> Self {
        Self {
            value: Some(value),
            segments: [InlineStep::Index(0); MAX_DEPTH],
            depth: 0,
        }
    }

    /// Only views name keys.
    #[inline]
    pub(super) fn key(self, key: &'static str) -> Self {
        self.below(InlineStep::Key(key), field(self.value(), key))
    }

    #[inline]
    pub fn item(self, index: usize) -> Self {
        self.below(InlineStep::Index(index), self.value().get(index))
    }

    #[inline]
    fn below(mut self, segment: InlineStep, value: Option<&'a Value>) -> Self {
        debug_assert!(self.depth < MAX_DEPTH, "a view goes deeper than MAX_DEPTH");
        if let Some(slot) = self.segments.get_mut(self.depth) {
            *slot = segment;
            self.depth += 1;
        }
        self.value = value;
        self
    }

    pub fn path(self) -> Path {
        let step = |segment: &InlineStep| match *segment {
            InlineStep::Key(key) => Step::Key(Cow::Borrowed(key)),
            InlineStep::Index(index) => Step::Index(index),
        };
        Path(self.segments[..self.depth].iter().map(step).collect())
    }

    /// Its place in the list that it is an item of.
    #[inline]
    pub fn position(self) -> usize {
        if let [.., InlineStep::Index(index)] = self.segments[..self.depth] {
            index
        } else {
            0
        }
    }

    /// Null if it is absent, as Kubernetes treats the two alike.
    #[inline]
    pub fn value(self) -> &'a Value {
        self.value.unwrap_or(&Value::Null)
    }

    /// Whether its key is written, even with a null.
    #[inline]
    pub fn is_present(self) -> bool {
        self.value.is_some()
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.value().is_null()
    }

    #[inline]
    pub fn is_true(self) -> bool {
        *self.value() == true
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.value().as_str()
    }

    /// Empty unless it is a string.
    #[inline]
    pub fn text(self) -> &'a str {
        self.value().text()
    }

    #[inline]
    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.value().texts()
    }

    /// The items of a list; none, if it is anything else.
    #[inline]
    pub fn list(self) -> &'a [Value] {
        self.value().items()
    }

    #[inline]
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.list().len()).map(move |index| self.item(index))
    }
}

impl From<Field<'_>> for Path {
    fn from(field: Field) -> Self {
        field.path()
    }
}

/// Declares types that wrap a [`Field`] and can be used as one. After a colon come the constructors that a type gets:
/// `of` takes an object, and `new` any value.
macro_rules! views {
    (@of) => {
        #[inline]
        pub fn of(object: &'a $crate::model::Object) -> Self {
            Self(Field::root(object.value()))
        }
    };
    (@new) => {
        #[inline]
        pub fn new(value: &'a serde_json::Value) -> Self {
            Self(Field::root(value))
        }
    };
    ($($(#[$doc:meta])* pub struct $name:ident $(: $($constructor:ident),+)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a>(pub(super) Field<'a>);

        $(impl<'a> $name<'a> {
            $(views!(@$constructor);)+
        })?

        impl<'a> std::ops::Deref for $name<'a> {
            type Target = Field<'a>;

            #[inline]
            fn deref(&self) -> &Field<'a> {
                &self.0
            }
        }

        impl From<$name<'_>> for $crate::model::Path {
            fn from(view: $name) -> Self {
                view.0.path()
            }
        }
    )*};
}
pub(super) use views;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_knows_its_path_even_where_it_is_absent_or_mistyped() {
        let value = json!({"a": [{"b": null}, "text"]});
        let items: Vec<Field> = Field::root(&value).key("a").items().map(|item| item.key("b")).collect();
        let paths: Vec<String> = items.iter().map(|item| item.path().to_string()).collect();
        assert_eq!(paths, ["a[0].b", "a[1].b"]);
        assert!(items.iter().all(|item| item.is_null()));
        assert!(items[0].is_present() && !items[1].is_present());
    }
}
