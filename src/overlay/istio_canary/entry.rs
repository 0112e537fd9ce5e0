//! The options of one entry.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// The Rollout, as `name` or `namespace/name`. Needed if several route through Istio.
    pub rollout: Option<String>,
    /// The canary's share of the traffic. Without it the routes are only validated.
    #[schemars(range(min = 0, max = 100))]
    pub weight: Option<i64>,
    /// The pod template hash for the canary subset. Empty removes the label.
    pub canary_hash: Option<String>,
    /// The pod template hash for the stable subset. Empty removes the label.
    pub stable_hash: Option<String>,
    /// Further Services, whose shares come out of the stable one's.
    #[serde(default)]
    pub additional_destinations: Vec<Additional>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Additional {
    pub service_name: String,
    #[schemars(range(min = 0, max = 100))]
    pub weight: i64,
    /// The hash for the subset that is named after the Service.
    pub pod_template_hash: Option<String>,
}

impl Options {
    pub fn has_hash(&self) -> bool {
        let additional = self
            .additional_destinations
            .iter()
            .map(|additional| &additional.pod_template_hash);
        additional
            .chain([&self.canary_hash, &self.stable_hash])
            .any(Option::is_some)
    }

    pub fn additional(&self, service: &str) -> Option<&Additional> {
        self.additional_destinations
            .iter()
            .find(|additional| additional.service_name == service)
    }
}
