//! What the proxies of one cluster do with a request, taken together.

use std::collections::HashSet;

use super::changes::balancers::HostlessBalancers;
use super::changes::unread_guards::UnreadGuards;
use super::hosts::ListedHost;
use super::proxies::Proxy;
use crate::engine::Stream;
use crate::k8s::hostnames::{Takers, wider_than};
use crate::routing::{Answer, HostFit, Request, VirtualHost};

pub struct Survey {
    pub cluster: String,
    pub unread_guards: UnreadGuards,
    pub hostless_balancers: HostlessBalancers,
    proxies: Vec<Proxy>,
    by_host: Takers<usize>,
    /// The names of the hosts that the given paths have. The rest of the cluster is only their surroundings.
    given: HashSet<String>,
}

/// What one proxy does with a request.
pub struct Handling<'s> {
    pub proxy: &'s Proxy,
    pub answer: Answer<'s>,
}

impl Survey {
    pub fn new(cluster: &str, stream: &Stream, proxies: Vec<Proxy>, listed: &[ListedHost]) -> Self {
        let mut by_host = Takers::default();
        for (position, proxy) in proxies.iter().enumerate() {
            for host in proxy.table.hosts() {
                by_host.insert(host.name.text(), position);
            }
        }
        Self {
            cluster: cluster.to_owned(),
            unread_guards: UnreadGuards::new(stream, &proxies),
            hostless_balancers: HostlessBalancers::new(stream, &proxies),
            proxies,
            by_host,
            given: listed.iter().map(|host| host.name.clone()).collect(),
        }
    }

    /// Those that have rules.
    pub fn hosts(&self) -> impl Iterator<Item = &VirtualHost> {
        let all = self.proxies.iter().flat_map(|proxy| proxy.table.hosts());
        // A listener may narrow a route's hostname.
        let is_given = |host: &VirtualHost| {
            let name = host.name.text();
            self.given.contains(name) || wider_than(name).any(|wider| self.given.contains(&wider))
        };
        all.filter(move |host| !host.rules.is_empty() && is_given(host))
    }

    /// The manifests do not say where DNS leads. So it is taken to lead to any proxy that names the host most closely
    /// and has a rule for the request; or, if none has one, to any that names it.
    pub fn handlings(&self, request: &Request, is_wanted: impl Fn(&Proxy) -> bool) -> Vec<Handling<'_>> {
        let mut all = Vec::new();
        for proxy in self.by_host.of(request.host).into_iter().map(|at| &self.proxies[at]) {
            let hosts = proxy.table.hosts_for(request.host);
            let closest = hosts.iter().find(|(_, host)| !host.rules.is_empty());
            if let Some((fit, _)) = closest.filter(|_| is_wanted(proxy)) {
                let answer = proxy.table_for(request.is_https).answer(request);
                // One proxy's wildcard and another's take different names, and are equally close.
                let closeness = (*fit > HostFit::Any, *fit == HostFit::Exact);
                all.push(((closeness, !answer.is_unserved()), Handling { proxy, answer }));
            }
        }
        let best = all.iter().map(|(fit, _)| *fit).max();
        let mut all: Vec<Handling> = all
            .into_iter()
            .filter(|(fit, _)| Some(*fit) == best)
            .map(|(_, one)| one)
            .collect();
        // In one Traefik, an Ingress and an IngressRoute compete by priority.
        if let [first, second] = &all[..]
            && [first, second].iter().all(|one| one.proxy.is_traefik)
            && first.proxy.kind != second.proxy.kind
            && first.proxy.environment == second.proxy.environment
        {
            let priority = |one: &Handling| one.answer.rule.map(|rule| rule.rank[0]);
            let highest = priority(first).max(priority(second));
            all.retain(|one| priority(one) == highest);
        }
        all
    }
}
