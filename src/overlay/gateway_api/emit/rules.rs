//! The rules of an HTTPRoute or a GRPCRoute, as far as every implementation has them alike.

use serde_json::{Value, json};

use crate::controllers::nginx::pattern;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::model::{Fields, Kind, Object};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{PlannedAction, PlannedRule, RoutePath};
use crate::routing::compare::HSTS;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{Backend, Condition, Effect, FORWARDED_PROTO, HeaderChanges, Redirect, Rewrite, TextMatch};

/// One rule, before the implementation's own objects have their names.
#[derive(Clone)]
pub struct RuleDraft {
    pub path: RoutePath,
    /// Its header matches.
    pub headers: Vec<Value>,
    /// If there are any, it has a match for each, with these demands besides.
    pub variants: Vec<MatchVariant>,
    pub filters: Vec<Filter>,
    pub backends: Vec<BackendDraft>,
    /// It lifts the implementation's limit on the time of a whole answer.
    pub has_no_deadline: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct MatchVariant {
    pub method: Option<String>,
    pub headers: Vec<Value>,
}

#[derive(Clone)]
pub struct BackendDraft {
    pub reference: Value,
    /// It stands in for the Service, and takes only the reference's weight.
    pub via: Option<Extension>,
}

#[derive(Clone)]
pub enum Filter {
    Standard(Value),
    Extension(Extension),
}

/// An implementation's own object, which a rule names or which is attached to a route or a Gateway.
#[derive(Clone, PartialEq)]
pub struct Extension {
    pub kind: Kind,
    /// The end of its name.
    pub purpose: String,
    pub spec: Value,
    /// Another that it names, with the JSON pointer to that name in the spec.
    pub inner: Option<(&'static str, Box<Extension>)>,
    /// An object that it refers to, and may need a ReferenceGrant for.
    pub referent: Option<(Kind, NamespacedName)>,
    /// As a route's policy it decides who gets in.
    pub guards: bool,
}

impl Extension {
    pub fn new(kind: Kind, purpose: &str, spec: Value) -> Self {
        Self {
            kind,
            purpose: purpose.to_owned(),
            spec,
            inner: None,
            referent: None,
            guards: false,
        }
    }

