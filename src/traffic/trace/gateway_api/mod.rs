//! The way in through a Gateway, its ListenerSets and their routes.

mod rule;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::walk::{End, Followed, Walk};
use super::{Fit, Way, balancer, fit, per_environment, reply};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, ObjectReference, Route};
use crate::model::{Id, Object};
use crate::routing::read::gateway::attach::{admitting_among, parent_kind};
use crate::routing::read::gateway::listeners::{HeldListener, Listeners};
use crate::routing::read::gateway::profile::Feature;
use crate::routing::read::gateway::{Attachment, RouteReader};
use crate::routing::{HostChoice, HostFit, Reply, Request, RouteTable};
use crate::traffic::check::gateway_api as check;
use crate::traffic::graph::Referent;
use rule::take;

/// A route with the request's host, and one of its parents.
#[derive(Clone, Copy)]
struct ParentLink<'a> {
    route: &'a Object,
    parent: ObjectReference<'a>,
    /// The Gateway or the ListenerSet that the parent names, if the input has that.
    holder: Option<Id>,
    host: HostFit,
}

/// Some routes, and their table.
struct LinkedRoutes<'a> {
    links: Vec<ParentLink<'a>>,
    table: RouteTable,
}

impl<'a> LinkedRoutes<'a> {
    /// `listener` is with its Gateway, if the input has that.
    fn new(reader: &RouteReader, links: Vec<ParentLink<'a>>, listener: Option<(&Object, HeldListener)>) -> Self {
        let attachment = |link: &ParentLink<'a>| match listener {
            Some((gateway, listener)) => Attachment::on(link.route, gateway, listener),
            None => Attachment::anywhere(link.route),
        };
        Self {
            table: reader.table_of(&links.iter().map(attachment).collect::<Vec<_>>()),
            links,
        }
    }

    fn has_answer(&self, request: &Request) -> bool {
        !reply::is_not_found(&self.table.answer(request))
    }

    /// That of the route which answers.
    fn answering(&self, request: &Request) -> Option<ParentLink<'a>> {
        let rule = self.table.answer(request).rule?;
        self.links
            .iter()
            .copied()
            .find(|link| link.route.id == rule.origin.object.id)
    }

    /// Whether the request is one over HTTPS, and its rule only sends requests there.
    fn is_for_plain_http(&self, request: &Request) -> bool {
        request.is_https
            && matches!(self.table.answer(request).reply, Reply::Redirect(to, _) if to.only_goes_to_https() && to.port.is_none_or(|port| port == 443))
    }
}

/// Whether the route goes by the connection, and never sees a request.
fn takes_connections(route: &Object) -> bool {
    route.is(kinds::TLS_ROUTE) || route.is(kinds::TCP_ROUTE)
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let (graph, request) = (start.graph, start.request);
    let names = || [request.host].into_iter().chain(request.server_name);
    let gateways = names().flat_map(|name| graph.gateways_for(name));
    let mut present: BTreeMap<Id, Vec<ParentLink>> = gateways.map(|gateway| (gateway.id, Vec::new())).collect();
    let mut absent = BTreeMap::<_, Vec<ParentLink>>::new();
    let routes: BTreeMap<Id, &Object> = names()
        .flat_map(|name| graph.routes_for(name))
        .map(|route| (route.id, route))
        .collect();
    for route in routes.into_values().filter(|route| !route.is(kinds::UDP_ROUTE)) {
        let view = Route::of(route);
        let of_hostnames = view
            .hostnames()
            .texts()
            .filter_map(|hostname| fit(request, hostname).max(fit(&by_server_name(request), hostname)))
            .max();
        let Some(host) = of_hostnames.or(view.hostnames().list().is_empty().then_some(HostFit::Any)) else {
            continue;
        };
        for (parent, kind) in view.parents().filter_map(|parent| Some((parent, parent_kind(parent)?))) {
            let target = Referent::of(route, kind, parent);
            let holder = start.find(target);
            let links = match holder.as_ref().and_then(|holder| graph.gateway_behind(holder)) {
                Some(gateway) => present.entry(gateway.id).or_default(),
                None if route.is(kinds::TCP_ROUTE) || (route.is(kinds::TLS_ROUTE) && !request.is_https) => continue,
                None => absent
                    .entry((target.namespace(), target.name, parent.section_name().text()))
                    .or_default(),
            };
            let holder = holder.map(|holder| holder.id);
            links.push(ParentLink {
                route,
                parent,
                holder,
                host,
            });
        }
    }

    let mut ways = Vec::new();
    let present = present.into_iter().map(|(id, links)| (graph.stream.get(id), links));
    for (gateway, links) in present.chain(absent.into_values().map(|links| (None, links))) {
        for links in per_environment(graph, &links, |link| link.route) {
            ways.extend(match &gateway {
                Some(gateway) => Some(through_gateway(start, gateway, links)),
                None => through_unseen(start, links),
            });
        }
    }
    ways
}

