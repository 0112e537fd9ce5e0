//! What Traefik's Middlewares do. From pkg/middlewares.

use std::sync::Arc;

use serde_json::Value;

use super::{MIDDLEWARE, NOBODY, ONE_LABEL, TraefikObjects};
use crate::controllers::nginx::annotations::address_list;
use crate::k8s::names::NamespacedName;
use crate::model::{Fields, Object};
use crate::routing::read::gateway::filters::{number, texts, whole_path_regex};
use crate::routing::{
    ClientAddress, Cors, Effect, FixedAnswer, HeaderChanges, Login, Passwords, Pattern, Policy, Provenance, Rate,
    Redirect, Requests, RequireHttps, Rewrite,
};

/// Chains may name each other. Past this many Middlewares on one rule, the rest are unread.
const MOST_CHAINED: usize = 64;

impl TraefikObjects<'_> {
    /// None if it is not understood.
    fn effects_of(&self, middleware: &Object) -> Option<Vec<Effect>> {
        let of_each = middleware["spec"].fields();
        let all: Option<Vec<_>> = of_each
            .map(|(kind, fields)| effects(kind, fields, middleware.namespace()))
            .collect();
        Some(all?.concat())
    }

    /// Those of the Middleware that `origin` names, and of the chain that it may be.
    pub fn policies(&self, origin: &Provenance, namespace: &str, name: &str) -> Vec<Arc<Policy>> {
        let (mut policies, mut count) = (Vec::new(), 0);
        let mut waiting = vec![(namespace, name)];
        while let Some((namespace, name)) = waiting.pop() {
            count += 1;
            let found = self.find(&origin.object, MIDDLEWARE, namespace, name);
            let chained = found.map_or(&[][..], |found| found["spec"]["chain"]["middlewares"].items());
            if let Some(chain) = found.filter(|_| !chained.is_empty() && count < MOST_CHAINED) {
                for link in chained.iter().rev() {
                    waiting.push((
                        link["namespace"].as_str().unwrap_or(chain.namespace()),
                        link["name"].text(),
                    ));
                }
                continue;
            }
            let unread = || Effect::Unread {
                text: found.map_or_else(|| format!("{namespace}/{name}"), |found| found["spec"].to_string()),
                may_guard: true,
            };
            let effects = found.and_then(|found| self.effects_of(found));
            let title = format!("the Middleware {}", found.map_or(name, Object::name));
            let effects = effects.unwrap_or_else(|| vec![unread()]).into_iter();
            policies.extend(effects.map(|effect| Policy::new(&title, effect, origin.clone())));
        }
        policies
    }
}

/// None for a Middleware that is not understood.
fn effects(kind: &str, fields: &Value, namespace: &str) -> Option<Vec<Effect>> {
    let text = |key: &str| fields[key].as_str().map(str::to_owned);
    let counted_by = || client_address(&fields["sourceCriterion"]["ipStrategy"]);
    Some(vec![match kind {
        "ipAllowList" if texts(&fields["sourceRange"]) == [NOBODY] && !fields["rejectStatusCode"].is_null() => {
            Effect::Fixed(FixedAnswer::new(Requests::All, number(&fields["rejectStatusCode"])?))
        }
        "ipAllowList" | "ipWhiteList" => Effect::Allow(
            address_list(&texts(&fields["sourceRange"]).join(","))?,
            client_address(&fields["ipStrategy"])?,
        ),
        "basicAuth" => Effect::Passwords(Passwords {
            secret: NamespacedName::new(namespace, fields["secret"].text()),
            realm: text("realm"),
            is_one_file: true,
        }),
        "forwardAuth" => Effect::Login(Login {
            url: text("address")?,
            sign_in: text("authSigninURL"),
            headers: texts(&fields["authResponseHeaders"]),
            ..Login::default()
        }),
        "rateLimit" => {
            let seconds = match fields["period"].as_str().unwrap_or("1s") {
                "1s" => 1,
                "1m" => 60,
                _ => return None,
            };
            let rate = Rate {
                requests: number(&fields["average"])?,
                seconds,
                burst: number(&fields["burst"]).unwrap_or(1),
            };
            Effect::Rate(rate, counted_by()?)
        }
        "inFlightReq" => Effect::Connections(number(&fields["amount"])?, counted_by()?),
        "buffering" => Effect::BodySize(number(&fields["maxRequestBodyBytes"])?),
        "circuitBreaker" | "compress" | "contentType" | "errors" | "grpcWeb" | "retry" => return Some(Vec::new()),
        "encodedCharacters" if fields["allowEncodedSlash"] == true => return Some(Vec::new()),
        "encodedCharacters" => Effect::RefuseEncodedSlash,
        "headers" => return headers(fields),
        "redirectScheme" if fields["scheme"] == "https" => Effect::RequireHttps(RequireHttps {
            redirect: Redirect {
                scheme: text("scheme"),
                port: fields["port"].printed().parse().ok(),
                ..redirect(fields)
            },
            believes_forwarded_scheme: false,
        }),
        "redirectRegex" => Effect::RedirectUrl(Pattern::new(&text("regex")?), text("replacement")?, redirect(fields)),
        "addPrefix" => replacing("^(.*)", format!("{}$1", text("prefix")?)),
        "stripPrefix" => {
            let prefixes: Vec<String> = fields["prefixes"].texts().map(regex::escape).collect();
            replacing(&format!("^(?:{})/?(.*)", prefixes.join("|")), "/$1".to_owned())
        }
        "replacePath" => Effect::Rewrite(Rewrite::Full(text("path")?)),
        "replacePathRegex" => Effect::Rewrite(match whole_path_regex(fields["regex"].text()) {
            Some(pattern) => Rewrite::Captures {
                pattern,
                target: text("replacement")?.replace(['{', '}'], ""),
            },
            None => Rewrite::Matches {
                pattern: Pattern::new(&text("regex")?),
                target: text("replacement")?,
            },
        }),
        _ => return None,
    }])
}

