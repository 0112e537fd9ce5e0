//! The namespace that a deployer gives the objects which state none.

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
