//! Services.

use super::common::{Metadata, StringMap};
use super::field::{Field, views};

views! {
    pub struct Service: of, new;
    pub struct ServicePort;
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

    pub fn ports(self) -> impl Iterator<Item = ServicePort<'a>> {
        self.port_list().items().map(ServicePort)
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
}
