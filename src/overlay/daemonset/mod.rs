//! Turns a Deployment into a DaemonSet, so that every node that takes traffic has a pod.
//! Unasked it converts only a recognised gateway that needs it, and finishes a conversion begun by hand.

mod budget;
mod candidates;
mod convert;
mod dependents;
mod operator;
mod overrides;
mod placement;
mod rollout;
mod strategy;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Overlay, options};
use crate::engine::Context;
use crate::k8s::kinds;
use crate::k8s::target::Target;
use crate::model::{Finding, Kind, Path};
use crate::patch::source::Loader;
use candidates::Candidates;
use dependents::Dependents;
use overrides::Overrides;
use placement::Toleration;
use strategy::{Amount, Rolling, StrategyOption, StrategyType};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// Deployments, or gateways of an IstioOperator. Without it, the options apply to what is found unasked.
    target: Option<Target>,
    /// The target may match nothing.
    #[serde(default)]
    optional: bool,
    /// How many nodes may be without a pod during a rollout.
    max_unavailable: Option<Amount>,
    /// How many nodes may have a second pod during a rollout.
    max_surge: Option<Amount>,
    /// The whole strategy, in place of the two above.
    update_strategy: Option<StrategyOption>,
    /// Labels to add to the pods' nodeSelector.
    #[serde(default)]
    node_selector: BTreeMap<String, String>,
    /// Tolerations to add to the pods.
    #[serde(default)]
    tolerations: Vec<Toleration>,
    #[serde(skip)]
    overrides: Overrides,
}

impl Overlay for Options {
    const NAME: &'static str = "daemonset";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/daemonset.md");
    const IS_AUTOMATIC: bool = true;
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::SERVICE,
        kinds::INGRESS,
        kinds::TARGET_GROUP_BINDING,
        kinds::AUTOSCALER,
        kinds::SCALED_OBJECT,
        kinds::VERTICAL_AUTOSCALER,
        kinds::FLAGGER_CANARY,
        kinds::BUDGET,
        kinds::CLAIM,
        kinds::ISTIO_OPERATOR
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        let strategy = self.chosen_strategy()?;
        placement::check_options(&self.node_selector, &self.tolerations)?;
        let tolerations = self.tolerations.iter().flat_map(serde_json::to_value).collect();
        self.overrides = Overrides {
            strategy,
            node_selector: self.node_selector.clone(),
            tolerations,
        };
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        let dependents = Dependents::new(cx);
        let mut candidates = Candidates::unasked(cx, &dependents);
        // An entry with no target is a default, so one that names its workload wins wherever it stands.
        for entry in entries.iter().filter(|entry| entry.target.is_none()) {
            candidates.add_defaults(cx, &entry.overrides, entry.optional);
        }
        for entry in entries {
            if let Some(target) = &entry.target {
                candidates.add_targets(cx, target, &entry.overrides, entry.optional);
            }
        }
        let mut sets = Vec::new();
        for candidate in candidates.workloads.into_values() {
            if convert::run(cx, &candidate, &dependents) {
                sets.push(candidate.workload);
            } else {
                candidates.gateways.withdraw(candidate.workload.id);
            }
        }
        budget::check_all(cx, sets);
        candidates.gateways.convert(cx);
    }
}

impl Options {
    fn chosen_strategy(&self) -> Result<Option<Value>, Finding> {
        let has_amounts = self.max_surge.is_some() || self.max_unavailable.is_some();
        match &self.update_strategy {
            Some(_) if has_amounts => {
                Err(options::bad("updateStrategy", "cannot go with maxSurge or maxUnavailable").help("keep one form"))
            }
            Some(whole) => strategy::chosen(whole, &"updateStrategy.rollingUpdate".into()).map(Some),
            None if has_amounts => {
                let rolling = Rolling {
                    max_surge: self.max_surge.clone(),
                    max_unavailable: self.max_unavailable.clone(),
                };
                let whole = StrategyOption {
                    r#type: Some(StrategyType::RollingUpdate),
                    rolling_update: Some(rolling),
                };
                strategy::chosen(&whole, &Path::default()).map(Some)
            }
            None => Ok(None),
        }
    }
}
