//! Which certificate each name is served with. From `createServers` in ingress-nginx's
//! internal/ingress/controller/controller.go, and rootfs/etc/nginx/lua/certificate.lua.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::servers::{Server, Servers};
use super::source::{IngressProxy, ReadIngress};
use crate::k8s::hostnames::wildcard_for;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Ingress;
use crate::model::{Id, Object, Problem};
use crate::routing::{Provenance, ServerCertificate, kind};

/// An Ingress's `tls`: the Secret's name for each listed host, where the first entry counts, and the first Secret of all.
struct Listing<'a> {
    by_host: HashMap<&'a str, &'a str>,
    first: &'a str,
}

pub struct Certificates<'a> {
    proxy: &'a IngressProxy<'a>,
    listings: HashMap<Id, Listing<'a>>,
    /// Each name or wildcard with each Secret that any Ingress lists it for.
    covering: HashSet<(String, NamespacedName)>,
    /// For each host, the one that its own Ingresses give it.
    own: HashMap<String, ServerCertificate>,
    /// The hosts that list each alias. One gets its requests, and any may give it a certificate.
    by_alias: HashMap<String, Vec<String>>,
}

impl<'a> Certificates<'a> {
    pub fn choose(proxy: &'a IngressProxy, sources: &'a [Rc<ReadIngress>], servers: &mut Servers) -> Self {
        let mut certificates = Self {
            proxy,
            listings: HashMap::new(),
            covering: HashSet::new(),
            own: HashMap::new(),
            by_alias: HashMap::new(),
        };
        for ingress in sources.iter().map(|source| &source.ingress) {
            for tls in Ingress::of(ingress).tls() {
                let secret = tls.secret_name().text();
                let listing = certificates.listings.entry(ingress.id).or_insert(Listing {
                    by_host: HashMap::new(),
                    first: secret,
                });
                for host in tls.hosts().texts() {
                    listing.by_host.entry(host).or_insert(secret);
                    certificates
                        .covering
                        .insert((host.to_owned(), NamespacedName::new(ingress.namespace(), secret)));
                }
            }
        }
        for server in &mut servers.all {
            for alias in server.primaries().flat_map(|source| &source.behaviour.aliases) {
                certificates
                    .by_alias
                    .entry(alias.clone())
                    .or_default()
                    .push(server.hostname.clone());
            }
            if let Some(own) = certificates.of_server(server) {
                certificates.own.insert(server.hostname.clone(), own);
            }
        }
        certificates
    }

    fn of_server(&self, server: &mut Server) -> Option<ServerCertificate> {
        let hostname = &server.hostname;
        if hostname.is_empty() && self.proxy.is_nginx() {
            return None;
        }
        let with_tls: Vec<Rc<ReadIngress>> = server
            .primaries()
            .filter(|source| self.listings.contains_key(&source.ingress.id))
            .cloned()
            .collect();
        let listed = |source: &ReadIngress| self.listed(&source.ingress, hostname);
        // Other controllers serve TLS only to the hosts that are listed, or to all if none is.
        let source = with_tls.iter().find(|source| {
            self.proxy.is_nginx() || listed(source).is_some() || self.listings[&source.ingress.id].by_host.is_empty()
        })?;
        let ingress = &source.ingress;
        let mut note = |message: String, help: &str| {
            server.caveats.note(
                kind::CERTIFICATE,
                ingress,
                Problem::new(message).at("spec.tls").help(help),
            )
        };
        let certificate = listed(source).unwrap_or_else(|| {
            let first = self.listings[&ingress.id].first;
            if !first.is_empty() && !hostname.is_empty() {
                let message = format!("no entry of its `tls` lists it, so it is given {first}; if that does not cover it, it had the default certificate");
                note(message, "list the host with its Secret");
            }
            self.certificate(ingress, first, hostname)
        });
        let is_rival = |other: &&Rc<ReadIngress>| {
            !source.is_surely_before(other) && listed(other).is_some_and(|other| other.secret != certificate.secret)
        };
        if let Some(rival) = with_tls.iter().find(is_rival) {
            let message = format!(
                "{} gives it another certificate, and the older counts; lbfix takes that to be this one",
                rival.ingress
            );
            note(message, "name one Secret for the host");
        }
        Some(certificate)
    }

    /// The one that an Ingress lists for the name, or for its wildcard.
    fn listed(&self, ingress: &Object, hostname: &str) -> Option<ServerCertificate> {
        let by_host = &self.listings.get(&ingress.id)?.by_host;
        let names = [Some(hostname.to_owned()), wildcard_for(hostname)];
        names
            .iter()
            .flatten()
            .find_map(|name| Some(self.certificate(ingress, by_host.get(name.as_str())?, name)))
    }

    fn certificate(&self, ingress: &Object, secret: &str, covers: &str) -> ServerCertificate {
        if secret.is_empty() {
            return self.default(ingress);
        }
        ServerCertificate {
            secret: Some(NamespacedName::new(ingress.namespace(), secret)),
            alternatives: Vec::new(),
            covers: covers.to_owned(),
            origin: Provenance::new(ingress, "spec.tls"),
        }
    }

    /// What a name without one of its own is served with.
    pub fn default(&self, ingress: &Object) -> ServerCertificate {
        ServerCertificate::new(
            self.proxy.settings.default_certificate.clone(),
            Provenance::new(ingress, "spec.tls"),
        )
    }

    /// The certificate of one of a host's names, and the host that lends it, if it is another's.
    pub fn for_name(&self, host: &str, name: &str) -> Option<(ServerCertificate, Option<String>)> {
        if let Some(own) = self.own.get(host).and_then(|own| {
            if name == host {
                Some(own.clone())
            } else {
                self.stretched(own, name)
            }
        }) {
            return Some((own, None));
        }
        let mut others = self.by_alias.get(name).into_iter().flatten().filter(|_| name != host);
        if let Some(lent) =
            others.find_map(|other| Some((self.stretched(self.own.get(other)?, name)?, Some(other.clone()))))
        {
            return Some(lent);
        }
        let lender = wildcard_for(name).filter(|_| self.proxy.is_nginx())?;
        Some((self.own.get(&lender)?.clone(), Some(lender)))
    }

    /// A host's certificate, if it is known to cover another name too.
    fn stretched(&self, own: &ServerCertificate, name: &str) -> Option<ServerCertificate> {
        if let Some(listed) = self
            .listed(&own.origin.object, name)
            .filter(|listed| listed.secret == own.secret)
        {
            return Some(listed);
        }
        // Another Ingress may be the one that says what the Secret covers.
        let secret = own.secret.as_ref()?;
        let mut names = [Some(name.to_owned()), wildcard_for(name)].into_iter().flatten();
        let covers = names.find(|name| self.covering.contains(&(name.clone(), secret.clone())))?;
        Some(ServerCertificate { covers, ..own.clone() })
    }
}
