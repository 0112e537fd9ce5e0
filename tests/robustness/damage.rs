//! One field of one document, replaced by a null or by a value of another type.

use serde_json::{Value, json};

use crate::library::Finding;
use crate::support::object::{label, name};

/// Wrong even for a field that takes an integer or a string.
const ODD: f64 = 4242.5;

pub struct Damage {
    pub document: usize,
    /// A JSON pointer into that document.
    pub pointer: String,
    pub value: Value,
}

impl Damage {
    pub fn all(documents: &[Value]) -> Vec<Self> {
        let mut all = Vec::new();
        for (document, root) in documents.iter().enumerate() {
            for (pointer, sound) in fields(root) {
                let wrong = match sound {
                    // Nothing shows which type would be right.
                    Value::Null => continue,
                    Value::Object(_) => [json!("odd value"), json!([ODD])],
                    Value::Array(_) => [json!("odd value"), json!({"odd": ODD})],
                    Value::String(_) => [json!(ODD), json!([ODD])],
                    _ => [json!("odd value"), json!({"odd": ODD})],
                };
                let values = [Value::Null].into_iter().chain(wrong);
                all.extend(values.map(|value| Self {
                    document,
                    pointer: pointer.clone(),
                    value,
                }));
            }
        }
        all
    }

    pub fn apply(&self, documents: &[Value]) -> Vec<Value> {
        let mut damaged = documents.to_vec();
        *damaged[self.document].pointer_mut(&self.pointer).unwrap() = self.value.clone();
        damaged
    }

    /// The documents with the field left out. None for a list item, which a null does not remove.
    pub fn omit(&self, documents: &[Value]) -> Option<Vec<Value>> {
        let (parent, key) = self.pointer.rsplit_once('/')?;
        let mut rest = documents.to_vec();
        let key = key.replace("~1", "/").replace("~0", "~");
        rest[self.document]
            .pointer_mut(parent)?
            .as_object_mut()?
            .shift_remove(&key)?;
        Some(rest)
    }

    /// Whether the finding is about the damaged object, and about this field, a part of it, or what holds it.
    pub fn is_named_by(&self, finding: &Finding, damaged: &[Value]) -> bool {
        let (object, field) = self.place(damaged);
        let is_its_object =
            finding.document == Some(self.document) && (finding.name.is_empty() || finding.name == name(object));
        // A user's patch that deletes an item shifts those after it.
        let is_sibling_item = list_of(&field).is_some() && list_of(&field) == list_of(&finding.field);
        is_its_object && (is_within(&field, &finding.field) || is_within(&finding.field, &field) || is_sibling_item)
    }

    /// The object that holds the damage, and the field as a report spells it.
    pub fn place<'v>(&self, damaged: &'v [Value]) -> (&'v Value, String) {
        let mut object = &damaged[self.document];
        let (mut value, mut field) = (object, String::new());
        for step in self.pointer.split('/').skip(1) {
            let key = step.replace("~1", "/").replace("~0", "~");
            if let Value::Array(items) = value {
                value = &items[key.parse::<usize>().unwrap()];
                if field == ".items" {
                    object = value;
                    field.clear();
                } else {
                    field += &format!("[{key}]");
                }
                continue;
            }
            value = &value[&key];
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
            field += &if is_word {
                format!(".{key}")
            } else {
                format!("[{key:?}]")
            };
        }
        (object, field.trim_start_matches('.').to_owned())
    }

    pub fn parent_key(&self) -> &str {
        self.pointer.rsplit('/').nth(1).unwrap_or_default()
    }

    pub fn describe(&self, documents: &[Value]) -> String {
        format!("{} {} = {}", label(&documents[self.document]), self.pointer, self.value)
    }
}

/// The list, if the field is one of its items.
fn list_of(field: &str) -> Option<&str> {
    let (list, index) = field.strip_suffix(']')?.rsplit_once('[')?;
    index.parse::<usize>().is_ok().then_some(list)
}

fn is_within(field: &str, outer: &str) -> bool {
    field
        .strip_prefix(outer)
        .is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Everything inside a value, with its pointer.
fn fields(value: &Value) -> Vec<(String, &Value)> {
    let children: Vec<_> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(list) => list
            .iter()
            .enumerate()
            .map(|(index, child)| (index.to_string(), child))
            .collect(),
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for (step, child) in children {
        all.push((format!("/{step}"), child));
        all.extend(
            fields(child)
                .into_iter()
                .map(|(rest, value)| (format!("/{step}{rest}"), value)),
        );
    }
    all
}
