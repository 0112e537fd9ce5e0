//! The URL of a login server, and the servers whose endpoint depends on the proxy, from overlays/login-servers.yaml.

use std::sync::LazyLock;

use serde::Deserialize;

use super::policy::Login;
use crate::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LoginServer {
    pub product: String,
    nginx: Vec<String>,
    forwarded: Option<String>,
    envoy: Option<String>,
    #[serde(default)]
    pub lets202: bool,
}

static ALL: LazyLock<Vec<LoginServer>> =
    LazyLock::new(|| data::load(include_str!("../../overlays/login-servers.yaml")));

/// A URL, taken apart as text so that variables stay where they are.
pub struct LoginUrl<'a> {
    pub scheme: &'a str,
    pub host: &'a str,
    /// None if it is no number.
    pub port: Option<u16>,
    pub path: &'a str,
    /// With its `?`, or empty.
    pub query: &'a str,
}

impl<'a> LoginUrl<'a> {
    pub fn of(url: &'a str) -> Self {
        let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let usual = if scheme == "https" { "443" } else { "80" };
        let (host, port) = authority.rsplit_once(':').unwrap_or((authority, usual));
        Self {
            scheme,
            host,
            port: port.parse().ok(),
            path,
            query,
        }
    }

    /// With what stands before the product's own endpoint, and that endpoint's place among those for nginx.
    fn server(&self) -> Option<(&'static LoginServer, &'a str, usize)> {
        let path = self.path.trim_end_matches('/');
        ALL.iter().find_map(|server| {
            let mut endpoints = server.nginx.iter().enumerate();
            endpoints.find_map(|(position, endpoint)| Some((server, path.strip_suffix(endpoint)?, position)))
        })
    }

    /// By its endpoint, or by its host's name.
    pub fn product(&self) -> Option<&'static LoginServer> {
        let by_name = || {
            ALL.iter()
                .find(|server| self.host.contains(&server.product.to_lowercase()))
        };
        self.server().map(|(server, ..)| server).or_else(by_name)
    }

    /// The text that Envoy must put before each request's path. Other servers than Authelia have `/api/verify` too.
    pub fn envoy_prefix(&self) -> Option<String> {
        let (server, start, position) = self.server()?;
        let is_sure = position == 0 || self.host.contains(&server.product.to_lowercase());
        Some(format!("{start}{}", server.envoy.as_ref().filter(|_| is_sure)?))
    }

    /// Whether its path has the word, as in `/auth/nginx`.
    pub fn is_for_nginx(&self) -> bool {
        self.path.to_lowercase().contains("nginx")
    }

    pub fn path_and_query(&self) -> String {
        format!("{}{}", if self.path.is_empty() { "/" } else { self.path }, self.query)
    }
}

/// For the URL of an endpoint that reads X-Original-URL: the product, and the URL of the one that reads X-Forwarded-Uri.
pub fn forwarded_endpoint(url: &str) -> Option<(&'static str, String)> {
    let parts = LoginUrl::of(url);
    let (server, start, _) = parts.server().filter(|(.., position)| *position == 0)?;
    let origin = &url[..url.len() - parts.path.len() - parts.query.len()];
    Some((
        &server.product,
        format!("{origin}{start}{}{}", server.forwarded.as_ref()?, parts.query),
    ))
}

/// Whether both ask one server the same question.
pub fn ask_the_same(one: &Login, other: &Login) -> bool {
    let (own, theirs) = (LoginUrl::of(&one.url), LoginUrl::of(&other.url));
    let is_one_service = one.service.is_some() && (&one.service, own.port) == (&other.service, theirs.port);
    one.url == other.url
        || forwarded_endpoint(&one.url).is_some_and(|(_, forwarded)| forwarded == other.url)
        || (is_one_service && own.envoy_prefix().unwrap_or_else(|| own.path_and_query()) == theirs.path_and_query())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_replaced_only_where_the_product_is_sure() {
        let prefix = |url| LoginUrl::of(url).envoy_prefix();
        assert_eq!(
            prefix("http://a.b.svc:9091/sso/api/authz/auth-request").as_deref(),
            Some("/sso/api/authz/ext-authz/")
        );
        assert_eq!(
            prefix("http://authelia.b.svc/api/verify?rd=x").as_deref(),
            Some("/api/authz/ext-authz/")
        );
        assert_eq!(prefix("http://own.b.svc/api/verify"), None);
        assert_eq!(forwarded_endpoint("http://authelia.b.svc/api/verify"), None);
    }
}
