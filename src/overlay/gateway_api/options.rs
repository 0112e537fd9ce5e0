//! The overlay's options.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::controllers::nginx::NGINX_PREFIX;
use crate::k8s::names::{self, NamespacedName};
use crate::k8s::target::Target;
use crate::model::{Fields, Finding, Path, is_placeholder};
use crate::overlay::options;
use crate::routing::read::gateway::profile::{Feature, Profile};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// The GatewayClass of the Gateway to add.
    pub class_name: Option<String>,
    /// The Gateway, as NAMESPACE/NAME. Without `className`, one that exists.
    pub gateway: Option<String>,
    /// Which Ingresses to move; by default, those of ingress-nginx.
    pub target: Option<Target>,
    /// The target may match nothing.
    #[serde(default)]
    pub optional: bool,
    /// Move only the Ingresses of this class.
    pub ingress_class: Option<String>,
    /// Add the routes beside the Ingresses. With false they replace them.
    #[serde(default = "yes")]
    pub keep_ingress: bool,
    /// 301 for an implementation that cannot answer 308.
    #[serde(default = "permanent")]
    pub redirect_code: u16,
    /// Annotations, and keys of the controller's ConfigMap, that may be lost. A final * is any suffix.
    #[serde(default)]
    drop: Vec<String>,
    /// What serves the class. On envoy-gateway and traefik, its own objects then carry what the standard cannot.
    pub implementation: Option<ImplementationName>,
    /// The Secret that ingress-nginx serves to hosts with none of their own, as NAMESPACE/NAME.
    pub default_certificate: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ImplementationName {
    EnvoyGateway,
    Traefik,
    Istio,
    Cilium,
    NginxGatewayFabric,
    Kgateway,
    Gke,
    Aws,
}

impl ImplementationName {
    pub fn profile(self) -> &'static Profile {
        Profile::called(serde_json::json!(self).text())
    }
}

fn yes() -> bool {
    true
}

fn permanent() -> u16 {
    308
}

impl Options {
    pub fn check(&self) -> Result<(), Finding> {
        let is_name = |text: &str| names::is_dns_subdomain(text) || is_placeholder(text);
        if self.class_name.as_deref().is_some_and(|name| !is_name(name)) {
            return Err(options::bad("className", "is not the name of a GatewayClass")
                .help("`kubectl get gatewayclass` lists them"));
        }
        let is_reference =
            |text| NamespacedName::parse(text).is_some_and(|to| is_name(&to.namespace) && is_name(&to.name));
        for (option, value) in [
            ("gateway", &self.gateway),
            ("defaultCertificate", &self.default_certificate),
        ] {
            if value.as_deref().is_some_and(|text| !is_reference(text)) {
                return Err(options::bad(option, "is not a namespace and a name").help("write NAMESPACE/NAME"));
            }
        }
        if !matches!(self.redirect_code, 301 | 308) {
            let problem = format!("cannot be {}", self.redirect_code);
            return Err(options::bad("redirectCode", problem).help("give 308, or 301 if the implementation lacks 308"));
        }
        match self.drop.iter().position(|name| name.trim_end_matches('*').is_empty()) {
            Some(index) => Err(options::bad(Path::from("drop").index(index), "names no annotation")
                .help("name each one that may be lost, as in `affinity` or `auth-tls-*`")),
            None => Ok(()),
        }
    }

    /// Otherwise it only takes the inventory.
    pub fn converts(&self) -> bool {
        self.class_name.is_some() || self.gateway.is_some()
    }

    /// Whether someone else keeps the Gateway.
    pub fn only_attaches(&self) -> bool {
        self.class_name.is_none() && self.gateway.is_some()
    }

    /// `name` is an annotation of ingress-nginx without its prefix, a key of its ConfigMap, or another's whole key.
    pub fn drops(&self, name: &str) -> bool {
        let prefix = format!("{NGINX_PREFIX}/");
        self.drop
            .iter()
            .any(|given| names::fits(given.strip_prefix(&prefix).unwrap_or(given), name))
    }

    /// The nearest status that the implementation has. One without 308 has only 301 and 302.
    pub fn status_for(&self, profile: &Profile, wanted: u16) -> u16 {
        let has_few = self.redirect_code == 301 || !profile.has(Feature::RedirectStatus);
        match wanted {
            308 if has_few => 301,
            303 | 307 if has_few => 302,
            _ => wanted,
        }
    }
}
