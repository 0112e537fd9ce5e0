//! The keywords of an OpenAPI schema node, and the type of each one's value.

use serde_json::Value;

use crate::model::{Fields, Path, Problem};

#[derive(Clone, Copy)]
enum Holds {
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

fn holds(key: &str) -> Option<Holds> {
    Some(match key {
        "$ref" | "description" | "format" | "id" | "pattern" | "title" | "type" => Holds::Text,
        "required" => Holds::Texts,
        "maxItems" | "maxLength" | "maxProperties" | "maximum" | "multipleOf" => Holds::Number,
        "minItems" | "minLength" | "minProperties" | "minimum" => Holds::Number,
        "exclusiveMaximum" | "exclusiveMinimum" | "nullable" | "uniqueItems" => Holds::Bool,
        "enum" => Holds::List,
        "default" | "dependencies" | "example" | "externalDocs" => Holds::Anything,
        "items" | "not" => Holds::Schema,
        "additionalItems" | "additionalProperties" => Holds::SchemaOrBool,
        "allOf" | "anyOf" | "oneOf" => Holds::ListOfSchemas,
        "definitions" | "patternProperties" | "properties" => Holds::MapOfSchemas,
        _ if key.starts_with("x-kubernetes-") => Holds::Anything,
        _ => return None,
    })
}

/// Drops the keys that are no keywords, which old servers ignored and strict validation refuses, and collects their
/// paths. Fails with the first value of the wrong type; the message continues a sentence about that field.
pub fn tidy(schema: &mut Value, at: &Path, strays: &mut Vec<Path>) -> Result<(), Problem> {
    let node = schema.as_object_mut().ok_or_else(|| mistyped(at, "a schema"))?;
    node.retain(|key, value| {
        let is_keyword = holds(key).is_some();
        if !is_keyword && !value.is_null() {
            strays.push(at.key(key));
        }
        // The server reads a null as an absent keyword.
        is_keyword && !value.is_null()
    });
    for (key, value) in node {
        let at = at.key(key);
        match (holds(key).unwrap_or(Holds::Anything), value) {
            (Holds::Text, value) if !value.is_string() => return Err(mistyped(&at, "a string")),
            (Holds::List, value) if !value.is_array() => return Err(mistyped(&at, "a list")),
            (Holds::Number, value) if !value.is_number() => return Err(mistyped(&at, "a number")),
            (Holds::Bool, value) if !value.is_boolean() => return Err(mistyped(&at, "true or false")),
            (Holds::Texts, value) if !value.is_array() || !value.items().iter().all(Value::is_string) => {
                return Err(mistyped(&at, "a list of strings"));
            }
            (Holds::SchemaOrBool, Value::Bool(_)) => {}
            (Holds::Schema | Holds::SchemaOrBool, value) => tidy(value, &at, strays)?,
            (Holds::ListOfSchemas, Value::Array(all)) => {
                all.iter_mut().enumerate().try_for_each(|(index, one)| tidy(one, &at.index(index), strays))?;
            }
            (Holds::MapOfSchemas, Value::Object(all)) => {
                let mut stated = all.iter_mut().filter(|(_, one)| !one.is_null());
                stated.try_for_each(|(name, one)| tidy(one, &at.key(name), strays))?;
            }
            (Holds::ListOfSchemas, _) => return Err(mistyped(&at, "a list")),
            (Holds::MapOfSchemas, _) => return Err(mistyped(&at, "a map")),
            _ => {}
        }
    }
    Ok(())
}

fn mistyped(at: &Path, needed: &str) -> Problem {
    let message = format!("must be {needed}, so the object is invalid");
    Problem::new(message).at(at).help(format!("write it as {needed}, or remove it"))
}
