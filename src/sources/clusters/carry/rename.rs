//! Gives new objects other names, and has the others follow.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{Fields, Path};

/// The new name for a kind, a namespace and a name.
pub type Renames = HashMap<[String; 3], String>;

pub fn key_of(object: &Value) -> [String; 3] {
    let metadata = &object["metadata"];
    [&object["kind"], &metadata["namespace"], &metadata["name"]].map(|field| field.text().to_owned())
}

pub fn applied(object: &Value, renames: &Renames) -> Value {
    let (mut new, key) = (object.clone(), key_of(object));
    if let Some(name) = renames.get(&key) {
        Path::from("metadata.name").put(&mut new, name.as_str().into());
    }
    if let Some(spec) = new.get_mut("spec").filter(|_| !renames.is_empty()) {
        follow(spec, &key[1], renames);
    }
    new
}

/// Gateway API's references to anything but a Gateway, a Service or a Secret state the kind.
fn follow(value: &mut Value, namespace: &str, renames: &Renames) {
    let own = value["namespace"].as_str().unwrap_or(namespace);
    let key = [value["kind"].text(), own, value["name"].text()].map(str::to_owned);
    match (renames.get(&key), value) {
        (Some(name), reference) => Path::from("name").put(reference, name.as_str().into()),
        (None, Value::Object(fields)) => fields.values_mut().for_each(|field| follow(field, namespace, renames)),
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| follow(item, namespace, renames)),
        _ => {}
    }
}
