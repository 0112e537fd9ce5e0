//! The requests at the edges of a host's rules, where two proxies are most likely to part.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::ControlFlow;

use foldhash::HashSet;
use ipnet::IpNet;

use super::examples;
use super::matching::{Condition, HostName, PathMatch};
use super::policy::{ClientAddress, Effect};
use super::request::{FORWARDED_PROTO, Request};
use super::table::{Action, Rule, VirtualHost};

/// From the ranges that are kept for documentation, so that no list is likely to have it.
const STRANGER: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 7));
/// Each rule is paired with a rule of this many other sets of guards, and on a regex host with this many other paths.
const MOST_PAIRS: usize = 8;
/// Of one address list, this many ranges have their edges tried.
const MOST_RANGES: usize = 64;

/// What a request is there to try.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// A path as its rule has it, with or without a closing slash, or one below.
    Plain,
    LetterCase,
    /// `/ab` beside `/a`.
    OpenEnd,
    /// `/a_b` beside `/a.b`.
    RegexDot,
    /// A path that two rules may both take.
    Overlap,
    /// `//`, `..`, or an escape.
    Spelling,
    EncodedSlash,
    /// The host's name with a dot at its end.
    ClosingDot,
    /// Plain HTTP from a balancer that has ended TLS.
    ForwardedScheme,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Sender {
    client: Option<IpAddr>,
    headers: Vec<(String, String)>,
}

type Visit<'v> = &'v mut dyn FnMut(&Request, Edge) -> ControlFlow<()>;

/// Calls `visit` with each request, the plainest first. `neighbours` are the rules of wider hosts, which must not
/// show through.
pub fn each<'t>(host: &VirtualHost, neighbours: impl Iterator<Item = &'t Rule>, visit: Visit) -> ControlFlow<()> {
    let name = example_name(&host.name);
    let senders = usual_senders(host);
    let mut probes = Probes {
        name: &name,
        senders: &senders,
        visit,
    };
    let partners = partners(host);
    let mut seen = HashSet::default();
    let mut seen_lists = HashSet::default();
    for rule in host.rules.iter() {
        let examples = examples::of_path(&rule.path);
        for (path, edge) in paths_near(rule, &examples, &partners) {
            if seen.insert(path.clone()) {
                probes.send(&name, &path, edge, &[])?;
            }
        }
        let path = &plain_path(rule, &examples[0]);
        probes.try_policies(rule, path)?;
        for effect in rule
            .effects()
            .filter(|effect| seen_lists.insert(std::ptr::from_ref(*effect)))
        {
            probes.try_address_list(effect, path)?;
        }
        if let HostName::OneLabel(_) | HostName::AnyDepth(_) = host.name {
            probes.send(&format!("deep.{name}"), path, Edge::Plain, &[])?;
            probes.send(&format!("{name}."), path, Edge::ClosingDot, &[])?;
        }
    }
    if !host.rules.iter().any(is_grpc) {
        probes.send(&name, "/unlisted", Edge::Plain, &[])?;
    }
    for rule in neighbours {
        let path = examples::of_path(&rule.path).swap_remove(0);
        probes.send(&name, &path, Edge::Plain, &[])?;
        for headers in rule.conditions.iter().filter_map(header_for) {
            probes.send(&name, &path, Edge::Plain, &[headers])?;
        }
    }
    ControlFlow::Continue(())
}

pub fn example_name(name: &HostName) -> String {
    match name {
        HostName::Any => "any.invalid".to_owned(),
        HostName::Exact(text) => text.clone(),
        HostName::OneLabel(text) | HostName::AnyDepth(text) => text.replacen('*', "any", 1),
    }
}

struct Probes<'a, 'v> {
    name: &'a str,
    senders: &'a [Sender],
    visit: Visit<'v>,
}

impl Probes<'_, '_> {
    /// From each sender, over both schemes. `target` may have a query.
    fn send(&mut self, host: &str, target: &str, edge: Edge, headers: &[(String, String)]) -> ControlFlow<()> {
        let (path, query) = target
            .split_once('?')
            .map_or((target, None), |(path, query)| (path, Some(query)));
        let request = Request {
            query,
            headers,
            ..Request::get(false, host, path)
        };
        self.senders
            .iter()
            .try_for_each(|sender| self.send_from(sender, request, edge))
    }

    fn send_from(&mut self, sender: &Sender, request: Request, edge: Edge) -> ControlFlow<()> {
        let headers = [&sender.headers, request.headers].concat();
        let request = Request {
            client: sender.client,
            headers: &headers,
            ..request
        };
        (self.visit)(&request, edge)?;
        if edge == Edge::ForwardedScheme {
            return ControlFlow::Continue(());
        }
        (self.visit)(
            &Request {
                is_https: true,
                ..request
            },
            edge,
        )
    }

