//! From the table of a class to a plan for each of its hosts.

mod answers;
mod backends;
mod dialect;
mod features;
mod names;
mod plain;
pub mod policies;
mod prefixes;
mod regexes;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::emit::Emitter;
use super::environments::Environments;
use super::host_plan::HostPlan;
use super::options::Options;
use super::remarks::Remarks;
use super::select::ClassGroup;
use crate::engine::Stream;
use crate::k8s::hostnames::HostIndex;
use crate::k8s::names::is_host;
use crate::k8s::view::Ingress;
use crate::model::{Id, OBJECTS_PER_TASK, Object, is_placeholder};
use crate::routing::caveat::{Caveat, Weight};
use crate::routing::{Provenance, RouteTable, VirtualHost, kind};
use names::NamePlanner;

pub struct Planner<'a, 't> {
    pub stream: &'a Stream,
    pub options: &'a Options,
    pub emitter: &'a dyn Emitter,
    pub group: &'a ClassGroup<'a>,
    pub environments: &'a Environments,
    pub table: &'t RouteTable,
    /// What holds for each host that an Ingress names.
    pub of_ingresses: &'a HashMap<Id, Remarks>,
    /// What stands in the way of every host.
    pub shared: &'a Remarks,
}

impl<'t> Planner<'_, 't> {
    /// In input order. `of_policies` has the remarks for each of the table's hosts.
    pub fn hosts(&self, of_policies: &[Remarks]) -> Vec<HostPlan<'t>> {
        let names: Vec<(&VirtualHost, &Remarks)> = self.table.hosts().iter().zip(of_policies).collect();
        let by_host: Vec<_> = names.chunk_by(|_, (next, _)| next.other_name_of.is_some()).collect();
        let mut hosts: Vec<HostPlan> = by_host
            .into_par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .map(|names| self.host(names))
            .collect();
        backends::check_tls_agreement(&mut hosts);
        if self.stream.cluster.is_some() {
            keep_namesakes(&mut hosts);
        }
        self.add_ignored(&mut hosts);
        hosts.sort_by_cached_key(|host| (host.anchor.object.id, host.anchor.field.clone()));
        hosts
    }

    fn host(&self, names: &[(&'t VirtualHost, &Remarks)]) -> HostPlan<'t> {
        let (main, _) = names[0];
        let left_out = |origin: &Provenance| self.group.member(&origin.object).left_out;
        let anchor = main
            .origins
            .iter()
            .min_by_key(|origin| (left_out(origin).is_some(), origin.object.id))
            .unwrap_or(&main.origins[0]);
        let mut host = HostPlan {
            hostname: main.name.text(),
            origins: &main.origins,
            anchor: anchor.clone(),
            names: Vec::new(),
            is_asked_for: left_out(anchor).is_none(),
            has_routes: false,
            remarks: Remarks::default(),
        };
        self.check_name(&mut host);
        for origin in &main.origins {
            if let Some(reason) = left_out(origin) {
                let message = format!("a host moves whole, and {} also serves it but {reason}", origin.object);
                host.block("an Ingress that stays", message, "let that Ingress move too");
            }
        }
        for own in main
            .origins
            .iter()
            .filter_map(|origin| self.of_ingresses.get(&origin.object.id))
        {
            host.remarks.extend(own);
        }
        let planner = NamePlanner {
            options: self.options,
            emitter: self.emitter,
            table: self.table,
            is_nginx: self.group.is_nginx(),
            hsts: self
                .group
                .settings
                .hsts()
                .filter(|_| self.group.is_nginx() && self.emitter.carries_setting("hsts"))
                .map(Into::into),
        };
        names
            .iter()
            .for_each(|(_, of_policies)| host.remarks.extend(of_policies));
        host.remarks.extend(self.shared);
        host.remarks.weigh(self.options, &main.caveats.0);
        host.names = names
            .iter()
            .map(|(name, _)| planner.plan(name, &mut host.remarks))
            .collect();
        features::check(self.emitter.profile(), self.options.converts(), &mut host);
        host
    }

    fn check_name(&self, host: &mut HostPlan) {
        let hostname = host.hostname;
        if !(hostname.is_empty() || is_host(hostname) || is_placeholder(hostname)) {
            host.block(
                "an invalid host",
                "it is no valid host name",
                "write it in lower case, with no port",
            );
        }
        let ingresses: Vec<&Object> = host.origins.iter().map(|origin| &origin.object).collect();
        if self.environments.is_unclear(self.stream, hostname, &ingresses) {
            let message = "Ingresses in several environments name it, and the input does not show which of them merge";
            host.block(
                "several environments",
                message,
                "run lbfix on the manifests of one cluster",
            );
        }
    }

    /// An Ingress that the controller ignores gets no routes. A host that only such Ingresses name has nothing to move.
    fn add_ignored(&self, hosts: &mut Vec<HostPlan<'t>>) {
        let mut positions: HashMap<&str, usize> = hosts
            .iter()
            .enumerate()
            .map(|(position, host)| (host.hostname, position))
            .collect();
        let is_asked_for = |caveat: &&Caveat| self.group.member(&caveat.object).left_out.is_none();
        for caveat in self.table.ignored.iter().filter(is_asked_for) {
            let (view, mut seen) = (Ingress::of(&caveat.object), HashSet::default());
            let catch_all = self.group.class.vendor.has_catch_all(view).then_some("");
            for hostname in view
                .rules()
                .map(|rule| rule.host().text())
                .chain(catch_all)
                .filter(|hostname| seen.insert(*hostname))
            {
                let position = *positions.entry(hostname).or_insert_with(|| {
                    let anchor = Provenance::new(&caveat.object, "spec");
                    hosts.push(HostPlan {
                        hostname,
                        origins: &[],
                        anchor,
                        names: Vec::new(),
                        is_asked_for: true,
                        has_routes: false,
                        remarks: Remarks::default(),
                    });
                    hosts.len() - 1
                });
                let (host, mut caveat) = (&mut hosts[position], caveat.clone());
                if !host.origins.is_empty() {
                    caveat.problem.message += "; so it gets no route";
                    caveat.weight = Weight::Note(kind::IGNORED_INGRESS);
                }
                host.remarks.weigh(self.options, [&caveat]);
            }
        }
    }
}

/// Two hosts that are one once a variable is filled in would each get the routes for a part of it, and lack the other's
/// guards.
fn keep_namesakes(hosts: &mut [HostPlan]) {
    if !hosts.iter().any(|host| is_placeholder(host.hostname)) {
        return;
    }
    let mut index = HostIndex::default();
    for host in hosts.iter() {
        index.insert(host.hostname, host.names.iter().any(|name| name.guard_count > 0));
    }
    for host in hosts {
        let (own, is_guarded) = (host.hostname, host.names.iter().any(|name| name.guard_count > 0));
        if let Some((other, _)) = index
            .that_may_be(own)
            .find(|(other, has_guards)| *other != own && (is_guarded || **has_guards))
        {
            let message = format!("it may be the same host as {other}, and one of them has a guard");
            host.block(
                "a variable in a host",
                message,
                "spell the host in the same way in both Ingresses",
            );
        }
    }
}
