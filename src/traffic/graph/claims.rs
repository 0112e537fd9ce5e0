//! From a path of an Ingress to an earlier Ingress that has the same one.

use foldhash::HashMap;

use super::Graph;
use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::engine::{Stream, Territories};
use crate::k8s::view::HttpPath;
use crate::model::{Id, Path};

/// For each path that is claimed again, the last entry before it with the same claim. In input order that is the nearest.
pub struct PathClaims(HashMap<(Id, Path), usize>);

impl PathClaims {
    pub fn new(stream: &Stream, territories: &Territories, entries: &[ServedIngress]) -> Self {
        // Most hosts have one rule, and so no path that is claimed twice.
        let mut rules_of_host = HashMap::<&str, u32>::default();
        for rule in entries.iter().flat_map(|entry| entry.view().rules()) {
            *rules_of_host.entry(rule.host().text()).or_default() += 1;
        }
        if rules_of_host.values().all(|&count| count == 1) {
            return Self(HashMap::default());
        }
        let mut holders = HashMap::default();
        let mut rivals = HashMap::default();
        for (index, entry) in entries.iter().enumerate() {
            for rule in entry
                .view()
                .rules()
                .filter(|rule| rules_of_host[rule.host().text()] > 1)
            {
                let environment = territories.environment_of(stream, &entry.ingress);
                let proxy = (environment, entry.class_name(), entry.controller, entry.is_canary());
                for path in rule.paths().filter(|path| !path.backend().service().is_null()) {
                    // The webhook of ingress-nginx takes no account of the type.
                    let is_exact = entry.vendor != Vendor::Nginx && path.is_exact();
                    let holder = holders.insert((proxy, rule.host().text(), path.text_or_root(), is_exact), index);
                    if let Some(holder) = holder.filter(|holder| *holder != index) {
                        rivals.insert((entry.ingress.id, path.path()), holder);
                    }
                }
            }
        }
        Self(rivals)
    }
}

impl Graph<'_> {
    pub fn rival_for(&self, entry: &ServedIngress, path: HttpPath) -> Option<&ServedIngress> {
        if self.claims.0.is_empty() {
            return None;
        }
        self.entries.get(*self.claims.0.get(&(entry.ingress.id, path.path()))?)
    }
}
