//! Sorts what was read into plain manifests, kustomize trees and charts, and finds the clusters that they are for.

use std::collections::HashSet;

use super::Reading;
use crate::config::{Config, Settings};
use crate::input::{File, Input, Loaded};
use crate::model::{Finding, Unexamined};
use crate::outside::{Files, Renderer};
use crate::sources::clusters::{self, ClusterSearch, Clusters};
use crate::sources::helm::{ChartRun, Charts, ReleaseRenders};
use crate::sources::kustomize::{Tree, TreeLoader, TreeRun};

/// What stays the same throughout a run.
pub struct Run<'a> {
    pub config: &'a Config,
    pub settings: &'a Settings,
    pub charts: &'a Charts,
    pub outside: &'a dyn Files,
    pub renderer: Option<&'a dyn Renderer>,
    pub renders: &'a ReleaseRenders,
    /// Empty unless the run may have to read them again.
    pub inputs: &'a [Input],
    pub reading: &'a Reading,
    /// The hosts are listed, each path with the way of a request.
    pub wants_ways: bool,
}

impl<'a> Run<'a> {
    /// None if no chart is repaired.
    pub fn for_charts(&self) -> Option<ChartRun<'a>> {
        let has_work = !self.charts.roots.is_empty() || !self.settings.values.is_empty();
        self.for_releases().filter(|_| has_work)
    }

    /// None if nothing is rendered.
    pub fn for_releases(&self) -> Option<ChartRun<'a>> {
        Some(ChartRun {
            charts: self.charts,
            config: self.config,
            settings: self.settings,
            outside: self.outside,
            renderer: self.renderer.filter(|renderer| renderer.renders_charts())?,
            renders: self.renders,
        })
    }

    pub fn for_tree(&self, tree: &'a Tree, files: &'a [File]) -> TreeRun<'a> {
        TreeRun {
            tree,
            config: self.config,
            files,
            outside: self.outside,
            renderer: self.renderer,
        }
    }
}

pub struct Gathered {
    /// What no kustomization names is one stream. The rest stands in it as evidence only.
    pub loaded: Loaded,
    pub tree: Tree,
    pub clusters: Clusters,
    /// The files and folders that the tree or a release's patches read, and that no chart may therefore change.
    pub claims: HashSet<String>,
    /// How many objects the inputs hold, without those of the files that a kustomization brought in.
    pub object_count: usize,
    pub is_resource_list: bool,
    pub unexamined: Unexamined,
    /// About the files and charts that are passed over.
    pub left_alone: Vec<Finding>,
}

impl Gathered {
    pub fn gather(mut loaded: Loaded, run: &Run) -> Result<Self, Finding> {
        let Run {
            config,
            settings,
            charts,
            outside,
            ..
        } = *run;
        let edits_files = settings.in_place || config.check || settings.routes;
        let wants_loose_files = config.steps.iter().any(|(overlay, _)| overlay.reads_loose_files());
        loaded.add_loose_files(wants_loose_files, edits_files, &config.exclude, &|path| {
            outside.read(path)
        })?;
        let is_resource_list = loaded.resource_list().is_some();
        if is_resource_list {
            loaded.exclude_items(&config.exclude);
        }
        loaded
            .findings
            .extend(loaded.run_as_generator(settings.config_folder.is_some()));

        let object_count = loaded.objects.len();
        let mut unexamined = Unexamined::default();
        let helm = run.for_charts();
        let edited_charts = if helm.is_some() { &charts.given } else { &HashSet::new() };
        let loader = TreeLoader::start(
            &mut loaded,
            outside,
            &config.exclude,
            edits_files,
            edited_charts,
            &mut unexamined,
        );
        let search = ClusterSearch {
            config,
            settings,
            charts,
            outside,
            helm: run.for_releases(),
        };
        let (mut tree, clusters) = clusters::find(loader, &search)?;
        if !clusters.are_found() {
            loaded.objects[..object_count]
                .iter()
                .for_each(|object| unexamined.note(&object.body));
        }
        if !edits_files {
            loaded.keep_instructions_off_stdout();
        }
        // A tree and a chart are planned apart, so neither may change a file that both read.
        let mut claims = HashSet::new();
        if let Some(helm) = &helm {
            claims = &tree.claims(&loaded.files) | &helm.patched_by_releases(&loaded.objects);
            tree.freeze(&helm.read_by_charts(&claims), &loaded.files);
        }

        let has_idle_charts = !charts.roots.is_empty() && helm.is_none();
        let not_rendered = if has_idle_charts {
            charts.not_rendered(&loaded)
        } else {
            None
        };
        let left_alone = loaded
            .summarise(&mut unexamined, has_idle_charts)
            .into_iter()
            .chain(not_rendered)
            .collect();
        Ok(Self {
            loaded,
            tree,
            clusters,
            claims,
            object_count,
            is_resource_list,
            unexamined,
            left_alone,
        })
    }
}
