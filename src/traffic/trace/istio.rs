//! The way in through an Istio Gateway and its VirtualServices.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use super::request::{HostFit, matches_whole};
use super::service::{self, TracedBackend};
use super::walk::{End, Fate, Followed, Walk};
use super::{Fit, Request, Way, balancer, per_environment};
use crate::k8s::kinds;
use crate::k8s::view::{
    Destination, DestinationRule, Field, IstioGateway, IstioMatch, IstioRoute, IstioServer, ServicePort, StringMatch,
    VirtualService,
};
use crate::model::{Fields, Id, Object};
use crate::traffic::check::istio as check;
use crate::traffic::graph::{Referent, gateway_target, service_target};
use crate::wording::listed_up_to;

/// A VirtualService with the request's host, and one item of its `gateways`.
#[derive(Clone, Copy)]
struct Link<'a> {
    service: &'a Object,
    /// Its `hosts`, if it has no `gateways`.
    reference: Field<'a>,
    host: HostFit,
}

/// A route that takes the request.
#[derive(Clone, Copy)]
struct Choice<'a> {
    link: Link<'a>,
    /// The VirtualService that has the route: the link's, or its delegate.
    holder: &'a Object,
    route: IstioRoute<'a>,
    by: Option<IstioMatch<'a>>,
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let graph = start.graph;
    let mut present: BTreeMap<Id, Vec<Link>> = graph
        .istio_gateways
        .iter()
        .map(|gateway| (gateway.id, Vec::new()))
        .collect();
    let mut absent = BTreeMap::<_, Vec<Link>>::new();
    for service in &graph.virtual_services {
        let view = VirtualService::of(service);
        let Some(host) = view.hosts().texts().filter_map(|host| start.request.fit(host)).max() else {
            continue;
        };
        let unbound = view.gateways().list().is_empty().then(|| view.hosts());
        for reference in view.gateways().items().chain(unbound) {
            let target = reference.as_str().and_then(|text| gateway_target(service, text));
            let links = match target.and_then(|target| start.find(target)) {
                Some(gateway) => present.entry(gateway.id).or_default(),
                None => absent
                    .entry(target.map(|target| (target.namespace(), target.name)))
                    .or_default(),
            };
            links.push(Link {
                service,
                reference,
                host,
            });
        }
    }

    let mut ways = Vec::new();
    for (gateway, links) in present
        .into_iter()
        .filter_map(|(id, links)| Some((graph.stream.get(id)?, links)))
    {
        let sites = per_environment(graph, &links, |link| link.service);
        ways.extend(sites.iter().map(|links| through_gateway(start, &gateway, links)));
    }
    for (gateway, links) in absent {
        let sites = per_environment(graph, &links, |link| link.service);
        ways.extend(
            sites
                .iter()
                .filter_map(|links| through_unseen(start, gateway.map(|(_, name)| name), links)),
        );
    }
    ways
}

/// `gateway` is None for the sidecars.
fn through_unseen(start: &Walk, gateway: Option<&str>, links: &[Link]) -> Option<Way> {
    let choice = choose(start, links, start.request.port());
    let link = choice
        .map(|choice| choice.link)
        .or(links.iter().copied().max_by_key(|link| link.host))?;
    let steps = start.branch(|walk| {
        if let Some(name) = gateway {
            balancer::follow(walk, None)?;
            walk.hop(
                "listener",
                link.service,
                link.reference,
                format!("its Gateway, {name}, is not in the input"),
            );
            walk.judge(check::reference(walk.graph, link.service, link.reference))?;
        } else {
            walk.hop(
                "listener",
                link.service,
                link.reference,
                "bound to no Gateway, so only sidecars apply it",
            );
            let host = &walk.request.host;
            if host.contains('.') && !host.contains(".svc") {
                let end =
                    End::stops("at the listener: no gateway has a route for this host, so from outside it gets 404");
                return Err(end.help("name the Gateway in `gateways`"));
            }
        }
        let choice = choice.ok_or_else(|| no_rule(walk, link))?;
        take(walk, choice)
    });
    Some((
        if gateway.is_some() {
            Fit::of(Some(link.host), choice.is_some())
        } else {
            Fit::Mesh
        },
        steps,
    ))
}

