//! One request on a connection of its own. hyper is used below its client, so there is nothing that could follow a
//! redirect, keep a cookie, read a proxy variable or tidy a path.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use http::header::{CONNECTION, HOST, USER_AGENT};
use hyper_util::rt::TokioIo;
use lbfix::{Probe, ProbeAnswer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::{self, Runtime};

use super::tls::Tls;

pub struct Client {
    runtime: Runtime,
    tls: Tls,
    timeout: Duration,
}

impl Client {
    pub fn new(timeout: Duration) -> io::Result<Self> {
        Ok(Self {
            runtime: runtime::Builder::new_current_thread().enable_all().build()?,
            tls: Tls::new().map_err(io::Error::other)?,
            timeout,
        })
    }

    /// To the first of the sockets that takes the connection.
    pub fn send(&self, probe: &Probe, sockets: &[SocketAddr]) -> ProbeAnswer {
        let exchange = async {
            match TcpStream::connect(sockets).await {
                Ok(stream) => {
                    let answer = self.exchange(probe, stream).await;
                    answer.unwrap_or_else(|error| ProbeAnswer::Closed(error.source().unwrap_or(&*error).to_string()))
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => ProbeAnswer::Refused,
                Err(error) => ProbeAnswer::Silent(error.to_string()),
            }
        };
        let in_time = self
            .runtime
            .block_on(async { tokio::time::timeout(self.timeout, exchange).await });
        in_time.unwrap_or_else(|_| ProbeAnswer::Silent(format!("nothing came in {} s", self.timeout.as_secs())))
    }

    async fn exchange(&self, probe: &Probe, stream: TcpStream) -> Result<ProbeAnswer, Box<dyn Error>> {
        let (head, names, is_trusted) = if probe.is_https {
            let (stream, names, is_trusted) = self.tls.connect(&probe.host, stream).await?;
            (ask(probe, stream).await?, names, is_trusted)
        } else {
            (ask(probe, stream).await?, Vec::new(), false)
        };
        let headers = head.headers.iter();
        Ok(ProbeAnswer::Http {
            status: head.status.as_u16(),
            headers: headers
                .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
                .collect(),
            names,
            is_trusted,
        })
    }
}

/// The body is never read.
async fn ask(
    probe: &Probe,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<http::response::Parts, Box<dyn Error>> {
    let mut request = http::Request::builder()
        .method(probe.method.as_str())
        .uri(&probe.target)
        .header(HOST, &probe.host)
        .header(CONNECTION, "close");
    for (name, value) in &probe.headers {
        request = request.header(name, value);
    }
    if !request
        .headers_ref()
        .is_some_and(|headers| headers.contains_key(USER_AGENT))
    {
        request = request.header(USER_AGENT, concat!("lbfix/", env!("CARGO_PKG_VERSION")));
    }
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // It ends when the sender and the body are dropped.
    tokio::spawn(connection);
    Ok(sender.send_request(request.body(String::new())?).await?.into_parts().0)
}
