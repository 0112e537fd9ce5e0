//! What Traefik 3.7 makes of routes and of the Middlewares that they name. From httproute.go and grpcroute.go in
//! pkg/provider/kubernetes/gateway, and from pkg/middlewares.

use std::collections::HashMap;

use serde_json::Value;

use super::filters::{number, texts};
use super::{Implementation, MatchPlace};
use crate::controllers::controller;
use crate::controllers::nginx::annotations::address_list;
use crate::engine::Stream;
use crate::k8s::kinds::kind;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::ObjectReference;
use crate::model::{Fields, Kind, Object};
use crate::routing::{
    ClientAddress, Cors, Effect, HostChoice, Login, Manner, Passwords, PathMatch, PathReading, Pattern, Rank, Rate,
    Rewrite,
};

/// The word that its class or its controller has in its name.
pub const NAME: &str = "traefik";
pub const MIDDLEWARE: Kind = kind("Middleware", &["traefik.io"]);
/// What stands for the wildcard of an origin, in a regular expression.
pub const ONE_LABEL: &str = "[A-Za-z0-9-]+";

pub struct Traefik<'s> {
    stream: &'s Stream,
    /// By their joined names.
    middlewares: HashMap<String, Vec<Object>>,
}

/// Traefik knows an object by its namespace and name with hyphens between their words, so `mall/admin-web` and
/// `mall-admin/web` are one to it. From `Normalize` in pkg/provider/configuration.go.
pub fn joined_name(namespace: &str, name: &str) -> String {
    let words = [namespace, name]
        .into_iter()
        .flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

impl<'s> Traefik<'s> {
    pub fn new(stream: &'s Stream) -> Self {
        let mut middlewares = HashMap::<_, Vec<_>>::new();
        for middleware in stream.matching(|object| object.is(MIDDLEWARE)) {
            middlewares
                .entry(joined_name(middleware.namespace(), middleware.name()))
                .or_default()
                .push(middleware);
        }
        Self { stream, middlewares }
    }
}

impl Implementation for Traefik<'_> {
    fn manner(&self) -> Manner {
        Manner {
            wildcards_take_closing_dot: false,
            ..Manner::new(HostChoice::ByRank, PathReading::KeepsReserved)
        }
    }

    fn own_controller(&self) -> Option<&'static str> {
        Some(controller::TRAEFIK)
    }

    fn regex(&self, text: &str) -> Pattern {
        Pattern::new(text)
    }

    fn grpc_path(&self, service: &str, method: &str) -> PathMatch {
        PathMatch::Regex(Pattern::new(&grpc_regex(service, method)))
    }

    /// One number for all hosts, in which the path counts for far more than the hostname.
    fn rank(&self, place: &MatchPlace) -> Rank {
        let of_host = place.hostnames.iter().map(String::len).max().unwrap_or(0);
        if place.is_grpc {
            return [(of_host + grpc_rule_length(place)) as i64, 0, 0, 0];
        }
        let of_path = match place.path() {
            ("Exact", _) => 100_000,
            ("PathPrefix", "/") => 1,
            (_, path) => 10_000 + 100 * path.len(),
        };
        let of_conditions = place.matched.map_or(0, |matched| {
            1000 * usize::from(!matched.method().is_null())
                + 100 * matched.headers().count()
                + 10 * matched.query_parameters().count()
        });
        [
            (of_path + of_conditions + of_host + place.rules_from_here) as i64,
            0,
            0,
            0,
        ]
    }

    fn without_backend(&self) -> u16 {
        503
    }

    fn extension(&self, route: &Object, reference: ObjectReference) -> Option<Vec<Effect>> {
        let all = self
            .middlewares
            .get(&joined_name(route.namespace(), reference.name().text()))?;
        let mut related = all
            .iter()
            .filter(|middleware| self.stream.are_related(middleware, route));
        let middleware = related.next().filter(|_| reference.kind().text() == MIDDLEWARE.name)?;
        // Of two with one joined name, either may count.
        if related.any(|other| other["spec"] != middleware["spec"]) {
            return None;
        }
        let mut effects = Vec::new();
        for (kind, fields) in middleware["spec"].fields() {
            effects.extend(effect(kind, fields, middleware.namespace())?);
        }
        Some(effects)
    }
}

/// It has no anchors.
fn grpc_regex(service: &str, method: &str) -> String {
    let [service, method] = [service, method].map(|name| if name.is_empty() { "[^/]+" } else { name });
    format!("/{service}/{method}")
}

/// A GRPCRoute's match ranks by the length of the rule that Traefik writes for it.
fn grpc_rule_length(place: &MatchPlace) -> usize {
    let of_path = match place.matched.map(|matched| matched.grpc_method()) {
        None | Some(("", "")) => r#"PathPrefix("/")"#.len(),
        Some((service, method)) => r#"PathRegexp("")"#.len() + grpc_regex(service, method).len(),
    };
    let headers = place.matched.into_iter().flat_map(|matched| matched.headers());
    of_path
        + headers
            .map(|header| r#" && Header("","")"#.len() + header.name().text().len() + header.wanted().text().len())
            .sum::<usize>()
}

/// The outer None is for a Middleware that is not understood, and the inner for one that does nothing which a table holds.
fn effect(kind: &str, fields: &Value, namespace: &str) -> Option<Option<Effect>> {
    let text = |key: &str| fields[key].as_str().map(str::to_owned);
    let counted_by = || client_address(&fields["sourceCriterion"]["ipStrategy"]);
    Some(Some(match kind {
        "ipAllowList" => Effect::Allow(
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
        "compress" | "contentType" | "grpcWeb" | "retry" => return Some(None),
        "encodedCharacters" if fields["allowEncodedSlash"] == true => return Some(None),
        "encodedCharacters" => Effect::RefuseEncodedSlash,
        "headers" if fields.fields().all(|(key, _)| key.starts_with("accessControl")) => Effect::Cors(cors(fields)),
        // It replaces only what it matches, which for these is the whole path.
        "replacePathRegex" => {
            let regex = text("regex")
                .filter(|regex| regex.trim_start_matches("(?i)").starts_with('^') && regex.ends_with(".*"))?;
            Effect::Rewrite(Rewrite::Captures {
                pattern: Pattern::new(&regex),
                target: text("replacement")?.replace(['{', '}'], ""),
            })
        }
        _ => return None,
    }))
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
