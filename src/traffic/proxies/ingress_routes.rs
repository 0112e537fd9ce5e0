//! Which IngressRoutes share a Traefik.

use std::collections::BTreeMap;

use super::per_environment;
use crate::controllers::controller::Controller;
use crate::engine::Environment;
use crate::k8s::view::IngressRoute;
use crate::model::Object;
use crate::routing::RouteTable;
use crate::routing::read::traefik::{TraefikObjects, ingress_routes};
use crate::traffic::graph::Graph;

pub struct TraefikProxy<'g> {
    pub class: &'g str,
    pub environment: Environment,
    /// None unless the input has just one that may serve them.
    pub controller: Option<&'g Controller>,
    pub table: RouteTable,
}

pub fn all<'g>(graph: &'g Graph, objects: &TraefikObjects) -> Vec<TraefikProxy<'g>> {
    let mut by_class = BTreeMap::<&str, Vec<&Object>>::new();
    for route in &graph.ingress_routes {
        by_class.entry(IngressRoute::of(route).class()).or_default().push(route);
    }
    let mut all = Vec::new();
    for (class, routes) in by_class {
        for routes in per_environment(graph, &routes, |route| route) {
            let serves = |one: &&Controller| {
                let own = one.flags.non_empty("providers.kubernetescrd.ingressclass");
                own.map_or(class.is_empty() || class == "traefik", |own| own == class)
            };
            let mut controllers = graph.traefiks_for(routes[0]).filter(serves);
            let controller = controllers.next().filter(|_| controllers.next().is_none());
            all.push(TraefikProxy {
                class,
                environment: graph.environment_of(routes[0]),
                controller,
                table: ingress_routes::table(objects, &routes, controller.map(|one| &one.flags)),
            });
        }
    }
    all
}
