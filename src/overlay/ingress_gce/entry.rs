//! The options of one entry.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::k8s::target::{Target, WholeRegex};
use crate::model::Object;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// The controller's new image.
    pub image: Option<String>,
    /// `project-id` in gce.conf.
    pub project: Option<String>,
    /// `network-name` in gce.conf.
    pub network: Option<String>,
    /// `local-zone` in gce.conf, and the zone label of Nodes that lack one.
    pub zone: Option<String>,
    /// Names of the Nodes outside GCE, as regular expressions.
    #[serde(default)]
    pub external_nodes: Patterns,
    /// Names of the Nodes in GCE that should take traffic, as regular expressions.
    #[serde(default)]
    pub gce_nodes: Patterns,
    /// Which controllers; by default, all.
    pub target: Option<Target>,
    /// There may be nothing to change.
    #[serde(default)]
    pub optional: bool,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// One regular expression, or a list of them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "OneOrMany")]
pub struct Patterns(pub Vec<WholeRegex>);

impl TryFrom<Value> for Patterns {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        serde_json::from_value(if value.is_array() { value } else { vec![value].into() }).map(Self)
    }
}

impl Patterns {
    pub fn matches(&self, node: &Object) -> bool {
        self.0.iter().any(|pattern| pattern.matches(node.name()))
    }
}
