//! What a change to the manifests does to traffic: the requests at the edges of each rule, of the old and of the new,
//! are put to the proxies of both.

pub mod balancers;
mod entrances;
mod judge;
mod listed;
mod requests;
pub mod unread_guards;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::hosts::ListedHost;
use super::survey::Survey;
use crate::model::{ExampleRequest, Location};

/// The gravest first. Scripts depend on the names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    LosesGuard,
    /// A guard is replaced, or a setting goes or changes that lbfix cannot judge.
    MayLoseGuard,
    LosesTls,
    OtherProxy,
    Vanishes,
    /// A rule is as it was, and a later hop is not.
    Breaks,
    OtherBackend,
    OtherPath,
    OtherAnswer,
    GainsGuard,
    Appears,
    /// As two proxies differ on one rule, such as in the status of a redirect. It is no change.
    Slight,
}

impl ChangeKind {
    /// Its name, and what it says of a path.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::LosesGuard => ("loses-guard", "loses a guard"),
            Self::MayLoseGuard => ("may-lose-guard", "may lose a guard"),
            Self::LosesTls => ("loses-tls", "loses TLS"),
            Self::OtherProxy => ("other-proxy", "is served by another proxy"),
            Self::Vanishes => ("vanishes", "vanishes"),
            Self::Breaks => ("breaks", "breaks"),
            Self::OtherBackend => ("other-backend", "reaches another backend"),
            Self::OtherPath => ("other-path", "is rewritten differently"),
            Self::OtherAnswer => ("other-answer", "gets another answer"),
            Self::GainsGuard => ("gains-guard", "gains a guard"),
            Self::Appears => ("appears", "appears"),
            Self::Slight => ("slight", "differs slightly"),
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub kind: ChangeKind,
    pub cluster: String,
    pub host: String,
    pub path: String,
}

pub struct TrafficChange {
    pub subject: Subject,
    pub example: ExampleRequest,
    /// Where the rule is now, or else where it was.
    pub location: Option<Location>,
}

#[derive(Default)]
pub struct TrafficChanges {
    /// The gravest first.
    pub all: Vec<TrafficChange>,
    pub host_count: usize,
    /// What could not be compared, each with the hosts that it holds for.
    pub limits: BTreeMap<String, BTreeSet<String>>,
}

impl TrafficChanges {
    pub fn counted(&self) -> impl Iterator<Item = &TrafficChange> {
        self.all
            .iter()
            .filter(|change| change.subject.kind != ChangeKind::Slight)
    }
}

/// One state of the manifests.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub surveys: &'a [Survey],
    pub hosts: &'a [ListedHost],
}

/// One cluster in one state.
struct Side<'a> {
    survey: Option<&'a Survey>,
    /// By their names.
    hosts: BTreeMap<&'a str, Vec<&'a ListedHost>>,
}

impl<'a> Side<'a> {
    fn new(state: State<'a>, cluster: &str) -> Self {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        for host in state.hosts.iter().filter(|host| host.cluster == cluster) {
            hosts.entry(host.name.as_str()).or_default().push(host);
        }
        Self {
            survey: state.surveys.iter().find(|survey| survey.cluster == cluster),
            hosts,
        }
    }

    fn rows(&self, host: &str) -> &[&'a ListedHost] {
        self.hosts.get(host).map_or(&[], Vec::as_slice)
    }

    /// Whether something that is not examined names the host.
    fn is_out_of_sight(&self, host: &str) -> bool {
        self.rows(host).iter().any(|row| row.kind.is_empty())
    }

    fn location(&self, host: &str, path: &str) -> Option<Location> {
        let mut paths = self.rows(host).iter().flat_map(|row| &row.paths);
        let own = paths
            .rfind(|listed| listed.path == path)
            .and_then(|listed| listed.place.as_ref());
        own.or_else(|| self.rows(host).first()?.places.first())?
            .location
            .clone()
    }
}

