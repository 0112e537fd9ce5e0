//! The objects of each cluster, as one stream.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::part::{Part, Unseen};
use super::site::Site;
use super::{Cluster, Clusters};
use crate::deployers::{self, stand_in};
use crate::engine::{Arrival, Place, Stream};
use crate::input::{Origin, purpose_by_itself};
use crate::k8s::kinds;
use crate::model::{Body, Header, Kind, ObjectName, Path, Purpose};
use crate::overlay;
use crate::sources::helm::route_template::OBJECTS_PATH;
use crate::sources::kustomize::build::{Build, Builder, BuiltObject, KeptBases};
use crate::sources::kustomize::document::{DocumentHome, DocumentId, SourceDocuments};
use crate::sources::kustomize::{TreeRun, findings};

/// What shows a controller's settings.
const OF_A_CONTROLLER: &[Kind] = kinds::workloads_and![kinds::CONFIG_MAP, kinds::SERVICE];

/// The build of a part, and each of its items as the cluster gets it.
#[derive(Default)]
pub struct PartBuild {
    pub build: Build,
    pub values: Vec<Arc<Value>>,
}

/// One object of a cluster.
pub struct ClusterObject<'a> {
    pub part: usize,
    pub source: ObjectSource<'a>,
    pub value: Arc<Value>,
    pub header: Header,
    /// Its part is not the cluster's own, so nothing is said of it or done to it here.
    pub is_guest: bool,
    /// It is in the paths given, or they deploy it.
    pub is_given: bool,
}

