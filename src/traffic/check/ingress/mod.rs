//! From a class, through an Ingress, to a Service.

mod alb_path;
mod alb_target;
mod backend;
pub mod class;
mod duplicate;
mod gce;
mod idle;
mod loops;
mod other_nginx;
mod outdated;
mod rewrite;
mod strict_path;
mod tls_secret;
mod unserved;

use rayon::prelude::*;

use super::found;
use crate::controllers::classes::ServedIngress;
use crate::controllers::controller::Controller;
use crate::controllers::nginx;
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::view::{HttpPath, IngressBackend, IngressTls};
use crate::model::{Finding, OBJECTS_PER_TASK};
use crate::routing::read::ingress::{Refused, is_left_out_or_has};
use crate::routing::{Effect, Rule, VirtualHost};
use crate::traffic::graph::{Graph, Referent};
use crate::traffic::proxies::ingress::{self, IngressProxy};

/// AWS's controller takes a backend with this port name from an annotation, not from a Service.
pub const ACTION: &str = "use-annotation";

pub fn classes(graph: &Graph) -> Vec<Finding> {
    let mut findings: Vec<Finding> = graph
        .installed
        .controllers
        .iter()
        .flat_map(|one| controller(graph, one))
        .collect();
    findings.extend(
        graph
            .installed
            .classes
            .iter()
            .filter_map(|one| class::unserved(graph, one)),
    );
    findings.extend(class::classless(graph, &graph.entries));
    findings
}

pub fn check_whole(graph: &Graph, entry: &ServedIngress) -> Vec<Finding> {
    let view = entry.view();
    let mut findings = ingress(graph, entry);
    findings.extend(view.tls().flat_map(|one| tls(graph, entry, one)));
    for rule in view.rules() {
        findings.extend(rule.paths().flat_map(|one| path(graph, entry, one)));
        findings.extend(rule.paths().flat_map(|one| near_path(entry, one)));
        findings.extend(rule.paths().filter_map(|one| duplicate::check(graph, entry, rule, one)));
    }
    findings.extend(rewrites(entry));
    findings.extend(idle::default_backend(entry));
    findings.extend(view.backends().flat_map(|one| backend(graph, entry, one)));
    findings
}

/// What only the whole table of an ingress-nginx shows. It is made only where an Ingress may have such a fault.
pub fn tables(graph: &Graph) -> Vec<Finding> {
    let mut findings = Vec::new();
    for members in ingress::groups(graph) {
        if !may_have_faulty_table(graph, &members) {
            continue;
        }
        let proxy = IngressProxy::new(graph, None, &members, Refused::LeaveOut);
        findings.extend(
            proxy
                .table
                .ignored
                .iter()
                .filter_map(|caveat| unserved::ignored(graph, &proxy, caveat)),
        );
        for host in proxy.table.hosts() {
            for rule in host.rules.iter() {
                findings.extend(rule_in_table(graph, &proxy, host, rule));
                findings.extend(unserved::closed(rule));
            }
        }
    }
    findings
}

fn may_have_faulty_table(graph: &Graph, members: &[&ServedIngress]) -> bool {
    let is_of_nginx = |entry: &&ServedIngress| {
        entry.vendor == Vendor::Nginx && (entry.controller.is_some() || nginx::has_annotation(&entry.ingress))
    };
    if !members.iter().any(is_of_nginx) {
        return false;
    }
    let leader = ingress::leader_of(members);
    let settings = NginxSettings::find(graph.stream, &graph.installed, leader);
    let is_suspect = |effect: &Effect| *effect == Effect::Closed || loops::sign_in(effect).is_some();
    loops::blind_entrance(graph, leader).is_some()
        || members
            .par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .any(|entry| is_left_out_or_has(graph.stream, &settings, entry, is_suspect))
}

pub fn rule_in_table(graph: &Graph, proxy: &IngressProxy, host: &VirtualHost, rule: &Rule) -> Vec<Finding> {
    found([
        loops::to_https(graph, proxy, rule),
        loops::to_sign_in(proxy, host, rule),
    ])
}

/// Why a path misses the requests that it seems to take.
pub fn near_path(entry: &ServedIngress, path: HttpPath) -> Vec<Finding> {
    found([idle::whole_path(entry, path)])
}

pub fn controller(graph: &Graph, controller: &Controller) -> Vec<Finding> {
    found([outdated::check(graph, controller)])
}

pub fn ingress(graph: &Graph, entry: &ServedIngress) -> Vec<Finding> {
    found([
        class::misspelt(graph, entry),
        class::unwatched(graph, entry),
        gce::class_in_field(entry),
        other_nginx::check(entry),
    ])
}

pub fn tls(graph: &Graph, entry: &ServedIngress, tls: IngressTls) -> Vec<Finding> {
    found([tls_secret::check(graph, entry, tls)])
}

pub fn path(graph: &Graph, entry: &ServedIngress, path: HttpPath) -> Vec<Finding> {
    found([
        strict_path::check(graph, entry, path),
        alb_path::check(entry, path),
        gce::wildcard(entry, path),
    ])
}

/// All its paths share one rewrite, so they are judged together.
pub fn rewrites(entry: &ServedIngress) -> Vec<Finding> {
    rewrite::check(entry).unwrap_or_default()
}

pub fn backend(graph: &Graph, entry: &ServedIngress, backend: IngressBackend) -> Vec<Finding> {
    let named = backend.service();
    if named.name().text().is_empty() || named.port().name().text() == ACTION {
        return Vec::new();
    }
    let target = Referent::beside(&entry.ingress, kinds::SERVICE, named.name().text());
    match graph.find(target) {
        Lookup::Found(service) => found([
            backend::port(entry, backend, &service),
            alb_target::check(graph, entry, &service),
            gce::unreachable(entry, &service),
        ]),
        Lookup::Missing => found([backend::missing(graph, target, backend)]),
        Lookup::Ambiguous => Vec::new(),
    }
}
