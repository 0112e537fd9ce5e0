//! With `keepIngress: false`: an Ingress turns into its first route, or loses the rules of the hosts that have moved.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::routes::PlannedRoute;
use crate::controllers::vendor::Vendor;
use crate::engine::{Edit, Stream};
use crate::k8s::hostnames::wider_than;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Id, Object, Path, code};
use crate::overlay::gateway_api::select::ClassGroup;

/// Whether all that the Ingress serves has moved. `moved` has the hostnames.
pub fn is_spent(ingress: &Object, moved: &HashSet<&str>, vendor: Vendor) -> bool {
    let view = Ingress::of(ingress);
    view.rules().all(|rule| moved.contains(rule.host().text())) && (!vendor.has_catch_all(view) || moved.contains(""))
}

/// The Ingresses that their sources cannot take away, and those that must then stay with them: if the one that guards
/// `/admin` went and the one for `/` stayed, nginx would serve `/admin` unguarded.
pub fn must_stay(
    stream: &Stream,
    group: &ClassGroup,
    ingresses: &[&Object],
    findings: &mut Vec<Finding>,
) -> HashSet<Id> {
    let mut pending = Vec::new();
    for ingress in ingresses {
        if let Some(why) = stream
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.kept.get(&ingress.id))
        {
            findings.push(
                why.clone()
                    .at("metadata.name")
                    .into_finding(code::ROUTE_INGRESS_KEPT, ingress),
            );
            pending.push(*ingress);
        }
    }
    let mut kept: HashSet<Id> = pending.iter().map(|ingress| ingress.id).collect();
    while let Some(ingress) = pending.pop() {
        let view = Ingress::of(ingress);
        let hosts: Vec<&str> = view
            .rules()
            .map(|rule| rule.host().text())
            .chain(group.class.vendor.has_catch_all(view).then_some(""))
            .collect();
        let is_taken =
            |name: &str| hosts.contains(&name) || wider_than(name).any(|wider| hosts.contains(&wider.as_str()));
        let has_aliases = |one: &Object| {
            Ingress::of(one)
                .annotations()
                .keys()
                .any(|key| key.ends_with("/server-alias"))
        };
        for other in ingresses {
            let shares = has_aliases(ingress)
                || has_aliases(other)
                || Ingress::of(other).rules().any(|rule| is_taken(rule.host().text()));
            if shares && kept.insert(other.id) {
                let message = format!(
                    "it stays, as {ingress} does, which could otherwise answer for its paths on the old controller"
                );
                let finding = other.finding(code::ROUTE_INGRESS_KEPT, "metadata.name", message);
                findings.push(finding.help("remove them together"));
                pending.push(other);
            }
        }
    }
    kept
}

/// The comments of each path and host follow it.
pub fn turn_into(ingress: &Object, route: &PlannedRoute, value: Value, edit: &mut Edit) {
    let hosts: HashMap<&str, Path> = Ingress::of(ingress)
        .rules()
        .map(|rule| (rule.host().text(), rule.path()))
        .collect();
    let mut origins = Vec::new();
    for (index, hostname) in route.hostnames.iter().enumerate() {
        origins.extend(
            hosts
                .get(hostname)
                .map(|host| (Path::from("spec.hostnames").index(index), host.clone())),
        );
    }
    let mut seen = HashSet::new();
    let mut position = 0;
    for written in &route.written {
        let rule = Path::from("spec.rules").index(position);
        position += written.rules.len();
        let Some(origin) = written.origin.filter(|origin| seen.insert(*origin)) else {
            continue;
        };
        let backend = rule.key("backendRefs").index(0);
        origins.extend([
            (rule.key("matches").index(0).at("path.value"), origin.key("path")),
            (backend.key("name"), origin.at("backend.service.name")),
            (backend.key("port"), origin.at("backend.service.port.number")),
            (rule, origin.clone()),
        ]);
    }
    origins.retain(|(new, old)| new.find(&value).is_some() && old.find(ingress.value()).is_some());
    edit.draft(ingress).turn_into(value, &origins);
}

/// Its `tls` stays whole, as cert-manager would issue anew for fewer names.
pub fn cut_moved_rules(ingress: &Object, moved: &HashSet<&str>, edit: &mut Edit) -> Result<(), Finding> {
    let view = Ingress::of(ingress);
    let mut is_kept = view.rules().map(|rule| !moved.contains(rule.host().text()));
    let draft = edit
        .draft(ingress)
        .because("routes replace the rules of the hosts that have moved");
    if view.rules().next().is_some() {
        draft.list("spec.rules")?.retain(|_| is_kept.next().unwrap_or(true));
    }
    Ok(())
}
