//! The rules of an HTTPRoute or a GRPCRoute, as far as every implementation has them alike.

use serde_json::{Value, json};

use crate::k8s::kinds;
use crate::model::{Kind, Object};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{PlannedAction, PlannedRule, RoutePath};
use crate::routing::{Backend, Condition, Effect, FORWARDED_PROTO, HeaderChanges, Redirect, Rewrite, TextMatch};

/// One rule, before the implementation's own objects have their names.
#[derive(Clone)]
pub struct RuleDraft {
    pub path: RoutePath,
    /// Its header matches.
    pub headers: Vec<Value>,
    pub filters: Vec<Filter>,
    pub backends: Vec<Value>,
}

#[derive(Clone)]
pub enum Filter {
    Standard(Value),
    Extension(Extension),
}

/// An implementation's own object, which a rule names in a filter.
#[derive(Clone)]
pub struct Extension {
    pub kind: Kind,
    pub api_version: &'static str,
    /// The end of its name.
    pub purpose: String,
    pub spec: Value,
}

/// A redirect; or, with these filters, a rule for each test of a canary and one for the rest.
pub fn drafts(rule: &PlannedRule, filters: Vec<Filter>) -> Vec<RuleDraft> {
    let forward = match &rule.action {
        PlannedAction::Forward(forward, _) => forward,
        PlannedAction::Redirect(to) => {
            return vec![RuleDraft {
                filters: vec![redirect_filter(to)],
                ..RuleDraft::failing(rule.path.clone())
            }];
        }
    };
    let draft = |headers, backends| RuleDraft {
        path: rule.path.clone(),
        headers,
        filters: filters.clone(),
        backends,
    };
    let reference = |backend, weight| backend_reference(rule.ingress(), backend, weight);
    let tested = |(test, backend): &(Condition, Backend)| {
        draft(
            header_match(test).into_iter().collect(),
            vec![backend_reference(rule.ingress(), backend, None)],
        )
    };
    let mut drafts: Vec<RuleDraft> = forward.overrides.iter().map(tested).collect();
    // A canary with neither a weight nor a test stays in sight, to be given a weight.
    let is_split = forward
        .backends
        .get(1)
        .is_some_and(|canary| canary.weight > 0 || drafts.is_empty());
    let used = forward.backends.iter().take(if is_split { usize::MAX } else { 1 });
    drafts.push(draft(
        Vec::new(),
        used.map(|backend| reference(backend, is_split.then_some(backend.weight)))
            .collect(),
    ));
    drafts
}

impl RuleDraft {
    /// It has no backend, so its requests get an error.
    pub fn failing(path: RoutePath) -> Self {
        Self {
            path,
            headers: Vec::new(),
            filters: Vec::new(),
            backends: Vec::new(),
        }
    }

    /// For the requests that came to a balancer in front over HTTPS.
    pub fn for_forwarded_https(mut self) -> Self {
        self.headers
            .insert(0, json!({"name": FORWARDED_PROTO, "value": "https"}));
        self
    }

    /// `name_of` gives the name of the object that holds an extension.
    pub fn finish(self, kind: Kind, mut name_of: impl FnMut(&Extension) -> Value) -> Value {
        let is_redirect = self.backends.is_empty() && !self.filters.is_empty();
        let takes_all = is_redirect && self.path == RoutePath::any() && self.headers.is_empty();
        let matches = (!takes_all).then(|| matches(kind, &self.path, &self.headers));
        let written = |filter| match filter {
            Filter::Standard(value) => value,
            Filter::Extension(own) => {
                let to = json!({"group": own.kind.groups[0], "kind": own.kind.name, "name": name_of(&own)});
                json!({"type": "ExtensionRef", "extensionRef": to})
            }
        };
        let filters: Vec<Value> = self.filters.into_iter().map(written).collect();
        compact(json!({"matches": matches, "filters": filters, "backendRefs": self.backends}))
    }
}

/// Without the keys that are null or an empty list.
pub fn compact(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    map
}

