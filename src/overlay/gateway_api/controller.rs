//! What the old controller does besides serving its Ingresses, and no route carries.

use super::emit::Emitter;
use super::host_plan::{HostPlan, PlannedTls};
use super::remarks::Remarks;
use super::select::ClassGroup;
use crate::controllers::nginx::annotations;
use crate::controllers::nginx::settings::NginxSettings;
use crate::model::{Finding, Problem, code};
use crate::routing::kind;
use crate::routing::read::ingress::is_left_to_the_gateway;
use crate::wording::listed_up_to;

/// They hold for every host.
pub fn add_remarks(group: &ClassGroup, emitter: &dyn Emitter, remarks: &mut Remarks) {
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
        let help = match emitter.profile().has_own_service && guard.annotation.is_some() {
            true => {
                "a Gateway that lbfix adds asks for the same in `infrastructure.annotations`; check that its Service holds to that before you apply the routes"
            }
            false => "give the Gateway's Service the same before you apply the routes",
        };
        remarks.differ(
            kind::BALANCER,
            &guard.object,
            Problem::new(message).at(&guard.field).help(help),
        );
    }
    name_lost_settings(&group.settings, emitter, remarks);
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
    for config in &group.settings.ports.unseen {
        let message = format!("nothing is carried for the ports that the controller's ConfigMap {config} forwards");
        lost(
            message,
            "add it to the input, or give each a LoadBalancer Service before the controller goes",
        );
    }
}

fn name_lost_settings(settings: &NginxSettings, emitter: &dyn Emitter, remarks: &mut Remarks) {
    let Some((holder, data)) = &settings.holder else { return };
    let lost = settings
        .values
        .iter()
        .filter(|(key, value)| is_left_to_the_gateway(key, value) && !emitter.carries_setting(key));
    let (front_end, tuning): (Vec<&String>, Vec<&String>) = lost
        .map(|(key, _)| key)
        .partition(|key| annotations::facts().front_end.contains(*key));
    let mut name = |keys: &[&String], consequence: &str, help: &str| {
        let Some(first) = keys.first() else { return };
        let message = format!(
            "nothing is carried for {}, {consequence}",
            listed_up_to(12, keys.iter())
        );
        remarks.differ(
            kind::NOT_CARRIED,
            holder,
            Problem::new(message).at(data.key(first)).help(help),
        );
    };
    name(
        &front_end,
        "so behind a balancer the client's address and scheme are lost, and redirects to HTTPS may loop",
        "set the implementation to trust the balancer before the cut-over",
    );
    name(
        &tuning,
        "so the implementation's defaults apply",
        "if a value matters, set it there",
    );
    if settings.switch("use-proxy-protocol") == Some(true) && emitter.carries_setting("use-proxy-protocol") {
        let problem = Problem::new(
            "the Gateway takes only connections that start with the PROXY protocol, as the controller did",
        );
        let help =
            "have the balancer of the Gateway's Service send it, with the annotation that the controller's Service has";
        remarks.differ(
            kind::CLIENT_ADDRESS,
            holder,
            problem.at(data.key("use-proxy-protocol")).help(help),
        );
    }
}

/// The defaults that no manifest states, for these hosts, which move.
pub fn defaults(group: &ClassGroup, emitter: &dyn Emitter, hosts: &[&HostPlan]) -> Vec<Finding> {
    let note = |message: &str, help: &str| Finding::new(code::ROUTE_DEFAULTS, message).help(help);
    if !group.is_nginx() {
        let message = "nothing is carried for the old controller's own settings, such as timeouts, health checks or a redirect to HTTPS";
        return vec![note(message, "compare them with the implementation's")];
    }
    let lost = [
        ("1 MiB for a body", "proxy-body-size"),
        ("60 s of silence", "proxy-read-timeout"),
        ("how `//` and `%2F` in a path are read", ""),
        ("headers such as X-Real-IP and X-Request-ID", ""),
        ("dropping headers with an underscore", "enable-underscores-in-headers"),
    ];
    let lost: Vec<&str> = lost
        .into_iter()
        .filter(|(_, key)| !emitter.carries_setting(key))
        .map(|(text, _)| text)
        .collect();
    let (last, others) = lost.split_last().unwrap_or((&"", &[]));
    let message = format!(
        "the implementation's defaults take the place of nginx's: {}, and {last}",
        others.join(", ")
    );
    let mut notes = vec![note(&message, "set those that matter in the implementation")];
    let has_https = hosts
        .iter()
        .flat_map(|host| &host.names)
        .any(|name| matches!(name.tls, PlannedTls::Terminate(_)));
    if has_https && group.settings.hsts().is_some() && !emitter.carries_setting("hsts") {
        notes.push(note(
            "ingress-nginx added Strict-Transport-Security to answers over HTTPS, and the routes do not",
            "set it in the implementation, or with a ResponseHeaderModifier filter",
        ));
    }
    notes
}
