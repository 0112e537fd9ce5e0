//! What is known of the tools around an Ingress, from overlays/gateway-api.yaml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NeighbourFacts {
    pub bookkeeping: Vec<String>,
    pub general: Vec<String>,
    pub certificate_fields: BTreeMap<String, CertificateField>,
    pub dns_prefixes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CertificateField {
    pub field: Vec<String>,
    pub r#type: FieldType,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    Text,
    Number,
    List,
    Json,
}

pub fn neighbours() -> &'static NeighbourFacts {
    static FACTS: LazyLock<NeighbourFacts> =
        LazyLock::new(|| data::load(include_str!("../../../overlays/gateway-api.yaml")));
    &FACTS
}
