//! The typed plan: what each Ingress asks for, and the rules that each host name needs. It holds no YAML.

use std::fmt;
use std::rc::Rc;

use serde_json::Value;

use super::remarks::Remarks;
use crate::k8s::ingress::created;
use crate::model::{Kind, Object, Path};

/// A Secret, a Service, a ConfigMap or a Gateway.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reference {
    pub namespace: String,
    pub name: String,
}

impl Reference {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn to(object: &Object) -> Self {
        Self::new(object.namespace(), object.name())
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.split_once('/').map(|(namespace, name)| Self::new(namespace, name))
    }

    /// A bare name is one in `namespace`.
    pub fn parse_in(namespace: &str, text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self::new(namespace, text))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

/// One Ingress, read.
pub struct Source {
    pub ingress: Object,
    /// Why it must stay, where that is no fault of its own: the target leaves it out, say.
    pub left_out: Option<&'static str>,
    pub behaviour: Behaviour,
    /// These hold for each of its hosts.
    pub remarks: Remarks,
}

impl Source {
    /// Whether its place before the other in the order of age is known, and not assumed.
    pub fn is_surely_before(&self, other: &Self) -> bool {
        self.ingress.id == other.ingress.id || (created(&self.ingress).is_some() && created(&other.ingress).is_some())
    }
}

/// What an Ingress's annotations ask for, with the controller's defaults.
#[derive(Default)]
pub struct Behaviour {
    pub to_https: ToHttps,
    /// Answers every request in place of the backend.
    pub redirect: Option<Redirect>,
    pub app_root: Option<String>,
    pub redirects_www: bool,
    pub aliases: Vec<String>,
    pub uses_regex: bool,
    pub rewrite_target: Option<String>,
    pub forwarded_prefix: Option<String>,
    /// The Host header that the backend gets.
    pub upstream_host: Option<String>,
    pub headers: Headers,
    pub cors: Option<CorsFilter>,
    pub canary: Option<Split>,
    pub protocol: Protocol,
    /// In the order in which nginx applies them.
    pub guards: Vec<Guard>,
    /// It refuses some requests, whether or not that can be carried.
    pub is_guarded: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ToHttps {
    #[default]
    Never,
    WithCertificate,
    Always,
}

/// A part that is None stays as the request has it.
#[derive(Clone, Default, PartialEq)]
pub struct Redirect {
    pub scheme: Option<String>,
    pub hostname: Option<String>,
    pub port: Option<u16>,
    pub path: Option<String>,
    pub status: u16,
}

#[derive(Clone, Default)]
pub struct Headers {
    pub request: Vec<(String, String)>,
    pub response: Vec<(String, String)>,
    pub hidden: Vec<String>,
}

#[derive(Clone)]
pub struct Cors {
    pub origins: Vec<String>,
    pub methods: Vec<String>,
    pub headers: Vec<String>,
    pub exposed: Vec<String>,
    pub allows_credentials: bool,
    pub max_age: u32,
}

pub enum CorsFilter {
    Standard(Cors),
    Extension(Extension),
}

/// Which requests go to a canary: by the first test that fits, or else by weight.
#[derive(Clone, PartialEq)]
pub struct Split {
    pub tests: Vec<HeaderTest>,
    pub weight: u32,
    pub total: u32,
}

#[derive(Clone, PartialEq)]
pub struct HeaderTest {
    pub header: String,
    pub value: String,
    pub is_regex: bool,
    pub picks_canary: bool,
}

#[derive(Default)]
pub struct Protocol {
    pub is_grpc: bool,
    pub tls: Option<BackendTls>,
    pub passes_tls_through: bool,
}

/// How a backend's certificate is verified.
#[derive(Clone, PartialEq)]
pub struct BackendTls {
    pub hostname: String,
    /// In the Ingress's namespace.
    pub authority_secret: String,
}

#[derive(PartialEq)]
pub struct Guard {
    pub extension: Extension,
    /// The controller's `no-auth-locations` lift it.
    pub is_login: bool,
    /// It decides who gets in, and not how often or with how much.
    pub is_access: bool,
}

/// An implementation's own object, which a rule names in a filter.
#[derive(Clone, PartialEq)]
pub struct Extension {
    pub kind: Kind,
    pub api_version: &'static str,
    /// The end of its name.
    pub purpose: String,
    pub spec: Value,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Backend {
    pub service: Reference,
    pub port: i64,
    /// The Service's name for the port, if the input shows one.
    pub port_name: Option<String>,
    pub app_protocol: Option<String>,
}

#[derive(Clone)]
pub struct Canary {
    pub backend: Backend,
    pub split: Split,
    pub source: Rc<Source>,
}

#[derive(Clone, PartialEq)]
pub enum PathMatch {
    Exact(String),
    Prefix(String),
    Regex(String),
}

#[derive(Clone, PartialEq)]
pub enum PathChange {
    None,
    Full(String),
    Prefix(String),
    Extension(Extension),
}

#[derive(Clone)]
pub struct Proxy {
    pub backend: Backend,
    pub canary: Option<Canary>,
    pub path: PathChange,
    /// nginx runs a rewrite, even if that leaves the path as it is.
    pub is_rewritten: bool,
    pub skips_login: bool,
}

impl Proxy {
    pub fn guards<'a>(&self, source: &'a Source) -> impl Iterator<Item = &'a Guard> {
        source
            .behaviour
            .guards
            .iter()
            .filter(|guard| !(guard.is_login && self.skips_login))
    }

