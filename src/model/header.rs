//! The few fields by which an object is found, and known to be of no concern.

use serde_json::Value;

use super::value::field;

pub const SKIP: &str = "lbfix.dev/skip";
pub const PREVIOUS_NAMES: &str = "internal.config.kubernetes.io/previousNames";
pub const PREVIOUS_NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";
/// The file that kpt read an item from, in the present spelling and the older one.
pub const PATH_KEYS: [&str; 2] = ["internal.config.kubernetes.io/path", "config.kubernetes.io/path"];

/// A field that is absent or no string is empty.
#[derive(Clone, Debug)]
pub struct Header {
    pub api_version: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub namespace: Box<str>,
    /// Those named above that the object has. Most have none.
    annotations: Box<[(&'static str, Box<str>)]>,
}

impl Header {
    pub fn of(object: &Value) -> Self {
        let metadata = field(object, "metadata").unwrap_or(&Value::Null);
        let annotations = field(metadata, "annotations").unwrap_or(&Value::Null);
        let text = |map: &Value, key: &str| field(map, key).and_then(Value::as_str).map(Box::from);
        let keys = [SKIP, PREVIOUS_NAMES, PREVIOUS_NAMESPACES].into_iter().chain(PATH_KEYS);
        Self {
            api_version: text(object, "apiVersion").unwrap_or_default(),
            kind: text(object, "kind").unwrap_or_default(),
            name: text(metadata, "name").unwrap_or_default(),
            namespace: text(metadata, "namespace").unwrap_or_default(),
            annotations: keys.filter_map(|key| Some((key, text(annotations, key)?))).collect(),
        }
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.iter().find(|(own, _)| *own == key).map(|(_, value)| &**value)
    }

    /// The entries of one of the annotations above that is a list with commas.
    pub fn listed_in<'h>(&'h self, key: &str) -> impl Iterator<Item = &'h str> + use<'h> {
        self.annotation(key).into_iter().flat_map(|list| list.split(','))
    }

    /// The file that kpt read the object from.
    pub fn package_path(&self) -> Option<&str> {
        PATH_KEYS.iter().filter_map(|key| self.annotation(key)).find(|path| !path.is_empty())
    }
}
