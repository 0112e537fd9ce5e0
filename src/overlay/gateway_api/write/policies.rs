//! Attaches an implementation's policies to the routes, the listeners and the Gateways that were written.

use serde_json::{Value, json};

use super::companions::Companions;
use super::gateway::{GatewayChange, WrittenGateway};
use super::listeners::{ListenerChoice, Listeners};
use super::routes::PlannedRoute;
use crate::k8s::kinds::GATEWAY_GROUP;
use crate::model::Object;
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::emit::rules::Extension;
use crate::overlay::gateway_api::host_plan::NamePlan;

const MOST_TARGETS: usize = 16;

/// `routes` are those of one Ingress, which share a policy where they have the same.
pub fn attach_to_routes(routes: &[PlannedRoute], companions: &mut Companions) {
    let mut distinct: Vec<(&Extension, Vec<Value>)> = Vec::new();
    for route in routes {
        let target = json!({"group": GATEWAY_GROUP, "kind": route.kind.name, "name": route.name});
        for policy in &route.policies {
            match distinct
                .iter_mut()
                .rfind(|(known, targets)| *known == policy && targets.len() < MOST_TARGETS)
            {
                Some((_, targets)) => targets.push(target.clone()),
                None => distinct.push((policy, vec![target.clone()])),
            }
        }
    }
    for (policy, targets) in distinct {
        companions.route_policy(routes[0].ingress, policy, targets);
    }
}

pub struct GatewayTargets<'a> {
    pub gateways: &'a [WrittenGateway],
    pub namespace: &'a str,
    pub listeners: &'a Listeners,
}

impl GatewayTargets<'_> {
    pub fn attach_to_gateways(&self, emitter: &dyn Emitter, ingress: &Object, companions: &mut Companions) {
        for gateway in self
            .gateways
            .iter()
            .filter(|gateway| !matches!(gateway.change, GatewayChange::None))
        {
            for policy in emitter.gateway_policies(matches!(gateway.change, GatewayChange::Add)) {
                companions.gateway_policy(ingress, &gateway.expected, self.namespace, None, &policy);
            }
        }
    }

    pub fn attach_to_listener(&self, name: &NamePlan, choice: ListenerChoice, companions: &mut Companions) {
        if let (Some(policy), Some(index), Some(rule)) = (&name.listener_policy, choice.tls, name.https.first()) {
            let listener = &self.listeners.all[index];
            let gateway = &self.gateways[listener.gateway].expected;
            companions.gateway_policy(rule.ingress(), gateway, self.namespace, Some(&listener.name), policy);
        }
    }
}
