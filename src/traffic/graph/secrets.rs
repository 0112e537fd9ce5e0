//! From the name of a TLS Secret to what makes it.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::Graph;
use crate::engine::{Group, Stream};
use crate::k8s::hostnames::hostnames_meet;
use crate::k8s::kinds;
use crate::k8s::names::fits_any;
use crate::k8s::view::{Certificate, Gateway, Metadata, SecretMaker};
use crate::model::{Object, Purpose};
use crate::traffic::facts::facts;

/// Their Secret has their own name, unless they give another.
const MAKERS: [&str; 3] = ["Secret", "ExternalSecret", "SealedSecret"];
/// These put a Secret into many namespaces, or make it the one for every host.
const SPREADERS: [&str; 3] = ["ClusterExternalSecret", "ClusterSecret", "TLSStore"];

pub struct TlsSecrets {
    makers: Vec<Object>,
    has_spreader: bool,
    index: OnceLock<SecretIndex>,
}

#[derive(Default)]
struct SecretIndex {
    /// By the name of the Secret. An Ingress that has cert-manager issue it is among them.
    makers: HashMap<String, Group>,
    /// The namespace and name of those that an Ingress, a listener or a controller takes from where they are.
    used: HashSet<(String, String)>,
}

impl TlsSecrets {
    pub fn new(stream: &Stream) -> Self {
        let names = MAKERS.iter().chain(&SPREADERS).chain([&kinds::CERTIFICATE.name]);
        let mut makers = stream.of_kinds_called(names.copied());
        makers.retain(|object| object.kind() != kinds::CERTIFICATE.name || object.is(kinds::CERTIFICATE));
        let spreaders = makers
            .extract_if(.., |object| SPREADERS.contains(&object.kind()))
            .count();
        Self {
            makers,
            has_spreader: spreaders > 0,
            index: OnceLock::new(),
        }
    }
}

fn secret_name(maker: &Object) -> &str {
    match maker.kind() {
        "Secret" => maker.name(),
        "Certificate" => Certificate::of(maker).secret_name().text(),
        _ => SecretMaker::of(maker).secret_name().as_str().unwrap_or(maker.name()),
    }
}

fn has_issuer(object: &Object) -> bool {
    Metadata::of(object)
        .annotations()
        .keys()
        .any(|key| fits_any(&facts().issuer_annotations, key))
}

fn is_replicated(maker: &Object) -> bool {
    let own = Metadata::of(maker).annotations().keys();
    let mut keys = own
        .chain(Certificate::of(maker).secret_annotations().keys())
        .chain(SecretMaker::of(maker).secret_annotations());
    keys.any(|key| facts().replicators.iter().any(|part| key.contains(part)))
}

/// Only a Certificate shows its hosts.
fn may_be_for(maker: &Object, hosts: &[&str]) -> bool {
    let names: Vec<&str> = Certificate::of(maker).dns_names().texts().collect();
    let is_covered = |host: &&str| names.iter().any(|name| hostnames_meet(name, host));
    names.is_empty() || hosts.is_empty() || hosts.iter().any(is_covered)
}

impl Graph<'_> {
    /// What makes the only Secret of this name for these hosts, if that lies outside the namespace and nothing copies it there.
    pub fn secret_outside(&self, from: &Object, namespace: &str, name: &str, hosts: &[&str]) -> Option<Object> {
        if self.secrets.makers.is_empty() || self.secrets.has_spreader {
            return None;
        }
        let related = self.secret_index().makers.get(name)?.related(self.stream, from);
        let mut makers = related.filter(|maker| self.are_together(from, maker) && may_be_for(maker, hosts));
        let first = makers
            .next()
            .filter(|first| first.purpose == Purpose::Manifest && !is_replicated(first))?;
        let home = self.stream.namespace_of(&first).filter(|home| *home != namespace)?;
        makers
            .all(|other| other.namespace() == home && !is_replicated(&other))
            .then(|| first.clone())
    }

    pub fn is_secret_used(&self, namespace: &str, name: &str) -> bool {
        self.secret_index()
            .used
            .contains(&(namespace.to_owned(), name.to_owned()))
    }

    fn secret_index(&self) -> &SecretIndex {
        self.secrets.index.get_or_init(|| {
            let mut index = SecretIndex::default();
            let mut add_maker = |name: &str, maker| {
                index
                    .makers
                    .entry(name.to_owned())
                    .or_default()
                    .insert(self.stream, maker)
            };
            let mut add_use = |namespace: &str, name: &str| index.used.insert((namespace.to_owned(), name.to_owned()));
            for maker in &self.secrets.makers {
                add_maker(secret_name(maker), maker);
            }
            for entry in &self.entries {
                for name in entry.view().tls().map(|tls| tls.secret_name().text()) {
                    add_use(entry.ingress.namespace(), name);
                    if has_issuer(&entry.ingress) {
                        add_maker(name, &entry.ingress);
                    }
                }
            }
            for gateway in &self.gateways {
                for certificate in Gateway::of(gateway)
                    .listeners()
                    .flat_map(|listener| listener.certificates())
                {
                    let name = certificate.name().text();
                    add_use(certificate.namespace_from(gateway), name);
                    if has_issuer(gateway) {
                        add_maker(name, gateway);
                    }
                }
            }
            let defaults = self
                .installed
                .controllers
                .iter()
                .filter_map(|one| one.flags.value("default-ssl-certificate"));
            for (namespace, name) in defaults.filter_map(|default| default.split_once('/')) {
                add_use(namespace, name);
            }
            index
        })
    }
}