fn replacing(regex: &str, target: String) -> Effect {
    Effect::Rewrite(Rewrite::Captures {
        pattern: Pattern::new(regex),
        target,
    })
}

/// As it answers a GET.
fn redirect(fields: &Value) -> Redirect {
    Redirect {
        status: if fields["permanent"] == true { 301 } else { 302 },
        ..Redirect::default()
    }
}

/// An empty value removes its header. None if it refuses hosts or redirects, as Traefik 2 lets it.
fn headers(fields: &Value) -> Option<Vec<Effect>> {
    let changes = |key: &str| {
        let all = fields[key]
            .fields()
            .map(|(name, value)| (name.clone(), value.printed()));
        let (removed, set): (Vec<_>, Vec<_>) = all.partition(|(_, value)| value.is_empty());
        let changes = HeaderChanges {
            set,
            ..HeaderChanges::removing(removed.into_iter().map(|(name, _)| name).collect())
        };
        Some(changes).filter(|changes| *changes != HeaderChanges::default())
    };
    if !fields["allowedHosts"].is_null() || fields["sslRedirect"] == true {
        return None;
    }
    let has_cors = fields.fields().any(|(key, _)| key.starts_with("accessControl"));
    let all = [
        has_cors.then(|| Effect::Cors(cors(fields))),
        changes("customRequestHeaders").map(Effect::RequestHeaders),
        changes("customResponseHeaders").map(Effect::ResponseHeaders),
    ];
    Some(all.into_iter().flatten().collect())
}

fn client_address(strategy: &Value) -> Option<ClientAddress> {
    let excluded = texts(&strategy["excludedIPs"]);
    match strategy["depth"].as_u64().unwrap_or(0) {
        0 if excluded.is_empty() => Some(ClientAddress::Peer),
        0 => Some(ClientAddress::LastForwarded {
            skipped: address_list(&excluded.join(","))?,
        }),
        1 => Some(ClientAddress::LastForwarded { skipped: Vec::new() }),
        _ => None,
    }
}

fn cors(fields: &Value) -> Cors {
    let as_wildcard = |regex: &str| {
        regex
            .trim_matches(['^', '$'])
            .replace(ONE_LABEL, "*")
            .replace(r"\.", ".")
    };
    let mut origins = texts(&fields["accessControlAllowOriginList"]);
    origins.extend(fields["accessControlAllowOriginListRegex"].texts().map(as_wildcard));
    origins.sort();
    Cors {
        origins,
        methods: texts(&fields["accessControlAllowMethods"]),
        headers: texts(&fields["accessControlAllowHeaders"]),
        exposed: texts(&fields["accessControlExposeHeaders"]),
        allows_credentials: fields["accessControlAllowCredentials"] == true,
        max_age: number(&fields["accessControlMaxAge"]).unwrap_or(0),
    }
}
