//! An object as it must be written for a build to give it: with its variables, and without what the build adds.

use serde_json::Value;

use super::spellings::VariableSpellings;
use crate::model::{Fields, Path};
use crate::sources::clusters::part::FolderPart;
use crate::sources::kustomize::tree::Mark;

/// Where a new object is written.
pub struct Setting<'a> {
    pub folder: &'a FolderPart,
    pub marks: &'a [&'a Mark],
    /// The source of the object that it is added for.
    pub neighbour: &'a Value,
    /// It is in that one's file and namespace.
    pub is_beside: bool,
}

impl VariableSpellings {
    /// None if one of its variables would not get there what it gets in the Ingress.
    pub fn added(&self, wanted: &Value, setting: &Setting) -> Option<Value> {
        let fits = self.fits(wanted, setting.folder.variables.as_ref());
        let mut object = wanted.clone();
        let mut is_placed = setting.folder.default_namespace.as_deref() == wanted["metadata"]["namespace"].as_str();
        for mark in setting.marks.iter().rev() {
            let name = object["metadata"]["name"].text();
            let bare = match mark {
                Mark::Prefix(prefix) => name.strip_prefix(prefix),
                Mark::Suffix(suffix) => name.strip_suffix(suffix),
                Mark::Namespace { .. } | Mark::Pairs(_) => None,
            };
            if let Some(bare) = bare.map(Value::from) {
                Path::from("metadata.name").put(&mut object, bare);
            }
            is_placed |= matches!(mark, Mark::Namespace { .. });
            if let Mark::Pairs(pairs) = mark {
                drop_stamped(&mut object, pairs, setting.neighbour);
            }
        }
        for (_, pairs) in setting.folder.common_metadata.fields() {
            drop_stamped(&mut object, pairs, setting.neighbour);
        }
        let mut object = self.with_variables(&object, setting.folder.variables.as_ref());
        let namespace = Path::from("metadata.namespace");
        match namespace.get(setting.neighbour) {
            Value::Null if is_placed => drop(namespace.remove(&mut object)),
            stated @ Value::String(_) if setting.is_beside => namespace.put(&mut object, stated.clone()),
            _ => {}
        }
        fits.then_some(object)
    }
}

/// Takes out the labels and annotations that the build puts in, unless the neighbour states them itself.
fn drop_stamped(object: &mut Value, pairs: &Value, neighbour: &Value) {
    for map in ["metadata.labels", "metadata.annotations"].map(Path::from) {
        for (key, value) in pairs.fields() {
            let field = map.key(key);
            if field.get(object).printed() == value.printed() && field.get(neighbour) != field.get(object) {
                field.remove(object);
            }
        }
        if map.get(object).fields().next().is_none() {
            map.remove(object);
        }
    }
}
