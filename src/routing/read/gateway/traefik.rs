//! What Traefik 3.7 makes of routes and of the Middlewares that they name. From httproute.go and grpcroute.go in
//! pkg/provider/kubernetes/gateway, and from pkg/middlewares.

use std::collections::HashMap;

use serde_json::Value;

use super::filters::{number, texts, whole_path_regex};
use super::profile::Profile;
use super::{Implementation, MatchPlace};
use crate::controllers::controller;
use crate::controllers::nginx::annotations::address_list;
use crate::engine::Stream;
use crate::k8s::kinds::kind;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::ObjectReference;
use crate::model::{Fields, Kind, Object};
use crate::routing::{
    Backend, ClientAddress, Cors, Effect, FixedAnswer, HeaderChanges, Login, Manner, Passwords, PathMatch, Pattern,
    Rank, Rate, Requests, Rewrite,
};

pub const NAME: &str = "traefik";
pub const MIDDLEWARE: Kind = kind("Middleware", &["traefik.io"]);
pub const SERVICE: Kind = kind("TraefikService", &["traefik.io"]);
pub const TRANSPORT: Kind = kind("ServersTransport", &["traefik.io"]);
/// Traefik takes no empty list of addresses, and no client has this one.
pub const NOBODY: &str = "0.0.0.0/32";
/// What stands for the wildcard of an origin, in a regular expression.
pub const ONE_LABEL: &str = "[A-Za-z0-9-]+";

pub struct Traefik<'s> {
    stream: &'s Stream,
    /// Its own, by their kinds and joined names.
    objects: HashMap<(String, String), Vec<Object>>,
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
        let mut objects = HashMap::<_, Vec<_>>::new();
        for object in stream.matching(|object| [MIDDLEWARE, SERVICE, TRANSPORT].iter().any(|&kind| object.is(kind))) {
            let key = (object.kind().to_owned(), joined_name(object.namespace(), object.name()));
            objects.entry(key).or_default().push(object);
        }
        Self { stream, objects }
    }

    /// None as well if two have one joined name, as either may count.
    fn find(&self, from: &Object, kind: Kind, name: &str) -> Option<&Object> {
        let all = self
            .objects
            .get(&(kind.name.to_owned(), joined_name(from.namespace(), name)))?;
        let mut related = all.iter().filter(|object| self.stream.are_related(object, from));
        let first = related.next()?;
        related.all(|other| other["spec"] == first["spec"]).then_some(first)
    }
}

impl Implementation for Traefik<'_> {
    fn profile(&self) -> &'static Profile {
        Profile::called(NAME)
    }

    fn manner(&self) -> Manner {
        Manner {
            wildcards_take_closing_dot: false,
            ..Manner::new(self.profile().hosts, self.profile().paths)
        }
    }

    fn own_controller(&self) -> Option<&'static str> {
        Some(controller::TRAEFIK)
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
        let middleware = self
            .find(route, MIDDLEWARE, reference.name().text())
            .filter(|_| reference.kind().text() == MIDDLEWARE.name)?;
        let mut effects = Vec::new();
        for (kind, fields) in middleware["spec"].fields() {
            effects.extend(effect(kind, fields, middleware.namespace())?);
        }
        Some(effects)
    }

    /// A TraefikService that stands for one Service.
    fn own_backend(&self, reference: ObjectReference, backend: &Backend) -> Option<(Backend, Option<Effect>)> {
        let is_own = reference.kind().text() == SERVICE.name && reference.namespace().is_null();
        let own = self
            .find(&backend.origin.object, SERVICE, reference.name().text())
            .filter(|_| is_own)?;
        let [service] = own["spec"]["weighted"]["services"].items() else {
            return None;
        };
        if service["kind"] == SERVICE.name {
            return None;
        }
        let transport = self.find(own, TRANSPORT, service["serversTransport"].text());
        let is_unverified =
            service["scheme"] == "https" && transport.is_some_and(|found| found["spec"]["insecureSkipVerify"] == true);
        let backend = Backend {
            service: NamespacedName::new(
                service["namespace"].as_str().unwrap_or(own.namespace()),
                service["name"].text(),
            ),
            port: service["port"].as_i64(),
            ..backend.clone()
        };
        Some((backend, is_unverified.then_some(Effect::UnverifiedTls)))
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
        "ipAllowList" if texts(&fields["sourceRange"]) == [NOBODY] && !fields["rejectStatusCode"].is_null() => {
            Effect::Fixed(FixedAnswer::new(Requests::All, number(&fields["rejectStatusCode"])?))
        }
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
        "compress" | "contentType" | "grpcWeb" | "retry" => return Some(None),
        "encodedCharacters" if fields["allowEncodedSlash"] == true => return Some(None),
        "encodedCharacters" => Effect::RefuseEncodedSlash,
        "headers" if fields.fields().all(|(key, _)| key.starts_with("accessControl")) => Effect::Cors(cors(fields)),
        "headers"
            if fields
                .fields()
                .all(|(key, set)| key == "customRequestHeaders" && set.fields().all(|(_, value)| value == "")) =>
        {
            Effect::RequestHeaders(HeaderChanges::removing(
                fields["customRequestHeaders"]
                    .fields()
                    .map(|(name, _)| name.clone())
                    .collect(),
            ))
        }
        "replacePathRegex" => Effect::Rewrite(Rewrite::Captures {
            pattern: whole_path_regex(fields["regex"].text())?,
            target: text("replacement")?.replace(['{', '}'], ""),
        }),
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
