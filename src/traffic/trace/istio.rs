//! The way in through an Istio Gateway and its VirtualServices.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use super::service::{self, TracedBackend};
use super::walk::{End, Fate, Followed, Walk};
use super::{Fit, Way, balancer, fit, per_environment, reply};
use crate::k8s::view::{
    Destination, DestinationRule, Field, IstioGateway, IstioRoute, IstioServer, ServicePort, VirtualService,
};
use crate::model::{Fields, Id, Object};
use crate::routing::{Action, Answer, HostFit, Request, RouteTable};
use crate::traffic::check::istio as check;
use crate::traffic::graph::{gateway_target, server_hosts, service_target};
use crate::traffic::proxies::istio::{Binding, is_secure, table_on_port};
use crate::wording::listed_up_to;

/// A VirtualService with the request's host, and one item of its `gateways`.
#[derive(Clone, Copy)]
struct GatewayLink<'a> {
    service: &'a Object,
    /// Its `hosts`, if it has no `gateways`.
    reference: Field<'a>,
    host: HostFit,
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let graph = start.graph;
    let mut present = BTreeMap::<Id, Vec<GatewayLink>>::new();
    let mut absent = BTreeMap::<_, Vec<GatewayLink>>::new();
    for service in graph.virtual_services_for(start.request.host) {
        let view = VirtualService::of(service);
        let Some(host) = view.hosts().texts().filter_map(|host| fit(start.request, host)).max() else {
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
            links.push(GatewayLink {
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
        let environments = per_environment(graph, &links, |link| link.service);
        ways.extend(environments.iter().map(|links| through_gateway(start, &gateway, links)));
    }
    for (gateway, links) in absent {
        let environments = per_environment(graph, &links, |link| link.service);
        ways.extend(
            environments
                .iter()
                .filter_map(|links| through_unseen(start, gateway.map(|(_, name)| name), links)),
        );
    }
    ways
}

/// `gateway` is None for the sidecars.
fn through_unseen(start: &Walk, gateway: Option<&str>, links: &[GatewayLink]) -> Option<Way> {
    let table = table(start, links, None, start.request.port());
    let answer = table.answer(start.request);
    let link = answering(links, &answer).or(links.iter().copied().max_by_key(|link| link.host))?;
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
            let host = walk.request.host;
            if host.contains('.') && !host.contains(".svc") {
                let end =
                    End::stops("at the listener: no gateway has a route for this host, so from outside it gets 404");
                return Err(end.help("name the Gateway in `gateways`"));
            }
        }
        take(walk, link, &answer, None)
    });
    Some(Way::new(
        if gateway.is_some() {
            Fit::of(Some(link.host), has_answer(&answer))
        } else {
            Fit::Mesh
        },
        steps,
    ))
}

/// How closely the server's hosts take the request's.
fn closest_host(request: &Request, server: IstioServer) -> Option<HostFit> {
    server_hosts(server).filter_map(|(_, host)| fit(request, host)).max()
}

fn through_gateway(start: &Walk, gateway: &Object, links: &[GatewayLink]) -> Way {
    let (graph, request) = (start.graph, start.request);
    let pods = graph.istio_pods_of(gateway).next();
    let entrance = balancer::entrance(start, pods.as_ref()).map(|(_, port)| port);
    let server = server(request, gateway, entrance);
    let is_allowed = |link: &GatewayLink| {
        server.is_some_and(|server| graph.server_takes(gateway, server, link.service, request.host))
            && graph.pods_that_cannot_see(gateway, link.service).is_none()
    };
    let (allowed, barred): (Vec<GatewayLink>, Vec<GatewayLink>) = links.iter().copied().partition(is_allowed);
    let port = server
        .and_then(|server| server.port().value().as_i64())
        .unwrap_or_default();
    let table = table(start, &allowed, pods.as_ref(), port);
    let answer = table.answer(request);
    let of_server = server.and_then(|server| closest_host(request, server));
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
        match (
            answering(&allowed, &answer).or(allowed.iter().copied().max_by_key(|link| link.host)),
            barred.first(),
        ) {
            (Some(link), _) => take(walk, link, &answer, Some(port)),
            (None, Some(link)) => {
                walk.hop("rule", link.service, link.reference, "names this Gateway");
                walk.judge(check::bindings(graph, link.service))?;
                Err(End::not_found(
                    "at the rule: this server does not take the VirtualService",
                ))
            }
            (None, None) => Err(End::not_found("at the rule: no VirtualService is bound for this host")),
        }
    });
    Way::new(Fit::of(host, has_answer(&answer)), steps)
}

