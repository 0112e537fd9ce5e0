//! Address lists: `allowlist-source-range`, its older name `whitelist-source-range`, `denylist-source-range`, and the
//! controller's `block-cidrs`.

use ipnet::IpNet;

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::{address_list, comma_list};
use crate::model::is_placeholder;
use crate::routing::{ClientAddress, Effect};

const ALLOW: &str = "allowlist-source-range";
const WHITE: &str = "whitelist-source-range";
const DENY: &str = "denylist-source-range";
const BLOCK: &str = "block-cidrs";

pub fn read(reader: &mut AnnotationReader) {
    let denied = list(reader, DENY);
    let has_denylist = denied.is_some();
    if let Some(ranges) = denied {
        let source = client_address(reader);
        reader.add(DENY, Effect::Deny(ranges, source));
    }
    // An empty allowlist closes the paths, unless the older name has a value.
    let has_new = reader.peek(ALLOW).is_some() || (reader.as_written(ALLOW).is_some() && reader.peek(WHITE).is_none());
    let (name, other) = if has_new { (ALLOW, WHITE) } else { (WHITE, ALLOW) };
    reader.take(other);
    match list(reader, name) {
        Some(ranges) if !is_everyone(&ranges) => {
            let source = client_address(reader);
            reader.add(name, Effect::Allow(ranges, source));
        }
        // A location inherits `block-cidrs` only if it has no list of its own.
        None if !has_denylist => blocked(reader),
        _ => {}
    }
}

fn blocked(reader: &mut AnnotationReader) {
    let Some(text) = reader.settings.value(BLOCK) else {
        return;
    };
    match address_list(&comma_list(text).collect::<Vec<_>>().join(",")) {
        Some(ranges) => {
            let source = client_address(reader);
            reader.add(BLOCK, Effect::Deny(ranges, source));
        }
        None => reader.unread(
            BLOCK,
            format!("{BLOCK} has an entry that is no address or range"),
            "correct it",
        ),
    }
}

fn list(reader: &mut AnnotationReader, name: &str) -> Option<Vec<IpNet>> {
    reader.take(name);
    let own = reader.as_written(name);
    // The ConfigMap's list may have empty entries.
    let text = own
        .map(str::to_owned)
        .or_else(|| Some(comma_list(reader.settings.value(name)?).collect::<Vec<_>>().join(",")))?;
    let ranges = address_list(&text);
    let fault = format!("{name} has an entry that is no address or range");
    if ranges.is_none() && (own.is_none() || is_placeholder(&text) || (name == WHITE && text.is_empty())) {
        reader.unread(name, fault, "correct it, or run lbfix after the step that fills it in");
    } else if ranges.is_none() {
        reader.closed(name, fault, "correct it; a comma at its end counts as an empty entry");
    }
    ranges
}

pub fn client_address(reader: &mut AnnotationReader) -> ClientAddress {
    match reader.settings.forwarded_address() {
        None => ClientAddress::Peer,
        Some((header, Some(trusted))) => ClientAddress::Forwarded {
            header: header.to_owned(),
            trusted,
        },
        Some((_, None)) => {
            let name = "proxy-real-ip-cidr";
            let message = format!(
                "{name} has an entry that is no address or range, so it is unclear whose address a guard judges"
            );
            reader.unread(
                name,
                message,
                "correct it, or run lbfix after the step that fills it in",
            );
            // If that is given up, the guard must still be there.
            ClientAddress::Peer
        }
    }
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
