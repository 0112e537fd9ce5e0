//! The two addresses of `--probe`.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io};

const FORM: &str = "write each as HOST, HOST:HTTP_PORT:HTTPS_PORT, HOST:HTTP_PORT or HOST::HTTPS_PORT, with an IPv6 address in brackets";

/// The old one and the new.
#[derive(Clone)]
pub struct TwoProxies(pub [Address; 2]);

#[derive(Clone)]
pub struct Address {
    written: String,
    host: String,
    /// For HTTP and for HTTPS.
    ports: [Option<u16>; 2],
}

/// For HTTP and for HTTPS, the sockets that an address leads to.
pub struct Resolved([Vec<SocketAddr>; 2]);

impl TwoProxies {
    pub fn have_ports(&self, is_https: bool) -> bool {
        self.0
            .iter()
            .all(|address| address.ports[usize::from(is_https)].is_some())
    }
}

impl FromStr for TwoProxies {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (old, new) = text
            .split_once(',')
            .ok_or("it takes the old proxy's address, a comma, and the new one's")?;
        let both = Self([
            Address::parse(old.trim()).ok_or(FORM)?,
            Address::parse(new.trim()).ok_or(FORM)?,
        ]);
        match both.have_ports(false) || both.have_ports(true) {
            true => Ok(both),
            false => Err("one address has only a port for HTTP, and the other only one for HTTPS".to_owned()),
        }
    }
}

impl Address {
    fn parse(written: &str) -> Option<Self> {
        let (host, ports) = match written.strip_prefix('[') {
            Some(rest) => rest.split_once(']')?,
            None if written.parse::<IpAddr>().is_ok() => (written, ""),
            None => written.split_at(written.find(':').unwrap_or(written.len())),
        };
        let port = |text: &str| text.parse().ok().filter(|port| *port != 0).map(Some);
        let ports = match ports.split(':').collect::<Vec<_>>()[..] {
            [""] => [Some(80), Some(443)],
            ["", "443"] => [None, Some(443)],
            ["", http] => [port(http)?, None],
            ["", "", https] => [None, port(https)?],
            ["", http, https] => [port(http)?, port(https)?],
            _ => return None,
        };
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c));
        is_name.then(|| Self {
            written: written.to_owned(),
            host: host.to_owned(),
            ports,
        })
    }

    /// A name is looked up once, so that all requests go to one place.
    pub fn resolve(&self) -> io::Result<Resolved> {
        let found = (self.host.as_str(), 0).to_socket_addrs();
        let found = found.map_err(|error| io::Error::other(format!("{} has no address: {error}", self.host)))?;
        let mut addresses: Vec<IpAddr> = found.map(|socket| socket.ip().to_canonical()).collect();
        addresses.sort_unstable();
        let on = |port: u16| {
            addresses
                .iter()
                .map(|address| SocketAddr::new(*address, port))
                .collect()
        };
        Ok(Resolved(self.ports.map(|port| port.map(on).unwrap_or_default())))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}

impl Resolved {
    pub fn shares_a_socket_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .flatten()
            .any(|own| other.0.iter().flatten().any(|theirs| own == theirs))
    }

    pub fn sockets(&self, is_https: bool) -> &[SocketAddr] {
        &self.0[usize::from(is_https)]
    }
}
