//! Which certificate each name is served with.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::servers::{Server, Servers};
use crate::k8s::view::Ingress;
use crate::model::{Id, Path, Problem, code};
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::plan::{Certificate, Host, Name, Reference, Source, Tls, wildcard_for};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::site::Site;
use crate::wording::Command;

/// An Ingress's `tls`: the Secret's name for each listed host, where the first entry counts, and the first Secret of all.
struct Listing<'a> {
    by_host: HashMap<&'a str, &'a str>,
    first: &'a str,
}

pub struct Certificates<'a> {
    site: &'a Site,
    listings: HashMap<Id, Listing<'a>>,
    /// For each name or wildcard, the Secrets that any Ingress lists it for.
    covering: HashMap<&'a str, BTreeSet<Reference>>,
    /// For each server, the one that its own Ingresses give it.
    own: Vec<Option<Certificate>>,
}

impl<'a> Certificates<'a> {
    pub fn choose(site: &'a Site, sources: &'a [Rc<Source>], servers: &mut Servers) -> Self {
        let mut listings = HashMap::new();
        let mut covering = HashMap::<_, BTreeSet<_>>::new();
        for source in sources {
            for tls in Ingress::of(&source.ingress).tls() {
                let first = tls.secret_name().text();
                let listing = listings.entry(source.ingress.id).or_insert(Listing {
                    by_host: HashMap::new(),
                    first,
                });
                for host in tls.hosts().texts() {
                    listing.by_host.entry(host).or_insert(first);
                    covering
                        .entry(host)
                        .or_default()
                        .insert(Reference::new(source.ingress.namespace(), first));
                }
            }
        }
        let mut certificates = Self {
            site,
            listings,
            covering,
            own: Vec::new(),
        };
        certificates.own = servers
            .all
            .iter_mut()
            .map(|server| certificates.of_server(server))
            .collect();
        certificates
    }

    fn of_server(&self, server: &mut Server) -> Option<Certificate> {
        let hostname = &server.hostname;
        if hostname.is_empty() && self.site.class.is_nginx() {
            return None;
        }
        let with_tls: Vec<&Rc<Source>> = server
            .primaries()
            .filter(|source| self.listings.contains_key(&source.ingress.id))
            .collect();
        let listed = |source: &&Rc<Source>| self.listed(source, hostname);
        // Other controllers serve TLS only to the hosts that are listed, or to all if none is.
        let source = if self.site.class.is_nginx() {
            *with_tls.first()?
        } else {
            *with_tls
                .iter()
                .find(|source| listed(source).is_some() || self.listings[&source.ingress.id].by_host.is_empty())?
        };
        let mut remarks = Remarks::default();
        let at_tls = |message: String, help: &str| Problem::new(message).at(Path::from("spec.tls")).help(help);
        let certificate = listed(&source).unwrap_or_else(|| {
            let first = self.listings[&source.ingress.id].first;
            if !first.is_empty() && !hostname.is_empty() {
                let message = format!("no entry of its `tls` lists it, so it is given {first}; if that does not cover it, it had the default certificate");
                remarks.differ(code::ROUTE_TLS_DIFFERS, &source.ingress, at_tls(message, "list the host with its Secret"));
            }
            self.certificate(source, first, hostname)
        });
        let is_rival = |other: &&&Rc<Source>| {
            !source.is_surely_before(other) && listed(other).is_some_and(|other| other.secret != certificate.secret)
        };
        if let Some(rival) = with_tls.iter().find(is_rival) {
            let message = format!(
                "{} gives it another certificate, and the older counts; lbfix takes that to be this one",
                rival.ingress
            );
            remarks.differ(
                code::ROUTE_TLS_DIFFERS,
                &source.ingress,
                at_tls(message, "name one Secret for the host"),
            );
        }
        server.remarks.extend(&remarks);
        Some(certificate)
    }

