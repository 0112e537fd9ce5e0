//! The names that a host answers to, each with its TLS and its rules.

use std::collections::HashSet;

use super::answers::{Answers, Scheme};
use super::certificates::{self, Certificates};
use super::servers::{Server, Servers};
use crate::model::{Problem, code};
use crate::overlay::gateway_api::plan::{Action, Name, PathMatch, Redirect, Rule, Tls};
use crate::overlay::gateway_api::remarks::Remarks;

#[derive(Default)]
pub struct OtherNames {
    aliases: Vec<String>,
    /// The name with or without www, which redirects here, with the location that asks for it.
    www: Option<(String, usize)>,
}

/// For each server. A name that is a host of its own is no alias, and of two servers the first by name keeps it.
pub fn other_names(servers: &Servers) -> Vec<OtherNames> {
    let mut taken: HashSet<String> = servers.by_name.keys().cloned().collect();
    let mut by_name: Vec<(&String, &usize)> = servers.by_name.iter().collect();
    by_name.sort_unstable();
    let mut all: Vec<OtherNames> = servers.all.iter().map(|_| OtherNames::default()).collect();
    for &(hostname, &index) in by_name
        .iter()
        .filter(|(hostname, _)| !hostname.is_empty() && !hostname.starts_with('*'))
    {
        let asking = servers.all[index]
            .locations
            .iter()
            .position(|location| location.behaviour().redirects_www && location.origin.is_some());
        let www = hostname
            .strip_prefix("www.")
            .map_or_else(|| format!("www.{hostname}"), str::to_owned);
        all[index].www = asking
            .filter(|_| taken.insert(www.clone()))
            .map(|location| (www, location));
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

pub struct Namer<'a> {
    pub servers: &'a Servers,
    pub index: usize,
    pub certificates: &'a Certificates<'a>,
    pub answers: &'a Answers<'a>,
}

impl Namer<'_> {
    /// The names, and the servers whose certificates they borrow.
    pub fn names(&self, others: &OtherNames, remarks: &mut Remarks) -> (Vec<Name>, Vec<usize>) {
        let server = self.server();
        let (mut names, mut lenders) = (Vec::new(), Vec::new());
        let www = others.www.as_ref().map(|(hostname, _)| hostname);
        for hostname in std::iter::once(&server.hostname).chain(&others.aliases).chain(www) {
            let found = self.certificates.for_name(self.servers, self.index, hostname);
            lenders.extend(
                found
                    .as_ref()
                    .map(|(_, lender)| *lender)
                    .filter(|lender| *lender != self.index),
            );
            if let Some((certificate, _)) = &found {
                certificates::check_is_known(self.answers.entry, certificate, remarks);
            }
            let has_certificate = found.is_some();
            let certificate = found
                .map(|(certificate, _)| certificate)
                .or_else(|| self.certificates.default(&server.sources[0]));
            let mut tls = certificate.map_or(Tls::None, Tls::Terminate);
            let (http, https) = match others.www.as_ref().filter(|(www, _)| www == hostname) {
                Some((_, location)) => (self.to_host(*location), self.to_host(*location)),
                None => {
                    tls = self.unless_ended_elsewhere(hostname, tls, remarks);
                    (
                        self.answers.rules(Scheme::Http { has_certificate }),
                        self.answers.rules(Scheme::Https),
                    )
                }
            };
            let https = if matches!(tls, Tls::Terminate(_) | Tls::InFront) {
                https
            } else {
                Vec::new()
            };
            names.push(Name {
                hostname: hostname.clone(),
                tls,
                http,
                https,
            });
        }
        (names, lenders)
    }

    fn server(&self) -> &Server {
        &self.servers.all[self.index]
    }

    fn to_host(&self, location: usize) -> Vec<Rule> {
        let server = self.server();
        let redirect = Redirect {
            hostname: Some(server.hostname.clone()),
            status: self.answers.status(),
            ..Redirect::default()
        };
        let source = server.locations[location].source.clone();
        vec![Rule {
            path: PathMatch::Prefix("/".to_owned()),
            action: Action::Redirect(redirect),
            source,
            origin: None,
        }]
    }

    /// TLS may end at the backend, or at a balancer in front.
    fn unless_ended_elsewhere(&self, hostname: &str, tls: Tls, remarks: &mut Remarks) -> Tls {
        let server = self.server();
        let passing = server
            .locations
            .iter()
            .filter(|location| location.behaviour().protocol.passes_tls_through && location.backend.is_some());
        if let Some(location) = passing.min_by_key(|location| location.text.len()) {
            let is_whole_host = location.text == "/"
                && hostname == server.hostname
                && !hostname.is_empty()
                && !hostname.starts_with('*');
            if let Some(backend) = location.backend.clone().filter(|_| is_whole_host) {
                return Tls::Passthrough(location.source.clone(), backend);
            }
            let message = "ssl-passthrough works only for the path / of a plain host name, with no alias";
            let problem = location
                .problem(message)
                .help("remove the annotation, or give the host such a rule");
            remarks.block("ssl-passthrough", &location.source.ingress, problem);
        }
        let forcing = server
            .locations
            .iter()
            .find(|location| self.answers.goes_to_https(location, false));
        let (Tls::None, Some(location)) = (&tls, forcing) else {
            return tls;
        };
        let message = "it redirects to HTTPS but has no certificate, so TLS is taken to end at a balancer that sets X-Forwarded-Proto";
        let help = "have the implementation trust that balancer; or, if nginx served its default certificate, set `defaultCertificate`";
        remarks.differ(
            code::ROUTE_TLS_DIFFERS,
            &location.source.ingress,
            Problem::new(message).at("spec").help(help),
        );
        Tls::InFront
    }
}
