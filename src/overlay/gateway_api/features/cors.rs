//! `enable-cors` and `cors-*`, with ingress-nginx's defaults written out.

use std::sync::LazyLock;

use regex::Regex;

use super::claims::{Claims, comma_list};
use super::headers::is_header_name;
use crate::model::code;
use crate::overlay::gateway_api::facts;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::{Behaviour, Cors, CorsFilter};
use crate::wording::Command;

const NAME: &str = "enable-cors";
const METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH",
];
const LONGEST_LIST: usize = 64;

/// What the filter takes, besides a lone `*`.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^https?://(\*\.)?([a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63}(:[0-9]{1,5})?$")
        .expect("the pattern is valid")
});

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    if claims.flag(NAME) != Some(true) {
        return;
    }
    let Some(cors) = parse(claims) else { return };
    if claims.entry.implementation.is_some() {
        behaviour.cors = claims.extend(NAME, &Policy::Cors(&cors)).map(CorsFilter::Extension);
        return;
    }
    let message = "the CORS filter answers only requests with an Origin, and a wildcard origin takes any depth; \
                   Traefik 3.7.1 does not know the filter, and answers 500";
    let help = format!(
        "check that the implementation has it; on Traefik, add {}",
        Command::set("gateway-api.implementation", "traefik")
    );
    claims.differs(code::ROUTE_POLICY_DIFFERS, NAME, message, &help);
    behaviour.cors = Some(CorsFilter::Standard(cors));
}

fn parse(claims: &mut Claims) -> Option<Cors> {
    let defaults = &facts::others().cors;
    // ingress-nginx refuses a `*` for methods and headers, and takes its default.
    let mut list = |name, default: &[String], may_be_any: bool| {
        let mut items = Vec::new();
        let given = claims.take(name).filter(|text| may_be_any || !text.contains('*'));
        for item in comma_list(given.unwrap_or_default())
            .take(2 * LONGEST_LIST)
            .map(str::to_owned)
        {
            if !items.contains(&item) {
                items.push(item);
            }
        }
        if items.is_empty() { default.to_vec() } else { items }
    };
    let origins: Vec<String> = list("cors-allow-origin", &["*".to_owned()], true)
        .iter()
        .map(|origin| origin.to_lowercase())
        .collect();
    let methods = list("cors-allow-methods", &defaults.methods, false);
    let headers = list("cors-allow-headers", &defaults.headers, false);
    let exposed = list("cors-expose-headers", &[], true);
    // nginx answers a literal `*`, for which browsers send no credentials. A filter would echo the origin, and let them through.
    let is_open = origins == ["*"];
    let allows_credentials = claims.flag("cors-allow-credentials").unwrap_or(true) && !is_open;
    let max_age = claims
        .number("cors-max-age")
        .unwrap_or(defaults.max_age)
        .clamp(1, i32::MAX.unsigned_abs());

    let odd_origin = origins.iter().find(|origin| !is_open && !ORIGIN.is_match(origin));
    let odd_method = methods.iter().find(|method| !METHODS.contains(&method.as_str()));
    let odd_header = headers.iter().chain(&exposed).find(|header| !is_header_name(header));
    if let Some(odd) = odd_origin.or(odd_method).or(odd_header) {
        claims.cannot(
            NAME,
            format!("a CORS filter does not take the origin, method or header {odd}"),
            "correct it",
        );
        return None;
    }
    if [&origins, &headers, &exposed]
        .iter()
        .any(|list| list.len() > LONGEST_LIST)
    {
        claims.cannot(
            NAME,
            format!("a CORS filter takes at most {LONGEST_LIST} origins or headers"),
            "",
        );
        return None;
    }
    Some(Cors {
        origins,
        methods,
        headers,
        exposed,
        allows_credentials,
        max_age,
    })
}
