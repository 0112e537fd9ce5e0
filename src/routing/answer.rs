//! What a table's proxy does with one request. This is a pure function of the two.

use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use ipnet::IpNet;

use super::matching::Condition;
use super::policy::{ClientAddress, Cors, Effect, FixedAnswer, Policy, Redirect, Requests, Rewrite};
use super::request::{FORWARDED_PROTO, Request};
use super::table::{Action, Backend, HostChoice, RouteTable, Rule, RuleSource, Tls, VirtualHost};
use super::url_path::{self, PathReading, ReadPath, Unreadable};
use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::wording::listed;

/// What a proxy answers that reads `%2F` only once the client has spelt it as a slash.
static TO_PLAIN_SLASHES: LazyLock<Redirect> = LazyLock::new(|| Redirect::to_path(307, ""));

pub struct Answer<'t> {
    /// That of the rule; or, without one, the closest host.
    pub host: Option<&'t VirtualHost>,
    pub rule: Option<&'t Rule>,
    /// That of the closest host, for a request over HTTPS.
    pub tls: Option<&'t Tls>,
    /// The policies that the request came through. One that the table cannot judge, such as a login, may still refuse it.
    pub passed: &'t [Arc<Policy>],
    pub reply: Reply<'t>,
}

pub enum Reply<'t> {
    /// The connection fails.
    NoListener,
    Status(u16),
    Refused(u16, &'t Policy),
    /// The proxy answers itself, and it is no refusal.
    Fixed(&'t FixedAnswer),
    Preflight,
    Redirect(&'t Redirect, String),
    /// With the path that they get.
    Forward(&'t [Backend], String),
    PassedThrough(&'t Backend),
    /// The table does not tell. The rule, if there is one, is what is not understood.
    Unknown,
}

/// A request as one proxy sees it.
struct Seen<'r> {
    request: &'r Request<'r>,
    path: ReadPath<'r>,
    reading: PathReading,
    drops_forwarded_headers: bool,
}

impl RouteTable {
    pub fn answer<'t>(&'t self, request: &Request) -> Answer<'t> {
        self.answers(request, false).swap_remove(0)
    }

    /// The same, and then the answers of the rules that rank as high, as a proxy may try any of them first.
    pub fn possible_answers<'t>(&'t self, request: &Request) -> Vec<Answer<'t>> {
        self.answers(request, self.manner.host_choice == HostChoice::ByRank)
    }

    /// There is one at least.
    fn answers<'t>(&'t self, request: &Request, wants_ties: bool) -> Vec<Answer<'t>> {
        let hosts = self.hosts_for(request.host);
        let closest = hosts.first().map(|(_, host)| *host);
        let tls = closest.map(|host| &host.tls).filter(|_| request.is_https);
        let without_rule = |reply| {
            vec![Answer {
                host: closest,
                rule: None,
                tls,
                passed: &[],
                reply,
            }]
        };
        match tls {
            Some(Tls::NoListener) => return without_rule(Reply::NoListener),
            Some(Tls::PassedThrough(backend)) => return without_rule(Reply::PassedThrough(backend)),
            _ => {}
        }
        let path = match self.manner.paths.read(request.path) {
            Ok(path) => path,
            Err(Unreadable::AboveRoot) => return without_rule(Reply::Status(400)),
            Err(Unreadable::Redirected(path)) => {
                let location = format!("{}://{}{path}", request.scheme(), request.host);
                return without_rule(Reply::Redirect(&TO_PLAIN_SLASHES, location));
            }
            Err(Unreadable::Unstated) => return without_rule(Reply::Unknown),
        };
        let trusted = self.manner.trusted_proxies.as_deref();
        let seen = Seen {
            request,
            path,
            reading: self.manner.paths,
            drops_forwarded_headers: trusted
                .zip(request.client)
                .is_some_and(|(trusted, peer)| !has(trusted, peer)),
        };

        let mut chosen: Vec<(&VirtualHost, &Rule)> = Vec::new();
        for (index, (_, host)) in hosts.iter().enumerate() {
            let choice = self.manner.host_choice;
            if choice != HostChoice::ByRank && !chosen.is_empty() {
                break;
            }
            host.rules.each_candidate(&seen.path.for_rules, |rule| {
                let best = chosen.first().map(|(_, best)| best.rank);
                if best.is_some_and(|best| rule.rank < best || (rule.rank == best && !wants_ties)) {
                    return false;
                }
                let counts = index == 0 || choice != HostChoice::Closest || rule.source == RuleSource::LastResort;
                if counts && seen.is_taken_by(rule) {
                    chosen.retain(|(_, other)| other.rank == rule.rank);
                    chosen.push((host, rule));
                }
                true
            });
            if choice == HostChoice::ClosestOfScheme && host.rules.iter().any(|rule| seen.has_scheme_of(rule)) {
                break;
            }
        }
        if chosen.is_empty() {
            return without_rule(Reply::Status(404));
        }
        let answer = |(host, rule): (&'t VirtualHost, &'t Rule)| {
            let (passed, reply) = seen.follow(rule);
            Answer {
                host: Some(host),
                rule: Some(rule),
                tls,
                passed: &rule.policies[..passed],
                reply,
            }
        };
        chosen.into_iter().map(answer).collect()
    }
}

