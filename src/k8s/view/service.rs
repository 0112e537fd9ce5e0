//! Services, and the Endpoints of those that have no selector.

use super::common::{Metadata, StringMap};
use super::field::{Field, views};
use crate::model::Fields;

views! {
    pub struct Service: of, new;
    pub struct ServicePort;
    pub struct Endpoints: of;
}

impl<'a> Service<'a> {
    pub fn service_type(self) -> Field<'a> {
        self.key("spec").key("type")
    }

    pub fn selector(self) -> StringMap<'a> {
        StringMap(self.key("spec").key("selector"))
    }

    pub fn port_list(self) -> Field<'a> {
        self.key("spec").key("ports")
    }

    pub fn external_ips(self) -> Field<'a> {
        self.key("spec").key("externalIPs")
    }

    pub fn external_traffic_policy(self) -> Field<'a> {
        self.key("spec").key("externalTrafficPolicy")
    }

    pub fn annotations(self) -> StringMap<'a> {
        Metadata::inside(self.0).annotations()
    }

    pub fn port(self, index: usize) -> ServicePort<'a> {
        ServicePort(self.port_list().item(index))
    }

    pub fn ports(self) -> impl Iterator<Item = ServicePort<'a>> {
        self.port_list().items().map(ServicePort)
    }

    /// The first with this name, number or target, as ingress-nginx looks a backend's port up.
    pub fn port_called(self, written: &str) -> Option<ServicePort<'a>> {
        self.ports().find(|port| {
            [port.name(), port.port(), port.target_port()]
                .iter()
                .any(|field| field.value().printed() == written)
        })
    }

    pub fn is_load_balancer(self) -> bool {
        self.service_type().text() == "LoadBalancer"
    }

    pub fn is_external_name(self) -> bool {
        self.service_type().text() == "ExternalName"
    }

    /// Whether its endpoints come from its selector.
    pub fn selects_pods(self) -> bool {
        self.selector().keys().next().is_some() && !self.is_external_name()
    }

    /// Whether it sends traffic to nodes that drop it unless they run a pod.
    /// A cloud balancer alone does not: it probes the health-check port and skips those nodes.
    pub fn needs_a_pod_on_every_node(self) -> bool {
        let reaches_every_node = self.service_type().text() == "NodePort" || !self.external_ips().list().is_empty();
        self.external_traffic_policy().text() == "Local" && reaches_every_node
    }

    pub fn cluster_ip(self) -> Field<'a> {
        self.key("spec").key("clusterIP")
    }

    pub fn external_name(self) -> Field<'a> {
        self.key("spec").key("externalName")
    }

    pub fn load_balancer_class(self) -> Field<'a> {
        self.key("spec").key("loadBalancerClass")
    }

    pub fn source_ranges(self) -> Field<'a> {
        self.key("spec").key("loadBalancerSourceRanges")
    }

    pub fn load_balancer_ip(self) -> Field<'a> {
        self.key("spec").key("loadBalancerIP")
    }

    pub fn publishes_not_ready_addresses(self) -> bool {
        self.key("spec").key("publishNotReadyAddresses").is_true()
    }

    pub fn topology_keys(self) -> Field<'a> {
        self.key("spec").key("topologyKeys")
    }

    pub fn tolerate_unready(self) -> Field<'a> {
        self.annotations()
            .get("service.alpha.kubernetes.io/tolerate-unready-endpoints")
    }
}

impl<'a> ServicePort<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn port(self) -> Field<'a> {
        self.key("port")
    }

    pub fn target_port(self) -> Field<'a> {
        self.key("targetPort")
    }

    pub fn app_protocol(self) -> Field<'a> {
        self.key("appProtocol")
    }

    pub fn protocol(self) -> &'a str {
        self.key("protocol").as_str().unwrap_or("TCP")
    }

    pub fn node_port(self) -> Field<'a> {
        self.key("nodePort")
    }

    /// The pods' port, unless that is given by name.
    pub fn target_number(self) -> Option<i64> {
        if self.target_port().is_null() {
            self.port()
        } else {
            self.target_port()
        }
        .value()
        .as_i64()
    }
}

impl Endpoints<'_> {
    /// The controller manager gives each address a `targetRef`, so one without is somebody's own.
    pub fn is_hand_written(self) -> bool {
        let mut addresses = self
            .key("subsets")
            .items()
            .flat_map(|subset| subset.key("addresses").items())
            .peekable();
        addresses.peek().is_some() && addresses.all(|address| address.key("targetRef").is_null())
    }
}
