//! What else decides whether a connection arrives: NetworkPolicies, MetalLB's pools and the parameters of an ALB class.

use super::common::LabelSelector;
use super::field::{Field, views};

views! {
    pub struct NetworkPolicy: of;
    /// An item of a policy's `ingress`.
    pub struct PolicyIngress;
    pub struct PolicyPort;
    pub struct AddressPool: of;
    pub struct AlbParameters: of;
    pub struct TargetGroupBinding: of;
}

impl<'a> NetworkPolicy<'a> {
    pub fn pod_selector(self) -> LabelSelector<'a> {
        LabelSelector(self.key("spec").key("podSelector"))
    }

    pub fn rules(self) -> impl Iterator<Item = PolicyIngress<'a>> {
        self.key("spec").key("ingress").items().map(PolicyIngress)
    }

    pub fn limits_ingress(self) -> bool {
        let types = self.key("spec").key("policyTypes");
        types.list().is_empty() || types.texts().any(|name| name == "Ingress")
    }
}

impl<'a> PolicyIngress<'a> {
    /// With none, it opens them all.
    pub fn ports(self) -> impl Iterator<Item = PolicyPort<'a>> {
        self.key("ports").items().map(PolicyPort)
    }
}

impl<'a> PolicyPort<'a> {
    pub fn port(self) -> Field<'a> {
        self.key("port")
    }

    pub fn end_port(self) -> Field<'a> {
        self.key("endPort")
    }

    pub fn protocol(self) -> &'a str {
        self.key("protocol").as_str().unwrap_or("TCP")
    }
}

impl<'a> AddressPool<'a> {
    pub fn addresses(self) -> Field<'a> {
        self.key("spec").key("addresses")
    }
}

impl<'a> AlbParameters<'a> {
    pub fn target_type(self) -> Field<'a> {
        self.key("spec").key("targetType")
    }
}

impl<'a> TargetGroupBinding<'a> {
    pub fn target_type(self) -> Field<'a> {
        self.key("spec").key("targetType")
    }

    pub fn service_name(self) -> Field<'a> {
        self.key("spec").key("serviceRef").key("name")
    }
}