impl Seen<'_> {
    fn header(&self, name: &str) -> Option<&str> {
        let is_forwarded = || {
            name.get(..12)
                .is_some_and(|start| start.eq_ignore_ascii_case("X-Forwarded-"))
        };
        self.request
            .header(name)
            .filter(|_| !(self.drops_forwarded_headers && is_forwarded()))
    }

    /// True as well if only PCRE can tell.
    fn is_taken_by(&self, rule: &Rule) -> bool {
        rule.conditions.iter().all(|condition| self.meets(condition))
            && rule.path.takes(&self.path.for_rules) != Some(false)
    }

    fn has_scheme_of(&self, rule: &Rule) -> bool {
        let mut schemes = rule.conditions.iter().filter(|one| matches!(one, Condition::Scheme(_)));
        schemes.all(|scheme| self.meets(scheme))
    }

    fn is_among(&self, requests: &Requests) -> bool {
        let has_method = |methods: &[String]| methods.iter().any(|method| method == self.request.method);
        match requests {
            Requests::All => true,
            Requests::WithMethod(methods) => has_method(methods),
            Requests::WithOtherMethod(methods) => !has_method(methods),
            Requests::WithHeader(name, patterns) => self
                .header(name)
                .is_some_and(|value| patterns.iter().any(|pattern| pattern.is_match(value) == Some(true))),
        }
    }

    fn meets(&self, condition: &Condition) -> bool {
        let request = self.request;
        match condition {
            Condition::Scheme(wanted) => wanted.takes(request.scheme()),
            Condition::Method(wanted) => wanted.takes(request.method),
            Condition::Host(wanted) => wanted.takes(request.host),
            Condition::Path(wanted) => wanted.takes(&self.path.for_rules) == Some(true),
            Condition::Header(name, wanted) => self.header(name).is_some_and(|value| wanted.takes(value)),
            Condition::Cookie(name, wanted) => request.cookie(name) == Some(wanted),
            Condition::Query(name, wanted) => request.parameter(name).is_some_and(|value| wanted.takes(value)),
            // A request from no stated address may be from any.
            _ if request.client.is_none() && condition.client_ranges().is_some() => true,
            Condition::Client(ranges) => request.client.is_some_and(|peer| has(ranges, peer)),
            Condition::Not(inner) => !self.meets(inner),
        }
    }

    /// Also returns how many of the rule's policies the request came through.
    fn follow<'t>(&self, rule: &'t Rule) -> (usize, Reply<'t>) {
        if rule.path.takes(&self.path.for_rules).is_none() {
            return (0, Reply::Unknown);
        }
        let mut rewritten: Option<String> = None;
        for (index, policy) in rule.policies.iter().enumerate() {
            if let Effect::Rewrite(rewrite) = &policy.effect {
                rewritten = Some(self.rewrite(rewrite, rewritten.as_deref()));
            } else if let Some(reply) = self.stop(policy) {
                return (index, reply);
            }
        }
        let reply = match &rule.action {
            // nginx fails on a rewrite to nothing, where Traefik asks for the root.
            Action::Forward(_) if rewritten.as_deref() == Some("") && self.reading == PathReading::Decoded => {
                Reply::Status(500)
            }
            Action::Forward(forward) => {
                // Envoy leaves such a path as it is.
                rewritten.take_if(|path| path.is_empty() && self.reading == PathReading::Normalized);
                let picked = forward.overrides.iter().find(|(condition, _)| self.meets(condition));
                let backends = picked.map_or(&forward.backends[..], |(_, backend)| std::slice::from_ref(backend));
                let path = rewritten.unwrap_or_else(|| self.path.for_backend.to_string());
                Reply::Forward(backends, if path.is_empty() { "/".to_owned() } else { path })
            }
            Action::Redirect(to) => self.redirect(to),
            Action::Status(status) => Reply::Status(*status),
            Action::Unread(_) => Reply::Unknown,
        };
        (rule.policies.len(), reply)
    }

    /// `earlier` is what another rewrite has made of the path. Both that and the result are escaped.
    fn rewrite(&self, rewrite: &Rewrite, earlier: Option<&str>) -> String {
        let sees_escapes = match self.reading {
            PathReading::KeepsReserved => matches!(rewrite, Rewrite::Captures { .. } | Rewrite::Matches { .. }),
            other => other == PathReading::Normalized,
        };
        if sees_escapes {
            return rewrite.apply(earlier.unwrap_or(&self.path.for_backend));
        }
        let decoded = earlier.map(url_path::decode);
        url_path::escape(&rewrite.apply(decoded.as_deref().unwrap_or(&self.path.for_rewrites)))
    }

    /// The policy's own answer, if it gives one.
    fn stop<'t>(&self, policy: &'t Policy) -> Option<Reply<'t>> {
        let request = self.request;
        let refused = |status, is_refused: bool| is_refused.then_some(Reply::Refused(status, policy));
        let is_in = |ranges, source| self.client(source).is_some_and(|client| has(ranges, client));
        match &policy.effect {
            Effect::Closed => refused(503, true),
            Effect::RefuseEncodedSlash => refused(400, request.path.contains("%2F") || request.path.contains("%2f")),
            Effect::Allow(ranges, source) => refused(403, request.client.is_some() && !is_in(ranges, source)),
            Effect::Deny(ranges, source) => refused(403, is_in(ranges, source)),
            Effect::Fixed(answer) if policy.effect.is_guard() => refused(answer.status, self.is_among(&answer.to)),
            Effect::Fixed(answer) => self.is_among(&answer.to).then_some(Reply::Fixed(answer)),
            Effect::Cors(cors) => {
                (request.method == "OPTIONS" && allows(cors, request.header("Origin")?)).then_some(Reply::Preflight)
            }
            Effect::RequireHttps(required) => {
                let is_secure = request.is_https || (required.believes_forwarded_scheme && self.is_forwarded_https());
                (!is_secure).then(|| self.redirect(&required.redirect))
            }
            Effect::Redirect(to) => Some(self.redirect(to)),
            Effect::RedirectUrl(pattern, target, to) => {
                let url = request.url();
                let location = pattern.replace_all(&url, target).filter(|location| *location != url)?;
                Some(Reply::Redirect(to, location))
            }
            _ => None,
        }
    }

    fn is_forwarded_https(&self) -> bool {
        self.header(FORWARDED_PROTO) == Some("https")
    }

    fn client(&self, source: &ClientAddress) -> Option<IpAddr> {
        let peer = self.request.client?;
        let from_the_last = |header| {
            self.header(header)
                .unwrap_or_default()
                .rsplit(',')
                .map_while(|entry| entry.trim().parse().ok())
        };
        match source {
            ClientAddress::Peer => Some(peer),
            ClientAddress::Forwarded { header, trusted } => {
                let mut client = peer;
                for earlier in from_the_last(header) {
                    if !has(trusted, client) {
                        break;
                    }
                    client = earlier;
                }
                Some(client)
            }
            ClientAddress::LastForwarded { skipped } => {
                from_the_last(FORWARDED_FOR).find(|address| !has(skipped, *address))
            }
        }
    }

    /// The Location as a browser reads it.
    fn redirect<'t>(&self, to: &'t Redirect) -> Reply<'t> {
        let request = self.request;
        let own_scheme = if self.is_forwarded_https() {
            "https"
        } else {
            request.scheme()
        };
        let scheme = to.scheme.as_deref().unwrap_or(own_scheme);
        let mut location = format!("{scheme}://{}", to.hostname.as_deref().unwrap_or(request.host));
        let kept_port = request.stated_port.filter(|_| to.scheme.is_none());
        if let Some(port) = to
            .port
            .or(kept_port)
            .filter(|port| !matches!((scheme, port), ("http", 80) | ("https", 443)))
        {
            location += &format!(":{port}");
        }
        match &to.path {
            Some(rewrite) => location += &rewrite.apply(&self.path.for_rewrites),
            None => location += &self.path.for_backend,
        }
        match to.query.as_deref().or(request.query).filter(|query| !query.is_empty()) {
            Some(query) => location += &format!("?{query}"),
            // A browser puts the slash of the root back.
            None if to.drops_closing_slash && location.ends_with('/') && request.path != "/" => _ = location.pop(),
            None => {}
        }
        Reply::Redirect(to, location)
    }
}

