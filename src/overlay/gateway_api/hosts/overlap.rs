//! Wildcard and hostless rules. nginx picks one server and never leaves it; a gateway may try the wider ones too.

use std::collections::{BTreeMap, HashMap};

use crate::model::{Problem, code};
use crate::overlay::gateway_api::plan::{Action, Host, Name, PathMatch, Rule, Tls, shown, wider_than};
use crate::wording::listed_up_to;

/// `guarded_routes` has the hostnames that the input's routes guard.
pub fn check(hosts: &mut [Host], guarded_routes: &[&str]) {
    let mut owners = HashMap::<String, (usize, usize)>::new();
    for (index, host) in hosts.iter().enumerate() {
        owners.extend(
            host.names
                .iter()
                .enumerate()
                .map(|(at, name)| (name.hostname.clone(), (index, at))),
        );
    }
    for hostname in guarded_routes
        .iter()
        .filter(|hostname| !owners.contains_key(**hostname))
    {
        for &(wide, _) in wider_than(hostname).filter_map(|wider| owners.get(&wider)) {
            block(&mut hosts[wide], hostname);
        }
    }
    // The narrowest first, as whether a host is blocked matters to those above it.
    let mut names: Vec<(&String, &(usize, usize))> = owners.iter().collect();
    names.sort_by_key(|(hostname, _)| {
        (
            hostname.is_empty(),
            hostname.starts_with('*'),
            usize::MAX - hostname.len(),
            *hostname,
        )
    });
    let mut taken = BTreeMap::<usize, Vec<(usize, &str)>>::new();
    for (hostname, &(index, at)) in names {
        for &(wide, wide_at) in wider_than(hostname)
            .filter_map(|wider| owners.get(&wider))
            .filter(|(wide, _)| *wide != index)
        {
            let (host, wider) = (&hosts[index], &hosts[wide].names[wide_at]);
            let stays = host.is_blocked() || !host.is_asked_for();
            if !stays && !may_lose_requests(&host.names[at], wider) {
                continue;
            }
            if host.sources.iter().any(|source| source.behaviour.is_guarded) {
                block(&mut hosts[wide], hostname);
            } else {
                taken.entry(wide).or_default().push((index, hostname));
            }
        }
    }
    for (wide, narrower) in taken {
        report_taken(hosts, wide, &narrower);
    }
    for host in hosts
        .iter_mut()
        .filter(|host| host.names.iter().any(|name| name.hostname.starts_with('*')))
    {
        let problem = Problem::new("a route's wildcard takes any number of labels, where the Ingress's took one");
        let problem = problem.at(&host.anchor.1).help("check that it does no harm");
        host.remarks.differ(code::ROUTE_HOST_DIFFERS, &host.anchor.0, problem);
    }
}

/// Traefik ranks by path first, then by the length of the hostname.
fn may_lose_requests(name: &Name, wider: &Name) -> bool {
    let is_root = |rule: &Rule| rule.path == PathMatch::Prefix("/".to_owned());
    let has_tests = |rule: &Rule| matches!(&rule.action, Action::Proxy(proxy) if proxy.canary.is_some());
    let has_tls = |name: &Name| matches!(name.tls, Tls::Terminate(_));
    let takes_all =
        name.http.iter().any(is_root) && (!has_tls(wider) || (has_tls(name) && name.https.iter().any(is_root)));
    let has_only_root =
        wider.rules().all(|rule| is_root(rule) && !has_tests(rule)) && !matches!(wider.tls, Tls::InFront);
    !(takes_all && has_only_root && name.hostname.len() > wider.hostname.len())
}

fn block(host: &mut Host, guarded: &str) {
    let message = format!(
        "on a Gateway it could answer requests for {}, without that host's guards",
        shown(guarded)
    );
    let problem = Problem::new(message)
        .at(&host.anchor.1)
        .help("name its hosts one by one, or move it to a Gateway of its own");
    host.remarks
        .block("a wildcard over a guarded host", &host.anchor.0, problem);
}

/// It is a difference for the narrower hosts too, as theirs are the requests.
fn report_taken(hosts: &mut [Host], wide: usize, narrower: &[(usize, &str)]) {
    if hosts[wide].is_blocked() {
        return;
    }
    let message = format!(
        "{} may now answer for {}: where such a host has no rule on the Gateway, and on Traefik also where its own \
         path is no longer, a redirect to HTTPS counting as `/`",
        shown(&hosts[wide].hostname),
        listed_up_to(6, narrower.iter().map(|(_, hostname)| hostname))
    );
    let (ingress, field) = hosts[wide].anchor.clone();
    let problem = Problem::new(message)
        .at(field)
        .help("test those hosts at the new address");
    for index in narrower.iter().map(|(index, _)| *index).chain([wide]) {
        hosts[index]
            .remarks
            .differ(code::ROUTE_HOST_DIFFERS, &ingress, problem.clone());
    }
}
