//! What an object says. A value takes ten times the room of its text, so it is built only when something reads it.

use std::any::Any;
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::header::Header;
use super::shared_text::SharedText;

/// An object's text, which has been checked, and the way to read it.
#[derive(Clone, Debug)]
pub struct BodyText {
    pub text: SharedText,
    pub read: fn(&str) -> Value,
}

/// Boxed, as it passes through several long vectors on its way into a stream.
#[derive(Debug)]
pub struct Body(Box<Parts>);

#[derive(Debug)]
pub struct Parts {
    pub header: Header,
    /// None if the value was given.
    source: Option<BodyText>,
    value: OnceLock<Box<Value>>,
    is_sound: AtomicBool,
    summary: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl std::ops::Deref for Body {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl From<Value> for Body {
    fn from(value: Value) -> Self {
        let header = Header::of(&value);
        Self(Box::new(Parts {
            header,
            source: None,
            value: Box::new(value).into(),
            summary: OnceLock::new(),
            is_sound: false.into(),
        }))
    }
}

impl Body {
    pub fn unread(header: Header, source: BodyText) -> Self {
        Self(Box::new(Parts {
            header,
            source: Some(source),
            value: OnceLock::new(),
            summary: OnceLock::new(),
            is_sound: false.into(),
        }))
    }

    /// Builds the value and keeps it.
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| Box::new(self.read()))
    }

    /// The value for one look: if it has to be built, it is not kept.
    pub fn peek(&self) -> Cow<'_, Value> {
        self.value.get().map_or_else(|| Cow::Owned(self.read()), |value| Cow::Borrowed(&**value))
    }

    /// Keeps what `make` draws from the value, for a reader that needs little of it but often. There is room for one
    /// type of summary; any other is made anew each time.
    pub(super) fn summary<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> Arc<T> {
        self.summary.get_or_init(|| Arc::new(make())).clone().downcast().unwrap_or_else(|_| Arc::new(make()))
    }

    pub(super) fn mark_sound(&self) {
        self.is_sound.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_known_sound(&self) -> bool {
        self.is_sound.load(Ordering::Relaxed)
    }

    pub(super) fn holds_value(&self) -> bool {
        self.value.get().is_some()
    }

    /// The same with no value built. None if it has no text to build one from.
    pub(super) fn as_unread(&self) -> Option<Self> {
        Some(Self::unread(self.header.clone(), self.source.clone()?))
    }

    fn read(&self) -> Value {
        self.source.as_ref().map(|source| (source.read)(&source.text)).unwrap_or_default()
    }
}
