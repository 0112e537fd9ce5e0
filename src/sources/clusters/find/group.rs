//! Sorts the entry points, with all that they deploy, into clusters.
//!
//! The config, a deployer's destination or the names of the folders give each a label. Two that would give a cluster
//! one Ingress twice are told apart by the folders in which they differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::ClusterSearch;
use super::entries::EntryKind;
use super::label::{Grounds, StartedEntry, stated, stated_for};
use crate::config::Config;
use crate::deployers::TargetCluster;
use crate::model::file_names::{as_path, common_length, folder_of};
use crate::sources::clusters::part::Part;
use crate::sources::clusters::site::Site;
use crate::sources::clusters::{Cluster, Clusters};
use crate::sources::kustomize::Tree;

/// How often a cluster is split again.
const MOST_SPLITS: usize = 6;

pub struct FollowedEntries {
    pub entries: Vec<StartedEntry>,
    pub parts: Vec<Part>,
    /// The entry points that deploy each path.
    pub reached: HashMap<String, HashSet<usize>>,
    pub holders: Vec<Site>,
}

/// What one entry point gives one cluster.
#[derive(Clone)]
struct EntryShare {
    entry: usize,
    parts: Vec<usize>,
    key: ClusterKey,
    grounds: Grounds,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ClusterKey {
    standing: Standing,
    /// Empty for what is for no cluster in particular.
    label: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Standing {
    Deployed,
    /// The deployers, the kustomization over it or the config leave it out.
    LeftOut,
    LoneChart,
}

pub fn into_clusters(followed: FollowedEntries, tree: &Tree, search: &ClusterSearch) -> Clusters {
    let mut grouping = Grouping {
        followed: &followed,
        shares: Vec::new(),
    };
    grouping.share_out(search.config, tree);
    let may_move_alone = search.helm.is_some() && search.settings.trace.is_none();
    if may_move_alone {
        grouping.set_lone_charts_apart();
    }
    for _ in 0..MOST_SPLITS {
        if !grouping.split() {
            break;
        }
    }
    grouping.join_the_rest();
    let all = grouping.clusters(tree);
    Clusters {
        all,
        parts: followed.parts,
        holders: followed.holders,
        ..Clusters::default()
    }
}

struct Grouping<'a> {
    followed: &'a FollowedEntries,
    shares: Vec<EntryShare>,
}

impl Grouping<'_> {
    fn parts<'s>(&'s self, share: &'s EntryShare) -> impl Iterator<Item = &'s Part> {
        share.parts.iter().map(|&part| &self.followed.parts[part])
    }

    fn has_hosts(&self, share: &EntryShare) -> bool {
        self.parts(share).any(Part::has_hosts)
    }

    fn has_controller(&self, share: &EntryShare) -> bool {
        self.parts(share).any(|part| !part.controller_namespaces.is_empty())
    }

    /// The entry points that another has turned out to deploy. Of two that deploy each other, the first stays.
    fn dropped(&self) -> HashSet<usize> {
        let mut dropped = HashSet::new();
        for (number, entry) in self.followed.entries.iter().enumerate().rev() {
            let mut deployers = self
                .followed
                .reached
                .get(entry.point.deployed_path())
                .into_iter()
                .flatten();
            if entry.part.is_none() || deployers.any(|other| *other != number && !dropped.contains(other)) {
                dropped.insert(number);
            }
        }
        dropped
    }

    /// For each part, the clusters that the config gives its folder or its destination to, or else those of its deployer.
    fn stated_parts(&self, config: &Config, tree: &Tree) -> Vec<Vec<String>> {
        let mut all: Vec<Vec<String>> = Vec::new();
        for part in &self.followed.parts {
            let built = part.folder().map(|folder| &tree.nodes[folder.node].folder);
            let folder = built.or(part.release().and_then(|own| own.release.chart.folder.as_ref()));
            let entry = &self.followed.entries[part.entry];
            let by_folder = folder.filter(|_| part.parent.is_some() && entry.grounds != Grounds::Config);
            let mut labels = stated(config, |path| {
                part.destination.as_ref().is_some_and(|to| to.name == path)
            });
            if labels.is_empty() {
                labels = by_folder.map(|folder| stated_for(config, folder)).unwrap_or_default();
            }
            let parent = part
                .parent
                .map(|(parent, _)| parent)
                .filter(|&parent| self.followed.parts[parent].destination == part.destination);
            all.push(
                parent
                    .filter(|_| labels.is_empty())
                    .map_or(labels, |parent| all[parent].clone()),
            );
        }
        all
    }

