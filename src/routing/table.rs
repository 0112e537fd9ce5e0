//! What one proxy does with requests, as plain data: its hosts, and for each the rules in the order in which it tries
//! them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use ipnet::IpNet;
use serde::{Deserialize, Serialize, Serializer};

use super::caveat::{Caveat, Caveats};
use super::matching::{Condition, HostFit, HostName, PathMatch};
use super::policy::{Effect, FixedAnswer, Policy, Redirect};
use super::url_path::PathReading;
use crate::k8s::hostnames::wider_than;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Service, ServicePort};
use crate::model::{Id, Object, Path, is_placeholder};

/// A host with no more rules than this has no index of them.
const FEW_RULES: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteTable {
    pub manner: Manner,
    hosts: Vec<VirtualHost>,
    /// What holds for every host.
    #[serde(skip_serializing_if = "Caveats::is_empty")]
    pub caveats: Caveats,
    /// What holds for every host that an object names.
    #[serde(skip)]
    pub object_caveats: HashMap<Id, Caveats>,
    /// Why the proxy takes no notice of some objects that are meant for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<Caveat>,
    /// The positions of the hosts, by their names in lower case.
    #[serde(skip)]
    by_name: HashMap<String, Vec<usize>>,
    /// Those of the hosts whose name a later step fills in.
    #[serde(skip)]
    placeholders: Vec<usize>,
}

/// How a proxy reads a request before it looks at any rule.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manner {
    pub host_choice: HostChoice,
    pub paths: PathReading,
    /// Whether `*.example.com` takes `a.example.com.`, as `a.example.com` does.
    pub wildcards_take_closing_dot: bool,
    /// X-Forwarded-For and its like are dropped unless one of these sends them. None believes any peer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_proxies: Option<Vec<IpNet>>,
}

impl Manner {
    pub fn new(host_choice: HostChoice, paths: PathReading) -> Self {
        Self {
            host_choice,
            paths,
            wildcards_take_closing_dot: true,
            trusted_proxies: None,
        }
    }
}

/// Whose rules count, where several hosts take a request's name.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HostChoice {
    /// Only those of the closest, as in nginx.
    Closest,
    /// Only those of the closest that has any rule for the request's scheme, as in Envoy.
    ClosestOfScheme,
    /// Those of the closest that has a rule for the request, as Gateway API has it.
    ClosestWithRule,
    /// All of them, by rank alone.
    ByRank,
}

/// The object and field that something was read from.
#[derive(Clone)]
pub struct Provenance {
    pub object: Object,
    pub field: Path,
}

impl Provenance {
    pub fn new(object: &Object, field: impl Into<Path>) -> Self {
        Self {
            object: object.clone(),
            field: field.into(),
        }
    }
}

impl Serialize for Provenance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}: {}", self.object, self.field))
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VirtualHost {
    pub name: HostName,
    /// The host of which this is another name: an alias, or the one with or without `www.`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_name_of: Option<String>,
    /// Where each object names it, the oldest first.
    pub origins: Vec<Provenance>,
    pub tls: Tls,
    pub rules: Arc<OrderedRules>,
    /// The hosts that lend it a certificate or a canary.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lenders: Vec<String>,
    #[serde(skip_serializing_if = "Caveats::is_empty")]
    pub caveats: Caveats,
}

impl VirtualHost {
    pub fn new(name: HostName, rules: Vec<Rule>) -> Self {
        Self {
            name,
            other_name_of: None,
            origins: Vec::new(),
            tls: Tls::Unknown,
            rules: Arc::new(OrderedRules::new(rules)),
            lenders: Vec::new(),
            caveats: Caveats::default(),
        }
    }

    /// The name of the host that it moves with.
    pub fn main_name(&self) -> &str {
        self.other_name_of.as_deref().unwrap_or(self.name.text())
    }
}

