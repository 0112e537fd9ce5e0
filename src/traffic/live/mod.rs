//! The requests that prove a cut-over on two running proxies, and what their answers mean. The caller sends them.

mod forecast;
mod judge;
mod location;
mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::routing::Request;
use forecast::Forecast;
pub use judge::{Disagreement, HostResult, Standing, judge};
pub use plan::plan;

/// One request to send to both proxies.
#[derive(Clone)]
#[non_exhaustive]
pub struct Probe {
    /// GET, HEAD or OPTIONS.
    pub method: String,
    /// Over TLS, with the host as the server name.
    pub is_https: bool,
    /// For the Host header.
    pub host: String,
    /// The path and the query, to be sent as they are.
    pub target: String,
    /// None of them holds a credential.
    pub headers: Vec<(String, String)>,
    /// The host of the manifests that it is made for.
    owner: String,
    forecast: Forecast,
}

/// Which requests to plan.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProbeScope {
    /// Whether both proxies have a port for plain HTTP.
    pub http: bool,
    /// The same for HTTPS.
    pub https: bool,
    /// Names, each with `*` for any text. Empty is every host.
    pub hosts: Vec<String>,
    /// The cap on their count.
    pub limit: usize,
}

/// What one proxy did with a [`Probe`].
#[derive(Clone, Debug)]
pub enum ProbeAnswer {
    /// It answered in HTTP.
    Http {
        /// The status code.
        status: u16,
        /// With their names in lower case.
        headers: Vec<(String, String)>,
        /// The names in its certificate. Empty without TLS.
        names: Vec<String>,
        /// Whether an authority that this machine trusts vouches for that, today and for the host.
        is_trusted: bool,
    },
    /// It took the connection, and then ended it or refused TLS. The text says how.
    Closed(String),
    /// Nothing listens on the port.
    Refused,
    /// Nothing came back. The text says why.
    Silent(String),
}

/// What is to be sent, and what is left out.
#[derive(Default)]
pub struct ProbePlan {
    /// Host by host.
    pub probes: Vec<Probe>,
    pub scope: ProbeScope,
    /// The requests beyond the cap.
    pub capped: usize,
    /// Why some hosts get no request.
    pub left_out: BTreeMap<String, &'static str>,
    /// None until the answers are in.
    pub results: Option<Vec<HostResult>>,
}

impl Probe {
    pub(crate) fn describe(&self) -> String {
        let (path, query) = self
            .target
            .split_once('?')
            .map_or((&*self.target, None), |(path, query)| (path, Some(query)));
        let request = Request {
            method: &self.method,
            query,
            headers: &self.headers,
            ..Request::get(self.is_https, &self.host, path)
        };
        request.to_string()
    }
}

impl ProbePlan {
    pub fn exit_code(&self) -> u8 {
        let standings = self.results.iter().flatten().flat_map(|host| &host.disagreements);
        let code = |one: &Disagreement| match one.standing {
            Standing::Unanswered => 2,
            Standing::Opened | Standing::Differs => 1,
            Standing::Named | Standing::Stays | Standing::Same => 0,
        };
        standings.map(code).max().unwrap_or(0)
    }
}
