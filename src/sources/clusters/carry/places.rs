//! Where a new object could be written, the best place first.

use serde_json::Value;

use super::as_source::Setting;
use super::release::ReleasePlace;
use super::{Carrier, gateway_of};
use crate::k8s::kinds;
use crate::model::file_names::{file_name, joined};
use crate::model::{Fields, same};
use crate::sources::clusters::levels::FileLevel;
use crate::sources::clusters::objects::ClusterObject;
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::document::DocumentId;
use crate::sources::kustomize::tree::Mark;

/// Of the other parts of a cluster, so many are tried for an object that fits nowhere near its Ingress.
const MOST_SPARE_LEVELS: usize = 3;
/// So many objects of a namespace are asked for their folders.
const MOST_NEIGHBOURS: usize = 20;
const MOST_NUMBERED_NAMES: usize = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Destination {
    Beside(DocumentId),
    /// With the kustomization that is to list it.
    NewFile(String, Option<DocumentId>),
    /// With the release's part. No build shows it.
    Release(usize, ReleasePlace),
}

pub struct Placement {
    pub destination: Destination,
    /// The part that would deploy it.
    pub part: usize,
    /// As it is written there.
    pub value: Value,
    /// The document whose manner a new file takes.
    pub neighbour: Option<DocumentId>,
}

enum Candidate<'a> {
    Beside,
    File(FileLevel<'a>),
    Release(ReleasePlace),
}

