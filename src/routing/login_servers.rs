//! The login servers that have an endpoint for nginx alone, from overlays/login-servers.yaml.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LoginEndpoints {
    product: String,
    original_url: String,
    forwarded: String,
}

static ALL: LazyLock<Vec<LoginEndpoints>> =
    LazyLock::new(|| data::load(include_str!("../../overlays/login-servers.yaml")));

/// For the URL of an endpoint that reads X-Original-URL: the product, and the URL of the one that reads X-Forwarded-Uri.
pub fn forwarded_endpoint(url: &str) -> Option<(&'static str, String)> {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    ALL.iter().find_map(|server| {
        let start = address.trim_end_matches('/').strip_suffix(&server.original_url)?;
        Some((server.product.as_str(), format!("{start}{}{query}", server.forwarded)))
    })
}

/// Whether both URLs ask one server the same question.
pub fn ask_the_same(one: &str, other: &str) -> bool {
    one == other || forwarded_endpoint(one).is_some_and(|(_, forwarded)| forwarded == other)
}

/// Whether the URL's path has the word, as in `/auth/nginx`.
pub fn is_for_nginx(url: &str) -> bool {
    let path = url
        .split('?')
        .next()
        .unwrap_or_default()
        .splitn(4, '/')
        .nth(3)
        .unwrap_or_default();
    path.to_lowercase().contains("nginx")
}