    fn share_out(&mut self, config: &Config, tree: &Tree) {
        let FollowedEntries {
            entries,
            parts,
            reached,
            ..
        } = self.followed;
        let dropped = self.dropped();
        let mut by_target = BTreeMap::<(usize, Option<&TargetCluster>, &[String]), Vec<usize>>::new();
        let stated_parts = self.stated_parts(config, tree);
        for (number, part) in parts
            .iter()
            .enumerate()
            .filter(|(_, part)| !dropped.contains(&part.entry))
        {
            // One that applies itself has its objects in another of its parts.
            let entry = &entries[part.entry];
            let applies_itself = reached
                .get(entry.point.deployed_path())
                .is_some_and(|all| all.contains(&part.entry));
            let is_by_hand =
                (part.parent.is_none() && part.folder().is_some()) || part.release().is_some_and(|own| own.is_by_hand);
            if !(applies_itself && is_by_hand) {
                by_target
                    .entry((part.entry, part.destination.as_ref(), &stated_parts[number]))
                    .or_default()
                    .push(number);
            }
        }
        let kept = || {
            entries
                .iter()
                .enumerate()
                .filter(|(number, _)| !dropped.contains(number))
                .map(|(_, entry)| entry)
        };
        let roots: Vec<&StartedEntry> = kept()
            .filter(|entry| entry.deploys && !entry.point.is_within_another)
            .collect();
        let has_deployed_folders = roots
            .iter()
            .any(|entry| entry.deploys_folders && entry.point.kind != EntryKind::Helmfile);
        let root_folders: HashSet<&str> = roots.iter().map(|entry| folder_of(&entry.point.path)).collect();
        let root_labels: HashSet<&String> = roots.iter().flat_map(|entry| &entry.labels).collect();
        for ((number, destination, stated), parts) in by_target {
            let entry = &entries[number];
            let is_with_a_root = (entry.point.kind == EntryKind::Manifests
                && root_folders.contains(folder_of(&entry.point.path)))
                || (entry.grounds == Grounds::Cluster && entry.labels.iter().any(|label| root_labels.contains(label)));
            let is_left_out = match entry.deploys {
                _ if entry.grounds == Grounds::Config || !stated.is_empty() => false,
                _ if !config.clusters.is_empty() && destination.is_none() => true,
                true => entry.point.is_within_another && entry.point.kind != EntryKind::Helmfile,
                false => {
                    entry.point.is_unlisted
                        || entry.point.is_within_another
                        || (has_deployed_folders && !is_with_a_root)
                }
            };
            let (labels, grounds) = match destination {
                _ if !stated.is_empty() => (stated.to_vec(), Grounds::Config),
                Some(to) => (vec![to.name.clone()], Grounds::of(to.known_by)),
                None => (entry.labels.clone(), entry.grounds),
            };
            let standing = if is_left_out {
                Standing::LeftOut
            } else {
                Standing::Deployed
            };
            let mut share = EntryShare {
                entry: number,
                parts,
                key: ClusterKey {
                    standing,
                    label: Vec::new(),
                },
                grounds,
            };
            // A name such as letsencrypt-staging.yaml says nothing of a cluster.
            if labels.is_empty()
                || (grounds == Grounds::FileName && !self.has_hosts(&share) && !self.has_controller(&share))
            {
                self.shares.push(share);
                continue;
            }
            for label in labels {
                share.key.label = vec![label];
                self.shares.push(share.clone());
            }
        }
    }

