//! The way in through Traefik's IngressRoutes.

use super::service::{self, TracedBackend};
use super::walk::{End, Followed, Walk};
use super::{Fit, Way, balancer, reply};
use crate::k8s::kinds;
use crate::k8s::view::{IngressRoute, TraefikRule, TraefikService};
use crate::routing::{Answer, Backend, Condition, HostFit, Request, Rule};
use crate::traffic::check::traefik as check;
use crate::traffic::graph::Referent;
use crate::traffic::proxies::ingress_routes::TraefikProxy;
use crate::wording::listed_up_to;

pub fn ways(start: &Walk) -> Vec<Way> {
    start
        .proxies
        .traefiks
        .iter()
        .filter_map(|proxy| way(start, proxy))
        .collect()
}

fn way(start: &Walk, proxy: &TraefikProxy) -> Option<Way> {
    let request = start.request;
    let answer = proxy.table.answer(request);
    let (closest, _) = *proxy.table.hosts_for(request.host).first()?;
    let names_host = |rule: &Rule| rule.conditions.iter().any(|one| matches!(one, Condition::Host(_)));
    let host = if answer.rule.is_some_and(names_host) {
        HostFit::OneLabel.max(closest)
    } else {
        closest
    };
    let has_rule = !reply::is_not_found(&answer);
    // A rule for other hosts' expressions is no sign that the request comes here.
    if !has_rule && host == HostFit::Any {
        return None;
    }
    let steps = start.branch(|walk| {
        balancer::follow(walk, proxy.controller.map(|one| &one.workload))?;
        if let Some(one) = proxy.controller {
            walk.hop("controller", &one.workload, one.container().image(), one.title());
        }
        if !request.is_https && redirects_to_https(proxy) {
            walk.remark("its entry point redirects every request");
            return Err(End::to_https());
        }
        if has_rule {
            take(walk, &answer)
        } else {
            Err(no_rule(walk, proxy, &answer))
        }
    });
    Some(Way {
        priority: answer.rule.map(|rule| rule.rank[0]),
        ..Way::new(Fit::of(Some(host), has_rule), steps)
    })
}

fn redirects_to_https(proxy: &TraefikProxy) -> bool {
    let flag = "entrypoints.web.http.redirections.entrypoint.to";
    proxy.controller.is_some_and(|one| one.flags.non_empty(flag).is_some())
}

fn listed(rule: &Rule) -> Option<TraefikRule<'_>> {
    let mut all = IngressRoute::of(&rule.origin.object).rules();
    all.find(|listed| listed.expression().path() == rule.origin.field)
}

fn no_rule(walk: &mut Walk, proxy: &TraefikProxy, answer: &Answer) -> End {
    let request = walk.request;
    let over_the_other = Request {
        is_https: !request.is_https,
        ..*request
    };
    if let Some(rule) = proxy.table.answer(&over_the_other).rule {
        let scheme = over_the_other.scheme().to_uppercase();
        walk.hop(
            "rule",
            &rule.origin.object,
            &rule.origin.field,
            format!("is for {scheme} alone"),
        );
        return End::leaves("at the entry point, which may redirect or end TLS; otherwise the request gets 404")
            .help(format!("trace the {}:// URL", over_the_other.scheme()));
    }
    let rules = answer.host.map_or(&[][..], |host| &host.rules);
    if let Some(rule) = rules.first() {
        walk.hop(
            "rule",
            &rule.origin.object,
            "spec.routes",
            format!("no rule for {}", request.path),
        );
    }
    let mut all: Vec<&str> = rules
        .iter()
        .filter_map(listed)
        .map(|rule| rule.expression().text())
        .collect();
    all.dedup();
    End::not_found("at the rule: no route takes the request")
        .help(format!("add a route; the host has {}", listed_up_to(4, all.iter())))
}

fn take(walk: &mut Walk, answer: &Answer) -> Followed {
    if let Some((rule, listed)) = answer.rule.and_then(|rule| Some((rule, listed(rule)?))) {
        let route = &rule.origin.object;
        walk.hop("rule", route, &rule.origin.field, listed.expression().text());
        walk.judge_object(route, check::rule(walk.graph, route, listed))?;
        if walk.request.client.is_none() && rule.conditions.iter().any(|one| one.client_ranges().is_some()) {
            walk.guard(&rule.origin, "its ClientIP takes only some clients".to_owned());
        }
    }
    let backends = reply::backends(walk, answer)?;
    walk.fork(reply::with_weights(backends), to_backend)
}

fn to_backend(walk: &mut Walk, backend: &Backend) -> Followed {
    let from = &backend.origin.object;
    let of_route = IngressRoute::of(from).rules().flat_map(TraefikRule::services);
    let mut all = of_route.chain(TraefikService::of(from).weighted());
    let Some(written) = all.find(|written| written.path() == backend.origin.field) else {
        return Ok(());
    };
    walk.judge_backend(check::backend(walk.graph, from, written))?;
    let port = backend.port.map_or_else(|| written.port().value().clone(), Into::into);
    service::follow(
        walk,
        &TracedBackend::new(Referent::of(from, kinds::SERVICE, written), &port),
    )
}