impl<'a> Carrier<'a, '_> {
    /// Those of the cluster's parts that leave a new object as it is written.
    pub(super) fn spare_levels(&self, cluster: usize) -> Vec<FileLevel<'a>> {
        let parts = self.clusters.all[cluster]
            .parts
            .iter()
            .filter(|&&part| self.clusters.parts[part].parent.is_some());
        let levels = parts.flat_map(|&part| self.levels.of(part, None));
        levels
            .filter(|level| level.is_exclusive && level.namespace().is_none() && !level.renames())
            .take(MOST_SPARE_LEVELS)
            .collect()
    }

    /// `beside` is the position of the object that it is added for.
    pub(super) fn placements(
        &self,
        cluster: usize,
        beside: usize,
        wanted: &Value,
        spare: &[FileLevel<'a>],
    ) -> impl Iterator<Item = Placement> {
        let goal = &self.goals[cluster];
        let anchor = &goal.objects[beside];
        let in_its_namespace = self.levels_in_namespace(cluster, anchor, wanted).into_iter();
        let spare = in_its_namespace
            .chain(spare.iter().cloned())
            .map(Candidate::File)
            .collect();
        let candidates = match anchor.item() {
            Some(item) => self.near_manifest(anchor, item, wanted, goal.wanted.changes.contains_key(&beside), spare),
            None => self.near_release(cluster, anchor, wanted, spare),
        };
        let placement = move |candidate| self.placement(candidate, cluster, anchor, wanted);
        candidates.into_iter().filter_map(placement)
    }

    /// For an object that the builds near its Ingress may put into the wrong namespace. A grant goes with what it is for.
    fn levels_in_namespace(&self, cluster: usize, anchor: &ClusterObject, wanted: &Value) -> Vec<FileLevel<'a>> {
        let (goal, namespace) = (&self.goals[cluster], wanted["metadata"]["namespace"].text());
        if anchor.item().is_some() && anchor.header.namespace() == namespace {
            return Vec::new();
        }
        let is_granted = |object: &&ClusterObject| {
            let name = object.value["spec"]["secretName"]
                .as_str()
                .unwrap_or(object.header.name());
            wanted["spec"]["to"][0]["name"] == name
        };
        let there = || {
            goal.objects
                .iter()
                .filter(|object| !object.is_guest && object.header.namespace() == namespace)
        };
        let granted = there()
            .filter(|_| wanted["kind"] == kinds::REFERENCE_GRANT.name)
            .filter(is_granted);
        let level = |object: &ClusterObject| {
            let (part, item) = self.levels.written(object, self.builds)?;
            self.levels
                .of(part, Some(item))
                .into_iter()
                .find(|level| level.is_exclusive && !level.renames())
        };
        granted
            .chain(there())
            .take(MOST_NEIGHBOURS)
            .filter_map(level)
            .take(MOST_SPARE_LEVELS)
            .collect()
    }

    /// A new file is named for what it holds. But what goes with an object that changes stands beside that.
    fn near_manifest(
        &self,
        anchor: &ClusterObject,
        item: &BuiltObject,
        wanted: &Value,
        is_changed: bool,
        spare: Vec<Candidate<'a>>,
    ) -> Vec<Candidate<'a>> {
        let (mut levels, goes_with_gateway) = (self.levels.of(anchor.part, Some(item)), gateway_of(wanted).is_some());
        let fits_its_base = item.bases.is_empty() || is_as_written(item, self.before.value(item.source));
        if goes_with_gateway && anchor.header.is(kinds::INGRESS) {
            levels.reverse();
        } else if !goes_with_gateway && !fits_its_base {
            // Beside the last patch of the Ingress; and a base's own build must not get the routes of another.
            levels.sort_by_key(|level| !level.is_final);
        }
        let beside_at = match goes_with_gateway {
            true if !anchor.header.is(kinds::GATEWAY) => levels.len() + spare.len(),
            false if !is_changed && anchor.header.is(kinds::INGRESS) => levels.len().min(1),
            _ => 0,
        };
        let mut all: Vec<Candidate> = levels.into_iter().map(Candidate::File).chain(spare).collect();
        if fits_its_base {
            all.insert(beside_at, Candidate::Beside);
        }
        all
    }

    /// A Gateway must outlive the release, so it goes into one only if nothing else is applied.
    fn near_release(
        &self,
        cluster: usize,
        anchor: &ClusterObject,
        wanted: &Value,
        spare: Vec<Candidate<'a>>,
    ) -> Vec<Candidate<'a>> {
        let written = self.levels.written(anchor, self.builds);
        let mut levels = written.map_or(Vec::new(), |(part, item)| self.levels.of(part, Some(item)));
        let goes_with_gateway = gateway_of(wanted).is_some();
        if goes_with_gateway && anchor.header.is(kinds::INGRESS) {
            levels.reverse();
        }
        let of_deployer = levels.into_iter().map(Candidate::File);
        let siblings = self
            .levels
            .of_other_sources(anchor.part)
            .into_iter()
            .map(Candidate::File);
        let inner = self
            .places_in_release(cluster, anchor, wanted)
            .into_iter()
            .map(Candidate::Release);
        let of_helmfile = self
            .places_in_helmfile(anchor, wanted)
            .into_iter()
            .map(Candidate::Release);
        // The folder of an Application is applied by another one, and mostly holds nothing but Applications.
        let is_of_argo = written.is_none_or(|(_, item)| item.value["kind"].text().starts_with(kinds::APPLICATION.name));
        let (first, last): (Vec<_>, Vec<_>) = match is_of_argo && !goes_with_gateway {
            true => (siblings.chain(inner).chain(of_deployer).collect(), Vec::new()),
            false => (of_deployer.chain(siblings).collect(), inner.collect()),
        };
        let further = spare.into_iter().chain([Candidate::Beside]).chain(of_helmfile);
        first.into_iter().chain(further).chain(last).collect()
    }

    fn placement(
        &self,
        candidate: Candidate,
        cluster: usize,
        anchor: &ClusterObject,
        wanted: &Value,
    ) -> Option<Placement> {
        let written = self.levels.written(anchor, self.builds);
        let source = written.map_or(&Value::Null, |(_, item)| self.before.value(item.source));
        let in_build = |destination: Destination, part: usize, marks: &[&Mark], neighbour: DocumentId| {
            let has_its_namespace = written.is_some_and(|(own, item)| {
                let deployed = self.clusters.parts[own].folder().map(|folder| folder.deployed(item));
                deployed
                    .is_some_and(|deployed| same(&deployed["metadata"]["namespace"], &wanted["metadata"]["namespace"]))
            });
            let setting = Setting {
                folder: self.clusters.parts[part].folder()?,
                marks,
                neighbour: source,
                is_beside: has_its_namespace
                    && written.is_some_and(|(own, _)| own == part)
                    && gateway_of(wanted).is_none(),
            };
            Some(Placement {
                value: self.goals[cluster].spellings.added(wanted, &setting)?,
                destination,
                part,
                neighbour: Some(neighbour),
            })
        };
        match candidate {
            Candidate::Beside => {
                let (part, item) = written.filter(|(_, item)| self.levels.is_writable(item.source))?;
                in_build(
                    Destination::Beside(item.source),
                    part,
                    &self.levels.marks(part, item),
                    item.source,
                )
            }
            Candidate::File(level) => {
                let neighbour = written
                    .map(|(_, item)| item)
                    .or(self.builds[level.part].build.items.first());
                let name = self.free_name(&level.folder, wanted, anchor)?;
                in_build(
                    Destination::NewFile(name, level.listed_in),
                    level.part,
                    &level.marks,
                    neighbour?.source,
                )
            }
            Candidate::Release(place) => Some(Placement {
                value: self.as_written_in(&place, cluster, anchor.part, wanted)?,
                destination: Destination::Release(anchor.part, place),
                part: anchor.part,
                neighbour: None,
            }),
        }
    }

    /// The first that is free, or else the last with a number after it.
    pub(super) fn free_name(&self, folder: &str, wanted: &Value, anchor: &ClusterObject) -> Option<String> {
        let stems = self.file_stems(folder, wanted, anchor);
        let numbered = (2..MOST_NUMBERED_NAMES).filter_map(|number| Some(format!("{}-{number}", stems.last()?)));
        let mut names = stems
            .iter()
            .cloned()
            .chain(numbered)
            .map(|stem| joined(folder, &format!("{stem}.yaml")));
        let free = names.find(|name| self.run.outside.read(name.as_ref()).is_err());
        free.filter(|name| !self.run.config.exclude.has(name) && !self.run.outside.would_ignore(name))
    }

    /// `anchor` is what the object is added for. The routes of a manifest share a file with their companions.
    fn file_stems(&self, folder: &str, wanted: &Value, anchor: &ClusterObject) -> Vec<String> {
        if let Some(gateway) = gateway_of(wanted) {
            let name = as_stem(gateway.text());
            return vec![if name.contains("gateway") {
                name
            } else {
                format!("{name}-gateway")
            }];
        }
        let kind = as_stem(wanted["kind"].text());
        if wanted["metadata"]["namespace"].text() != anchor.header.namespace() {
            return vec![format!("{}-{kind}", as_stem(wanted["metadata"]["name"].text()))];
        }
        if let Some(release) = self.clusters.parts[anchor.part].release() {
            let name = as_stem(&release.release.name);
            let is_its_own = folder.rsplit('/').take(2).any(|step| as_stem(step) == name);
            return is_its_own
                .then(|| kind.clone())
                .into_iter()
                .chain([format!("{name}-{kind}")])
                .collect();
        }
        let Some(item) = anchor.item().filter(|_| anchor.header.is(kinds::INGRESS)) else {
            return vec![as_stem(wanted["metadata"]["name"].text())];
        };
        let (own, _) = file_name(self.run.file_of(item.source))
            .rsplit_once('.')
            .unwrap_or_default();
        let like_its_file = own
            .contains("ingress")
            .then(|| own.replace("ingresses", "httproutes").replace("ingress", "httproute"));
        let name = as_stem(self.before.value(item.source)["metadata"]["name"].text());
        like_its_file.into_iter().chain([format!("{name}-httproute")]).collect()
    }
}

/// Whether the routes that are right for the built Ingress are right for its base too.
fn is_as_written(item: &BuiltObject, source: &Value) -> bool {
    let keeps_annotations = item.touches.is_empty()
        || same(
            &item.value["metadata"]["annotations"],
            &source["metadata"]["annotations"],
        );
    same(&item.value["spec"], &source["spec"]) && keeps_annotations
}

pub fn as_stem(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words.take(8).collect::<Vec<_>>().join("-").chars().take(100).collect()
}
