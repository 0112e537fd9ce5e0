//! Gateway API.

use serde_json::{Value, json};

use super::common::{LabelSelector, ObjectReference, StringMap};
use super::field::{Field, views};
use crate::model::Fields;

views! {
    pub struct GatewayClass: of;
    /// A Gateway, or a ListenerSet, which has listeners of the same form.
    pub struct Gateway: of;
    pub struct Listener;
    /// An HTTPRoute, or a route of any other protocol.
    pub struct Route: of;
    pub struct RouteRule;
    pub struct RouteMatch;
    /// A condition on a path, a header or a query parameter.
    pub struct ValueMatch;
    pub struct RouteFilter;
    pub struct ReferenceGrant: of;
    /// A BackendTLSPolicy, or any other that names its targets.
    pub struct TargetedPolicy: of;
}

impl<'a> GatewayClass<'a> {
    pub fn controller_name(self) -> Field<'a> {
        self.key("spec").key("controllerName")
    }
}

impl<'a> Gateway<'a> {
    pub fn class_name(self) -> Field<'a> {
        self.key("spec").key("gatewayClassName")
    }

    pub fn service_annotations(self) -> StringMap<'a> {
        StringMap(self.key("spec").key("infrastructure").key("annotations"))
    }

    /// The Gateway of a ListenerSet.
    pub fn parent(self) -> ObjectReference<'a> {
        ObjectReference(self.key("spec").key("parentRef"))
    }

    /// Whose ListenerSets it takes: `None`, which is the default, `Same`, `All` or `Selector`.
    pub fn allowed_sets(self) -> (Field<'a>, LabelSelector<'a>) {
        let namespaces = self.key("spec").key("allowedListeners").key("namespaces");
        (namespaces.key("from"), LabelSelector(namespaces.key("selector")))
    }

    pub fn listener_list(self) -> Field<'a> {
        self.key("spec").key("listeners")
    }

    pub fn listener(self, position: usize) -> Listener<'a> {
        Listener(self.listener_list().item(position))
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

    pub fn certificates(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("tls").key("certificateRefs").items().map(ObjectReference)
    }

    /// `Same`, which is the default, `All` or `Selector`.
    pub fn allowed_namespaces(self) -> Field<'a> {
        self.key("allowedRoutes").key("namespaces").key("from")
    }

    pub fn namespace_selector(self) -> LabelSelector<'a> {
        LabelSelector(self.key("allowedRoutes").key("namespaces").key("selector"))
    }

    pub fn allowed_kinds(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("allowedRoutes").key("kinds").items().map(ObjectReference)
    }
}

impl<'a> Route<'a> {
    pub fn parents(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("spec").key("parentRefs").items().map(ObjectReference)
    }

    pub fn hostnames(self) -> Field<'a> {
        self.key("spec").key("hostnames")
    }

    pub fn rules(self) -> Field<'a> {
        self.key("spec").key("rules")
    }

    pub fn each_rule(self) -> impl Iterator<Item = RouteRule<'a>> {
        self.rules().items().map(RouteRule)
    }
}

/// Those of a rule of an HTTPRoute, or else the one that the API server gives it.
pub fn matches_of(rule: &Value) -> Vec<Value> {
    match rule["matches"].items() {
        [] => vec![json!({"path": {"type": "PathPrefix", "value": "/"}})],
        own => own.to_vec(),
    }
}

impl<'a> RouteRule<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn matches(self) -> impl Iterator<Item = RouteMatch<'a>> {
        self.key("matches").items().map(RouteMatch)
    }

    pub fn filters(self) -> impl Iterator<Item = RouteFilter<'a>> {
        self.key("filters").items().map(RouteFilter)
    }

    /// The fields of a redirect that changes the scheme to HTTPS, and neither the host nor the path.
    pub fn redirect_to_https(self) -> Option<ObjectReference<'a>> {
        let mut redirects = self.filters().map(|filter| filter.key("requestRedirect"));
        let redirect = redirects.find(|redirect| redirect.key("scheme").text() == "https")?;
        (redirect.key("hostname").is_null() && redirect.key("path").is_null()).then_some(ObjectReference(redirect))
    }

    pub fn backends(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("backendRefs").items().map(ObjectReference)
    }
}

impl<'a> RouteMatch<'a> {
    pub fn url_path(self) -> ValueMatch<'a> {
        ValueMatch(self.key("path"))
    }

    pub fn method(self) -> Field<'a> {
        self.key("method")
    }

    /// The service and the method, in a GRPCRoute. Empty is any.
    pub fn grpc_method(self) -> (&'a str, &'a str) {
        (self.method().key("service").text(), self.method().key("method").text())
    }

    pub fn headers(self) -> impl Iterator<Item = ValueMatch<'a>> {
        self.key("headers").items().map(ValueMatch)
    }

    pub fn query_parameters(self) -> impl Iterator<Item = ValueMatch<'a>> {
        self.key("queryParams").items().map(ValueMatch)
    }
}

impl<'a> ValueMatch<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn match_type(self) -> Field<'a> {
        self.key("type")
    }

    /// Its `value`.
    pub fn wanted(self) -> Field<'a> {
        self.key("value")
    }
}

impl<'a> RouteFilter<'a> {
    pub fn filter_type(self) -> Field<'a> {
        self.key("type")
    }

    pub fn extension(self) -> ObjectReference<'a> {
        ObjectReference(self.key("extensionRef"))
    }

    pub fn mirror(self) -> ObjectReference<'a> {
        ObjectReference(self.key("requestMirror").key("backendRef"))
    }
}

impl<'a> ReferenceGrant<'a> {
    pub fn from(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("spec").key("from").items().map(ObjectReference)
    }

    pub fn to(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("spec").key("to").items().map(ObjectReference)
    }
}

impl<'a> TargetedPolicy<'a> {
    /// The name that a BackendTLSPolicy verifies, and the first object with a CA.
    pub fn validation(self) -> (Field<'a>, ObjectReference<'a>) {
        let validation = self.key("spec").key("validation");
        (
            validation.key("hostname"),
            ObjectReference(validation.key("caCertificateRefs").item(0)),
        )
    }

    pub fn targets(self) -> impl Iterator<Item = ObjectReference<'a>> {
        let lone = Some(self.key("spec").key("targetRef")).filter(|target| !target.is_null());
        self.key("spec")
            .key("targetRefs")
            .items()
            .chain(lone)
            .map(ObjectReference)
    }

    /// Envoy Gateway's: the kind that each selects, and by which labels.
    pub fn selectors(self) -> impl Iterator<Item = (&'a str, LabelSelector<'a>)> {
        let selectors = self.key("spec").key("targetSelectors").items();
        selectors.map(|selector| (selector.key("kind").text(), LabelSelector(selector)))
    }
}
