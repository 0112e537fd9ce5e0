//! Folders whose names show them to be for different clusters, even where no object is in both.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Stream;
use crate::data;
use crate::model::Object;
use crate::model::file_names::common_length;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FolderNames {
    stages: Vec<Vec<String>>,
    of_clusters: Vec<String>,
    shared: Vec<String>,
}

static NAMES: LazyLock<FolderNames> = LazyLock::new(|| data::load(include_str!("../../overlays/folders.yaml")));

impl Stream {
    pub fn are_in_folders_apart(&self, a: &Object, b: &Object) -> bool {
        a.place != b.place && are_apart(self.folders_of(a), self.folders_of(b))
    }
}

/// Each is the folders that lead to a file.
fn are_apart(a: &[String], b: &[String]) -> bool {
    let common = common_length(a, b);
    let ((above, own), other) = (a.split_at(common), &b[common..]);
    if own.is_empty() || other.is_empty() {
        return false;
    }
    let names = &NAMES;
    let are_clusters = above.last().is_some_and(|parent| names.of_clusters.contains(parent))
        && ![own, other].iter().any(|folders| names.shared.contains(&folders[0]));
    are_clusters || named_stage(own).zip(named_stage(other)).is_some_and(|(a, b)| a != b)
}

/// The innermost stage that these folders name, in its first spelling.
pub fn named_stage(folders: &[String]) -> Option<&'static str> {
    let is_named = |names: &&Vec<String>, word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    let mut words = folders.iter().rev().flat_map(|folder| folder.split(['-', '_', '.']));
    let names = words.find_map(|word| NAMES.stages.iter().find(|names| is_named(names, word)))?;
    names.first().map(String::as_str)
}

/// The innermost of these folders that lies in a folder of clusters, and whether that is sure to hold whole clusters.
pub fn named_cluster(folders: &[String]) -> Option<(&str, bool)> {
    let is_one = |pair: &&[String]| NAMES.of_clusters.contains(&pair[0]) && !is_shared_name(&pair[1]);
    let pair = folders.windows(2).rev().find(is_one)?;
    Some((&pair[1], NAMES.of_clusters.first() == Some(&pair[0])))
}

/// Whether a folder beside those of the clusters is for all of them.
pub fn is_shared_name(folder: &str) -> bool {
    NAMES.shared.iter().any(|shared| shared == folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_and_clusters_are_apart_and_their_shared_parts_are_not() {
        let folders = |path: &str| path.split('/').map(str::to_owned).collect::<Vec<_>>();
        for (a, b, wanted) in [
            ("dev", "prod", true),
            ("apps/shop-staging", "infra/Production", true),
            ("clusters/eu/apps", "clusters/us", true),
            ("apps/prod", "infra/production", false),
            ("apps/prod", "infra", false),
            ("home/dev/infra", "home/dev/prod", false),
            ("clusters/eu", "clusters/base", false),
            ("clusters/eu/apps", "clusters/eu/infra", false),
            ("prod", "prod/devices", false),
        ] {
            assert_eq!(are_apart(&folders(a), &folders(b)), wanted, "{a} and {b}");
        }
    }
}
