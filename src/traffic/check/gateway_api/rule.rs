//! A rule of a route that serves no request.

use super::gateways_of;
use crate::k8s::kinds;
use crate::k8s::view::{Listener, ObjectReference, Route, RouteMatch, RouteRule};
use crate::model::{Finding, Object, Severity, code};
use crate::routing::read::gateway::attach::admitting;
use crate::routing::read::gateway::traefik;
use crate::traffic::graph::Graph;

/// A rule that lists no backend is how a route refuses a path, so this is a note.
pub fn without_backend(route: &Object, rule: RouteRule) -> Option<Finding> {
    let is_http = route.is(kinds::HTTP_ROUTE) || route.is(kinds::GRPC_ROUTE);
    let may_answer = rule
        .filters()
        .any(|filter| matches!(filter.filter_type().text(), "RequestRedirect" | "ExtensionRef"));
    let is_of_mesh = Route::of(route)
        .parents()
        .any(|parent| parent.kind().text() == kinds::SERVICE.name);
    (is_http && !is_of_mesh && !may_answer && rule.backends().all(|backend| backend.weight_or(1) == 0)).then(|| {
        let message = "a rule has no backend with a weight, so its requests get 500 or 503";
        route
            .finding(code::TRAFFIC_RULE, rule, message)
            .help("give it one, unless it is there to refuse them")
            .with_severity(Severity::Note)
    })
}

/// Go keeps the Host out of a request's headers, and Traefik's matcher looks only at those.
pub fn host_header(graph: &Graph, route: &Object, matched: RouteMatch) -> Option<Finding> {
    let header = matched
        .headers()
        .find(|header| header.name().text().eq_ignore_ascii_case("Host"))?;
    let mut gateways = gateways_of(graph, route).flatten();
    let gateway = gateways.find(|gateway| graph.profile_of(gateway).name == traefik::NAME)?;
    let message =
        format!("a match asks for the header Host, which the Traefik of {gateway} never sees, so it takes no request");
    let help = "put the host under `hostnames`, in a route of its own if it needs its own rules";
    Some(route.finding(code::TRAFFIC_RULE, header, message).help(help))
}

pub fn redirect_loop(graph: &Graph, route: &Object, rule: RouteRule) -> Option<Finding> {
    let (view, redirect) = (Route::of(route), rule.redirect_to_https()?);
    // A match by header may ask how the request came to a balancer in front.
    if rule.matches().any(|matched| matched.headers().next().is_some()) {
        return None;
    }
    let is_its_own = |listener: &Listener| {
        let to = redirect.port().value();
        listener.protocol().text() == "HTTPS" && (to.is_null() || *to == 443 || to == listener.port().value())
    };
    let on_https = |parent: ObjectReference| {
        let holder = graph
            .holder_of(route, parent)
            .filter(|holder| graph.are_together(route, holder))?;
        let listener = admitting(graph.stream, &holder, route, parent)
            .ok()?
            .into_iter()
            .find(is_its_own)?;
        Some((parent.path(), listener.name().text().to_owned()))
    };
    let (at, listener) = view.parents().find_map(on_https)?;
    // Other routes may take all that is ever asked for.
    let is_other = |other: &Object| other.id != route.id && graph.are_together(route, other);
    let has_rival = match view.hostnames().list() {
        [] => graph.routes.iter().any(is_other),
        _ => view
            .hostnames()
            .texts()
            .any(|host| host.starts_with('*') || graph.routes_for(host).any(is_other)),
    };
    let message = format!(
        "it redirects to HTTPS on the HTTPS listener {listener} too, so a client whose request it takes there gives up after too many redirects"
    );
    let finding = route.finding(code::TRAFFIC_REDIRECT_LOOP, at, message);
    Some(
        finding
            .help("attach the route to the HTTP listener alone, by its sectionName")
            .with_severity(if has_rival { Severity::Note } else { Severity::Warning }),
    )
}
