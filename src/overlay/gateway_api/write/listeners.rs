//! Finds a listener for each name: one that the Gateway has, or a new one. Names that share a wildcard certificate share one.

use std::collections::{HashMap, HashSet};

use super::names::{numbered, slug, with_suffix};
use super::wildcards::WildcardSecrets;
use crate::engine::ClusterSources;
use crate::k8s::hostnames::{wider_than, wildcard_for};
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Gateway, Listener};
use crate::model::Object;
use crate::overlay::gateway_api::host_plan::{NamePlan, PlannedTls};
use crate::routing::ServerCertificate;

pub const MOST_LISTENERS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ListenerProtocol {
    Http,
    Https,
    Passthrough,
}

impl ListenerProtocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "HTTP",
            Self::Https => "HTTPS",
            Self::Passthrough => "TLS",
        }
    }

    pub fn port(self) -> u16 {
        if self == Self::Http { 80 } else { 443 }
    }
}

pub struct PlannedListener {
    /// Which of the class's Gateways has it.
    pub gateway: usize,
    pub name: String,
    pub protocol: ListenerProtocol,
    pub hostname: String,
    pub secrets: Vec<NamespacedName>,
    /// Its index in the input's Gateway. None for a new one.
    pub position: Option<usize>,
    /// The Ingress that gives a new one its certificate.
    pub source: Option<Object>,
    /// Those of the new routes that attach to it.
    pub namespaces: HashSet<String>,
    /// Routes from several namespaces share a host on it, with different guards.
    pub must_admit_all: bool,
}

/// Indexes into `Listeners::all`.
#[derive(Clone, Copy)]
pub struct ListenerChoice {
    pub http: usize,
    pub tls: Option<usize>,
}

pub struct Listeners {
    /// A listener is named for its host as that is written, so that clusters can share a Gateway's file.
    written_hosts: HashMap<String, String>,
    pub all: Vec<PlannedListener>,
    pub wildcards: WildcardSecrets,
    /// Someone else keeps the Gateway, so any listener that takes a name will do, whatever its certificate.
    only_attaches: bool,
    /// For each Gateway, the names of its listeners.
    names: Vec<HashSet<String>>,
    secure: HashMap<(ListenerProtocol, String), usize>,
    plain: HashMap<(usize, String), usize>,
}

impl Listeners {
    pub fn of(gateways: &[Object], only_attaches: bool, cluster: Option<&ClusterSources>) -> Self {
        let names = vec![HashSet::new(); gateways.len().max(1)];
        let mut listeners = Self {
            written_hosts: cluster.map(|cluster| cluster.written_hosts.clone()).unwrap_or_default(),
            all: Vec::new(),
            wildcards: WildcardSecrets::new(),
            only_attaches,
            names,
            secure: HashMap::new(),
            plain: HashMap::new(),
        };
        for (index, gateway) in gateways.iter().enumerate() {
            let mut views: Vec<(usize, Listener)> = Gateway::of(gateway).listeners().enumerate().collect();
            views.sort_by_key(|(_, view)| !matches!(view.port().value().as_u64(), Some(80 | 443)));
            for (position, view) in views {
                listeners.names[index].insert(view.name().text().to_owned());
                let protocols = [
                    ListenerProtocol::Http,
                    ListenerProtocol::Https,
                    ListenerProtocol::Passthrough,
                ];
                let Some(protocol) = protocols
                    .into_iter()
                    .find(|protocol| protocol.name() == view.protocol().text())
                else {
                    continue;
                };
                let secrets = view
                    .certificates()
                    .map(|to| NamespacedName::new(to.namespace_from(gateway), to.name().text()));
                listeners.enter(PlannedListener {
                    gateway: index,
                    name: view.name().text().to_owned(),
                    protocol,
                    hostname: view.hostname().text().to_owned(),
                    secrets: secrets.collect(),
                    position: Some(position),
                    source: None,
                    namespaces: HashSet::new(),
                    must_admit_all: false,
                });
            }
        }
        listeners
    }

    pub fn gateway_count(&self) -> usize {
        self.names.len()
    }

    pub fn lack_one_for(&self, name: &NamePlan) -> bool {
        matches!(name.tls, PlannedTls::Terminate(_))
            && self.narrowest(ListenerProtocol::Https, name.hostname()).is_none()
    }

    /// One choice for each name.
    pub fn choose(&mut self, names: &[&NamePlan]) -> Vec<ListenerChoice> {
        // A wildcard's listener takes its names from a wider one, so those on the default certificate choose last.
        let rank = |name: &NamePlan| match &name.tls {
            PlannedTls::Terminate(certificate) if self.covered_by(certificate) != name.hostname() => {
                (1 + u8::from(certificate.covers.is_empty()), name.hostname().len())
            }
            _ => (0, 0),
        };
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_key(|&index| rank(names[index]));
        let mut choices: Vec<(usize, ListenerChoice)> = order
            .into_iter()
            .map(|index| (index, self.for_name(names[index])))
            .collect();
        choices.sort_by_key(|(index, _)| *index);
        choices.into_iter().map(|(_, choice)| choice).collect()
    }

