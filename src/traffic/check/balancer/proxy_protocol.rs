//! A balancer that sends a PROXY header to a controller that does not expect one.
//! The reverse proves nothing, as people also set balancers up by hand.

use serde_json::Value;

use crate::controllers::controller::{self, Controller};
use crate::k8s::view::{ConfigMap, Service, ServicePort};
use crate::model::{Fields, Finding, Object, code, is_placeholder};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

const AWS_TYPE: &str = "service.beta.kubernetes.io/aws-load-balancer-type";

pub fn check(graph: &Graph, service: &Object) -> Option<Finding> {
    let view = Service::of(service);
    // Other ports lead to TCP services, which have settings of their own.
    let is_web = |port: ServicePort| {
        matches!(port.port().value().as_i64(), Some(80 | 443)) || matches!(port.target_port().text(), "http" | "https")
    };
    // The NLBs that Kubernetes' own AWS provider makes ignore the annotation.
    let is_ignored = view.annotations().get(AWS_TYPE).text() == "nlb" && view.load_balancer_class().is_null();
    if !view.is_load_balancer() || !view.ports().any(is_web) || is_ignored {
        return None;
    }
    let (key, _) = view
        .annotations()
        .entries()
        .find(|(key, value)| turns_it_on(key, value))?;
    let selection = graph.behind(service);
    let mut controllers = selection.workloads.iter().filter_map(Controller::of);
    let (controller, help) =
        controllers.find_map(|controller| mend(graph, &controller).map(|mend| (controller, mend)))?;
    let message = format!(
        "its balancer sends a PROXY header, which {} does not expect, so HTTP requests get 400 and TLS handshakes fail",
        controller.workload
    );
    let finding = service.finding(
        code::TRAFFIC_PROXY_PROTOCOL,
        view.annotations().path().key(key),
        message,
    );
    Some(finding.help(format!("{help}, or turn it off in this annotation")))
}

fn turns_it_on(key: &str, value: &Value) -> bool {
    let known = &facts().proxy_protocol;
    if let Some(setting) = known.in_lists.get(key) {
        return value.text().split(',').any(|item| item.trim() == setting);
    }
    let is_on = || !value.is_null() && !is_off(&value.printed()) && !is_placeholder(value.text());
    known.annotations.iter().any(|annotation| annotation == key) && is_on()
}

fn is_off(value: &str) -> bool {
    facts()
        .proxy_protocol
        .off
        .iter()
        .any(|off| off.eq_ignore_ascii_case(value.trim()))
}

/// How to make the controller expect the header. None if it does, or if the input does not show it.
fn mend(graph: &Graph, controller: &Controller) -> Option<String> {
    if controller.is(controller::TRAEFIK) {
        let mut of_entry_points = controller
            .flags
            .0
            .iter()
            .filter(|flag| flag.name.starts_with("entrypoints."))
            .peekable();
        let is_deaf =
            of_entry_points.peek().is_some() && !of_entry_points.any(|flag| flag.name.contains(".proxyprotocol"));
        return is_deaf
            .then(|| "give each entry point `--entryPoints.NAME.proxyProtocol.trustedIPs=BALANCER_CIDR`".to_owned());
    }
    let setting = facts().proxy_protocol.settings.get(&controller.product.name)?;
    let line = format!("`{}: {}`", setting.key, setting.value);
    if controller.flags.get("configmap").is_none() {
        return Some(format!("give the controller a --configmap with {line}"));
    }
    let config = controller.config_map(graph.stream)?.found()?;
    let value = &ConfigMap::of(&config).data().value()[&setting.key];
    (value.is_null() || is_off(&value.printed())).then(|| format!("put {line} in {config}"))
}
