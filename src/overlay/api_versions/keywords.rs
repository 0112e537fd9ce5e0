//! The keywords of an OpenAPI schema node, and the type of each one's value.

use serde_json::Value;

use crate::model::{Fields, Path, Problem, Step};

#[derive(Clone, Copy)]
enum ValueType {
    Text,
    Texts,
    List,
    Number,
    Bool,
    Anything,
    Schema,
    SchemaOrBool,
    ListOfSchemas,
    MapOfSchemas,
}

fn value_type(key: &str) -> Option<ValueType> {
    Some(match key {
        "$ref" | "description" | "format" | "id" | "pattern" | "title" | "type" => ValueType::Text,
        "required" => ValueType::Texts,
        "maxItems" | "maxLength" | "maxProperties" | "maximum" | "multipleOf" => ValueType::Number,
        "minItems" | "minLength" | "minProperties" | "minimum" => ValueType::Number,
        "exclusiveMaximum" | "exclusiveMinimum" | "nullable" | "uniqueItems" => ValueType::Bool,
        "enum" => ValueType::List,
        "default" | "dependencies" | "example" | "externalDocs" => ValueType::Anything,
        "items" | "not" => ValueType::Schema,
        "additionalItems" | "additionalProperties" => ValueType::SchemaOrBool,
        "allOf" | "anyOf" | "oneOf" => ValueType::ListOfSchemas,
        "definitions" | "patternProperties" | "properties" => ValueType::MapOfSchemas,
        _ if key.starts_with("x-kubernetes-") => ValueType::Anything,
        _ => return None,
    })
}

/// Drops the keys that are no keywords, which old servers ignored and strict validation refuses, and collects their
/// paths. Fails with the first value of the wrong type; the message continues a sentence about that field.
pub fn tidy(schema: &mut Value, at: &mut Path, dropped_keys: &mut Vec<Path>) -> Result<(), Problem> {
    let node = schema.as_object_mut().ok_or_else(|| mistyped(at, "a schema"))?;
    node.retain(|key, value| {
        let is_keyword = value_type(key).is_some();
        if !is_keyword && !value.is_null() {
            dropped_keys.push(at.key(key));
        }
        // The server reads a null as an absent keyword.
        is_keyword && !value.is_null()
    });
    node.iter_mut().try_for_each(|(key, value)| {
        let wanted = value_type(key).unwrap_or(ValueType::Anything);
        at.below([Step::key(key)], |at| tidy_keyword(wanted, value, at, dropped_keys))
    })
}

fn tidy_keyword(
    wanted: ValueType,
    value: &mut Value,
    at: &mut Path,
    dropped_keys: &mut Vec<Path>,
) -> Result<(), Problem> {
    match (wanted, value) {
        (ValueType::Text, value) if !value.is_string() => Err(mistyped(at, "a string")),
        (ValueType::List, value) if !value.is_array() => Err(mistyped(at, "a list")),
        (ValueType::Number, value) if !value.is_number() => Err(mistyped(at, "a number")),
        (ValueType::Bool, value) if !value.is_boolean() => Err(mistyped(at, "true or false")),
        (ValueType::Texts, value) if !value.is_array() || !value.items().iter().all(Value::is_string) => {
            Err(mistyped(at, "a list of strings"))
        }
        (ValueType::SchemaOrBool, Value::Bool(_)) => Ok(()),
        (ValueType::Schema | ValueType::SchemaOrBool, value) => tidy(value, at, dropped_keys),
        (ValueType::ListOfSchemas, Value::Array(all)) => {
            let mut numbered = all.iter_mut().enumerate();
            numbered.try_for_each(|(index, one)| at.below([Step::Index(index)], |at| tidy(one, at, dropped_keys)))
        }
        (ValueType::MapOfSchemas, Value::Object(all)) => {
            let mut stated = all.iter_mut().filter(|(_, one)| !one.is_null());
            stated.try_for_each(|(name, one)| at.below([Step::key(name)], |at| tidy(one, at, dropped_keys)))
        }
        (ValueType::ListOfSchemas, _) => Err(mistyped(at, "a list")),
        (ValueType::MapOfSchemas, _) => Err(mistyped(at, "a map")),
        _ => Ok(()),
    }
}

fn mistyped(at: &Path, needed: &str) -> Problem {
    let message = format!("must be {needed}, so the object is invalid");
    Problem::new(message)
        .at(at)
        .help(format!("write it as {needed}, or remove it"))
}
