//! What may be applied to a cluster with nothing of the repository deploying it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::ClusterSearch;
use super::repository::RepositoryFiles;
use crate::deployers::{self, helmfile, values};
use crate::input::{KustomizationFile, Origin};
use crate::model::file_names::{file_name, folder_of, folders_above, is_yaml, joined, normalised};
use crate::model::{Fields, Id, Purpose};
use crate::sources::kustomize::TreeLoader;
use crate::sources::kustomize::tree::{Kustomization, KustomizationKind, Tree};

#[derive(Clone)]
pub struct EntryPoint {
    /// The name of its file or folder.
    pub path: String,
    pub kind: EntryKind,
    pub is_given: bool,
    /// It lies in a folder that another deploys, so it counts only if that turns out to leave it out.
    pub is_within_another: bool,
    /// It is a file that the kustomization over it does not list.
    pub is_unlisted: bool,
}

#[derive(Clone, PartialEq)]
pub enum EntryKind {
    Kustomization(usize),
    Manifests,
    Helmfile,
    /// A chart in this folder that no deployer installs. The path is that folder, or a values file for it.
    Chart(String),
    /// Values that no deployer reads.
    Values,
    /// A template, or a file that is encrypted or excluded.
    Unread,
}

/// The files that hold deployers, as they are written.
pub struct Deployers {
    /// Each with the folders that it names.
    files: BTreeMap<String, Vec<String>>,
    helmfiles: BTreeSet<String>,
    all_files: BTreeSet<String>,
}

fn is_manifest_file(loader: &TreeLoader, name: &str) -> bool {
    loader
        .loaded
        .file_named(name)
        .is_some_and(|file| loader.loaded.files[file].joins_stream)
}

