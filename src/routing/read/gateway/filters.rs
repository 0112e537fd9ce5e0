//! The filters of a route's rule, as policies.

use std::sync::Arc;

use serde_json::Value;

use super::Implementation;
use crate::k8s::view::RouteRule;
use crate::model::{Fields, Object};
use crate::routing::{Cors, Effect, HeaderChanges, Policy, Provenance, Redirect, Rewrite};

/// In the order of the filters, up to a redirect if there is one. `prefix` is the path that the rule matches.
pub fn read(
    implementation: &dyn Implementation,
    route: &Object,
    rule: RouteRule,
    prefix: &str,
) -> (Vec<Arc<Policy>>, Option<Redirect>) {
    let mut policies = Vec::new();
    for filter in rule.filters() {
        let (mut name, fields) = (filter.filter_type().text().to_owned(), filter.value());
        let effects = match name.as_str() {
            "RequestRedirect" => return (policies, Some(redirect(&fields["requestRedirect"], prefix))),
            "URLRewrite" => {
                let rewrite = &fields["urlRewrite"];
                let host = text(&rewrite["hostname"]).map(Effect::UpstreamHost);
                host.into_iter()
                    .chain(path_change(&rewrite["path"], prefix).map(Effect::Rewrite))
                    .collect()
            }
            "RequestHeaderModifier" => vec![Effect::RequestHeaders(headers(&fields["requestHeaderModifier"]))],
            "ResponseHeaderModifier" => vec![Effect::ResponseHeaders(headers(&fields["responseHeaderModifier"]))],
            "CORS" => vec![Effect::Cors(cors(&fields["cors"]))],
            "RequestMirror" => Vec::new(),
            _ => {
                let to = filter.extension();
                name = if to.is_null() {
                    format!("the filter {name}")
                } else {
                    format!("the {} {}", to.kind().text(), to.name().text())
                };
                let unread = || {
                    vec![Effect::Unread {
                        text: format!("{}/{name}", route.namespace()),
                        may_guard: true,
                    }]
                };
                implementation.extension(route, to).unwrap_or_else(unread)
            }
        };
        policies.extend(
            effects
                .into_iter()
                .map(|effect| Policy::new(&name, effect, Provenance::new(route, filter))),
        );
    }
    (policies, None)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn texts(list: &Value) -> Vec<String> {
    list.texts().map(str::to_owned).collect()
}

pub fn number<N: TryFrom<u64>>(value: &Value) -> Option<N> {
    value.as_u64()?.try_into().ok()
}

fn redirect(fields: &Value, prefix: &str) -> Redirect {
    Redirect {
        status: number(&fields["statusCode"]).unwrap_or(302),
        scheme: text(&fields["scheme"]),
        hostname: text(&fields["hostname"]),
        port: number(&fields["port"]),
        path: path_change(&fields["path"], prefix),
        ..Redirect::default()
    }
}

fn path_change(fields: &Value, prefix: &str) -> Option<Rewrite> {
    match fields["type"].text() {
        "ReplaceFullPath" => text(&fields["replaceFullPath"]).map(Rewrite::Full),
        _ => text(&fields["replacePrefixMatch"]).map(|to| Rewrite::Prefix {
            from: prefix.to_owned(),
            to,
        }),
    }
}

fn headers(fields: &Value) -> HeaderChanges {
    let given = fields["set"].items().iter().chain(fields["add"].items());
    HeaderChanges {
        set: given
            .map(|header| (header["name"].text().to_owned(), header["value"].text().to_owned()))
            .collect(),
        remove: texts(&fields["remove"]),
    }
}

fn cors(fields: &Value) -> Cors {
    let mut origins = texts(&fields["allowOrigins"]);
    origins.sort();
    Cors {
        origins,
        methods: texts(&fields["allowMethods"]),
        headers: texts(&fields["allowHeaders"]),
        exposed: texts(&fields["exposeHeaders"]),
        allows_credentials: fields["allowCredentials"] == true,
        max_age: number(&fields["maxAge"]).unwrap_or(5),
    }
}