/// What becomes of a connection over HTTPS.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Tls {
    /// The objects do not say, and the rules are taken to hold.
    Unknown,
    NoListener,
    Terminated(ServerCertificate),
    /// The host has no certificate, and gets the proxy's default one.
    Fallback(ServerCertificate),
    PassedThrough(Box<Backend>),
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerCertificate {
    /// None for the proxy's default certificate, where the input does not show which that is.
    pub secret: Option<NamespacedName>,
    /// Further ones of a listener, among which the proxy picks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<NamespacedName>,
    /// The name or wildcard that it is known to cover; empty for the default certificate.
    pub covers: String,
    pub origin: Provenance,
}

impl ServerCertificate {
    /// With no alternatives, and no name that it is known to cover.
    pub fn new(secret: Option<NamespacedName>, origin: Provenance) -> Self {
        Self {
            secret,
            alternatives: Vec::new(),
            covers: String::new(),
            origin,
        }
    }
}

/// The higher wins, and of equals the first.
pub type Rank = [i64; 4];

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub path: PathMatch,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(skip)]
    pub rank: Rank,
    /// In the order in which they apply. Any of them may answer in place of the action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<Arc<Policy>>,
    pub action: Action,
    pub origin: Provenance,
    #[serde(skip)]
    pub source: RuleSource,
}

/// How a rule came to be.
#[derive(Clone, PartialEq)]
pub enum RuleSource {
    /// An object lists this path.
    Listed(String),
    /// It answers what no listed path takes.
    Unlisted,
    /// It is the default backend of the whole proxy, for any host that has no rule for a request.
    LastResort,
    /// An annotation or a setting of this name asks for it.
    Setting(&'static str),
    /// A snippet has it. It stands before the rules of the paths that it takes requests from.
    Snippet,
}

impl Rule {
    pub fn new(path: PathMatch, action: Action, origin: Provenance, source: RuleSource) -> Self {
        Self {
            path,
            conditions: Vec::new(),
            rank: Rank::default(),
            policies: Vec::new(),
            action,
            origin,
            source,
        }
    }

    pub fn listed_path(&self) -> Option<&str> {
        if let RuleSource::Listed(text) = &self.source {
            Some(text)
        } else {
            None
        }
    }

    /// As its object has it, or else the start of what it takes.
    pub fn shown_path(&self) -> &str {
        let texts = [self.listed_path().unwrap_or_default(), self.path.start(), "/"];
        texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.policies.iter().map(|policy| &policy.effect)
    }

    /// The redirect that answers every request.
    pub fn redirect(&self) -> Option<&Redirect> {
        match (self.effects().find(|effect| effect.answers_all()), &self.action) {
            (Some(Effect::Redirect(to)), _) | (None, Action::Redirect(to)) => Some(to),
            _ => None,
        }
    }

    /// The answer that every request gets.
    pub fn fixed_answer(&self) -> Option<&FixedAnswer> {
        match self.effects().find(|effect| effect.answers_all())? {
            Effect::Fixed(answer) => Some(answer),
            _ => None,
        }
    }

    /// Where requests go, unless the proxy answers them all itself.
    pub fn forward(&self) -> Option<&Forward> {
        match &self.action {
            Action::Forward(forward) if !self.effects().any(Effect::answers_all) => Some(forward),
            _ => None,
        }
    }

    /// The policies that a request can get as far as.
    pub fn reached_policies(&self) -> &[Arc<Policy>] {
        let last = self.effects().position(Effect::answers_all);
        &self.policies[..last.map_or(self.policies.len(), |at| at + 1)]
    }

    pub fn guards(&self) -> impl Iterator<Item = &Effect> {
        self.reached_policies()
            .iter()
            .map(|policy| &policy.effect)
            .filter(|effect| effect.is_guard())
    }

