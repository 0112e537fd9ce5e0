//! What an object says. A value takes ten times the room of its text, so it is built only when something reads it.

use std::any::Any;
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::header::Header;
use super::shared_text::SharedText;
use super::value::same;

/// An object's text, which has been checked, and the way to read it.
#[derive(Clone, Debug)]
pub struct BodyText {
    pub text: SharedText,
    pub read: fn(&str) -> Value,
    /// Compares the text with a value as it scans it. None if the text is not plain enough for that.
    pub reads_as: Option<fn(&str, &Value) -> bool>,
}

/// Boxed, as it passes through several long vectors on its way into a stream.
#[derive(Debug)]
pub struct Body(Box<Parts>);

#[derive(Debug)]
pub struct Parts {
    pub header: Header,
    /// None if the value was given.
    source: Option<BodyText>,
    value: OnceLock<Arc<Value>>,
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
        Arc::new(value).into()
    }
}

impl From<Arc<Value>> for Body {
    fn from(value: Arc<Value>) -> Self {
        let header = Header::of(&value);
        Self(Box::new(Parts {
            header,
            source: None,
            value: value.into(),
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

    /// For an object whose text, with its comments, stands elsewhere.
    pub fn with_skip_comment(value: impl Into<Self>, names: Option<&str>) -> Self {
        let mut body = value.into();
        body.add_skip_comment(names);
        body
    }

    pub fn add_skip_comment(&mut self, names: Option<&str>) {
        self.0.header.add_skip_comment(names);
    }

    /// Builds the value and keeps it.
    #[inline]
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| Arc::new(self.read()))
    }

    /// The value for one look: if it has to be built, it is not kept.
    pub fn peek(&self) -> Cow<'_, Value> {
        self.value
            .get()
            .map_or_else(|| Cow::Owned(self.read()), |value| Cow::Borrowed(&**value))
    }

    /// The value for another owner, which is no copy if it has been built.
    pub fn shared(&self) -> Arc<Value> {
        self.value.get().cloned().unwrap_or_else(|| Arc::new(self.read()))
    }

    /// Another body that shares its value.
    pub fn copy(&self) -> Self {
        Self::with_skip_comment(self.shared(), self.header.skip_comment())
    }

    pub fn reads_as(&self, value: &Value) -> bool {
        match &self.source {
            Some(BodyText {
                text,
                reads_as: Some(reads_as),
                ..
            }) if !self.holds_value() => reads_as(text, value),
            _ => same(&self.peek(), value),
        }
    }

    /// Keeps what `make` draws from the value, for a reader that needs little of it but often. There is room for one
    /// type of summary; any other is made anew each time.
    pub fn summary<T: Any + Send + Sync>(&self, make: fn(&Value) -> T) -> Arc<T> {
        let make = || Arc::new(make(&self.peek()));
        self.summary
            .get_or_init(|| make())
            .clone()
            .downcast()
            .unwrap_or_else(|_| make())
    }

    /// Saves [`Self::summary`] the reading.
    pub fn keep_summary<T: Any + Send + Sync>(&self, summary: T) {
        self.summary.get_or_init(|| Arc::new(summary));
    }

    pub fn mark_sound(&self) {
        self.is_sound.store(true, Ordering::Relaxed);
    }

    pub fn is_known_sound(&self) -> bool {
        self.is_sound.load(Ordering::Relaxed)
    }

    pub fn holds_value(&self) -> bool {
        self.value.get().is_some()
    }

    /// The same with no value built. None if it has no text to build one from.
    pub fn as_unread(&self) -> Option<Self> {
        let unread = Self::unread(self.header.clone(), self.source.clone()?);
        unread.is_sound.store(self.is_known_sound(), Ordering::Relaxed);
        Some(unread)
    }

    fn read(&self) -> Value {
        self.source
            .as_ref()
            .map(|source| (source.read)(&source.text))
            .unwrap_or_default()
    }
}
