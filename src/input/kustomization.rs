//! What a kustomization says of the files around it that decides how they are read.

use std::collections::HashMap;

use serde_json::Value;

use super::Origin;
use crate::model::Fields;
use crate::model::file_names::{file_name, folder_of, is_inside, joined, normalised};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileRole {
    Patch,
    /// Read into a ConfigMap or Secret as it is.
    Data,
}

pub struct KustomizationFile {
    pub name: String,
    pub origin: Origin,
    pub value: Value,
}

/// One of the `files` of a generator.
pub struct GeneratorFile<'k> {
    pub generator: &'k Value,
    pub key: &'k str,
    pub path: String,
}

/// The key and the path of an item of a generator's `files`.
pub fn key_and_path(file: &str) -> (&str, &str) {
    file.split_once('=').unwrap_or((file_name(file), file))
}

pub fn file_roles(kustomizations: &[KustomizationFile]) -> HashMap<String, FileRole> {
    let mut roles = HashMap::new();
    for kustomization in kustomizations {
        for list in ["configMapGenerator", "secretGenerator"] {
            roles.extend(
                kustomization
                    .generator_files(list)
                    .map(|file| (file.path, FileRole::Data)),
            );
        }
        for list in ["patches", "patchesStrategicMerge", "patchesJson6902"] {
            let patches = kustomization.value[list].items().iter();
            let files = patches.filter_map(|patch| patch.as_str().or(patch["path"].as_str()));
            roles.extend(files.map(|file| (kustomization.resolve(file), FileRole::Patch)));
        }
    }
    roles
}

impl KustomizationFile {
    pub fn is_named_so(path: &str) -> bool {
        FILE_NAMES.contains(&file_name(path))
    }

    fn resolve(&self, relative: &str) -> String {
        normalised(&joined(folder_of(&self.name), relative))
    }

    pub(super) fn generator_files(&self, list: &str) -> impl Iterator<Item = GeneratorFile<'_>> {
        self.value[list].items().iter().flat_map(move |generator| {
            let files = generator["files"].texts().map(key_and_path);
            files.map(move |(key, path)| GeneratorFile {
                generator,
                key,
                path: self.resolve(path),
            })
        })
    }

    /// Whether a file that it names is part of the input: it is so itself, and kustomize would load the file.
    pub(super) fn gives_as_input(&self, path: &str) -> bool {
        self.origin != Origin::Nearby && is_inside(path, &self.resolve("."))
    }
}
