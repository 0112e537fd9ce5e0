//! The hosts of the parts that are not examined. They cannot move, and neither can any host that such a part may serve.

use super::host_plan::HostPlan;
use super::options::Options;
use crate::controllers::classes::Installations;
use crate::controllers::nginx::NGINX_PREFIX;
use crate::controllers::vendor::has_word;
use crate::deployers::named_hosts::NamedHost;
use crate::deployers::stand_in::{self, UnseenPart};
use crate::engine::{Context, CountedHost, HostState, Stream};
use crate::k8s::hostnames::{HostIndex, wildcard_covers};
use crate::model::{AffectedTraffic, Object, Problem};
use crate::routing::kind;
use crate::wording::listed_up_to;

const MOST_NAMED: usize = 8;

pub struct UnseenHosts {
    parts: Vec<(Object, UnseenPart)>,
    /// The positions of a part and of its host.
    index: HostIndex<(usize, usize)>,
}

impl UnseenHosts {
    pub fn of(stream: &Stream) -> Self {
        let (parts, mut index) = (stand_in::unseen_parts(stream), HostIndex::default());
        for (number, (_, part)) in parts.iter().enumerate() {
            for (position, host) in part.hosts.iter().enumerate() {
                index.insert(&host.name, (number, position));
            }
        }
        Self { parts, index }
    }

    /// A wildcard's route would take the requests for a name below it too, and a route with no host those for any.
    pub fn block(&self, stream: &Stream, host: &mut HostPlan) {
        for name in host.names.iter().map(|name| name.hostname()).collect::<Vec<_>>() {
            let is_below = |(other, _): &(&str, _)| name.is_empty() || wildcard_covers(name, other);
            let takes_others = name.is_empty() || name.starts_with('*');
            let below = takes_others
                .then(|| self.index.all().filter(is_below))
                .into_iter()
                .flatten();
            let is_related = |(_, (part, _)): &(&str, &(usize, usize))| {
                stream.are_related(&self.parts[*part].0, &host.anchor.object)
            };
            let mut found = self.index.that_may_be(name).chain(below).filter(is_related);
            // A name that is only mentioned says too little to stop a wildcard.
            let found = found.find(|(other, (part, position))| {
                !self.parts[*part].1.hosts[*position].is_mention || !wildcard_covers(name, other) && !name.is_empty()
            });
            let Some((other, &(part, position))) = found else {
                continue;
            };
            let (object, part) = &self.parts[part];
            let what = if other == name { "it too" } else { other };
            let message = format!(
                "{} may serve {what}, with a guard of its own, and {}",
                part.title, part.why
            );
            let problem = Problem::new(message).at(&part.hosts[position].field).help(&part.help);
            host.remarks.block(&part.cause, object, problem);
        }
    }

    /// One of their wildcards that takes this name, and its part.
    pub fn wildcard_over(&self, name: &str) -> Option<(&str, &UnseenPart)> {
        let mut wildcards = self
            .index
            .all()
            .filter(|(other, _)| other.starts_with('*') && wildcard_covers(other, name));
        wildcards
            .next()
            .map(|(wildcard, &(part, _))| (wildcard, &self.parts[part].1))
    }

    pub fn report(&self, cx: &mut Context, options: &Options, installed: &Installations) {
        for (object, part) in self.parts.iter().filter(|_| options.target.is_none()) {
            let listed = part.hosts.iter().filter(|host| !host.is_mention && !host.is_route);
            let (hosts, others): (Vec<&NamedHost>, Vec<_>) =
                listed.partition(|host| is_asked_for(host, options, installed));
            cx.inventory
                .passed_over
                .extend(others.iter().map(|host| (host.class.clone(), part.title.clone())));
            let Some(first) = hosts.first() else { continue };
            cx.inventory.hosts.extend(hosts.iter().map(|host| CountedHost {
                cluster: String::new(),
                class: host.class.clone(),
                hostname: host.name.clone(),
                state: HostState::Unexamined,
                moves_on: Default::default(),
                causes: [part.cause.clone()].into(),
            }));
            let mut names: Vec<String> = hosts.iter().map(|host| host.name.clone()).collect();
            names.sort();
            names.dedup();
            let message = format!(
                "{} cannot move: {} {}",
                listed_up_to(MOST_NAMED, names.iter()),
                part.title,
                part.why
            );
            let mut finding = object
                .finding(kind::BLOCKED.code, &first.field, message)
                .help(&part.help);
            finding.traffic = Some(Box::new(AffectedTraffic {
                kind: kind::BLOCKED.name,
                cause: Some(part.cause.clone()),
                hosts: names,
                paths: Vec::new(),
                examples: Vec::new(),
            }));
            cx.report(finding);
        }
    }
}

/// Where the values name no class, the chart's default may be ingress-nginx's.
fn is_asked_for(host: &NamedHost, options: &Options, installed: &Installations) -> bool {
    match &options.ingress_class {
        _ if host.class.is_empty() => true,
        Some(class) => *class == host.class,
        None => {
            has_word(&host.class, "nginx")
                || host.annotations.iter().any(|key| key.starts_with(NGINX_PREFIX))
                || installed.nginx_classes().contains(host.class.as_str())
        }
    }
}
