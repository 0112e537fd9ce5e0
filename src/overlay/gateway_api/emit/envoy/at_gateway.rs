//! The Gateway's own policies: those that the controller's settings call for, and those that will be in force.

use serde_json::Value;

use super::{clients, security, traffic};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, TargetedPolicy};
use crate::model::{Finding, Kind, Object, Problem, code};
use crate::overlay::gateway_api::emit::EmitterInput;
use crate::overlay::gateway_api::emit::rules::{Extension, is_within};
use crate::overlay::gateway_api::host_plan::HostPlan;
use crate::overlay::gateway_api::report;
use crate::overlay::gateway_api::write::home::GatewayHome;
use crate::routing::read::gateway::envoy::attachment::{PolicyIndex, PolicyTarget};
use crate::routing::read::gateway::envoy::{
    CLIENT_POLICY, SECURITY_POLICY, TRAFFIC_POLICY, client_address, removed_early,
};
use crate::routing::{ClientAddress, Effect, kind};
use crate::wording::{Command, listed};

pub struct AtGateway {
    pub client: GatewayPolicy,
    pub traffic: GatewayPolicy,
    pub security: GatewayPolicy,
    /// The input lacks the Gateway, which may have any policy.
    is_unseen: bool,
    pub may_write: bool,
    /// The headers of logins that it takes away from every client.
    vouched: Vec<String>,
}

/// Each spec is without targets, and null if there is none.
pub struct GatewayPolicy {
    kind: Kind,
    pub wanted: Value,
    pub in_force: Value,
    /// The input's, by name.
    source: Option<String>,
    /// Those of the input that are for one listener, each with its name.
    of_listeners: Vec<(String, Value)>,
}

impl GatewayPolicy {
    /// Whether the one in force says all that is wanted, and perhaps more.
    pub fn is_in_place(&self) -> bool {
        is_within(&self.wanted, &self.in_force)
    }

    /// Whether the one in force is someone else's, which a route's own must not take away.
    pub fn is_foreign(&self) -> bool {
        !self.of_listeners.is_empty() || (!self.in_force.is_null() && self.in_force != self.wanted)
    }

    /// The name of someone else's that has this key, for the Gateway or for any of its listeners.
    pub fn foreign_with(&self, key: &str) -> Option<&str> {
        let of_listeners = self.of_listeners.iter().map(|(name, spec)| (name, spec));
        let mut all = self
            .source
            .iter()
            .map(|name| (name, &self.in_force))
            .chain(of_listeners);
        all.find(|(_, spec)| self.is_foreign() && !spec[key].is_null())
            .map(|(name, _)| name.as_str())
    }

    /// As in `add this to ...`.
    pub fn title(&self) -> String {
        match &self.source {
            Some(name) => format!("the {} {name}", self.kind.name),
            None => format!("a {} for the Gateway, in the input", self.kind.name),
        }
    }
}

impl AtGateway {
    pub fn of(input: &EmitterInput) -> Self {
        let found = input.home.gateways.first();
        let may_write = GatewayHome::may_write(input.options, found);
        let index = PolicyIndex::of(input.existing.extensions());
        let of_input = |kind: Kind, section: &str| {
            let own = index.in_force(input.stream, kind, &[PolicyTarget(found?, section)])?;
            Some((own.policy.name().to_owned(), own.spec))
        };
        let policy = |kind: Kind, wanted: Value, may_add: bool| {
            // lbfix gives some listeners a ClientTrafficPolicy itself, and the check sees any other.
            let listeners = found
                .iter()
                .flat_map(|gateway| Gateway::of(gateway).listeners())
                .filter(|_| kind != CLIENT_POLICY);
            let (source, own) = of_input(kind, "").unzip();
            GatewayPolicy {
                kind,
                in_force: own.unwrap_or_else(|| if may_add { wanted.clone() } else { Value::Null }),
                wanted,
                source,
                of_listeners: listeners
                    .filter_map(|listener| of_input(kind, listener.name().text()))
                    .collect(),
            }
        };
        // A Gateway of the input may have other routes. Their timeouts and guards stay, and so must whose address those judge.
        let is_new = may_write && found.is_none();
        let depends_on_clients = |policy: &Object| {
            let is_for_a_gateway = || {
                TargetedPolicy::of(policy)
                    .targets()
                    .any(|target| target.kind().text() == kinds::GATEWAY.name)
            };
            !policy["spec"]["authorization"].is_null() || (policy.is(CLIENT_POLICY) && is_for_a_gateway())
        };
        let may_add_client = is_new || (may_write && !input.existing.extensions().any(depends_on_clients));
        let client = policy(CLIENT_POLICY, clients::of_gateway(input), may_add_client);
        let mut vouched = clients::vouched_headers(input.table);
        vouched.retain(|header| removed_early(&client.in_force, header));
        Self {
            client,
            vouched,
            traffic: policy(TRAFFIC_POLICY, traffic::of_controller(input.settings), is_new),
            security: policy(SECURITY_POLICY, security::of_controller(input), is_new),
            is_unseen: found.is_none() && !may_write,
            may_write,
        }
    }

