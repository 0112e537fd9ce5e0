//! One rule of the plan as the rules of an HTTPRoute or a GRPCRoute.

use serde_json::{Value, json};

use crate::k8s::kinds;
use crate::model::Kind;
use crate::overlay::gateway_api::hosts::grpc;
use crate::overlay::gateway_api::plan::{
    Action, Backend, Cors, CorsFilter, Extension, HeaderTest, PathChange, PathMatch, Proxy, Redirect, Rule, Source,
};

/// Gives the name of the object that holds an extension for an Ingress.
pub type NameExtension<'a> = &'a mut dyn FnMut(&Source, &Extension) -> Value;

#[derive(Clone, Copy)]
pub struct Form {
    pub kind: Kind,
    /// It is only for the requests that came to a balancer in front over HTTPS.
    pub is_forwarded_https: bool,
    /// The host has other guards on other paths.
    pub has_mixed_guards: bool,
}

/// These must stay together and in this order: among equal matches, the first rule counts.
pub fn write(rule: &Rule, form: Form, name_extension: NameExtension) -> Vec<Value> {
    let matching = |test: Option<&HeaderTest>| matches(&rule.path, form, test);
    let proxy = match &rule.action {
        Action::Proxy(proxy) => proxy,
        Action::Redirect(to) => {
            let takes_all = rule.path == PathMatch::Prefix("/".to_owned()) && !form.is_forwarded_https;
            return vec![compact(
                json!({"matches": (!takes_all).then(|| matching(None)), "filters": [redirect(to)]}),
            )];
        }
    };
    let filters = filters(&rule.source, proxy, name_extension);
    let to = |test, backends: Vec<Value>| {
        compact(json!({"matches": matching(test), "filters": filters, "backendRefs": backends}))
    };
    let reference = |backend, weight| backend_reference(&rule.source, backend, weight);

    let mut rules = Vec::new();
    let mut rest = vec![reference(&proxy.backend, None)];
    if let Some(canary) = &proxy.canary {
        let split = &canary.split;
        for test in &split.tests {
            rules.push(to(
                Some(test),
                vec![reference(
                    if test.picks_canary {
                        &canary.backend
                    } else {
                        &proxy.backend
                    },
                    None,
                )],
            ));
        }
        if split.weight > 0 || split.tests.is_empty() {
            rest = vec![
                reference(&proxy.backend, Some(split.total - split.weight)),
                reference(&canary.backend, Some(split.weight)),
            ];
        }
    }
    rules.push(to(None, rest));
    // Traefik drops a rule whose Middleware is broken. Its requests must then fail, and not fall to an open path.
    if form.has_mixed_guards && rule.access_guards().next().is_some() {
        rules.push(compact(json!({"matches": matching(None)})));
    }
    rules
}

/// Without the keys that are null or an empty list.
pub fn compact(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    map
}

fn matches(path: &PathMatch, form: Form, test: Option<&HeaderTest>) -> Vec<Value> {
    let forwarded = form
        .is_forwarded_https
        .then(|| json!({"name": "X-Forwarded-Proto", "value": "https"}));
    let header = |test: &HeaderTest| {
        compact(json!({"type": test.is_regex.then_some("RegularExpression"), "name": test.header, "value": test.value}))
    };
    let headers: Vec<Value> = forwarded.into_iter().chain(test.map(header)).collect();
    if form.kind == kinds::GRPC_ROUTE {
        let named = grpc::method(path).filter(|(service, _)| !service.is_empty());
        let method = named.map(|(service, method)| {
            compact(json!({"service": service, "method": (!method.is_empty()).then_some(method)}))
        });
        let is_any = method.is_none() && headers.is_empty();
        return if is_any {
            Vec::new()
        } else {
            vec![compact(json!({"method": method, "headers": headers}))]
        };
    }
    let (kind, value) = match path {
        PathMatch::Exact(value) => ("Exact", value),
        PathMatch::Prefix(value) => ("PathPrefix", value),
        PathMatch::Regex(value) => ("RegularExpression", value),
    };
    vec![compact(
        json!({"path": {"type": kind, "value": value}, "headers": headers}),
    )]
}

pub fn backend_reference(source: &Source, backend: &Backend, weight: Option<u32>) -> Value {
    let service = &backend.service;
    let namespace = Some(&service.namespace).filter(|namespace| *namespace != source.ingress.namespace());
    compact(json!({"name": service.name, "namespace": namespace, "port": backend.port, "weight": weight}))
}

fn full_path(path: &str) -> Value {
    json!({"type": "ReplaceFullPath", "replaceFullPath": path})
}

fn redirect(to: &Redirect) -> Value {
    let path = to.path.as_deref().map(full_path);
    let fields =
        json!({"scheme": to.scheme, "hostname": to.hostname, "port": to.port, "path": path, "statusCode": to.status});
    json!({"type": "RequestRedirect", "requestRedirect": compact(fields)})
}

/// In nginx's order: a preflight is answered before any guard, and the guards see the path as it came.
fn filters(source: &Source, proxy: &Proxy, name_extension: NameExtension) -> Vec<Value> {
    let behaviour = &source.behaviour;
    let mut extension = |extension: &Extension| {
        let to = json!({"group": extension.kind.groups[0], "kind": extension.kind.name, "name": name_extension(source, extension)});
        json!({"type": "ExtensionRef", "extensionRef": to})
    };
    let mut filters = Vec::new();
    match &behaviour.cors {
        Some(CorsFilter::Standard(settings)) => filters.push(cors(settings)),
        Some(CorsFilter::Extension(own)) => filters.push(extension(own)),
        None => {}
    }
    filters.extend(proxy.guards(source).map(|guard| extension(&guard.extension)));
    let path = match &proxy.path {
        PathChange::None => None,
        PathChange::Full(path) => Some(full_path(path)),
        PathChange::Prefix(start) => Some(json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": start})),
        PathChange::Extension(own) => {
            filters.push(extension(own));
            None
        }
    };
    let headers = &behaviour.headers;
    let prefix = behaviour.forwarded_prefix.as_ref().filter(|_| proxy.is_rewritten);
    let prefix = prefix.map(|prefix| ("X-Forwarded-Prefix".to_owned(), prefix.clone()));
    let is_kept =
        |(name, _): &&(String, String)| !prefix.as_ref().is_some_and(|(own, _)| own.eq_ignore_ascii_case(name));
    let request = header_list(headers.request.iter().filter(is_kept).chain(&prefix));
    for (kind, key, fields) in [
        (
            "URLRewrite",
            "urlRewrite",
            json!({"hostname": behaviour.upstream_host, "path": path}),
        ),
        (
            "RequestHeaderModifier",
            "requestHeaderModifier",
            json!({"set": request}),
        ),
        (
            "ResponseHeaderModifier",
            "responseHeaderModifier",
            json!({"set": header_list(&headers.response), "remove": headers.hidden}),
        ),
    ] {
        filters.extend(
            Some(compact(fields))
                .filter(|fields| *fields != json!({}))
                .map(|fields| json!({"type": kind, key: fields})),
        );
    }
    filters
}

fn header_list<'a>(headers: impl IntoIterator<Item = &'a (String, String)>) -> Vec<Value> {
    headers
        .into_iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn cors(cors: &Cors) -> Value {
    let fields = json!({
        "allowOrigins": cors.origins,
        "allowCredentials": cors.allows_credentials.then_some(true),
        "allowMethods": cors.methods,
        "allowHeaders": cors.headers,
        "exposeHeaders": cors.exposed,
        "maxAge": cors.max_age,
    });
    json!({"type": "CORS", "cors": compact(fields)})
}
