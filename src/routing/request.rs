//! One request, as it reaches a proxy.

use std::fmt;
use std::net::IpAddr;

use crate::secrets::credentials::{MASK, is_header_for_one};

pub const FORWARDED_PROTO: &str = "X-Forwarded-Proto";
/// Those that a route can name.
pub const METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH",
];

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    pub is_https: bool,
    pub host: &'a str,
    /// The name that TLS asks for, if that is not the host.
    pub server_name: Option<&'a str>,
    pub stated_port: Option<u16>,
    /// As it is sent, escapes and all.
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: &'a [(String, String)],
    /// The peer's address. Without one, an address list may or may not refuse the request.
    pub client: Option<IpAddr>,
}

impl<'a> Request<'a> {
    pub fn get(is_https: bool, host: &'a str, path: &'a str) -> Self {
        Self {
            method: "GET",
            is_https,
            host,
            server_name: None,
            stated_port: None,
            path,
            query: None,
            headers: &[],
            client: None,
        }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    pub fn port(&self) -> i64 {
        self.stated_port.unwrap_or(if self.is_https { 443 } else { 80 }).into()
    }

    /// The path with its query.
    pub fn target(&self) -> String {
        let query = self.query.map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}{query}", self.path)
    }

    pub fn url(&self) -> String {
        let port = self.stated_port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}{}", self.scheme(), self.host, self.target())
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        let mut pairs = self
            .query?
            .split('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// As nginx reads `$cookie_NAME`: the first of that name, in any letter case.
    pub fn cookie(&self, name: &str) -> Option<&'a str> {
        let mut pairs = self
            .header("Cookie")?
            .split(';')
            .filter_map(|pair| pair.trim_start().split_once('='));
        pairs
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.method, self.url())?;
        if let Some(name) = self.server_name {
            write!(out, " on a connection to {name}")?;
        }
        if let Some(client) = self.client {
            write!(out, " from {client}")?;
        }
        for (index, (name, value)) in self.headers.iter().enumerate() {
            let value = if is_header_for_one(name) { MASK } else { value };
            write!(out, " {} {name}: {value}", if index == 0 { "with" } else { "and" })?;
        }
        Ok(())
    }
}

pub fn is_header_name(text: &str) -> bool {
    text.len() <= 256 && http::HeaderName::try_from(text).is_ok()
}
