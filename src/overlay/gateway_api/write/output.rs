//! All that the hosts of one class need, before any of it is applied.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::gateway::WrittenGateway;
use super::routes::PlannedRoute;
use crate::engine::Inventory;
use crate::model::{Finding, Id, Object};

#[derive(Default)]
pub struct WrittenObjects<'t> {
    /// Those that name the hosts, in input order.
    pub(super) ingresses: Vec<&'t Object>,
    /// Those that stay as they are, even with `keepIngress: false`.
    pub(super) kept: HashSet<Id>,
    pub(super) hostnames: HashSet<&'t str>,
    pub(super) gateways: Vec<WrittenGateway>,
    /// The controller or the Ingress before which a new Gateway goes, and the Gateway's namespace.
    pub(super) gateway_place: Option<(Object, String)>,
    /// By their Ingress.
    pub(super) routes: BTreeMap<Id, Vec<(PlannedRoute<'t>, Value)>>,
    /// Those of the routes, by their Ingress.
    pub(super) policies: BTreeMap<Id, Vec<Value>>,
    /// The Gateway's policies, and the routes of its TCP and UDP ports.
    pub(super) of_gateway: Vec<Value>,
    /// Each list with the Ingress that it follows.
    pub(super) companions: Vec<(Object, Vec<Value>)>,
    pub(super) findings: Vec<Finding>,
    pub inventory: Inventory,
}

impl WrittenObjects<'_> {
    /// Each with its namespace. Empty if no host needs a new route.
    pub fn gateways(&self) -> impl Iterator<Item = (&Value, &str)> {
        self.gateways
            .iter()
            .map(|gateway| (&gateway.expected, self.gateway_namespace()))
    }

    fn gateway_namespace(&self) -> &str {
        self.gateway_place.as_ref().map_or("", |(_, namespace)| namespace)
    }

    /// The routes and their companions, each with the namespace that it has unless it states another.
    pub fn others<'s>(&'s self) -> impl Iterator<Item = (&'s Value, &'s str)> {
        let routes = self
            .routes
            .values()
            .flatten()
            .map(|(route, value)| (value, route.ingress.namespace()));
        let of_ingress = |ingress: &&'s Object| {
            let (own, namespace) = (self.policies.get(&ingress.id), ingress.namespace());
            own.into_iter().flatten().map(move |value| (value, namespace))
        };
        let of_gateway = self.of_gateway.iter().map(|value| (value, self.gateway_namespace()));
        routes
            .chain(self.ingresses.iter().flat_map(of_ingress))
            .chain(of_gateway)
            .chain(
                self.companions
                    .iter()
                    .flat_map(|(ingress, values)| values.iter().map(|value| (value, ingress.namespace()))),
            )
    }
}
