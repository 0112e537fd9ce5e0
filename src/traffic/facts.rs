//! The data of overlays/traffic.yaml.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::data;
use crate::k8s::workload::catalog::Releases;
use crate::model::{Object, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TrafficFacts {
    pub proxy_protocol: ProxyProtocol,
    pub metallb_prefixes: Vec<String>,
    pub hostname_annotations: Vec<String>,
    guard_kinds: BTreeMap<String, BTreeMap<String, GuardKind>>,
    pub groups_without_routers: Vec<String>,
    pub replicators: Vec<String>,
    pub issuer_annotations: Vec<String>,
    pub kubernetes: Kubernetes,
    pub removed_apis: Vec<RemovedApi>,
    pub misplaced_kinds: Vec<MisplacedKinds>,
    pub traefik_groups: Vec<TraefikGroup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ProxyProtocol {
    pub annotations: Vec<String>,
    pub in_lists: HashMap<String, String>,
    pub off: Vec<String>,
    /// By the controller's product.
    pub settings: HashMap<String, ProxySetting>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProxySetting {
    pub key: String,
    pub value: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Kubernetes {
    pub topology_keys_gone: Version,
    pub tolerate_unready_gone: Version,
    pub master_role_gone: Version,
    pub external_ips_deprecated: Version,
    pub external_ips_off: Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedApi {
    pub versions: Vec<String>,
    pub kinds: Option<Vec<String>>,
    pub since: String,
    pub instead: String,
    pub effect: String,
    /// Gateway API's experimental CRDs still serve it.
    #[serde(default)]
    pub experimental: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MisplacedKinds {
    pub group: String,
    pub kinds: Vec<String>,
    pub instead: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TraefikGroup {
    pub name: String,
    pub read_by: Releases,
    pub help: String,
}

pub fn facts() -> &'static TrafficFacts {
    static FACTS: LazyLock<TrafficFacts> = LazyLock::new(|| data::load(include_str!("../../overlays/traffic.yaml")));
    &FACTS
}

/// What of an object may guard requests. The fields are JSON pointers.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardKind {
    pub whole: bool,
    pub fields: Vec<String>,
    pub loosening: Vec<String>,
}

impl TrafficFacts {
    pub fn guard_kind(&self, object: &Object) -> Option<&GuardKind> {
        self.guard_kinds.get(object.group())?.get(object.kind())
    }
}
