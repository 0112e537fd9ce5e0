//! Sorts the entry points, with all that they deploy, into clusters.
//!
//! The config, a deployer's destination or the names of the folders give each a label. Two that would give a cluster
//! one Ingress twice are told apart by the folders in which they differ.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::ClusterSearch;
use super::entries::{EntryKind, EntryPoint};
use crate::config::Config;
use crate::engine::{named_cluster, named_stage};
use crate::model::file_names::{folder_of, is_inside, normalised};
use crate::sources::clusters::part::Part;
use crate::sources::clusters::site::Site;
use crate::sources::clusters::{Cluster, Clusters};
use crate::sources::kustomize::Tree;

/// How often a cluster is split again.
const MOST_SPLITS: usize = 6;

pub struct StartedEntry {
    pub point: EntryPoint,
    /// Several if the config gives it to several clusters.
    pub labels: Vec<String>,
    pub grounds: Grounds,
    /// None if it was not started.
    pub part: Option<usize>,
    /// It holds a Flux Kustomization, an Application or a helmfile.
    pub deploys: bool,
    pub deploys_folders: bool,
    /// It leads to an object of the paths given.
    pub has_inputs: bool,
}

/// What a label rests on, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grounds {
    /// As in `ingress-prod.yaml`.
    FileName,
    /// Two such may be namespaces of one cluster.
    Stage,
    Cluster,
    Config,
}

pub struct Followed {
    pub entries: Vec<StartedEntry>,
    pub parts: Vec<Part>,
    /// The entry points that deploy each path.
    pub reached: HashMap<String, HashSet<usize>>,
    pub holders: Vec<Site>,
}

impl EntryPoint {
    /// What a deployer would name to deploy it.
    pub fn deployed_path(&self) -> &str {
        if let EntryKind::Chart(folder) = &self.kind {
            folder
        } else {
            &self.path
        }
    }

    /// The folders that lead to it, and the name of its file without the suffix.
    fn steps(&self) -> (Vec<String>, Option<String>) {
        let mut steps: Vec<String> = self
            .path
            .split('/')
            .filter(|step| !step.is_empty())
            .map(str::to_owned)
            .collect();
        let is_folder =
            matches!(self.kind, EntryKind::Kustomization(_)) || self.kind == EntryKind::Chart(self.path.clone());
        let file = steps.pop_if(|_| !is_folder);
        let stem = |file: String| {
            file.trim_end_matches(".gotmpl")
                .rsplit_once('.')
                .map_or(file.clone(), |(stem, _)| stem.to_owned())
        };
        (steps, file.map(stem))
    }

    fn all_steps(&self) -> Vec<String> {
        let (folders, stem) = self.steps();
        folders.into_iter().chain(stem).collect()
    }
}

