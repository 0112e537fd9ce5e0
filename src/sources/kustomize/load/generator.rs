//! The ConfigMap or Secret that a generator makes. Its name has no hash, a Secret has no values, and
//! the text of `files` is left out.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::TreeLoader;
use crate::input::Slot;
use crate::input::kustomization::key_and_path;
use crate::model::Fields;
use crate::sources::kustomize::document::{At, DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{BuildStep, Generator, Kustomization};
use crate::yaml;

impl TreeLoader<'_> {
    pub(super) fn generator(&mut self, node: &mut Kustomization, at: &At, entry: &Value, kind: &str) {
        // A file that is missing here, as a secret one often is, hides values but no object.
        let was_partial = node.is_partial;
        let (mut data, mut loose_files, mut files) = (Map::new(), Vec::new(), Vec::new());
        let is_open = kind == "ConfigMap";
        for path in entry["envs"].texts().chain(entry["env"].as_str()) {
            let text = self
                .need(node, at, path)
                .filter(|_| is_open)
                .and_then(|name| self.text_of(&name));
            let lines = text.iter().flat_map(|text| text.lines()).map(str::trim_start);
            data.extend(
                lines
                    .filter(|line| !line.is_empty() && !line.starts_with('#'))
                    .map(pair),
            );
        }
        data.extend(
            entry["literals"]
                .texts()
                .filter(|_| is_open)
                .map(pair)
                .map(|(key, value)| (key, unquoted(value.text()))),
        );
        for (key, path) in entry["files"].texts().map(key_and_path) {
            let Some(name) = self.need(node, at, path).filter(|_| is_open) else {
                continue;
            };
            loose_files.extend(self.loose_file(&name).map(|document| (document, key.to_owned())));
            files.push((key.to_owned(), name));
        }
        node.is_partial = was_partial;

        let header = if entry["name"].is_null() {
            &entry["metadata"]
        } else {
            entry
        };
        let mut metadata = Map::new();
        for key in ["name", "namespace"].into_iter().filter(|key| header[key].is_string()) {
            metadata.insert(key.to_owned(), header[key].clone());
        }
        let shared = &self.value(node.document)["generatorOptions"];
        for key in ["labels", "annotations"] {
            let pairs = shared[key].fields().chain(entry["options"][key].fields());
            let pairs: Map<_, _> = pairs.map(|(key, value)| (key.clone(), value.clone())).collect();
            metadata.extend((!pairs.is_empty()).then(|| (key.to_owned(), pairs.into())));
        }
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data});
        let document = self.add_document(object, DocumentHome::Generated(at.clone()));
        node.steps.push(BuildStep::Generate(Generator {
            document,
            behavior: entry["behavior"].text().to_owned(),
            loose_files,
            files,
            has_hash: [shared, &entry["options"]]
                .iter()
                .all(|options| options["disableNameSuffixHash"] != true),
        }));
    }

    fn text_of(&self, name: &str) -> Option<String> {
        Some(
            yaml::decode_file(name, self.outside.read(Path::new(name)).ok()?)
                .ok()?
                .0,
        )
    }

    fn loose_file(&mut self, name: &str) -> Option<DocumentId> {
        let file = self.loaded.file_named(name)?;
        let is_loose = matches!(self.loaded.files[file].documents.first()?.slot, Slot::LooseFile(_));
        is_loose.then(|| self.documents_of(file).pop())?
    }
}

fn pair(line: &str) -> (String, Value) {
    let (key, value) = line.split_once('=').unwrap_or((line, ""));
    (key.to_owned(), value.into())
}

fn unquoted(text: &str) -> Value {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
        .into()
}
