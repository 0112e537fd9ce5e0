//! Address lists: `allowlist-source-range`, its older name `whitelist-source-range`, and `denylist-source-range`.

use std::net::IpAddr;

use ipnet::IpNet;

use super::claims::Claims;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::Behaviour;

const ALLOW: &str = "allowlist-source-range";
const WHITE: &str = "whitelist-source-range";
const DENY: &str = "denylist-source-range";

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    let old = claims.take_or_setting(WHITE).map(|text| (WHITE, text));
    let allowed = claims
        .take(ALLOW)
        .filter(|text| !text.is_empty() || old.is_none())
        .map(|text| (ALLOW, text))
        .or(old);
    let denied = claims.take_or_setting(DENY).map(|text| (DENY, text));
    for (name, text) in denied.into_iter().chain(allowed) {
        let Some(ranges) = text
            .split(',')
            .map(|item| range(item.trim()))
            .collect::<Option<Vec<IpNet>>>()
        else {
            behaviour.is_guarded = true;
            let message = format!("{name} has an entry that is no address or range");
            claims.cannot(
                name,
                message,
                "correct it, or run lbfix after the step that fills it in",
            );
            continue;
        };
        if name == DENY {
            claims.guard(name, &Policy::Deny(ranges), behaviour);
        } else if !is_everyone(&ranges) {
            claims.guard(name, &Policy::Allow(ranges), behaviour);
        }
    }
}

fn range(text: &str) -> Option<IpNet> {
    text.parse()
        .ok()
        .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// Such a list lifts the controller's own for one Ingress.
fn is_everyone(ranges: &[IpNet]) -> bool {
    let has_all = |is_v4: bool| {
        ranges
            .iter()
            .any(|range| range.prefix_len() == 0 && range.addr().is_ipv4() == is_v4)
    };
    has_all(true) && has_all(false)
}
