//! The charts that a kustomization inflates.

use serde_json::Value;

use super::DeployerReach;
use super::release::{ChartReference, Release, ValuesHome};
use crate::model::Fields;
use crate::model::file_names::{joined, normalised};

/// `folder` is the kustomization's, and `namespace` that of the objects which state none.
pub fn releases(kustomization: &Value, folder: &str, namespace: &str, reach: &dyn DeployerReach) -> Vec<Release> {
    let beside = |path: &str| normalised(&joined(folder, path));
    let home = kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts");
    let mut releases = Vec::new();
    for (field, entry) in kustomization["helmCharts"].items_at("helmCharts") {
        let name = entry["name"].text();
        let chart = ChartReference::called(name).pinned(&entry["version"], (None, field.at("version")));
        let own_namespace = entry["namespace"].as_str().unwrap_or(namespace);
        let mut release = Release::new(
            entry["releaseName"].as_str().unwrap_or(name),
            own_namespace,
            field.clone(),
            chart,
        );
        release.take_chart_in(&beside(&joined(home, name)), reach);
        if let Some(path) = entry["valuesFile"].as_str() {
            release.add_file(field.at("valuesFile"), &beside(path), false, reach);
        }
        release.add(
            field.at("valuesInline"),
            ValuesHome::InPlace,
            entry["valuesInline"].clone(),
        );
        for (field, path) in entry["additionalValuesFiles"].items_at(field.at("additionalValuesFiles")) {
            release.add_file(field, &beside(path.text()), false, reach);
        }
        releases.push(release);
    }
    releases
}
