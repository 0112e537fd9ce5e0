//! A `targetPort` number that the pods show no sign of. A port need not be declared, so this takes much evidence.

use serde_json::Value;

use crate::k8s::view::{ConfigMap, Container, Field, Service, Workload};
use crate::k8s::workload::pods::SelectedPods;
use crate::k8s::{kinds, service};
use crate::model::{Fields, Finding, Object, Severity, code};
use crate::traffic::graph::Graph;
use crate::wording::listed_up_to;

/// A Service in front of more workloads than this is no copy of one of them.
const MOST_WORKLOADS: usize = 8;

pub fn check(graph: &Graph, service: &Object, index: usize, selection: &SelectedPods) -> Option<Finding> {
    let summary = service::ServiceSummary::of(service);
    let number = summary.ports[index].target_number?;
    let workloads = &selection.workloads;
    if selection.port_numbers.is_empty() || selection.may_gain_ports || workloads.len() > MOST_WORKLOADS {
        return None;
    }
    if summary.ports.iter().any(|port| selection.declares(port)) {
        return None;
    }
    // A headless Service often has a port only because it must, and a second Service is often for undeclared metrics.
    let is_aside = || {
        Service::of(service).cluster_ip().text() == "None"
            || workloads
                .iter()
                .any(|workload| graph.is_reached_on_a_declared_port(workload))
    };
    if !summary.is_exposed && is_aside() && !graph.is_routed_to(service) {
        return None;
    }
    let containers = || {
        workloads
            .iter()
            .flat_map(|workload| Workload::of(workload).containers())
    };
    let is_probed = |workload: &Object| {
        Workload::of(workload)
            .containers()
            .any(|one| one.probed_ports().next().is_some())
    };
    if !workloads.iter().all(is_probed)
        || workloads
            .iter()
            .any(|workload| mentions(graph, workload, &number.to_string()))
    {
        return None;
    }

    let mut declared: Vec<i64> = selection.port_numbers.iter().copied().collect();
    declared.sort_unstable();
    let message = format!(
        "it sends to port {number}, while {} declares only {}; unless it listens there too, connections are refused and requests get 502",
        workloads.first()?,
        listed_up_to(8, declared.iter())
    );
    let help = match declared[..] {
        [only] => format!("write `targetPort: {only}`, or declare port {number} if the pods do listen on it"),
        _ => format!("make one of those the targetPort, or declare port {number} if the pods do listen on it"),
    };
    // A container that declares nothing may be a proxy in front of the other.
    let is_all_seen = containers().all(|one| one.ports().next().is_some())
        && workloads.iter().all(|workload| shows_its_environment(graph, workload));
    let severity = if is_all_seen { Severity::Warning } else { Severity::Note };
    let port = Service::of(service).port(index);
    let at = if port.target_port().is_null() {
        port.port()
    } else {
        port.target_port()
    };
    Some(
        service
            .finding(code::TRAFFIC_TARGET_PORT, at, message)
            .help(help)
            .with_severity(severity),
    )
}

/// A Secret, or a ConfigMap that the input lacks, may set the port.
fn shows_its_environment(graph: &Graph, workload: &Object) -> bool {
    let is_seen = |name: Field| {
        graph
            .stream
            .find_near(workload, kinds::CONFIG_MAP, name.text())
            .found()
            .is_some()
    };
    Workload::of(workload)
        .containers()
        .flat_map(Container::env_sources)
        .all(is_seen)
}

/// Whether the number stands in anything that could make the pods listen on it.
fn mentions(graph: &Graph, workload: &Object, number: &str) -> bool {
    let template = Workload::of(workload).template();
    let pod = template.spec();
    let has_it = |value: &Value| {
        value
            .printed()
            .split(|c: char| !c.is_ascii_digit())
            .any(|digits| digits == number)
    };
    let is_in = |container: Container| {
        let mut fields = [container.command(), container.args(), container.env_list()]
            .into_iter()
            .chain(container.probed_ports());
        fields.any(|field| has_it(field.value()))
    };
    let mounted = pod.volumes().map(|volume| volume.config_map_name());
    let mut config_maps =
        (mounted.chain(pod.all_containers().flat_map(Container::config_map_names))).filter_map(|name| {
            graph
                .stream
                .find_near(workload, kinds::CONFIG_MAP, name.as_str()?)
                .found()
        });
    pod.all_containers().any(is_in)
        || has_it(template.annotations().value())
        || config_maps.any(|config| ConfigMap::of(&config).data().entries().any(|(_, value)| has_it(value)))
}
