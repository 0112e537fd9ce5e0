//! From a backend, through its Service, to the containers.

use serde_json::Value;

use super::walk::{End, Fate, Followed, Walk};
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::view::{Container, Service, ServicePort, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Object, is_placeholder};
use crate::traffic::check;
use crate::traffic::graph::{Referent, service_target};
use crate::wording::listed_up_to;

const HOP: &str = "service";
/// Further workloads behind one Service are only counted.
const MOST_WORKLOADS: usize = 8;

pub struct TracedBackend<'a> {
    pub target: Referent<'a>,
    /// A name or a number. Null for the Service's only port, or else the listener's.
    pub port: &'a Value,
    /// None if it is the request's.
    pub listener_port: Option<i64>,
    /// Whether the proxy takes a `targetPort` for the port too.
    pub takes_target_port: bool,
    /// The labels that its pods must have besides, as for a subset of Istio.
    pub labels: &'a Value,
}

impl<'a> TracedBackend<'a> {
    pub fn new(target: Referent<'a>, port: &'a Value) -> Self {
        Self {
            target,
            port,
            listener_port: None,
            takes_target_port: false,
            labels: &Value::Null,
        }
    }
}

pub fn follow(walk: &mut Walk, backend: &TracedBackend) -> Followed {
    let service = find(walk, backend)?;
    let view = Service::of(&service);
    if !view.is_external_name() {
        return to_pods(walk, &service, backend);
    }
    let name = view.external_name().text();
    walk.hop(HOP, &service, view.external_name(), format!("an alias of {name}"));
    let target =
        service_target(&service, name.trim_end_matches('.')).filter(|target| !target.stated_namespace.is_empty());
    match target
        .and_then(|target| walk.find(target))
        .filter(|next| !Service::of(next).is_external_name())
    {
        Some(next) => to_pods(walk, &next, backend),
        None => Err(End::leaves(format!("for {name}"))),
    }
}

fn find(walk: &mut Walk, backend: &TracedBackend) -> Result<Object, End> {
    let target = backend.target;
    walk.find(target).ok_or_else(|| {
        let namespace = walk
            .graph
            .namespace_in(target)
            .map(|namespace| format!("{namespace}/"))
            .unwrap_or_default();
        let port = if backend.port.is_null() {
            String::new()
        } else {
            format!(", port {}", backend.port.printed())
        };
        let lack = match walk.graph.find(target) {
            Lookup::Ambiguous => "which the input has more than once",
            _ => "which is not in the input",
        };
        End::leaves(format!("for Service {namespace}{}{port}, {lack}", target.name))
    })
}

fn to_pods(walk: &mut Walk, service: &Object, backend: &TracedBackend) -> Followed {
    let graph = walk.graph;
    let view = Service::of(service);
    let Some(index) = port_index(view, backend, backend.listener_port.unwrap_or(walk.request.port())) else {
        walk.hop(HOP, service, view.port_list(), "no such port");
        let ports: Vec<String> = view.ports().map(|port| port.port().value().printed()).collect();
        let is_unknown = [backend.port.printed()]
            .iter()
            .chain(&ports)
            .any(|port| is_placeholder(port));
        return Err(match is_unknown {
            true => End::leaves("at a port that is filled in later"),
            false => End::stops("at the service: the backend names none of its ports, so the request gets 503")
                .help(format!("name one of them: {}", listed_up_to(8, ports.iter()))),
        });
    };
    let port = view.port(index);
    let name = port
        .name()
        .as_str()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    walk.hop(
        HOP,
        service,
        port,
        format!("port {}{name}", port.port().value().printed()),
    );
    let selection = graph.behind(service);
    walk.judge(check::service::service(graph, service, &selection))?;
    if !view.selects_pods() {
        if let Some(endpoints) = graph
            .stream
            .find_near(service, kinds::ENDPOINTS, service.name())
            .found()
        {
            walk.hop("endpoints", &endpoints, "subsets", "written by hand");
        }
        return Err(End::leaves("for the addresses of a Service with no selector"));
    }

    let is_in_subset = |workload: &&Object| WorkloadSummary::of(workload).pod_labels.satisfy(backend.labels);
    let workloads: Vec<&Object> = selection.workloads.iter().filter(is_in_subset).collect();
    if workloads.is_empty() {
        let labels = view.selector().value().fields().chain(backend.labels.fields());
        let labels: Vec<String> = labels
            .map(|(key, value)| format!("{key}={}", value.printed()))
            .collect();
        return Err(End::leaves(format!(
            "for pods with {}, which no workload in the input has",
            labels.join(",")
        )));
    }
    for workload in workloads.iter().take(MOST_WORKLOADS) {
        to_container(walk, workload, port);
        walk.judge(check::service::workload(graph, workload))?;
    }
    if workloads.len() > MOST_WORKLOADS {
        walk.remark(format!(
            "{} more workloads are behind it",
            workloads.len() - MOST_WORKLOADS
        ));
    }
    walk.judge(check::service::port(graph, service, index, &selection))?;
    Err(End::new(Fate::Arrives, "at the pods, as far as the input shows"))
}

fn port_index(service: Service, backend: &TracedBackend, listener_port: i64) -> Option<usize> {
    // A name or a number may be there once for each protocol.
    let position =
        |is_it: &dyn Fn(ServicePort) -> bool| service.ports().position(|port| port.protocol() == "TCP" && is_it(port));
    let wanted = backend.port;
    if wanted.is_null() {
        return position(&|port| service.port_list().list().len() == 1 || *port.port().value() == listener_port);
    }
    position(&|port| port.port().value() == wanted || port.name().value() == wanted)
        .or_else(|| position(&|port| backend.takes_target_port && port.target_port().value() == wanted))
}

fn to_container(walk: &mut Walk, workload: &Object, port: ServicePort) {
    let view = Workload::of(workload);
    let number = port
        .target_number()
        .or_else(|| view.port_named(port.target_port().text()));
    let declaring = |container: Container<'_>| {
        let own = container
            .ports()
            .find(|own| number.is_some() && own.number().value().as_i64() == number)?;
        Some((
            own.path(),
            format!("container {}, port {}", container.name().text(), own.number().value()),
        ))
    };
    let (field, text) = view.pod().all_containers().find_map(declaring).unwrap_or_else(|| {
        let target = number.map_or_else(|| port.target_port().value().printed(), |number| number.to_string());
        (
            view.pod().container(0).path(),
            format!("port {target}, which no container declares"),
        )
    });
    walk.hop("workload", workload, field, text);
    if *view.replicas().value() == 0 {
        walk.remark("it has 0 replicas, so unless something scales it up, requests get 503");
    }
}