    fn try_policies(&mut self, rule: &Rule, path: &str) -> ControlFlow<()> {
        let name = self.name;
        let overrides = if let Action::Forward(forward) = &rule.action {
            &forward.overrides[..]
        } else {
            &[]
        };
        let conditions = rule
            .conditions
            .iter()
            .chain(overrides.iter().map(|(condition, _)| condition));
        for header in conditions.filter_map(header_for) {
            let header = [header];
            self.send(name, path, Edge::Plain, &header)?;
            self.send(name, &below(path, "x"), Edge::Plain, &header)?;
        }
        for effect in rule.effects() {
            match effect {
                Effect::Cors(cors) => {
                    let origin = cors.origins.first().map(|origin| {
                        if origin == "*" {
                            "https://any.invalid".to_owned()
                        } else {
                            origin.replace('*', "any")
                        }
                    });
                    let headers = [("Origin".to_owned(), origin.unwrap_or_default())];
                    let request = Request {
                        method: "OPTIONS",
                        headers: &headers,
                        ..Request::get(false, name, path)
                    };
                    self.send_from(&self.senders[0], request, Edge::Plain)?;
                }
                Effect::RequireHttps(required) if required.believes_forwarded_scheme => {
                    self.send(
                        name,
                        path,
                        Edge::ForwardedScheme,
                        &[(FORWARDED_PROTO.to_owned(), "https".to_owned())],
                    )?;
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    /// The first and the last address of each range, and those just outside.
    fn try_address_list(&mut self, effect: &Effect, path: &str) -> ControlFlow<()> {
        let (Effect::Allow(ranges, source) | Effect::Deny(ranges, source)) = effect else {
            return ControlFlow::Continue(());
        };
        let request = Request::get(false, self.name, path);
        for range in ranges.iter().step_by(ranges.len().div_ceil(MOST_RANGES).max(1)) {
            let (first, last) = (range.network(), range.broadcast());
            for client in [Some(first), Some(last), moved(first, -1), moved(last, 1)]
                .into_iter()
                .flatten()
            {
                self.send_from(&sender(source, &[client]), request, Edge::Plain)?;
            }
        }
        ControlFlow::Continue(())
    }
}

fn header_for(condition: &Condition) -> Option<(String, String)> {
    match condition {
        Condition::Header(name, wanted) => Some((name.clone(), examples::of_text(wanted)?)),
        Condition::Cookie(name, value) => Some(("Cookie".to_owned(), format!("other=1; {name}={value}"))),
        _ => None,
    }
}

fn is_grpc(rule: &Rule) -> bool {
    rule.effects().any(|effect| *effect == Effect::Grpc)
}

fn below(path: &str, rest: &str) -> String {
    format!("{}/{rest}", path.trim_end_matches('/'))
}

/// A gRPC call has a service and a method, and nothing else.
fn plain_path(rule: &Rule, example: &str) -> String {
    match example.split('/').filter(|segment| !segment.is_empty()).count() {
        0 if is_grpc(rule) => "/any.Service/Method".to_owned(),
        1 if is_grpc(rule) => below(example, "Method"),
        _ => example.to_owned(),
    }
}

/// The rules whose paths a request to any other may be bent towards, each with an example.
fn partners<'t>(host: &'t VirtualHost) -> Vec<(&'t Rule, String)> {
    let mut guarded: Vec<&Rule> = Vec::new();
    for rule in host.rules.iter().filter(|rule| rule.guards().next().is_some()) {
        if guarded.len() < MOST_PAIRS
            && !guarded
                .iter()
                .any(|known| known.has_guards_of(rule) && rule.has_guards_of(known))
        {
            guarded.push(rule);
        }
    }
    let is_wide_regex = |rule: &&Rule| matches!(&rule.path, PathMatch::Regex(regex) if regex.start().len() <= 1 && regex.as_listed() != "/");
    let wide = host.rules.iter().filter(is_wide_regex).take(MOST_PAIRS);
    let with_example = |rule: &'t Rule| {
        (
            rule,
            plain_path(rule, &examples::of_path(&rule.path).pop().unwrap_or_default()),
        )
    };
    guarded.into_iter().chain(wide).map(with_example).collect()
}

fn paths_near(rule: &Rule, examples: &[String], partners: &[(&Rule, String)]) -> Vec<(String, Edge)> {
    let others = partners.iter().filter(|(other, _)| !std::ptr::eq(*other, rule));
    if is_grpc(rule) {
        let call = plain_path(rule, &examples[0]);
        let joined = others.map(|(_, theirs)| (format!("{theirs}{call}"), Edge::Overlap));
        return [(call.clone(), Edge::Plain)].into_iter().chain(joined).collect();
    }
    let mut paths = Vec::new();
    // `/a(.*)` has `/ax` among its examples.
    let open_end = format!("{}x", examples[0].trim_end_matches('/'));
    let edge_of = |path: &str| {
        if path.starts_with(&open_end) {
            Edge::OpenEnd
        } else {
            Edge::Plain
        }
    };
    for example in examples {
        let stem = example.trim_end_matches('/');
        let near = [
            example.clone(),
            stem.to_owned(),
            below(stem, ""),
            below(stem, "x"),
            below(stem, "x/"),
        ];
        paths.extend(
            near.into_iter()
                .filter(|path| !path.is_empty())
                .map(|path| (path.clone(), edge_of(&path))),
        );
    }
    let example = &examples[0];
    let stem = example.trim_end_matches('/');
    paths.push((format!("{example}?q=1"), Edge::Plain));
    let is_regex = matches!(rule.path, PathMatch::Regex(_));
    if !stem.is_empty() {
        for example in [example, &examples[examples.len() - 1], &below(stem, "x")] {
            let swapped = example.chars().map(|c| {
                if c.is_ascii_uppercase() {
                    c.to_ascii_lowercase()
                } else {
                    c.to_ascii_uppercase()
                }
            });
            paths.push((swapped.collect(), Edge::LetterCase));
        }
        paths.push((format!("{stem}x"), Edge::OpenEnd));
        paths.push((format!("/{example}"), Edge::Spelling));
        paths.push((format!("{stem}%2Fx"), Edge::EncodedSlash));
        paths.push((below(stem, "..%2Fx"), Edge::EncodedSlash));
    }
    if is_regex {
        paths.extend(
            examples
                .iter()
                .map(|example| (example.replace('.', "_"), Edge::RegexDot)),
        );
        paths.extend(examples.iter().map(|example| (format!("{example}%0A"), Edge::Spelling)));
    }
    // One proxy decodes `%40` before it matches, and another does not.
    let escapes = example
        .char_indices()
        .filter(|(_, c)| ":@!$&'()*+,;=".contains(*c))
        .take(1);
    paths.extend(escapes.map(|(at, c)| {
        (
            format!("{}%{:02X}{}", &example[..at], u32::from(c), &example[at + 1..]),
            Edge::Spelling,
        )
    }));
    paths.push((below(stem, "x//y"), Edge::Spelling));
    paths.push((format!("/x/..{example}"), Edge::Spelling));
    paths.push((below(stem, "x%2Fy"), Edge::EncodedSlash));
    paths.push((
        format!("/x/..%2F{}", example.trim_start_matches('/')),
        Edge::EncodedSlash,
    ));

    let depth = stem.matches('/').count() + 1;
    for (other, theirs) in others {
        let theirs = theirs.trim_start_matches('/');
        paths.push((
            below(stem, &format!("x/{}{theirs}", "..%2F".repeat(depth))),
            Edge::EncodedSlash,
        ));
        if is_regex && matches!(other.path, PathMatch::Regex(_)) {
            paths.push((below(stem, theirs), Edge::Overlap));
        }
    }
    paths
}

/// A stranger, and a client from within each address list.
fn usual_senders(host: &VirtualHost) -> Vec<Sender> {
    let mut senders = Vec::new();
    let mut seen_lists = HashSet::default();
    let lists = host
        .rules
        .iter()
        .flat_map(Rule::effects)
        .filter(|effect| matches!(effect, Effect::Allow(..) | Effect::Deny(..)));
    for effect in lists
        .filter(|effect| seen_lists.insert(std::ptr::from_ref(*effect)))
        .take(MOST_PAIRS)
    {
        let (Effect::Allow(ranges, source) | Effect::Deny(ranges, source)) = effect else {
            continue;
        };
        let member = ranges.first().map_or(STRANGER, within);
        let mut own = vec![sender(source, &[STRANGER]), sender(source, &[member])];
        if *source != ClientAddress::Peer {
            own.extend([member, STRANGER].map(|client| sender(&ClientAddress::Peer, &[client])));
            own.extend([[STRANGER, member], [member, STRANGER]].map(|chain| sender(source, &chain)));
        }
        own.retain(|sender| !senders.contains(sender));
        senders.extend(own);
    }
    if senders.is_empty() {
        senders.push(Sender {
            client: None,
            headers: Vec::new(),
        });
    }
    senders
}

/// The first of `chain` is the client, and the others are proxies that it came through before the trusted one.
fn sender(source: &ClientAddress, chain: &[IpAddr]) -> Sender {
    let (header, proxies) = match source {
        ClientAddress::Forwarded { header, trusted } => (header.as_str(), trusted),
        ClientAddress::LastForwarded { skipped } => (crate::controllers::nginx::settings::FORWARDED_FOR, skipped),
        ClientAddress::Peer => {
            return Sender {
                client: chain.last().copied(),
                headers: Vec::new(),
            };
        }
    };
    let usual = IpAddr::V4(Ipv4Addr::new(10, 0, 0, 2));
    let balancer = proxies
        .first()
        .filter(|range| range.prefix_len() > 0)
        .map_or(usual, within);
    let addresses: Vec<String> = chain.iter().map(IpAddr::to_string).collect();
    Sender {
        client: Some(balancer),
        headers: vec![(header.to_owned(), addresses.join(", "))],
    }
}

fn within(range: &IpNet) -> IpAddr {
    moved(range.network(), 1)
        .filter(|next| range.contains(next))
        .unwrap_or(range.network())
}

fn moved(address: IpAddr, by: i8) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(address) => IpAddr::V4(address.to_bits().checked_add_signed(by.into())?.into()),
        IpAddr::V6(address) => IpAddr::V6(address.to_bits().checked_add_signed(by.into())?.into()),
    })
}
