//! A second YAML reader: serde_yaml's parser, with scalars, merge keys and duplicate keys read as kubectl reads them.

use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_json::{Map, Value};

/// The documents of a stream, without the empty ones.
pub fn try_documents(text: &str) -> Result<Vec<Value>, serde_yaml::Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // kubectl also takes JSON objects one after another, which is not YAML.
    if text.trim_start().starts_with('{')
        && let Ok(objects) = serde_json::Deserializer::from_str(text).into_iter().collect()
    {
        return Ok(objects);
    }
    let documents = serde_yaml::Deserializer::from_str(text).map(|document| Reader { text }.deserialize(document));
    documents
        .filter(|document| !matches!(document, Ok(Value::Null)))
        .collect()
}

#[track_caller]
pub fn documents(text: &str) -> Vec<Value> {
    try_documents(text).unwrap_or_else(|error| panic!("{error}, in:\n{text}"))
}

/// The documents as a stream in block style.
pub fn print(documents: &[Value]) -> String {
    let texts = documents
        .iter()
        .map(|document| serde_yaml::to_string(&mark_ambiguous(document)).unwrap());
    texts.collect::<Vec<_>>().join("---\n").replace(MARK, "")
}

/// serde_yaml prints `on` plain. Any string that starts with this is quoted, and the mark is then taken out.
const MARK: &str = "@quoted@";

fn mark_ambiguous(value: &Value) -> Value {
    let mark = |text: &str| {
        if resolve(text).is_string() {
            text.into()
        } else {
            format!("{MARK}{text}")
        }
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (mark(key), mark_ambiguous(value)))
            .collect(),
        Value::Array(items) => items.iter().map(mark_ambiguous).collect(),
        Value::String(text) => mark(text).into(),
        other => other.clone(),
    }
}

/// The comments of a stream. A `#` starts one if the data stays the same when the rest of its line gains a letter.
pub fn comments(text: &str) -> Vec<&str> {
    let data = documents(text);
    let is_comment = |at: usize| {
        let probe = format!("{}#x{}", &text[..at], &text[at + 1..]);
        try_documents(&probe).is_ok_and(|probed| probed == data)
    };
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let first = line
            .match_indices('#')
            .map(|(column, _)| column)
            .find(|column| is_comment(start + column));
        found.extend(first.map(|column| line[column..].trim_end()));
        start += line.len();
    }
    found
}

/// What YAML 1.1 makes of a plain scalar that is a string in YAML 1.2.
fn resolve(plain: &str) -> Value {
    match plain {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => return true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => return false.into(),
        _ => {}
    }
    let digits = plain.replace('_', "");
    let is_octal = digits.trim_start_matches(['+', '-']).starts_with('0');
    let number = i64::from_str_radix(&digits, if is_octal { 8 } else { 10 }).or_else(|_| digits.parse());
    number
        .ok()
        .filter(|_| !plain.starts_with('_'))
        .map_or_else(|| plain.into(), Value::from)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    text: &'a str,
}

impl<'de> DeserializeSeed<'de> for Reader<'de> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'de> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    /// serde_yaml does not tell a scalar's style, but a borrowed one points into the text, just after its quote.
    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Value, E> {
        let before = &self.text[..value.as_ptr().addr() - self.text.as_ptr().addr()];
        let is_string = before.ends_with(['"', '\'']) || before.trim_end().ends_with("!!str");
        Ok(if is_string { value.into() } else { resolve(value) })
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        tagged.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = entries.next_entry_seed(self, self)? {
            let key = key.as_str().map_or_else(|| key.to_string(), String::from);
            match (key.as_str(), value) {
                ("<<", Value::Object(merged)) => map.extend(merged),
                ("<<", Value::Array(list)) => {
                    map.extend(list.iter().rev().filter_map(Value::as_object).flat_map(Map::clone));
                }
                (_, value) => _ = map.insert(key, value),
            }
        }
        Ok(map.into())
    }
}
