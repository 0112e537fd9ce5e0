//! With `keepIngress: false`: the Ingresses that stay, though their hosts move.
//!
//! If the one that guards `/admin` went and the one for `/` stayed, nginx would serve `/admin` unguarded.

use std::collections::{HashMap, HashSet, VecDeque};

use super::RouteWriter;
use crate::k8s::hostnames::wider_than;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Id, Object, Problem, code};
use crate::overlay::gateway_api::host_plan::HostPlan;

/// For each Ingress, the others that serve one of its names, or a name below one of its wildcards.
fn dependents<'t>(hosts: &[&HostPlan<'t>]) -> HashMap<Id, Vec<&'t Object>> {
    let mut servers = HashMap::<&str, Vec<&Object>>::new();
    for host in hosts {
        for name in &host.names {
            servers
                .entry(name.hostname())
                .or_default()
                .extend(host.origins.iter().map(|origin| &origin.object));
        }
    }
    let mut all = HashMap::<Id, Vec<&Object>>::new();
    for (&name, own) in &servers {
        let takers = wider_than(name)
            .chain([name.to_owned()])
            .filter_map(|taker| servers.get(taker.as_str()));
        // The first of a name's Ingresses stands for them all, or there would be a list of them all for each.
        for (taker, others) in takers.filter_map(|takers| Some((*takers.first()?, takers))) {
            all.entry(taker.id).or_default().extend(own);
            others
                .iter()
                .for_each(|other| all.entry(other.id).or_default().push(taker));
        }
    }
    all
}

impl RouteWriter<'_> {
    /// `findings` gets one for each.
    pub(super) fn kept(&self, hosts: &[&HostPlan], ingresses: &[&Object], findings: &mut Vec<Finding>) -> HashSet<Id> {
        let dependents = dependents(hosts);
        let of = |ingress: &Object| dependents.get(&ingress.id).into_iter().flatten().copied();
        let (mut kept, mut pending) = (HashSet::new(), VecDeque::new());
        for &ingress in ingresses {
            pending.extend(self.own_reason(ingress, of(ingress)).map(|why| (ingress, why)));
        }
        while let Some((ingress, why)) = pending.pop_front() {
            if kept.insert(ingress.id) {
                findings.push(why.at("metadata.name").into_finding(code::ROUTE_INGRESS_KEPT, ingress));
                let message = format!(
                    "it stays, as {ingress} does, which could otherwise answer for its paths on the old controller"
                );
                let why = Problem::new(message).help("remove them together");
                pending.extend(
                    of(ingress)
                        .filter(|other| !kept.contains(&other.id))
                        .map(|other| (other, why.clone())),
                );
            }
        }
        kept
    }

    fn own_reason<'o>(&self, ingress: &Object, mut dependents: impl Iterator<Item = &'o Object>) -> Option<Problem> {
        let mut hosts = Ingress::of(ingress).rules().map(|rule| rule.host().text());
        if let Some((wildcard, part)) = hosts.find_map(|host| self.unseen.wildcard_over(host)) {
            let message = format!(
                "it stays, as {} may serve {wildcard}, which would then answer for it on the old controller",
                part.title
            );
            return Some(Problem::new(message).help(&part.help));
        }
        let cluster = self.stream.cluster.as_ref()?;
        let lingers = || {
            let why = cluster.lingering.get(&ingress.id)?;
            let other = dependents.find(|other| cluster.lingering.get(&other.id) != Some(why))?;
            let message =
                format!("it stays, as it could outlast {other} in the cluster and answer for its paths: {why}");
            Some(Problem::new(message).help("remove them together by hand, from the files and from the cluster"))
        };
        cluster.kept.get(&ingress.id).cloned().or_else(lingers)
    }
}
