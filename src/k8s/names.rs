//! The API server's rules for names, and lists of names with a final wildcard.

use std::fmt;

use serde::Serialize;

use crate::model::Object;

/// Names a Secret, a Service, a ConfigMap or a Gateway.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct NamespacedName {
    pub namespace: String,
    pub name: String,
}

impl NamespacedName {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn of(object: &Object) -> Self {
        Self::new(object.namespace(), object.name())
    }

    /// The Service that has this name in the cluster's DNS, as in `web.shop.svc.cluster.local`.
    pub fn of_service_host(host: &str) -> Option<Self> {
        let mut labels = host.split('.');
        let (name, namespace) = (labels.next()?, labels.next()?);
        let is_in_cluster =
            labels.next() == Some("svc") && (host.ends_with(".svc") || host.trim_end_matches('.').ends_with(".local"));
        is_in_cluster.then(|| Self::new(namespace, name))
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.split_once('/').map(|(namespace, name)| Self::new(namespace, name))
    }

    /// A bare name is one in `namespace`.
    pub fn parse_in(namespace: &str, text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self::new(namespace, text))
    }
}

impl fmt::Display for NamespacedName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

impl From<NamespacedName> for String {
    fn from(name: NamespacedName) -> Self {
        name.to_string()
    }
}

fn has_label_form(text: &str) -> bool {
    let is_inner = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(is_inner) && !text.starts_with('-') && !text.ends_with('-')
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && has_label_form(text)
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(has_label_form)
}

pub fn is_service_name(text: &str) -> bool {
    is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

pub fn is_port_name(text: &str) -> bool {
    text.len() <= 15
        && has_label_form(text)
        && !text.contains("--")
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// A host name, or one under a leading `*.`.
pub fn is_host(text: &str) -> bool {
    text.len() <= 253 && is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text))
}

pub fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let has_form =
        text.chars().all(|c| is_edge(c) || "-_.".contains(c)) && text.starts_with(is_edge) && text.ends_with(is_edge);
    text.is_empty() || (text.len() <= 63 && has_form)
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    is_dns_subdomain(prefix) && !name.is_empty() && is_label_value(name)
}

/// A final `*` in the pattern is any suffix.
pub fn fits(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == name, |stem| name.starts_with(stem))
}

pub fn fits_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, name))
}
