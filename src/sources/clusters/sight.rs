//! What the clusters are given, kept for a comparison with another state of the repository.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::Clusters;
use super::objects::PartBuild;
use super::part::{PartContent, ReleasePart};
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::document::SourceDocuments;

/// Follows the deployers again, with these bytes in the files of these names. Empty if that fails.
pub type Reread<'a> = &'a (dyn Fn(&BTreeMap<String, Vec<u8>>) -> Vec<ClusterSight> + Sync);

pub struct ClusterSight {
    pub(super) name: String,
    pub(super) parts: Vec<PartSight>,
}

pub struct PartSight {
    pub name: String,
    pub objects: Vec<Arc<Value>>,
    pub release: Option<Arc<ReleasePart>>,
}

impl Clusters {
    pub fn sights_as_read(&self, run: &TreeRun) -> Vec<ClusterSight> {
        self.sights(&self.builds(run, &SourceDocuments::new(&run.tree.documents)))
    }

    pub(super) fn sights(&self, builds: &[PartBuild]) -> Vec<ClusterSight> {
        let of_part = |&number: &usize| {
            let part = &self.parts[number];
            let (objects, release) = match &part.content {
                PartContent::Release(release) => (release.values_of_objects(), Some(release.clone())),
                _ => (builds[number].values.clone(), None),
            };
            PartSight {
                name: part.name.clone(),
                objects,
                release,
            }
        };
        let of_cluster = |cluster: &super::Cluster| ClusterSight {
            name: cluster.name.clone(),
            parts: cluster.parts.iter().map(of_part).collect(),
        };
        self.all.iter().map(of_cluster).collect()
    }
}
