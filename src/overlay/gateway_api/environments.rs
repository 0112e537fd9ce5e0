//! The environments that the Ingresses are in, and the hosts that they leave unclear.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::engine::{Environment, Stream, Territories};
use crate::k8s::view::Ingress;
use crate::model::{Id, Object};

/// Of one host's Ingresses, this many are compared with all the others.
const MOST_COMPARED: usize = 16;

pub struct Environments {
    territories: Territories,
    /// The hosts that differently named Ingresses share across environments, so that it is unclear which merge.
    unclear_hosts: HashSet<String>,
}

impl Environments {
    pub fn new(stream: &Stream, ingresses: &[Object]) -> Self {
        let territories = Territories::new(stream, ingresses);
        let mut environments = Self {
            territories,
            unclear_hosts: HashSet::new(),
        };

        let mut bearers = HashMap::<&str, BTreeMap<Environment, BTreeSet<_>>>::new();
        for ingress in ingresses.iter().filter(|_| !environments.territories.is_empty()) {
            let environment = environments.of(stream, ingress);
            for rule in Ingress::of(ingress).rules() {
                let names = bearers
                    .entry(rule.host().text())
                    .or_default()
                    .entry(environment)
                    .or_default();
                names.insert((ingress.namespace(), ingress.name()));
            }
        }
        for (host, by_environment) in bearers {
            // Environments that have an Ingress of one name are surely not one cluster.
            let mut sets = by_environment.values();
            let Some(first) = sets.next() else { continue };
            if sets.any(|names| names.is_disjoint(first)) {
                environments.unclear_hosts.insert(host.to_owned());
            }
        }
        environments
    }

    pub fn of(&self, stream: &Stream, object: &Object) -> Environment {
        self.territories.environment_of(stream, object)
    }

    /// Whether it is unclear which of the Ingresses that name a host are in one cluster.
    pub fn is_unclear(&self, stream: &Stream, hostname: &str, ingresses: &[&Object]) -> bool {
        let is_apart = |one: &&Object| ingresses.iter().any(|other| stream.are_in_folders_apart(one, other));
        self.unclear_hosts.contains(hostname) || ingresses.iter().take(MOST_COMPARED).any(is_apart)
    }
}

/// Objects by their environment.
#[derive(Default)]
pub struct ByEnvironment(HashMap<Environment, Vec<Id>>);

impl ByEnvironment {
    pub fn add(&mut self, environment: Environment, id: Id) {
        self.0.entry(environment).or_default().push(id);
    }

    /// Those of the environment, then the common ones.
    pub fn seen_from(&self, environment: Environment) -> impl Iterator<Item = Id> {
        let common = Some(Environment::COMMON).filter(|common| *common != environment);
        std::iter::once(environment)
            .chain(common)
            .filter_map(|environment| self.0.get(&environment))
            .flatten()
            .copied()
    }
}