    /// Traefik's kinds and Envoy Gateway's all have this version.
    pub fn api_version(&self) -> String {
        format!("{}/v1alpha1", self.kind.groups[0])
    }
}

/// A redirect; or, with these filters, a fixed answer, or a rule for each test of a canary and one for the rest. `via`
/// gives the object that stands in for a backend, if one must.
pub fn drafts(rule: &PlannedRule, filters: Vec<Filter>, via: &dyn Fn(&Backend) -> Option<Extension>) -> Vec<RuleDraft> {
    let empty = RuleDraft::failing(rule.path.clone());
    let forward = match &rule.action {
        PlannedAction::Forward(forward, _) => forward,
        PlannedAction::Fixed(_) => return vec![RuleDraft { filters, ..empty }],
        PlannedAction::Redirect(to) => {
            return vec![RuleDraft {
                filters: vec![redirect_filter(to)],
                ..empty
            }];
        }
    };
    let draft = |headers, backends| RuleDraft {
        headers,
        filters: filters.clone(),
        backends,
        ..empty.clone()
    };
    let reference = |backend: &Backend, weight| BackendDraft {
        reference: backend_reference(rule.ingress(), backend, weight),
        via: via(backend),
    };
    let tested = |(test, backend): &(Condition, Backend)| {
        draft(header_match(test).into_iter().collect(), vec![reference(backend, None)])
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
            variants: Vec::new(),
            filters: Vec::new(),
            backends: Vec::new(),
            has_no_deadline: false,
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
        let is_answered = self.backends.is_empty() && !self.filters.is_empty();
        let takes_all =
            is_answered && self.path == RoutePath::any() && self.headers.is_empty() && self.variants.is_empty();
        let of_variant = |variant: MatchVariant| {
            one_match(
                kind,
                &self.path,
                &[&self.headers[..], &variant.headers].concat(),
                variant.method,
            )
        };
        let matches: Vec<Value> = self
            .each_variant()
            .filter(|_| !takes_all)
            .filter_map(of_variant)
            .collect();
        let mut refer_to =
            |own: &Extension| json!({"group": own.kind.groups[0], "kind": own.kind.name, "name": name_of(own)});
        let written = |filter| match filter {
            Filter::Standard(value) => value,
            Filter::Extension(own) => json!({"type": "ExtensionRef", "extensionRef": refer_to(&own)}),
        };
        let filters: Vec<Value> = self.filters.into_iter().map(written).collect();
        let written = |BackendDraft { reference, via }| {
            let Some(own) = via else { return reference };
            let mut to = refer_to(&own);
            to["weight"] = reference["weight"].clone();
            compact(to)
        };
        let backends: Vec<Value> = self.backends.into_iter().map(written).collect();
        let timeouts = self.has_no_deadline.then(|| json!({"request": "0s"}));
        compact(json!({"matches": matches, "filters": filters, "backendRefs": backends, "timeouts": timeouts}))
    }

    /// There is one at least.
    pub fn each_variant(&self) -> impl Iterator<Item = MatchVariant> {
        self.variants
            .iter()
            .cloned()
            .chain(self.variants.is_empty().then(MatchVariant::default))
    }
}

/// Whether theirs has all that ours has. It may have more: the server's defaults, or the user's additions.
pub fn is_within(ours: &Value, theirs: &Value) -> bool {
    match ours {
        Value::Null => true,
        Value::Object(fields) if fields.is_empty() => theirs.is_object(),
        Value::Object(fields) => fields.iter().all(|(key, value)| is_within(value, &theirs[key])),
        Value::Array(items) => items
            .iter()
            .all(|item| theirs.items().iter().any(|other| is_within(item, other))),
        _ => ours == theirs,
    }
}

/// Null in place of a map with nothing in it.
pub fn compact_or_null(map: Value) -> Value {
    Some(compact(map)).filter(|map| *map != json!({})).into()
}

/// Without the keys that are null or an empty list.
pub fn compact(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    map
}

/// None for a gRPC match that takes every call.
fn one_match(kind: Kind, path: &RoutePath, headers: &[Value], method: Option<String>) -> Option<Value> {
    if kind == kinds::GRPC_ROUTE {
        let named = grpc::method(path).filter(|(service, _)| !service.is_empty());
        let method = named.map(|(service, method)| {
            compact(json!({"service": service, "method": (!method.is_empty()).then_some(method)}))
        });
        let is_any = method.is_none() && headers.is_empty();
        return (!is_any).then(|| compact(json!({"method": method, "headers": headers})));
    }
    let (path_type, value) = match path {
        RoutePath::Exact(value) => ("Exact", value),
        RoutePath::Prefix(value) => ("PathPrefix", value),
        RoutePath::Regex(value) => ("RegularExpression", value),
    };
    Some(compact(
        json!({"path": {"type": path_type, "value": value}, "method": method, "headers": headers}),
    ))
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
            let name = pattern::escaped(name);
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
        Rewrite::Captures { .. } | Rewrite::Matches { .. } => None,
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
    let fields = Some(compact_or_null(fields)).filter(|fields| !fields.is_null())?;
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

/// What the rule does to requests, and to answers.
pub fn header_changes(rule: &PlannedRule) -> (HeaderChanges, HeaderChanges) {
    let (request, mut response) = HeaderChanges::of(rule.from.reached_policies().iter().map(|policy| &policy.effect));
    let is_named = response
        .values()
        .map(|(name, _)| name)
        .chain(&response.remove)
        .any(|name| name.eq_ignore_ascii_case(HSTS));
    response.set.extend(
        rule.hsts
            .iter()
            .filter(|_| !is_named)
            .map(|value| (HSTS.to_owned(), value.to_string())),
    );
    (request, response)
}

/// For a rewrite with captures: an expression for the whole of each path that its rule takes, and the target. An
/// implementation replaces only what it matches, and there sees a line feed with its escape.
pub fn captures<'r>(rule: &'r PlannedRule) -> Option<(String, &'r str)> {
    let Rewrite::Captures { pattern: regex, target } = rule.rewrite()? else {
        return None;
    };
    let line_feeds = [pattern::LINE_FEED, pattern::ESCAPED_LINE_FEED];
    let text = match matches!(&rule.path, RoutePath::Regex(text) if line_feeds.iter().any(|one| text.contains(one))) {
        true => pattern::with_closing_line_feed(regex.text(), pattern::ESCAPED_LINE_FEED),
        false => regex.text().to_owned(),
    };
    Some((format!("{text}.*"), target))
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

pub fn request_filter(profile: &Profile, changes: &HeaderChanges) -> Option<Filter> {
    filter(
        "RequestHeaderModifier",
        "requestHeaderModifier",
        header_fields(profile, changes),
    )
}

pub fn response_filter(profile: &Profile, changes: &HeaderChanges) -> Option<Filter> {
    filter(
        "ResponseHeaderModifier",
        "responseHeaderModifier",
        header_fields(profile, changes),
    )
}

fn header_fields(profile: &Profile, changes: &HeaderChanges) -> Value {
    let written = |headers: &[(String, String)]| -> Value {
        headers
            .iter()
            .map(|(name, value)| json!({"name": name, "value": profile.written(value)}))
            .collect()
    };
    json!({"set": written(&changes.set), "add": written(&changes.appended), "remove": changes.remove})
}
