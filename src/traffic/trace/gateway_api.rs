//! The way in through a Gateway and its HTTPRoutes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::request::{HostFit, matches_part, matches_whole};
use super::service::{self, TracedBackend};
use super::walk::{End, Fate, Followed, Walk};
use super::{Fit, Request, Way, balancer, per_environment};
use crate::controllers::{controller, dialect};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, GatewayClass, Listener, Metadata, ObjectReference, Route, RouteMatch, RouteRule};
use crate::model::{Id, Object};
use crate::traffic::check::gateway_api as check;
use crate::traffic::graph::{Referent, is_gateway, is_service};
use crate::wording::listed_up_to;

/// A route with the request's host, and one of its parents.
#[derive(Clone, Copy)]
struct Link<'a> {
    route: &'a Object,
    parent: ObjectReference<'a>,
    host: HostFit,
}

/// A rule that takes the request.
#[derive(Clone, Copy)]
struct Choice<'a> {
    link: Link<'a>,
    rule: RouteRule<'a>,
    /// None if the rule has no conditions.
    by: Option<RouteMatch<'a>>,
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let graph = start.graph;
    let mut present: BTreeMap<Id, Vec<Link>> = graph.gateways.iter().map(|gateway| (gateway.id, Vec::new())).collect();
    let mut absent = BTreeMap::<_, Vec<Link>>::new();
    for route in graph.routes.iter().filter(|route| route.is(kinds::HTTP_ROUTE)) {
        let view = Route::of(route);
        let of_hostnames = view
            .hostnames()
            .texts()
            .filter_map(|hostname| start.request.fit(hostname))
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
            links.push(Link { route, parent, host });
        }
    }

    let mut ways = Vec::new();
    let present = present.into_iter().map(|(id, links)| (graph.stream.get(id), links));
    for (gateway, links) in present.chain(absent.into_values().map(|links| (None, links))) {
        for links in per_environment(graph, &links, |link| link.route) {
            ways.extend(match &gateway {
                Some(gateway) => Some(through_gateway(start, gateway, &links)),
                None => through_unseen(start, &links),
            });
        }
    }
    ways
}

fn through_unseen(start: &Walk, links: &[Link]) -> Option<Way> {
    let choice = choose(start.request, links, false);
    if choice.is_some_and(|choice| is_for_plain_http(start.request, choice)) {
        return None;
    }
    let link = choice
        .map(|choice| choice.link)
        .or(links.iter().copied().max_by_key(|link| link.host))?;
    let steps = start.branch(|walk| {
        balancer::follow(walk, None)?;
        let text = format!(
            "its parent, the Gateway {}, is not in the input",
            link.parent.name().text()
        );
        walk.hop("listener", link.route, link.parent, text);
        walk.judge(check::parent(walk.graph, link.route, link.parent))?;
        let choice = choice.ok_or_else(|| no_rule(walk, links))?;
        take(walk, choice, links)
    });
    Some((Fit::of(Some(link.host), choice.is_some()), steps))
}

/// Whether the request is one over HTTPS, and the rule only sends requests there.
fn is_for_plain_http(request: &Request, choice: Choice) -> bool {
    request.is_https && choice.rule.filters().any(|filter| filter.only_redirects_to_https())
}

