//! Headers that are set or hidden: `custom-headers`, and the controller's `add-headers`, `proxy-set-headers` and `hide-headers`.

use http::HeaderName;

use super::claims::{Claims, comma_list};
use crate::k8s::kinds;
use crate::k8s::view::ConfigMap;
use crate::overlay::gateway_api::plan::{Behaviour, Reference};
use crate::overlay::gateway_api::site::controller::pairs;

/// A filter sets at most 16, and X-Forwarded-Prefix may need a place.
const MOST_HEADERS: usize = 15;

type List = Vec<(String, String)>;

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    let headers = &mut behaviour.headers;
    let [response, request] = claims.site.settings.inline_headers.clone();
    for (name, inline, list) in [
        ("add-headers", response, &mut headers.response),
        ("proxy-set-headers", request, &mut headers.request),
    ] {
        let given = claims
            .setting(name)
            .and_then(|reference| from_config_map(claims, name, reference))
            .unwrap_or(inline);
        if given.iter().any(|(_, value)| value.contains('$')) {
            claims.cannot(name, format!("a header of {name} has a variable"), "");
        } else {
            add(claims, name, given, list);
        }
    }
    if let Some(own) = claims
        .take("custom-headers")
        .and_then(|reference| from_config_map(claims, "custom-headers", reference))
    {
        add(claims, "custom-headers", own, &mut headers.response);
    }

    let hidden: Vec<&str> = comma_list(claims.setting("hide-headers").unwrap_or_default()).collect();
    if hidden.len() > MOST_HEADERS {
        return claims.cannot(
            "hide-headers",
            "hide-headers names more headers than a filter takes",
            "",
        );
    }
    for name in hidden {
        let mut known = headers.hidden.iter().chain(headers.response.iter().map(|(set, _)| set));
        if !known.any(|known| known.eq_ignore_ascii_case(name)) {
            headers.hidden.push(name.to_owned());
        }
    }
}

fn from_config_map(claims: &mut Claims, name: &str, reference: &str) -> Option<List> {
    let to = Reference::parse_in(claims.ingress.namespace(), reference);
    let config = claims
        .stream
        .find(claims.ingress, kinds::CONFIG_MAP, &to.namespace, &to.name)
        .found();
    if config.is_none() {
        claims.cannot(
            name,
            format!("{name} names the ConfigMap {to}, which is not in the input"),
            "add it to the input",
        );
    }
    config.map(|config| pairs(ConfigMap::of(&config).data()).collect())
}

fn add(claims: &mut Claims, name: &str, more: List, list: &mut List) {
    let fits = |(header, value): &(String, String)| {
        is_header_name(header) && (1..=4096).contains(&value.len()) && !value.contains('\n')
    };
    if list.len() + more.len() > MOST_HEADERS || !more.iter().all(fits) {
        let message =
            format!("the headers of {name} do not fit a filter: too many, or one with an odd name or no value");
        return claims.cannot(name, message, "");
    }
    for (header, value) in more {
        list.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(&header));
        list.push((header, value));
    }
}

pub fn is_header_name(text: &str) -> bool {
    text.len() <= 256 && HeaderName::try_from(text).is_ok()
}
