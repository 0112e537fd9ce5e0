//! kustomize's field specs: a type, and a path that passes through lists.

use serde_json::Value;

use crate::model::{Fields, Path, Step, field, group_and_version};
use crate::sources::kustomize::document::{At, SourceDocuments};
use crate::yaml::MAX_DEPTH;

#[derive(Clone, Debug)]
pub struct FieldSpec {
    group: String,
    version: String,
    pub kind: String,
    pub keys: Vec<String>,
    create: bool,
    /// None for one of kustomize's own.
    pub at: Option<At>,
}

/// Splits at each `/` that has no backslash before it.
pub fn split(path: &str) -> Vec<String> {
    let keys = path.replace("\\/", "\0");
    keys.split('/')
        .filter(|key| !key.is_empty())
        .take(MAX_DEPTH)
        .map(|key| key.replace('\0', "/"))
        .collect()
}

impl FieldSpec {
    pub fn new(group: &str, version: &str, kind: &str, path: &str, create: bool) -> Self {
        Self {
            group: group.to_owned(),
            version: version.to_owned(),
            kind: kind.to_owned(),
            keys: split(path),
            create,
            at: None,
        }
    }

    pub fn read(documents: &SourceDocuments, at: At) -> Self {
        let spec = documents.get(&at);
        let [group, version, kind, path] = ["group", "version", "kind", "path"].map(|key| spec[key].text());
        Self {
            at: Some(at),
            ..Self::new(group, version, kind, path, spec["create"] == true)
        }
    }

    pub fn read_all(documents: &SourceDocuments, list: &At) -> Vec<Self> {
        (0..documents.get(list).items().len())
            .map(|index| Self::read(documents, list.index(index)))
            .collect()
    }

    pub fn selects(&self, object: &Value) -> bool {
        let allows = |stated: &str, actual: &str| stated.is_empty() || stated == actual;
        let text = |key: &str| field(object, key).map_or("", Fields::text);
        allows(&self.kind, text("kind")) && {
            let (group, version) = group_and_version(text("apiVersion"));
            allows(&self.group, group) && allows(&self.version, version)
        }
    }

    /// The fields that it leads to in an object, with those that it would create if `may_create`.
    pub fn find(&self, object: &Value, may_create: bool) -> Vec<Path> {
        let mut found = Vec::new();
        if !self.keys.is_empty() && self.selects(object) {
            descend(
                object,
                &self.keys,
                self.create && may_create,
                &mut Path::default(),
                &mut found,
            );
        }
        found
    }
}

fn descend(value: &Value, keys: &[String], creates: bool, path: &mut Path, found: &mut Vec<Path>) {
    let Some((key, rest)) = keys.split_first() else {
        return found.push(path.clone());
    };
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                path.below([Step::Index(index)], |path| descend(item, keys, creates, path, found));
            }
        }
        Value::Object(_) | Value::Null => {
            let (name, is_list) = key
                .strip_suffix("[]")
                .map_or((key.as_str(), false), |name| (name, true));
            let inner = field(value, name).unwrap_or(&Value::Null);
            if !inner.is_null() || (creates && !is_list) {
                path.below([Step::key(name)], |path| descend(inner, rest, creates, path, found));
            }
        }
        _ => {}
    }
}