    /// The one that an Ingress lists for the name, or for its wildcard.
    fn listed(&self, source: &Rc<Source>, hostname: &str) -> Option<Certificate> {
        let by_host = &self.listings.get(&source.ingress.id)?.by_host;
        let names = [Some(hostname.to_owned()), wildcard_for(hostname)];
        names
            .iter()
            .flatten()
            .find_map(|name| Some(self.certificate(source, by_host.get(name.as_str())?, name)))
    }

    fn certificate(&self, source: &Rc<Source>, secret: &str, covers: &str) -> Certificate {
        let source = source.clone();
        if secret.is_empty() {
            return Certificate {
                secret: self.site.settings.default_certificate.clone(),
                covers: String::new(),
                source,
            };
        }
        Certificate {
            secret: Some(Reference::new(source.ingress.namespace(), secret)),
            covers: covers.to_owned(),
            source,
        }
    }

    /// The certificate that makes nginx redirect a name of the server to HTTPS, and the server that has it.
    pub fn for_name(&self, servers: &Servers, index: usize, hostname: &str) -> Option<(Certificate, usize)> {
        let own = self.own[index].as_ref().and_then(|own| {
            if hostname == servers.all[index].hostname {
                return Some(own.clone());
            }
            let listed = self
                .listed(&own.source, hostname)
                .filter(|listed| listed.secret == own.secret);
            // Another Ingress may be the one that says what the Secret covers.
            let lists_it = |name: &String| {
                self.covering
                    .get(name.as_str())
                    .zip(own.secret.as_ref())
                    .is_some_and(|(all, own)| all.contains(own))
            };
            let name = || {
                [Some(hostname.to_owned()), wildcard_for(hostname)]
                    .into_iter()
                    .flatten()
                    .find(lists_it)
            };
            listed.or_else(|| {
                Some(Certificate {
                    covers: name()?,
                    ..own.clone()
                })
            })
        });
        let borrowed = || {
            let lender = *servers.by_name.get(&wildcard_for(hostname)?)?;
            Some((self.own[lender].clone().filter(|_| self.site.class.is_nginx())?, lender))
        };
        own.map(|own| (own, index)).or_else(borrowed)
    }

    /// Traefik picks among all the Gateway's certificates by the names in them, whatever their listeners.
    pub fn report_stand_ins(&self, hosts: &mut [Host]) {
        let secret = |name: &Name| {
            if let Tls::Terminate(own) = &name.tls {
                own.secret.clone()
            } else {
                None
            }
        };
        let moving = hosts.iter().filter(|host| !host.is_blocked());
        let on_gateway: HashSet<Reference> = moving.flat_map(|host| &host.names).filter_map(secret).collect();
        for host in hosts {
            for (name, own) in host.names.iter().filter_map(|name| Some((name, secret(name)?))) {
                let mut listing = self.covering.get(name.hostname.as_str()).into_iter().flatten();
                if let Some(other) = listing.find(|other| **other != own && on_gateway.contains(other)) {
                    let message = format!(
                        "Traefik may serve {} another certificate that lists it, {other}",
                        name.hostname
                    );
                    let problem = Problem::new(message)
                        .at(&host.anchor.1)
                        .help("list the name for one Secret only");
                    host.remarks.differ(code::ROUTE_TLS_DIFFERS, &host.anchor.0, problem);
                }
            }
        }
    }

    /// What any other name is served with, if the input shows it.
    pub fn default(&self, source: &Rc<Source>) -> Option<Certificate> {
        Some(self.certificate(source, "", "")).filter(|default| default.secret.is_some())
    }
}

/// A listener must name its Secret, unless someone else writes it.
pub fn check_is_known(entry: &Options, certificate: &Certificate, remarks: &mut Remarks) {
    if certificate.secret.is_none() && !entry.only_attaches() {
        let message = "it has the controller's default certificate, and the input does not show which Secret that is";
        let help = format!(
            "name it: {}",
            Command::set("gateway-api.defaultCertificate", "NAMESPACE/NAME")
        );
        let problem = Problem::new(message).at("spec.tls").help(help);
        remarks.block("the default certificate", &certificate.source.ingress, problem);
    }
}