pub enum ObjectSource<'a> {
    Built(&'a BuiltObject),
    /// The position among its release's objects.
    Rendered(usize),
    /// It stands for its release.
    Release,
    Glimpse(&'a Site),
    Unseen(&'a Unseen),
}

#[derive(Clone, Copy, PartialEq)]
pub enum StreamUse {
    Overlays,
    Listing,
    Trace,
}

impl ClusterObject<'_> {
    pub fn is_route(&self) -> bool {
        deployers::named_hosts::is_route_kind(self.header.kind())
    }

    pub fn item(&self) -> Option<&BuiltObject> {
        if let ObjectSource::Built(item) = self.source {
            Some(item)
        } else {
            None
        }
    }

    /// Its position among its release's objects.
    pub fn rendered(&self) -> Option<usize> {
        if let ObjectSource::Rendered(position) = self.source {
            Some(position)
        } else {
            None
        }
    }

    /// The overlays may change what is a manifest, and so ask to have it written.
    fn purpose(&self, part: &Part, usage: StreamUse) -> Purpose {
        let is_plain = || {
            let own = part
                .release()
                .zip(self.rendered())
                .filter(|_| self.header.is(kinds::GATEWAY));
            own.is_some_and(|(release, position)| {
                release.plain_template(position).is_some() || release.own_template(position) == Some(OBJECTS_PATH)
            })
        };
        let is_ingress = self.header.is(kinds::INGRESS);
        let is_fixed = self.is_guest || !self.is_given || (self.item().is_none() && !is_ingress && !is_plain());
        let is_edited = is_ingress
            || [kinds::GATEWAY, kinds::ROLE, kinds::CLUSTER_ROLE]
                .iter()
                .any(|&kind| self.header.is(kind));
        match usage {
            _ if matches!(self.source, ObjectSource::Glimpse(_)) => Purpose::Evidence,
            StreamUse::Overlays if is_fixed && is_edited => Purpose::Evidence,
            _ => Purpose::Manifest,
        }
    }
}

/// Whether a document is in a file of the paths given.
pub fn is_input(run: &TreeRun, document: DocumentId) -> bool {
    match &run.tree.documents[document.0].home {
        DocumentHome::File { file, .. } => run.files[*file].origin != Origin::Nearby,
        DocumentHome::Inline { at, .. } | DocumentHome::Part(at) | DocumentHome::Generated(at) => {
            is_input(run, at.document)
        }
    }
}

impl Clusters {
    /// For each part. One that is a release, or is in no cluster, has an empty one.
    pub(super) fn builds(&self, run: &TreeRun, documents: &SourceDocuments) -> Vec<PartBuild> {
        let used = self
            .all
            .iter()
            .flat_map(|cluster| [&cluster.parts, &cluster.guests, &cluster.lenders]);
        let used: HashSet<usize> = used.flatten().copied().collect();
        let bases = KeptBases::default();
        let builder = Builder::new(run.tree, documents).keeping(&bases);
        let build = |number: usize| {
            let folder = self.parts[number].folder().filter(|_| used.contains(&number))?;
            let build = builder.build_with_hashes(folder.node);
            let values = build.items.iter().map(|item| folder.deployed(item)).collect();
            Some(PartBuild { build, values })
        };
        (0..self.parts.len())
            .into_par_iter()
            .map(|number| build(number).unwrap_or_default())
            .collect()
    }

    /// Its own come first. What two parts give alike counts once.
    pub(super) fn objects<'a>(
        &'a self,
        cluster: &'a Cluster,
        builds: &'a [PartBuild],
        run: &TreeRun,
        usage: StreamUse,
    ) -> Vec<ClusterObject<'a>> {
        let mut objects = Vec::new();
        for &part in &cluster.parts {
            objects.extend(self.objects_of(part, builds, run, false));
        }
        let foreign = cluster
            .foreign
            .iter()
            .filter(|_| usage == StreamUse::Overlays)
            .enumerate();
        objects.extend(
            foreign.map(|(number, unseen)| stand_in_for(unseen, cluster.parts[0], &format!("foreign-{number}"), false)),
        );
        let guests = cluster
            .guests
            .iter()
            .flat_map(|&part| self.objects_of(part, builds, run, true));
        // Their hosts are their own cluster's, and `foreign` has those that bear on this one.
        let names_hosts =
            |object: &ClusterObject| object.is_route() || matches!(object.source, ObjectSource::Unseen(_));
        objects.extend(guests.filter(|object| usage == StreamUse::Trace || !names_hosts(object)));
        if run.config.runs(|overlay| overlay.scope == overlay::Scope::MovesHosts) || usage == StreamUse::Listing {
            objects.extend(self.lent(cluster, builds, run));
        }
        let mut seen = HashMap::<ObjectName, Vec<Arc<Value>>>::new();
        objects.retain(|object| {
            let namesakes = seen.entry(ObjectName::from(&object.header)).or_default();
            let is_new = !namesakes.contains(&object.value);
            namesakes.extend((is_new && namesakes.len() < 8).then(|| object.value.clone()));
            is_new
        });
        objects
    }

    fn lent<'a>(&'a self, cluster: &Cluster, builds: &'a [PartBuild], run: &TreeRun) -> Vec<ClusterObject<'a>> {
        let namespaces: HashSet<&str> = cluster
            .lenders
            .iter()
            .flat_map(|&part| &self.parts[part].controller_namespaces)
            .map(String::as_str)
            .collect();
        let is_controllers = |object: &ClusterObject| {
            let is_its = OF_A_CONTROLLER.iter().any(|&kind| object.header.is(kind))
                && namespaces.contains(object.header.namespace());
            is_its || object.header.is(kinds::INGRESS_CLASS) || matches!(object.source, ObjectSource::Release)
        };
        cluster
            .lenders
            .iter()
            .flat_map(|&part| self.objects_of(part, builds, run, true))
            .filter(is_controllers)
            .collect()
    }

    fn objects_of<'a>(
        &'a self,
        number: usize,
        builds: &'a [PartBuild],
        run: &TreeRun,
        is_guest: bool,
    ) -> Vec<ClusterObject<'a>> {
        let (part, PartBuild { build, values }) = (&self.parts[number], &builds[number]);
        let object = |source, value: Arc<Value>, is_given| ClusterObject {
            part: number,
            source,
            header: Header::of(&value),
            value,
            is_guest,
            is_given,
        };
        let mut objects = Vec::new();
        for (item, value) in build.items.iter().zip(values) {
            if value.is_object() && !item.is_loose_file() && purpose_by_itself(value) == Purpose::Manifest {
                let is_given =
                    (part.is_given || is_input(run, item.source)) && !findings::is_excluded(run, item.source);
                let mut built = object(ObjectSource::Built(item), value.clone(), is_given);
                built.header.add_skip_comment(item.skip_comment.as_deref());
                objects.push(built);
            }
        }
        for (value, site) in part.folder().into_iter().flat_map(|folder| &folder.glimpses) {
            objects.push(object(
                ObjectSource::Glimpse(site),
                Arc::new(value.clone()),
                part.is_given,
            ));
        }
        if let Some(release) = part.release() {
            // What protects a HelmRelease or an Application protects what it installs.
            let deployer = release.site.built(&Path::default()).map(|(item, _)| item.body());
            let skipped = deployer.map(|body| Vec::from_iter(body.header.skipped()).join(","));
            let skipped = skipped.filter(|names| !names.is_empty());
            for (position, own) in release.objects.iter().enumerate() {
                let mut rendered = object(
                    ObjectSource::Rendered(position),
                    own.value.clone().into(),
                    part.is_given,
                );
                rendered.header.add_skip_comment(own.skip_comment.as_deref());
                rendered.header.add_skip_comment(skipped.as_deref());
                objects.push(rendered);
            }
            let stand_in = || {
                object(
                    ObjectSource::Release,
                    Arc::new(stand_in::as_object(&release.release)),
                    part.is_given,
                )
            };
            objects.extend(release.stands_for_controller.then(stand_in));
        }
        // What they deploy is among the parts.
        objects.retain(|object| !deployers::is_deployer(&object.header));
        for (position, unseen) in part.unseen.iter().enumerate() {
            let object = stand_in_for(unseen, number, &format!("part-{number}-{position}"), part.is_given);
            objects.push(ClusterObject { is_guest, ..object });
        }
        objects
    }

    /// The objects' ids are their positions. `frozen` are those of the objects that no overlay may change.
    pub(super) fn stream(
        &self,
        cluster: &Cluster,
        objects: &[ClusterObject],
        run: &TreeRun,
        usage: StreamUse,
        frozen: &HashSet<usize>,
    ) -> Stream {
        // Where the cluster is a guess, the nearest of two namesakes counts, as among plain manifests.
        let (mut places, mut numbers) = (Vec::new(), HashMap::new());
        let mut place_of = |object: &ClusterObject| {
            let part = &self.parts[object.part];
            let folder = part.folder().filter(|_| part.parent.is_none() && !cluster.is_stated);
            *numbers.entry(folder.map(|_| object.part)).or_insert_with(|| {
                let folder = folder.map_or("", |folder| &run.tree.nodes[folder.node].folder);
                places.push(Place {
                    folders: folder
                        .split('/')
                        .filter(|name| !name.is_empty())
                        .map(str::to_owned)
                        .collect(),
                });
                places.len() - 1
            })
        };
        let arrival = |(position, object): (usize, &ClusterObject)| Arrival {
            body: Body::with_skip_comment(object.value.clone(), object.header.skip_comment()),
            purpose: if frozen.contains(&position) {
                Purpose::Evidence
            } else {
                object.purpose(&self.parts[object.part], usage)
            },
            place: place_of(object),
        };
        let arrivals = objects.iter().enumerate().map(arrival).collect();
        overlay::stream_of(arrivals, &places, run.config.namespace.as_deref())
    }
}

/// The hosts of one that is not given only keep others in place.
fn stand_in_for<'a>(unseen: &'a Unseen, part: usize, name: &str, is_given: bool) -> ClusterObject<'a> {
    let mut shown = unseen.part.clone();
    shown.hosts.iter_mut().for_each(|host| host.is_mention |= !is_given);
    let value = shown.as_object(name);
    ClusterObject {
        part,
        source: ObjectSource::Unseen(unseen),
        header: Header::of(&value),
        value: Arc::new(value),
        is_guest: false,
        is_given,
    }
}