fn through_unseen(start: &Walk, links: Vec<ParentLink>) -> Option<Way> {
    let (routes, request) = (
        LinkedRoutes::new(start.proxies.readers.of(start.graph, None), links, None),
        start.request,
    );
    if routes.is_for_plain_http(request) {
        return None;
    }
    let link = routes
        .answering(request)
        .or(routes.links.iter().copied().max_by_key(|link| link.host))?;
    let steps = start.branch(|walk| {
        balancer::follow(walk, None)?;
        let (kind, name) = (
            link.parent.kind().as_str().unwrap_or("Gateway"),
            link.parent.name().text(),
        );
        let text = match link.holder {
            Some(_) => format!("the Gateway of its parent, the {kind} {name}, is not in the input"),
            None => format!("its parent, the {kind} {name}, is not in the input"),
        };
        walk.hop("listener", link.route, link.parent, text);
        walk.judge(check::parent(walk.graph, link.route, link.parent))?;
        take(walk, &routes)
    });
    Some(Way::new(Fit::of(Some(link.host), routes.has_answer(request)), steps))
}

/// The request as a listener sees it before any header.
fn by_server_name<'r>(request: &Request<'r>) -> Request<'r> {
    Request {
        host: request.server_name.unwrap_or(request.host),
        ..*request
    }
}

fn through_gateway(start: &Walk, gateway: &Object, mut links: Vec<ParentLink>) -> Way {
    let (graph, request) = (start.graph, start.request);
    let (reader, all_listeners) = (
        start.proxies.readers.of(graph, Some(gateway)),
        graph.listeners_of(gateway),
    );
    let listeners = open_listeners(&by_server_name(request), &all_listeners);
    let has_tcp = listeners.iter().any(|held| held.listener.protocol().text() == "TCP");
    links.retain(|link| has_tcp || !link.route.is(kinds::TCP_ROUTE));

    let routes_on = |held: HeldListener| {
        let is_attached = |link: &ParentLink| {
            link.holder == Some(held.holder.id)
                && admitting_among(graph.stream, held.holder, vec![held.listener], link.route, link.parent).is_ok()
        };
        let attached = links.iter().copied().filter(is_attached).collect();
        LinkedRoutes::new(reader, attached, Some((gateway, held)))
    };
    let listeners: Vec<_> = listeners.into_iter().map(|held| (held, routes_on(held))).collect();
    // Gateway API gives a request to the listener with the closest hostname alone. Traefik ranks the rules of all.
    let isolates = reader.implementation.manner().host_choice != HostChoice::ByRank;
    let is_closest =
        |held: &HeldListener| held.listener.hostname().value() == listeners[0].0.listener.hostname().value();
    let with_answer = listeners.iter().find(|(_, routes)| routes.has_answer(request));
    let answering = with_answer.filter(|(held, _)| !isolates || is_closest(held));
    let chosen = answering.or(listeners.first());
    // The route that its author expects to answer, attached or not.
    let may_answer = |link: &ParentLink| request.is_https || !link.route.is(kinds::TLS_ROUTE);
    let all = LinkedRoutes::new(reader, links.iter().copied().filter(may_answer).collect(), None);
    let expected = all.answering(request).filter(|_| !all.is_for_plain_http(request));
    // A listener for many hosts, with no route for this one, is no sign that the request is meant to come here.
    let of_listener = chosen.and_then(|(held, _)| fit(&by_server_name(request), held.listener.hostname().text()));
    let of_listener = of_listener.filter(|fit| *fit == HostFit::Exact || !links.is_empty());
    let host = links.iter().map(|link| link.host).max().max(of_listener);

    let steps = start.branch(|walk| {
        enter(walk, gateway, reader)?;
        if let Some(link) = expected.filter(|_| with_answer.is_none()) {
            refused_set(walk, link)?;
        }
        let (held, routes) = chosen.ok_or_else(|| no_listener(walk, gateway))?;
        at_listener(walk, *held, reader)?;
        if isolates && request.server_name.is_some() {
            misdirected(request, *held, &all_listeners)?;
        }
        let refusals = expected
            .map(|link| check::parent(graph, link.route, link.parent))
            .unwrap_or_default();
        match (answering, with_answer, expected) {
            (Some(_), ..) => walk.mention(refusals),
            (None, Some((wider, _)), _) => return Err(isolated(walk, *wider)),
            (None, None, Some(link)) => {
                return Err(walk.judge(refusals).err().unwrap_or_else(|| not_attached(walk, link)));
            }
            (None, None, None) => {}
        }
        take(walk, routes)
    });
    Way::new(Fit::of(host, answering.is_some()), steps)
}

