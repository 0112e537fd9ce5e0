//! Gateway API.

use super::common::{LabelSelector, ObjectReference};
use super::field::{Field, views};

views! {
    pub struct GatewayClass: of;
    pub struct Gateway: of;
    pub struct Listener;
    /// An HTTPRoute, or a route of any other protocol.
    pub struct Route: of;
    pub struct RouteRule;
    pub struct RouteMatch;
    /// A condition on a path or a query parameter.
    pub struct TextMatch;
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

    /// Whether a filter names an implementation's own object.
    pub fn has_extension(self) -> bool {
        self.each_rule()
            .flat_map(RouteRule::filters)
            .any(|filter| filter.extension().is_present())
    }

    pub fn each_rule(self) -> impl Iterator<Item = RouteRule<'a>> {
        self.rules().items().map(RouteRule)
    }
}

impl<'a> RouteRule<'a> {
    pub fn matches(self) -> impl Iterator<Item = RouteMatch<'a>> {
        self.key("matches").items().map(RouteMatch)
    }

    pub fn filters(self) -> impl Iterator<Item = RouteFilter<'a>> {
        self.key("filters").items().map(RouteFilter)
    }

    pub fn backends(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("backendRefs").items().map(ObjectReference)
    }
}

impl<'a> RouteMatch<'a> {
    pub fn url_path(self) -> TextMatch<'a> {
        TextMatch(self.key("path"))
    }

    pub fn method(self) -> Field<'a> {
        self.key("method")
    }

    pub fn headers(self) -> Field<'a> {
        self.key("headers")
    }

    pub fn query_parameters(self) -> impl Iterator<Item = TextMatch<'a>> {
        self.key("queryParams").items().map(TextMatch)
    }
}

impl<'a> TextMatch<'a> {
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

    fn redirect(self) -> Field<'a> {
        self.key("requestRedirect")
    }

    pub fn only_redirects_to_https(self) -> bool {
        let redirect = self.redirect();
        redirect.key("scheme").text() == "https" && redirect.key("hostname").is_null() && redirect.key("path").is_null()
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
    pub fn targets(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("spec").key("targetRefs").items().map(ObjectReference)
    }
}
