//! The Middleware for each policy, and how it differs from nginx.

use serde_json::{Value, json};

use super::addresses::{self, Approach};
use super::login;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{self, Extension, compact};
use crate::overlay::gateway_api::host_plan::PlannedRule;
use crate::routing::read::traefik::{MIDDLEWARE, NOBODY, ONE_LABEL};
use crate::routing::{Cors, Effect, FixedAnswer, Policy, Rate, kind};

/// None for what needs no Middleware.
pub fn support(Policy { name, effect, .. }: &Policy) -> Option<Support> {
    let differs = |kind, message: &str, help: &str| Support::differs(kind, message, help);
    Some(match effect {
        Effect::Allow(..) | Effect::Deny(..) => addresses::support(effect),
        Effect::Passwords(passwords) => login::password_support(passwords),
        Effect::Login(login) => login::support(login),
        Effect::Rate(..) | Effect::Connections(..) => differs(
            kind::LIMIT,
            "over its limit Traefik answers 429 where nginx answered 503, and it counts each host and path apart",
            "lower the limit if it must hold for all of them together",
        ),
        Effect::BodySize(_) => differs(
            kind::BODY_LIMIT,
            "to limit the body, Traefik holds back whole requests and answers, which stops streaming; \
             and a redirect or a guard now answers before the 413",
            "for a path that streams, set proxy-body-size to 0",
        ),
        Effect::Cors(_) => differs(
            kind::CORS,
            "Traefik answers a CORS preflight with 200, not 204, sends other OPTIONS requests on, \
             and names the allowed methods and headers only in a preflight",
            "browsers take either",
        ),
        Effect::Fixed(FixedAnswer { status: ..400, .. }) => Support::lacks(
            format!("Traefik has no Middleware that gives a fixed answer, as {name} does"),
            "serve it from a backend",
        ),
        Effect::Fixed(FixedAnswer { body: Some(_), .. }) => {
            differs(kind::REFUSAL_STATUS, "its refusal has Traefik's own text", "")
        }
        Effect::ClientCertificate(_) => Support::lacks(
            "Traefik cannot ask for client certificates on one listener of a Gateway",
            "give the host an IngressRoute with a TLSOption",
        ),
        Effect::Rewrite(_) | Effect::Fixed(_) | Effect::Tries(_) => Support::Same,
        _ => return None,
    })
}

pub fn of(effect: &Effect, approach: Approach) -> Option<Extension> {
    let counted_by = || Some(json!({"ipStrategy": approach.strategy(effect)?}));
    let (purpose, spec) = match effect {
        Effect::Allow(..) => ("allowlist", addresses::allow_list(effect, approach)),
        Effect::Deny(..) => ("denylist", addresses::allow_list(effect, approach)),
        Effect::Passwords(passwords) => ("basic-auth", login::basic_auth(passwords)),
        Effect::Login(login) => ("auth", login::forward_auth(login)),
        Effect::Rate(
            Rate {
                requests,
                seconds,
                burst,
            },
            _,
        ) => {
            let (purpose, period) = if *seconds == 60 {
                ("minute-limit", "1m")
            } else {
                ("rate-limit", "1s")
            };
            let limit = json!({"average": requests, "period": period, "burst": burst, "sourceCriterion": counted_by()});
            (purpose, json!({"rateLimit": compact(limit)}))
        }
        Effect::Connections(most, _) => {
            // Without a criterion it counts by host.
            let criterion = counted_by().unwrap_or(json!({"ipStrategy": {}}));
            (
                "connection-limit",
                json!({"inFlightReq": {"amount": most, "sourceCriterion": criterion}}),
            )
        }
        Effect::BodySize(bytes) => ("body-limit", json!({"buffering": {"maxRequestBodyBytes": bytes}})),
        Effect::Tries(tries @ 2..) => ("retry", json!({"retry": {"attempts": tries}})),
        Effect::Cors(cors) => ("cors", cors_headers(cors)),
        _ => return None,
    };
    let is_second = matches!(approach, Approach::Direct) && addresses::trusted_proxies(effect).is_some();
    Some(middleware(
        &format!("{purpose}{}", if is_second { "-direct" } else { "" }),
        spec,
    ))
}

/// None for one that a standard filter carries.
pub fn rewrite(rule: &PlannedRule) -> Option<Extension> {
    let (regex, target) = rules::captures(rule)?;
    let spec = json!({"regex": regex, "replacement": with_braces(target)});
    Some(middleware("rewrite", json!({"replacePathRegex": spec})))
}

/// An empty value takes a header away.
pub fn without_claimed_url() -> Extension {
    let headers: Value = login::CLAIMED_URL.into_iter().map(|name| (name, "")).collect();
    middleware("claimed-url", json!({"headers": {"customRequestHeaders": headers}}))
}

/// A list that has nobody on it.
pub fn refusal(answer: &FixedAnswer) -> Extension {
    let list = json!({"sourceRange": [NOBODY], "rejectStatusCode": answer.status});
    middleware(&answer.status.to_string(), json!({"ipAllowList": list}))
}

/// It refuses each encoded character that is not allowed by name.
pub fn refuse_encoded_slash() -> Extension {
    let others = [
        "BackSlash",
        "NullCharacter",
        "Semicolon",
        "Percent",
        "QuestionMark",
        "Hash",
    ];
    let allowed: Value = others
        .into_iter()
        .map(|name| (format!("allowEncoded{name}"), true))
        .collect();
    middleware("encoded-slash", json!({"encodedCharacters": allowed}))
}

fn middleware(purpose: &str, spec: Value) -> Extension {
    Extension::new(MIDDLEWARE, purpose, spec)
}

fn cors_headers(cors: &Cors) -> Value {
    let (wildcards, origins): (Vec<&String>, Vec<&String>) =
        cors.origins.iter().partition(|origin| origin.contains("*."));
    let one_label = |origin: &&String| format!("^{}$", origin.replace('.', r"\.").replace('*', ONE_LABEL));
    let headers = json!({
        "accessControlAllowOriginList": origins,
        "accessControlAllowOriginListRegex": wildcards.iter().map(one_label).collect::<Vec<_>>(),
        "accessControlAllowCredentials": cors.allows_credentials.then_some(true),
        "accessControlAllowMethods": cors.methods,
        "accessControlAllowHeaders": cors.headers,
        "accessControlExposeHeaders": cors.exposed,
        "accessControlMaxAge": cors.max_age,
    });
    json!({"headers": compact(headers)})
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
    use super::*;

    #[test]
    fn a_capture_does_not_run_into_the_text_after_it() {
        assert_eq!(with_braces("/a/$1/$2x$3"), "/a/$1/${2}x$3");
    }
}
