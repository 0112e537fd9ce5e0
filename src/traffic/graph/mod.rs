//! The hops of the input and what leads from each to the next. This file has the nodes; the others each have one kind of edge.
//!
//! An index that few inputs need is built when it is first asked for. That happens on rayon's threads, so building
//! one must not itself use rayon, as `Stream::of_kinds` does: the thread could take up a job that waits for the index.

mod accounts;
mod addresses;
mod claims;
mod classes;
mod grants;
mod hosts;
mod istio;
mod listeners;
mod names;
mod pods;
mod secrets;

use std::sync::OnceLock;

use crate::controllers::classes::{Installations, ServedIngress};
use crate::engine::{Environment, Group, Stream, Territories};
use crate::k8s::balancer::{Balancers, Targets};
use crate::k8s::kinds;
use crate::k8s::workload::pods::Pods;
use crate::model::{Kind, Object, Purpose, Version};
use crate::routing::read::gateway::profile::Profile;
pub use addresses::{asked_addresses, metallb_annotation};
pub use grants::Permission;
pub use istio::{gateway_target, server_hosts, service_target};
pub use names::{NearMiss, Referent};

pub const READS: &[Kind] = kinds::workloads_and![
    kinds::ADDRESS_POOL,
    kinds::ALB_PARAMETERS,
    kinds::APPLICATION,
    kinds::APPLICATION_SET,
    kinds::CERTIFICATE,
    kinds::CLUSTER_ROLE,
    kinds::CLUSTER_ROLE_BINDING,
    kinds::CONFIG_MAP,
    kinds::DESTINATION_RULE,
    kinds::ENDPOINTS,
    kinds::GATEWAY,
    kinds::GATEWAY_CLASS,
    kinds::GRPC_ROUTE,
    kinds::HELM_RELEASE,
    kinds::HTTP_ROUTE,
    kinds::INGRESS,
    kinds::INGRESS_CLASS,
    kinds::INGRESS_ROUTE,
    kinds::ISTIO_GATEWAY,
    kinds::ISTIO_OPERATOR,
    kinds::LISTENER_SET,
    kinds::NAMESPACE,
    kinds::NETWORK_POLICY,
    kinds::OCI_REPOSITORY,
    kinds::REFERENCE_GRANT,
    kinds::ROLE,
    kinds::ROLE_BINDING,
    kinds::SERVICE,
    kinds::SERVICE_ACCOUNT,
    kinds::TARGET_GROUP_BINDING,
    kinds::TCP_ROUTE,
    kinds::TLS_ROUTE,
    kinds::UDP_ROUTE,
    kinds::VIRTUAL_SERVICE,
];

const ROUTES: [Kind; 5] = [
    kinds::HTTP_ROUTE,
    kinds::GRPC_ROUTE,
    kinds::TLS_ROUTE,
    kinds::TCP_ROUTE,
    kinds::UDP_ROUTE,
];

/// The nodes are the objects that are bound for the cluster. Any other can only show that nothing is wrong.
pub struct Graph<'s> {
    pub stream: &'s Stream,
    pub cluster: Version,

    pub installed: Installations,
    pub entries: Vec<ServedIngress>,
    pub gateways: Vec<Object>,
    pub listener_sets: Vec<Object>,
    pub routes: Vec<Object>,
    pub ingress_routes: Vec<Object>,
    pub istio_gateways: Vec<Object>,
    pub virtual_services: Vec<Object>,
    pub services: Vec<Object>,
    pub workloads: Vec<Object>,
    pub roles: Vec<Object>,
    pub bindings: Vec<Object>,

    pub address_pools: Vec<Object>,
    /// The CustomResourceDefinitions.
    pub definitions: Vec<Object>,
    pub istio_operators: Vec<Object>,
    /// GKE's.
    pub health_check_policies: Vec<Object>,
    pub has_endpoints: bool,
    pub pods: Pods,
    territories: Territories,
    class_names: classes::ClassNames,
    claims: claims::PathClaims,
    grants: grants::ReferenceGrants,
    policies: pods::Policies,
    rules: istio::Rules,
    secrets: secrets::TlsSecrets,

    accounts: OnceLock<accounts::Accounts>,
    addresses: OnceLock<addresses::AskedAddresses>,
    balancers: OnceLock<Balancers>,
    entrances: OnceLock<pods::Entrances>,
    hosts: OnceLock<hosts::ByHost>,
    listeners: OnceLock<listeners::ByGateway>,
    likely_profile: OnceLock<&'static Profile>,
    fronts: OnceLock<pods::Fronts>,
    gateway_names: OnceLock<names::NameIndex>,
    istio_gateway_names: OnceLock<names::NameIndex>,
    istio_pods: OnceLock<istio::PodsByLabel>,
    idle_istio_pods: OnceLock<Group>,
    near_pods: OnceLock<pods::NearPods>,
    routed: OnceLock<names::Routed>,
    service_names: OnceLock<names::NameIndex>,
}

