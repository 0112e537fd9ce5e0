//! Lets through only the documents that mean just what they say: no merge, no key that is written twice or reads as
//! another type, no scalar that the composer would refuse or remark on. Such a document needs no composer, so it can
//! be skimmed, built or compared as it is scanned. Tests and the fuzzer require the two ways to agree.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::events::MAX_DEPTH;
use super::interpret::check_plain;
use super::json::JsonScanner;
use super::parsed::Syntax;
use super::quick::QuickScanner;
use super::sink::{Scalar, Sink};
use crate::yaml::scalar::{Plain, is_not_finite, resolve};

/// Up to this many keys, comparing each pair is quicker than sorting.
const FEW_KEYS: usize = 12;

/// Gives the document to the sink, unless it is not plain or the sink gives up.
pub fn scan<'t, S: Sink<'t>>(text: &'t str, syntax: Syntax, sink: S) -> Option<S> {
    let checked = PlainFilter {
        sink,
        keys: Vec::with_capacity(32),
        open: Vec::with_capacity(16),
        flow_depth: 0,
        is_ascii: text.is_ascii(),
    };
    let checked = match syntax {
        Syntax::Json => JsonScanner::new(text)?.scan(checked)?,
        Syntax::Yaml | Syntax::Config => QuickScanner::new(text, checked)?.scan()?,
    };
    Some(checked.sink)
}

/// What a scalar of a plain document means.
#[inline(always)]
pub fn value_of(scalar: Scalar) -> Value {
    match scalar.is_unquoted().then(|| resolve(&scalar.content)) {
        Some(Plain::Typed(value)) => value,
        _ => Value::String(scalar.content.into_owned()),
    }
}

struct PlainFilter<'t, S> {
    sink: S,
    /// The keys of the maps now open.
    keys: Vec<&'t str>,
    /// For each collection now open, where its keys start.
    open: Vec<usize>,
    flow_depth: usize,
    is_ascii: bool,
}

impl<S> PlainFilter<'_, S> {
    /// Whether the composer would neither refuse these unquoted characters nor remark on them.
    #[inline(always)]
    fn are_harmless(&self, content: &str) -> bool {
        let in_flow = self.flow_depth > 0;
        (self.is_ascii && !in_flow) || matches!(check_plain(content, 0, in_flow), Ok(false))
    }
}

impl<'t, S: Sink<'t>> Sink<'t> for PlainFilter<'t, S> {
    #[inline]
    fn open(&mut self, is_list: bool, flow: bool, span: Range<usize>) -> Option<()> {
        if self.open.len() == MAX_DEPTH {
            return None;
        }
        self.open.push(self.keys.len());
        self.flow_depth += usize::from(flow);
        self.sink.open(is_list, flow, span)
    }

    #[inline(always)]
    fn key(&mut self, key: Scalar<'t>) -> Option<()> {
        let Cow::Borrowed(name) = key.content else { return None };
        if key.is_unquoted() && (name == "<<" || !self.are_harmless(name) || !matches!(resolve(name), Plain::Text)) {
            return None;
        }
        self.keys.push(name);
        self.sink.key(key)
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar<'t>) -> Option<()> {
        if scalar.is_unquoted() && (!self.are_harmless(&scalar.content) || is_not_finite(&scalar.content)) {
            return None;
        }
        self.sink.scalar(scalar)
    }

    #[inline]
    fn close(&mut self) -> Option<()> {
        let first = self.open.pop()?;
        if self.keys.len() > first + 1 && has_duplicate(&mut self.keys[first..]) {
            return None;
        }
        self.keys.truncate(first);
        // Only flow collections stand in a flow collection, so those close first.
        self.flow_depth = self.flow_depth.saturating_sub(1);
        self.sink.close()
    }

    fn dash(&mut self, at: usize) {
        self.sink.dash(at);
    }

    fn comment(&mut self, span: Range<usize>) {
        self.sink.comment(span);
    }
}

fn has_duplicate(keys: &mut [&str]) -> bool {
    if keys.len() <= FEW_KEYS {
        return (1..keys.len()).any(|index| keys[..index].contains(&keys[index]));
    }
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}