impl Deployers {
    pub fn find(loader: &mut TreeLoader, repository: &mut RepositoryFiles, search: &ClusterSearch) -> Self {
        let all_files = repository.all_files();
        let chart_folders: HashSet<&str> = all_files
            .iter()
            .filter(|name| file_name(name) == "Chart.yaml")
            .map(|name| folder_of(name))
            .collect();
        let is_template = |name: &str| {
            folders_above(name).any(|above| file_name(above) == "templates" && chart_folders.contains(folder_of(above)))
        };
        let unread: Vec<&String> = all_files
            .iter()
            .filter(|name| {
                (is_yaml(name) || name.ends_with(".gotmpl")) && !is_manifest_file(loader, name) && !is_template(name)
            })
            .collect();
        // For each of them: whether it is a helmfile, and whether it may hold a deployer.
        let sort = |name: &&String| {
            repository.text(name).map_or((false, false), |text| {
                (helmfile::is_one(name, &text), deployers::may_be_in(&text))
            })
        };
        let sorted: Vec<(bool, bool)> = unread.par_iter().map(sort).collect();
        let (mut helmfiles, mut candidates) = (BTreeSet::new(), Vec::new());
        for (name, (is_helmfile, may_deploy)) in unread.into_iter().zip(sorted) {
            if is_helmfile {
                helmfiles.insert(name.clone());
            } else if may_deploy && !loader.loaded.is_input(name) && !KustomizationFile::is_named_so(name) {
                candidates.extend(
                    loader
                        .loaded
                        .open(name, Origin::Nearby, &|path| search.outside.read(path)),
                );
            }
        }
        candidates.extend((0..loader.loaded.files.len()).filter(|&file| loader.loaded.files[file].joins_stream));

        let (mut files, mut paths, mut urls) = (BTreeMap::new(), Vec::new(), HashMap::<_, HashSet<_>>::new());
        for file in candidates {
            let name = normalised(&loader.loaded.files[file].name);
            for body in loader
                .objects_of(file)
                .into_iter()
                .map(|id| &loader.loaded.objects[id.0].body)
            {
                if let Some((source, url)) = deployers::source_url(&body.header, || body.peek().into_owned()) {
                    urls.entry(source).or_default().insert(url);
                } else if deployers::is_deployer(&body.header) {
                    files.insert(name.clone(), Vec::new());
                    let object = body.peek();
                    paths.extend(
                        deployers::paths(&object)
                            .into_iter()
                            .map(|(source, path)| (name.clone(), source, path.to_owned())),
                    );
                }
            }
        }
        repository.learn_sources(&paths, &urls);
        for (file, source, path) in paths {
            let folder = repository.name_at(&file, &source, &path);
            files.entry(file).or_default().extend(folder);
        }
        Self {
            files,
            helmfiles,
            all_files,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.helmfiles.is_empty()
    }

    /// Whether nothing deploys a kustomization, and it only lists folders, of which its own deployers apply some. Such
    /// a one is there to check them all at once. Taken for an entry point, it would give a cluster their objects twice.
    fn only_collects(&self, tree: &Tree, node: &Kustomization) -> bool {
        let written = &tree.documents[node.document.0].value;
        let has_only_folders = written["resources"].items().len() == node.bases().count()
            && written
                .fields()
                .all(|(key, _)| ["apiVersion", "kind", "resources"].contains(&key.as_str()));
        let lists_one_that_it_applies = || {
            let targets: HashSet<&String> = self.targets_inside(&node.folder).collect();
            node.bases().any(|base| targets.contains(&tree.nodes[base].folder))
        };
        has_only_folders
            && lists_one_that_it_applies()
            && !self.files.values().flatten().any(|target| *target == node.folder)
    }

    /// What the deployers in a folder apply.
    fn targets_inside(&self, folder: &str) -> impl Iterator<Item = &String> {
        let lead = joined(folder, "");
        let from_there = self.files.range(lead.clone()..);
        from_there
            .take_while(move |(name, _)| name.starts_with(&lead))
            .flat_map(|(_, targets)| targets)
    }

    /// Whether a file or a kustomization's folder holds a deployer that applies that very file or folder.
    fn applies_itself(&self, path: &str) -> bool {
        let mut targets = self
            .targets_inside(path)
            .chain(self.files.get(path).into_iter().flatten());
        targets.any(|target| target == path || folders_above(path).any(|above| above == target))
    }
}

pub fn all(
    loader: &mut TreeLoader,
    repository: &RepositoryFiles,
    deployers: &Deployers,
    search: &ClusterSearch,
) -> Vec<EntryPoint> {
    let outside: Vec<&String> = deployers
        .files
        .keys()
        .filter(|name| !repository.is_given(name))
        .collect();
    // Any of them may patch such a deployer.
    for name in deployers
        .all_files
        .iter()
        .filter(|name| !outside.is_empty() && KustomizationFile::is_named_so(name))
    {
        loader.kustomization(name);
    }
    let mut starts = BTreeSet::new();
    let mut listed = HashSet::new();
    for (number, node) in loader.tree.nodes.iter().enumerate() {
        listed.extend(node.files());
        if !node.is_included && node.role != KustomizationKind::Transformers {
            let is_collection = deployers.only_collects(&loader.tree, node);
            starts.extend(if is_collection {
                node.bases().collect()
            } else {
                vec![number]
            });
        }
    }
    let of_node = |number: usize| {
        let node = &loader.tree.nodes[number];
        (node.folder.clone(), EntryKind::Kustomization(number), node.is_input)
    };
    let mut found: Vec<_> = starts.into_iter().map(of_node).collect();
    let beside_outside: HashSet<&str> = outside.iter().map(|name| folder_of(name)).collect();
    let labels = loader
        .loaded
        .files
        .iter()
        .filter(|file| file.joins_stream)
        .map(|file| normalised(&file.name));
    for name in deployers
        .all_files
        .iter()
        .cloned()
        .chain(labels)
        .collect::<BTreeSet<_>>()
    {
        let is_beside = is_yaml(&name) && beside_outside.contains(folder_of(&name));
        if !listed.contains(&name) && !KustomizationFile::is_named_so(&name) {
            let kind = kind_of(&name, is_beside, loader, repository, deployers, search);
            found.extend(kind.map(|kind| (name.clone(), kind, repository.is_given(&name))));
        }
    }
    for folder in search
        .charts
        .roots
        .iter()
        .map(|folder| normalised(folder))
        .filter(|_| search.is_about_hosts())
    {
        found.extend(
            chart_entries(&folder, repository, search)
                .into_iter()
                .map(|path| (path, EntryKind::Chart(folder.clone()), true)),
        );
    }

    let targets: HashSet<&str> = deployers.files.values().flatten().map(String::as_str).collect();
    let kustomized: HashSet<&str> = loader.tree.nodes.iter().map(|node| node.folder.as_str()).collect();
    let entry = |(path, kind, is_given): (String, EntryKind, bool)| EntryPoint {
        is_within_another: (targets.contains(path.as_str())
            || folders_above(&path).any(|above| targets.contains(above)))
            && !deployers.applies_itself(&path),
        is_unlisted: kind == EntryKind::Manifests && folders_above(&path).any(|above| kustomized.contains(above)),
        path,
        kind,
        is_given,
    };
    found.into_iter().map(entry).collect()
}

/// `is_beside` says that a deployer outside the paths is in its folder, and may take its variables from it.
fn kind_of(
    name: &str,
    is_beside: bool,
    loader: &TreeLoader,
    repository: &RepositoryFiles,
    deployers: &Deployers,
    search: &ClusterSearch,
) -> Option<EntryKind> {
    if deployers.helmfiles.contains(name) {
        return Some(EntryKind::Helmfile);
    }
    if let Some(file) = loader
        .loaded
        .file_named(name)
        .filter(|_| is_manifest_file(loader, name))
    {
        let is_patch = |id: &Id| loader.loaded.objects[id.0].purpose == Purpose::Fragment;
        return (!loader.objects_of(file).iter().any(is_patch)).then_some(EntryKind::Manifests);
    }
    if !repository.is_given(name) {
        return is_beside.then_some(EntryKind::Manifests);
    }
    let is_in_a_chart = folders_above(name).any(|above| deployers.all_files.contains(&joined(above, "Chart.yaml")));
    let is_values =
        is_yaml(name) && (file_name(name).contains("values") || file_name(folder_of(name)).contains("values"));
    (search.is_about_hosts() && !is_in_a_chart).then_some(if is_values && !search.config.exclude.has(name) {
        EntryKind::Values
    } else {
        EntryKind::Unread
    })
}

/// The values files with which a chart is installed by hand, or else its folder.
fn chart_entries(folder: &str, repository: &RepositoryFiles, search: &ClusterSearch) -> Vec<String> {
    let metadata = repository
        .text(&joined(folder, "Chart.yaml"))
        .and_then(|text| values::read(&text).ok());
    if metadata.is_none_or(|metadata| metadata["type"] == "library") {
        return Vec::new();
    }
    let mut files: Vec<String> = search
        .settings
        .values
        .iter()
        .map(|path| normalised(&path.to_string_lossy()))
        .collect();
    if files.is_empty() {
        files = repository.files_below(folder);
        files.retain(|name| {
            folder_of(name) == folder
                && is_yaml(name)
                && file_name(name).contains("values")
                && file_name(name) != "values.yaml"
        });
    }
    if files.is_empty() {
        vec![folder.to_owned()]
    } else {
        files
    }
}
