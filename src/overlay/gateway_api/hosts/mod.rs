//! From a site's Ingresses to its hosts, each with the rules that answer as its controller does.

mod answers;
mod backends;
mod canaries;
mod certificates;
pub mod grpc;
mod names;
mod overlap;
mod plain;
mod prefixes;
mod regexes;
mod servers;

use std::rc::Rc;

use super::entry::Options;
use super::plan::{Action, Host, Source, Tls, shown};
use super::remarks::Remarks;
use super::site::Site;
use crate::controllers::nginx::locations::Location as _;
use crate::engine::Stream;
use crate::k8s::names::is_host;
use crate::model::{Problem, code, is_placeholder};
use answers::Answers;
use certificates::Certificates;
use names::Namer;
use servers::{Location, Server, Servers};

pub struct Planner<'a> {
    pub stream: &'a Stream,
    pub entry: &'a Options,
    pub site: &'a Site,
    /// What holds for every host of the site.
    pub shared: &'a Remarks,
    /// Whether it is unclear which Ingresses of a host are in one cluster.
    pub is_tangled: &'a dyn Fn(&str) -> bool,
    /// The hostnames that the input's routes guard.
    pub guarded_routes: &'a [&'a str],
    /// Finds the routes that a host has already, and blocks it if they differ.
    pub compare_with_input: &'a dyn Fn(&mut Host),
}

impl Planner<'_> {
    /// In input order. `sources` has the oldest first.
    pub fn hosts(&self, sources: &[Rc<Source>]) -> Vec<Host> {
        let mut servers = Servers::merge(self.stream, self.site.class.dialect, sources);
        let mut borrowings = canaries::join(self.stream, sources, &mut servers);
        backends::check_tls_agreement(&mut servers);
        let certificates = Certificates::choose(self.site, sources, &mut servers);

        let mut hosts = Vec::new();
        for ((index, server), others) in servers.all.iter().enumerate().zip(names::other_names(&servers)) {
            let mut remarks = self.inherited(server);
            let slots = if server.locations.iter().any(Location::wants_regex) {
                regexes::slots(self.entry, server, &mut remarks)
            } else {
                plain::slots(&server.locations, self.site.class.is_nginx(), &mut remarks)
            };
            let answers = Answers {
                entry: self.entry,
                settings: &self.site.settings,
                server,
                slots: &slots,
            };
            answers.report_gaps(&mut remarks);
            answers.report_odd_rewrites(&mut remarks);
            let namer = Namer {
                servers: &servers,
                index,
                certificates: &certificates,
                answers: &answers,
            };
            let (names, lenders) = namer.names(&others, &mut remarks);
            borrowings.extend(lenders.into_iter().map(|lender| (index, lender)));
            let (hostname, sources, anchor) = (server.hostname.clone(), server.sources.clone(), server.anchor.clone());
            let mut host = Host {
                hostname,
                sources,
                anchor,
                names,
                has_routes: false,
                remarks,
            };
            self.check_protocols(&mut host);
            (self.compare_with_input)(&mut host);
            hosts.push(host);
        }
        overlap::check(&mut hosts, self.guarded_routes);
        if !self.entry.keep_ingress {
            keep_lenders(&mut hosts, &borrowings);
        }
        hosts.retain(Host::is_asked_for);
        if self.entry.is_for_traefik() {
            certificates.report_stand_ins(&mut hosts);
        }
        hosts.sort_by_cached_key(|host| (host.anchor.0.id, host.anchor.1.clone()));
        hosts
    }

    fn inherited(&self, server: &Server) -> Remarks {
        let mut remarks = Remarks::default();
        let (anchor, field) = &server.anchor;
        let mut block = |cause: &str, message: String, help: &str| {
            remarks.block(cause, anchor, Problem::new(message).at(field).help(help))
        };
        let hostname = &server.hostname;
        if !(hostname.is_empty() || is_host(hostname) || is_placeholder(hostname)) {
            block(
                "an invalid host",
                "it is no valid host name".to_owned(),
                "write it in lower case, with no port",
            );
        }
        if (self.is_tangled)(hostname) {
            let message = "Ingresses in several environments name it, and the input does not show which of them merge";
            block(
                "several environments",
                message.to_owned(),
                "run lbfix on the manifests of one cluster",
            );
        }
        for source in &server.sources {
            if let Some(reason) = source.left_out {
                let message = format!("a host moves whole, and {} also serves it but {reason}", source.ingress);
                block("an Ingress that stays", message, "let that Ingress move too");
            }
        }
        server
            .sources
            .iter()
            .filter(|source| source.left_out.is_none())
            .for_each(|source| remarks.extend(&source.remarks));
        remarks.extend(self.shared);
        remarks.extend(&server.remarks);
        remarks
    }

    fn check_protocols(&self, host: &mut Host) {
        let Some(name) = host.names.first() else { return };
        for rules in [&name.http, &name.https]
            .into_iter()
            .filter(|rules| !grpc::fit_route(name, rules))
        {
            grpc::check_http_route(rules, &mut host.remarks);
        }
        for rule in name.rules() {
            let Action::Proxy(proxy) = &rule.action else { continue };
            if self.entry.is_for_traefik() {
                proxy
                    .backends()
                    .for_each(|backend| backends::check_for_traefik(&rule.source, backend, &mut host.remarks));
            }
            if matches!(name.tls, Tls::Passthrough(..)) && rule.source.behaviour.protocol.passes_tls_through {
                let message = "requests over plain HTTP go to the port that takes its TLS, in whatever protocol the implementation picks";
                let problem = Problem::new(message)
                    .at("spec")
                    .help("add force-ssl-redirect to send them to HTTPS");
                host.remarks
                    .differ(code::ROUTE_TLS_DIFFERS, &rule.source.ingress, problem);
            }
        }
    }
}

/// A host that stays must not lose the certificate or the canary that another host's Ingress gives it.
fn keep_lenders(hosts: &mut [Host], borrowings: &[(usize, usize)]) {
    let mut lenders = vec![Vec::new(); hosts.len()];
    borrowings
        .iter()
        .for_each(|&(borrower, lender)| lenders[borrower].push(lender));
    let mut staying: Vec<usize> = (0..hosts.len()).filter(|&index| hosts[index].is_blocked()).collect();
    while let Some(borrower) = staying.pop() {
        let message = format!(
            "{} stays, and depends on this host's certificate or canary",
            shown(&hosts[borrower].hostname)
        );
        for &lender in &lenders[borrower] {
            let host = &mut hosts[lender];
            if !host.is_blocked() {
                let problem = Problem::new(&message)
                    .at(&host.anchor.1)
                    .help("move that host too, or keep the Ingresses");
                host.remarks.block("a host that stays", &host.anchor.0, problem);
                staying.push(lender);
            }
        }
    }
}
