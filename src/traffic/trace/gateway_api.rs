//! The way in through a Gateway and its HTTPRoutes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::service::{self, TracedBackend};
use super::walk::{End, Followed, Walk};
use super::{Fit, Way, balancer, fit, per_environment, reply};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, Listener, ObjectReference, Route, RouteMatch, RouteRule};
use crate::model::{Id, Object};
use crate::routing::read::gateway::attach::{admitting, is_gateway, is_service};
use crate::routing::read::gateway::{self, Attachment, Implementation, Standard, path_of, profile::Profile};
use crate::routing::{Action, Answer, Condition, Effect, HostFit, Reply, Request, RouteTable, Rule};
use crate::traffic::check::gateway_api as check;
use crate::traffic::graph::Referent;
use crate::wording::listed_up_to;

/// A route with the request's host, and one of its parents.
#[derive(Clone, Copy)]
struct ParentLink<'a> {
    route: &'a Object,
    parent: ObjectReference<'a>,
    host: HostFit,
}

/// Some routes, and their table.
struct LinkedRoutes<'a> {
    links: Vec<ParentLink<'a>>,
    table: RouteTable,
}

impl<'a> LinkedRoutes<'a> {
    /// `listener` is with its Gateway, if the input has that.
    fn new(
        walk: &Walk,
        implementation: &dyn Implementation,
        links: Vec<ParentLink<'a>>,
        listener: Option<(&Object, Listener)>,
    ) -> Self {
        let attachments: Vec<Attachment> = links
            .iter()
            .map(|link| Attachment {
                hostname: listener.map_or("", |(_, listener)| listener.hostname().text()),
                is_https: None,
                listener: listener.map(|(gateway, listener)| (gateway, listener.name().text())),
                route: link.route,
            })
            .collect();
        Self {
            table: gateway::table_of(walk.graph.stream, implementation, &attachments),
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
            && matches!(self.table.answer(request).reply, Reply::Redirect(to, _) if to.only_goes_to_https())
    }
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let graph = start.graph;
    let mut present: BTreeMap<Id, Vec<ParentLink>> =
        graph.gateways.iter().map(|gateway| (gateway.id, Vec::new())).collect();
    let mut absent = BTreeMap::<_, Vec<ParentLink>>::new();
    for route in graph.routes.iter().filter(|route| route.is(kinds::HTTP_ROUTE)) {
        let view = Route::of(route);
        let of_hostnames = view
            .hostnames()
            .texts()
            .filter_map(|hostname| fit(start.request, hostname))
            .max();
        let Some(host) = of_hostnames.or(view.hostnames().list().is_empty().then_some(HostFit::Any)) else {
            continue;
        };
        for parent in view.parents().filter(|parent| is_gateway(*parent)) {
            let target = Referent::of(route, kinds::GATEWAY, parent);
            let links = match start.find(target) {
                Some(gateway) => present.entry(gateway.id).or_default(),
                None => absent
                    .entry((target.namespace(), target.name, parent.section_name().text()))
                    .or_default(),
            };
            links.push(ParentLink { route, parent, host });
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
        LinkedRoutes::new(start, &Standard(Profile::unknown()), links, None),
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
        let text = format!(
            "its parent, the Gateway {}, is not in the input",
            link.parent.name().text()
        );
        walk.hop("listener", link.route, link.parent, text);
        walk.judge(check::parent(walk.graph, link.route, link.parent))?;
        take(walk, &routes)
    });
    Some((Fit::of(Some(link.host), routes.has_answer(request)), steps))
}

fn through_gateway(start: &Walk, gateway: &Object, links: Vec<ParentLink>) -> Way {
    let (graph, request) = (start.graph, start.request);
    let implementation = gateway::implementation_of(start.graph.stream, Some(gateway));
    let routes_on = |listener: Listener| {
        let is_attached = |link: &ParentLink| {
            let admitting = admitting(graph.stream, gateway, link.route, link.parent);
            admitting.is_ok_and(|all| all.iter().any(|one| one.position() == listener.position()))
        };
        LinkedRoutes::new(
            start,
            &*implementation,
            links.iter().copied().filter(is_attached).collect(),
            Some((gateway, listener)),
        )
    };
    let listeners: Vec<_> = listeners(request, gateway)
        .into_iter()
        .map(|listener| (listener, routes_on(listener)))
        .collect();
    let answering = listeners.iter().find(|(_, routes)| routes.has_answer(request));
    let chosen = answering.or(listeners.first());
    // The route that its author expects to answer, attached or not.
    let all = LinkedRoutes::new(start, &*implementation, links.clone(), None);
    let expected = all.answering(request).filter(|_| !all.is_for_plain_http(request));
    // A listener for many hosts, with no route for this one, is no sign that the request is meant to come here.
    let of_listener = chosen.and_then(|(listener, _)| fit(request, listener.hostname().text()));
    let of_listener = of_listener.filter(|fit| *fit == HostFit::Exact || !links.is_empty());
    let host = links.iter().map(|link| link.host).max().max(of_listener);

    let steps = start.branch(|walk| {
        enter(walk, gateway, &*implementation)?;
        let (listener, routes) = chosen.ok_or_else(|| no_listener(walk, gateway))?;
        let hostname = listener.hostname().as_str().map(|hostname| format!(", {hostname}")).unwrap_or_default();
        let (name, protocol, port) = (listener.name().text(), listener.protocol().text(), listener.port().value());
        walk.hop("listener", gateway, *listener, format!("listener {name}, {protocol} on port {port}{hostname}"));
        walk.judge_object(gateway, check::listener(graph, gateway, *listener))?;
        if listeners[0].0.hostname().value() != listener.hostname().value() {
            walk.remark("a listener with a closer hostname has no rule for it; an implementation that isolates listeners answers 404");
        }
        let refusals = expected.map(|link| check::parent(graph, link.route, link.parent)).unwrap_or_default();
        if answering.is_some() {
            walk.mention(refusals);
        } else {
            walk.judge(refusals)?;
            if let Some(link) = expected {
                return Err(not_attached(walk, link));
            }
        }
        take(walk, routes)
    });
    (Fit::of(host, answering.is_some()), steps)
}

fn enter(walk: &mut Walk, gateway: &Object, implementation: &dyn Implementation) -> Followed {
    let graph = walk.graph;
    let Some(product) = implementation.own_controller() else {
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

/// Those that can take the request, the closest hostname first.
fn listeners<'g>(request: &Request, gateway: &'g Object) -> Vec<Listener<'g>> {
    let fit = |listener: &Listener| fit(request, listener.hostname().text());
    let is_open = |listener: &Listener| {
        listener.protocol().text().eq_ignore_ascii_case(request.scheme()) && fit(listener).is_some()
    };
    let mut listeners: Vec<Listener> = Gateway::of(gateway).listeners().filter(is_open).collect();
    // A balancer may map the port, as from 80 to 8000.
    let has_the_port = |listener: &Listener| *listener.port().value() == request.port();
    if request.stated_port.is_some() || listeners.iter().any(has_the_port) {
        listeners.retain(has_the_port);
    }
    listeners.sort_by_key(|listener| Reverse(fit(listener)));
    listeners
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
    End::stops("at the rule: no route of the listener takes the request, so it gets 404")
        .help("name the listener in the parentRef, or leave its sectionName and port out")
}

fn no_rule(walk: &mut Walk, links: &[ParentLink]) -> End {
    let end = End::stops("at the rule: no route takes the request, so it gets 404");
    let Some(link) = links.iter().max_by_key(|link| link.host) else {
        return end.help(format!(
            "attach an HTTPRoute for {} to this listener",
            walk.request.host
        ));
    };
    let view = Route::of(link.route);
    walk.hop(
        "rule",
        link.route,
        view.rules(),
        format!("no rule for {}", walk.request.path),
    );
    let all: Vec<String> = view
        .each_rule()
        .flat_map(RouteRule::matches)
        .map(|by| describe(Some(by)))
        .collect();
    end.help(format!("add a rule; it has {}", listed_up_to(8, all.iter())))
}

fn describe(by: Option<RouteMatch>) -> String {
    let (path_type, path) = path_of(by);
    let has_more = by.is_some_and(|by| {
        !by.method().is_null() || by.headers().next().is_some() || by.query_parameters().next().is_some()
    });
    format!(
        "{path} ({path_type}{})",
        if has_more { ", and further conditions" } else { "" }
    )
}

fn take(walk: &mut Walk, routes: &LinkedRoutes) -> Followed {
    let answer = routes.table.answer(walk.request);
    if reply::is_not_found(&answer) {
        return Err(no_rule(walk, &routes.links));
    }
    let Some(rule) = answer.rule else {
        return reply::backends(walk, &answer).map(drop);
    };
    let (route, field) = (&rule.origin.object, &rule.origin.field);
    let by = Route::of(route)
        .each_rule()
        .flat_map(RouteRule::matches)
        .find(|by| by.path() == *field);
    walk.hop("rule", route, field, format!("path {}", describe(by)));
    walk.judge_object(route, Vec::new())?;
    remark_on_header_matches(walk, &routes.table);

    let backends = reply::backends(walk, &answer).map_err(|end| without_backend(&answer).unwrap_or(end))?;
    walk.fork(reply::with_weights(backends), |walk, backend| {
        let mut written = Route::of(route).each_rule().flat_map(RouteRule::backends);
        let Some(backend) = written.find(|written| written.path() == backend.origin.field) else {
            return Ok(());
        };
        walk.judge_backend(check::backend(walk.graph, route, backend))?;
        if !is_service(backend) {
            return Err(End::leaves(format!(
                "for the {} {}",
                backend.kind().text(),
                backend.name().text()
            )));
        }
        service::follow(
            walk,
            &TracedBackend::new(Referent::of(route, kinds::SERVICE, backend), backend.port().value()),
        )
    })
}

fn remark_on_header_matches(walk: &mut Walk, table: &RouteTable) {
    let request = walk.request;
    let needs_headers = |rule: &Rule| {
        rule.conditions
            .iter()
            .any(|condition| matches!(condition, Condition::Header(..)))
    };
    if let Some(other) = table
        .hosts_for(request.host)
        .iter()
        .find_map(|(_, host)| host.rules.first_for(request.path, needs_headers))
    {
        walk.remark_on(
            &other.origin.object,
            other.origin.field.key("headers"),
            "takes the requests that have certain headers",
        );
    }
}

fn without_backend(answer: &Answer) -> Option<End> {
    if !matches!(
        (&answer.rule?.action, &answer.reply),
        (Action::Status(_), Reply::Status(_))
    ) {
        return None;
    }
    let has_extension = answer
        .passed
        .iter()
        .any(|policy| matches!(policy.effect, Effect::Unread { .. }));
    Some(if has_extension {
        End::leaves("for that extension, as the rule has no backend")
    } else {
        End::without_backend()
    })
}
