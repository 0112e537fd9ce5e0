//! Traefik's Middlewares, as 3.7.1 reads them. It drops a rule whose Middleware is missing or invalid.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use super::{Carried, Policy};
use crate::k8s::kinds::kind;
use crate::model::{Kind, Problem};
use crate::overlay::gateway_api::plan::{Cors, Extension};

pub const MIDDLEWARE: Kind = kind("Middleware", &["traefik.io"]);
pub const PREPARATION: &str = "Middlewares need Traefik's own CRDs and its `kubernetesCRD` provider";

pub fn carry(policy: &Policy) -> Carried {
    match policy {
        Policy::Allow(ranges) => allow_list("allowlist", ranges),
        Policy::Deny(ranges) => allow_list("denylist", &all_but(ranges)),
        Policy::Passwords {
            secret,
            realm,
            is_one_file,
        } => passwords(secret, *realm, *is_one_file),
        Policy::AuthServer { url, sign_in, headers } => auth_server(url, *sign_in, headers),
        Policy::Rate {
            requests,
            seconds,
            burst,
        } => {
            let (purpose, period) = if *seconds == 60 {
                ("minute-limit", "1m")
            } else {
                ("rate-limit", "1s")
            };
            let spec = json!({"rateLimit": {"average": requests, "period": period, "burst": burst}});
            Ok((middleware(purpose, spec), Some(counts_apart())))
        }
        Policy::Connections(most) => {
            // Without a criterion it counts by host.
            let spec = json!({"inFlightReq": {"amount": most, "sourceCriterion": {"ipStrategy": {}}}});
            Ok((middleware("connection-limit", spec), Some(counts_apart())))
        }
        Policy::BodySize(bytes) => {
            let message = "to limit the body, Traefik holds back whole requests and answers, which stops streaming; \
                           and a redirect or a guard now answers before the 413";
            let difference = Problem::new(message).help("for a path that streams, set proxy-body-size to 0");
            Ok((
                middleware("body-limit", json!({"buffering": {"maxRequestBodyBytes": bytes}})),
                Some(difference),
            ))
        }
        Policy::Cors(cors) => Ok(cors_headers(cors)),
        Policy::Rewrite { regex, target } => {
            let spec = json!({"replacePathRegex": {"regex": regex, "replacement": with_braces(target)}});
            Ok((middleware("rewrite", spec), None))
        }
    }
}

fn middleware(purpose: &str, spec: Value) -> Extension {
    Extension {
        kind: MIDDLEWARE,
        api_version: "traefik.io/v1alpha1",
        purpose: purpose.to_owned(),
        spec,
    }
}

fn counts_apart() -> Problem {
    Problem::new("over its limit Traefik answers 429 where nginx answered 503, and it counts each host and path apart")
        .help("lower the limit if it must hold for all of them together")
}

fn allow_list(purpose: &str, ranges: &[IpNet]) -> Carried {
    if ranges.is_empty() {
        return Err(Problem::new(
            "its list denies every address, and Traefik takes no empty list of allowed ones",
        ));
    }
    let ranges: Vec<String> = ranges.iter().map(IpNet::to_string).collect();
    let difference = Problem::new("its address list holds only if Traefik sees the clients' own addresses").help(
        "give Traefik's Service `externalTrafficPolicy: Local` or the PROXY protocol, and test from a refused address",
    );
    Ok((
        middleware(purpose, json!({"ipAllowList": {"sourceRange": ranges}})),
        Some(difference),
    ))
}

/// Traefik has no list of denied addresses, so the rest of them are allowed.
fn all_but(denied: &[IpNet]) -> Vec<IpNet> {
    let denied = IpNet::aggregate(&denied.to_vec());
    let mut allowed = Vec::new();
    let mut open = vec![IpNet::from(Ipv6Net::default()), IpNet::from(Ipv4Net::default())];
    while let Some(range) = open.pop() {
        let next = denied.get(denied.partition_point(|one| one.network() < range.network()));
        match next.filter(|one| range.contains(*one)) {
            None => allowed.push(range),
            Some(one) if *one == range => {}
            Some(_) => {
                let halves: Vec<IpNet> = range.subnets(range.prefix_len() + 1).into_iter().flatten().collect();
                open.extend(halves.into_iter().rev());
            }
        }
    }
    allowed
}

fn passwords(secret: &str, realm: Option<&str>, is_one_file: bool) -> Carried {
    if !is_one_file {
        return Err(Problem::new(format!(
            "Traefik reads passwords from a Secret with one key, which {secret} is not"
        ))
        .help("keep htpasswd lines under the key `auth` alone"));
    }
    let mut basic = json!({"secret": secret, "removeHeader": true});
    if let Some(realm) = realm {
        basic["realm"] = realm.into();
    }
    let message = "Traefik takes only passwords that are hashed with bcrypt, MD5 or SHA-1, \
                   and without their Secret it fails otherwise than nginx's 503";
    let difference = Problem::new(message).help("log in once at the new address");
    Ok((middleware("basic-auth", json!({"basicAuth": basic})), Some(difference)))
}

