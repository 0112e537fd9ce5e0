//! A file that several charts or a kustomize tree read. It changes only if all of them need the same change.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::chart::{Chart, ChartFile, Content};
use super::repair::Repaired;
use super::{ChartRun, embedded};
use crate::engine::Arrival;
use crate::model::Fields;
use crate::model::file_names::{folders_above, normalised};

/// Why each file, or all below a folder, may not be edited. By normalised name.
#[derive(Default)]
pub struct Locks(HashMap<String, &'static str>);

impl Locks {
    pub fn add(&mut self, names: impl IntoIterator<Item = String>, why: &'static str) {
        self.0.extend(names.into_iter().map(|name| (normalised(&name), why)));
    }

    pub fn on(&self, file: &ChartFile) -> Option<&'static str> {
        let name = normalised(&file.name);
        self.0
            .get(&name)
            .or_else(|| folders_above(&name).find_map(|folder| self.0.get(folder)))
            .copied()
    }
}

impl ChartRun<'_> {
    /// Those of a tree's files that a chart renders or may read.
    pub fn read_by_charts(&self, claims: &HashSet<String>) -> HashSet<String> {
        let holds_one = |folder: &&String| {
            !claims.is_empty()
                && self
                    .names_in(folder)
                    .iter()
                    .any(|name| claims.contains(&normalised(name)))
        };
        let mut read = HashSet::new();
        for (chart, _) in self
            .charts
            .roots
            .iter()
            .filter(holds_one)
            .flat_map(|folder| self.load(folder, &HashMap::new()))
        {
            let files = chart
                .files
                .iter()
                .filter(|file| claims.contains(&normalised(&file.name)));
            read.extend(
                files
                    .filter(|file| embedded::may_be_read(&chart, file))
                    .map(|file| normalised(&file.name)),
            );
        }
        read
    }

    /// The folders of the charts whose objects a Flux HelmRelease patches. It names one from its repository's root.
    pub fn patched_by_releases(&self, objects: &[Arrival]) -> HashSet<String> {
        let mut folders = HashSet::new();
        for release in objects
            .iter()
            .filter(|object| object.body.header.kind() == "HelmRelease")
        {
            let release = release.body.peek();
            let mut entries = release["spec"]["postRenderers"]
                .items()
                .iter()
                .flat_map(|one| one["kustomize"].fields());
            if entries.any(|(key, list)| key.starts_with("patches") && !list.items().is_empty()) {
                let path = normalised(release["spec"]["chart"]["spec"]["chart"].text());
                let fits = |folder: &&String| Path::new(folder).ends_with(&path) || Path::new(&path).ends_with(folder);
                folders.extend(
                    self.charts
                        .roots
                        .iter()
                        .filter(|_| !path.is_empty())
                        .filter(fits)
                        .cloned(),
                );
            }
        }
        folders
    }

    /// The locks that hold before any chart is rendered.
    pub(super) fn first_locks(&self, claims: &HashSet<String>) -> Locks {
        let mut locks = Locks::default();
        locks.add(
            claims.iter().cloned(),
            "is read by a kustomization or a HelmRelease too, whose patches might no longer fit",
        );
        for folder in &self.charts.others {
            let linked = self
                .list(folder)
                .unwrap_or_default()
                .into_iter()
                .filter(|(.., is_linked)| *is_linked);
            locks.add(
                linked.map(|(_, name, _)| name),
                "is linked into a chart that is not among those to fix",
            );
        }
        locks
    }

    pub(super) fn names_in(&self, folder: &str) -> Vec<String> {
        self.list(folder)
            .unwrap_or_default()
            .into_iter()
            .map(|(_, name, _)| name)
            .collect()
    }
}

/// The files that one chart edits, and that another leaves or edits otherwise. `unrendered` are the files of the charts
/// that failed.
pub fn contested(results: &[(&Chart, &Repaired)], unrendered: &HashSet<String>) -> HashSet<String> {
    let mut edited = HashMap::new();
    for (chart, repaired) in results {
        edited.extend(
            repaired
                .texts
                .iter()
                .map(|(&file, text)| (&chart.files[file].name, text)),
        );
    }
    let mut names: HashSet<String> = edited
        .keys()
        .filter(|name| unrendered.contains(**name))
        .copied()
        .cloned()
        .collect();
    for (chart, repaired) in results {
        let read = chart
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| !matches!(file.content, Content::Opaque));
        let differs = |(number, file): &(usize, &ChartFile)| {
            edited
                .get(&file.name)
                .is_some_and(|&text| repaired.texts.get(number) != Some(text))
        };
        names.extend(read.filter(differs).map(|(_, file)| file.name.clone()));
    }
    names
}
