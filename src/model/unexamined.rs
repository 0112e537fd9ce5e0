//! What an input leads to that lbfix has not seen, so that "nothing to change" is no false all-clear.

use serde::Serialize;

use super::{Body, Fields};
use crate::wording::{listed, plural};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unexamined {
    pub templates: usize,
    pub encrypted_files: usize,
    pub excluded_files: usize,
    pub helm_releases: usize,
    /// Charts that a kustomization inflates or an Argo CD Application installs.
    pub charts: usize,
    pub remote_bases: usize,
    pub plugins: usize,
    /// The JSON patches that give Flux or Argo CD patches of their own.
    pub deployer_patches: usize,
    pub unreadable_files: usize,
}

impl Unexamined {
    /// Counts an object that stands for the objects of a chart.
    pub fn note(&mut self, object: &Body) {
        match object.header.kind() {
            "HelmRelease" => self.helm_releases += 1,
            "Application" if object.header.api_version().starts_with("argoproj.io/") => {
                let object = object.peek();
                let sources = object["spec"]["sources"]
                    .items()
                    .iter()
                    .chain([&object["spec"]["source"]]);
                self.charts += sources
                    .filter(|source| !source["chart"].is_null() || !source["helm"].is_null())
                    .count();
            }
            _ => {}
        }
    }

    /// Empty if all was examined.
    pub fn describe(&self) -> String {
        let counts = [
            (self.templates, "", "template"),
            (self.encrypted_files, "", "encrypted file"),
            (self.excluded_files, "", "excluded file"),
            (self.helm_releases, "the charts and values of ", "HelmRelease"),
            (self.charts, "", "Helm chart"),
            (self.remote_bases, "", "remote base"),
            (self.plugins, "the work of ", "kustomize plugin"),
            (self.deployer_patches, "the patches of ", "Flux or Argo CD object"),
            (self.unreadable_files, "", "missing or unreadable file"),
        ];
        let met = counts.into_iter().filter(|(count, ..)| *count > 0);
        listed(met.map(|(count, lead, noun)| format!("{lead}{}", plural(count, noun))))
    }
}
