//! The guards and certificates that a move could take from what it does not touch.

use std::collections::HashMap;

use crate::k8s::hostnames::{shown, wider_than, wildcard_covers};
use crate::overlay::gateway_api::host_plan::HostPlan;
use crate::overlay::gateway_api::write::RouteWriter;
use crate::routing::read::gateway::{Attachment, RouteReader};
use crate::routing::{RouteTable, probes};

/// The position of the host that has each name.
pub type NameOwners<'t> = HashMap<&'t str, usize>;

/// A new wildcard must not answer for a name that the input's routes guard.
/// Their Gateway may be out of sight, and one
/// proxy may serve several, so any route counts.
pub fn keep_guarded_routes(writer: &RouteWriter, owners: &NameOwners, hosts: &mut [HostPlan]) {
    let is_exact = |name: &str| !name.is_empty() && !name.starts_with('*');
    let wildcards: Vec<(&str, usize)> = owners
        .iter()
        .filter(|(name, _)| name.starts_with('*'))
        .map(|(name, position)| (*name, *position))
        .collect();
    if wildcards.is_empty() && !owners.contains_key("") {
        return;
    }
    let routes: Vec<Attachment> = writer.existing.routes().map(Attachment::anywhere).collect();
    let table = RouteReader::new(writer.stream, writer.emitter.profile()).table_of(&routes);
    let guarded = table
        .hosts()
        .iter()
        .filter(|host| host.rules.iter().any(|rule| rule.guards().next().is_some()));
    for hostname in guarded
        .map(|host| host.name.text())
        .filter(|hostname| !owners.contains_key(hostname))
    {
        let wider = wider_than(hostname).filter_map(|wider| owners.get(wider.as_str()).copied());
        // A narrower wildcard takes the names with more labels, which nginx left to this one.
        let is_below = |(name, position): &&(&str, usize)| {
            !hosts[*position].has_routes && (hostname.is_empty() || wildcard_covers(hostname, name))
        };
        let narrower = wildcards
            .iter()
            .filter(|_| !is_exact(hostname))
            .filter(is_below)
            .map(|(_, position)| *position);
        for wide in wider.chain(narrower).collect::<Vec<_>>() {
            let hostname = shown(hostname);
            let message = format!("on a Gateway it could answer requests for {hostname}, without that host's guards");
            hosts[wide].block(
                "a wildcard over a guarded host",
                message,
                "name its hosts one by one, or move it to a Gateway of its own",
            );
        }
    }
}

/// With `keepIngress: false` a host leaves the old controller. One that stays there must not lose a certificate or a
/// canary by that, nor get the requests that the other's guards judged.
pub fn keep_what_others_need(before: &RouteTable, owners: &NameOwners, hosts: &mut [HostPlan]) {
    // For each host, those that cannot leave before it, with the reason.
    let mut needs = vec![Vec::new(); hosts.len()];
    for (position, host) in hosts.iter().enumerate() {
        for name in &host.names {
            let lenders = name
                .host
                .lenders
                .iter()
                .filter_map(|lender| owners.get(lender.as_str()));
            needs[position].extend(lenders.map(|&lender| (lender, "depends on this host's certificate or canary")));
            let example = probes::example_name(&name.host.name);
            let wider = before
                .hosts_for(&example)
                .into_iter()
                .filter(|(_, wide)| name.guard_count > 0 && wide.name != name.host.name);
            for &wide in wider.filter_map(|(_, wide)| owners.get(wide.name.text())) {
                needs[wide].push((
                    position,
                    "would answer for this host on the old controller, without its guards",
                ));
            }
        }
    }
    let mut staying: Vec<usize> = (0..hosts.len()).filter(|&position| !hosts[position].moves()).collect();
    while let Some(position) = staying.pop() {
        let hostname = shown(hosts[position].hostname);
        for &(needed, reason) in &needs[position] {
            if hosts[needed].moves() {
                hosts[needed].block(
                    "a host that stays",
                    format!("{hostname} stays, and {reason}"),
                    "move that host too, or keep the Ingresses",
                );
                staying.push(needed);
            }
        }
    }
}