fn through_gateway(start: &Walk, gateway: &Object, links: &[Link]) -> Way {
    let (graph, request) = (start.graph, start.request);
    let is_traefik = is_traefik(start, gateway);
    let listeners = listeners(request, gateway);
    let attached_to = |listener: Listener| -> Vec<Link> {
        let is_attached = |link: &Link| {
            let admitting = graph.admitting(gateway, link.route, link.parent);
            admitting.is_ok_and(|all| all.iter().any(|one| one.position() == listener.position()))
        };
        links.iter().copied().filter(is_attached).collect()
    };
    let with_choice = |listener: &Listener| {
        choose(request, &attached_to(*listener), is_traefik).map(|choice| (listener.position(), choice))
    };
    let found = listeners.iter().find_map(with_choice);
    let choice = found.map(|(_, choice)| choice);
    let listener = listeners
        .iter()
        .copied()
        .find(|listener| found.is_none_or(|(position, _)| position == listener.position()));
    // The route that its author expects to answer, attached or not.
    let expected = choose(request, links, is_traefik)
        .filter(|one| !is_for_plain_http(request, *one))
        .map(|one| one.link);
    // A listener for many hosts, with no route for this one, is no sign that the request is meant to come here.
    let of_listener = listener.and_then(|listener| request.fit(listener.hostname().text()));
    let of_listener = of_listener.filter(|fit| *fit == HostFit::Exact || !links.is_empty());
    let host = links.iter().map(|link| link.host).max().max(of_listener);

    let steps = start.branch(|walk| {
        enter(walk, gateway, is_traefik)?;
        let listener = listener.ok_or_else(|| no_listener(walk, gateway))?;
        let hostname = listener.hostname().as_str().map(|hostname| format!(", {hostname}")).unwrap_or_default();
        let text = format!("listener {}, {} on port {}{hostname}", listener.name().text(), listener.protocol().text(), listener.port().value());
        walk.hop("listener", gateway, listener, text);
        walk.judge_object(gateway, check::listener(graph, gateway, listener))?;
        if listeners.first().is_some_and(|first| first.hostname().value() != listener.hostname().value()) {
            walk.remark("a listener with a closer hostname has no rule for it; an implementation that isolates listeners answers 404");
        }
        let refusals = expected.map(|link| check::parent(graph, link.route, link.parent)).unwrap_or_default();
        let Some(choice) = choice else {
            walk.judge(refusals)?;
            return Err(match expected {
                Some(link) => not_attached(walk, link),
                None => no_rule(walk, &attached_to(listener)),
            });
        };
        walk.mention(refusals);
        take(walk, choice, &attached_to(listener))
    });
    (Fit::of(host, choice.is_some()), steps)
}

fn is_traefik(walk: &Walk, gateway: &Object) -> bool {
    let name = Gateway::of(gateway).class_name().text();
    let class = walk.graph.stream.find_near(gateway, kinds::GATEWAY_CLASS, name).found();
    dialect::has_word(
        class
            .as_ref()
            .map_or(name, |class| GatewayClass::of(class).controller_name().text()),
        "traefik",
    )
}

/// Traefik serves Gateways from its own pods. Most other implementations make a proxy and a balancer for each.
fn enter(walk: &mut Walk, gateway: &Object, is_traefik: bool) -> Followed {
    let graph = walk.graph;
    if !is_traefik {
        walk.unseen(
            "balancer",
            format!(
                "the one that the class {} makes for the Gateway",
                Gateway::of(gateway).class_name().text()
            ),
        );
        return Ok(());
    }
    let traefiks = graph.controllers.iter().filter(|one| one.is(controller::TRAEFIK));
    balancer::follow(
        walk,
        traefiks
            .map(|one| &one.workload)
            .find(|workload| graph.are_together(gateway, workload)),
    )
}

/// Those that can take the request, the closest hostname first.
fn listeners<'g>(request: &Request, gateway: &'g Object) -> Vec<Listener<'g>> {
    let fit = |listener: &Listener| request.fit(listener.hostname().text());
    let is_open = |listener: &Listener| {
        listener.protocol().text().eq_ignore_ascii_case(request.scheme()) && fit(listener).is_some()
    };
    let mut listeners: Vec<Listener> = Gateway::of(gateway).listeners().filter(is_open).collect();
    // A balancer may map the port, as from 80 to Traefik's 8000.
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

fn not_attached(walk: &mut Walk, link: Link) -> End {
    walk.hop(
        "rule",
        link.route,
        link.parent,
        "has a rule for it, but is not attached to this listener",
    );
    End::stops("at the rule: no route of the listener takes the request, so it gets 404")
        .help("name the listener in the parentRef, or leave its sectionName and port out")
}

fn no_rule(walk: &mut Walk, links: &[Link]) -> End {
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

/// By the precedence of Gateway API, or by the priorities that Traefik gives in `buildMatchRule`.
fn choose<'a>(request: &Request, links: &[Link<'a>], is_traefik: bool) -> Option<Choice<'a>> {
    let rank = |choice: &Choice<'a>| {
        let (path_type, path) = path_of(choice.by);
        let has_method = choice.by.is_some_and(|by| !by.method().is_null());
        let parameters = choice.by.map_or(0, |by| by.query_parameters().count());
        if !is_traefik {
            return (
                choice.link.host,
                [
                    usize::from(path_type == "Exact"),
                    path.len(),
                    has_method.into(),
                    parameters,
                ],
            );
        }
        let of_path = match (path_type, path) {
            ("Exact", _) => 100_000,
            ("PathPrefix", "/") => 1,
            _ => 10_000 + 100 * path.len(),
        };
        let of_host = Route::of(choice.link.route)
            .hostnames()
            .texts()
            .map(str::len)
            .max()
            .unwrap_or(0);
        (
            HostFit::Any,
            [
                of_path + 1000 * usize::from(has_method) + 10 * parameters + of_host,
                0,
                0,
                0,
            ],
        )
    };
    let age = |route: &'a Object| {
        let created = Metadata::of(route).creation_timestamp().as_str();
        (created.is_none(), created, route.namespace(), route.name())
    };
    let fitting = choices(links).filter(|choice| {
        choice
            .by
            .is_none_or(|by| fits(request, by, is_traefik) && by.headers().list().is_empty())
    });
    fitting.min_by_key(|choice| (Reverse(rank(choice)), age(choice.link.route)))
}