fn matches(kind: Kind, path: &RoutePath, headers: &[Value]) -> Vec<Value> {
    if kind == kinds::GRPC_ROUTE {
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
    let (path_type, value) = match path {
        RoutePath::Exact(value) => ("Exact", value),
        RoutePath::Prefix(value) => ("PathPrefix", value),
        RoutePath::Regex(value) => ("RegularExpression", value),
    };
    vec![compact(
        json!({"path": {"type": path_type, "value": value}, "headers": headers}),
    )]
}

pub fn header_regex(name: &str, regex: &str) -> Value {
    json!({"type": "RegularExpression", "name": name, "value": regex})
}

/// Each expression takes the whole value, so that it does not matter whether the implementation anchors it.
fn header_match(test: &Condition) -> Option<Value> {
    match test {
        Condition::Header(name, TextMatch::Exact(value)) => Some(json!({"name": name, "value": value})),
        Condition::Header(name, TextMatch::Regex(regex)) => {
            Some(header_regex(name, &format!(".*(?:{}).*", regex.text())))
        }
        Condition::Cookie(name, value) => {
            let name = regex::escape(name).replace(r"\-", "-");
            Some(header_regex("Cookie", &format!("^(.*; *)?(?i:{name})={value}(;.*)?$")))
        }
        _ => None,
    }
}

pub fn backend_reference(ingress: &Object, backend: &Backend, weight: Option<u32>) -> Value {
    let service = &backend.service;
    let namespace = Some(&service.namespace).filter(|namespace| *namespace != ingress.namespace());
    compact(json!({"name": service.name, "namespace": namespace, "port": backend.port, "weight": weight}))
}

/// None for one with captures, which no standard filter has.
fn path_change(rewrite: &Rewrite) -> Option<Value> {
    match rewrite {
        Rewrite::Full(path) => Some(json!({"type": "ReplaceFullPath", "replaceFullPath": path})),
        Rewrite::Prefix { to, .. } => Some(json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": to})),
        Rewrite::Captures { .. } => None,
    }
}

fn redirect_filter(to: &Redirect) -> Filter {
    let path = to.path.as_ref().and_then(path_change);
    let fields =
        json!({"scheme": to.scheme, "hostname": to.hostname, "port": to.port, "path": path, "statusCode": to.status});
    Filter::Standard(json!({"type": "RequestRedirect", "requestRedirect": compact(fields)}))
}

/// None if no field has a value.
fn filter(filter_type: &str, key: &str, fields: Value) -> Option<Filter> {
    let fields = Some(compact(fields)).filter(|fields| *fields != json!({}))?;
    Some(Filter::Standard(json!({"type": filter_type, key: fields})))
}

pub fn cors_filter(rule: &PlannedRule) -> Option<Filter> {
    let cors = rule.from.effects().find_map(|effect| {
        if let Effect::Cors(cors) = effect {
            Some(cors)
        } else {
            None
        }
    })?;
    let fields = json!({
        "allowOrigins": cors.origins,
        "allowCredentials": cors.allows_credentials.then_some(true),
        "allowMethods": cors.methods,
        "allowHeaders": cors.headers,
        "exposeHeaders": cors.exposed,
        "maxAge": cors.max_age,
    });
    filter("CORS", "cors", fields)
}

/// Those that come after the guards.
pub fn closing_filters(rule: &PlannedRule) -> impl Iterator<Item = Filter> {
    let (request, response) = HeaderChanges::of(rule.from.effects());
    [
        rewrite_filter(rule),
        request_filter(&request),
        response_filter(&response),
    ]
    .into_iter()
    .flatten()
}

pub fn rewrite_filter(rule: &PlannedRule) -> Option<Filter> {
    let hostname = rule.from.effects().find_map(|effect| {
        if let Effect::UpstreamHost(name) = effect {
            Some(name)
        } else {
            None
        }
    });
    filter(
        "URLRewrite",
        "urlRewrite",
        json!({"hostname": hostname, "path": rule.rewrite().and_then(path_change)}),
    )
}

pub fn request_filter(changes: &HeaderChanges) -> Option<Filter> {
    filter("RequestHeaderModifier", "requestHeaderModifier", header_fields(changes))
}

pub fn response_filter(changes: &HeaderChanges) -> Option<Filter> {
    filter(
        "ResponseHeaderModifier",
        "responseHeaderModifier",
        header_fields(changes),
    )
}

fn header_fields(changes: &HeaderChanges) -> Value {
    let set: Vec<Value> = changes
        .set
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect();
    json!({"set": set, "remove": changes.remove})
}