/// Each host of the server that takes the request, with the namespace of the VirtualServices that may use it.
fn hosts_of<'a>(request: &Request, server: IstioServer<'a>) -> impl Iterator<Item = (HostFit, &'a str)> {
    let hosts = server
        .hosts()
        .texts()
        .map(|host| host.split_once('/').unwrap_or(("*", host)));
    hosts.filter_map(|(namespace, host)| Some((request.fit(host)?, namespace)))
}

fn through_gateway(start: &Walk, gateway: &Object, links: &[Link]) -> Way {
    let (graph, request) = (start.graph, start.request);
    let pods = graph.istio_pods_of(gateway).next();
    let entrance = balancer::entrance(start, pods.as_ref()).map(|(_, port)| port);
    let server = server(request, gateway, entrance);
    let is_allowed = |link: &Link| {
        let namespaces = server.into_iter().flat_map(|server| hosts_of(request, server));
        namespaces.map(|(_, namespace)| namespace).any(|namespace| {
            let wanted = if namespace == "." {
                graph.namespace_of(gateway)
            } else {
                Some(namespace).filter(|name| *name != "*")
            };
            wanted
                .zip(graph.namespace_of(link.service))
                .is_none_or(|(wanted, own)| wanted == own)
        })
    };
    let (allowed, barred): (Vec<Link>, Vec<Link>) = links.iter().copied().partition(is_allowed);
    let port = server
        .and_then(|server| server.port().value().as_i64())
        .unwrap_or_default();
    let choice = choose(start, &allowed, port);
    let of_server = server.and_then(|server| hosts_of(request, server).map(|(fit, _)| fit).max());
    let host = links
        .iter()
        .map(|link| link.host)
        .max()
        .map(|host| host.max(of_server.unwrap_or(host)));

    let steps = start.branch(|walk| {
        balancer::follow(walk, pods.as_ref())?;
        let server = server.ok_or_else(|| no_server(walk, gateway, entrance))?;
        walk.hop(
            "listener",
            gateway,
            server,
            format!("{} on port {port}", server.protocol().text()),
        );
        walk.judge([check::gateway(graph, gateway), check::server(graph, gateway, server)].concat())?;
        if server.https_redirect().is_true() && !request.is_https {
            return Err(End::to_https());
        }
        if server.passes_tls_through() {
            return Err(End::leaves(
                "as TLS is passed through, and `tls` routes are not followed",
            ));
        }
        match (choice, allowed.iter().max_by_key(|link| link.host), barred.first()) {
            (Some(choice), ..) => take(walk, choice),
            (None, Some(link), _) => Err(no_rule(walk, *link)),
            (None, None, Some(link)) => {
                walk.hop(
                    "rule",
                    link.service,
                    link.reference,
                    "is in a namespace that the server's hosts do not allow",
                );
                Err(End::stops("at the rule: it is not bound, so the request gets 404")
                    .help("write the server's host as `*/HOST`"))
            }
            (None, None, None) => Err(End::stops(
                "at the rule: no VirtualService is bound for this host, so the request gets 404",
            )),
        }
    });
    (Fit::of(host, choice.is_some()), steps)
}

