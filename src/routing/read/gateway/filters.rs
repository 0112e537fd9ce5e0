//! The filters of a route's rule, as policies.

use std::sync::Arc;

use serde_json::Value;

use super::Implementation;
use super::profile::Profile;
use crate::k8s::view::RouteRule;
use crate::model::{Fields, Object};
use crate::routing::{Cors, Effect, HeaderChanges, Pattern, Policy, Provenance, Redirect, Rewrite};

/// In the order of the filters, up to a redirect if there is one. `prefix` is the path that the rule matches.
pub fn read(
    implementation: &dyn Implementation,
    route: &Object,
    rule: RouteRule,
    prefix: &str,
) -> (Vec<Arc<Policy>>, Option<Redirect>) {
    let (mut policies, profile) = (Vec::new(), implementation.profile());
    for filter in rule.filters() {
        let (mut name, fields) = (filter.filter_type().text().to_owned(), filter.value());
        let effects = match name.as_str() {
            "RequestRedirect" => return (policies, Some(redirect(profile, &fields["requestRedirect"], prefix))),
            "URLRewrite" => {
                let rewrite = &fields["urlRewrite"];
                let host = text(&rewrite["hostname"]).map(Effect::UpstreamHost);
                host.into_iter()
                    .chain(
                        path_change(&rewrite["path"], prefix)
                            .map(|change| Effect::Rewrite(at_root(profile, change, true))),
                    )
                    .collect()
            }
            "RequestHeaderModifier" => vec![Effect::RequestHeaders(headers(
                profile,
                &fields["requestHeaderModifier"],
            ))],
            "ResponseHeaderModifier" => vec![Effect::ResponseHeaders(headers(
                profile,
                &fields["responseHeaderModifier"],
            ))],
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

fn at_root(profile: &Profile, change: Rewrite, is_trimmed: bool) -> Rewrite {
    match change {
        Rewrite::Prefix { from, to } if profile.drops_root_slash && from == "/" && to.len() > 1 => Rewrite::Captures {
            pattern: Pattern::new("^/(.*)"),
            target: format!("{}$1", to.strip_suffix('/').filter(|_| is_trimmed).unwrap_or(&to)),
        },
        other => other,
    }
}

fn redirect(profile: &Profile, fields: &Value, prefix: &str) -> Redirect {
    Redirect {
        status: number(&fields["statusCode"]).unwrap_or(302),
        scheme: text(&fields["scheme"]),
        hostname: text(&fields["hostname"]),
        port: number(&fields["port"]),
        path: path_change(&fields["path"], prefix).map(|change| at_root(profile, change, false)),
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

/// One whose value has a variable is left out.
fn headers(profile: &Profile, fields: &Value) -> HeaderChanges {
    let pair = |header: &Value| Some((header["name"].text().to_owned(), profile.sent(header["value"].text())?));
    let pairs = |key: &str| fields[key].items().iter().filter_map(pair).collect();
    HeaderChanges {
        set: pairs("set"),
        appended: pairs("add"),
        ..HeaderChanges::removing(texts(&fields["remove"]))
    }
}

/// One that takes the whole path, as an implementation replaces only what it matches. None for any other.
pub fn whole_path_regex(regex: &str) -> Option<Pattern> {
    (regex.trim_start_matches("(?i)").starts_with('^') && regex.ends_with(".*")).then(|| Pattern::new(regex))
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
