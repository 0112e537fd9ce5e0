//! From a request's host to the objects that may take it.

use super::Graph;
use crate::k8s::hostnames::Takers;
use crate::k8s::view::{Gateway, Route, VirtualService};
use crate::model::Object;

/// Positions in the graph's lists.
#[derive(Default)]
pub struct ByHost {
    routes: Takers<usize>,
    gateways: Takers<usize>,
    virtual_services: Takers<usize>,
}

impl ByHost {
    fn new(graph: &Graph) -> Self {
        let mut all = Self::default();
        for (position, route) in graph.routes.iter().enumerate() {
            let hostnames = Route::of(route).hostnames();
            for hostname in hostnames.texts().chain(hostnames.list().is_empty().then_some("")) {
                all.routes.insert(hostname, position);
            }
        }
        for (position, gateway) in graph.gateways.iter().enumerate() {
            let listeners = graph.listeners_of(gateway);
            let of_holders = listeners
                .holders
                .iter()
                .flat_map(|holder| Gateway::of(holder).listeners());
            for hostname in of_holders.filter_map(|listener| listener.hostname().as_str()) {
                all.gateways.insert(hostname, position);
            }
        }
        for (position, service) in graph.virtual_services.iter().enumerate() {
            for host in VirtualService::of(service).hosts().texts() {
                all.virtual_services.insert(host, position);
            }
        }
        all
    }
}

impl Graph<'_> {
    fn by_host(&self) -> &ByHost {
        self.hosts.get_or_init(|| ByHost::new(self))
    }

    pub fn routes_for(&self, host: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_host().routes.of(host).into_iter().map(|at| &self.routes[at])
    }

    /// Those with a listener that has a hostname.
    pub fn gateways_for(&self, host: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_host()
            .gateways
            .of(host)
            .into_iter()
            .map(|at| &self.gateways[at])
    }

    pub fn virtual_services_for(&self, host: &str) -> impl Iterator<Item = &Object> + use<'_> {
        let positions = self.by_host().virtual_services.of(host);
        positions.into_iter().map(|at| &self.virtual_services[at])
    }
}
