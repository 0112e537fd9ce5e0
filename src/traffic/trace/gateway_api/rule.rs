//! From the routes of one listener to a backend.

use super::{LinkedRoutes, ParentLink};
use crate::k8s::kinds;
use crate::k8s::view::{ObjectReference, Route, RouteMatch, RouteRule};
use crate::model::Object;
use crate::routing::read::gateway::attach::is_service;
use crate::routing::read::gateway::path_of;
use crate::routing::{Action, Answer, Condition, Effect, Reply, RouteTable, Rule};
use crate::traffic::check::gateway_api as check;
use crate::traffic::graph::Referent;
use crate::traffic::trace::reply;
use crate::traffic::trace::service::{self, TracedBackend};
use crate::traffic::trace::walk::{End, Followed, Walk};
use crate::wording::listed_up_to;

fn no_rule(walk: &mut Walk, links: &[ParentLink]) -> End {
    let end = End::not_found("at the rule: no route takes the request");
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
    let matches = || view.each_rule().flat_map(RouteRule::matches);
    let faults: Vec<_> = matches()
        .flat_map(|by| check::matched(walk.graph, link.route, by))
        .collect();
    if let Err(end) = walk.judge(faults) {
        return end;
    }
    let all: Vec<String> = matches().map(|by| describe(link.route, Some(by))).collect();
    end.help(format!("add a rule; it has {}", listed_up_to(8, all.iter())))
}

fn describe(route: &Object, by: Option<RouteMatch>) -> String {
    if route.is(kinds::GRPC_ROUTE) {
        let (service, method) = by.map(RouteMatch::grpc_method).unwrap_or_default();
        let [service, method] = [service, method].map(|name| if name.is_empty() { "*" } else { name });
        return format!("/{service}/{method} (gRPC)");
    }
    let (path_type, path) = path_of(by);
    let has_more = by.is_some_and(|by| {
        !by.method().is_null() || by.headers().next().is_some() || by.query_parameters().next().is_some()
    });
    format!(
        "{path} ({path_type}{})",
        if has_more { ", and further conditions" } else { "" }
    )
}

pub fn take(walk: &mut Walk, routes: &LinkedRoutes) -> Followed {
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
    match super::takes_connections(route) {
        true => walk.hop("rule", route, field, "takes the whole connection"),
        false => walk.hop("rule", route, field, format!("path {}", describe(route, by))),
    }
    walk.judge_object(route, Vec::new())?;
    remark_on_header_matches(walk, &routes.table);

    let backends = reply::backends(walk, &answer).map_err(|end| without_backend(&answer).unwrap_or(end))?;
    walk.fork(reply::with_weights(backends), |walk, backend| {
        let mut written = Route::of(route).each_rule().flat_map(RouteRule::backends);
        let backend = written.find(|written| written.path() == backend.origin.field);
        backend.map_or(Ok(()), |backend| to_backend(walk, route, backend))
    })
}

fn to_backend(walk: &mut Walk, route: &Object, backend: ObjectReference) -> Followed {
    walk.judge_backend(check::backend(walk.graph, route, backend))?;
    if !is_service(backend) {
        let text = format!("for the {} {}", backend.kind().text(), backend.name().text());
        return Err(End::leaves(text).help("a kind that the implementation does not know gets 500"));
    }
    let target = Referent::of(route, kinds::SERVICE, backend);
    service::follow(walk, &TracedBackend::new(target, backend.port().value()))
}

fn remark_on_header_matches(walk: &mut Walk, table: &RouteTable) {
    let request = walk.request;
    let needs_headers = |rule: &Rule| {
        request.headers.is_empty()
            && rule
                .conditions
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