    /// A chart that no deployer installs is judged by itself, unless one of its hosts is elsewhere too. Beside a controller and
    /// deployers it is rather something that those leave out.
    fn set_lone_charts_apart(&mut self) {
        let path_of = |share: &EntryShare| self.followed.entries[share.entry].point.deployed_path();
        let mut namers = HashMap::<&str, HashSet<&str>>::new();
        let mut with_controller = HashSet::new();
        for share in &self.shares {
            for (host, ..) in share
                .parts
                .iter()
                .flat_map(|&part| self.followed.parts[part].named_hosts())
            {
                namers.entry(&host.name).or_default().insert(path_of(share));
            }
            with_controller.extend(self.has_controller(share).then(|| path_of(share)));
        }
        let has_several = namers.values().flatten().collect::<HashSet<_>>().len() > 1;
        let has_deployers = self
            .followed
            .parts
            .iter()
            .any(|part| part.release().map_or(part.parent.is_some(), |own| !own.is_by_hand));
        let entangled: HashSet<&str> = namers.into_values().filter(|paths| paths.len() > 1).flatten().collect();
        for share in &mut self.shares {
            let entry = &self.followed.entries[share.entry];
            let folder = entry.point.deployed_path();
            let is_alone =
                !entangled.contains(folder) && (!has_deployers || with_controller.iter().all(|other| *other == folder));
            if matches!(entry.point.kind, EntryKind::Chart(_)) && !entry.deploys && is_alone {
                share.key.standing = Standing::LoneChart;
                // Each gets a Gateway of its own.
                let steps = folder
                    .split('/')
                    .filter(|name| has_several && !["", "charts"].contains(name));
                share.key.label.splice(0..0, steps.map(str::to_owned));
            }
        }
    }

    /// Returns whether any cluster had something twice.
    fn split(&mut self) -> bool {
        let steps = |share: &EntryShare| self.followed.entries[share.entry].point.all_steps();
        let can_split = |share: &EntryShare| {
            share.grounds != Grounds::Config && self.followed.parts[share.parts[0]].destination.is_none()
        };
        let mut bearers = HashMap::<(&ClusterKey, &String), &EntryShare>::new();
        // The folders and files that are each for a cluster of their own.
        let mut apart = HashSet::<(ClusterKey, Vec<String>)>::new();
        for share in self.shares.iter().filter(|share| can_split(share)) {
            for identity in self.parts(share).flat_map(|part| &part.identities) {
                let other = *bearers.entry((&share.key, identity)).or_insert(share);
                if other.entry != share.entry {
                    let (own, theirs) = (steps(share), steps(other));
                    let length = common_length(&own, &theirs) + 1;
                    let roots = [own, theirs]
                        .into_iter()
                        .filter_map(|steps| Some(steps.get(..length)?.to_vec()));
                    apart.extend(roots.map(|root| (share.key.clone(), root)));
                }
            }
        }
        let name_for = |share: &EntryShare| {
            let steps = steps(share);
            let length =
                (1..=steps.len()).find(|&length| apart.contains(&(share.key.clone(), steps[..length].to_vec())));
            length
                .filter(|_| can_split(share))
                .map(|length| steps[length - 1].clone())
        };
        let names: Vec<Option<String>> = self.shares.iter().map(name_for).collect();
        for (share, name) in self.shares.iter_mut().zip(names) {
            share.key.label.extend(name);
        }
        !apart.is_empty()
    }

    /// With just one label, and hosts on one side only, there is just one cluster.
    fn join_the_rest(&mut self) {
        let deployed = || {
            self.shares
                .iter()
                .filter(|share| share.key.standing == Standing::Deployed)
        };
        let labels: HashSet<&Vec<String>> = deployed()
            .map(|share| &share.key.label)
            .filter(|label| !label.is_empty())
            .collect();
        let has_hosts = |is_labelled: bool| {
            deployed().any(|share| share.key.label.is_empty() != is_labelled && self.has_hosts(share))
        };
        let label = match (labels.into_iter().collect::<Vec<_>>().as_slice(), has_hosts(false)) {
            ([only], false) => (*only).clone(),
            ([_], true) if !has_hosts(true) => Vec::new(),
            _ => return,
        };
        let identities = |is_labelled: bool| -> HashSet<&String> {
            let shares = deployed().filter(|share| share.key.label.is_empty() != is_labelled);
            shares
                .flat_map(|share| self.parts(share))
                .flat_map(|part| &part.identities)
                .collect()
        };
        if identities(true).is_disjoint(&identities(false)) {
            let deployed = self
                .shares
                .iter_mut()
                .filter(|share| share.key.standing == Standing::Deployed);
            deployed.for_each(|share| share.key.label.clone_from(&label));
        }
    }

