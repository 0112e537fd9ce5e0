//! What a deployer writes into the objects that it applies.

use serde_json::Value;

use crate::model::{Fields, Path, group_and_version};
use crate::schema;

/// None if the object states one, or is in none.
pub fn with_namespace(object: &Value, namespace: &str) -> Option<Value> {
    let (group, _) = group_and_version(object["apiVersion"].text());
    let lacks_one =
        object["metadata"]["namespace"].text().is_empty() && !schema::is_cluster_scoped(group, object["kind"].text());
    lacks_one.then(|| {
        let mut placed = object.clone();
        Path::from("metadata.namespace").put(&mut placed, namespace.into());
        placed
    })
}

/// `common` is Flux's `commonMetadata`.
pub fn add_common_metadata(object: &mut Value, common: &Value) {
    for (map, pairs) in common.fields() {
        for (key, text) in pairs.fields() {
            Path::from("metadata").key(map).key(key).put(object, text.clone());
        }
    }
}
