//! The URL to trace. The request for it is a GET with no headers of its own.

use http::Uri;

use crate::model::{Finding, code};
use crate::routing::Request;

pub struct TracedUrl {
    uri: Uri,
    /// In lower case.
    host: String,
}

impl TracedUrl {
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
            host: host.trim_end_matches('.').to_ascii_lowercase(),
            uri,
        })
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            stated_port: self.uri.port_u16(),
            query: self.uri.query(),
            ..Request::get(self.uri.scheme_str() == Some("https"), &self.host, self.uri.path())
        }
    }
}
