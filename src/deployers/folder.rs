//! An order to apply a folder.

use globset::{Glob, GlobMatcher};
use serde_json::Value;

use super::variables::VariableSource;
use crate::model::file_names::{folder_of, is_yaml, joined};
use crate::model::{Path, Problem};

#[derive(Clone, Default)]
pub struct FolderOrder {
    /// Tells one repository from another.
    pub source: String,
    /// From the repository's root.
    pub path: String,
    pub path_field: Path,
    /// The map with the deployer's patches, images, components and replicas.
    pub edits_field: Path,
    /// Its namespace, affixes, labels and annotations, under the keys of a kustomization.
    pub stamps: Value,
    /// Which files count if the folder has no kustomization.
    pub filter: ManifestFilter,
    /// Flux then writes a kustomization, and Argo CD applies the files as they are.
    pub always_kustomizes: bool,
    /// For the objects that state none.
    pub default_namespace: Option<String>,
    /// The labels and annotations that each object gets after the build.
    pub common_metadata: Value,
    /// None if nothing is substituted. Of two that define a variable, the later wins.
    pub variables: Option<Vec<VariableSource>>,
    /// What else changes its objects, in a way that lbfix does not follow.
    pub unfollowed: Option<Box<Problem>>,
}

#[derive(Clone, Default)]
pub struct ManifestFilter {
    pub is_recursive: bool,
    pub takes_json: bool,
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
}

impl ManifestFilter {
    /// Every YAML file below the folder, as Flux has it.
    pub fn recursive() -> Self {
        Self {
            is_recursive: true,
            ..Self::default()
        }
    }

    /// Argo CD's `directory`. Its `*` takes a `/` too.
    pub fn of_directory(is_recursive: bool, include: &str, exclude: &str) -> Self {
        let matcher = |glob: &str| Some(Glob::new(glob).ok().filter(|_| !glob.is_empty())?.compile_matcher());
        Self {
            is_recursive,
            takes_json: true,
            include: matcher(include),
            exclude: matcher(exclude),
        }
    }

    /// Whether the file of this name is one of the folder's manifests.
    pub fn takes(&self, folder: &str, name: &str) -> bool {
        let Some(path) = name.strip_prefix(&joined(folder, "")) else {
            return false;
        };
        let is_manifest = is_yaml(path) || (self.takes_json && path.ends_with(".json"));
        is_manifest
            && (self.is_recursive || folder_of(path).is_empty())
            && self.include.as_ref().is_none_or(|glob| glob.is_match(path))
            && !self.exclude.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}
