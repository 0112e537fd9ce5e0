//! What the old controller does besides serving its Ingresses, and no route carries.

use super::host_plan::{HostPlan, PlannedTls};
use super::remarks::Remarks;
use super::select::ClassGroup;
use crate::model::{Finding, Problem, code};
use crate::routing::kind;

/// They hold for every host.
pub fn add_remarks(group: &ClassGroup, remarks: &mut Remarks) {
    if let Some(ingress) = group.served_otherwise {
        let message = format!(
            "its class has several controllers, and that of this Ingress has other settings than that of {}",
            group.first
        );
        let problem = Problem::new(message)
            .at("spec")
            .help("run lbfix on the manifests of one controller");
        remarks.block("several controllers", ingress, problem);
    }
    for guard in &group.settings.balancer_guards {
        let message = format!(
            "the controller's Service keeps clients out with {}, and the Gateway gets an address of its own",
            guard.text
        );
        let problem = Problem::new(message)
            .at(&guard.field)
            .help("give the Gateway's Service the same before you apply the routes");
        remarks.differ(kind::BALANCER, &guard.object, problem);
    }
    let mut lost = |message: String, help: &str| {
        remarks.differ(
            kind::NOT_CARRIED,
            group.first,
            Problem::new(message).at("spec").help(help),
        )
    };
    if let Some(service) = group.settings.flag("default-backend-service") {
        let message =
            format!("the controller sends requests that no rule takes to {service}, and a Gateway answers 404");
        lost(message, "if that Service does more, give it a route");
    }
    for config in ["tcp-services-configmap", "udp-services-configmap"]
        .into_iter()
        .filter_map(|flag| group.settings.flag(flag))
    {
        let message = format!("nothing is carried for the ports that the controller's ConfigMap {config} forwards");
        lost(message, "give each a LoadBalancer Service before the controller goes");
    }
}

/// The defaults that no manifest states, for these hosts, which move.
pub fn defaults(group: &ClassGroup, hosts: &[&HostPlan]) -> Vec<Finding> {
    let note = |message: &str, help: &str| Finding::new(code::ROUTE_DEFAULTS, message).help(help);
    if !group.is_nginx() {
        let message = "nothing is carried for the old controller's own settings, such as timeouts, health checks or a redirect to HTTPS";
        return vec![note(message, "compare them with the implementation's")];
    }
    let mut notes = vec![note(
        "the implementation's defaults take the place of nginx's: 1 MiB for a body, 60 s of silence, how `//` and `%2F` in a path \
         are read, headers such as X-Real-IP and X-Request-ID, and dropping headers with an underscore",
        "set those that matter in the implementation",
    )];
    let has_https = hosts
        .iter()
        .flat_map(|host| &host.names)
        .any(|name| matches!(name.tls, PlannedTls::Terminate(_)));
    if has_https && group.settings.switch("hsts").unwrap_or(true) {
        notes.push(note(
            "ingress-nginx added Strict-Transport-Security to answers over HTTPS, and the routes do not",
            "set it in the implementation, or with a ResponseHeaderModifier filter",
        ));
    }
    notes
}
