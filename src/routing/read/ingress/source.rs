//! One Ingress, read: what its annotations ask for, before it is merged with any other.

use std::sync::Arc;

use super::nginx::snippets::Snippet;
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::engine::Stream;
use crate::k8s::ingress::created;
use crate::k8s::workload::flags::Flags;
use crate::model::Object;
use crate::routing::read::traefik::TraefikObjects;
use crate::routing::{Condition, Effect, Policy, Provenance};

/// The controller whose table is read.
pub struct IngressProxy<'a> {
    pub stream: &'a Stream,
    pub vendor: Vendor,
    pub is_certain: bool,
    pub settings: &'a NginxSettings,
    pub flags: Option<&'a Flags>,
    pub traefik: Option<&'a TraefikObjects<'a>>,
}

impl IngressProxy<'_> {
    pub fn is_nginx(&self) -> bool {
        self.vendor == Vendor::Nginx
    }

    /// Whether it keeps every rule and ranks them, where others give each path of a host to one Ingress.
    pub fn ranks_all_rules(&self) -> bool {
        matches!(self.vendor, Vendor::Traefik | Vendor::Alb)
    }
}

pub struct ReadIngress {
    pub ingress: Object,
    pub behaviour: Behaviour,
    /// It names no class, and the input does not show whether the controller takes such an Ingress.
    pub may_be_ignored: bool,
}

impl ReadIngress {
    /// Whether its place before the other in the order of age is known, and not assumed.
    pub fn is_surely_before(&self, other: &Self) -> bool {
        self.ingress.id == other.ingress.id || (created(&self.ingress).is_some() && created(&other.ingress).is_some())
    }
}

/// With the controller's defaults filled in.
#[derive(Default)]
pub struct Behaviour {
    /// In the order in which nginx applies them. Not each holds for every path.
    pub policies: Vec<Arc<Policy>>,
    /// Those of them that the rules of another controller get: what is read, and what is a guard by its name.
    pub evident: Vec<Arc<Policy>>,
    /// They hold for its whole host, before any rule.
    pub server_guards: Vec<Arc<Policy>>,
    pub server_snippet: Option<Snippet>,
    /// What it does to all paths is among the policies too.
    pub location_snippet: Option<Snippet>,
    /// The redirect to HTTPS holds for a host with no certificate too.
    pub forces_https: bool,
    pub app_root: Option<(String, Provenance)>,
    pub redirects_www: Option<Provenance>,
    pub aliases: Vec<String>,
    pub uses_regex: bool,
    pub rewrite_target: Option<(String, Provenance)>,
    /// It holds only where the path is rewritten.
    pub forwarded_prefix: Option<Arc<Policy>>,
    pub canary: Option<Split>,
    pub passes_tls_through: bool,
}

impl Behaviour {
    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.policies.iter().map(|policy| &policy.effect)
    }

    pub fn guards(&self) -> impl Iterator<Item = &Effect> {
        let others = self
            .server_guards
            .iter()
            .chain(self.snippets().flat_map(Snippet::policies));
        self.effects()
            .chain(others.map(|policy| &policy.effect))
            .filter(|effect| effect.is_guard())
    }

    pub fn snippets(&self) -> impl Iterator<Item = &Snippet> {
        self.server_snippet.iter().chain(&self.location_snippet)
    }

    pub fn is_guarded(&self) -> bool {
        self.guards().next().is_some()
    }

    /// Whether it has each guard that the other has.
    pub fn has_guards_of(&self, other: &Self) -> bool {
        other.guards().all(|theirs| self.guards().any(|own| own == theirs))
    }
}

/// Which requests go to a canary: by the first test that fits, or else by weight.
#[derive(Clone, PartialEq)]
pub struct Split {
    /// Each with whether it picks the canary, or the primary.
    pub tests: Vec<(Condition, bool)>,
    pub weight: u32,
    pub total: u32,
}
