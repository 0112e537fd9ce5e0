//! Annotations of one nginx controller on an Ingress that the other serves. Both call their class `nginx`.

use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::NGINX_PREFIX;
use crate::controllers::vendor::Vendor;
use crate::k8s::workload::catalog;
use crate::model::{Finding, Severity, code};
use crate::wording::listed_up_to;

/// ingress-nginx passes WebSockets on unasked.
const NEEDLESS: &str = "nginx.org/websocket-services";

pub fn check(entry: &ServedIngress) -> Option<Finding> {
    if !entry.is_certain {
        return None;
    }
    let of_nginx: fn(&str) -> bool = |key| key.starts_with(NGINX_PREFIX);
    let of_f5: fn(&str) -> bool = |key| catalog::f5().reads(key) && key != NEEDLESS;
    let (is_own, is_foreign, server, other, own_prefix) = match entry.vendor {
        Vendor::F5 => (of_f5, of_nginx, "F5's NGINX controller", "ingress-nginx", "nginx.org"),
        Vendor::Nginx => (of_nginx, of_f5, "ingress-nginx", "F5's NGINX controller", NGINX_PREFIX),
        _ => return None,
    };
    let annotations = entry.view().annotations();
    let foreign: Vec<&str> = annotations.keys().filter(|key| is_foreign(key)).collect();
    let at = annotations.path().key(foreign.first()?);
    let message = format!(
        "{server} serves it, and ignores what is meant for {other}: {}; requests pass without that, and may get 404 or 502",
        listed_up_to(3, foreign.iter())
    );
    // With both sets, it is probably written for either controller.
    let severity = if annotations.keys().any(is_own) {
        Severity::Note
    } else {
        Severity::Warning
    };
    let help = format!("use the annotations under {own_prefix}/, or give it a class of {other}");
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_OTHER_NGINX, at, message)
            .help(help)
            .with_severity(severity),
    )
}