    /// Those that have anything to do with the paths given.
    fn clusters(&self, tree: &Tree) -> Vec<Cluster> {
        let entries = &self.followed.entries;
        let mut by_key = BTreeMap::<&ClusterKey, Vec<&EntryShare>>::new();
        self.shares
            .iter()
            .for_each(|share| by_key.entry(&share.key).or_default().push(share));
        let has_labels = by_key.iter().any(|(key, shares)| {
            key.standing == Standing::Deployed
                && !key.label.is_empty()
                && shares.iter().any(|share| self.has_hosts(share))
        });
        let cluster = |(key, shares): (&&ClusterKey, &Vec<&EntryShare>)| {
            let grounds = shares
                .iter()
                .map(|share| share.grounds)
                .max()
                .filter(|_| !key.label.is_empty());
            let is_concerned = |part: &Part| {
                part.is_given
                    || part
                        .folder()
                        .is_some_and(|folder| tree.nodes[folder.node].builds_inputs)
                    || part.release().is_some_and(|_| entries[part.entry].has_inputs)
            };
            let (name, gateway_prefix) = match (key.standing, key.label.join("/")) {
                (Standing::Deployed, label) if !label.is_empty() => (label, ""),
                (Standing::Deployed, _) if has_labels => ("shared".to_owned(), "shared-"),
                (Standing::Deployed, _) => ("default".to_owned(), ""),
                (Standing::LeftOut, label) => (format!("other/{label}").trim_end_matches('/').to_owned(), "other-"),
                (Standing::LoneChart, label) => (format!("charts/{label}").trim_end_matches('/').to_owned(), ""),
            };
            let with_hosts = shares
                .iter()
                .filter(|share| self.has_hosts(share) || self.has_controller(share));
            let paths: BTreeSet<&str> = with_hosts
                .map(|share| as_path(&entries[share.entry].point.path))
                .collect();
            Cluster {
                name,
                entries: paths.into_iter().map(str::to_owned).collect(),
                parts: shares.iter().flat_map(|share| &share.parts).copied().collect(),
                guests: self.guests(key, shares, &by_key),
                known_by: grounds
                    .filter(|_| key.standing == Standing::Deployed)
                    .map(Grounds::known_by)
                    .unwrap_or_default(),
                is_stated: grounds == Some(Grounds::Config),
                is_lone_chart: key.standing == Standing::LoneChart,
                is_concerned: shares.iter().flat_map(|share| self.parts(share)).any(is_concerned),
                gateway_prefix,
                ..Cluster::default()
            }
        };
        by_key.iter().map(cluster).collect()
    }

    /// The parts with a shorter label, as infra/ beside apps/prod, unless they have what the cluster has itself.
    fn guests(
        &self,
        key: &ClusterKey,
        own: &[&EntryShare],
        all: &BTreeMap<&ClusterKey, Vec<&EntryShare>>,
    ) -> Vec<usize> {
        let is_sent = |share: &&EntryShare| self.followed.parts[share.parts[0]].destination.is_some();
        // What goes to the cluster of Argo CD itself does not go to those that it deploys to.
        let is_remote = own.iter().any(is_sent);
        let identities: HashSet<&String> = own
            .iter()
            .flat_map(|share| self.parts(share))
            .flat_map(|part| &part.identities)
            .collect();
        let wider = (0..key.label.len()).filter_map(|length| {
            let label = key.label[..length].to_vec();
            all.get(&ClusterKey { label, ..*key })
        });
        // What is left out of the only cluster is most likely for that one too.
        let mut deployed = all
            .iter()
            .filter(|(other, _)| other.standing == Standing::Deployed)
            .map(|(_, shares)| shares);
        let only = deployed
            .next()
            .filter(|_| key.standing == Standing::LeftOut && deployed.next().is_none());
        let fits = |share: &&&EntryShare| {
            let has_the_same = self
                .parts(share)
                .flat_map(|part| &part.identities)
                .any(|identity| identities.contains(identity));
            let is_for_the_hub = is_remote && self.followed.entries[share.entry].deploys;
            !has_the_same && !is_for_the_hub
        };
        wider
            .chain(only)
            .flatten()
            .filter(fits)
            .flat_map(|share| &share.parts)
            .copied()
            .collect()
    }
}
