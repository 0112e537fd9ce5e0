//! The proxies of a stream, each with its table. The listing, the trace and the comparisons all ask these.

pub mod balancers;
pub mod gateways;
pub mod ingress;
pub mod ingress_routes;
pub mod istio;
pub mod unread;

use std::collections::BTreeMap;

use super::graph::Graph;
use crate::controllers::nginx::balancer::{self, BalancerGuard};
use crate::controllers::vendor::Vendor;
use crate::engine::Environment;
use crate::k8s::hostnames::Takers;
use crate::k8s::kinds;
use crate::k8s::view::Ingress;
use crate::model::Object;
use crate::routing::RouteTable;
use crate::routing::read::ingress::Refused;
use crate::routing::read::traefik::TraefikObjects;
use balancers::NamedBalancer;
use gateways::Readers;
use ingress::IngressProxy;
use ingress_routes::TraefikProxy;
use unread::UnreadRouters;

/// What many requests share. The tables of Gateways are made for each request, from the few routes that have its host.
pub struct Proxies<'g> {
    pub ingresses: Vec<IngressProxy<'g>>,
    ingresses_by_host: Takers<usize>,
    pub traefiks: Vec<TraefikProxy<'g>>,
    pub balancers: Vec<NamedBalancer<'g>>,
    balancers_by_host: Takers<usize>,
    pub readers: Readers<'g>,
    pub unread: UnreadRouters,
}

/// One proxy as plain data, which outlives its stream.
pub struct Proxy {
    /// That of the objects which it reads.
    pub kind: &'static str,
    /// Its class, or its Gateway.
    pub name: String,
    pub environment: Environment,
    /// Its rules compete by rank with those of Traefik's other kinds.
    pub is_traefik: bool,
    /// False for a Gateway that is not in the input, whose listeners and policies are unknown.
    pub is_in_input: bool,
    /// What keeps clients away from its balancer. None if the input does not show that balancer.
    pub balancer_guards: Option<Vec<BalancerGuard>>,
    /// Of an Istio Gateway, the labels of the pods that serve it.
    pub selector: Option<String>,
    pub table: RouteTable,
    /// For HTTP and for HTTPS, where that is another.
    pub by_scheme: [Option<RouteTable>; 2],
}

impl Proxy {
    fn new(kind: &'static str, name: &str, environment: Environment, table: RouteTable) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            environment,
            is_traefik: false,
            is_in_input: true,
            balancer_guards: None,
            selector: None,
            table,
            by_scheme: [None, None],
        }
    }

    /// In another state of the manifests. An Ingress that states no class may have had any.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind && (self.name == other.name || self.name.is_empty() || other.name.is_empty())
    }

    pub fn title(&self) -> String {
        match self.kind {
            "HTTPRoute" | "VirtualService" => format!("the Gateway {}", self.name),
            _ if self.name.is_empty() => "the proxy for no class".to_owned(),
            _ => format!("the class {}", self.name),
        }
    }

    pub fn table_for(&self, is_https: bool) -> &RouteTable {
        self.by_scheme[usize::from(is_https)].as_ref().unwrap_or(&self.table)
    }
}

impl<'g> Proxies<'g> {
    pub fn new(graph: &'g Graph, refused: Refused) -> Self {
        let traefik = TraefikObjects::new(graph.stream);
        let of_group = |members: Vec<_>| IngressProxy::new(graph, Some(&traefik), &members, refused);
        let ingresses: Vec<IngressProxy> = ingress::groups(graph).map(of_group).collect();
        let mut ingresses_by_host = Takers::default();
        for (position, proxy) in ingresses.iter().enumerate() {
            let ignored = proxy
                .table
                .ignored
                .iter()
                .flat_map(|caveat| Ingress::of(&caveat.object).rules());
            let served = proxy.table.hosts().iter().map(|host| host.name.text());
            for name in served.chain(ignored.map(|rule| rule.host().text())) {
                ingresses_by_host.insert(name, position);
            }
        }
        let (balancers, mut balancers_by_host) = (balancers::all(graph), Takers::default());
        for (position, balancer) in balancers.iter().enumerate() {
            balancer
                .names
                .iter()
                .for_each(|name| balancers_by_host.insert(name, position));
        }
        Self {
            ingresses,
            ingresses_by_host,
            traefiks: ingress_routes::all(graph, &traefik),
            balancers,
            balancers_by_host,
            readers: Readers::new(graph),
            unread: UnreadRouters::new(graph),
        }
    }

