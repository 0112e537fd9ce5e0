//! The annotations of ingress-nginx that no feature has claimed.

use super::claims::Claims;
use crate::k8s::workload::flags::parse_bool;
use crate::model::code;
use crate::overlay::gateway_api::facts::{self, Effect};
use crate::wording::listed;

/// Returns whether one of them is a guard.
pub fn judge(claims: &mut Claims) -> bool {
    let leftovers = std::mem::take(&mut claims.unclaimed);
    let facts = facts::nginx();
    let (mut tuning, mut retired) = (Vec::new(), Vec::new());
    let mut is_guarded = false;
    for (&name, &value) in &leftovers {
        let effect = facts.annotations.of(name);
        let is_moot = |head: &str| leftovers.contains_key(head) || claims.peek(head).is_none_or(is_off);
        let is_idle = is_off(value) && matches!(effect, Effect::Guards | Effect::Routes);
        if effect != Effect::Unknown && (is_idle || facts.head_of(name).is_some_and(is_moot)) {
            continue;
        }
        match effect {
            Effect::Guards | Effect::Routes => {
                is_guarded |= effect == Effect::Guards;
                claims.cannot(name, no_equivalent(name, effect), "");
            }
            Effect::Tunes => tuning.push(name),
            Effect::Retired => retired.push(name),
            Effect::Unknown => {
                let help = facts
                    .annotations
                    .near(name)
                    .map(|known| format!("did you mean `{known}`?"));
                let message = format!("lbfix does not know {name}, and ingress-nginx 1.15 ignores it");
                claims.cannot(name, message, help.as_deref().unwrap_or("remove it"));
            }
        }
    }
    if let Some(first) = tuning.first() {
        let message = format!("the implementation's defaults take the place of {}", listed(&tuning));
        claims.differs(
            code::ROUTE_POLICY_DIFFERS,
            first,
            message,
            "if a value matters, set it there",
        );
    }
    if let Some(first) = retired.first() {
        let message = format!(
            "nothing is carried for {}, which only old releases of ingress-nginx read",
            listed(&retired)
        );
        claims.differs(
            code::ROUTE_POLICY_DIFFERS,
            first,
            message,
            "on such a release, check what depends on it",
        );
    }
    is_guarded
}

pub fn is_off(value: &str) -> bool {
    value.is_empty() || value == "off" || parse_bool(value) == Some(false)
}

pub fn no_equivalent(name: &str, effect: Effect) -> String {
    match effect {
        _ if name.ends_with("-snippet") => format!("{name} is nginx configuration, which may guard or route anything"),
        Effect::Guards => format!("{name} guards access, and no route can carry it"),
        _ => format!("{name} changes what requests get, and no route can carry it"),
    }
}
