//! From the merged servers to the table's hosts: one for each name that a server answers to, with its TLS and its rules.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use super::certificates::Certificates;
use super::servers::{Server, Servers};
use super::source::{IngressProxy, ReadIngress};
use super::{alb, api, nginx, traefik};
use crate::controllers::vendor::Vendor;
use crate::routing::caveat::Caveats;
use crate::routing::{
    Action, HostName, OrderedRules, PathMatch, Provenance, Redirect, Rule, RuleSource, ServerCertificate, Tls,
    VirtualHost,
};

/// Of a name in DNS.
const LONGEST_NAME: usize = 253;

#[derive(Default)]
struct OtherNames {
    aliases: Vec<String>,
    /// The name with or without `www.`, which redirects here, with the annotation that asks for it.
    www: Option<(String, Provenance)>,
}

/// Each host is followed by its other names.
pub fn all(proxy: &IngressProxy, sources: &[Rc<ReadIngress>], mut servers: Servers) -> Vec<VirtualHost> {
    let certificates = Certificates::choose(proxy, sources, &mut servers);
    let other_names = other_names(&servers);
    let mut hosts = Vec::new();
    for (server, others) in servers.all.iter().zip(other_names) {
        let first = hosts.len();
        let mut caveats = server.caveats.clone();
        let mut lenders = server.lenders.clone();
        // The rules differ by whether the name has a certificate, and seldom by more.
        let go_by_name = nginx::rules::go_by_name(server);
        let mut rules: [Option<Arc<OrderedRules>>; 2] = [None, None];

        let aliases = others.aliases.iter().map(|alias| (HostName::of_any_depth(alias), None));
        let www = others
            .www
            .iter()
            .map(|(name, origin)| (HostName::Exact(name.clone()), Some(origin)));
        for (name, www_origin) in [(own_name(proxy, server), None)].into_iter().chain(aliases).chain(www) {
            let found = certificates.for_name(&server.hostname, name.text());
            let has_certificate = found.is_some();
            let mut tls = match found {
                Some((certificate, lender)) => {
                    lenders.extend(lender.filter(|lender| *lender != server.hostname));
                    Tls::Terminated(certificate)
                }
                None => without_certificate(proxy, certificates.default(&server.sources[0].0.ingress)),
            };
            let own_rules = match www_origin {
                Some(origin) => Arc::new(OrderedRules::new(vec![to_host(proxy, server, origin)])),
                None => {
                    tls = nginx::passthrough::read(proxy, server, name.text(), &mut caveats).unwrap_or(tls);
                    let mut repeated = Caveats::default();
                    let caveats = if hosts.len() == first || go_by_name {
                        &mut caveats
                    } else {
                        &mut repeated
                    };
                    let make = || {
                        Arc::new(OrderedRules::new(rules_of(
                            proxy,
                            server,
                            name.text(),
                            has_certificate,
                            caveats,
                        )))
                    };
                    let known = &mut rules[usize::from(has_certificate)];
                    known.take_if(|_| go_by_name);
                    known.get_or_insert_with(make).clone()
                }
            };
            let other_name_of = (hosts.len() > first).then(|| server.hostname.clone());
            hosts.push(VirtualHost {
                other_name_of,
                tls,
                rules: own_rules,
                ..VirtualHost::new(name, Vec::new())
            });
        }
        let main = &mut hosts[first];
        main.origins = server
            .sources
            .iter()
            .map(|(source, field)| Provenance::new(&source.ingress, field))
            .collect();
        (main.caveats, main.lenders) = (caveats, lenders);
    }
    hosts
}

fn own_name(proxy: &IngressProxy, server: &Server) -> HostName {
    match proxy.vendor {
        Vendor::Alb => HostName::of_any_depth(&server.hostname),
        _ => HostName::of_one_label(&server.hostname),
    }
}

fn without_certificate(proxy: &IngressProxy, default: ServerCertificate) -> Tls {
    if proxy.is_nginx() || default.secret.is_some() {
        Tls::Fallback(default)
    } else {
        Tls::Unknown
    }
}

fn rules_of(
    proxy: &IngressProxy,
    server: &Server,
    name: &str,
    has_certificate: bool,
    caveats: &mut Caveats,
) -> Vec<Rule> {
    // One for each path.
    let mut rules = match proxy.vendor {
        Vendor::Nginx => return nginx::rules::all(proxy, server, name, has_certificate, caveats),
        Vendor::Traefik => traefik::rules(proxy, server, caveats),
        Vendor::Alb => alb::rules(server),
        Vendor::Cilium | Vendor::Gce | Vendor::F5 | Vendor::Other => api::rules(proxy, server, caveats),
    };
    for (rule, path) in rules.iter_mut().zip(&server.paths) {
        rule.policies.clone_from(&path.behaviour().evident);
    }
    rules
}

/// From rootfs/etc/nginx/lua/nginx/ngx_srv_redirect.lua.
fn to_host(proxy: &IngressProxy, server: &Server, origin: &Provenance) -> Rule {
    let redirect = Redirect {
        status: proxy.settings.redirect_status(),
        hostname: Some(server.hostname.clone()),
        drops_closing_slash: true,
        ..Redirect::default()
    };
    let guards = server
        .primaries()
        .take(1)
        .flat_map(|source| &source.behaviour.server_guards);
    Rule {
        // Its own server asks for no client certificate.
        policies: guards.filter(|guard| guard.effect.is_foreseeable()).cloned().collect(),
        ..Rule::new(
            PathMatch::any(),
            Action::Redirect(redirect),
            origin.clone(),
            RuleSource::Setting("from-to-www-redirect"),
        )
    }
}

/// For each server. A name that is a host of its own is no alias, and of two servers the first by name keeps it.
fn other_names(servers: &Servers) -> Vec<OtherNames> {
    let mut taken: HashSet<String> = servers.by_name.keys().cloned().collect();
    let mut by_name: Vec<(&String, &usize)> = servers.by_name.iter().collect();
    by_name.sort_unstable();
    let mut all: Vec<OtherNames> = servers.all.iter().map(|_| OtherNames::default()).collect();
    for &(hostname, &index) in by_name
        .iter()
        .filter(|(hostname, _)| !hostname.is_empty() && !hostname.starts_with('*'))
    {
        let mut listed = servers.all[index].paths.iter().filter(|path| path.listed.is_some());
        let Some(origin) = listed.find_map(|path| path.behaviour().redirects_www.clone()) else {
            continue;
        };
        let www = hostname
            .strip_prefix("www.")
            .map_or_else(|| format!("www.{hostname}"), str::to_owned);
        if www.len() <= LONGEST_NAME && taken.insert(www.clone()) {
            all[index].www = Some((www, origin));
        }
    }
    for (_, &index) in by_name {
        let given = servers.all[index]
            .primaries()
            .map(|source| &source.behaviour.aliases)
            .find(|aliases| !aliases.is_empty());
        all[index].aliases = given
            .into_iter()
            .flatten()
            .filter(|alias| taken.insert((*alias).clone()))
            .cloned()
            .collect();
    }
    all
}
