//! The subcharts of a release.

use serde_json::Value;

use super::release::{ChartReference, Release};
use super::{DeployerReach, values};
use crate::model::Fields;
use crate::model::file_names::{joined, normalised};

/// A chart from elsewhere does not show its subcharts, but values under this key are those of one.
const KNOWN_SUBCHART: &str = "ingress-nginx";

pub struct Subchart {
    /// The key of its values.
    pub key: String,
    /// None if the values switch it off.
    pub release: Option<Release>,
}

/// The entries of `dependencies`, from the texts of a chart's Chart.yaml and requirements.yaml.
pub fn dependencies(texts: impl IntoIterator<Item = String>) -> Vec<Value> {
    let lists = texts.into_iter().filter_map(|text| values::read(&text).ok());
    lists.flat_map(|file| file["dependencies"].items().to_vec()).collect()
}

/// Where a dependency comes from, for a chart in this folder.
pub fn chart_of(dependency: &Value, folder: &str) -> ChartReference {
    let (name, repository) = (dependency["name"].text(), dependency["repository"].text());
    let own_folder = match repository.strip_prefix("file://") {
        Some(path) => normalised(&joined(folder, path)),
        None => joined(folder, &format!("charts/{name}")),
    };
    ChartReference {
        name: name.to_owned(),
        version: Some(dependency["version"].printed()).filter(|_| !dependency["version"].is_null()),
        repository: Some(repository.to_owned()).filter(|url| url.contains("://") && !url.starts_with("file://")),
        folder: Some(own_folder),
        ..ChartReference::default()
    }
}

pub fn subcharts(release: &Release, reach: &dyn DeployerReach) -> Vec<Subchart> {
    let subchart = |key: &str, chart, is_on: bool| Subchart {
        key: key.to_owned(),
        release: is_on.then(|| release.of_subchart(key, chart, reach)),
    };
    let Some(folder) = &release.chart.folder else {
        let own = &release.values[KNOWN_SUBCHART];
        let chart = || ChartReference::called(KNOWN_SUBCHART);
        let known = own["controller"]
            .is_object()
            .then(|| subchart(KNOWN_SUBCHART, chart(), !values::is_disabled(own)));
        return Vec::from_iter(known);
    };
    let texts = ["Chart.yaml", "requirements.yaml"].map(|file| reach.text(&joined(folder, file)));
    let of_entry = |entry: &Value| {
        let key = entry["alias"].as_str().unwrap_or(entry["name"].text());
        subchart(key, chart_of(entry, folder), is_enabled(entry, &release.values))
    };
    dependencies(texts.into_iter().flatten()).iter().map(of_entry).collect()
}

/// The first condition that is set decides, and then the tags.
fn is_enabled(dependency: &Value, given: &Value) -> bool {
    let switch = |name: &str| values::path_of_parameter(name.trim())?.get(given).as_bool();
    let tags: Vec<bool> = dependency["tags"]
        .texts()
        .filter_map(|tag| given["tags"][tag].as_bool())
        .collect();
    let by_condition = dependency["condition"].text().split(',').find_map(switch);
    by_condition.unwrap_or(tags.is_empty() || tags.contains(&true))
}
