//! From a route of Gateway API to the listeners that admit it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::engine::Stream;
use crate::k8s::hostnames::{Takers, hostnames_meet};
use crate::k8s::kinds;
use crate::k8s::selector::Selector;
use crate::k8s::view::{Field, Gateway, LabelSelector, Listener, Metadata, ObjectReference, Route};
use crate::model::{Kind, Object, is_placeholder};

/// Why a Gateway takes no route. Each but the first two has a listener that got as far as any.
pub enum NotAdmitted<'a> {
    Section,
    Port,
    Kind(Box<Listener<'a>>),
    Namespace(Box<Listener<'a>>),
    Hostname(Box<Listener<'a>>),
}

/// A Gateway or a ListenerSet. None for a parent that has no listeners, such as a Service of a mesh.
pub fn parent_kind(parent: ObjectReference) -> Option<Kind> {
    let is_of_the_api = parent
        .group()
        .as_str()
        .is_none_or(|group| group == kinds::GATEWAY_GROUP);
    let stated = parent.kind().as_str().unwrap_or(kinds::GATEWAY.name);
    [kinds::GATEWAY, kinds::LISTENER_SET]
        .into_iter()
        .find(|kind| is_of_the_api && kind.name == stated)
}

/// Whether the Gateway takes the ListenerSet, or may.
pub fn allows_set(stream: &Stream, gateway: &Object, set: &Object) -> bool {
    let (from, selector) = Gateway::of(gateway).allowed_sets();
    !matches!(from.text(), "" | "None") && takes_namespace(stream, gateway, (from, selector), set)
}

pub fn is_service(backend: ObjectReference) -> bool {
    backend.kind().as_str().is_none_or(|kind| kind == kinds::SERVICE.name) && backend.group().text().is_empty()
}

/// The listeners that admit the route through this one of its parents, or may, where the input does not tell.
pub fn admitting<'g>(
    stream: &Stream,
    gateway: &'g Object,
    route: &Object,
    parent: ObjectReference,
) -> Result<Vec<Listener<'g>>, NotAdmitted<'g>> {
    admitting_among(
        stream,
        gateway,
        Gateway::of(gateway).listeners().collect(),
        route,
        parent,
    )
}

/// The same, of some of the Gateway's listeners.
pub fn admitting_among<'g>(
    stream: &Stream,
    gateway: &Object,
    mut listeners: Vec<Listener<'g>>,
    route: &Object,
    parent: ObjectReference,
) -> Result<Vec<Listener<'g>>, NotAdmitted<'g>> {
    let fits = |wanted: Field, own: Field| {
        wanted.is_null() || wanted.value() == own.value() || [wanted, own].iter().any(|one| is_placeholder(one.text()))
    };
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
        &|listener| {
            let allowed = (listener.allowed_namespaces(), listener.namespace_selector());
            takes_namespace(stream, gateway, allowed, route)
        },
        NotAdmitted::Namespace,
    )?;
    narrow(
        &|listener| takes_a_hostname(listener, Route::of(route)),
        NotAdmitted::Hostname,
    )?;
    Ok(listeners)
}

fn takes_namespace(
    stream: &Stream,
    gateway: &Object,
    (from, selector): (Field, LabelSelector),
    route: &Object,
) -> bool {
    let Some(namespace) = stream.namespace_of(route) else {
        return true;
    };
    match from.text() {
        "" | "Same" => stream.namespace_of(gateway).is_none_or(|own| own == namespace),
        "Selector" => is_selected(stream, selector, route, namespace),
        _ => true,
    }
}

fn is_selected(stream: &Stream, selector: LabelSelector, route: &Object, namespace: &str) -> bool {
    let selector = Selector::from_api(selector);
    let (selector, mut labels) = match stream.find_near(route, kinds::NAMESPACE, namespace).found() {
        Some(object) => (
            selector,
            Metadata::of(&object)
                .labels()
                .value()
                .as_object()
                .cloned()
                .unwrap_or_default(),
        ),
        None => (
            selector.without(|key| key != kinds::NAMESPACE_NAME_LABEL),
            Default::default(),
        ),
    };
    labels.insert(kinds::NAMESPACE_NAME_LABEL.to_owned(), json!(namespace));
    selector.has_placeholder()
        || labels.values().filter_map(Value::as_str).any(is_placeholder)
        || selector.matches(&labels.into())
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

/// The listeners of a Gateway or a ListenerSet by their hostnames, so that a route need not ask each of thousands.
pub struct ListenerIndex<'g> {
    pub holder: &'g Object,
    positions: Takers<usize>,
}

impl<'g> ListenerIndex<'g> {
    pub fn of(holder: &'g Object) -> Self {
        let mut positions = Takers::default();
        for listener in Gateway::of(holder).listeners() {
            positions.insert(listener.hostname().text(), listener.position());
        }
        Self { holder, positions }
    }

    /// Those that may take one of the route's hostnames.
    pub fn candidates(&self, route: Route) -> Vec<Listener<'g>> {
        let view = Gateway::of(self.holder);
        let hostnames = route.hostnames();
        if hostnames.list().is_empty()
            || hostnames
                .texts()
                .any(|hostname| hostname.starts_with('*') || is_placeholder(hostname))
        {
            return view.listeners().collect();
        }
        let positions: BTreeSet<usize> = hostnames.texts().flat_map(|name| self.positions.of(name)).collect();
        positions.into_iter().map(|position| view.listener(position)).collect()
    }
}
