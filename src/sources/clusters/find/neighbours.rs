//! Two clusters that were found may be one. Where a guard depends on that, they are taken to be.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::deployers::KnownBy;
use crate::deployers::named_hosts::NamedHost;
use crate::deployers::stand_in::UnseenPart;
use crate::sources::clusters::part::{Part, Unseen};
use crate::sources::clusters::site::Site;
use crate::sources::clusters::{Cluster, Clusters};

/// Of the clusters that name one host, or have a controller, so many are compared with the others.
const MOST_COMPARED: usize = 32;

struct ClusterOutline<'a> {
    cluster: &'a Cluster,
    identities: HashSet<&'a String>,
    /// Each with where it is written, and whether its paths are known.
    hosts: BTreeMap<&'a str, Vec<(&'a NamedHost, &'a Site, bool)>>,
    has_controller: bool,
}

impl<'a> ClusterOutline<'a> {
    fn of(cluster: &'a Cluster, parts: &'a [Part]) -> Self {
        let own = || cluster.parts.iter().map(|&part| &parts[part]);
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        for named in own().flat_map(Part::named_hosts) {
            hosts.entry(named.0.name.as_str()).or_default().push(named);
        }
        Self {
            cluster,
            identities: own().flat_map(|part| &part.identities).collect(),
            hosts,
            has_controller: own().any(|part| !part.controller_namespaces.is_empty()),
        }
    }

    fn may_be(&self, other: &Self) -> bool {
        let (own, theirs) = (self.cluster, other.cluster);
        let are_certain = own.known_by == theirs.known_by && own.known_by != KnownBy::Guess;
        let are_apart = are_certain || own.is_lone_chart || theirs.is_lone_chart;
        !std::ptr::eq(own, theirs) && !are_apart && self.identities.is_disjoint(&other.identities)
    }

    /// What the other may add to one of its hosts. With the same paths, it would be refused in the same cluster.
    fn addition_by(&self, other: &Self, name: &str) -> Option<Unseen> {
        let own: BTreeSet<&String> = self.hosts[name].iter().flat_map(|(host, ..)| &host.paths).collect();
        let adds = |(host, _, are_paths_known): &&(&NamedHost, &Site, bool)| {
            !are_paths_known || host.paths.iter().any(|path| !own.contains(path))
        };
        let (host, site, _) = other.hosts[name].iter().find(adds).filter(|_| self.may_be(other))?;
        let part = UnseenPart {
            title: format!("a part of the cluster {}", other.cluster.name),
            why: format!("may be deployed to {} too", self.cluster.name),
            cause: "two clusters that may be one".to_owned(),
            help: "say under `clusters` in the config which paths go to which cluster".to_owned(),
            hosts: vec![NamedHost {
                is_mention: true,
                ..(*host).clone()
            }],
        };
        Some(Unseen {
            part,
            sites: vec![(*site).clone()],
        })
    }
}

/// Gives each cluster what it takes from the others, and then drops those that the paths given have no part in.
pub fn relate(clusters: &mut Clusters) {
    let Clusters { all, parts, .. } = clusters;
    let outlines: Vec<ClusterOutline> = all.iter().map(|cluster| ClusterOutline::of(cluster, parts)).collect();
    let mut namers = HashMap::<&str, Vec<&ClusterOutline>>::new();
    for outline in &outlines {
        outline
            .hosts
            .keys()
            .for_each(|name| namers.entry(name).or_default().push(outline));
    }
    let with_controller: Vec<&ClusterOutline> = outlines
        .iter()
        .filter(|outline| outline.has_controller)
        .take(MOST_COMPARED)
        .collect();
    let has_hosts = |cluster: &Cluster| cluster.parts.iter().any(|&part| parts[part].has_hosts());
    let with_hosts: Vec<&ClusterOutline> = outlines
        .iter()
        .filter(|one| has_hosts(one.cluster))
        .take(MOST_COMPARED)
        .collect();
    let relations = |outline: &ClusterOutline| {
        let cluster = outline.cluster;
        let additions = |name: &&str| {
            namers[name]
                .iter()
                .take(MOST_COMPARED)
                .find_map(|other| outline.addition_by(other, name))
        };
        let has_one = outline.has_controller
            || cluster
                .guests
                .iter()
                .any(|&part| !parts[part].controller_namespaces.is_empty());
        let lenders = with_controller.iter().filter(|other| {
            !has_one
                && !cluster.is_stated
                && (cluster.is_lone_chart || other.cluster.is_lone_chart || outline.may_be(other))
        });
        let is_left_over = |one: &ClusterOutline| !one.cluster.gateway_prefix.is_empty();
        let owners = with_hosts
            .iter()
            .filter(|other| is_left_over(outline) && !is_left_over(other) && outline.may_be(other));
        (
            outline.hosts.keys().filter_map(additions).collect(),
            lenders.flat_map(|other| &other.cluster.parts).copied().collect(),
            owners.map(|other| other.cluster.name.clone()).collect(),
            !with_hosts.iter().any(|other| outline.may_be(other)),
        )
    };
    let relations: Vec<_> = outlines.iter().map(relations).collect();
    for (cluster, relation) in all.iter_mut().zip(relations) {
        (
            cluster.foreign,
            cluster.lenders,
            cluster.may_belong_to,
            cluster.is_apart,
        ) = relation;
        if cluster.may_belong_to.is_empty() {
            cluster.gateway_prefix = "";
        }
    }
    all.retain(|cluster| cluster.is_concerned);
}