fn common_length(a: &[String], b: &[String]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The clusters that the config gives a path or a destination to.
fn stated(config: &Config, fits: impl Fn(&str) -> bool) -> Vec<String> {
    let has_it = |paths: &Vec<String>| paths.iter().any(|path| fits(&normalised(path)));
    config
        .clusters
        .iter()
        .filter(|(_, paths)| has_it(paths))
        .map(|(name, _)| name.clone())
        .collect()
}

pub fn labelled(points: Vec<EntryPoint>, config: &Config) -> Vec<StartedEntry> {
    // The folders that lead to the repository say nothing of its clusters.
    let first = points.first().map(|point| point.steps().0).unwrap_or_default();
    let common = points
        .iter()
        .map(|point| common_length(&first, &point.steps().0))
        .min()
        .unwrap_or(0);
    let label = |point: EntryPoint| {
        let (folders, stem) = point.steps();
        // A helmfile or a deployer's file may be all of a cluster, as in clusters/prod.yaml.
        let named = if point.kind == EntryKind::Helmfile {
            point.all_steps()
        } else {
            folders.clone()
        };
        let last_word = stem
            .as_ref()
            .and_then(|stem| stem.rsplit(['-', '_', '.']).next())
            .map(str::to_owned);
        let of_cluster = named_cluster(&named)
            .map(|(name, is_sure)| (name, if is_sure { Grounds::Cluster } else { Grounds::Stage }));
        let guess = of_cluster
            .or(named_stage(&folders[common..]).map(|stage| (stage, Grounds::Stage)))
            .or(named_stage(last_word.as_slice()).map(|stage| (stage, Grounds::FileName)));
        let (labels, grounds) = match (stated(config, |path| is_inside(&point.path, path)), guess) {
            (labels, _) if !labels.is_empty() => (labels, Grounds::Config),
            (_, Some((label, grounds))) => (vec![label.to_owned()], grounds),
            (_, None) => (Vec::new(), Grounds::FileName),
        };
        StartedEntry {
            point,
            labels,
            grounds,
            part: None,
            deploys: false,
            deploys_folders: false,
            has_inputs: false,
        }
    };
    points.into_iter().map(label).collect()
}

/// What one entry point gives one cluster.
#[derive(Clone)]
struct Share {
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

pub fn into_clusters(followed: Followed, tree: &Tree, search: &ClusterSearch) -> Clusters {
    let mut grouping = Grouping {
        followed: &followed,
        shares: Vec::new(),
    };
    grouping.share_out(search.config);
    let may_move_alone = search.helm.is_some() && search.settings.trace.is_none();
    let lone_charts = if may_move_alone {
        grouping.set_lone_charts_apart()
    } else {
        HashSet::new()
    };
    for _ in 0..MOST_SPLITS {
        if !grouping.split() {
            break;
        }
    }
    grouping.join_the_rest();
    let all = grouping.clusters(tree);
    Clusters {
        all,
        lone_charts,
        parts: followed.parts,
        holders: followed.holders,
        ..Clusters::default()
    }
}

struct Grouping<'a> {
    followed: &'a Followed,
    shares: Vec<Share>,
}

impl Grouping<'_> {
    fn parts<'s>(&'s self, share: &'s Share) -> impl Iterator<Item = &'s Part> {
        share.parts.iter().map(|&part| &self.followed.parts[part])
    }

    fn has_hosts(&self, share: &Share) -> bool {
        self.parts(share).any(Part::has_hosts)
    }

    fn has_controller(&self, share: &Share) -> bool {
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

    fn share_out(&mut self, config: &Config) {
        let Followed {
            entries,
            parts,
            reached,
            ..
        } = self.followed;
        let dropped = self.dropped();
        let mut by_target = BTreeMap::<(usize, Option<&str>), Vec<usize>>::new();
        for (number, part) in parts
            .iter()
            .enumerate()
            .filter(|(_, part)| !dropped.contains(&part.entry))
        {
            // One that applies itself has its objects in another of its parts.
            let entry = &entries[part.entry];
            let applies_itself = reached
                .get(&entry.point.path)
                .is_some_and(|all| all.contains(&part.entry));
            if !(applies_itself && part.parent.is_none() && part.folder().is_some()) {
                by_target
                    .entry((part.entry, part.destination.as_deref()))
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
        for ((number, destination), parts) in by_target {
            let entry = &entries[number];
            let is_with_a_root = (entry.point.kind == EntryKind::Manifests
                && root_folders.contains(folder_of(&entry.point.path)))
                || (entry.grounds == Grounds::Cluster && entry.labels.iter().any(|label| root_labels.contains(label)));
            let is_left_out = match entry.deploys {
                _ if entry.grounds == Grounds::Config => false,
                _ if !config.clusters.is_empty() && destination.is_none() => true,
                true => entry.point.is_within_another && entry.point.kind != EntryKind::Helmfile,
                false => {
                    entry.point.is_unlisted
                        || entry.point.is_within_another
                        || (has_deployed_folders && !is_with_a_root)
                }
            };
            let (labels, grounds) = match destination.map(|name| (name, stated(config, |path| path == name))) {
                Some((name, labels)) if labels.is_empty() => (vec![name.to_owned()], Grounds::Cluster),
                Some((_, labels)) => (labels, Grounds::Config),
                None => (entry.labels.clone(), entry.grounds),
            };
            let standing = if is_left_out {
                Standing::LeftOut
            } else {
                Standing::Deployed
            };
            let mut share = Share {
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

    /// A chart that no deployer installs is judged by itself, unless a controller or one of its hosts is elsewhere too.
    fn set_lone_charts_apart(&mut self) -> HashSet<String> {
        let path_of = |share: &Share| self.followed.entries[share.entry].point.deployed_path();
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
        let entangled: HashSet<&str> = namers.into_values().filter(|paths| paths.len() > 1).flatten().collect();
        let mut lone = HashSet::new();
        for share in &mut self.shares {
            let entry = &self.followed.entries[share.entry];
            let folder = entry.point.deployed_path();
            let is_alone = !entangled.contains(folder) && with_controller.iter().all(|other| *other == folder);
            if matches!(entry.point.kind, EntryKind::Chart(_)) && !entry.deploys && is_alone {
                share.key.standing = Standing::LoneChart;
                lone.insert(folder.to_owned());
            }
        }
        lone
    }

    /// Returns whether any cluster had something twice.
    fn split(&mut self) -> bool {
        let steps = |share: &Share| self.followed.entries[share.entry].point.all_steps();
        let can_split = |share: &Share| {
            share.grounds != Grounds::Config && self.followed.parts[share.parts[0]].destination.is_none()
        };
        let mut bearers = HashMap::<(&ClusterKey, &String), &Share>::new();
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
        let name_for = |share: &Share| {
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
        let mut by_key = BTreeMap::<&ClusterKey, Vec<&Share>>::new();
        self.shares
            .iter()
            .for_each(|share| by_key.entry(&share.key).or_default().push(share));
        let has_labels = by_key.iter().any(|(key, shares)| {
            key.standing == Standing::Deployed
                && !key.label.is_empty()
                && shares.iter().any(|share| self.has_hosts(share))
        });
        let cluster = |(key, shares): (&&ClusterKey, &Vec<&Share>)| {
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
            Cluster {
                name,
                entries: with_hosts
                    .map(|share| entries[share.entry].point.path.clone())
                    .collect(),
                parts: shares.iter().flat_map(|share| &share.parts).copied().collect(),
                guests: self.guests(key, shares, &by_key),
                is_certain: grounds >= Some(Grounds::Cluster) && key.standing == Standing::Deployed,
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
    fn guests(&self, key: &ClusterKey, own: &[&Share], all: &BTreeMap<&ClusterKey, Vec<&Share>>) -> Vec<usize> {
        let is_sent = |share: &&Share| self.followed.parts[share.parts[0]].destination.is_some();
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
        let fits = |share: &&&Share| {
            let has_the_same = self
                .parts(share)
                .flat_map(|part| &part.identities)
                .any(|identity| identities.contains(identity));
            !has_the_same && !(is_remote && self.followed.entries[share.entry].deploys)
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