fn enter(walk: &mut Walk, gateway: &Object, reader: &RouteReader) -> Followed {
    let graph = walk.graph;
    let Some(product) = reader.implementation.own_controller() else {
        let class = Gateway::of(gateway).class_name().text();
        walk.unseen(
            "balancer",
            format!("the one that the class {class} makes for the Gateway"),
        );
        return Ok(());
    };
    let controllers = graph.installed.controllers.iter().filter(|one| one.is(product));
    balancer::follow(
        walk,
        controllers
            .map(|one| &one.workload)
            .find(|workload| graph.are_together(gateway, workload)),
    )
}

/// An end, if the route's parent is a ListenerSet that its Gateway does not take.
fn refused_set(walk: &mut Walk, link: ParentLink) -> Followed {
    let Some(holder) = link.holder.and_then(|id| walk.graph.stream.get(id)) else {
        return Ok(());
    };
    let refusal = check::listener_set(walk.graph, &holder);
    if !refusal.is_empty() {
        walk.hop(
            "listener",
            &holder,
            Gateway::of(&holder).listener_list(),
            "is the route's parent",
        );
    }
    walk.judge(refusal)
}

fn at_listener(walk: &mut Walk, HeldListener { holder, listener }: HeldListener, reader: &RouteReader) -> Followed {
    let hostname = listener
        .hostname()
        .as_str()
        .map(|hostname| format!(", {hostname}"))
        .unwrap_or_default();
    let (name, protocol, port) = (
        listener.name().text(),
        listener.protocol().text(),
        listener.port().value(),
    );
    walk.hop(
        "listener",
        holder,
        listener,
        format!("listener {name}, {protocol} on port {port}{hostname}"),
    );
    walk.judge_object(holder, check::listener(walk.graph, holder, listener))?;
    let profile = reader.implementation.profile();
    if holder.is(kinds::LISTENER_SET) && !profile.has(Feature::ListenerSet) {
        let text = format!(
            "at the listener, as {} {} ignores a ListenerSet",
            profile.title, profile.release
        );
        return Err(End::leaves(text).help("unless a later release reads it, list the listener in the Gateway"));
    }
    Ok(())
}

/// Those that can take the request, the closest hostname first.
fn open_listeners<'g>(request: &Request, all: &'g Listeners) -> Vec<HeldListener<'g>> {
    let fit = |held: &HeldListener| fit(request, held.listener.hostname().text());
    let has_the_port = |held: &HeldListener| *held.listener.port().value() == request.port();
    let is_open = |held: &HeldListener| match held.listener.protocol().text() {
        "TCP" => has_the_port(held),
        "TLS" => request.is_https,
        protocol => protocol.eq_ignore_ascii_case(request.scheme()),
    };
    let mut listeners: Vec<_> = all.all().filter(|held| is_open(held) && fit(held).is_some()).collect();
    // A balancer may map the port, as from 80 to 8000.
    if request.stated_port.is_some() || listeners.iter().any(has_the_port) {
        listeners.retain(has_the_port);
    }
    // One that is not programmed is shown only if no other takes the request.
    let is_programmed = |held: &HeldListener| all.rival_of(held.holder, held.listener).is_none();
    if listeners.iter().any(is_programmed) {
        listeners.retain(is_programmed);
    }
    listeners.sort_by_key(|held| Reverse(fit(held)));
    listeners
}

/// An end, if the request's Host belongs to another listener than the one that its connection came to.
fn misdirected(request: &Request, held: HeldListener, all: &Listeners) -> Followed {
    match open_listeners(request, all).first() {
        Some(own) if own.listener.hostname().value() != held.listener.hostname().value() => Err(End::stops(format!(
            "at the listener: its Host is for the listener {}, so it gets 421, or else 404",
            own.listener.name().text()
        ))
        .status(421)),
        _ => Ok(()),
    }
}

fn isolated(walk: &mut Walk, wider: HeldListener) -> End {
    let name = wider.listener.name().text();
    let text = format!(
        "its listener {name} has a rule for it, which only an implementation that does not isolate listeners would use"
    );
    walk.remark_on(wider.holder, wider.listener, text);
    End::not_found("at the rule: no route of the listener takes the request")
        .help("attach the route to this listener too")
}

fn no_listener(walk: &mut Walk, gateway: &Object) -> End {
    let request = walk.request;
    let protocol = request.scheme().to_uppercase();
    let port = request
        .stated_port
        .map(|port| format!(" on port {port}"))
        .unwrap_or_default();
    walk.hop(
        "listener",
        gateway,
        Gateway::of(gateway).listener_list(),
        format!("no {protocol} listener for {}{port}", request.host),
    );
    End::stops("at the listener: none takes the request, so the connection fails or it gets 404")
        .help("add a listener; if TLS ends in front of the Gateway, trace the http:// URL")
}

fn not_attached(walk: &mut Walk, link: ParentLink) -> End {
    walk.hop(
        "rule",
        link.route,
        link.parent,
        "has a rule for it, but is not attached to this listener",
    );
    End::not_found("at the rule: no route of the listener takes the request")
        .help("name the listener in the parentRef, or leave its sectionName and port out")
}