    /// A route's `mergeType`, where it must keep what the Gateway's policy of that kind says.
    pub fn merge_type(&self, policy: &GatewayPolicy) -> Option<&'static str> {
        (self.is_unseen || policy.is_foreign()).then_some("StrategicMerge")
    }

    /// A new Gateway gets all that are in force, as it may be the second of its class.
    pub fn policies(&self, is_new: bool) -> Vec<Extension> {
        let all = [
            (&self.client, "clients"),
            (&self.traffic, "traffic"),
            (&self.security, "access"),
        ];
        let needed = all
            .into_iter()
            .filter(|(policy, _)| !policy.in_force.is_null() && (is_new || policy.source.is_none()));
        needed
            .map(|(policy, purpose)| Extension::new(policy.kind, purpose, policy.in_force.clone()))
            .collect()
    }

    /// If Envoy would judge another address than nginx did: that of a balancer, which may well be on a list.
    pub fn address_fault(&self, effect: &Effect) -> Option<Problem> {
        let (source, client) = (effect.client_address()?, &self.client);
        let [wanted, in_force] =
            [&client.wanted, &client.in_force].map(|spec| (client_address(spec), spec["proxyProtocol"].is_null()));
        match source {
            ClientAddress::Forwarded { header, .. } if wanted.0.as_ref() != Some(source) => {
                let message = format!(
                    "it judges the address in {header} from some peers only, and Envoy would believe that header from any"
                );
                let flag = Command::set("gateway-api.drop", "forwarded-for-header");
                Some(Problem::new(message).help(format!("if the balancer sets X-Forwarded-For too, add {flag}")))
            }
            _ if wanted != in_force => {
                let message = "it judges the client's address, which the Gateway would not find as the controller does";
                let help = format!(
                    "give {} the controller's: {}",
                    client.title(),
                    clients::address_settings(&client.wanted)
                );
                Some(Problem::new(message).help(help))
            }
            _ => None,
        }
    }

    pub fn findings(&self, hosts: &[&HostPlan]) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.client.is_in_place() {
            let message = format!(
                "the Gateway does not treat clients as the controller did: without that, a header with an underscore gets 400, \
                 and a balancer's headers are not believed; lbfix would give it {}",
                self.client.wanted
            );
            findings.push(
                Finding::new(code::ROUTE_GATEWAY, message).help(format!("put that into {}", self.client.title())),
            );
        }
        if !self.vouched.is_empty() {
            let message = format!(
                "every host: so that no client can pose as a login server, no backend gets a client's own {}",
                listed(&self.vouched)
            );
            let mut finding =
                Finding::new(kind::LOGIN.code, message).help("check that no other backend needs them from its clients");
            finding.traffic = Some(Box::new(report::traffic_of(kind::LOGIN, hosts.iter().copied())));
            findings.push(finding);
        }
        if !self.security.in_force.is_null() && !self.security.is_foreign() {
            let message = "the controller's address lists hold for the whole Gateway, so also for its ports and for routes that are added later, such as cert-manager's";
            findings.push(
                Finding::new(code::ROUTE_DEFAULTS, message).help("a route's own SecurityPolicy takes their place"),
            );
        }
        findings
    }
}
