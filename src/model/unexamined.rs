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
    /// Charts that a kustomization inflates, or that anything but a HelmRelease installs.
    pub charts: usize,
    pub remote_bases: usize,
    pub plugins: usize,
    /// The paths of deployers that are missing, or in another repository.
    pub deployed_paths: usize,
    /// The ApplicationSets with a `templatePatch`, and the Applications with a plugin or an `.argocd-source.yaml`.
    pub deployer_patches: usize,
    pub unreadable_files: usize,
}

impl Unexamined {
    /// Counts an object of a stream that stands for the objects of a chart.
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

    /// Counts a release of a cluster that is not rendered, by the kind of its deployer.
    pub fn note_release(&mut self, kind: &str) {
        *if kind == "HelmRelease" {
            &mut self.helm_releases
        } else {
            &mut self.charts
        } += 1;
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
            (self.deployed_paths, "the path of ", "Flux or Argo CD object"),
            (self.deployer_patches, "the changes made by ", "Argo CD object"),
            (self.unreadable_files, "", "missing or unreadable file"),
        ];
        let met = counts.into_iter().filter(|(count, ..)| *count > 0);
        listed(met.map(|(count, lead, noun)| format!("{lead}{}", plural(count, noun))))
    }
}