fn auth_server(url: &str, sign_in: Option<&str>, headers: &[&str]) -> Carried {
    let is_fixed = |url: &str| url.starts_with("http") && !url.contains('$');
    if !is_fixed(url) {
        return Err(Problem::new(
            "the URL of its authentication server has a variable, which Traefik does not fill in",
        )
        .help("give the URL of the server's Service"));
    }
    let mut forward = json!({"address": url});
    if !headers.is_empty() {
        forward["authResponseHeaders"] = headers.into();
    }
    let mut message =
        "Traefik tells the authentication server the request in X-Forwarded-Host and -Uri, not X-Original-URL, \
                       verifies its certificate, and passes its refusals on as they are"
            .to_owned();
    if let Some(sign_in) = sign_in {
        let page = sign_in
            .split_once('?')
            .filter(|(_, query)| query.contains('$'))
            .map_or(sign_in, |(page, _)| page);
        // A browser fills the scheme and host in as nginx did.
        let relative = [
            "https://$host/",
            "https://$http_host/",
            "$scheme://$host/",
            "$scheme://$http_host/",
        ]
        .iter()
        .find_map(|start| page.strip_prefix(start).map(|path| format!("/{path}")));
        let page = relative.unwrap_or_else(|| page.to_owned());
        if page.contains('$') {
            return Err(
                Problem::new("its auth-signin has a variable, which Traefik does not fill in").help("give a fixed URL"),
            );
        }
        forward["authSigninURL"] = page.into();
        message.push_str("; the sign-in page is not told which URL to return to");
    }
    let difference =
        Problem::new(message).help("check that the server decides as before, above all if it looks at the URL");
    Ok((middleware("auth", json!({"forwardAuth": forward})), Some(difference)))
}

fn cors_headers(cors: &Cors) -> (Extension, Option<Problem>) {
    let (wildcards, origins): (Vec<&String>, Vec<&String>) =
        cors.origins.iter().partition(|origin| origin.contains("*."));
    let one_label = |origin: &&String| format!("^{}$", origin.replace('.', r"\.").replace('*', "[A-Za-z0-9-]+"));
    let mut headers = json!({
        "accessControlAllowOriginList": origins,
        "accessControlAllowOriginListRegex": wildcards.iter().map(one_label).collect::<Vec<_>>(),
        "accessControlAllowCredentials": cors.allows_credentials,
        "accessControlAllowMethods": cors.methods,
        "accessControlAllowHeaders": cors.headers,
        "accessControlExposeHeaders": cors.exposed,
        "accessControlMaxAge": cors.max_age,
    });
    if let Some(fields) = headers.as_object_mut() {
        fields.retain(|_, value| *value != false && *value != json!([]));
    }
    let message = "Traefik answers a CORS preflight with 200, not 204, sends other OPTIONS requests on, \
                   and names the allowed methods and headers only in a preflight";
    (
        middleware("cors", json!({"headers": headers})),
        Some(Problem::new(message).help("browsers take either")),
    )
}

/// In Go, `$1a` is the capture named `1a`.
fn with_braces(target: &str) -> String {
    let mut parts = target.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (digit, rest) in parts.filter_map(|part| part.split_at_checked(1)) {
        // `${1}` only where it is needed, as Flux and envsubst would take it for their own.
        let runs_on = rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        text.push_str(&if runs_on {
            format!("${{{digit}}}{rest}")
        } else {
            format!("${digit}{rest}")
        });
    }
    text
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    #[test]
    fn the_rest_of_the_addresses_leaves_out_just_the_denied() {
        let denied: Vec<IpNet> = ["10.1.0.0/16", "10.0.0.9/8", "192.0.2.7/32", "2001:db8::/32"]
            .map(|text| text.parse().unwrap())
            .into();
        let allowed = all_but(&denied);
        for text in [
            "0.0.0.0",
            "9.255.255.255",
            "10.0.0.0",
            "10.255.255.255",
            "11.0.0.0",
            "192.0.2.6",
            "192.0.2.7",
            "192.0.2.8",
            "::1",
            "2001:db8::1",
            "2001:db9::",
        ] {
            let address: IpAddr = text.parse().unwrap();
            let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
            assert_ne!(is_in(&allowed), is_in(&denied), "{text}");
        }
    }

    #[test]
    fn a_capture_does_not_run_into_the_text_after_it() {
        assert_eq!(with_braces("/a/$1/$2x$3"), "/a/$1/${2}x$3");
    }
}
