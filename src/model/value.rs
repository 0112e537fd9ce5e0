//! Quicker and leaner forms of the commonest operations on values. Most maps of a manifest have a handful of keys,
//! where hashing one costs more than looking at them all.

use serde_json::{Map, Value};

const SMALL_MAP: usize = 8;

/// As `value.get(key)`.
#[inline]
pub fn field<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    map_field(value.as_object()?, key)
}

/// As `map.get(key)`.
#[inline]
pub fn map_field<'v>(map: &'v Map<String, Value>, key: &str) -> Option<&'v Value> {
    if map.len() <= SMALL_MAP {
        map.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    } else {
        map.get(key)
    }
}

/// As `value.get_mut(key)`.
pub fn field_mut<'v>(value: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    match value.as_object_mut()? {
        map if map.len() <= SMALL_MAP => map.iter_mut().find(|(own, _)| *own == key).map(|(_, value)| value),
        map => map.get_mut(key),
    }
}

/// Makes room for one more key. Left to itself, a small map would take room for several.
pub fn reserve_one(map: &mut Map<String, Value>) {
    if (1..SMALL_MAP).contains(&map.len()) {
        let fields = std::mem::replace(map, Map::with_capacity(map.len() + 1));
        fields.into_iter().for_each(|(key, field)| _ = map.insert(key, field));
    }
}

/// As `a == b`, but keys that stand in the same order are not looked up.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if std::ptr::eq(a, b) => true,
        (Value::Object(a), Value::Object(b)) => {
            let is_in_b = |((key, value), (other_key, other)): ((&String, _), (&String, _))| {
                (key == other_key)
                    .then_some(other)
                    .or_else(|| map_field(b, key))
                    .is_some_and(|other| same(value, other))
            };
            a.len() == b.len() && a.iter().zip(b).all(is_in_b)
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        _ => a == b,
    }
}

/// Visits every string in a value, but not the keys.
pub fn each_text<'v>(value: &'v Value, visit: &mut impl FnMut(&'v str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

/// A copy with no room to spare. The clone of a small map has room for several more keys.
pub fn compact_copy(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mut map = Map::with_capacity(fields.len());
            for (key, field) in fields {
                map.insert(key.clone(), compact_copy(field));
            }
            Value::Object(map)
        }
        Value::Array(items) => Value::Array(items.iter().map(compact_copy).collect()),
        scalar => scalar.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn same_agrees_with_equality() {
        let values = [
            json!({"a": 1, "b": [{"c": null}]}),
            json!({"b": [{"c": null}], "a": 1}),
            json!({"a": 1, "b": [{"d": null}]}),
            json!({"a": 1, "c": [{"c": null}]}),
            json!({"a": [{"c": null}], "b": 1}),
            json!({"a": 1, "b": [{"c": null}, 2]}),
            json!({"a": 1}),
            json!({"a": "1"}),
            json!([]),
            json!({}),
        ];
        for a in &values {
            values
                .iter()
                .for_each(|b| assert_eq!(same(a, b), a == b, "{a} and {b}"));
        }
    }

    #[test]
    fn finds_fields_in_small_and_large_maps() {
        for size in [1, SMALL_MAP, SMALL_MAP + 1] {
            let mut map: Value = (0..size).map(|n| (n.to_string(), n)).collect();
            assert_eq!(field(&map, &(size - 1).to_string()), Some(&json!(size - 1)));
            assert_eq!(field_mut(&mut map, "0"), Some(&mut json!(0)));
            assert_eq!(field(&map, "absent"), None);
        }
    }
}
