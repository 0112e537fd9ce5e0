//! What keeps clients away from the controller before any Ingress is asked: the guards of its own Service.

use ipnet::IpNet;

use super::annotations::{self, address_list, is_off};
use super::chart::ChartRelease;
use super::settings::looks_like_controllers;
use crate::controllers::classes::{Installations, ServedIngress};
use crate::engine::Stream;
use crate::k8s::view::{Field, Gateway, Service, StringMap};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Object, Path};
use crate::wording::listed_up_to;

#[derive(Clone)]
pub struct BalancerGuard {
    pub object: Object,
    pub field: Path,
    /// The setting with its value, as in `loadBalancerSourceRanges 10.0.0.0/8`.
    pub text: String,
    /// The annotation that says the same on another Service, if there is one.
    pub annotation: Option<(String, String)>,
}

impl BalancerGuard {
    fn new(object: &Object, field: Path, text: &str) -> Self {
        Self {
            object: object.clone(),
            field,
            text: text.to_owned(),
            annotation: None,
        }
    }

    /// Whether it keeps out every client that the other does.
    pub fn is_as_strict_as(&self, other: &Self) -> bool {
        match (self.ranges(), other.ranges()) {
            (Some(own), Some(theirs)) => own.iter().all(|range| theirs.iter().any(|wider| wider.contains(range))),
            _ => self.text == other.text && self.annotation == other.annotation,
        }
    }

    fn ranges(&self) -> Option<Vec<IpNet>> {
        let (_, list) = self.annotation.as_ref().filter(|(key, _)| key == SOURCE_RANGES)?;
        address_list(list)
    }
}

/// Cloud providers read it in place of an empty `loadBalancerSourceRanges`.
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub fn of_workload(stream: &Stream, installed: &Installations, workload: &Object) -> Vec<BalancerGuard> {
    of_services(services_of(stream, installed, workload).iter())
}

pub fn services_of(stream: &Stream, installed: &Installations, workload: &Object) -> Vec<Object> {
    let labels = &WorkloadSummary::of(workload).pod_labels;
    let is_in_front = |service: &&Object| {
        service.namespace() == workload.namespace() && stream.are_related(service, workload) && {
            let view = Service::of(service);
            view.selects_pods() && labels.satisfy(view.selector().value())
        }
    };
    installed.services(stream).iter().filter(is_in_front).cloned().collect()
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

/// Those that a Gateway asks for on the Service that is made for it.
pub fn of_gateway(gateway: &Object) -> Vec<BalancerGuard> {
    annotated(gateway, Gateway::of(gateway).service_annotations())
}

/// AWS's controller makes an internal balancer, unless the Ingress asks for another.
pub fn of_alb(served: &ServedIngress) -> Vec<BalancerGuard> {
    let guard = || BalancerGuard::new(&served.ingress, served.annotation_path("scheme"), "the scheme internal");
    Vec::from_iter((served.annotation("scheme") != Some("internet-facing")).then(guard))
}

pub fn of_services<'a>(services: impl Iterator<Item = &'a Object>) -> Vec<BalancerGuard> {
    let mut guards = Vec::new();
    let (mut is_exposed, mut inner) = (false, None);
    for service in services {
        let view = Service::of(service);
        if matches!(view.service_type().text(), "" | "ClusterIP") && view.external_ips().list().is_empty() {
            inner = inner.or(view.ports().any(|port| *port.port().value() == 80).then_some(service));
            continue;
        }
        is_exposed = true;
        guards.extend(restrictions(service, view.source_ranges(), view.annotations()));
    }
    if let Some(service) = inner.filter(|_| !is_exposed) {
        guards.push(BalancerGuard::new(
            service,
            Service::of(service).service_type().path(),
            "type ClusterIP",
        ));
    }
    guards
}

pub fn of_release(release: &ChartRelease) -> Vec<BalancerGuard> {
    let values = release.values();
    let of_service = |key| values.of_controller(&["service", key]);
    let mut found = restrictions(
        &release.object,
        of_service("loadBalancerSourceRanges"),
        values.map(&["service", "annotations"]),
    );
    if of_service("type").text() == "ClusterIP" && of_service("externalIPs").list().is_empty() {
        found.push(BalancerGuard::new(
            &release.object,
            of_service("type").path(),
            "type ClusterIP",
        ));
    }
    // The chart can make a second, internal Service, and leave the first out.
    let is_external_off = *values.of_controller(&["service", "external", "enabled"]).value() == false;
    if is_external_off && release.is_on(&["service", "internal", "enabled"]) {
        found.push(BalancerGuard::new(
            &release.object,
            of_service("internal").path(),
            "only an internal balancer",
        ));
    }
    found
        .iter_mut()
        .for_each(|guard| guard.field = release.field_of(&guard.field));
    found
}

fn restrictions(object: &Object, source_ranges: Field, annotations: StringMap) -> Vec<BalancerGuard> {
    let mut found = Vec::new();
    let ranges: Vec<&str> = source_ranges.texts().collect();
    if !ranges.is_empty() && !ranges.contains(&"0.0.0.0/0") {
        let text = format!("loadBalancerSourceRanges {}", listed_up_to(4, ranges.iter()));
        found.push(BalancerGuard {
            annotation: Some((SOURCE_RANGES.to_owned(), ranges.join(","))),
            ..BalancerGuard::new(object, source_ranges.path(), &text)
        });
    }
    found.extend(annotated(object, annotations));
    found
}

fn annotated(object: &Object, annotations: StringMap) -> Vec<BalancerGuard> {
    let mut found = Vec::new();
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
            let guard = BalancerGuard::new(object, annotations.path().key(key), &format!("{key}={value}"));
            found.push(BalancerGuard {
                annotation: Some((key.to_owned(), value)),
                ..guard
            });
        }
    }
    found
}
