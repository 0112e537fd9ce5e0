//! What keeps clients away from the controller before any Ingress is asked: the guards of its own Service.

use super::annotations::{self, is_off};
use super::chart::ChartRelease;
use super::settings::looks_like_controllers;
use crate::controllers::classes::Installations;
use crate::engine::Stream;
use crate::k8s::view::{Field, Service, StringMap};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Object, Path};
use crate::wording::listed_up_to;

#[derive(Clone)]
pub struct BalancerGuard {
    pub object: Object,
    pub field: Path,
    /// The setting with its value, as in `loadBalancerSourceRanges 10.0.0.0/8`.
    pub text: String,
}

pub fn of_workload(stream: &Stream, installed: &Installations, workload: &Object) -> Vec<BalancerGuard> {
    let labels = &WorkloadSummary::of(workload).pod_labels;
    let is_in_front = |service: &&Object| {
        service.namespace() == workload.namespace() && stream.are_related(service, workload) && {
            let view = Service::of(service);
            view.selects_pods() && labels.satisfy(view.selector().value())
        }
    };
    of_services(installed.services(stream).iter().filter(is_in_front))
}

/// For a controller that is not in the input. `namespace` is that of its ConfigMap, if the input has that.
pub fn of_lookalikes(
    stream: &Stream,
    installed: &Installations,
    ingress: &Object,
    namespace: Option<&str>,
) -> Vec<BalancerGuard> {
    let may_be_its = |service: &&Object| {
        looks_like_controllers(service)
            && namespace.is_none_or(|namespace| service.namespace() == namespace)
            && stream.are_related(service, ingress)
    };
    of_services(installed.services(stream).iter().filter(may_be_its))
}

fn of_services<'a>(services: impl Iterator<Item = &'a Object>) -> Vec<BalancerGuard> {
    let mut guards = Vec::new();
    let (mut is_exposed, mut inner) = (false, None);
    for service in services {
        let view = Service::of(service);
        if matches!(view.service_type().text(), "" | "ClusterIP") && view.external_ips().list().is_empty() {
            inner = inner.or(view.ports().any(|port| *port.port().value() == 80).then_some(service));
            continue;
        }
        is_exposed = true;
        for (field, text) in restrictions(view.source_ranges(), view.annotations()) {
            guards.push(BalancerGuard {
                object: service.clone(),
                field,
                text,
            });
        }
    }
    if let Some(service) = inner.filter(|_| !is_exposed) {
        let field = Service::of(service).service_type().path();
        guards.push(BalancerGuard {
            object: service.clone(),
            field,
            text: "type ClusterIP".to_owned(),
        });
    }
    guards
}

pub fn of_release(release: &ChartRelease) -> Vec<BalancerGuard> {
    let values = release.values();
    let of_service = |key| values.of_controller(&["service", key]);
    let mut found = restrictions(
        of_service("loadBalancerSourceRanges"),
        values.map(&["service", "annotations"]),
    );
    if of_service("type").text() == "ClusterIP" && of_service("externalIPs").list().is_empty() {
        found.push((of_service("type").path(), "type ClusterIP".to_owned()));
    }
    // The chart can make a second, internal Service, and leave the first out.
    let is_external_off = *values.of_controller(&["service", "external", "enabled"]).value() == false;
    if is_external_off && release.is_on(&["service", "internal", "enabled"]) {
        found.push((of_service("internal").path(), "only an internal balancer".to_owned()));
    }
    let guard = |(field, text): (Path, String)| BalancerGuard {
        object: release.object.clone(),
        field: release.field_of(&field),
        text,
    };
    found.into_iter().map(guard).collect()
}

fn restrictions(source_ranges: Field, annotations: StringMap) -> Vec<(Path, String)> {
    let mut found = Vec::new();
    let ranges: Vec<&str> = source_ranges.texts().collect();
    if !ranges.is_empty() && !ranges.contains(&"0.0.0.0/0") {
        found.push((
            source_ranges.path(),
            format!("loadBalancerSourceRanges {}", listed_up_to(4, ranges.iter())),
        ));
    }
    for (key, value) in annotations.entries() {
        let value = value.printed();
        let restricts = |wanted: &String| {
            if wanted.is_empty() {
                !is_off(&value)
            } else {
                wanted.eq_ignore_ascii_case(&value)
            }
        };
        if annotations::facts().balancer_guards.get(key).is_some_and(restricts) {
            found.push((annotations.path().key(key), format!("{key}={value}")));
        }
    }
    found
}