    /// Whether it has each guard that the other has.
    pub fn has_guards_of(&self, other: &Self) -> bool {
        other
            .guards()
            .all(|theirs| self.guards().any(|own| std::ptr::eq(own, theirs) || own == theirs))
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Forward(Forward),
    Redirect(Redirect),
    /// The proxy answers with this status itself.
    Status(u16),
    /// What happens is not understood. The text says where requests go, as in `the VirtualService cart`.
    Unread(String),
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forward {
    /// They share the requests by weight.
    pub backends: Vec<Backend>,
    /// The first of these that fits picks the backend instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<(Condition, Backend)>,
}

impl Forward {
    pub fn to(backends: Vec<Backend>) -> Self {
        Self {
            backends,
            overrides: Vec::new(),
        }
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backend {
    /// Its name is empty for a backend that is no Service.
    pub service: NamespacedName,
    /// None if the input does not show the number.
    pub port: Option<i64>,
    /// The name in DNS that requests go to, for an ExternalName or a backend outside the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_name: Option<String>,
    /// The part of the Service's pods that Istio picks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subset: Option<String>,
    pub weight: u32,
    /// The Service, if the reader looked for it and the input has it.
    #[serde(skip)]
    pub found: Option<Object>,
    pub origin: Provenance,
}

impl fmt::Display for Backend {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.external_name {
            Some(name) => write!(out, "{name}")?,
            None => write!(out, "{}", self.service)?,
        }
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))?;
        self.subset
            .as_ref()
            .map_or(Ok(()), |name| write!(out, " (subset {name})"))
    }
}

impl Backend {
    pub fn new(service: NamespacedName, port: Option<i64>, weight: u32, origin: Provenance) -> Self {
        Self {
            service,
            port,
            external_name: None,
            subset: None,
            weight,
            found: None,
            origin,
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_one_name = self.external_name.is_some() && self.external_name == other.external_name;
        self.port == other.port && self.subset == other.subset && (self.service == other.service || is_one_name)
    }

    fn service_port(&self) -> Option<ServicePort<'_>> {
        Service::of(self.found.as_ref()?)
            .ports()
            .find(|port| port.port().value().as_i64() == self.port)
    }

    /// The Service's name for the port, if the input shows one.
    pub fn port_name(&self) -> Option<&str> {
        self.service_port()?.name().as_str()
    }

    pub fn app_protocol(&self) -> Option<&str> {
        self.service_port()?.app_protocol().as_str()
    }
}

/// The rules of one host, the first to be tried first.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct OrderedRules {
    rules: Vec<Rule>,
    /// Their positions, by the text that every path which they take starts with, in lower case.
    #[serde(skip)]
    by_start: HashMap<Vec<u8>, Vec<usize>>,
    #[serde(skip)]
    start_lengths: BTreeSet<usize>,
}

impl OrderedRules {
    pub fn new(mut rules: Vec<Rule>) -> Self {
        rules.sort_by_key(|rule| Reverse(rule.rank));
        let mut by_start = HashMap::<_, Vec<usize>>::default();
        if rules.len() > FEW_RULES {
            for (position, rule) in rules.iter().enumerate() {
                by_start
                    .entry(rule.path.start().as_bytes().to_ascii_lowercase())
                    .or_default()
                    .push(position);
            }
        }
        let start_lengths = by_start.keys().map(Vec::len).collect();
        Self {
            rules,
            by_start,
            start_lengths,
        }
    }

    /// Calls `visit` with each rule that may take the path, in order, until it returns false.
    pub(super) fn each_candidate<'t>(&'t self, path: &str, mut visit: impl FnMut(&'t Rule) -> bool) {
        if self.by_start.is_empty() {
            self.rules.iter().all(visit);
            return;
        }
        let lower = path.as_bytes().to_ascii_lowercase();
        let starts = self.start_lengths.range(..=lower.len()).map(|length| &lower[..*length]);
        let mut positions: Vec<usize> = starts
            .filter_map(|start| self.by_start.get(start))
            .flatten()
            .copied()
            .collect();
        positions.sort_unstable();
        positions.into_iter().all(|position| visit(&self.rules[position]));
    }

