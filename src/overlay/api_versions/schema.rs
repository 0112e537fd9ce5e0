//! Makes an OpenAPI schema structural without letting it prune what it kept before.

use serde_json::{Value, json};

use super::choices;
use super::node::{Changes, INT_OR_STRING, KEEP_UNKNOWN, SchemaNode, as_node, properties, states};
use crate::model::{Fields, Path, Problem, Step, reserve_one};

pub fn make_structural(root: &mut Value, keeps_unknown: bool, changes: &mut Changes) -> Result<(), Problem> {
    let Some(node) = root.as_object_mut().filter(|node| !node.is_empty()) else {
        *root = json!({"type": "object", KEEP_UNKNOWN: true});
        return Ok(());
    };
    if !states(node, "type") {
        changes.give_type(node, "object");
    }
    if node.get("additionalProperties").is_some_and(|values| *values != true) {
        return Err(Problem::new("the root may not have additionalProperties").at("additionalProperties"));
    }
    for (name, field) in properties(node) {
        match name.as_str() {
            "metadata" => trim_metadata(field)?,
            "apiVersion" | "kind" => require_string(field),
            _ => {}
        }
    }
    SchemaRepair { keeps_unknown, changes }.node(root, &mut Path::default())
}

struct SchemaRepair<'a> {
    keeps_unknown: bool,
    changes: &'a mut Changes,
}

impl SchemaRepair<'_> {
    fn node(&mut self, schema: &mut Value, at: &mut Path) -> Result<(), Problem> {
        let node = as_node(schema, at)?;
        choices::lift(node, at, self.changes)?;
        self.infer_type(node);
        if node.get("type").is_some_and(|kind| kind == "array") || states(node, "items") {
            let items = node.entry("items").or_insert(Value::Null);
            at.below([Step::key("items")], |at| self.node(items, at))?;
        }
        if let Some(values) = node.get_mut("additionalProperties").filter(|values| values.is_object()) {
            at.below([Step::key("additionalProperties")], |at| self.node(values, at))?;
        } else if self.keeps_unknown && node.get("type").is_some_and(|kind| kind == "object") {
            keep_unknown(node);
        }
        // The server looks after the root's metadata itself, and refuses a marker there.
        let is_root = at.is_root();
        properties(node)
            .filter(|(name, _)| !(is_root && *name == "metadata"))
            .try_for_each(|(name, property)| {
                at.below(["properties", name].map(Step::key), |at| self.node(property, at))
            })
    }

    fn infer_type(&mut self, node: &mut SchemaNode) {
        if states(node, "type") || states(node, INT_OR_STRING) {
            return;
        }
        if states(node, "properties") || states(node, "additionalProperties") {
            self.changes.give_type(node, "object");
        } else if states(node, "items") {
            self.changes.give_type(node, "array");
        } else {
            node.insert(KEEP_UNKNOWN.to_owned(), true.into());
        }
    }
}

/// The marker does not reach below `properties`, so every object needs its own.
fn keep_unknown(node: &mut SchemaNode) {
    // In v1 this keeps the keys but empties the maps under them, even beside the marker.
    if node.get("additionalProperties").is_some_and(|values| *values == true) {
        node.shift_remove("additionalProperties");
    }
    if !node.contains_key(KEEP_UNKNOWN) {
        let position = node.keys().position(|key| key == "type").map_or(0, |found| found + 1);
        reserve_one(node);
        node.shift_insert(position, KEEP_UNKNOWN.to_owned(), true.into());
    }
}

fn require_string(field: &mut Value) {
    if field.is_null() || field.is_object() {
        field["type"] = "string".into();
    }
}

/// v1 lets a schema restrict only the name and generateName of a resource's metadata. Generators spelt out all its
/// fields, whose types the server checks anyway, so only a restriction on their values is a loss.
fn trim_metadata(metadata: &mut Value) -> Result<(), Problem> {
    let at = Path::from("properties.metadata");
    let node = as_node(metadata, &at)?;
    let is_name = |name: &str| name == "name" || name == "generateName";
    let restricts_fields = node.get("required").is_some_and(|names| !names.texts().all(is_name));
    let restricts_values = properties(node).any(|(name, field)| match name.as_str() {
        "labels" | "annotations" | "namespace" => restricts(field),
        _ => false,
    });
    if restricts_fields || restricts_values {
        return Err(Problem::new("it restricts more of metadata than name and generateName").at(at));
    }
    if let Some(Value::Object(fields)) = node.get_mut("properties") {
        fields.retain(|name, _| is_name(name));
        fields.values_mut().for_each(require_string);
    }
    node.retain(|key, value| key == "type" || (key == "properties" && value.fields().next().is_some()));
    node.insert("type".to_owned(), "object".into());
    Ok(())
}

fn restricts(schema: &Value) -> bool {
    schema.fields().any(|(key, value)| match key.as_str() {
        "type" | "description" => false,
        "additionalProperties" => restricts(value),
        _ => true,
    })
}
