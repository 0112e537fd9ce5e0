//! Checks, for tests and the fuzzer, that each short cut reads a text as the full parser does. They panic if not.

use serde_json::Value;

use super::read::budget::AliasBudget;
use super::read::items::{Items, only_item};
use super::read::outline::outline;
use super::read::parse::{parse_quickly, parse_slowly};
use super::read::parsed::{Detail, Syntax};
use super::read::skim::{WantedFields, skim};
use super::write::proof::prove_plain;

/// Returns whether the quick scanner read the text at all.
pub fn compare_readers(text: &str) -> bool {
    let syntax = Syntax::of_opening(text);
    let budget = AliasBudget::for_input_of(text.len());
    let full = parse_slowly(text, syntax, Detail::Spans, &budget);
    if let Some(value) = skim(text, syntax, &WantedFields::All) {
        let full = full
            .as_ref()
            .unwrap_or_else(|error| panic!("{error:?} in the plain text {text:?}"));
        // As text, so that the order of keys counts.
        assert_eq!(value.to_string(), full.value.to_string(), "{text:?}");
        assert!(full.remarks.is_empty(), "{text:?}");
        if !value.is_null() {
            assert_eq!(
                prove_plain(text, syntax, &value).as_ref(),
                Some(&full.spans.comments),
                "{text:?}"
            );
        }
        assert_eq!(skim(text, syntax, &SOME), Some(pruned(&value, &SOME)), "{text:?}");
    } else {
        assert_eq!(skim(text, syntax, &SOME), None, "{text:?}");
    }
    if let Some(outline) = outline(text, syntax) {
        assert_eq!(
            format!("{:?}", Some(outline)),
            format!("{:?}", full.as_ref().ok()),
            "{text:?}"
        );
    }
    let Some(quick) = parse_quickly(text, syntax, Detail::Spans, &budget) else {
        return false;
    };
    assert_eq!(format!("{:?}", Some(quick)), format!("{:?}", full.ok()), "{text:?}");
    true
}

static SOME: WantedFields = WantedFields::Keys(&[
    ("a", WantedFields::All),
    ("b", WantedFields::Keys(&[("a", WantedFields::All)])),
]);

fn pruned(value: &Value, wanted: &WantedFields) -> Value {
    match (value, wanted) {
        (Value::Array(items), _) => items.iter().map(|item| pruned(item, wanted)).collect(),
        (Value::Object(map), WantedFields::Keys(keys)) => keys
            .iter()
            .filter_map(|(key, wanted)| Some((*key, pruned(map.get(*key)?, wanted))))
            .collect(),
        _ => value.clone(),
    }
}

/// The proof that builds no value must pass a text for `value` only if that is what the text means.
pub fn compare_proofs(text: &str, value: &Value) {
    let syntax = Syntax::of_opening(text);
    if prove_plain(text, syntax, value).is_some() {
        let full = parse_slowly(text, syntax, Detail::Nothing, &AliasBudget::for_input_of(text.len()));
        assert_eq!(full.ok().map(|parsed| parsed.value).as_ref(), Some(value), "{text:?}");
    }
}

/// A list that is read item by item must be the list that is read whole. Returns whether it could be read so.
pub fn compare_items(text: &str) -> bool {
    let syntax = Syntax::of_opening(text);
    let budget = AliasBudget::for_input_of(text.len());
    let read = |text: &str| {
        parse_slowly(text, syntax, Detail::Nothing, &budget)
            .ok()
            .map(|parsed| parsed.value)
    };
    let by_items = Items::cut(text, syntax).and_then(|items| {
        let mut list = items.shell(text, syntax, &budget)?;
        let each = items
            .ranges
            .iter()
            .map(|range| only_item(read(&items.alone(&text[range.clone()]))?));
        list["items"] = each.collect::<Option<Value>>()?;
        Some(list)
    });
    if by_items.is_some() {
        assert_eq!(by_items, read(text), "{text:?}");
    }
    by_items.is_some()
}
