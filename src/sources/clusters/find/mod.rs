//! From the inputs to the clusters.

mod apply;
mod entries;
mod follow;
mod group;
mod install;
mod known;
mod label;
mod neighbours;
mod out_of_sight;
mod repository;
mod unrendered;

use super::Clusters;
use crate::config::{Config, Settings};
use crate::input::Origin;
use crate::model::Finding;
use crate::outside::Files;
use crate::overlay::Scope;
use crate::sources::helm::{ChartRun, Charts};
use crate::sources::kustomize::{Tree, TreeLoader};
use entries::Deployers;
use follow::Follower;
use repository::RepositoryFiles;

pub struct ClusterSearch<'a> {
    pub config: &'a Config,
    pub settings: &'a Settings,
    pub charts: &'a Charts,
    pub outside: &'a dyn Files,
    /// None if nothing is rendered.
    pub helm: Option<ChartRun<'a>>,
}

impl ClusterSearch<'_> {
    fn moves_hosts(&self) -> bool {
        self.config.runs(|overlay| overlay.scope == Scope::MovesHosts)
    }

    /// Whether each host counts, and so each thing that may name one.
    fn is_about_hosts(&self) -> bool {
        self.moves_hosts() || !self.settings.repairs()
    }
}

/// Loads what the deployers lead to, and finishes the tree.
pub fn find(mut loader: TreeLoader, search: &ClusterSearch) -> Result<(Tree, Clusters), Finding> {
    let is_repository = loader.loaded.resource_list().is_none()
        && (loader.loaded.input_names().any(|(_, origin)| origin != Origin::Named)
            || !search.charts.roots.is_empty()
            || !loader.tree.is_empty());
    if !is_repository && !search.settings.routes {
        return Ok((loader.finish(&[])?, Clusters::default()));
    }
    let mut repository = RepositoryFiles::new(loader.loaded, search.outside);
    let deployers = Deployers::find(&mut loader, &mut repository, search);
    let is_deployed = !deployers.is_empty() || !loader.tree.is_empty() || !search.config.clusters.is_empty();
    if !is_deployed && !search.moves_hosts() && !search.settings.routes {
        return Ok((loader.finish(&[])?, Clusters::default()));
    }
    search.helm.as_ref().map(ChartRun::check_settings).transpose()?;
    let entries = entries::all(&mut loader, &repository, &deployers, search);
    let mut follower = Follower::new(loader, &repository, search, entries);
    follower.follow_all();
    let (loader, followed) = follower.finish();
    let mut clusters = group::into_clusters(followed, &loader.tree, search);
    clusters.findings = label::unknown_members(search.config, &repository, &clusters.parts);
    neighbours::relate(&mut clusters);
    clusters.are_checked = is_repository && is_deployed;
    clusters.are_moved = is_repository;
    let parts = clusters
        .all
        .iter()
        .flat_map(|cluster| &cluster.parts)
        .map(|&part| &clusters.parts[part]);
    let deployed: Vec<usize> = parts
        .filter_map(|part| part.parent.and(part.folder()))
        .map(|folder| folder.node)
        .collect();
    Ok((loader.finish(&deployed)?, clusters))
}
