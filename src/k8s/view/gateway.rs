//! Gateway API.

use super::common::Reference;
use super::field::{Field, views};

views! {
    pub struct Gateway: of;
    pub struct Listener;
    /// An HTTPRoute, a GRPCRoute or a TLSRoute.
    pub struct Route: of;
    pub struct ReferenceGrant: of;
    /// A BackendTLSPolicy, or any other that names its targets.
    pub struct TargetedPolicy: of;
}

impl<'a> Gateway<'a> {
    pub fn class_name(self) -> Field<'a> {
        self.key("spec").key("gatewayClassName")
    }

    pub fn listener_list(self) -> Field<'a> {
        self.key("spec").key("listeners")
    }

    pub fn listeners(self) -> impl Iterator<Item = Listener<'a>> {
        self.listener_list().items().map(Listener)
    }
}

impl<'a> Listener<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn hostname(self) -> Field<'a> {
        self.key("hostname")
    }

    pub fn port(self) -> Field<'a> {
        self.key("port")
    }

    pub fn protocol(self) -> Field<'a> {
        self.key("protocol")
    }

    pub fn certificates(self) -> impl Iterator<Item = Reference<'a>> {
        self.key("tls").key("certificateRefs").items().map(Reference)
    }

    /// `Same`, which is the default, `All` or `Selector`.
    pub fn allowed_namespaces(self) -> Field<'a> {
        self.key("allowedRoutes").key("namespaces").key("from")
    }
}

impl<'a> Route<'a> {
    pub fn parents(self) -> impl Iterator<Item = Reference<'a>> {
        self.key("spec").key("parentRefs").items().map(Reference)
    }

    pub fn hostnames(self) -> Field<'a> {
        self.key("spec").key("hostnames")
    }

    pub fn rules(self) -> Field<'a> {
        self.key("spec").key("rules")
    }

    /// Whether a filter names an implementation's own object.
    pub fn has_extension(self) -> bool {
        self.rules()
            .items()
            .flat_map(|rule| rule.key("filters").items())
            .any(|filter| filter.key("extensionRef").is_present())
    }
}

impl<'a> ReferenceGrant<'a> {
    pub fn from(self) -> impl Iterator<Item = Reference<'a>> {
        self.key("spec").key("from").items().map(Reference)
    }

    pub fn to(self) -> impl Iterator<Item = Reference<'a>> {
        self.key("spec").key("to").items().map(Reference)
    }
}

impl<'a> TargetedPolicy<'a> {
    pub fn targets(self) -> impl Iterator<Item = Reference<'a>> {
        self.key("spec").key("targetRefs").items().map(Reference)
    }
}
