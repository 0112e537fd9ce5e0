//! `externalTrafficPolicy: Local`, under which a node without a pod drops the traffic.

use crate::controllers::istio;
use crate::k8s::kinds;
use crate::k8s::target::daemonset_flag;
use crate::k8s::view::Service;
use crate::model::{Fields, Finding, Object, Severity, code};
use crate::traffic::check::service::selector;
use crate::traffic::graph::Graph;
use crate::wording::Command;

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    let finding =
        |message: String| service.finding(code::TRAFFIC_LOCAL_POLICY, view.external_traffic_policy(), message);
    let is_internal = matches!(view.service_type().text(), "" | "ClusterIP") && view.external_ips().list().is_empty();
    if is_internal && !view.external_traffic_policy().text().is_empty() {
        let message = "the API server refuses externalTrafficPolicy on a ClusterIP Service without externalIPs";
        return Some(finding(message.to_owned()).help("make it a NodePort or LoadBalancer, or remove the policy"));
    }
    let selection = graph.behind(service);
    if !view.needs_a_pod_on_every_node() || selection.has_daemon_set || graph.is_reached_at_pods(service) {
        return None;
    }
    let Some(first) = selection.workloads.first() else {
        return without_pods(graph, service);
    };
    let message = format!(
        "with externalTrafficPolicy: Local, each node that runs no pod of {first} drops this traffic, so some connections time out"
    );
    let convert = format!("run with {}, or ", daemonset_flag(first.name()));
    let convert = if first.is(kinds::DEPLOYMENT) {
        convert.as_str()
    } else {
        ""
    };
    Some(finding(message).help(format!(
        "{convert}have the balancer skip such nodes, or use the Cluster policy"
    )))
}

/// For a Service whose pods are not in the input: the likely cause, and how to get further.
fn without_pods(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    if !view.selects_pods() || selector::check(graph, service).is_some() {
        return None;
    }
    let related = graph
        .istio_operators
        .iter()
        .filter(|operator| graph.stream.are_related(service, operator));
    let mut gateways = related.flat_map(|operator| istio::gateways(operator.value()));
    let flag = daemonset_flag(service.name());
    let help = match gateways.find(|gateway| gateway.name() == service.name()) {
        Some(gateway) if gateway.is_daemon_set() => return None,
        Some(_) => format!("run with {flag} to have the IstioOperator make it a DaemonSet"),
        None => {
            let export = Command::new("kubectl get deployment,daemonset,hpa")
                .option_if("-n", service.known_namespace())
                .option("-o", "yaml");
            let mut help = format!("add the workload behind it to the input, from your manifests or from {export}");
            let mut words = view.selector().entries().flat_map(|(key, value)| [key, value.text()]);
            if words.any(|word| word.starts_with("istio")) {
                help += &format!("; if istioctl installs it, add your IstioOperator instead and run with {flag}");
            }
            help
        }
    };
    let message = "with externalTrafficPolicy: Local, each node that runs none of its pods drops this traffic, \
                   and the input does not show a DaemonSet behind it";
    let finding = service.finding(code::TRAFFIC_LOCAL_POLICY, view.external_traffic_policy(), message);
    Some(finding.help(help).with_severity(Severity::Note))
}
