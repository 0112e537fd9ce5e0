//! The config's JSON Schema, made from the types that read it.

use serde_json::{Value, json};

use super::Spec;
use crate::model::Fields;
use crate::overlay::{OVERLAYS, Registered, names, names_and_codes, options};

pub fn spec() -> Value {
    options::schema::<Spec>()
}

pub fn entry(overlay: &Registered) -> Value {
    (overlay.schema)()
}

pub fn alternatives(schema: &Value) -> Vec<&Value> {
    let nested = schema["anyOf"]
        .items()
        .iter()
        .chain(schema["oneOf"].items())
        .flat_map(alternatives);
    std::iter::once(schema).chain(nested).collect()
}

pub fn property<'s>(schema: &'s Value, key: &str) -> &'s Value {
    let find = |schema: &'s Value| schema["properties"].get(key).or(schema.get("additionalProperties"));
    alternatives(schema).into_iter().find_map(find).unwrap_or(&Value::Null)
}

pub fn allows(schema: &Value, type_name: &str) -> bool {
    let is_it = |schema: &&Value| schema["type"] == type_name || schema["type"].texts().any(|name| name == type_name);
    alternatives(schema).iter().any(is_it)
}

/// Where an option takes a whole number, one in quotes becomes that number, as templates and ConfigMaps quote them.
pub fn unquote_numbers(option: &mut Value, schema: &Value) {
    match option {
        Value::String(text) if allows(schema, "integer") => {
            if let Ok(number) = text.parse::<i64>() {
                *option = number.into();
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                unquote_numbers(field, property(schema, key));
            }
        }
        Value::Array(items) => {
            if let Some(of_item) = alternatives(schema).into_iter().find_map(|schema| schema.get("items")) {
                items.iter_mut().for_each(|item| unquote_numbers(item, of_item));
            }
        }
        _ => {}
    }
}

/// The JSON Schema of an `LbFix` object.
pub fn json_schema() -> String {
    let one_or_many = |name: &str| {
        let entry = json!({"$ref": format!("#/$defs/{name}")});
        (
            name.to_owned(),
            json!({"anyOf": [entry, {"type": "array", "items": entry}, {"type": "null"}]}),
        )
    };
    let mut spec = spec();
    let keys = &mut spec["properties"];
    keys["overlays"]["properties"] = names().map(one_or_many).collect();
    keys["overlays"]["additionalProperties"] = false.into();
    keys["enable"]["items"]["enum"] = names().collect();
    keys["only"]["items"]["enum"] = names().collect();
    keys["skip"]["items"]["enum"] = names_and_codes().collect();
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "LbFix",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": {"const": "lbfix.dev/v1"},
            "kind": {"const": "LbFix"},
            "metadata": {"type": "object"},
            "argsOneLiner": {"type": "string", "description": "Flags, when kustomize runs lbfix as a legacy plugin."},
            "spec": spec,
        },
        "$defs": OVERLAYS.iter().map(|overlay| (overlay.name.to_owned(), entry(overlay))).collect::<Value>(),
    });
    format!("{schema:#}\n")
}
