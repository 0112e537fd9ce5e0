//! The way in through an Istio Gateway and its VirtualServices.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use super::service::{self, TracedBackend};
use super::walk::{End, Fate, Followed, Walk};
use super::{Fit, Way, balancer, fit, per_environment, reply};
use crate::k8s::kinds;
use crate::k8s::view::{
    Destination, DestinationRule, Field, IstioGateway, IstioRoute, IstioServer, ObjectReference, ServicePort,
    VirtualService,
};
use crate::model::{Fields, Id, Object};
use crate::routing::read::istio::{self, IstioListener};
use crate::routing::{Action, Answer, HostFit, Request, RouteTable};
use crate::traffic::check::istio as check;
use crate::traffic::graph::{Referent, gateway_target, service_target};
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
    let mut present: BTreeMap<Id, Vec<GatewayLink>> = graph
        .istio_gateways
        .iter()
        .map(|gateway| (gateway.id, Vec::new()))
        .collect();
    let mut absent = BTreeMap::<_, Vec<GatewayLink>>::new();
    for service in &graph.virtual_services {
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
    let table = table(start, links, start.request.port());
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
        take(walk, link, &answer)
    });
    Some((
        if gateway.is_some() {
            Fit::of(Some(link.host), has_answer(&answer))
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
    hosts.filter_map(|(namespace, host)| Some((fit(request, host)?, namespace)))
}

fn through_gateway(start: &Walk, gateway: &Object, links: &[GatewayLink]) -> Way {
    let (graph, request) = (start.graph, start.request);
    let pods = graph.istio_pods_of(gateway).next();
    let entrance = balancer::entrance(start, pods.as_ref()).map(|(_, port)| port);
    let server = server(request, gateway, entrance);
    let is_allowed = |link: &GatewayLink| {
        let namespaces = server.into_iter().flat_map(|server| hosts_of(request, server));
        namespaces.map(|(_, namespace)| namespace).any(|namespace| {
            let wanted = if namespace == "." {
                graph.stream.namespace_of(gateway)
            } else {
                Some(namespace).filter(|name| *name != "*")
            };
            wanted
                .zip(graph.stream.namespace_of(link.service))
                .is_none_or(|(wanted, own)| wanted == own)
        })
    };
    let (allowed, barred): (Vec<GatewayLink>, Vec<GatewayLink>) = links.iter().copied().partition(is_allowed);
    let port = server
        .and_then(|server| server.port().value().as_i64())
        .unwrap_or_default();
    let table = table(start, &allowed, port);
    let answer = table.answer(request);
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
        match (
            answering(&allowed, &answer).or(allowed.iter().copied().max_by_key(|link| link.host)),
            barred.first(),
        ) {
            (Some(link), _) => take(walk, link, &answer),
            (None, Some(link)) => {
                walk.hop(
                    "rule",
                    link.service,
                    link.reference,
                    "is in a namespace that the server's hosts do not allow",
                );
                Err(End::stops("at the rule: it is not bound, so the request gets 404")
                    .help("write the server's host as `*/HOST`"))
            }
            (None, None) => Err(End::stops(
                "at the rule: no VirtualService is bound for this host, so the request gets 404",
            )),
        }
    });
    (Fit::of(host, has_answer(&answer)), steps)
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
        let closest = hosts_of(request, server).map(|(fit, _)| fit).max()?;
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
    let all: Vec<String> = view
        .http()
        .flat_map(IstioRoute::matches)
        .map(|by| describe(by.value()))
        .collect();
    let help = match all[..] {
        [] => "add an `http` route".to_owned(),
        _ => format!("add a route; it has {}", listed_up_to(8, all.iter())),
    };
    End::stops("at the rule: no route takes the request, so it gets 404").help(help)
}

fn table(walk: &Walk, links: &[GatewayLink], port: i64) -> RouteTable {
    let is_own_gateway = |service: &Object, text: &str| {
        let name = |text| gateway_target(service, text).map(|target| (target.namespace(), target.name));
        links
            .iter()
            .any(|link| link.service.id == service.id && link.reference.as_str().and_then(name) == name(text))
    };
    let find_delegate = |holder: &Object, to: ObjectReference| {
        walk.graph
            .find(Referent::of(holder, kinds::VIRTUAL_SERVICE, to))
            .found()
    };
    let services: Vec<&Object> = links.iter().map(|link| link.service).collect();
    istio::table(
        &IstioListener {
            port,
            is_own_gateway: &is_own_gateway,
            find_delegate: &find_delegate,
        },
        &services,
    )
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

fn take(walk: &mut Walk, link: GatewayLink, answer: &Answer) -> Followed {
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
        destination.map_or(Ok(()), |destination| to_destination(walk, holder, destination))
    })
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