    pub fn ingresses_for(&self, host: &str) -> impl Iterator<Item = &IngressProxy<'g>> {
        self.ingresses_by_host
            .of(host)
            .into_iter()
            .map(|at| &self.ingresses[at])
    }

    pub fn balancers_for(&self, host: &str) -> impl Iterator<Item = &NamedBalancer<'g>> {
        self.balancers_by_host
            .of(host)
            .into_iter()
            .map(|at| &self.balancers[at])
    }

    pub fn into_tables(self, graph: &Graph) -> Vec<Proxy> {
        let in_front = |pods: Option<&Object>| pods.map(|pods| balancer::of_services(graph.entrances_of(pods).iter()));
        let mut all = Vec::new();
        for proxy in self.ingresses {
            let (leader, environment) = (proxy.leader, graph.environment_of(&proxy.leader.ingress));
            all.push(Proxy {
                is_traefik: leader.vendor == Vendor::Traefik,
                balancer_guards: match proxy.settings.installation {
                    Some(_) => Some(proxy.settings.balancer_guards),
                    None if leader.vendor == Vendor::Alb => Some(balancer::of_alb(leader)),
                    None => in_front(graph.controller_of(leader).map(|one| &one.workload)),
                },
                by_scheme: proxy.by_scheme,
                ..Proxy::new(kinds::INGRESS.name, leader.class_name(), environment, proxy.table)
            });
        }
        for proxy in self.traefiks {
            all.push(Proxy {
                is_traefik: true,
                balancer_guards: in_front(proxy.controller.map(|one| &one.workload)),
                ..Proxy::new(kinds::INGRESS_ROUTE.name, proxy.class, proxy.environment, proxy.table)
            });
        }
        for group in gateways::groups(graph) {
            let of_gateway = |gateway: &Object| {
                let own = self.readers.of(graph, Some(gateway)).implementation.own_controller();
                let pods = own.and_then(|_| graph.traefiks_for(gateway).next());
                let stated = || Some(balancer::of_gateway(gateway)).filter(|all| !all.is_empty());
                in_front(pods.map(|one| &one.workload)).or_else(stated)
            };
            all.push(Proxy {
                is_in_input: group.gateway.is_some(),
                balancer_guards: group.gateway.as_ref().and_then(of_gateway),
                ..Proxy::new(
                    kinds::HTTP_ROUTE.name,
                    &group.name,
                    group.environment,
                    group.table(graph, &self.readers),
                )
            });
        }
        for group in istio::groups(graph) {
            let pods = group
                .gateway
                .as_ref()
                .and_then(|gateway| graph.istio_pods_of(gateway).next());
            all.push(Proxy {
                is_in_input: group.gateway.is_some(),
                balancer_guards: in_front(pods.as_ref()),
                selector: group.gateway.as_ref().map(istio::selector),
                ..Proxy::new(
                    kinds::VIRTUAL_SERVICE.name,
                    &group.name,
                    group.environment,
                    group.table(graph),
                )
            });
        }
        for balancer in self.balancers {
            let environment = graph.environment_of(balancer.service);
            all.push(Proxy {
                balancer_guards: Some(balancer::of_services([balancer.service].into_iter())),
                ..Proxy::new(kinds::SERVICE.name, "", environment, balancer.table())
            });
        }
        all
    }
}

/// The items of each environment, together with those that are in none.
pub fn per_environment<'o, T: Copy>(graph: &Graph, items: &[T], object: impl Fn(T) -> &'o Object) -> Vec<Vec<T>> {
    let mut groups = BTreeMap::<Environment, Vec<T>>::new();
    for &item in items {
        groups.entry(graph.environment_of(object(item))).or_default().push(item);
    }
    let common = groups.remove(&Environment::COMMON).unwrap_or_default();
    if groups.is_empty() {
        return vec![common];
    }
    groups.into_values().map(|own| [own, common.clone()].concat()).collect()
}