/// The one with the closest host. `entrance` is the port of the gateway's Service. Without that, the balancer may map
/// the usual port to any other.
fn server<'g>(request: &Request, gateway: &'g Object, entrance: Option<ServicePort>) -> Option<IstioServer<'g>> {
    let rank = |server: IstioServer| {
        let own = server.port().value();
        let has_the_port = match entrance {
            Some(port) => own == port.port().value() || port.target_number().is_none_or(|target| *own == target),
            None => *own == request.port(),
        };
        let may_be_mapped = entrance.is_none() && request.stated_port.is_none();
        let is_open = is_secure(server) == Some(request.is_https);
        let closest = closest_host(request, server)?;
        (is_open && (has_the_port || may_be_mapped)).then_some(Reverse((has_the_port, closest)))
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

fn no_rule(walk: &mut Walk, link: GatewayLink) -> End {
    let view = VirtualService::of(link.service);
    walk.hop(
        "rule",
        link.service,
        "spec.http",
        format!("no route for {}", walk.request.path),
    );
    if let Err(end) = walk.judge(check::bindings(walk.graph, link.service)) {
        return end;
    }
    let all: Vec<String> = view
        .http()
        .flat_map(IstioRoute::matches)
        .map(|by| describe(by.value()))
        .collect();
    let help = match all[..] {
        [] => "add an `http` route".to_owned(),
        _ => format!("add a route; it has {}", listed_up_to(8, all.iter())),
    };
    End::not_found("at the rule: no route takes the request").help(help)
}

fn table(walk: &Walk, links: &[GatewayLink], pods: Option<&Object>, port: i64) -> RouteTable {
    let bindings: Vec<Binding> = links.iter().map(|link| (link.service, link.reference)).collect();
    table_on_port(walk.graph, &bindings, pods, port)
}

/// The link whose VirtualService has the answer's route, or delegates to the one that has.
fn answering<'a>(links: &[GatewayLink<'a>], answer: &Answer) -> Option<GatewayLink<'a>> {
    let holder = &answer.rule?.origin.object;
    let delegates = |link: &&GatewayLink| {
        VirtualService::of(link.service)
            .http()
            .any(|route| route.delegate().name().text() == holder.name())
    };
    links
        .iter()
        .find(|link| link.service.id == holder.id)
        .or_else(|| links.iter().find(delegates))
        .copied()
}

fn has_answer(answer: &Answer) -> bool {
    answer.rule.is_some() || !reply::is_not_found(answer)
}

/// `by` is one of a route's matches.
fn describe(by: &Value) -> String {
    let path = by["uri"].fields().next().map_or("any path".to_owned(), |(how, path)| {
        format!("path {} ({how})", path.printed())
    });
    let has_headers = by["headers"].fields().next().is_some();
    if has_headers {
        format!("{path} with certain headers")
    } else {
        path
    }
}

/// `port` is the server's, if the input has that.
fn take(walk: &mut Walk, link: GatewayLink, answer: &Answer, port: Option<i64>) -> Followed {
    if reply::is_not_found(answer) && answer.rule.is_none() {
        return Err(no_rule(walk, link));
    }
    let Some(rule) = answer.rule else {
        return reply::backends(walk, answer).map(drop);
    };
    let (holder, field) = (&rule.origin.object, &rule.origin.field);
    if holder.id != link.service.id {
        walk.hop(
            "rule",
            link.service,
            "spec.http",
            format!("delegates to {}", holder.name()),
        );
    }
    let has_match = VirtualService::of(holder).http().all(|route| route.path() != *field);
    walk.hop(
        "rule",
        holder,
        field,
        describe(if has_match {
            field.get(holder.value())
        } else {
            &Value::Null
        }),
    );
    if matches!(rule.action, Action::Status(_)) {
        return Err(End::new(Fate::Answered, "with its directResponse"));
    }
    let backends = reply::backends(walk, answer)?;
    walk.fork(reply::with_weights(backends), |walk, backend| {
        let mut destinations = VirtualService::of(holder).http().flat_map(IstioRoute::destinations);
        let destination = destinations.find(|destination| destination.path() == backend.origin.field);
        destination.map_or(Ok(()), |destination| to_destination(walk, holder, destination, port))
    })
}

fn to_destination(walk: &mut Walk, holder: &Object, destination: Destination, listener_port: Option<i64>) -> Followed {
    let host = destination.host().text();
    walk.judge_backend(check::destination(walk.graph, holder, destination))?;
    let target = service_target(holder, host).ok_or_else(|| {
        End::leaves(format!(
            "for {host}, which is no Service's name in full; without a ServiceEntry it gets 503"
        ))
    })?;
    let backend = TracedBackend {
        listener_port,
        ..TracedBackend::new(target, destination.port().value())
    };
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
