//! How a backend's pods are picked and waited for: timeouts, `proxy-next-upstream*`, `affinity` and `upstream-hash-by`.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::is_off;
use crate::controllers::nginx::settings::NginxSettings;
use crate::routing::{Affinity, Effect, Policy, SessionCookie, Timeouts, is_header_name, kind};
use crate::wording::listed;

pub const TIMEOUTS: [&str; 3] = ["proxy-connect-timeout", "proxy-read-timeout", "proxy-send-timeout"];
pub const RETRIES: [&str; 2] = ["proxy-next-upstream", "proxy-next-upstream-tries"];
const USUAL_TRIES: u32 = 3;
const AFFINITY: &str = "affinity";
const HASH: &str = "upstream-hash-by";

pub fn read(reader: &mut AnnotationReader) {
    let settings = reader.settings;
    let own = TIMEOUTS.map(|name| reader.number::<u32>(name).filter(|seconds| *seconds > 0));
    add(
        reader,
        &TIMEOUTS,
        own.map(|seconds| seconds.is_some()),
        Effect::Timeouts(timeouts(settings, own)),
    );

    let (cases, count) = (reader.take(RETRIES[0]), reader.number(RETRIES[1]));
    add(
        reader,
        &RETRIES,
        [cases.is_some(), count.is_some()],
        Effect::Tries(tries(settings, cases, count)),
    );
    if cases.is_some_and(|cases| cases.contains("http_")) {
        let message =
            "a request is no longer sent again for the status of its answer, as a gateway would send a POST again too";
        reader.note(
            kind::NOT_CARRIED,
            RETRIES[0],
            message,
            "if that does no harm, set it in the implementation",
        );
    }
    if !session_cookie(reader) {
        hash(reader);
    }
}

/// One policy, named for those of the annotations that are given.
fn add<const COUNT: usize>(reader: &mut AnnotationReader, names: &[&str; COUNT], given: [bool; COUNT], effect: Effect) {
    let given: Vec<&str> = names
        .iter()
        .zip(given)
        .filter(|(_, is_given)| *is_given)
        .map(|(name, _)| *name)
        .collect();
    if let Some(first) = given.first() {
        let policy = Policy::new(&listed(&given), effect, reader.origin(first));
        reader.behaviour.policies.push(policy);
    }
}

/// `own` are an Ingress's, in the order of [`TIMEOUTS`].
pub fn timeouts(settings: &NginxSettings, own: [Option<u32>; 3]) -> Timeouts {
    let stated = |at: usize| {
        own[at]
            .or_else(|| settings.value(TIMEOUTS[at])?.parse().ok())
            .filter(|seconds| *seconds > 0)
    };
    Timeouts {
        connect: stated(0).unwrap_or(5),
        read: stated(1).unwrap_or(60),
        send: stated(2).unwrap_or(60),
    }
}

/// To nginx 0 is as many as there are pods.
pub fn tries(settings: &NginxSettings, cases: Option<&str>, count: Option<u32>) -> u32 {
    let count = count
        .or_else(|| settings.value(RETRIES[1])?.parse().ok())
        .filter(|count| *count > 0);
    if cases.or(settings.value(RETRIES[0])).is_some_and(is_off) {
        1
    } else {
        count.unwrap_or(USUAL_TRIES).min(100)
    }
}

fn session_cookie(reader: &mut AnnotationReader) -> bool {
    if reader.peek(AFFINITY) != Some("cookie") {
        return false;
    }
    reader.take(AFFINITY);
    let mut text = |name: &str| reader.take(&format!("session-cookie-{name}")).map(str::to_owned);
    let (name, path, domain, same_site) = (text("name"), text("path"), text("domain"), text("samesite"));
    let seconds = [text("max-age"), text("expires")]
        .into_iter()
        .flatten()
        .find_map(|text| text.parse().ok());
    let known = ["Strict", "Lax", "None"]
        .into_iter()
        .find(|known| same_site.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(known)));
    let cookie = SessionCookie {
        name: name.unwrap_or("INGRESSCOOKIE".to_owned()),
        seconds: seconds.filter(|seconds| *seconds > 0),
        path: path.unwrap_or("/".to_owned()),
        domain,
        same_site: known.map(str::to_owned),
        is_secure: reader.flag("session-cookie-secure") == Some(true) || known == Some("None"),
    };
    let parameters: Vec<&str> = reader
        .untaken
        .keys()
        .copied()
        .filter(|name| name.starts_with("affinity-") || name.starts_with("session-cookie-"))
        .collect();
    parameters.into_iter().for_each(|name| _ = reader.take(name));
    match is_header_name(&cookie.name) {
        true => reader.add(AFFINITY, Effect::Affinity(Affinity::Session(cookie))),
        false => reader.unread(AFFINITY, "session-cookie-name is no name for a cookie", "correct it"),
    }
    true
}

fn hash(reader: &mut AnnotationReader) {
    let Some(key) = reader.take_or_setting(HASH) else {
        return;
    };
    let named = |start: &str| {
        key.strip_prefix(start)
            .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty())
    };
    let affinity = match (key, named("$http_"), named("$cookie_"), named("$arg_")) {
        ("$remote_addr" | "$binary_remote_addr", ..) => Some(Affinity::Address),
        ("$request_uri", ..) => Some(Affinity::Header(":path".to_owned())),
        ("$host" | "$http_host", ..) => Some(Affinity::Header(":authority".to_owned())),
        (_, Some(name), ..) => Some(Affinity::Header(name.replace('_', "-"))),
        (_, _, Some(name), _) => Some(Affinity::Cookie(name.to_owned())),
        (.., name) => name.map(|name| Affinity::Parameter(name.to_owned())),
    };
    reader.take("upstream-hash-by-subset-size");
    match affinity.filter(|_| reader.flag_or_setting("upstream-hash-by-subset") != Some(true)) {
        Some(affinity) => reader.add(HASH, Effect::Affinity(affinity)),
        None => {
            reader.take("upstream-hash-by-subset");
            reader.unread(
                HASH,
                format!("{HASH} has subsets, or goes by more than one address, header, cookie or parameter"),
                "",
            );
        }
    }
}
