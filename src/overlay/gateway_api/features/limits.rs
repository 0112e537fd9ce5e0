//! Limits on the body, the rate and the connections: `proxy-body-size` and `limit-*`.

use super::claims::Claims;
use crate::model::code;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::Behaviour;

const BODY: &str = "proxy-body-size";
const USUAL_BODY_BYTES: u64 = 1 << 20;
const USUAL_BURST_MULTIPLIER: u32 = 5;

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    body(claims, behaviour);

    let count = behaviour.guards.len();
    let multiplier = claims
        .number("limit-burst-multiplier")
        .filter(|number| *number > 0)
        .unwrap_or(USUAL_BURST_MULTIPLIER);
    for (name, seconds) in [("limit-rps", 1), ("limit-rpm", 60)] {
        if let Some(requests) = claims.number::<u32>(name).filter(|number| *number > 0) {
            // nginx lets one request through besides the burst.
            let burst = u64::from(requests) * u64::from(multiplier) + 1;
            claims.guard(
                name,
                &Policy::Rate {
                    requests,
                    seconds,
                    burst,
                },
                behaviour,
            );
        }
    }
    if let Some(most) = claims.number::<u32>("limit-connections").filter(|number| *number > 0) {
        claims.guard("limit-connections", &Policy::Connections(most), behaviour);
    }
    for name in ["limit-allowlist", "limit-whitelist"] {
        if claims.take(name).is_some() && behaviour.guards.len() > count {
            claims.cannot(
                name,
                format!("{name} exempts addresses from its limits, which would now hold for all"),
                "",
            );
        }
    }
}

fn body(claims: &mut Claims, behaviour: &mut Behaviour) {
    let Some(text) = claims.take_or_setting(BODY) else {
        return;
    };
    match bytes(text) {
        Some(0) => {}
        // Most raise nginx's own limit to let uploads through. One that lowers it is there to refuse.
        Some(bytes) if claims.entry.implementation.is_some() || bytes < USUAL_BODY_BYTES => {
            let was_guarded = behaviour.is_guarded;
            claims.guard(BODY, &Policy::BodySize(bytes), behaviour);
            behaviour.is_guarded = was_guarded || bytes < USUAL_BODY_BYTES;
        }
        _ => {
            let message = format!("nothing is carried for {BODY}, so larger bodies are no longer refused with 413");
            claims.differs(
                code::ROUTE_POLICY_DIFFERS,
                BODY,
                message,
                "if the limit matters, set it in the implementation",
            );
        }
    }
}

/// nginx's sizes: a number, with `k`, `m` or `g` for the powers of 1024.
fn bytes(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let with_unit = [('k', 10), ('m', 20), ('g', 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = with_unit.unwrap_or((&text, 0));
    digits.parse::<u32>().ok().map(|number| u64::from(number) << shift)
}
