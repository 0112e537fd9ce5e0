//! A text file among the inputs, held as an object so that a fix can change it together with the manifests.

use serde_json::{Value, json};

use super::{Fields, Kind, Object};

pub const KIND: Kind = Kind {
    name: "File",
    groups: &["lbfix.dev"],
};
/// The field that holds the file's contents.
pub const TEXT: &str = "text";
/// The field that lists the name and key of each ConfigMap that is made of it.
pub const USES: &str = "generated";
/// The only file that is known by its name alone.
pub const GCE_CONF: &str = "gce.conf";

/// `generated` has the name and key of each ConfigMap that a kustomization makes of the file.
pub fn new(path: &str, text: &str, generated: &[(String, String)]) -> Value {
    json!({"apiVersion": "lbfix.dev/v1", "kind": KIND.name, "metadata": {"name": path}, TEXT: text, USES: generated})
}

/// Whether the file can be this key of a ConfigMap, or of the one with this name.
/// With no generator, it is under its own name in a ConfigMap made by hand.
pub fn may_be(file: &Object, config_map: Option<&str>, key: &str) -> bool {
    match file[USES].items() {
        [] => file.name().rsplit('/').next() == Some(key),
        uses => uses.iter().any(|used| {
            let [used_in, used_as] = used.items() else { return false };
            config_map.is_none_or(|name| used_in == name) && used_as == key
        }),
    }
}