/// Whether a foreseeable guard keeps the request out, were it to come that far.
pub fn keeps_out(guard: &Policy, request: &Request) -> bool {
    let path = ReadPath {
        for_rules: request.path.into(),
        for_rewrites: request.path.into(),
        for_backend: request.path.into(),
    };
    Seen {
        request,
        path,
        reading: PathReading::Unstated,
        drops_forwarded_headers: false,
    }
    .stop(guard)
    .is_some()
}

fn has(ranges: &[IpNet], address: IpAddr) -> bool {
    ranges.iter().any(|range| range.contains(&address))
}

fn allows(cors: &Cors, origin: &str) -> bool {
    let fits = |allowed: &String| match allowed.split_once('*') {
        Some((start, end)) => origin.starts_with(start) && origin.ends_with(end),
        None => allowed == origin,
    };
    cors.origins.iter().any(fits)
}

impl Answer<'_> {
    pub fn is_unserved(&self) -> bool {
        matches!(
            self.reply,
            Reply::NoListener | Reply::Status(404) | Reply::Refused(404, _)
        )
    }

    /// False as well for the proxy's default certificate.
    pub fn has_own_certificate(&self) -> bool {
        matches!(self.tls, Some(Tls::Terminated(_) | Tls::PassedThrough(_)))
    }

    /// The guards that it came through and that the table cannot judge: logins, limits, and what is not understood.
    pub fn open_questions(&self) -> impl Iterator<Item = &Policy> {
        let is_open = |effect: &Effect| match effect {
            Effect::ClientCertificate(_) => self.tls.is_some(),
            _ => effect.is_guard() && !effect.is_foreseeable(),
        };
        self.passed
            .iter()
            .map(|policy| &**policy)
            .filter(move |policy| is_open(&policy.effect))
    }
}

/// As in `GET / got ...`.
impl fmt::Display for Answer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reply {
            Reply::NoListener => write!(out, "no connection"),
            Reply::Status(status) | Reply::Refused(status, _) => write!(out, "{status}"),
            Reply::Fixed(answer) => write!(out, "{} from the proxy itself", answer.status),
            Reply::Preflight => write!(out, "the answer to a CORS preflight"),
            Reply::Redirect(to, location) => write!(out, "{} to {location}", to.status),
            Reply::Forward(backends, path) => {
                let used = backends.iter().filter(|backend| backend.weight > 0);
                write!(out, "{path} from {}", listed(used))
            }
            Reply::PassedThrough(backend) => write!(out, "the TLS of {backend}"),
            Reply::Unknown => match self.rule.map(|rule| &rule.action) {
                Some(Action::Unread(what)) => write!(out, "an answer from {what}"),
                _ => write!(out, "an answer that lbfix cannot tell"),
            },
        }?;
        let guards: Vec<&str> = self.open_questions().map(|policy| policy.name.as_str()).collect();
        if guards.is_empty() {
            Ok(())
        } else {
            write!(out, " if {} let it in", listed(guards))
        }
    }
}
