//! Keeps dev/ and prod/ apart. One cluster cannot hold two Ingresses of one name, so each has a part of the tree to itself.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use crate::k8s::view::Ingress;
use crate::model::{Id, Object, Stream};

/// The ranks of its files, from and to. None is for all the files that are in no environment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Environment(Option<(usize, usize)>);

impl Environment {
    pub const COMMON: Self = Self(None);
}

pub struct Environments {
    territories: HashSet<Range<usize>>,
    /// The hosts that differently named Ingresses share across environments, so that it is unclear which merge.
    tangled_hosts: HashSet<String>,
}

impl Environments {
    pub fn new(stream: &Stream, ingresses: &[Object]) -> Self {
        let copies = ingresses.iter().filter(|ingress| stream.has_namesake(ingress));
        let territories = copies.filter_map(|ingress| stream.territory(ingress)).cloned().collect();
        let mut environments = Self { territories, tangled_hosts: HashSet::new() };

        let mut bearers = HashMap::<&str, BTreeMap<Environment, BTreeSet<_>>>::new();
        for ingress in ingresses.iter().filter(|_| !environments.territories.is_empty()) {
            let environment = environments.of(stream, ingress);
            for rule in Ingress::of(ingress).rules() {
                let names = bearers.entry(rule.host().text()).or_default().entry(environment).or_default();
                names.insert((ingress.namespace(), ingress.name()));
            }
        }
        for (host, by_environment) in bearers {
            // Environments that have an Ingress of one name are surely not one cluster.
            let mut sets = by_environment.values();
            let Some(first) = sets.next() else { continue };
            if sets.any(|names| names.is_disjoint(first)) {
                environments.tangled_hosts.insert(host.to_owned());
            }
        }
        environments
    }

    pub fn of(&self, stream: &Stream, object: &Object) -> Environment {
        let innermost = stream.surroundings(object).find(|ranks| self.territories.contains(ranks));
        Environment(innermost.map(|ranks| (ranks.start, ranks.end)))
    }

    pub fn is_tangled(&self, hostname: &str) -> bool {
        self.tangled_hosts.contains(hostname)
    }
}

/// Objects by their environment.
#[derive(Default)]
pub struct Sorted(HashMap<Environment, Vec<Id>>);

impl Sorted {
    pub fn add(&mut self, environment: Environment, id: Id) {
        self.0.entry(environment).or_default().push(id);
    }

    /// Those of the environment, then the common ones.
    pub fn seen_from(&self, environment: Environment) -> impl Iterator<Item = Id> {
        let common = Some(Environment::COMMON).filter(|common| *common != environment);
        std::iter::once(environment).chain(common).filter_map(|environment| self.0.get(&environment)).flatten().copied()
    }
}
