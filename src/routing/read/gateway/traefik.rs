//! What Traefik 3.7 makes of the routes of Gateway API. From httproute.go and grpcroute.go in
//! pkg/provider/kubernetes/gateway.

use super::profile::Profile;
use super::{Implementation, MatchPlace};
use crate::controllers::controller;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::ObjectReference;
use crate::model::{Fields, Object};
use crate::routing::read::traefik::{MIDDLEWARE, SERVICE, TRANSPORT, TraefikObjects};
use crate::routing::{Backend, Effect, Manner, PathMatch, Pattern, Provenance, Rank};

pub const NAME: &str = "traefik";

pub struct Traefik<'s>(pub TraefikObjects<'s>);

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
        let (origin, name) = (Provenance::new(route, reference), reference.name().text());
        let policies =
            (reference.kind().text() == MIDDLEWARE.name).then(|| self.0.policies(&origin, route.namespace(), name))?;
        Some(policies.iter().map(|policy| policy.effect.clone()).collect())
    }

    /// A TraefikService that stands for one Service.
    fn own_backend(&self, reference: ObjectReference, backend: &Backend) -> Option<(Backend, Option<Effect>)> {
        let is_own = reference.kind().text() == SERVICE.name && reference.namespace().is_null();
        let own = self
            .0
            .beside(&backend.origin.object, SERVICE, reference.name().text())
            .filter(|_| is_own)?;
        let [service] = own["spec"]["weighted"]["services"].items() else {
            return None;
        };
        if service["kind"] == SERVICE.name {
            return None;
        }
        let transport = self.0.beside(own, TRANSPORT, service["serversTransport"].text());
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
