//! Which requests to send: those at the edges of each rule that do no harm.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::ops::ControlFlow;

use http::uri::PathAndQuery;

use super::{Forecast, Probe, ProbePlan, ProbeScope};
use crate::engine::HostState;
use crate::k8s::names::{fits_any, is_host};
use crate::model::is_placeholder;
use crate::routing::probes::{self, Edge};
use crate::routing::{FORWARDED_PROTO, Request, Rule, VirtualHost};
use crate::secrets::credentials;
use crate::traffic::hosts::ListedHost;
use crate::traffic::survey::Survey;

const SAFE_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
const PUBLIC_HEADERS: &[&str] = &[
    "Accept",
    "Accept-Language",
    "Origin",
    "Referer",
    "User-Agent",
    FORWARDED_PROTO,
];
const SWITCHES: &[&str] = &[
    "0", "1", "always", "beta", "canary", "false", "never", "no", "true", "v1", "v2", "yes",
];

/// What goes first where the cap cuts the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The first request for a rule over a scheme. Without it nothing is known of the rule.
    Rule,
    Guard,
    Edge,
}

/// The error says what is wrong with the scope.
pub fn plan(surveys: &[Survey], listed: &[ListedHost], scope: &ProbeScope) -> Result<ProbePlan, String> {
    let is_wanted = |name: &str| scope.hosts.is_empty() || fits_any(&scope.hosts, name);
    let mut plan = ProbePlan {
        scope: scope.clone(),
        ..ProbePlan::default()
    };
    let mut by_host = BTreeMap::<&str, HostProbes>::new();
    for survey in surveys {
        for host in survey.hosts().filter(|host| is_wanted(host.name.text())) {
            by_host.entry(host.name.text()).or_default().add(survey, host, scope);
        }
    }
    for host in listed.iter().filter(|host| is_wanted(&host.name)) {
        let own = by_host.get_mut(host.name.as_str()).filter(|own| !own.probes.is_empty());
        match own {
            Some(own) => own.stays |= matches!(host.verdict, Some((HostState::Blocked, _))),
            None => _ = plan.left_out.insert(host.name.clone(), why_left_out(host)),
        }
    }

    let mut all = Vec::new();
    for own in by_host.into_values() {
        for (position, (need, mut probe)) in own.probes.into_iter().enumerate() {
            probe.forecast.stays = own.stays;
            all.push((need, position, probe));
        }
    }
    let needed = all.iter().filter(|(need, ..)| *need == Need::Rule).count();
    if all.is_empty() {
        return Err(match plan.left_out.first_key_value() {
            Some((host, why)) => format!("there is no request to send: {host} {why}"),
            None => "there is no request to send, as the paths name no such host".to_owned(),
        });
    }
    if needed > scope.limit {
        return Err(format!(
            "one request for each rule and scheme makes {needed}, and the cap is {}",
            scope.limit
        ));
    }
    // Each host gets its share of what the cap leaves.
    all.sort_by_key(|(need, position, _)| (*need, *position));
    plan.capped = all.len().saturating_sub(scope.limit);
    all.truncate(scope.limit);
    all.sort_by(|(_, a_position, a), (_, b_position, b)| (&a.owner, a_position).cmp(&(&b.owner, b_position)));
    plan.probes = all.into_iter().map(|(.., probe)| probe).collect();
    Ok(plan)
}

fn why_left_out(host: &ListedHost) -> &'static str {
    match host.why_unexamined {
        _ if is_placeholder(&host.name) => "has a variable in its name",
        Some(_) => "is not examined, or not served",
        None => "has no rule for a plain GET over these ports",
    }
}

#[derive(Default)]
struct HostProbes {
    probes: Vec<(Need, Probe)>,
    /// Their positions, by the requests in words.
    positions: HashMap<String, usize>,
    stays: bool,
}

impl HostProbes {
    fn add(&mut self, survey: &Survey, host: &VirtualHost, scope: &ProbeScope) {
        let may_send =
            |request: &Request| (if request.is_https { scope.https } else { scope.http }) && is_harmless(request);
        // gRPC needs HTTP/2 and a POST.
        let is_grpc = |request: &Request| {
            host.rules
                .first_for(request.path, |_| true)
                .is_some_and(probes::is_grpc)
        };
        let mut add = |request: &Request, edge, need| {
            if may_send(request) && !is_grpc(request) {
                self.add_request(survey, host, request, edge, need);
            }
        };
        for rule in host.rules.iter() {
            for is_https in [false, true] {
                probes::with_example(host, rule, is_https, |request| add(request, Edge::Plain, Need::Rule));
            }
        }
        let has_guards = host.rules.iter().flat_map(Rule::guards).next().is_some();
        _ = probes::each(host, host.rules.iter(), &mut |request, edge| {
            add(request, edge, if has_guards { Need::Guard } else { Need::Edge });
            ControlFlow::Continue(())
        });
    }

    fn add_request(&mut self, survey: &Survey, host: &VirtualHost, request: &Request, edge: Edge, need: Need) {
        let mut headers = request.headers.to_vec();
        // Without it, Envoy takes the request for no preflight.
        if request.method == "OPTIONS" && request.header("Origin").is_some() {
            headers.push(("Access-Control-Request-Method".to_owned(), "GET".to_owned()));
        }
        let probe = Probe {
            method: request.method.to_owned(),
            is_https: request.is_https,
            host: request.host.to_owned(),
            target: request.target(),
            headers,
            owner: host.name.text().to_owned(),
            forecast: Forecast::default(),
        };
        let position = *self.positions.entry(probe.describe()).or_insert(self.probes.len());
        if position == self.probes.len() {
            self.probes.push((need, probe));
        }
        let forecast = &mut self.probes[position].1.forecast;
        forecast.add(survey, request, edge);
        forecast.add_wildcard(&host.name, request, edge);
        if edge == Edge::ForwardedScheme {
            // A proxy drops the header unless it trusts this client.
            forecast.add(
                survey,
                &Request {
                    headers: &[],
                    ..*request
                },
                Edge::Plain,
            );
        }
    }
}

/// Whether it can be sent as it is, changes nothing, and shows nobody a secret of the manifests.
fn is_harmless(request: &Request) -> bool {
    let is_plain = |(name, value): &(String, String)| {
        let is_the_clients = [
            "host",
            "connection",
            "content-length",
            "transfer-encoding",
            "upgrade",
            "cookie",
        ]
        .iter()
        .any(|own| name.eq_ignore_ascii_case(own));
        !is_the_clients
            && !credentials::is_header_for_one(name)
            && is_no_secret(name, value)
            && http::HeaderName::try_from(name).is_ok()
            && http::HeaderValue::try_from(value).is_ok()
    };
    let target = request.target();
    let pairs = request.query.into_iter().flat_map(|query| query.split('&'));
    let mut parameters = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    SAFE_METHODS.contains(&request.method)
        && is_host(request.host.trim_end_matches('.'))
        && target.starts_with('/')
        && target.parse::<PathAndQuery>().is_ok_and(|read| read == *target)
        && credentials::in_text(&target).is_empty()
        && request.headers.iter().all(is_plain)
        && parameters.all(|(name, value)| is_no_secret(name, value))
}

/// Any value that a route matches on may be its password, so one is sent only if it plainly is none.
fn is_no_secret(name: &str, value: &str) -> bool {
    let is_among = |words: &[&str], text: &str| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_address = |entry: &str| entry.trim().parse::<IpAddr>().is_ok();
    is_among(PUBLIC_HEADERS, name) || is_among(SWITCHES, value) || value.split(',').all(is_address)
}
