//! What each cluster of a repository is given.
//!
//! `find/` follows the entry points through their deployers to parts, each of which is one build or one release, and
//! sorts those into clusters. `objects` makes one stream of a cluster, for the overlays that must see all of it, and
//! `carry/` takes what they add and change back to the sources.

mod carry;
mod find;
mod findings;
mod levels;
mod objects;
mod part;
mod pointers;
mod rerender;
mod run;
mod sight;
mod site;

use serde_json::Value;

pub use carry::{CarriedSources, OtherFile};
pub use find::{ClusterSearch, find};
pub use objects::StreamUse;
use part::{Part, ReleasePart, Unseen};
pub use run::{ClusterRun, NewFileText};
pub use sight::{ClusterSight, Reread};
use site::Site;

use crate::deployers::{KnownBy, ValuesHome, Variables};
use crate::model::{Finding, Path};
use crate::report::FoundCluster;

#[derive(Default)]
pub struct Clusters {
    all: Vec<Cluster>,
    parts: Vec<Part>,
    /// Where each object that a release has looked up is written, by its number.
    holders: Vec<Site>,
    /// What is wrong with the config's clusters.
    findings: Vec<Finding>,
    /// The checks and the trace take each cluster as a stream. Otherwise there is only the stream of plain manifests.
    pub are_checked: bool,
    /// The same for a move to Gateway API.
    pub are_moved: bool,
}

#[derive(Default)]
struct Cluster {
    name: String,
    /// The paths of its entry points.
    entries: Vec<String>,
    parts: Vec<usize>,
    /// The parts of no cluster in particular, which it is taken to get too.
    guests: Vec<usize>,
    /// If it shows no controller: the parts of each cluster that may be the same one, and has one.
    lenders: Vec<usize>,
    /// The hosts that such a cluster serves further paths of.
    foreign: Vec<Unseen>,
    known_by: KnownBy,
    /// It cannot be any other that has hosts.
    is_apart: bool,
    /// The config says what it is given.
    is_stated: bool,
    is_lone_chart: bool,
    /// Something of it is in the paths given, or is deployed from there.
    is_concerned: bool,
    /// If it is what was left over: the names of the clusters that it may be a part of.
    may_belong_to: Vec<String>,
    gateway_prefix: &'static str,
}

impl Clusters {
    /// Whether the deployers were followed.
    pub fn are_found(&self) -> bool {
        !self.parts.is_empty()
    }

    /// What Flux fills in: in a build, or in the object that declares a release.
    fn variables_of(&self, part: usize) -> Option<&Variables> {
        let own = &self.parts[part];
        let holder = own
            .parent
            .filter(|_| own.release().is_some())
            .map_or(own, |(parent, _)| &self.parts[parent]);
        holder.folder()?.variables.as_ref()
    }

    /// What a release has its values from, before any variable is filled in.
    fn written_values(&self, part: usize) -> Vec<Value> {
        let own = &self.parts[part];
        let Some((release, (parent, _))) = own.release().zip(own.parent) else {
            return Vec::new();
        };
        let holder = |home: &ValuesHome| {
            if let ValuesHome::Object(number, _) = home {
                Some(&self.holders[*number])
            } else {
                None
            }
        };
        let sites = release.release.homes().filter_map(holder).chain([&release.site]);
        let mut written = Vec::new();
        for (item, _) in sites.filter_map(|site| site.built(&Path::default())) {
            let texts = item
                .files
                .iter()
                .filter_map(|(_, name)| self.parts[parent].folder()?.texts.get(name));
            written.extend(texts.map(|text| text.as_str().into()).chain([(*item.value).clone()]));
        }
        written
    }

    /// Whether its chart is the repository's own, and no other release in any cluster has it.
    fn is_installed_once(&self, release: &ReleasePart) -> bool {
        let parts = self.all.iter().flat_map(|cluster| &cluster.parts);
        let releases = parts.filter_map(|&part| self.parts[part].release());
        let folder = &release.release.chart.folder;
        !release.is_by_hand
            && folder.is_some()
            && releases.filter(|other| other.release.chart.folder == *folder).count() == 1
    }

    /// Those that have a host.
    pub fn found(&self) -> Vec<FoundCluster> {
        let has_hosts = |cluster: &&Cluster| cluster.parts.iter().any(|&part| self.parts[part].has_hosts());
        let found = |cluster: &Cluster| FoundCluster {
            name: cluster.name.clone(),
            entries: cluster.entries.clone(),
            is_stated: cluster.is_stated,
        };
        self.all.iter().filter(has_hosts).map(found).collect()
    }
}
