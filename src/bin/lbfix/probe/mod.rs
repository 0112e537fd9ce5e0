//! Sends the requests of `--probe`. This is the only code of lbfix that opens a connection.

mod address;
mod client;
mod tls;

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use lbfix::{Outcome, Probe, ProbeAnswer, ProbeScope};

use crate::progress::Progress;
use address::TwoProxies;
use client::Client;

/// If an address answers none of its first requests on any port, nothing more is sent.
const MOST_SILENCES: usize = 5;
const BAR_WIDTH: usize = 24;

#[derive(Args)]
#[command(next_help_heading = "Traffic")]
pub struct ProbeFlags {
    /// Send the requests at the edges of each rule to two running proxies, and compare; each is HOST or HOST:HTTP_PORT:HTTPS_PORT
    #[arg(id = "probe", long, value_name = "OLD,NEW", conflicts_with_all = ["write", "check", "diff", "trace", "routes", "report"])]
    pub proxies: Option<TwoProxies>,
    /// List those requests, and send none
    #[arg(long, requires = "probe")]
    dry_run: bool,
    /// Probe only these hosts; * stands for any text
    #[arg(long, value_name = "HOSTS", value_delimiter = ',', requires = "probe")]
    probe_host: Vec<String>,
    /// The requests a second to each proxy
    #[arg(long, value_name = "COUNT", default_value = "5", value_parser = value_parser!(u32).range(1..=1000), requires = "probe")]
    probe_rate: u32,
    /// The most requests to each proxy
    #[arg(long, value_name = "COUNT", default_value = "2000", requires = "probe")]
    probe_limit: usize,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = value_parser!(u64).range(1..=600), requires = "probe")]
    probe_timeout: u64,
}

/// It does nothing without `--probe`.
pub fn run(flags: &ProbeFlags, outcome: &mut Outcome, progress: &Progress, is_quiet: bool) {
    let Some(proxies) = &flags.proxies else { return };
    let mut scope = ProbeScope::default();
    (scope.http, scope.https) = (proxies.have_ports(false), proxies.have_ports(true));
    scope.hosts.clone_from(&flags.probe_host);
    scope.limit = flags.probe_limit;
    let probes = outcome.plan_probes(&scope);
    if flags.dry_run || probes.is_empty() {
        return;
    }
    if !is_quiet {
        let (count, rate) = (probes.len(), flags.probe_rate);
        _ = writeln!(
            io::stderr(),
            "lbfix: sending {count} requests to each proxy, at most {rate} a second"
        );
    }
    match send(&probes, proxies, flags, progress) {
        Ok(answers) => outcome.judge_probes(&answers),
        Err(error) => outcome.fail(
            &format!("nothing is proven, as {error}"),
            "give each proxy as HOST, for the ports 80 and 443, or as HOST:HTTP_PORT:HTTPS_PORT",
        ),
    }
}

fn send(
    probes: &[Probe],
    TwoProxies(both): &TwoProxies,
    flags: &ProbeFlags,
    progress: &Progress,
) -> io::Result<Vec<[ProbeAnswer; 2]>> {
    let client = Client::new(Duration::from_secs(flags.probe_timeout))?;
    let resolved = [both[0].resolve()?, both[1].resolve()?];
    let (interval, mut answers) = (Duration::from_secs(1) / flags.probe_rate, Vec::new());
    let (mut has_answered, mut silences) = ([false; 2], [[0; 2]; 2]);
    let counts = [false, true].map(|is_https| probes.iter().filter(|probe| probe.is_https == is_https).count());
    if resolved[0].shares_a_socket_with(&resolved[1]) {
        return Err(io::Error::other(
            "both addresses lead to one proxy, which would agree with itself",
        ));
    }
    for (index, probe) in probes.iter().enumerate() {
        let (start, done) = (Instant::now(), index * BAR_WIDTH / probes.len());
        progress.show(format!(
            "[{:<BAR_WIDTH$}] {index}/{} requests",
            "=".repeat(done),
            probes.len()
        ));
        let pair = resolved
            .each_ref()
            .map(|proxy| client.send(probe, proxy.sockets(probe.is_https)));
        for (side, answer) in pair.iter().enumerate() {
            has_answered[side] |= matches!(answer, ProbeAnswer::Http { .. });
            silences[side][usize::from(probe.is_https)] += usize::from(!matches!(answer, ProbeAnswer::Closed(_)));
            let is_dead = [0, 1]
                .iter()
                .all(|&port| silences[side][port] >= MOST_SILENCES.min(counts[port]));
            if !has_answered[side] && (is_dead || index + 1 == probes.len()) {
                return Err(io::Error::other(format!(
                    "{} does not answer: {}",
                    both[side],
                    why(answer)
                )));
            }
        }
        answers.push(pair);
        thread::sleep(interval.saturating_sub(start.elapsed()));
    }
    Ok(answers)
}

fn why(answer: &ProbeAnswer) -> &str {
    match answer {
        ProbeAnswer::Closed(text) | ProbeAnswer::Silent(text) => text,
        _ => "the connection is refused",
    }
}
