//! Which routes share a Gateway, and how its implementation reads them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::engine::Environment;
use crate::k8s::kinds;
use crate::k8s::view::{ObjectReference, Route, RouteRule};
use crate::model::Object;
use crate::routing::RouteTable;
use crate::routing::read::gateway::attach::parent_kind;
use crate::routing::read::gateway::{Attachment, RouteReader};
use crate::traffic::graph::Graph;

/// One for each implementation of the input's Gateways, by its name.
pub struct Readers<'g> {
    unknown: RouteReader<'g>,
    known: HashMap<&'static str, RouteReader<'g>>,
}

impl<'g> Readers<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut known = HashMap::new();
        for profile in graph.gateways.iter().map(|gateway| graph.profile_of(gateway)) {
            let reader = || RouteReader::new(graph.stream, profile);
            known.entry(profile.name.as_str()).or_insert_with(reader);
        }
        Self {
            unknown: RouteReader::new(graph.stream, graph.likely_profile()),
            known,
        }
    }

    pub fn of(&self, graph: &Graph, gateway: Option<&Object>) -> &RouteReader<'g> {
        let known = gateway.and_then(|gateway| self.known.get(graph.profile_of(gateway).name.as_str()));
        known.unwrap_or(&self.unknown)
    }
}

/// The routes of one environment that name one Gateway, attached or not.
pub struct GatewayGroup<'g> {
    pub name: String,
    pub environment: Environment,
    /// None if it is not in the input.
    pub gateway: Option<Object>,
    links: Vec<(&'g Object, ObjectReference<'g>)>,
}

pub fn groups<'g>(graph: &'g Graph) -> impl Iterator<Item = GatewayGroup<'g>> {
    let mut groups = BTreeMap::new();
    let has_hosts = |route: &&Object| {
        [kinds::HTTP_ROUTE, kinds::GRPC_ROUTE, kinds::TLS_ROUTE]
            .iter()
            .any(|&kind| route.is(kind))
    };
    for route in graph.routes.iter().filter(has_hosts) {
        for parent in Route::of(route)
            .parents()
            .filter(|parent| parent_kind(*parent).is_some())
        {
            let gateway = graph
                .holder_of(route, parent)
                .and_then(|holder| graph.gateway_behind(&holder));
            let (namespace, name) = match &gateway {
                Some(gateway) => (gateway.namespace(), gateway.name()),
                None => (parent.namespace_from(route), parent.name().text()),
            };
            let (name, environment) = (format!("{namespace}/{name}"), graph.environment_of(route));
            let group = groups.entry((name.clone(), environment)).or_insert(GatewayGroup {
                name,
                environment,
                gateway,
                links: Vec::new(),
            });
            group.links.push((route, parent));
        }
    }
    groups.into_values()
}

impl<'g> GatewayGroup<'g> {
    pub fn routes(&self) -> impl Iterator<Item = &'g Object> {
        self.links.chunk_by(|a, b| a.0.id == b.0.id).map(|links| links[0].0)
    }

    /// With the routes that the Gateway admits. One that is not in the input is taken to admit all.
    pub fn table(&self, graph: &Graph, readers: &Readers) -> RouteTable {
        let reader = readers.of(graph, self.gateway.as_ref());
        if let Some(gateway) = &self.gateway {
            return reader.table(std::slice::from_ref(&*graph.listeners_of(gateway)), self.routes());
        }
        // The listener on which a route redirects to HTTPS is for plain HTTP, and then the others are not.
        let redirecting = self.links.iter().filter(|(route, _)| only_goes_to_https(route));
        let plain: HashSet<&str> = redirecting.map(|(_, parent)| parent.section_name().text()).collect();
        let attachment = |&(route, parent): &(&'g Object, ObjectReference)| Attachment {
            is_https: match (parent.port().value().as_i64(), parent.section_name().as_str()) {
                (Some(port @ (80 | 443)), _) => Some(port == 443),
                _ if only_goes_to_https(route) => Some(false),
                (_, Some(section)) if !plain.is_empty() => Some(!plain.contains(section)),
                _ => None,
            },
            ..Attachment::anywhere(route)
        };
        reader.table_of(&self.links.iter().map(attachment).collect::<Vec<_>>())
    }
}

fn only_goes_to_https(route: &Object) -> bool {
    Route::of(route)
        .each_rule()
        .all(|rule: RouteRule| rule.redirect_to_https().is_some())
}
