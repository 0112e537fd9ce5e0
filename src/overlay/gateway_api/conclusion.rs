//! The findings with which a report ends: the count of hosts, and then the steps of the cut-over.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::cut_over;
use super::emit::WITH_OWN_OBJECTS;
use crate::engine::{GatewayMove, HostState, Inventory};
use crate::model::{Finding, code};
use crate::routing::read::gateway::profile::Profile;
use crate::wording::{Command, listed, listed_up_to, plural};

pub fn conclude(inventory: &Inventory) -> Vec<Finding> {
    if !inventory.is_taken {
        return Vec::new();
    }
    let mut findings: Vec<Finding> = several_gateways(inventory)
        .into_iter()
        .chain(passed_over(inventory))
        .collect();
    findings.extend(count_gains(inventory));
    findings.push(count_hosts(inventory));
    if let Some(first) = inventory.moves.first() {
        findings.extend(cut_over::steps(first, inventory));
    }
    findings
}

fn several_gateways(inventory: &Inventory) -> Option<Finding> {
    let new: Vec<&GatewayMove> = inventory.moves.iter().filter(|one| one.is_gateway_new).collect();
    // The classes of one cluster are meant to have one each, and so are clusters that are sure to be apart.
    let clusters: BTreeSet<_> = new.iter().map(|one| &one.cluster).collect();
    let is_meant = clusters.iter().all(|cluster| {
        cluster
            .as_ref()
            .is_some_and(|(_, is_certain)| *is_certain || clusters.len() == 1)
    });
    let names: BTreeSet<String> = new
        .iter()
        .map(|one| format!("{}/{}", one.namespace, one.name))
        .collect();
    let message = format!(
        "each of {} builds, environments or entries has a Gateway of its own: {}",
        new.len(),
        listed_up_to(6, names.iter())
    );
    let help = format!(
        "for those that go to one cluster, say so under `clusters` in the config, or write one Gateway and use only {}",
        Command::set("gateway-api.gateway", "NAMESPACE/NAME")
    );
    (new.len() > 1 && !is_meant).then(|| Finding::new(code::ROUTE_GATEWAY, message).help(help))
}

fn passed_over(inventory: &Inventory) -> Option<Finding> {
    let mut by_class = BTreeMap::<&str, usize>::new();
    for (class, _) in &inventory.passed_over {
        *by_class.entry(class).or_default() += 1;
    }
    let (first, _) = by_class.iter().max_by_key(|(_, count)| **count)?;
    let counted = |(class, count): (&&str, &usize)| match *class {
        "" => format!("{count} with no class"),
        class => format!("{count} of the class {class}"),
    };
    let message = format!(
        "not every Ingress was looked at; passed over: {}",
        listed_up_to(8, by_class.iter().map(counted))
    );
    let flag = if first.is_empty() {
        Command::set("gateway-api.target.kind", "Ingress")
    } else {
        Command::set("gateway-api.ingressClass", first)
    };
    Some(Finding::new(code::ROUTE_INVENTORY, message).help(format!("to take them in, add {flag}")))
}

/// How many blocked hosts each implementation's own objects would move.
fn count_gains(inventory: &Inventory) -> Option<Finding> {
    let count = |name: &str| {
        let moving = inventory.hosts.iter().filter(|host| host.moves_on.contains(name));
        moving
            .map(|host| (&host.cluster, &host.class, &host.hostname))
            .collect::<BTreeSet<_>>()
            .len()
    };
    let counts = WITH_OWN_OBJECTS.map(|name| (name, count(name)));
    let (best, _) = counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .min_by_key(|(_, count)| Reverse(*count))?;
    let each = counts.map(|(name, count)| format!("{} on {}", plural(count, "more host"), Profile::called(name).title));
    let message = format!("the implementation's own objects would move {}", listed(each));
    let help = format!(
        "if it serves the class, name it, as in {}",
        Command::set("gateway-api.implementation", best)
    );
    Some(Finding::new(code::ROUTE_INVENTORY, message).help(help))
}

fn count_hosts(inventory: &Inventory) -> Finding {
    let hosts = inventory.verdicts();
    let mut by_cause = BTreeMap::<&str, usize>::new();
    for cause in hosts.values().flat_map(|(_, causes)| causes) {
        *by_cause.entry(cause).or_default() += 1;
    }
    if hosts.is_empty() {
        return Finding::new(code::ROUTE_INVENTORY, "the input has no host to move to Gateway API");
    }
    let converts = inventory.converts;
    let count = |wanted: HostState| hosts.values().filter(|(state, _)| *state == wanted).count();
    let state = if converts { "converted" } else { "ready" };
    let mut message = format!(
        "{}: {} {state}, {} {state} with differences, {} blocked",
        plural(hosts.len(), "host"),
        count(HostState::Ready),
        count(HostState::Differs),
        count(HostState::Blocked)
    );
    if count(HostState::Unexamined) > 0 {
        message += &format!(", {} not examined", count(HostState::Unexamined));
    }
    let mut causes: Vec<(&str, usize)> = by_cause.into_iter().collect();
    causes.sort_by_key(|(_, count)| Reverse(*count));
    if !causes.is_empty() {
        message += &format!(
            "; in the way: {}",
            listed(causes.iter().map(|(cause, count)| format!("{cause} ({count})")))
        );
    }
    let help = match (converts, count(HostState::Blocked) + count(HostState::Unexamined)) {
        (false, _) => format!(
            "to move them, name a GatewayClass: {}",
            Command::set("gateway-api.className", "NAME")
        ),
        (true, 0) => String::new(),
        (true, _) => "keep the old controller until the blocked hosts have moved too".to_owned(),
    };
    Finding::new(code::ROUTE_INVENTORY, message).help(help)
}