/// The one with the closest host. `entrance` is the port of the gateway's Service. Without that, the balancer may map
/// the usual port to any other.
fn server<'g>(request: &Request, gateway: &'g Object, entrance: Option<ServicePort>) -> Option<IstioServer<'g>> {
    let protocols: &[&str] = if request.is_https {
        &["HTTPS", "TLS"]
    } else {
        &["HTTP", "HTTP2", "GRPC"]
    };
    let rank = |server: IstioServer| {
        let own = server.port().value();
        let has_the_port = match entrance {
            Some(port) => own == port.port().value() || port.target_number().is_none_or(|target| *own == target),
            None => *own == request.port(),
        };
        let may_be_mapped = entrance.is_none() && request.stated_port.is_none();
        let is_open = protocols.contains(&server.protocol().text().to_uppercase().as_str());
        let fit = hosts_of(request, server).map(|(fit, _)| fit).max()?;
        (is_open && (has_the_port || may_be_mapped)).then_some(Reverse((has_the_port, fit)))
    };
    let ranked = IstioGateway::of(gateway)
        .servers()
        .filter_map(|server| Some((rank(server)?, server)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, server)| server)
}

fn no_server(walk: &mut Walk, gateway: &Object, entrance: Option<ServicePort>) -> End {
    let port = entrance
        .map(|port| format!(" on port {}", port.port().value()))
        .unwrap_or_default();
    let text = format!(
        "no {} server for {}{port}",
        walk.request.scheme().to_uppercase(),
        walk.request.host
    );
    walk.hop("listener", gateway, "spec.servers", text);
    End::stops("at the listener: no server takes the request, so the connection fails or it gets 404")
        .help("give a server this host and port; if TLS ends in front of the gateway, trace the http:// URL")
}

fn no_rule(walk: &mut Walk, link: Link) -> End {
    let view = VirtualService::of(link.service);
    walk.hop(
        "rule",
        link.service,
        "spec.http",
        format!("no route for {}", walk.request.path),
    );
    let all: Vec<String> = view
        .http()
        .flat_map(IstioRoute::matches)
        .map(|by| describe(Some(by)))
        .collect();
    let help = match all[..] {
        [] => "add an `http` route".to_owned(),
        _ => format!("add a route; it has {}", listed_up_to(8, all.iter())),
    };
    End::stops("at the rule: no route takes the request, so it gets 404").help(help)
}

/// The first route that fits, among the VirtualServices with the closest host. Where several merge, Istio puts the
/// routes that take everything last.
fn choose<'a>(walk: &Walk<'a>, links: &[Link<'a>], port: i64) -> Option<Choice<'a>> {
    let best = links.iter().map(|link| link.host).max()?;
    let closest = links.iter().filter(|link| link.host == best);
    let takes_all = |choice: &Choice| {
        choice
            .by
            .is_none_or(|by| by.uri().is_null() || by.uri().prefix().text() == "/")
    };
    closest
        .filter_map(|link| first_route(walk, *link, link.service, port))
        .min_by_key(takes_all)
}

fn first_route<'a>(walk: &Walk<'a>, link: Link<'a>, holder: &'a Object, port: i64) -> Option<Choice<'a>> {
    VirtualService::of(holder).http().find_map(|route| {
        let by = route.matches().find(|by| fits(walk.request, link, *by, port));
        if by.is_none() && route.matches().next().is_some() {
            return None;
        }
        // Istio delegates only once.
        let target = Referent::of(holder, kinds::VIRTUAL_SERVICE, route.delegate());
        let delegate = walk.graph.find(target).found().filter(|_| holder.id == link.service.id);
        let others = &walk.graph.virtual_services;
        match delegate.and_then(|found| {
            others
                .iter()
                .find(|other| other.id == found.id && other.id != holder.id)
        }) {
            Some(delegate) => first_route(walk, link, delegate, port),
            None => Some(Choice {
                link,
                holder,
                route,
                by,
            }),
        }
    })
}

fn fits(request: &Request, link: Link, by: IstioMatch, port: i64) -> bool {
    let name = |text| gateway_target(link.service, text).map(|target| (target.namespace(), target.name));
    let own = link.reference.as_str().and_then(name);
    let has_parameter = |(name, wanted): (&str, &Value)| {
        request
            .parameter(name)
            .is_some_and(|value| is_match(StringMatch::new(wanted), value, false))
    };
    is_match(by.uri(), &request.path, by.ignores_uri_case())
        && is_match(by.scheme(), request.scheme(), false)
        && is_match(by.method(), Request::METHOD, false)
        && is_match(by.authority(), &request.host, false)
        && by.headers().keys().next().is_none()
        && by.query_parameters().entries().all(has_parameter)
        && by.port().value().as_i64().is_none_or(|wanted| wanted == port)
        && (by.gateways().list().is_empty() || by.gateways().texts().any(|text| name(text) == own))
}

