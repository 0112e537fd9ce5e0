//! One node of an OpenAPI schema.

use serde_json::{Map, Value, json};

use crate::model::{Path, Problem, map_field};

pub const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub type SchemaNode = Map<String, Value>;

/// The changes that deserve a look.
#[derive(Default)]
pub struct Changes {
    pub has_new_types: bool,
}

impl Changes {
    pub fn give_type(&mut self, node: &mut SchemaNode, name: impl Into<Value>) {
        node.shift_insert(0, "type".to_owned(), name.into());
        self.has_new_types = true;
    }
}

pub fn states(node: &SchemaNode, key: &str) -> bool {
    map_field(node, key).is_some_and(|value| !value.is_null() && value != "")
}

pub fn properties(node: &mut SchemaNode) -> impl Iterator<Item = (&String, &mut Value)> {
    node.get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
}

/// A null stands for the schema that allows anything.
pub fn as_node<'v>(schema: &'v mut Value, at: &Path) -> Result<&'v mut SchemaNode, Problem> {
    if schema.is_null() {
        *schema = json!({});
    }
    schema
        .as_object_mut()
        .ok_or_else(|| Problem::new("a single schema must stand here").at(at))
}
