//! The request to trace.

use std::net::IpAddr;

use http::{Method, Uri};

use crate::model::{Finding, code};
use crate::routing::{Request, is_header_name};

pub struct TracedRequest {
    uri: Uri,
    /// The URL's, in lower case.
    host: String,
    /// That of a Host header.
    other_host: Option<String>,
    method: String,
    headers: Vec<(String, String)>,
    client: Option<IpAddr>,
}

fn as_host(text: &str) -> String {
    text.trim_end_matches('.').to_ascii_lowercase()
}

impl TracedRequest {
    pub fn with_method(self, method: &str) -> Result<Self, Finding> {
        let method = method.to_ascii_uppercase();
        match Method::try_from(method.as_str()) {
            Ok(_) => Ok(Self { method, ..self }),
            Err(_) => Err(Finding::new(
                code::BAD_CONFIG,
                format!("--method takes a method, and {method:?} is none"),
            )
            .help("write it as in `--method POST`")),
        }
    }

    /// `line` is as in `Cookie: beta=1`.
    pub fn with_header(mut self, line: &str) -> Result<Self, Finding> {
        let Some((name, value)) = line.split_once(':').filter(|(name, _)| is_header_name(name)) else {
            // The text is not repeated, as it may be a token.
            return Err(
                Finding::new(code::BAD_CONFIG, "--header takes a name, a colon and a value")
                    .help("write it as in `--header 'X-Beta: yes'`"),
            );
        };
        match name.eq_ignore_ascii_case("Host") {
            true => self.other_host = value.trim().split(':').next().map(as_host),
            false => self.headers.push((name.to_owned(), value.trim().to_owned())),
        }
        Ok(self)
    }

    pub fn with_client(self, client: Option<IpAddr>) -> Self {
        Self { client, ..self }
    }

    /// A GET with no headers.
    pub fn parse(url: &str) -> Result<Self, Finding> {
        let refusal = |cause: &str| {
            let message = format!("--trace takes a URL, and {url:?} {cause}");
            Finding::new(code::BAD_CONFIG, message)
                .help("write it as in `lbfix --trace https://shop.example.com/cart k8s/`")
        };
        let uri: Uri = url.parse().map_err(|_| refusal("is none"))?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) {
            return Err(refusal("starts with neither http:// nor https://"));
        }
        let host = uri
            .host()
            .filter(|host| !host.is_empty())
            .ok_or_else(|| refusal("has no host"))?;
        let states_port = uri
            .authority()
            .is_some_and(|authority| !authority.as_str().trim_end_matches(':').ends_with(host));
        if states_port && uri.port_u16().is_none_or(|port| port == 0) {
            return Err(refusal("has a port that is no number from 1 to 65535"));
        }
        Ok(Self {
            host: as_host(host),
            uri,
            other_host: None,
            method: "GET".to_owned(),
            headers: Vec::new(),
            client: None,
        })
    }

    pub fn request(&self) -> Request<'_> {
        let (is_https, host) = (
            self.uri.scheme_str() == Some("https"),
            self.other_host.as_ref().unwrap_or(&self.host),
        );
        Request {
            method: &self.method,
            server_name: Some(self.host.as_str()).filter(|name| is_https && name != host),
            stated_port: self.uri.port_u16(),
            query: self.uri.query(),
            headers: &self.headers,
            client: self.client,
            ..Request::get(is_https, host, self.uri.path())
        }
    }
}
