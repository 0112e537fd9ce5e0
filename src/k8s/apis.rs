//! Which release serves which version of a built-in kind.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ApiTable {
    groups: Vec<String>,
    last_default_beta_gone: Version,
    lineages: Vec<Lineage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lineage {
    kinds: Vec<String>,
    versions: Vec<Api>,
    instead: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Api {
    name: String,
    since: Option<Version>,
    gone: Option<Version>,
    manual: Option<String>,
}

static TABLE: LazyLock<ApiTable> = LazyLock::new(|| crate::data::load(include_str!("../../overlays/apis.yaml")));

/// What becomes of an alpha or beta API on a given cluster.
pub enum ApiFate {
    /// Not built in, or still served with nothing newer to move to.
    Stays,
    Moves {
        to: &'static str,
        gone: Version,
    },
    Removed {
        gone: Version,
        way_out: &'static str,
    },
    /// A built-in pre-release API that the table does not list.
    Unknown,
}

pub fn is_prerelease(api_version: &str) -> bool {
    let version = api_version.rsplit('/').next().unwrap_or_default();
    version.contains("beta") || version.contains("alpha")
}

pub fn fate(api_version: &str, kind: &str, cluster: Version) -> ApiFate {
    let group = api_version.split('/').next().unwrap_or_default();
    if !is_prerelease(api_version) || !TABLE.groups.iter().any(|known| known == group) {
        return ApiFate::Stays;
    }
    let lineage = lineage_of(kind);
    let found = lineage.and_then(|lineage| {
        Some((
            lineage,
            lineage.versions.iter().position(|api| api.name == api_version)?,
        ))
    });
    let Some((lineage, position)) = found else {
        return ApiFate::Unknown;
    };
    let (old, newer) = (&lineage.versions[position], &lineage.versions[..position]);
    let Some(gone) = old.gone else { return ApiFate::Stays };
    let served = newer
        .iter()
        .find(|api| api.since.is_some() && cluster.is_within(api.since, api.gone));
    match (served, &old.manual) {
        (Some(new), None) => ApiFate::Moves { to: &new.name, gone },
        _ if cluster < gone => ApiFate::Stays,
        (_, manual) => ApiFate::Removed {
            gone,
            way_out: manual.as_ref().or(lineage.instead.as_ref()).map_or("", String::as_str),
        },
    }
}

/// A version of a kind that the cluster is too old for.
pub struct TooNew {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub since: Version,
    /// The newest version that the cluster does serve.
    pub instead: Option<&'static str>,
}

pub fn too_new(cluster: Version) -> Vec<TooNew> {
    let mut found = Vec::new();
    for lineage in &TABLE.lineages {
        let served = lineage
            .versions
            .iter()
            .find(|api| cluster.is_within(api.since, api.gone));
        let instead = served.map(|api| api.name.as_str());
        for api in &lineage.versions {
            let Some(since) = api.since.filter(|since| cluster < *since) else {
                continue;
            };
            found.extend(lineage.kinds.iter().map(|kind| TooNew {
                api_version: &api.name,
                kind,
                since,
                instead,
            }));
        }
    }
    found
}

/// The apiVersion and kind of all that the table lists and the cluster serves by default.
pub fn served(cluster: Version) -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lineages.iter().flat_map(move |lineage| {
        let is_on_by_default = |api: &Api| {
            !is_prerelease(&api.name)
                || (api.name.contains("beta") && api.gone.is_some_and(|gone| gone <= TABLE.last_default_beta_gone))
        };
        let is_on = move |api: &&Api| cluster.is_within(api.since, api.gone) && is_on_by_default(api);
        let versions = lineage.versions.iter().filter(is_on);
        versions.flat_map(|api| lineage.kinds.iter().map(|kind| (api.name.as_str(), kind.as_str())))
    })
}

fn lineage_of(kind: &str) -> Option<&'static Lineage> {
    TABLE
        .lineages
        .iter()
        .find(|lineage| lineage.kinds.iter().any(|known| known == kind))
}

/// Each apiVersion that a kind has had.
pub fn versions_of(kind: &str) -> impl Iterator<Item = &'static str> {
    lineage_of(kind)
        .into_iter()
        .flat_map(|lineage| &lineage.versions)
        .map(|api| api.name.as_str())
}

/// The first release that serves a kind under a version, if the table knows it.
pub fn since(api_version: &str, kind: &str) -> Option<Version> {
    lineage_of(kind)?
        .versions
        .iter()
        .find(|api| api.name == api_version)?
        .since
}

pub fn is_listed(kind: &str) -> bool {
    lineage_of(kind).is_some()
}

/// Whether the table lists the version, for any kind.
pub fn is_built_in(api_version: &str) -> bool {
    TABLE
        .lineages
        .iter()
        .flat_map(|lineage| &lineage.versions)
        .any(|api| api.name == api_version)
}

/// Whether the cluster has stopped serving a resource, such as `ingresses`, under this version.
pub fn is_gone(api_version: &str, resource: &str, cluster: Version) -> bool {
    let is_named = |kind: &String| resource.starts_with(kind.to_lowercase().trim_end_matches('y'));
    let lineages = TABLE
        .lineages
        .iter()
        .filter(|lineage| lineage.kinds.iter().any(is_named));
    lineages
        .flat_map(|lineage| &lineage.versions)
        .any(|api| api.name == api_version && api.gone.is_some_and(|gone| cluster >= gone))
}
