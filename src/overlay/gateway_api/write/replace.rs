//! With `keepIngress: false`: an Ingress turns into its first route, or loses the rules of the hosts that have moved.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::routes::PlannedRoute;
use crate::controllers::vendor::Vendor;
use crate::engine::Edit;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Object, Path};

/// Whether all that the Ingress serves has moved. `moved` has the hostnames.
pub fn is_spent(ingress: &Object, moved: &HashSet<&str>, vendor: Vendor) -> bool {
    let view = Ingress::of(ingress);
    view.rules().all(|rule| moved.contains(rule.host().text())) && (!vendor.has_catch_all(view) || moved.contains(""))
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