    fn for_name(&mut self, name: &NamePlan) -> ListenerChoice {
        let hostname = name.hostname();
        let tls = match &name.tls {
            PlannedTls::None | PlannedTls::InFront => None,
            PlannedTls::Terminate(certificate) => {
                Some(self.terminating(hostname, certificate, name.listener_policy.is_some()))
            }
            PlannedTls::Passthrough(..) => Some(
                self.narrowest(ListenerProtocol::Passthrough, hostname)
                    .unwrap_or_else(|| self.add_secure(ListenerProtocol::Passthrough, hostname, None)),
            ),
        };
        let gateway = tls.map_or(0, |index| self.all[index].gateway);
        let found = and_wider(hostname).find_map(|taker| self.plain.get(&(gateway, taker)).copied());
        ListenerChoice {
            http: found.unwrap_or_else(|| self.add(gateway, ListenerProtocol::Http, "", None)),
            tls,
        }
    }

    /// The widest name for which it is known to be valid.
    fn covered_by(&self, certificate: &ServerCertificate) -> String {
        let known = certificate.secret.clone().zip(wildcard_for(&certificate.covers));
        known
            .filter(|known| self.wildcards.contains(known))
            .map_or(certificate.covers.clone(), |(_, wildcard)| wildcard)
    }

    fn narrowest(&self, protocol: ListenerProtocol, hostname: &str) -> Option<usize> {
        and_wider(hostname).find_map(|taker| self.secure.get(&(protocol, taker)).copied())
    }

    fn terminating(&mut self, hostname: &str, certificate: &ServerCertificate, stands_alone: bool) -> usize {
        let covers = &if stands_alone {
            hostname.to_owned()
        } else {
            self.covered_by(certificate)
        };
        let Some(index) = self.narrowest(ListenerProtocol::Https, hostname) else {
            return self.add_secure(ListenerProtocol::Https, covers, Some(certificate));
        };
        let found = &self.all[index];
        let has_secret = certificate
            .secret
            .as_ref()
            .is_some_and(|secret| found.secrets.contains(secret));
        let is_theirs = self.only_attaches && found.position.is_some();
        if is_theirs
            || found.hostname == hostname
            || (found.hostname == *covers && (has_secret || certificate.secret.is_none()))
        {
            return index;
        }
        let is_wider = found.hostname.len() < covers.len();
        self.add_secure(
            ListenerProtocol::Https,
            if is_wider { covers } else { hostname },
            Some(certificate),
        )
    }

    fn add_secure(
        &mut self,
        protocol: ListenerProtocol,
        hostname: &str,
        certificate: Option<&ServerCertificate>,
    ) -> usize {
        let last = self.names.len() - 1;
        let room_for_http = usize::from(!self.plain.contains_key(&(last, String::new())));
        if self.names[last].len() + room_for_http >= MOST_LISTENERS && !self.only_attaches {
            self.names.push(HashSet::new());
        }
        self.add(self.names.len() - 1, protocol, hostname, certificate)
    }

    fn add(
        &mut self,
        gateway: usize,
        protocol: ListenerProtocol,
        hostname: &str,
        certificate: Option<&ServerCertificate>,
    ) -> usize {
        let written = self.written_hosts.get(hostname).map_or(hostname, String::as_str);
        let wanted = with_suffix(&format!("{}-{}", protocol.name().to_lowercase(), slug(written)), "");
        let mut candidates = (0..).map(|index| numbered(&wanted, index));
        let name = candidates
            .find(|name| self.names[gateway].insert(name.clone()))
            .unwrap_or_default();
        self.enter(PlannedListener {
            gateway,
            name,
            protocol,
            hostname: hostname.to_owned(),
            secrets: certificate
                .and_then(|certificate| certificate.secret.clone())
                .into_iter()
                .collect(),
            position: None,
            source: certificate.map(|certificate| certificate.origin.object.clone()),
            namespaces: HashSet::new(),
            must_admit_all: false,
        })
    }

    fn enter(&mut self, listener: PlannedListener) -> usize {
        let (index, hostname) = (self.all.len(), listener.hostname.clone());
        match listener.protocol {
            ListenerProtocol::Http => self.plain.entry((listener.gateway, hostname)).or_insert(index),
            protocol => self.secure.entry((protocol, hostname)).or_insert(index),
        };
        self.all.push(listener);
        index
    }
}

fn and_wider(hostname: &str) -> impl Iterator<Item = String> {
    std::iter::once(hostname.to_owned()).chain(wider_than(hostname))
}
