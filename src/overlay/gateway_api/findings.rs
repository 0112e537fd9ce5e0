//! What the overlay says of each host, and what it counts for the conclusion.

use std::collections::{BTreeMap, BTreeSet};

use super::conclusion::{Outcome, Tally};
use super::entry::Options;
use super::existing::ROUTES;
use super::features::shared;
use super::plan::{Action, Host, Rule, Tls, shown};
use super::remarks::Remark;
use super::site::{Selection, Site};
use crate::engine::Context;
use crate::k8s::target::Target;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Object, Severity, code};
use crate::wording::listed;

/// A remark that holds for more hosts is repeated, so that each is named.
const HOSTS_PER_FINDING: usize = 8;

pub fn about_selection(cx: &mut Context, entry: &Options, selection: &Selection, ingresses: &[Object]) {
    // Once routes have replaced them, a target finds no Ingress.
    let has_moved = |target: &Target| {
        cx.stream
            .of_kinds(&ROUTES)
            .iter()
            .any(|route| target.matches_metadata(route))
    };
    if let Some(target) = entry
        .target
        .as_ref()
        .filter(|target| !selection.has_match && !entry.optional && !has_moved(target))
    {
        cx.report(target.unmatched(cx, "Ingress", ingresses));
    }
    cx.report(Finding::of_tally(Tally::Run {
        converts: entry.converts(),
    }));
    for ingress in selection.passed_over.iter().filter(|_| entry.target.is_none()) {
        let class = Ingress::of(ingress).class().map_or("", |class| class.text()).to_owned();
        cx.report(Finding::of_tally(Tally::PassedOver {
            class,
            ingress: ingress.to_string(),
        }));
    }
}

pub fn about_site(cx: &mut Context, entry: &Options, site: &Site, hosts: &[Host], has_moved: bool) {
    let mut by_remark = BTreeMap::<_, (&Remark, BTreeSet<&str>)>::new();
    for host in hosts {
        let remarks = if host.is_blocked() {
            &host.remarks.obstacles
        } else {
            &host.remarks.differences
        };
        for remark in remarks {
            let key = (remark.object.id, &remark.problem.field, &remark.problem.message);
            by_remark
                .entry(key)
                .or_insert((remark, BTreeSet::new()))
                .1
                .insert(shown(&host.hostname));
        }
        about_host(cx, host, has_moved);
    }
    for (remark, hostnames) in by_remark.into_values() {
        let hostnames: Vec<&str> = hostnames.into_iter().collect();
        hostnames
            .chunks(HOSTS_PER_FINDING)
            .for_each(|some| cx.report(remark.about(&listed(some))));
    }

    let moving: Vec<&Host> = hosts.iter().filter(|host| !host.is_blocked()).collect();
    if !moving.is_empty() {
        about_controller(cx, site);
        count_defaults(cx, entry, site, &moving);
    }
}

fn about_host(cx: &mut Context, host: &Host, has_moved: bool) {
    let is_warning = |remark: &Remark| remark.problem.severity.unwrap_or(remark.code.severity) > Severity::Note;
    let outcome = match (host.is_blocked(), host.remarks.differences.iter().any(is_warning)) {
        (true, _) => Outcome::Blocked,
        (false, true) => Outcome::Differs,
        (false, false) => Outcome::Ready,
    };
    let causes = host
        .remarks
        .obstacles
        .iter()
        .filter_map(|remark| remark.cause.clone())
        .collect();
    cx.report(Finding::of_tally(Tally::Host {
        hostname: host.hostname.clone(),
        outcome,
        causes,
    }));
    if host.is_blocked() {
        return;
    }
    let state = match (host.has_routes, has_moved) {
        (true, _) => "has its routes already",
        (false, true) => "is converted",
        (false, false) => "is ready",
    };
    let differences = if outcome == Outcome::Differs {
        ", with differences"
    } else {
        ""
    };
    let (ingress, field) = &host.anchor;
    cx.report(ingress.finding(
        code::ROUTE_READY,
        field,
        format!("{} {state}{differences}", shown(&host.hostname)),
    ));
}

/// What the controller serves besides its Ingresses.
fn about_controller(cx: &mut Context, site: &Site) {
    let ingress = &site.first;
    let mut lost = |message: String, help: &str| {
        cx.report(
            ingress
                .finding(code::ROUTE_POLICY_DIFFERS, "spec", format!("every host: {message}"))
                .help(help),
        );
    };
    if let Some(service) = site.settings.flag("default-backend-service") {
        let message =
            format!("the controller sends requests that no rule takes to {service}, and a Gateway answers 404");
        lost(message, "if that Service does more, give it a route");
    }
    for flag in ["tcp-services-configmap", "udp-services-configmap"] {
        if let Some(config) = site.settings.flag(flag) {
            let message = format!("nothing is carried for the ports that the controller's ConfigMap {config} forwards");
            lost(message, "give each a LoadBalancer Service before the controller goes");
        }
    }
}

/// What differs for most hosts, and is said once.
fn count_defaults(cx: &mut Context, entry: &Options, site: &Site, hosts: &[&Host]) {
    let mut tally = |tally: Tally| cx.report(Finding::of_tally(tally));
    let names = || hosts.iter().flat_map(|host| &host.names);
    let redirects = || {
        names()
            .flat_map(|name| name.rules())
            .filter_map(|rule: &Rule| match &rule.action {
                Action::Redirect(redirect) => Some(redirect),
                Action::Proxy(_) => None,
            })
    };
    if entry.is_for_traefik() && redirects().any(|redirect| redirect.status > 302) {
        tally(Tally::StatusThatTraefikLacks);
    }
    if !site.class.is_nginx() {
        return tally(Tally::OtherController);
    }
    tally(Tally::Nginx);
    for name in names().filter(|name| matches!(name.tls, Tls::None)) {
        tally(Tally::NoCertificate(shown(&name.hostname).to_owned()));
    }
    if shared::sends_hsts(&site.settings) && names().any(|name| matches!(name.tls, Tls::Terminate(_))) {
        tally(Tally::Hsts);
    }
    if hosts
        .iter()
        .flat_map(|host| &host.sources)
        .any(|source| !source.behaviour.guards.is_empty())
    {
        tally(Tally::Guards);
    }
    if redirects().any(|redirect| redirect.path.is_none()) {
        let was = shared::redirect_status(&site.settings);
        tally(Tally::Redirects {
            was,
            now: entry.status_for(was),
        });
    }
}
