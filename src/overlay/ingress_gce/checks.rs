//! What would keep a readied controller from starting, or from seeing its Ingresses and Nodes.

use crate::controllers::controller::Controller;
use crate::engine::Stream;
use crate::k8s::view::{CLASS_ANNOTATION, Ingress, IngressClass, Service};
use crate::k8s::{ingress, kinds};
use crate::model::{Fields, Finding, Object, Problem, Severity, code};
use crate::wording::listed_up_to;

/// Upstream's samples mark what to fill in as `[ZONE]` or `<ZONE>`.
pub fn has_placeholder(value: &str) -> bool {
    let mut openings = value.split(['[', '<']).skip(1);
    openings.any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()) && rest.contains([']', '>']))
}

/// Upstream's examples leave the image blank.
pub fn unfilled(controller: &Controller) -> Vec<Finding> {
    let finding = |field, message: &str| controller.workload.finding(code::GCE_CONF_INCOMPLETE, field, message);
    let container = controller.container();
    let mut findings = Vec::new();
    let image = container.image();
    if image.text().is_empty() || has_placeholder(image.text()) {
        let message = "its image is not filled in, so the controller cannot start";
        findings.push(finding(image, message).help("run with `--set ingress-gce.image=...`"));
    }
    for flag in &controller.flags.0 {
        let Some(value) = flag.value.as_deref().filter(|value| has_placeholder(value)) else {
            continue;
        };
        let list = flag
            .position
            .as_ref()
            .map_or(container.command(), |position| position.list.of(container));
        let message = format!("--{} is still the placeholder {value}", flag.name);
        findings.push(finding(list, &message).help("fill it in by hand"));
    }
    findings
}

/// The controller exits without this Service and port.
pub fn default_backend(stream: &Stream, controller: &Controller) -> Option<Finding> {
    let reference = controller
        .flags
        .value("default-backend-service")
        .unwrap_or("kube-system/default-http-backend");
    let port = controller.flags.value("default-backend-service-port").unwrap_or("http");
    let (namespace, name) = reference.split_once('/')?;
    let Some(service) = stream
        .find(&controller.workload, kinds::SERVICE, namespace, name)
        .found()
    else {
        let message =
            format!("it exits without its default backend, the Service {reference}, which is not in the input");
        let help = format!("make sure that the cluster has it, as a NodePort with a port named {port}");
        return Some(
            controller
                .workload
                .finding(code::GCE_DEFAULT_BACKEND, controller.container(), message)
                .help(help),
        );
    };
    let view = Service::of(&service);
    let problem = if !view.ports().any(|own| own.name().as_str() == Some(port)) {
        Problem::new(format!(
            "ingress-gce exits, as its default backend has no port named {port}"
        ))
        .at(view.port_list())
        .help("name the port so, or set --default-backend-service-port")
    } else if !ingress::is_reachable_from_gce(view) {
        Problem::new("ingress-gce needs a NodePort or LoadBalancer default backend, or else NEGs")
            .at(view.service_type())
            .help("make it `type: NodePort`")
    } else {
        return None;
    };
    Some(
        problem
            .with_severity(Severity::Warning)
            .into_finding(code::GCE_DEFAULT_BACKEND, &service),
    )
}

/// The API server writes a default class into each new Ingress without one, and ingress-gce then skips it.
pub fn default_classes(stream: &Stream) -> Vec<Finding> {
    let mut classless = stream.of_kinds(&[kinds::INGRESS]);
    classless.retain(|ingress| Ingress::of(ingress).class().is_none());
    let examples = if classless.is_empty() {
        String::new()
    } else {
        format!(", such as {}", first_few(&classless))
    };
    let message = format!(
        "as the default IngressClass it hides from ingress-gce every new Ingress without a class annotation{examples}"
    );
    let help = format!("annotate those with `{CLASS_ANNOTATION}: gce`, or make this class not the default");
    let finding = |class: &Object| {
        class
            .finding(code::GCE_DEFAULT_CLASS, "metadata.annotations", &message)
            .help(&help)
    };
    let classes = stream.of_kinds(&[kinds::INGRESS_CLASS]);
    classes
        .iter()
        .filter(|class| IngressClass::of(class).is_default())
        .map(finding)
        .collect()
}

/// `nodes` are those that should take traffic.
pub fn zoneless(controller: &Controller, nodes: &[Object]) -> Option<Finding> {
    let since = controller
        .product
        .zone_from_provider_id_since
        .filter(|since| controller.version >= Some(*since))?;
    let mut lacking = nodes.to_vec();
    lacking.retain(|node| !node["spec"]["providerID"].text().starts_with("gce://"));
    let message = format!(
        "from {} on, ingress-gce takes a Node's zone from spec.providerID and not from its label, \
         and finds none for {}",
        since.line(),
        first_few(&lacking)
    );
    let help = "start the kubelet with --provider-id=gce://PROJECT/ZONE/NAME, or list the Node under externalNodes";
    Some(
        lacking
            .first()?
            .finding(code::GCE_NODES, "spec.providerID", message)
            .help(help),
    )
}

fn first_few(objects: &[Object]) -> String {
    listed_up_to(3, objects.iter())
}