/// The changes of one cluster, each with its first example.
#[derive(Default)]
struct Found {
    changes: BTreeMap<(ChangeKind, String, String), ExampleRequest>,
    limits: BTreeSet<(String, String)>,
}

impl Found {
    fn add(&mut self, kind: ChangeKind, host: &str, path: &str, example: impl FnOnce() -> ExampleRequest) {
        let path = if kind == ChangeKind::Slight { "" } else { path };
        match self.changes.entry((kind, host.to_owned(), path.to_owned())) {
            Entry::Vacant(entry) => _ = entry.insert(example()),
            // Over plain HTTP the answer may be no more than a redirect.
            Entry::Occupied(mut entry) if kind != ChangeKind::LosesTls && entry.get().request.contains(" http://") => {
                let other = example();
                if other.request == entry.get().request.replacen(" http://", " https://", 1) {
                    entry.insert(other);
                }
            }
            Entry::Occupied(_) => {}
        }
    }

    /// Beside a change, they only repeat it.
    fn drop_slight_differences(&mut self) {
        let changed = self.changes.keys().filter(|(kind, ..)| *kind != ChangeKind::Slight);
        let hosts: BTreeSet<String> = changed.map(|(_, host, _)| host.clone()).collect();
        self.changes
            .retain(|(kind, host, _), _| *kind != ChangeKind::Slight || !hosts.contains(host));
    }
}

/// Each old cluster with the new one that it has become. A name may come from a folder, and so change with it.
fn cluster_pairs<'a>(old: State<'a>, new: State<'a>) -> Vec<[&'a str; 2]> {
    let [old, new] = [old, new].map(|state| {
        let mut hosts = BTreeMap::<&str, BTreeSet<&str>>::new();
        // One with no host may hold the guards of hosts that are elsewhere.
        hosts.extend(
            state
                .surveys
                .iter()
                .map(|survey| (survey.cluster.as_str(), BTreeSet::new())),
        );
        for host in state.hosts {
            hosts.entry(&host.cluster).or_default().insert(&host.name);
        }
        hosts
    });
    let mut gone: Vec<&str> = old.keys().copied().filter(|name| !new.contains_key(name)).collect();
    let mut pairs = Vec::new();
    for (&name, hosts) in &new {
        let shared = |at: &usize| old[gone[*at]].intersection(hosts).count();
        let likest = (0..gone.len())
            .max_by_key(shared)
            .filter(|at| (shared(at) > 0 || (old.len(), new.len()) == (1, 1)) && !old.contains_key(name));
        pairs.push([likest.map_or(name, |at| gone.remove(at)), name]);
    }
    pairs.extend(gone.into_iter().map(|name| [name, name]));
    pairs
}

pub fn between(old: State, new: State) -> TrafficChanges {
    let mut changes = TrafficChanges::default();
    for [old_name, cluster] in cluster_pairs(old, new) {
        let (old, new, mut found) = (Side::new(old, old_name), Side::new(new, cluster), Found::default());
        requests::compare(&old, &new, &mut found);
        listed::compare(&old, &new, &mut found);
        unread_guards::compare(&old, &new, &mut found);
        balancers::compare(&old, &new, &mut found);
        found.drop_slight_differences();
        changes.host_count += old.hosts.keys().chain(new.hosts.keys()).collect::<BTreeSet<_>>().len();
        for (limit, host) in found.limits {
            changes.limits.entry(limit).or_default().insert(host);
        }
        for ((kind, host, path), example) in found.changes {
            let sides = if kind == ChangeKind::Vanishes {
                [&old, &new]
            } else {
                [&new, &old]
            };
            changes.all.push(TrafficChange {
                location: sides.into_iter().find_map(|side| side.location(&host, &path)),
                subject: Subject {
                    kind,
                    cluster: cluster.to_owned(),
                    host,
                    path,
                },
                example,
            });
        }
    }
    changes.all.sort_by(|a, b| a.subject.cmp(&b.subject));
    changes
}
