//! What a proxy does to a request besides choosing its backend, in words that belong to no one proxy.

use std::sync::Arc;

use ipnet::IpNet;
use serde::Serialize;

use super::headers::HeaderChanges;
use super::matching::Pattern;
use super::table::Provenance;
use crate::k8s::names::NamespacedName;

/// nginx's own limit on a body. Most raise it to let uploads through; one that lowers it is there to refuse.
pub const USUAL_BODY_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Policy {
    /// What its source calls it, such as an annotation without its prefix.
    pub name: String,
    pub effect: Effect,
    pub origin: Provenance,
}

impl Policy {
    pub fn new(name: &str, effect: Effect, origin: Provenance) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            effect,
            origin,
        })
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Effect {
    /// Every request gets 503.
    Closed,
    /// A path with `%2F` gets 400.
    RefuseEncodedSlash,
    /// Only these addresses get in. The rest get 403.
    Allow(Vec<IpNet>, ClientAddress),
    Deny(Vec<IpNet>, ClientAddress),
    Passwords(Passwords),
    Login(Login),
    /// It holds over HTTPS alone.
    ClientCertificate(ClientCertificate),
    Fixed(FixedAnswer),
    /// For each client address, as are the connections.
    Rate(Rate, ClientAddress),
    Connections(u32, ClientAddress),
    BodySize(u64),
    Cors(Cors),
    RequireHttps(RequireHttps),
    /// It answers in place of the rule's action.
    Redirect(Redirect),
    /// A request whose whole URL fits the expression is sent to what the text makes of that. The redirect has the status.
    RedirectUrl(Pattern, String, Redirect),
    Rewrite(Rewrite),
    /// The Host header that the backend gets.
    UpstreamHost(String),
    RequestHeaders(HeaderChanges),
    ResponseHeaders(HeaderChanges),
    /// The backend is spoken to in HTTP/2.
    Grpc,
    BackendTls(BackendTls),
    /// The backend is spoken to in TLS, whatever its certificate.
    UnverifiedTls,
    Timeouts(Timeouts),
    /// How many of the backend's pods are tried in all.
    Tries(u32),
    Affinity(Affinity),
    /// It is not understood. The text tells one such from another.
    Unread {
        text: String,
        may_guard: bool,
    },
}

impl Effect {
    /// Whether it refuses some requests, or may.
    pub fn is_guard(&self) -> bool {
        match self {
            Self::Rate(..) | Self::Connections(..) => true,
            Self::BodySize(bytes) => *bytes < USUAL_BODY_BYTES,
            _ => self.decides_access(),
        }
    }

    /// Whether it decides who gets in, and not how often or with how much.
    pub fn decides_access(&self) -> bool {
        match self {
            Self::Closed | Self::Allow(..) | Self::Deny(..) | Self::Passwords(_) | Self::Login(_) => true,
            Self::ClientCertificate(_) => true,
            Self::Fixed(answer) => answer.status >= 400,
            Self::Unread { may_guard, .. } => *may_guard,
            _ => false,
        }
    }

    /// Whether a table can tell whom it refuses.
    pub fn is_foreseeable(&self) -> bool {
        self.is_address_list() || matches!(self, Self::Fixed(_))
    }

    /// Whether no request gets past it.
    pub fn answers_all(&self) -> bool {
        matches!(
            self,
            Self::Redirect(_) | Self::Fixed(FixedAnswer { to: Requests::All, .. })
        )
    }

    pub fn is_address_list(&self) -> bool {
        matches!(self, Self::Allow(..) | Self::Deny(..))
    }

    pub fn client_address(&self) -> Option<&ClientAddress> {
        match self {
            Self::Allow(_, source) | Self::Deny(_, source) | Self::Rate(_, source) | Self::Connections(_, source) => {
                Some(source)
            }
            _ => None,
        }
    }
}

/// Where a proxy takes the client's address from.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ClientAddress {
    Peer,
    /// From a trusted peer, the header's last address that is not trusted, or else its first. So nginx's realip module.
    Forwarded {
        header: String,
        trusted: Vec<IpNet>,
    },
    /// The last address in X-Forwarded-For that is none of these. Without one the client has no address.
    LastForwarded {
        skipped: Vec<IpNet>,
    },
}

/// Basic authentication.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Passwords {
    pub secret: NamespacedName,
    pub realm: Option<String>,
    /// The Secret has a single key, of htpasswd lines, as far as the input shows.
    pub is_one_file: bool,
}

/// The proxy answers some requests itself.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FixedAnswer {
    pub to: Requests,
    pub status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
}