    pub fn backends(&self) -> impl Iterator<Item = &Backend> {
        std::iter::once(&self.backend).chain(self.canary.as_ref().map(|canary| &canary.backend))
    }
}

#[derive(Clone)]
pub enum Action {
    Redirect(Redirect),
    Proxy(Box<Proxy>),
}

#[derive(Clone)]
pub struct Rule {
    pub path: PathMatch,
    pub action: Action,
    /// The Ingress beside which it is written.
    pub source: Rc<Source>,
    /// The entry of `paths` that it comes from.
    pub origin: Option<Path>,
}

impl Rule {
    pub fn proxy(&self) -> Option<&Proxy> {
        if let Action::Proxy(proxy) = &self.action {
            Some(proxy)
        } else {
            None
        }
    }

    pub fn access_guards(&self) -> impl Iterator<Item = &Guard> {
        self.proxy()
            .into_iter()
            .flat_map(|proxy| proxy.guards(&self.source))
            .filter(|guard| guard.is_access)
    }

    pub fn has_extension(&self) -> bool {
        let has_cors = matches!(self.source.behaviour.cors, Some(CorsFilter::Extension(_)));
        self.proxy().is_some_and(|proxy| {
            has_cors || matches!(proxy.path, PathChange::Extension(_)) || proxy.guards(&self.source).next().is_some()
        })
    }
}

#[derive(Clone)]
pub struct Certificate {
    /// None for the controller's default certificate, where the input does not show which that is.
    pub secret: Option<Reference>,
    /// The name or wildcard that it is known to cover; empty for the default certificate.
    pub covers: String,
    pub source: Rc<Source>,
}

pub enum Tls {
    None,
    Terminate(Certificate),
    /// It ends at a balancer, which says so in X-Forwarded-Proto.
    InFront,
    Passthrough(Rc<Source>, Backend),
}

/// One name that a host answers to.
pub struct Name {
    /// Empty for every name that no other host has.
    pub hostname: String,
    pub tls: Tls,
    pub http: Vec<Rule>,
    pub https: Vec<Rule>,
}

impl Name {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.http.iter().chain(&self.https)
    }

    pub fn serves(&self) -> bool {
        self.rules().next().is_some() || matches!(self.tls, Tls::Passthrough(..))
    }

    /// Whether one path lets in whom another refuses.
    pub fn has_mixed_guards(&self) -> bool {
        let mut proxied = self.rules().filter(|rule| rule.proxy().is_some());
        proxied
            .next()
            .is_some_and(|first| proxied.any(|other| !other.access_guards().eq(first.access_guards())))
    }
}

/// What moves whole or not at all: a host of the rules, with its aliases.
pub struct Host {
    pub hostname: String,
    /// The Ingresses that name it, the oldest first.
    pub sources: Vec<Rc<Source>>,
    /// The Ingress and field at which findings about the whole host point.
    pub anchor: (Object, Path),
    pub names: Vec<Name>,
    /// The input has routes that do what its Ingresses do.
    pub has_routes: bool,
    pub remarks: Remarks,
}

impl Host {
    pub fn is_blocked(&self) -> bool {
        self.remarks.blocks()
    }

    /// Whether the entry is about it at all.
    pub fn is_asked_for(&self) -> bool {
        self.sources.iter().any(|source| source.left_out.is_none())
    }
}

/// How a host is called in messages.
pub fn shown(hostname: &str) -> &str {
    if hostname.is_empty() { "*" } else { hostname }
}

/// The wildcard that takes this name, by the rule of Ingresses and certificates: one label.
pub fn wildcard_for(hostname: &str) -> Option<String> {
    hostname.split_once('.').map(|(_, parent)| format!("*.{parent}"))
}

/// The hostnames that take this one by Gateway API's rule, the narrowest first: wildcards of any depth, then none.
pub fn wider_than(hostname: &str) -> impl Iterator<Item = String> {
    let wildcards = hostname
        .match_indices('.')
        .map(|(dot, _)| format!("*{}", &hostname[dot..]));
    wildcards.chain([String::new()]).filter(move |wider| wider != hostname)
}