    /// The first whose path takes this one, whatever its other conditions.
    pub fn first_for(&self, path: &str, is_wanted: impl Fn(&Rule) -> bool) -> Option<&Rule> {
        let mut first = None;
        self.each_candidate(path, |rule| {
            first = (is_wanted(rule) && rule.path.takes(path) == Some(true)).then_some(rule);
            first.is_none()
        });
        first
    }
}

impl std::ops::Deref for OrderedRules {
    type Target = [Rule];

    fn deref(&self) -> &[Rule] {
        &self.rules
    }
}

impl RouteTable {
    pub fn new(manner: Manner, hosts: Vec<VirtualHost>) -> Self {
        let mut by_name = HashMap::<_, Vec<usize>>::default();
        let mut placeholders = Vec::new();
        for (position, host) in hosts.iter().enumerate() {
            by_name
                .entry(host.name.text().to_ascii_lowercase())
                .or_default()
                .push(position);
            if is_placeholder(host.name.text()) {
                placeholders.push(position);
            }
        }
        Self {
            manner,
            hosts,
            caveats: Caveats::default(),
            object_caveats: HashMap::default(),
            ignored: Vec::new(),
            by_name,
            placeholders,
        }
    }

    pub fn hosts(&self) -> &[VirtualHost] {
        &self.hosts
    }

    /// Whether it has a wildcard that would take the name if it took any number of labels, as a route's does.
    pub fn has_wildcard_over(&self, name: &str) -> bool {
        wider_than(&name.to_ascii_lowercase()).any(|wider| !wider.is_empty() && self.by_name.contains_key(&wider))
    }

    /// The hosts that take a request's name, the closest first.
    pub fn hosts_for(&self, name: &str) -> Vec<(HostFit, &VirtualHost)> {
        let bare = name.strip_suffix('.').unwrap_or(name);
        let mut key = bare.to_ascii_lowercase();
        let mut positions: Vec<usize> = self.by_name.get(&key).cloned().unwrap_or_default();
        if positions.is_empty() && !is_placeholder(name) {
            positions.extend(&self.placeholders);
        }
        if bare == name || self.manner.wildcards_take_closing_dot {
            // `a.b.c` becomes `*.b.c`, and then `*.c`.
            let mut start = 0;
            while let Some(dot) = key[start..].find('.') {
                key.replace_range(..start + dot, "*");
                positions.extend(self.by_name.get(&key).into_iter().flatten());
                start = "*.".len();
            }
        }
        positions.extend(self.by_name.get("").into_iter().flatten());
        let hosts = positions.into_iter().map(|position| &self.hosts[position]);
        let mut fitting: Vec<_> = hosts.filter_map(|host| Some((host.name.fit(bare)?, host))).collect();
        fitting.sort_by_key(|(fit, _)| Reverse(*fit));
        fitting
    }

    /// Takes policies out of the rules, and so out of every answer.
    pub fn retain_policies(&mut self, is_kept: impl Fn(&Rule, &Policy) -> bool) {
        for host in &mut self.hosts {
            let is_whole = |rule: &Rule| rule.policies.iter().all(|policy| is_kept(rule, policy));
            if !host.rules.iter().all(is_whole) {
                let thinned = host.rules.iter().map(|rule| Rule {
                    policies: rule
                        .policies
                        .iter()
                        .filter(|policy| is_kept(rule, policy))
                        .cloned()
                        .collect(),
                    ..rule.clone()
                });
                // A snippet's rule is nothing without its answer.
                let has_answer =
                    |rule: &Rule| rule.source != RuleSource::Snippet || rule.effects().any(Effect::answers_all);
                host.rules = Arc::new(OrderedRules::new(thinned.filter(has_answer).collect()));
            }
        }
    }
}
