//! From an Ingress to the Services that it names.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::k8s::controller::{self, Controller};
use crate::k8s::view::{BackendPort, Ingress, Service, ServicePort};
use crate::k8s::{kinds, names, nginx, service};
use crate::model::{
    Fields, Finding, Lookup, NearMisses, OBJECTS_PER_TASK, Object, Problem, Severity, Stream, code, listed,
};

/// AWS's controller takes such a backend from an annotation, not from a Service.
const ACTION: &str = "use-annotation";

pub fn check(stream: &Stream, ingresses: &[Object], services: &[Object], controllers: &[Controller]) -> Vec<Finding> {
    let unused = LazyLock::new(|| unused_services(ingresses, services));
    let check_one = |ingress: &Object| {
        let mut findings = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let is_its_nginx =
            |controller: &Controller| controller.is(controller::NGINX) && nginx::may_serve(stream, controller, ingress);
        let has_nginx = || controllers.iter().any(is_its_nginx);
        for backend in Ingress::of(ingress).backends().map(|backend| backend.service()) {
            let name = backend.name().text();
            if name.is_empty() || backend.port().name().text() == ACTION || !seen.insert(backend.value()) {
                continue;
            }
            match stream.find_near(ingress, kinds::SERVICE, name) {
                Lookup::Found(service) => {
                    let problem = missing_port(backend.port(), &service, has_nginx);
                    findings.extend(problem.map(|problem| problem.into_finding(code::TRAFFIC_BACKEND_PORT, ingress)));
                }
                Lookup::Ambiguous => {}
                Lookup::Missing => {
                    let Some(similar) = unused.get(ingress.namespace()).and_then(|names| names.find(name)) else {
                        continue;
                    };
                    let message =
                        format!("it routes to the Service {name}, which is not in the input, while {similar} is");
                    let finding = ingress.finding(code::TRAFFIC_BACKEND_SERVICE, backend.name(), message);
                    findings.push(finding.help(format!("did you mean `{similar}`?")));
                }
            }
        }
        findings
    };
    ingresses.par_iter().with_max_len(OBJECTS_PER_TASK).flat_map_iter(check_one).collect()
}

/// For each namespace, the Services that no Ingress names. One that is in use is less likely the one that was meant.
fn unused_services<'a>(ingresses: &[Object], services: &'a [Object]) -> HashMap<&'a str, NearMisses> {
    let mut named = HashSet::new();
    for ingress in ingresses {
        let backends = Ingress::of(ingress).backends();
        named.extend(backends.map(|backend| (ingress.namespace(), backend.service().name().text())));
    }
    let mut unused = HashMap::<&str, NearMisses>::new();
    for service in services.iter().filter(|service| !named.contains(&(service.namespace(), service.name()))) {
        unused.entry(service.namespace()).or_default().insert(service.name());
    }
    unused
}

fn missing_port(port: BackendPort, service: &Object, has_nginx: impl Fn() -> bool) -> Option<Problem> {
    let is_by_name = !port.name().text().is_empty();
    let wanted = if is_by_name { port.name() } else { port.number() };
    let is_it = |own: &service::Port| match own.number {
        _ if is_by_name => *own.name == *wanted.text(),
        number => number.is_some() && number == wanted.value().as_i64(),
    };
    if service::Summary::of(service).ports.iter().any(is_it) {
        return None;
    }

    let view = Service::of(service);
    let may_be_it = |own: ServicePort| {
        let offered = if is_by_name { own.name() } else { own.port() };
        offered.value() == wanted.value() || names::is_placeholder(offered.text())
    };
    let is_unknowable = wanted.is_null() || names::is_placeholder(wanted.text()) || view.is_external_name();
    if is_unknowable || view.ports().next().is_none() || view.ports().any(may_be_it) {
        return None;
    }

    let spelled = wanted.value().printed();
    let problem =
        |outcome: &str| Problem::new(format!("it routes to port {spelled}, which {service} lacks{outcome}")).at(wanted);
    let Some(own) = view.ports().find(|own| own.target_port().value().printed() == spelled) else {
        let help = format!("use one of its ports: {}", listed(view.ports().take(8).map(|own| own.port().value())));
        return Some(problem(", so those requests fail").help(help));
    };
    // ingress-nginx also matches a backend's port against each targetPort.
    let problem = if has_nginx() {
        problem("; ingress-nginx takes a targetPort too, but other controllers do not").with_severity(Severity::Note)
    } else {
        problem(", so only ingress-nginx, which also takes a targetPort, can serve these requests")
    };
    Some(problem.help(format!("{spelled} is the pods' port; use the Service's, {}", own.port().value())))
}