fn is_match(wanted: StringMatch, text: &str, ignores_case: bool) -> bool {
    let fold = |text: &str| {
        if ignores_case {
            text.to_lowercase()
        } else {
            text.to_owned()
        }
    };
    match [wanted.exact(), wanted.prefix(), wanted.regex()]
        .map(|field| (!field.is_null()).then(|| field.value().printed()))
    {
        [Some(exact), ..] => fold(text) == fold(&exact),
        [_, Some(prefix), _] => fold(text).starts_with(&fold(&prefix)),
        [.., Some(regex)] => matches_whole(&regex, text),
        _ => true,
    }
}

fn describe(by: Option<IstioMatch>) -> String {
    let mut uri = by.into_iter().flat_map(|by| by.uri().value().fields());
    let path = uri.next().map_or("any path".to_owned(), |(how, path)| {
        format!("path {} ({how})", path.printed())
    });
    let has_headers = by.is_some_and(|by| by.headers().keys().next().is_some());
    if has_headers {
        format!("{path} with certain headers")
    } else {
        path
    }
}

fn take(walk: &mut Walk, choice: Choice) -> Followed {
    let Choice {
        link,
        holder,
        route,
        by,
    } = choice;
    if holder.id != link.service.id {
        walk.hop(
            "rule",
            link.service,
            "spec.http",
            format!("delegates to {}", holder.name()),
        );
    }
    walk.hop("rule", holder, by.map_or(route.path(), |by| by.path()), describe(by));
    if let Some(name) = route.delegate().name().as_str() {
        return Err(End::leaves(format!(
            "for the VirtualService {name}, which is not in the input"
        )));
    }
    if !route.redirect().is_null() {
        return Err(End::new(Fate::Answered, "with a redirect"));
    }
    if !route.direct_response().is_null() {
        return Err(End::new(Fate::Answered, "with its directResponse"));
    }
    if !route.rewrite().is_null() {
        walk.remark_on(holder, route.rewrite(), "rewrites the URL for the backend");
    }
    // A lone destination gets all, whatever its weight.
    let is_alone = route.destinations().count() == 1;
    let weight = |destination: Destination| {
        if is_alone {
            1
        } else {
            destination.weight().value().as_u64().unwrap_or(0)
        }
    };
    walk.fork(
        route.destinations().map(|one| (one, weight(one))).collect(),
        |walk, one| to_destination(walk, holder, one),
    )
}

fn to_destination(walk: &mut Walk, holder: &Object, destination: Destination) -> Followed {
    let host = destination.host().text();
    walk.judge_backend(check::destination(walk.graph, holder, destination))?;
    let target = service_target(holder, host).ok_or_else(|| {
        End::leaves(format!(
            "for {host}, which is no Service's name in full; without a ServiceEntry it gets 503"
        ))
    })?;
    let backend = TracedBackend::new(target, destination.port().value());
    let Some(name) = destination.subset().as_str() else {
        return service::follow(walk, &backend);
    };
    let rules = walk.graph.rules_for(holder, host);
    let mut subsets = rules
        .iter()
        .flat_map(|(rule, _)| DestinationRule::of(rule).subsets().map(move |subset| (rule, subset)));
    let Some((rule, subset)) = subsets.find(|(_, subset)| subset.name().text() == name) else {
        walk.unseen("subset", format!("{name}, whose DestinationRule is not in the input"));
        return service::follow(walk, &backend);
    };
    walk.hop("subset", rule, subset, name);
    service::follow(
        walk,
        &TracedBackend {
            labels: subset.labels().value(),
            ..backend
        },
    )
}
