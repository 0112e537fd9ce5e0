//! What the backend is told of the URL: `rewrite-target`, `use-regex`, `x-forwarded-prefix` and `upstream-vhost`.
//! Whether a target fits a route depends on the paths, so `hosts/` decides that.

use super::claims::Claims;
use crate::k8s::names;
use crate::overlay::gateway_api::plan::Behaviour;

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    behaviour.uses_regex = claims.flag("use-regex") == Some(true);

    let prefix = claims.take("x-forwarded-prefix");
    if let Some(target) = claims.take("rewrite-target") {
        if is_path_with_captures(target) {
            behaviour.rewrite_target = Some(target.to_owned());
        } else {
            claims.cannot(
                "rewrite-target",
                "rewrite-target is a URL, or has a query or a variable",
                "",
            );
        }
        match prefix {
            Some(prefix) if prefix.contains('$') => {
                claims.cannot("x-forwarded-prefix", "x-forwarded-prefix has a variable", "")
            }
            prefix => behaviour.forwarded_prefix = prefix.map(str::to_owned),
        }
    }

    match claims.take("upstream-vhost") {
        Some(host) if names::is_dns_subdomain(host) => behaviour.upstream_host = Some(host.to_owned()),
        // That is what the backend gets anyway.
        Some("$host" | "$http_host") | None => {}
        Some(_) => {
            let message = "upstream-vhost has a port or a variable, and a route can only set a plain host name";
            claims.cannot("upstream-vhost", message, "give the name alone");
        }
    }
}

fn is_path_with_captures(target: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._~:-$".contains(c);
    let has_only_captures = target
        .split('$')
        .skip(1)
        .all(|rest| rest.starts_with(|c: char| ('1'..='9').contains(&c)));
    target.starts_with(['/', '$']) && target.len() <= 512 && target.chars().all(is_plain) && has_only_captures
}
