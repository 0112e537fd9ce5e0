//! Where secret values stand: in a Secret, in one inside another object, in a generator, or in a patch for one.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;
use serde_json::Value;

use crate::model::{Fields, field};

/// The keys that carry values in a Secret, and in the patches of kustomize, Flux, Istio and lbfix that aim at one.
const VALUE_KEYS: [&str; 9] = [
    "data",
    "stringData",
    "patch",
    "patches",
    "jsonPatch",
    "mergePatch",
    "strategicMerge",
    "set",
    "append",
];
const PUBLIC_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

fn is_secret_kind(kind: &Value) -> bool {
    kind.text().eq_ignore_ascii_case("Secret")
}

/// A forgotten `---` leaves a Secret's fields in the object after it.
fn is_secret(object: &Value) -> bool {
    let has = |key: &str| field(object, key).is_some();
    field(object, "kind").is_some_and(is_secret_kind)
        || has("stringData")
        || (has("data") && (["spec", "rules", "roleRef"].into_iter().any(has) || is_built_in_without_data(object)))
}

fn is_built_in_without_data(object: &Value) -> bool {
    let api_version = object["apiVersion"].text();
    let is_built_in = api_version == "v1" || api_version.contains(".k8s.io/");
    is_built_in && !object["kind"].text().eq_ignore_ascii_case("ConfigMap")
}

/// Whether all below this key of `map` is secret. `outer_key` is the nearest key above the map, or None at the top.
pub fn is_secret_field(outer_key: Option<&str>, map: &Value, key: &str) -> bool {
    match key {
        _ if outer_key.is_none() && is_secret(map) => !PUBLIC_KEYS.contains(&key),
        // In a CRD's schema these are the names of fields.
        _ if outer_key == Some("properties") => false,
        "stringData" => true,
        // Indented too far, it may well be a Secret's.
        "data" if matches!(outer_key, Some("metadata" | "labels" | "annotations")) && map[key].is_object() => true,
        // kustomize takes its keys in any letter case.
        _ if key.eq_ignore_ascii_case("literals") => {
            outer_key.is_some_and(|outer| outer.eq_ignore_ascii_case("secretGenerator"))
                || map["kind"] == "SecretGenerator"
        }
        "items" => map["kind"] == "SecretList",
        _ => VALUE_KEYS.contains(&key) && (is_secret_kind(&map["kind"]) || is_secret_kind(&map["target"]["kind"])),
    }
}

/// Whether a string is itself a manifest with secret values, as a last-applied annotation or an inline patch may be.
pub fn embeds_secret(text: &str) -> bool {
    static WORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("ecret"));
    static KIND: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"kind\\?["']?\s*:\s*\\?["']?Secret\b"#).ok());
    let has_kind = || KIND.as_ref().is_none_or(|kind| kind.is_match(text));
    let has_data =
        || text.contains("stringData") || text.match_indices("data").any(|(at, _)| !text[..at].ends_with("meta"));
    text.len() > "kind:Secret".len()
        && WORD.find(text.as_bytes()).is_some()
        && ((has_data() && has_kind()) || (text.contains("ecretGenerator") && text.contains("literals")))
}

/// For text that could not be understood, so that any line of it might hold a secret value.
pub fn may_hold_secret(text: &str) -> bool {
    ["Secret", "kind: secret", "stringData", "secretGenerator", "iterals"]
        .iter()
        .any(|word| text.contains(word))
}

/// Whether a text holds a value as SOPS has encrypted it.
pub fn is_ciphertext(text: &str) -> bool {
    text.contains("ENC[AES")
}

pub fn holds_secret(object: &Value) -> bool {
    is_secret(object) || !secret_parts(object).is_empty()
}

/// The fields and strings of an object that are secret as a whole.
pub fn secret_parts(object: &Value) -> Vec<&Value> {
    let mut parts = Vec::new();
    collect(None, object, &mut parts);
    parts
}

fn collect<'v>(outer_key: Option<&str>, value: &'v Value, parts: &mut Vec<&'v Value>) {
    if value.as_str().is_some_and(embeds_secret) {
        parts.push(value);
    }
    for item in value.items() {
        collect(outer_key, item, parts);
    }
    for (key, inner) in value.fields() {
        if is_secret_field(outer_key, value, key) {
            parts.push(inner);
        } else {
            collect(Some(key), inner, parts);
        }
    }
}
