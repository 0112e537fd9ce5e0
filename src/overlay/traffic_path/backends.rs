//! From an Ingress to the Services that it names.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::k8s::controller::{self, Controller};
use crate::k8s::{ingress, kinds, names, nginx};
use crate::model::{Fields, Finding, Lookup, NearMisses, Object, Path, Severity, Stream, code, listed};

/// AWS's controller takes such a backend from an annotation, not from a Service.
const ACTION: &str = "use-annotation";

pub fn check(stream: &Stream, ingresses: &[Object], services: &[Object], controllers: &[Controller]) -> Vec<Finding> {
    let unused = LazyCell::new(|| unused_services(ingresses, services));
    let mut findings = Vec::new();
    for ingress in ingresses {
        let mut seen = HashSet::new();
        let is_nginx =
            |one: &Controller| one.product.name == controller::NGINX && nginx::may_serve(stream, one, ingress);
        let has_nginx = || controllers.iter().any(is_nginx);
        for (at, backend) in ingress::backends(ingress.value()) {
            let (name, port) = (backend["service"]["name"].text(), &backend["service"]["port"]);
            if name.is_empty() || port["name"] == ACTION || !seen.insert(&backend["service"]) {
                continue;
            }
            findings.extend(match stream.find_near(ingress, kinds::SERVICE, name) {
                Lookup::Found(service) => missing_port(ingress, &at, &service, port, has_nginx),
                Lookup::Ambiguous => None,
                Lookup::Missing => unused.get(ingress.namespace()).and_then(|names| names.find(name)).map(|similar| {
                    let message =
                        format!("it routes to the Service {name}, which is not in the input, while {similar} is");
                    ingress
                        .finding(code::TRAFFIC_BACKEND_SERVICE, at.at("service.name"), message)
                        .help(format!("did you mean `{similar}`?"))
                }),
            });
        }
    }
    findings
}

/// For each namespace, the Services that no Ingress names. One that is in use is less likely the one that was meant.
fn unused_services<'a>(ingresses: &[Object], services: &'a [Object]) -> HashMap<&'a str, NearMisses> {
    let named = ingresses.iter().flat_map(|i| {
        ingress::backends(i.value()).map(|(_, backend)| (i.namespace(), backend["service"]["name"].text()))
    });
    let named: HashSet<(&str, &str)> = named.collect();
    let mut unused = HashMap::<&str, NearMisses>::new();
    for service in services.iter().filter(|service| !named.contains(&(service.namespace(), service.name()))) {
        unused.entry(service.namespace()).or_default().insert(service.name());
    }
    unused
}

fn missing_port(
    ingress: &Object,
    at: &Path,
    service: &Object,
    port: &Value,
    has_nginx: impl Fn() -> bool,
) -> Option<Finding> {
    let (field, key) = if port["name"].text().is_empty() { ("number", "port") } else { ("name", "name") };
    let (wanted, ports) = (&port[field], service["spec"]["ports"].items());
    let is_open = |own: &Value| own[key] == *wanted || names::is_placeholder(own[key].text());
    let is_unknowable =
        wanted.is_null() || names::is_placeholder(wanted.text()) || service["spec"]["type"] == "ExternalName";
    if is_unknowable || ports.is_empty() || ports.iter().any(is_open) {
        return None;
    }
    let finding = |outcome: &str| {
        let message = format!("it routes to port {}, which {service} lacks{outcome}", wanted.printed());
        ingress.finding(code::TRAFFIC_BACKEND_PORT, at.at("service.port").at(field), message)
    };
    let Some(own) = ports.iter().find(|own| own["targetPort"].printed() == wanted.printed()) else {
        let help = format!("use one of its ports: {}", listed(ports.iter().take(8).map(|own| &own["port"])));
        return Some(finding(", so those requests fail").help(help));
    };
    // ingress-nginx also matches a backend's port against each targetPort.
    let finding = match has_nginx() {
        true => finding("; ingress-nginx takes a targetPort too, but other controllers do not")
            .with_severity(Severity::Note),
        false => finding(", so only ingress-nginx, which also takes a targetPort, can serve these requests"),
    };
    Some(finding.help(format!("{} is the pods' port; use the Service's, {}", wanted.printed(), own["port"])))
}