impl<'s> Graph<'s> {
    /// Whether the balancers in front of a Service pass its node ports by.
    pub fn is_reached_at_pods(&self, service: &Object) -> bool {
        self.balancers
            .get_or_init(|| Balancers::new(self.stream))
            .targets(service)
            == Some(Targets::Pods)
    }

    pub fn new(stream: &'s Stream, cluster: Version) -> Self {
        let nodes = |kinds: &[Kind]| -> Vec<Object> {
            stream
                .of_kinds(kinds)
                .into_iter()
                .filter(|object| object.purpose == Purpose::Manifest)
                .collect()
        };
        let installed = Installations::of(stream);
        let ingresses = nodes(&[kinds::INGRESS]);
        let services = nodes(&[kinds::SERVICE]);
        let workloads = nodes(kinds::WORKLOADS);
        let gateways = nodes(&[kinds::GATEWAY]);
        let routes = nodes(&ROUTES);
        let ingress_routes = nodes(&[kinds::INGRESS_ROUTE]);
        let istio_gateways = nodes(&[kinds::ISTIO_GATEWAY]);
        let virtual_services = nodes(&[kinds::VIRTUAL_SERVICE]);
        let all = [
            &ingresses,
            &services,
            &workloads,
            &gateways,
            &routes,
            &ingress_routes,
            &istio_gateways,
            &virtual_services,
        ];
        let territories = Territories::new(stream, all.into_iter().flatten());

        let classify = || {
            let entries = installed.serve(stream, ingresses);
            let claims = claims::PathClaims::new(stream, &territories, &entries);
            (entries, claims)
        };
        let ((entries, claims), pods) = rayon::join(classify, || Pods::new(stream));
        Self {
            stream,
            cluster,
            class_names: classes::ClassNames::new(&installed.classes, &installed.controllers),
            installed,
            entries,
            gateways,
            listener_sets: nodes(&[kinds::LISTENER_SET]),
            routes,
            ingress_routes,
            istio_gateways,
            virtual_services,
            services,
            workloads,
            roles: nodes(&[kinds::ROLE, kinds::CLUSTER_ROLE]),
            bindings: stream.of_kinds(&[kinds::ROLE_BINDING, kinds::CLUSTER_ROLE_BINDING]),
            address_pools: stream.of_kinds(&[kinds::ADDRESS_POOL]),
            definitions: stream.of_kinds_called([kinds::DEFINITION]),
            istio_operators: stream.of_kinds(&[kinds::ISTIO_OPERATOR]),
            health_check_policies: stream.of_kinds_called(["HealthCheckPolicy"]),
            has_endpoints: !stream.of_kinds(&[kinds::ENDPOINTS]).is_empty(),
            pods,
            territories,
            claims,
            grants: grants::ReferenceGrants::new(stream),
            policies: pods::Policies::new(stream),
            rules: istio::Rules::new(stream),
            secrets: secrets::TlsSecrets::new(stream),
            accounts: OnceLock::new(),
            addresses: OnceLock::new(),
            balancers: OnceLock::new(),
            entrances: OnceLock::new(),
            hosts: OnceLock::new(),
            listeners: OnceLock::new(),
            likely_profile: OnceLock::new(),
            fronts: OnceLock::new(),
            gateway_names: OnceLock::new(),
            istio_gateway_names: OnceLock::new(),
            istio_pods: OnceLock::new(),
            idle_istio_pods: OnceLock::new(),
            near_pods: OnceLock::new(),
            routed: OnceLock::new(),
            service_names: OnceLock::new(),
        }
    }

    pub fn environment_of(&self, object: &Object) -> Environment {
        self.territories.environment_of(self.stream, object)
    }

    /// Whether nothing in the input shows the two to be for different clusters.
    pub fn are_together(&self, a: &Object, b: &Object) -> bool {
        let environments = [a, b].map(|object| self.environment_of(object));
        (environments[0] == environments[1] || environments.contains(&Environment::COMMON))
            && self.stream.are_related(a, b)
            && !self.stream.are_in_folders_apart(a, b)
    }
}
