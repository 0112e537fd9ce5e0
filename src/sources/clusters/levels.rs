//! The kustomizations through which an object comes into its part, at each of which a new file could go.

use std::collections::{HashMap, HashSet};

use super::Clusters;
use super::objects::{ClusterObject, ObjectSource, PartBuild, is_input};
use super::part::Part;
use crate::model::file_names::{as_path, folder_of, folders_above, normalised};
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::build::{BuiltObject, Touch};
use crate::sources::kustomize::document::{DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{BuildStep, Kustomization, Mark, NewFiles, Phase};

/// A folder whose new files a part takes in.
#[derive(Clone)]
pub struct FileLevel<'a> {
    pub part: usize,
    pub folder: String,
    /// The kustomization that must list them.
    pub listed_in: Option<DocumentId>,
    /// What the build writes into their objects, in order.
    pub marks: Vec<&'a Mark>,
    /// No kustomization further out changes the object.
    pub is_final: bool,
    /// No other cluster gets them.
    pub is_exclusive: bool,
}

impl FileLevel<'_> {
    pub fn namespace(&self) -> Option<&str> {
        self.marks.iter().rev().find_map(|mark| mark.namespace())
    }

    pub fn renames(&self) -> bool {
        Affixes::of(&self.marks) != Affixes::default()
    }
}

/// What a build puts around every name.
#[derive(Clone, Default, PartialEq)]
pub struct Affixes {
    pub prefix: String,
    pub suffix: String,
}

impl Affixes {
    pub fn of(marks: &[&Mark]) -> Self {
        let mut affixes = Self::default();
        for mark in marks {
            match mark {
                Mark::Prefix(prefix) => affixes.prefix.insert_str(0, prefix),
                Mark::Suffix(suffix) => affixes.suffix += suffix,
                Mark::Namespace { .. } | Mark::Pairs(_) => {}
            }
        }
        affixes
    }

    /// The name as the build could give it. That of `shop-v2` with `-access` after it is `shop-access-v2`.
    pub fn around(&self, name: &str) -> String {
        let name = name.strip_prefix(&self.prefix).unwrap_or(name);
        let bare = name
            .rsplit_once(&self.suffix)
            .map_or(name.to_owned(), |(start, end)| format!("{start}{end}"));
        format!("{}{bare}{}", self.prefix, self.suffix)
    }
}

pub struct Levels<'a> {
    clusters: &'a Clusters,
    run: &'a TreeRun<'a>,
    /// The clusters that get the new files of each folder.
    takers: HashMap<&'a str, HashSet<usize>>,
}

impl<'a> Levels<'a> {
    pub fn new(clusters: &'a Clusters, run: &'a TreeRun<'a>) -> Self {
        let mut takers = HashMap::<&str, HashSet<usize>>::new();
        for (number, cluster) in clusters.all.iter().enumerate() {
            let roots = cluster
                .parts
                .iter()
                .filter_map(|&part| Some(clusters.parts[part].folder()?.node));
            for node in run.tree.nodes_below(roots) {
                let node = &run.tree.nodes[node];
                if node.new_files().is_some() {
                    takers.entry(&node.folder).or_default().insert(number);
                }
            }
        }
        Self { clusters, run, takers }
    }

    /// Whether objects may be added to the file of this document, and it may change.
    pub fn is_writable(&self, document: DocumentId) -> bool {
        let source = &self.run.tree.documents[document.0];
        let is_written = |file: usize| self.run.tree.edits_files || self.run.files[file].joins_stream;
        source.is_writable
            && is_input(self.run, document)
            && matches!(source.home, DocumentHome::File { file, .. } if is_written(file))
    }

