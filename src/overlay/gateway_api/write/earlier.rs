//! A host that has routes on the Gateway gets no more. Either they do what its Ingresses do, or it is blocked.

use std::collections::HashMap;

use serde_json::Value;

use super::home::GatewayHome;
use super::parts;
use super::redirect::SharedRedirect;
use crate::k8s::hostnames::shown;
use crate::k8s::view::{Route, matches_of};
use crate::model::{Fields, Object, Path, Problem};
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::emit::rules::is_within;
use crate::overlay::gateway_api::existing::Existing;
use crate::overlay::gateway_api::host_plan::HostPlan;
use crate::overlay::gateway_api::remarks::Remark;
use crate::routing::compare::HSTS;
use crate::routing::kind;

/// The routes of one hostname.
struct EarlierRoutes<'a> {
    first: &'a Object,
    /// Each rule with its route, under the path of each of its matches.
    by_path: HashMap<&'a str, Vec<(&'a Object, &'a Value)>>,
}

pub fn find(emitter: &dyn Emitter, existing: &Existing, home: &GatewayHome, hosts: &mut [HostPlan]) {
    let mut by_hostname = HashMap::<&str, EarlierRoutes>::new();
    for route in existing.routes().filter(|route| home.is_parent_of(route)) {
        let view = Route::of(route);
        for hostname in view
            .hostnames()
            .texts()
            .chain(view.hostnames().list().is_empty().then_some(""))
        {
            let routes = by_hostname.entry(hostname).or_insert_with(|| EarlierRoutes {
                first: route,
                by_path: HashMap::new(),
            });
            for rule in view.rules().list() {
                paths(rule).for_each(|path| routes.by_path.entry(path).or_default().push((route, rule)));
            }
        }
    }
    let redirect = SharedRedirect::earlier(existing, home);
    hosts
        .iter_mut()
        .filter(|host| host.moves())
        .for_each(|host| compare(emitter, &by_hostname, redirect.as_ref(), host));
}

fn paths(rule: &Value) -> impl Iterator<Item = &str> {
    let matches = rule["matches"].items();
    matches
        .iter()
        .map(|one| one["path"]["value"].as_str().unwrap_or("/"))
        .chain(matches.is_empty().then_some("/"))
}

fn compare(
    emitter: &dyn Emitter,
    by_hostname: &HashMap<&str, EarlierRoutes>,
    redirect: Option<&SharedRedirect>,
    host: &mut HostPlan,
) {
    let found = host.names.iter().find_map(|name| by_hostname.get(name.hostname()));
    let Some(EarlierRoutes { first, .. }) = found else {
        return;
    };
    for name in &host.names {
        // An extension's name does not matter, and null fits anything.
        let mut parts = parts::of(emitter, name, &mut |_, _| Value::Null);
        redirect.and_then(|redirect| redirect.take_from(name, &mut parts));
        for part in parts {
            let is_written = |rule: &&Value| {
                let (routes, rule) = (by_hostname.get(name.hostname()), &without_tuning(rule));
                let mut candidates = paths(rule).filter_map(|path| routes?.by_path.get(path)).flatten();
                candidates.any(|(route, theirs)| {
                    route.is(part.kind)
                        && route.namespace() == part.ingress.namespace()
                        && is_within(rule, &with_matches(theirs))
                })
            };
            if let Some(path) = part
                .rules()
                .find(|rule| !is_written(rule))
                .and_then(|rule| paths(rule).next())
            {
                let message = format!(
                    "{first} serves it already, but no route does at {}{path} what the Ingress does",
                    shown(name.hostname())
                );
                let problem = Problem::new(message)
                    .at("spec")
                    .help("bring the routes up to date; or delete them, and run lbfix again");
                return host.remarks.add(Remark {
                    cause: Some("routes that differ".to_owned()),
                    is_about_stale_routes: true,
                    ..Remark::new(kind::BLOCKED, part.ingress, problem)
                });
            }
        }
    }
    host.has_routes = true;
}

fn with_matches(rule: &Value) -> Value {
    let mut whole = rule.clone();
    Path::from("matches").put(&mut whole, matches_of(rule).into());
    whole
}

/// A route serves without these, so it is no other route for lacking them.
fn without_tuning(rule: &Value) -> Value {
    let mut rule = rule.clone();
    rule["timeouts"] = Value::Null;
    for filter in rule["filters"].as_array_mut().into_iter().flatten() {
        let headers = &mut filter["responseHeaderModifier"];
        if let Some(set) = headers.get_mut("set").and_then(Value::as_array_mut) {
            set.retain(|header| header["name"] != HSTS);
        }
    }
    let has_headers = |changes: &Value| changes.fields().any(|(_, list)| !list.items().is_empty());
    if let Some(filters) = rule["filters"].as_array_mut() {
        filters.retain(|filter| {
            filter["type"] != "ResponseHeaderModifier" || has_headers(&filter["responseHeaderModifier"])
        });
    }
    rule
}
