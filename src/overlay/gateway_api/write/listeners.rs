//! Finds a listener for each name: one that the Gateway has, or a new one. Names that share a wildcard certificate share one.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::home::numbered;
use super::names::{slug, with_suffix};
use crate::k8s::view::{Gateway, Listener as View};
use crate::model::Object;
use crate::overlay::gateway_api::plan::{Certificate, Name, Reference, Source, Tls, wider_than};

const MOST_LISTENERS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Http,
    Https,
    Passthrough,
}

impl Protocol {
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

pub struct Listener {
    /// Which of the site's Gateways has it.
    pub gateway: usize,
    pub name: String,
    pub protocol: Protocol,
    pub hostname: String,
    pub secrets: Vec<Reference>,
    /// Its index in the input's Gateway. None for a new one.
    pub position: Option<usize>,
    /// The Ingress that gives a new one its certificate.
    pub source: Option<Rc<Source>>,
    /// Those of the new routes that attach to it.
    pub namespaces: HashSet<String>,
}

/// Indexes into `Listeners::all`.
#[derive(Clone, Copy)]
pub struct Choice {
    pub http: usize,
    pub tls: Option<usize>,
}

pub struct Listeners {
    pub all: Vec<Listener>,
    /// Someone else keeps the Gateway, so any listener that takes a name will do, whatever its certificate.
    only_attaches: bool,
    /// For each Gateway, the names of its listeners.
    names: Vec<HashSet<String>>,
    secure: HashMap<(Protocol, String), usize>,
    plain: HashMap<(usize, String), usize>,
}

impl Listeners {
    pub fn of(gateways: &[Object], only_attaches: bool) -> Self {
        let names = vec![HashSet::new(); gateways.len().max(1)];
        let mut listeners = Self {
            all: Vec::new(),
            only_attaches,
            names,
            secure: HashMap::new(),
            plain: HashMap::new(),
        };
        for (index, gateway) in gateways.iter().enumerate() {
            let mut views: Vec<(usize, View)> = Gateway::of(gateway).listeners().enumerate().collect();
            views.sort_by_key(|(_, view)| !matches!(view.port().value().as_u64(), Some(80 | 443)));
            for (position, view) in views {
                listeners.names[index].insert(view.name().text().to_owned());
                let protocols = [Protocol::Http, Protocol::Https, Protocol::Passthrough];
                let Some(protocol) = protocols
                    .into_iter()
                    .find(|protocol| protocol.name() == view.protocol().text())
                else {
                    continue;
                };
                let secrets = view
                    .certificates()
                    .map(|to| Reference::new(to.namespace().as_str().unwrap_or(gateway.namespace()), to.name().text()));
                listeners.enter(Listener {
                    gateway: index,
                    name: view.name().text().to_owned(),
                    protocol,
                    hostname: view.hostname().text().to_owned(),
                    secrets: secrets.collect(),
                    position: Some(position),
                    source: None,
                    namespaces: HashSet::new(),
                });
            }
        }
        listeners
    }

    pub fn gateway_count(&self) -> usize {
        self.names.len()
    }

    /// One choice for each name.
    pub fn choose(&mut self, names: &[&Name]) -> Vec<Choice> {
        // A wildcard's listener takes its names from a wider one, so those on the default certificate choose last.
        let rank = |name: &Name| match &name.tls {
            Tls::Terminate(certificate) if certificate.covers != name.hostname => {
                (1 + u8::from(certificate.covers.is_empty()), name.hostname.len())
            }
            _ => (0, 0),
        };
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_key(|&index| rank(names[index]));
        let mut choices: Vec<(usize, Choice)> = order
            .into_iter()
            .map(|index| (index, self.for_name(names[index])))
            .collect();
        choices.sort_by_key(|(index, _)| *index);
        choices.into_iter().map(|(_, choice)| choice).collect()
    }

    fn for_name(&mut self, name: &Name) -> Choice {
        let hostname = &name.hostname;
        let tls = match &name.tls {
            Tls::None | Tls::InFront => None,
            Tls::Terminate(certificate) => Some(self.terminating(hostname, certificate)),
            Tls::Passthrough(..) => Some(
                self.narrowest(Protocol::Passthrough, hostname)
                    .unwrap_or_else(|| self.add_secure(Protocol::Passthrough, hostname, None)),
            ),
        };
        let gateway = tls.map_or(0, |index| self.all[index].gateway);
        let found = and_wider(hostname).find_map(|taker| self.plain.get(&(gateway, taker)).copied());
        Choice {
            http: found.unwrap_or_else(|| self.add(gateway, Protocol::Http, "", None)),
            tls,
        }
    }

    fn narrowest(&self, protocol: Protocol, hostname: &str) -> Option<usize> {
        and_wider(hostname).find_map(|taker| self.secure.get(&(protocol, taker)).copied())
    }

    fn terminating(&mut self, hostname: &str, certificate: &Certificate) -> usize {
        let covers = certificate.covers.as_str();
        let Some(index) = self.narrowest(Protocol::Https, hostname) else {
            return self.add_secure(Protocol::Https, covers, Some(certificate));
        };
        let found = &self.all[index];
        let has_secret = certificate
            .secret
            .as_ref()
            .is_some_and(|secret| found.secrets.contains(secret));
        let is_theirs = self.only_attaches && found.position.is_some();
        if is_theirs
            || found.hostname == hostname
            || (found.hostname == covers && (has_secret || certificate.secret.is_none()))
        {
            return index;
        }
        let is_wider = found.hostname.len() < covers.len();
        self.add_secure(
            Protocol::Https,
            if is_wider { covers } else { hostname },
            Some(certificate),
        )
    }

    fn add_secure(&mut self, protocol: Protocol, hostname: &str, certificate: Option<&Certificate>) -> usize {
        let last = self.names.len() - 1;
        let room_for_http = usize::from(!self.plain.contains_key(&(last, String::new())));
        if self.names[last].len() + room_for_http >= MOST_LISTENERS && !self.only_attaches {
            self.names.push(HashSet::new());
        }
        self.add(self.names.len() - 1, protocol, hostname, certificate)
    }

    fn add(&mut self, gateway: usize, protocol: Protocol, hostname: &str, certificate: Option<&Certificate>) -> usize {
        let wanted = with_suffix(&format!("{}-{}", protocol.name().to_lowercase(), slug(hostname)), "");
        let mut candidates = (0..).map(|index| numbered(&wanted, index));
        let name = candidates
            .find(|name| self.names[gateway].insert(name.clone()))
            .unwrap_or_default();
        self.enter(Listener {
            gateway,
            name,
            protocol,
            hostname: hostname.to_owned(),
            secrets: certificate
                .and_then(|certificate| certificate.secret.clone())
                .into_iter()
                .collect(),
            position: None,
            source: certificate.map(|certificate| certificate.source.clone()),
            namespaces: HashSet::new(),
        })
    }

    fn enter(&mut self, listener: Listener) -> usize {
        let (index, hostname) = (self.all.len(), listener.hostname.clone());
        match listener.protocol {
            Protocol::Http => self.plain.entry((listener.gateway, hostname)).or_insert(index),
            protocol => self.secure.entry((protocol, hostname)).or_insert(index),
        };
        self.all.push(listener);
        index
    }
}

fn and_wider(hostname: &str) -> impl Iterator<Item = String> {
    std::iter::once(hostname.to_owned()).chain(wider_than(hostname))
}
