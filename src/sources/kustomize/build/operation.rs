//! One operation of a JSON patch, as kustomize applies it, and the pointers in it.

use json_patch::jsonptr::{Pointer, PointerBuf, Token};
use serde_json::Value;

use crate::model::{Fields, Path, Step};
use crate::patch::size;
use crate::yaml::MAX_DEPTH;

/// None if it fails.
pub fn apply(mut object: Value, operation: &Value) -> Option<Value> {
    let mut operation = operation.as_object()?.clone();
    let path = path_in(&object, operation.get("path")?.text())?;
    // kustomize's library lets `replace` make a missing key, takes a missing value for null and counts back from -1.
    if operation.get("op")? == "replace" && matches!(path.0.last(), Some(Step::Key(_))) {
        operation.insert("op".to_owned(), "add".into());
    }
    operation.entry("value").or_insert(Value::Null);
    operation.insert("path".to_owned(), pointer(&path).into());
    let is_copy = operation.contains_key("from");
    json_patch::patch(&mut object, &[serde_json::from_value(operation.into()).ok()?]).ok()?;
    let is_too_large = (is_copy && size::nodes(&object) > size::MAX_NODES)
        || path.0.len() + size::depth(path.get(&object)) > MAX_DEPTH;
    (!is_too_large).then_some(object)
}

/// The field that a pointer means in this object. `-` is the place after a list's last item.
pub fn path_in(object: &Value, pointer: &str) -> Option<Path> {
    let (mut path, mut value) = (Path::default(), object);
    // The library ignores what stands before the first slash.
    for token in Pointer::parse(&pointer[pointer.find('/').unwrap_or(0)..])
        .ok()?
        .tokens()
    {
        let token = token.decoded();
        let step = match value {
            Value::Array(items) if token == "-" => Step::Index(items.len()),
            Value::Array(items) => match token.strip_prefix('-') {
                Some(back) => Step::Index(items.len().checked_sub(back.parse().ok()?)?),
                None => Step::Index(token.parse().ok()?),
            },
            _ => Step::key(&token),
        };
        value = step.get(value).unwrap_or(&Value::Null);
        path.0.push(step);
    }
    Some(path)
}

pub fn pointer(path: &Path) -> String {
    let token = |step: &Step| match step {
        Step::Key(key) => Token::new(key.to_string()),
        Step::Index(index) => Token::from(*index),
    };
    PointerBuf::from_tokens(path.0.iter().map(token)).to_string()
}
