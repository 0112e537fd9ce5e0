//! Limits on the body, the rate and the connections: `proxy-body-size` and `limit-*`.

use super::addresses::client_address;
use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::bytes;
use crate::routing::{Effect, Rate, kind};

const BODY: &str = "proxy-body-size";
const USUAL_BURST_MULTIPLIER: u32 = 5;

pub fn read(reader: &mut AnnotationReader) {
    match reader.take_or_setting(BODY).map(bytes) {
        None | Some(Some(0)) => {}
        Some(Some(bytes)) => reader.add(BODY, Effect::BodySize(bytes)),
        Some(None) => {
            let message = format!("lbfix cannot read {BODY}, so larger bodies are no longer refused with 413");
            reader.note(
                kind::BODY_LIMIT,
                BODY,
                message,
                "if the limit matters, set it in the implementation",
            );
        }
    }

    let count = reader.behaviour.policies.len();
    let multiplier = reader
        .number("limit-burst-multiplier")
        .filter(|number| *number > 0)
        .unwrap_or(USUAL_BURST_MULTIPLIER);
    for (name, seconds) in [("limit-rps", 1), ("limit-rpm", 60)] {
        if let Some(requests) = reader.number::<u32>(name).filter(|number| *number > 0) {
            // nginx lets one request through besides the burst.
            let burst = u64::from(requests) * u64::from(multiplier) + 1;
            let source = client_address(reader);
            reader.add(
                name,
                Effect::Rate(
                    Rate {
                        requests,
                        seconds,
                        burst,
                    },
                    source,
                ),
            );
        }
    }
    if let Some(most) = reader.number::<u32>("limit-connections").filter(|number| *number > 0) {
        let source = client_address(reader);
        reader.add("limit-connections", Effect::Connections(most, source));
    }
    let has_limits = reader.behaviour.policies.len() > count;
    for name in ["limit-allowlist", "limit-whitelist"] {
        if reader.take(name).is_some() && has_limits {
            reader.unread(
                name,
                format!("{name} exempts addresses from its limits, which would now hold for all"),
                "",
            );
        }
    }
}
