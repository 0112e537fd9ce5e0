//! What is known of annotations, from overlays/nginx-annotations.yaml and overlays/gateway-api.yaml.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::data;
use crate::k8s::names::fits_any;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Nginx {
    pub annotations: Effects,
    pub settings: Effects,
    parameters: BTreeMap<String, Vec<String>>,
    pub front_end: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effects {
    guards: HashSet<String>,
    routing: HashSet<String>,
    tuning: HashSet<String>,
    #[serde(default)]
    retired: HashSet<String>,
}

/// What an annotation or a setting does.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Guards,
    Routes,
    Tunes,
    Retired,
    Unknown,
}

impl Effects {
    pub fn of(&self, name: &str) -> Effect {
        let lists = [
            (&self.guards, Effect::Guards),
            (&self.routing, Effect::Routes),
            (&self.tuning, Effect::Tunes),
            (&self.retired, Effect::Retired),
        ];
        lists
            .into_iter()
            .find(|(names, _)| names.contains(name))
            .map_or(Effect::Unknown, |(_, effect)| effect)
    }

    /// A known name that is a slip or two away.
    pub fn near(&self, name: &str) -> Option<&str> {
        let known = self.guards.iter().chain(&self.routing).chain(&self.tuning);
        let plausible = known.filter(|known| known.len().abs_diff(name.len()) <= 2);
        let (distance, nearest) = plausible
            .map(|known| (strsim::osa_distance(known, name), known))
            .min()?;
        (distance <= 2).then_some(nearest)
    }
}

impl Nginx {
    /// The annotation or setting without which this one means nothing.
    pub fn head_of(&self, name: &str) -> Option<&str> {
        let is_its = |(head, parameters): &(&String, &Vec<String>)| *head != name && fits_any(parameters, name);
        self.parameters.iter().find(is_its).map(|(head, _)| head.as_str())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Others {
    vendors: Vec<Vendor>,
    pub bookkeeping: Vec<String>,
    pub general: Vec<String>,
    pub certificate_fields: BTreeMap<String, CertificateField>,
    pub dns_prefixes: Vec<String>,
    pub cors: CorsDefaults,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Vendor {
    pub name: String,
    annotations: Vec<String>,
    /// Its class is called nginx too.
    #[serde(default)]
    pub shares_class_name: bool,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CorsDefaults {
    pub methods: Vec<String>,
    pub headers: Vec<String>,
    pub max_age: u32,
}

impl Others {
    pub fn vendor_of(&self, key: &str) -> Option<&Vendor> {
        self.vendors.iter().find(|vendor| fits_any(&vendor.annotations, key))
    }
}

pub fn nginx() -> &'static Nginx {
    static FACTS: LazyLock<Nginx> =
        LazyLock::new(|| data::load(include_str!("../../../overlays/nginx-annotations.yaml")));
    &FACTS
}

pub fn others() -> &'static Others {
    static FACTS: LazyLock<Others> = LazyLock::new(|| data::load(include_str!("../../../overlays/gateway-api.yaml")));
    &FACTS
}