impl FixedAnswer {
    pub fn new(to: Requests, status: u16) -> Self {
        Self {
            to,
            status,
            body: None,
            content_type: None,
        }
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Requests {
    All,
    WithMethod(Vec<String>),
    WithOtherMethod(Vec<String>),
    /// Any one of the expressions matches somewhere in the header's value.
    WithHeader(String, Vec<Pattern>),
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientCertificate {
    /// The Secret with the `ca.crt` that must have signed it.
    pub authority: NamespacedName,
    pub demand: CertificateDemand,
    /// The backend gets the certificate itself, and not only its names.
    pub is_passed_on: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CertificateDemand {
    Required,
    VerifiedIfGiven,
    /// The backend judges it.
    Unverified,
}

/// In seconds. The last two are for a silence, and not for the whole exchange.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Timeouts {
    pub connect: u32,
    pub read: u32,
    pub send: u32,
}

/// What keeps a client with one of the backend's pods.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Affinity {
    /// One that the proxy sets.
    Session(SessionCookie),
    Address,
    Header(String),
    Cookie(String),
    Parameter(String),
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionCookie {
    pub name: String,
    /// None ends with the browser's session.
    pub seconds: Option<u32>,
    pub path: String,
    pub domain: Option<String>,
    pub same_site: Option<String>,
    pub is_secure: bool,
}

/// Another server is asked whether to let each request in.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    pub url: String,
    /// The Service that the URL names, if it names one.
    #[serde(skip)]
    pub service: Option<NamespacedName>,
    /// Where a client goes that gets 401.
    pub sign_in: Option<String>,
    /// The sign-in page's parameter for the URL to return to, unless it is `rd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_parameter: Option<String>,
    /// The headers such as X-Forwarded-Host in which the server has asked to be told the request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told_in: Vec<String>,
    /// The headers of its answer that the backend gets, and that a client cannot send itself.
    pub headers: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Rate {
    pub requests: u32,
    pub seconds: u32,
    pub burst: u64,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cors {
    /// Sorted. `*` alone is any.
    pub origins: Vec<String>,
    pub methods: Vec<String>,
    pub headers: Vec<String>,
    pub exposed: Vec<String>,
    pub allows_credentials: bool,
    pub max_age: u32,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequireHttps {
    pub redirect: Redirect,
    /// A request passes if X-Forwarded-Proto says that it came over HTTPS.
    pub believes_forwarded_scheme: bool,
}

/// A part that is None stays as the request has it.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Redirect {
    pub status: u16,
    pub scheme: Option<String>,
    pub hostname: Option<String>,
    pub port: Option<u16>,
    pub path: Option<Rewrite>,
    /// Empty for none.
    pub query: Option<String>,
    pub drops_closing_slash: bool,
}

impl Redirect {
    pub fn to_path(status: u16, path: &str) -> Self {
        Self {
            status,
            path: Some(Rewrite::Full(path.to_owned())),
            ..Self::default()
        }
    }

    pub fn to_https(status: u16) -> Self {
        Self {
            status,
            scheme: Some("https".to_owned()),
            ..Self::default()
        }
    }

    pub fn only_goes_to_https(&self) -> bool {
        self.scheme.as_deref() == Some("https") && self.hostname.is_none() && self.path.is_none()
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rewrite {
    Full(String),
    /// Whole segments at the start are replaced: `/a` to `/b` turns `/a/x` into `/b/x`.
    Prefix {
        from: String,
        to: String,
    },
    /// The target replaces the whole path, and has `$1` for a capture.
    Captures {
        pattern: Pattern,
        target: String,
    },
    /// The same, where only what the pattern matches is replaced.
    Matches {
        pattern: Pattern,
        target: String,
    },
}

impl Rewrite {
    /// The folder that every result is in, unless that is the root: `/public` for `/public/$1`.
    pub fn confinement(&self) -> Option<&str> {
        let start = match self {
            Self::Full(_) | Self::Matches { .. } => "",
            Self::Prefix { to, .. } => to,
            Self::Captures { target, .. } => target.split('$').next().unwrap_or_default(),
        };
        Some(start.trim_end_matches('/')).filter(|folder| !folder.is_empty())
    }

    pub fn apply(&self, path: &str) -> String {
        match self {
            Self::Full(full) => full.clone(),
            Self::Prefix { from, to } => match path.strip_prefix(from.trim_end_matches('/')).unwrap_or(path) {
                "" if !to.is_empty() => to.clone(),
                "" => "/".to_owned(),
                rest => format!("{}{rest}", to.trim_end_matches('/')),
            },
            Self::Captures { pattern, target } => pattern.expand(path, target).unwrap_or_else(|| path.to_owned()),
            Self::Matches { pattern, target } => pattern.replace_all(path, target).unwrap_or_else(|| path.to_owned()),
        }
    }
}

/// How a backend's certificate is verified.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BackendTls {
    pub hostname: String,
    /// In the backend's namespace.
    pub authority_secret: String,
}
