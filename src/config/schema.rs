//! The config's JSON Schema, made from the types that read it.

use serde_json::{Value, json};

use super::Spec;
use crate::overlay::{OVERLAYS, Registered, names, names_and_codes, options};

pub fn spec() -> Value {
    options::schema::<Spec>()
}

pub fn entry(overlay: &Registered) -> Value {
    (overlay.schema)()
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
