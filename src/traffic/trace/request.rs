//! The request to trace: a GET with no headers of its own.

use std::fmt;

use http::Uri;
use regex::Regex;

use crate::model::{Finding, code, is_placeholder};
use crate::traffic::graph::wildcard_covers;

#[derive(Clone)]
pub struct Request {
    pub is_https: bool,
    /// In lower case.
    pub host: String,
    pub stated_port: Option<u16>,
    pub path: String,
    query: Option<String>,
}

/// How a rule's host takes the request's, the closest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostFit {
    Any,
    /// With the length of the wildcard.
    Wildcard(usize),
    Exact,
}

impl Request {
    pub const METHOD: &str = "GET";

    pub fn parse(url: &str) -> Result<Self, Finding> {
        let refusal = |cause: &str| {
            let message = format!("--trace takes a URL, and {url:?} {cause}");
            Finding::new(code::BAD_CONFIG, message)
                .help("write it as in `lbfix --trace https://shop.example.com/cart k8s/`")
        };
        let uri: Uri = url.parse().map_err(|_| refusal("is none"))?;
        let is_https = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(refusal("starts with neither http:// nor https://")),
        };
        let host = uri
            .host()
            .filter(|host| !host.is_empty())
            .ok_or_else(|| refusal("has no host"))?;
        Ok(Self {
            is_https,
            host: host.trim_end_matches('.').to_ascii_lowercase(),
            stated_port: uri.port_u16(),
            path: uri.path().to_owned(),
            query: uri.query().map(str::to_owned),
        })
    }

    pub fn over_https(&self) -> Self {
        Self {
            is_https: true,
            stated_port: None,
            ..self.clone()
        }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    pub fn port(&self) -> i64 {
        self.stated_port.unwrap_or(if self.is_https { 443 } else { 80 }).into()
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self
            .query
            .as_deref()?
            .split('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// For a host whose wildcard stands for any number of labels.
    pub fn fit(&self, host: &str) -> Option<HostFit> {
        match host {
            "" | "*" => Some(HostFit::Any),
            _ if host.eq_ignore_ascii_case(&self.host) || self.could_fill(host) => Some(HostFit::Exact),
            _ => wildcard_covers(host, &self.host).then_some(HostFit::Wildcard(host.len())),
        }
    }

    /// For the host of an Ingress, whose wildcard stands for one label.
    pub fn fit_of_one_label(&self, host: &str) -> Option<HostFit> {
        let has_as_many = || host.matches('.').count() == self.host.matches('.').count();
        self.fit(host)
            .filter(|fit| !matches!(fit, HostFit::Wildcard(_)) || has_as_many())
    }

    /// Whether a host such as `shop.${DOMAIN}` can become the request's.
    fn could_fill(&self, host: &str) -> bool {
        let start = host.split(['$', '{', '<']).next().unwrap_or_default();
        let end = host
            .rsplit(['}', ')', '>'])
            .next()
            .filter(|end| !is_placeholder(end))
            .unwrap_or_default();
        is_placeholder(host) && !start.is_empty() && self.host.starts_with(start) && self.host.ends_with(end)
    }

    /// Whether the prefix takes the path by whole segments.
    pub fn is_below(&self, prefix: &str) -> bool {
        self.path
            .strip_prefix(prefix.trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// Whether an RE2 expression takes all of the text. One that does not compile takes nothing, in a proxy too.
pub fn matches_whole(regex: &str, text: &str) -> bool {
    matches_part(&format!("^(?:{regex})$"), text)
}

pub fn matches_part(regex: &str, text: &str) -> bool {
    Regex::new(regex).is_ok_and(|regex| regex.is_match(text))
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = self.stated_port.map(|port| format!(":{port}")).unwrap_or_default();
        let query = self.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
        write!(
            out,
            "{} {}://{}{port}{}{query}",
            Self::METHOD,
            self.scheme(),
            self.host,
            self.path
        )
    }
}
