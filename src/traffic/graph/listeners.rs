//! From a route of Gateway API to the listeners that admit it.

use serde_json::{Value, json};

use super::{Graph, Referent};
use crate::k8s::kinds;
use crate::k8s::selector::Selector;
use crate::k8s::view::{Field, Gateway, Listener, Metadata, ObjectReference, Route};
use crate::model::{Object, is_placeholder};

/// The API server gives each Namespace this label.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Why a Gateway takes no route. Each but the first two has a listener that got as far as any.
pub enum NotAdmitted<'a> {
    Section,
    Port,
    Kind(Box<Listener<'a>>),
    Namespace(Box<Listener<'a>>),
    Hostname(Box<Listener<'a>>),
}

pub fn is_gateway(parent: ObjectReference) -> bool {
    parent.kind().as_str().is_none_or(|kind| kind == kinds::GATEWAY.name)
        && parent
            .group()
            .as_str()
            .is_none_or(|group| group == kinds::GATEWAY_GROUP)
}

pub fn is_service(backend: ObjectReference) -> bool {
    backend.kind().as_str().is_none_or(|kind| kind == kinds::SERVICE.name) && backend.group().text().is_empty()
}

/// `*.example.com` covers names with any number of labels before that.
pub fn wildcard_covers(wildcard: &str, name: &str) -> bool {
    wildcard.strip_prefix('*').is_some_and(|suffix| name.ends_with(suffix))
}

/// Whether some request could fit both. An empty one takes every request.
pub fn hostnames_meet(a: &str, b: &str) -> bool {
    let takes = |a: &str, b: &str| a.is_empty() || is_placeholder(a) || wildcard_covers(a, b);
    a == b || takes(a, b) || takes(b, a)
}

impl Graph<'_> {
    pub fn gateway_of(&self, route: &Object, parent: ObjectReference) -> Option<Object> {
        is_gateway(parent).then(|| self.find(Referent::of(route, kinds::GATEWAY, parent)).found())?
    }

    /// The listeners that admit the route through this one of its parents, or may, where the input does not tell.
    pub fn admitting<'g>(
        &self,
        gateway: &'g Object,
        route: &Object,
        parent: ObjectReference,
    ) -> Result<Vec<Listener<'g>>, NotAdmitted<'g>> {
        let fits = |wanted: Field, own: Field| {
            wanted.is_null()
                || wanted.value() == own.value()
                || [wanted, own].iter().any(|one| is_placeholder(one.text()))
        };
        let mut listeners: Vec<Listener> = Gateway::of(gateway).listeners().collect();
        let mut narrow = |keeps: &dyn Fn(Listener) -> bool, refusal: fn(Box<Listener<'g>>) -> NotAdmitted<'g>| {
            let first = listeners.first().copied();
            listeners.retain(|listener| keeps(*listener));
            first
                .filter(|_| listeners.is_empty())
                .map_or(Ok(()), |first| Err(refusal(first.into())))
        };
        narrow(&|listener| fits(parent.section_name(), listener.name()), |_| {
            NotAdmitted::Section
        })?;
        narrow(&|listener| fits(parent.port(), listener.port()), |_| NotAdmitted::Port)?;
        narrow(&|listener| takes_kind(listener, route.kind()), NotAdmitted::Kind)?;
        narrow(
            &|listener| self.takes_namespace(gateway, listener, route),
            NotAdmitted::Namespace,
        )?;
        narrow(
            &|listener| takes_a_hostname(listener, Route::of(route)),
            NotAdmitted::Hostname,
        )?;
        Ok(listeners)
    }

    fn takes_namespace(&self, gateway: &Object, listener: Listener, route: &Object) -> bool {
        let Some(namespace) = self.namespace_of(route) else {
            return true;
        };
        match listener.allowed_namespaces().text() {
            "" | "Same" => self.namespace_of(gateway).is_none_or(|own| own == namespace),
            "Selector" => self.is_selected(listener, route, namespace),
            _ => true,
        }
    }

    fn is_selected(&self, listener: Listener, route: &Object, namespace: &str) -> bool {
        let selector = Selector::from_api(listener.namespace_selector());
        let (selector, mut labels) = match self.stream.find_near(route, kinds::NAMESPACE, namespace).found() {
            Some(object) => (
                selector,
                Metadata::of(&object)
                    .labels()
                    .value()
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            ),
            None => (selector.without(|key| key != NAME_LABEL), Default::default()),
        };
        labels.insert(NAME_LABEL.to_owned(), json!(namespace));
        selector.has_placeholder()
            || labels.values().filter_map(Value::as_str).any(is_placeholder)
            || selector.matches(&labels.into())
    }
}

fn takes_kind(listener: Listener, kind: &str) -> bool {
    if listener.allowed_kinds().next().is_some() {
        return listener.allowed_kinds().any(|allowed| allowed.kind().text() == kind);
    }
    match listener.protocol().text() {
        "HTTP" | "HTTPS" => matches!(kind, "HTTPRoute" | "GRPCRoute"),
        "TLS" => matches!(kind, "TLSRoute" | "TCPRoute"),
        "TCP" => kind == "TCPRoute",
        "UDP" => kind == "UDPRoute",
        _ => true,
    }
}

fn takes_a_hostname(listener: Listener, route: Route) -> bool {
    route.hostnames().list().is_empty()
        || route
            .hostnames()
            .texts()
            .any(|hostname| hostnames_meet(hostname, listener.hostname().text()))
}
