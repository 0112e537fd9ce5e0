//! The annotations by which kustomize, kpt and Helm track an object while a function has it.

use serde_json::{Map, Value};

use crate::model::{Fields, Object, field};

const PREFIXES: [&str; 2] = ["internal.config.kubernetes.io/", "postrenderer.helm.sh/"];
const KEYS: [&str; 4] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "kustomize.config.k8s.io/id",
];

/// Those that say which file an item belongs to. Copying any other to a new object can fail the build.
const FILE_KEYS: [&str; 3] = [
    "config.kubernetes.io/path",
    "internal.config.kubernetes.io/path",
    "postrenderer.helm.sh/postrender-filename",
];

/// The host takes these off again, so no server sees them.
pub fn is_host_annotation(key: &str) -> bool {
    KEYS.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Has the host put a new object in its neighbour's file.
pub fn file_beside(neighbour: &Object, new: &mut Value) {
    AnnotationCopies::of(&neighbour.peek(), |key| FILE_KEYS.contains(&key)).add_to(new);
}

/// Copies of some of an object's annotations.
pub struct AnnotationCopies(Vec<(String, Value)>);

impl AnnotationCopies {
    pub fn of_host(object: &Value) -> Self {
        Self::of(object, is_host_annotation)
    }

    fn of(object: &Value, is_wanted: impl Fn(&str) -> bool) -> Self {
        let all = field(object, "metadata").and_then(|metadata| field(metadata, "annotations"));
        let wanted = all.unwrap_or(&Value::Null).fields().filter(|(key, _)| is_wanted(key));
        Self(wanted.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// Adds those that the object lacks.
    pub fn add_to(&self, object: &mut Value) {
        for (key, value) in &self.0 {
            let annotations = map_at(object, "metadata").and_then(|metadata| map_at(metadata, "annotations"));
            if let Some(annotations) = annotations.and_then(Value::as_object_mut) {
                annotations.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
}

fn map_at<'v>(parent: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    let slot = parent.as_object_mut()?.entry(key).or_insert(Value::Null);
    if slot.is_null() {
        *slot = Value::Object(Map::new());
    }
    Some(slot)
}

/// Which document of its file kpt read an item from. Hosts write a string, and the specification's example a number.
pub fn package_index(object: &Value) -> Option<u32> {
    let annotations = &object["metadata"]["annotations"];
    let keys = ["internal.config.kubernetes.io/index", "config.kubernetes.io/index"];
    keys.iter().find_map(|key| annotations[key].printed().parse().ok())
}
