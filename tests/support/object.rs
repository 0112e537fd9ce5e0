//! Looks into Kubernetes objects held as plain values.

use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn kind(object: &Value) -> &str {
    text(&object["kind"])
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

pub fn label(object: &Value) -> String {
    format!("{}/{}", kind(object), name(object))
}

/// The objects in these documents, with every list replaced by its items.
pub fn flatten(documents: &[Value]) -> Vec<Value> {
    let objects = |document: &Value| match &document["items"] {
        Value::Array(items) => flatten(items),
        _ => vec![document.clone()],
    };
    documents
        .iter()
        .filter(|document| document.is_object())
        .flat_map(objects)
        .collect()
}

/// The objects in a stream.
#[track_caller]
pub fn parse(stream: &str) -> Vec<Value> {
    flatten(&super::yaml::documents(stream))
}

/// A line diff of two values that ignores the order of keys.
pub fn diff(expected: &[Value], got: &[Value]) -> String {
    let print = |values: &[Value]| {
        let mut values = values.to_vec();
        values.iter_mut().for_each(Value::sort_all_objects);
        super::yaml::print(&values)
    };
    super::diff(&print(expected), &print(got))
}

/// To Kubernetes a null field is an absent one.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            present
                .map(|(key, value)| (key.clone(), without_nulls(value)))
                .collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}
