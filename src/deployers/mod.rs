//! What the objects and files of Flux, Argo CD, helmfile and Rancher's Helm controller say. No other module reads their
//! fields.
//!
//! Each reader turns one of them into [`Order`]s: apply this folder, or install this release. `sources/clusters/` carries
//! those out. In a stream, where there is no folder to follow, `stand_in` reads the releases alone.

pub mod application_set;
mod argo;
mod flux;
mod folder;
pub mod helmfile;
pub mod inflated;
pub mod lingering;
pub mod named_hosts;
pub mod project;
mod rancher;
mod release;
pub mod stand_in;
mod templates;
pub mod umbrella;
pub mod values;
mod variables;

use std::borrow::Cow;

use serde_json::Value;

use crate::k8s::kinds;
use crate::model::{Fields, Header, Kind, Problem, is_placeholder};
pub use folder::{FolderOrder, ManifestFilter};
pub use release::{ChartReference, Release, ValuesHome};
pub use templates::filled_for_release;
pub use variables::Variables;

/// The kinds whose objects deploy others.
pub const KINDS: [Kind; 6] = [
    kinds::FLUX_KUSTOMIZATION,
    kinds::HELM_RELEASE,
    kinds::APPLICATION,
    kinds::APPLICATION_SET,
    kinds::RANCHER_CHART,
    kinds::RANCHER_CHART_CONFIG,
];

/// What a deployer is told to do.
pub enum Order {
    Apply(FolderOrder),
    Install(Release),
    /// Something that lbfix cannot follow.
    Unknown(Problem),
}

/// The cluster that a deployer sends something to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetCluster {
    pub name: String,
    pub known_by: KnownBy,
}

/// Two clusters are surely apart only if both are known by their names, or both by their addresses.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KnownBy {
    Name,
    Address,
    /// As by the name of a stage, or by the folder that an ApplicationSet has for it.
    #[default]
    Guess,
}

impl TargetCluster {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            known_by: KnownBy::Name,
        }
    }
}

/// What a reader may look up around a deployer.
pub trait DeployerReach {
    /// An object of the same cluster, with the caller's number for it.
    fn object(&self, kind: Kind, namespace: &str, name: &str) -> Option<(usize, Cow<'_, Value>)>;

    /// The name of the file or folder at a path from the root of a source, if that is this repository and has it.
    fn name_at(&self, _source: &str, _path: &str) -> Option<String> {
        None
    }

    /// The text of the file of this name.
    fn text(&self, _name: &str) -> Option<String> {
        None
    }

    /// The names of the YAML and JSON files below a folder.
    fn files_below(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }
}

pub fn is_deployer(header: &Header) -> bool {
    KINDS.iter().any(|&kind| header.is(kind))
}

/// Whether a file that has not been parsed may hold a deployer.
pub fn may_be_in(text: &str) -> bool {
    let has_version = |group: &&str| text.contains(&format!("{group}/v"));
    KINDS
        .iter()
        .any(|kind| text.contains(kind.name) && kind.groups.iter().any(has_version))
}

/// `namespace` is the one that the object is in. An ApplicationSet gives no orders of its own.
pub fn orders(object: &Value, namespace: &str, reach: &dyn DeployerReach) -> Vec<Order> {
    match object["kind"].text() {
        "Kustomization" => vec![Order::Apply(flux::folder(object))],
        "HelmRelease" => vec![Order::Install(flux::release(object, namespace, reach))],
        "Application" => argo::orders(object, &"spec".into(), reach),
        "HelmChart" | "HelmChartConfig" => {
            Vec::from_iter(rancher::release(object, namespace, reach).map(Order::Install))
        }
        _ => Vec::new(),
    }
}

/// Whether the text of a template may make a deployer that changes what it applies.
pub fn may_edit_in(text: &str) -> bool {
    let edits = [
        "kustomize:",
        "patches:",
        "commonMetadata:",
        "components:",
        "postBuild:",
        "plugin:",
    ];
    may_be_in(text) && edits.iter().any(|key| text.contains(key))
}

/// The name and the URL of a source of Flux, if the object is one. The spellings of one URL give one text.
pub fn source_url(header: &Header, object: impl FnOnce() -> Value) -> Option<(String, String)> {
    let url = header
        .is(kinds::GIT_REPOSITORY)
        .then(|| argo::source(object()["spec"]["url"].text()));
    Some((header.name().to_owned(), url.filter(|url| !is_placeholder(url))?))
}

/// The source and the path of each folder that the object names, as it is written.
pub fn paths(object: &Value) -> Vec<(String, &str)> {
    match object["kind"].text() {
        "Kustomization" => vec![(flux::source(&object["spec"]), object["spec"]["path"].text())],
        "Application" => argo::paths(&object["spec"]),
        "ApplicationSet" => argo::paths(&object["spec"]["template"]["spec"]),
        _ => Vec::new(),
    }
}

/// The cluster that an object deploys to, unless that is the one that it is in.
pub fn destination(object: &Value) -> Option<TargetCluster> {
    argo::destination(&object["spec"]).or_else(|| flux::destination(&object["spec"]))
}