    /// The part and the item that an object is written as. For one of a release, those of its deployer.
    pub fn written<'b>(&self, object: &'b ClusterObject, builds: &'b [PartBuild]) -> Option<(usize, &'b BuiltObject)> {
        if let ObjectSource::Built(item) = object.source {
            return Some((object.part, item));
        }
        let own = &self.clusters.parts[object.part];
        let (part, source) = own.parent.filter(|(parent, _)| {
            own.release().is_some() && self.clusters.parts[*parent].destination == own.destination
        })?;
        Some((
            part,
            builds[part]
                .build
                .original_items()
                .find(|item| Some(item.source) == source)?,
        ))
    }

    fn nodes(&self, part: usize, item: Option<&BuiltObject>) -> Vec<&'a Kustomization> {
        let root = self.clusters.parts[part].folder().map(|folder| folder.node);
        let bases = item.into_iter().flat_map(|item| &item.bases).copied();
        bases.chain(root).map(|node| &self.run.tree.nodes[node]).collect()
    }

    /// What the build writes into an object that stands beside this one.
    pub fn marks(&self, part: usize, item: &BuiltObject) -> Vec<&'a Mark> {
        self.marks_of(&self.nodes(part, Some(item)))
    }

    /// Those that no file beside the object can escape.
    pub fn affixes(&self, object: &ClusterObject, builds: &[PartBuild]) -> Affixes {
        let nodes = self.written(object, builds).map(|(part, _)| self.nodes(part, None));
        Affixes::of(&self.marks_of(&nodes.unwrap_or_default()))
    }

    /// Those of the folders that the deployer of a release applies with it.
    pub fn of_other_sources(&self, release: usize) -> Vec<FileLevel<'a>> {
        let own = &self.clusters.parts[release];
        let is_sibling = |(_, part): &(usize, &Part)| {
            part.folder().is_some()
                && part.parent == own.parent
                && part.destination == own.destination
                && part.deployer == own.deployer
        };
        let siblings = self.clusters.parts.iter().enumerate().filter(is_sibling);
        siblings.flat_map(|(part, _)| self.of(part, None)).collect()
    }

    /// Those where a file may be created, the innermost first. With no item, only the part's own.
    pub fn of(&self, part: usize, item: Option<&BuiltObject>) -> Vec<FileLevel<'a>> {
        let nodes = self.nodes(part, item);
        let position_of = |touch: &Touch| {
            let own = touch
                .places()
                .first()
                .and_then(|entry| nodes.iter().position(|node| node.document == entry.document));
            own.unwrap_or(nodes.len() - 1)
        };
        let last_change = item
            .into_iter()
            .flat_map(|item| &item.touches)
            .map(position_of)
            .max()
            .unwrap_or(0);
        let level = |(position, node): (usize, &&'a Kustomization)| {
            let (folder, listed_in) = match node.new_files().filter(|_| self.run.tree.edits_files)? {
                NewFiles::Listed(document) => (
                    node.folder.clone(),
                    Some(Some(*document).filter(|document| self.is_writable(*document))?),
                ),
                NewFiles::Gathered(_) => {
                    let own = item
                        .filter(|_| position == 0)
                        .map(|item| normalised(self.run.file_of(item.source)));
                    (
                        Some(own.as_deref().map_or(node.folder.as_str(), folder_of))
                            .filter(|folder| self.is_given(folder))?
                            .to_owned(),
                        None,
                    )
                }
            };
            Some(FileLevel {
                part,
                folder,
                listed_in,
                marks: self.marks_of(&nodes[position..]),
                is_final: position >= last_change,
                is_exclusive: self
                    .takers
                    .get(node.folder.as_str())
                    .is_none_or(|takers| takers.len() == 1),
            })
        };
        nodes.iter().enumerate().filter_map(level).collect()
    }

    fn marks_of(&self, nodes: &[&'a Kustomization]) -> Vec<&'a Mark> {
        // The resources come first, and may be very many.
        let later = |node: &&'a Kustomization| {
            &node.steps[node.origins.partition_point(|origin| origin.phase == Phase::Resources)..]
        };
        nodes.iter().flat_map(later).filter_map(BuildStep::mark).collect()
    }

    pub fn is_in_given_folder(&self, name: &str) -> bool {
        self.is_given(folder_of(&normalised(name)))
    }

    fn is_given(&self, folder: &str) -> bool {
        let is_named = |folder: &str| self.run.outside.is_named(as_path(folder).as_ref());
        is_named(folder) || folders_above(folder).any(is_named)
    }
}
