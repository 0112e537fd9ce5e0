//! What Envoy Gateway 1.9 makes of routes and of its own objects. From internal/gatewayapi.

pub mod attachment;
mod effects;
#[cfg(test)]
mod golden;

use std::collections::HashMap;
use std::sync::Arc;

use super::filters::number;
use super::profile::Profile;
use super::standard::path_rank;
use super::{Attachment, Implementation, MatchPlace};
use crate::engine::Stream;
use crate::k8s::kinds::kind;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{ObjectReference, RouteRule, ValueMatch};
use crate::model::{Fields, Kind, Object};
use crate::routing::{Backend, Effect, Policy, Provenance, Rank};
use attachment::{PolicyIndex, PolicyTarget};
pub use effects::{client_address, is_harmless_from_a_client, removed_early};

pub const NAME: &str = "envoy-gateway";
const GROUP: &[&str] = &["gateway.envoyproxy.io"];
pub const SECURITY_POLICY: Kind = kind("SecurityPolicy", GROUP);
pub const TRAFFIC_POLICY: Kind = kind("BackendTrafficPolicy", GROUP);
pub const CLIENT_POLICY: Kind = kind("ClientTrafficPolicy", GROUP);
pub const ROUTE_FILTER: Kind = kind("HTTPRouteFilter", GROUP);
pub const BACKEND: Kind = kind("Backend", GROUP);

pub struct EnvoyGateway<'s> {
    stream: &'s Stream,
    policies: PolicyIndex,
    /// Its filters and backends.
    named: HashMap<(String, NamespacedName), Vec<Object>>,
}

impl<'s> EnvoyGateway<'s> {
    pub fn new(stream: &'s Stream) -> Self {
        let kinds = [SECURITY_POLICY, TRAFFIC_POLICY, CLIENT_POLICY, ROUTE_FILTER, BACKEND];
        let own = stream.matching(|object| kinds.iter().any(|&kind| object.is(kind)));
        let mut named = HashMap::<_, Vec<_>>::new();
        for object in &own {
            named
                .entry((object.kind().to_owned(), NamespacedName::of(object)))
                .or_default()
                .push(object.clone());
        }
        Self {
            stream,
            policies: PolicyIndex::of(&own),
            named,
        }
    }

    fn find(&self, route: &Object, kind: Kind, reference: ObjectReference) -> Option<&Object> {
        let name = NamespacedName::new(reference.namespace_from(route), reference.name().text());
        let all = self
            .named
            .get(&(kind.name.to_owned(), name))
            .filter(|_| reference.kind().text() == kind.name)?;
        all.iter().find(|object| self.stream.are_related(object, route))
    }
}

impl Implementation for EnvoyGateway<'_> {
    fn profile(&self) -> &'static Profile {
        Profile::called(NAME)
    }

    /// From sort.go. A method counts as a header, and a gRPC match as the path that it stands for.
    fn rank(&self, place: &MatchPlace) -> Rank {
        let Some(matched) = place.matched else {
            return [1, 0, 0, 0];
        };
        let of_path = match matched.grpc_method() {
            _ if !place.is_grpc => path_rank(self.profile(), place),
            (service, "") => 1 + service.len() as i64,
            ("", _) => i64::MAX - 1,
            _ => i64::MAX,
        };
        let count = |all: &mut dyn Iterator<Item = ValueMatch>| {
            all.fold((0, 0), |(count, exact), one| {
                (
                    count + 1,
                    exact + i64::from(one.match_type().text() != "RegularExpression"),
                )
            })
        };
        let method = i64::from(matched.method().as_str().is_some());
        let ((headers, exact_headers), (parameters, exact_parameters)) =
            (count(&mut matched.headers()), count(&mut matched.query_parameters()));
        // No match has as many as 32 parameters.
        [
            of_path,
            headers + method,
            exact_headers + method,
            32 * parameters + exact_parameters,
        ]
    }

    fn extension(&self, route: &Object, reference: ObjectReference) -> Option<Vec<Effect>> {
        let filter = self.find(route, ROUTE_FILTER, reference)?;
        filter["spec"]
            .fields()
            .map(|(key, fields)| effects::of_filter(self.profile(), key, fields))
            .collect()
    }

    fn attached(&self, attachment: &Attachment, rule: RouteRule) -> Vec<Arc<Policy>> {
        let route = attachment.route;
        let own = [PolicyTarget(route, rule.name().text()), PolicyTarget(route, "")];
        let above = attachment
            .listener
            .map(|(gateway, listener)| [PolicyTarget(gateway, listener), PolicyTarget(gateway, "")]);
        let above = above.as_slice().as_flattened();
        let all = [&own, above].concat();
        let find = |kind, targets: &[PolicyTarget]| self.policies.in_force(self.stream, kind, targets);

        let client = find(CLIENT_POLICY, above);
        let of_client = client
            .as_ref()
            .filter(|found| found.rival.is_none())
            .map(|found| found.spec.clone())
            .unwrap_or_default();
        let mut policies = Vec::new();
        for found in [
            client.filter(|_| attachment.is_https != Some(false)),
            find(SECURITY_POLICY, &all),
            find(TRAFFIC_POLICY, &all),
        ]
        .into_iter()
        .flatten()
        {
            let policy = &found.policy;
            let mut name = format!("the {} {}", policy.kind(), policy.name());
            let effects = match &found.rival {
                Some(rival) => {
                    name = format!("whichever of {name} and {} is older", rival.name());
                    vec![effects::unread(&name, policy.is(SECURITY_POLICY))]
                }
                None => effects::of_policy(policy, &found.spec, &of_client),
            };
            policies.extend(
                effects
                    .into_iter()
                    .map(|effect| Policy::new(&name, effect, Provenance::new(policy, "spec"))),
            );
        }
        policies
    }

    /// A Backend with one name in DNS.
    fn own_backend(&self, reference: ObjectReference, backend: &Backend) -> Option<(Backend, Option<Effect>)> {
        let spec = &self.find(&backend.origin.object, BACKEND, reference)?["spec"];
        let [endpoint] = spec["endpoints"].items() else {
            return None;
        };
        let hostname = endpoint["fqdn"]["hostname"].as_str()?;
        let backend = Backend {
            service: NamespacedName::of_service_host(hostname).unwrap_or_else(|| backend.service.clone()),
            external_name: Some(hostname.to_owned()),
            port: number(&endpoint["fqdn"]["port"]),
            ..backend.clone()
        };
        Some((
            backend,
            (spec["tls"]["insecureSkipVerify"] == true).then_some(Effect::UnverifiedTls),
        ))
    }
}