fn choices<'a>(links: &[Link<'a>]) -> impl Iterator<Item = Choice<'a>> {
    links.iter().flat_map(|&link| {
        Route::of(link.route).each_rule().flat_map(move |rule| {
            let conditions = rule
                .matches()
                .map(Some)
                .chain(rule.matches().next().is_none().then_some(None));
            conditions.map(move |by| Choice { link, rule, by })
        })
    })
}

fn path_of(by: Option<RouteMatch<'_>>) -> (&str, &str) {
    let path = by.map(RouteMatch::url_path);
    let path_type = path.and_then(|path| path.match_type().as_str()).unwrap_or("PathPrefix");
    (path_type, path.and_then(|path| path.wanted().as_str()).unwrap_or("/"))
}

/// Apart from its headers.
fn fits(request: &Request, by: RouteMatch, is_traefik: bool) -> bool {
    let by_regex = if is_traefik { matches_part } else { matches_whole };
    let has_path = match path_of(Some(by)) {
        ("Exact", path) => request.path == path,
        ("RegularExpression", regex) => by_regex(regex, &request.path),
        (_, prefix) => request.is_below(prefix),
    };
    let has_parameters = by.query_parameters().all(|wanted| {
        request
            .parameter(wanted.name().text())
            .is_some_and(|value| match wanted.match_type().text() {
                "RegularExpression" => by_regex(wanted.wanted().text(), value),
                _ => value == wanted.wanted().text(),
            })
    });
    has_path && has_parameters && by.method().as_str().is_none_or(|method| method == Request::METHOD)
}

fn describe(by: Option<RouteMatch>) -> String {
    let (path_type, path) = path_of(by);
    let has_more = by.is_some_and(|by| {
        !by.method().is_null() || !by.headers().list().is_empty() || by.query_parameters().next().is_some()
    });
    format!(
        "{path} ({path_type}{})",
        if has_more { ", and further conditions" } else { "" }
    )
}

fn take(walk: &mut Walk, choice: Choice, links: &[Link]) -> Followed {
    let Choice {
        link: Link { route, .. },
        rule,
        by,
    } = choice;
    walk.hop(
        "rule",
        route,
        by.map_or(rule.path(), |by| by.path()),
        format!("path {}", describe(by)),
    );
    walk.judge_object(route, Vec::new())?;
    let needs_headers = |by: &RouteMatch| !by.headers().list().is_empty() && fits(walk.request, *by, false);
    if let Some((other, by)) =
        choices(links).find_map(|other| Some((other.link.route, other.by.filter(needs_headers)?)))
    {
        walk.remark_on(other, by.headers(), "takes the requests that have certain headers");
    }
    if is_for_plain_http(walk.request, choice) {
        let end =
            End::stops("at the rule: it redirects HTTPS to HTTPS, so the client gives up after too many redirects");
        return Err(end.help("attach the route to the HTTP listener alone, by its sectionName"));
    }
    let mut has_extension = false;
    for filter in rule.filters() {
        match filter.filter_type().text() {
            "RequestRedirect" if filter.only_redirects_to_https() => {
                return Err(End::to_https());
            }
            "RequestRedirect" => return Err(End::new(Fate::Answered, "with a redirect")),
            "URLRewrite" => walk.remark_on(route, filter, "rewrites the URL for the backend"),
            "ExtensionRef" => {
                let extension = filter.extension();
                walk.remark_on(
                    route,
                    filter,
                    format!(
                        "the {} {} is not followed",
                        extension.kind().text(),
                        extension.name().text()
                    ),
                );
                has_extension = true;
            }
            _ => {}
        }
    }
    if has_extension && rule.backends().next().is_none() {
        return Err(End::leaves("for that extension, as the rule has no backend"));
    }
    let backends = rule
        .backends()
        .map(|backend| (backend, backend.weight().value().as_u64().unwrap_or(1)))
        .collect();
    walk.fork(backends, |walk, backend| {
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
