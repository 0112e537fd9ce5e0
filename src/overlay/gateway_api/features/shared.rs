//! The keys of the controller's ConfigMap, which hold for all its hosts.

use super::claims::comma_list;
use super::leftovers::{is_off, no_equivalent};
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Finding, Problem, code};
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::facts::{self, Effect};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::site::controller::Settings;
use crate::wording::listed_up_to;

/// Those that a feature reads, and `app-root`, which has no effect there.
const CLAIMED: [&str; 14] = [
    "add-headers",
    "app-root",
    "denylist-source-range",
    "force-ssl-redirect",
    "global-auth-url",
    "hide-headers",
    "http-redirect-code",
    "no-auth-locations",
    "no-tls-redirect-locations",
    "preserve-trailing-slash",
    "proxy-body-size",
    "proxy-set-headers",
    "ssl-redirect",
    "whitelist-source-range",
];
const ACME_CHALLENGE: &str = "/.well-known/acme-challenge";

/// The status of the redirects to HTTPS and to or from www.
pub fn redirect_status(settings: &Settings) -> u16 {
    let given = settings
        .values
        .get("http-redirect-code")
        .and_then(|text| text.parse().ok());
    given.filter(|status| matches!(status, 301 | 302 | 307)).unwrap_or(308)
}

/// Whether a list of locations has an Ingress's path. It is the path as written that counts, and not the request's.
pub fn exempts(settings: &Settings, list: &str, path: &str) -> bool {
    let starts = settings.values.get(list).map_or(ACME_CHALLENGE, String::as_str);
    comma_list(starts).any(|start| path.starts_with(start))
}

pub fn sends_hsts(settings: &Settings) -> bool {
    settings
        .values
        .get("hsts")
        .and_then(|text| parse_bool(text))
        .unwrap_or(true)
}

/// What blocks every host, and the findings to report once if any host moves.
pub fn judge(entry: &Options, settings: &Settings) -> (Remarks, Vec<Finding>) {
    let (mut remarks, mut findings) = (Remarks::default(), Vec::new());
    let Some((holder, data)) = &settings.holder else {
        return (remarks, findings);
    };
    let facts = facts::nginx();
    let (mut front_end, mut tuning) = (Vec::new(), Vec::new());
    for (key, value) in &settings.values {
        let effect = facts.settings.of(key);
        let is_idle = is_off(value) && matches!(effect, Effect::Guards | Effect::Routes);
        if is_idle || CLAIMED.contains(&key.as_str()) || facts.head_of(key).is_some() {
            continue;
        }
        if facts.front_end.contains(key) {
            front_end.push(key);
        } else if matches!(effect, Effect::Guards | Effect::Routes) {
            let message = format!("the controller's setting {}", no_equivalent(key, effect));
            remarks.lose(entry, key, holder, Problem::new(message).at(data.key(key)));
        } else {
            tuning.push(key);
        }
    }
    let mut lost = |keys: &[&String], consequence: &str, help: &str| {
        let Some(first) = keys.first() else { return };
        let message = format!(
            "every host: nothing is carried for {}, {consequence}",
            listed_up_to(12, keys.iter())
        );
        findings.push(
            holder
                .finding(code::ROUTE_POLICY_DIFFERS, data.key(first), message)
                .help(help),
        );
    };
    lost(
        &front_end,
        "so behind a balancer the client's address and scheme are lost, and redirects to HTTPS may loop",
        "set the implementation to trust the balancer before the cut-over",
    );
    lost(
        &tuning,
        "so the implementation's defaults apply",
        "if a value matters, set it there",
    );
    (remarks, findings)
}
