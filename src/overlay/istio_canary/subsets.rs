//! Argo Rollouts' UpdateHash: each subset of the DestinationRule selects the pods of one ReplicaSet.

use serde_json::json;

use super::entry::Options;
use super::rollout::Routing;
use crate::engine::Draft;
use crate::model::{Fields, Finding, Path, code};

const HASH_LABEL: &str = "rollouts-pod-template-hash";
const MANAGED_BY: &str = "argo-rollouts.argoproj.io/managed-by-rollouts";
const SUBSETS: &str = "spec.subsets";

/// Returns a warning for each subset that it deletes.
pub fn update(rule: &mut Draft, routing: &Routing, entry: &Options) -> Result<Vec<Finding>, Finding> {
    rule.set(
        Path::from("metadata.annotations").key(MANAGED_BY),
        routing.rollout.name(),
    )?;
    let subsets = rule.get(SUBSETS).items_at(SUBSETS);
    let subsets: Vec<(Path, String)> = subsets
        .map(|(at, subset)| (at, subset["name"].text().to_owned()))
        .collect();

    let mut warnings = Vec::new();
    // Backwards, so that a deletion shifts no subset that is still to come.
    for (at, name) in subsets.iter().rev() {
        let hash = match routing.subsets {
            Some(sides) if name == sides.canary => Some(&entry.canary_hash),
            Some(sides) if name == sides.stable => Some(&entry.stable_hash),
            _ => entry.additional(name).map(|additional| &additional.pod_template_hash),
        };
        let labels = at.at("labels");
        match hash.map(Option::as_deref) {
            Some(None) => {}
            Some(Some("")) => {
                if rule.remove(labels.key(HASH_LABEL)).is_some() {
                    rule.remove_if_empty(labels);
                }
            }
            Some(Some(hash)) => rule.set(labels.key(HASH_LABEL), hash)?,
            None => {
                let message = format!(
                    "deleted the subset `{name}`, as {} manages this rule and has no use for it",
                    routing.rollout
                );
                let help = "Argo Rollouts would delete it too; if a route needs it, put it in another DestinationRule";
                warnings.push(rule.finding(code::CANARY_DELETED, at, message).help(help));
                rule.remove(at);
            }
        }
    }
    warnings.reverse();

    for additional in &entry.additional_destinations {
        // With no hash the new subset would select every pod.
        if let Some(hash) = additional.pod_template_hash.as_ref().filter(|hash| !hash.is_empty())
            && !subsets.iter().any(|(_, name)| *name == additional.service_name)
        {
            rule.list(SUBSETS)?
                .push(json!({"name": additional.service_name, "labels": {HASH_LABEL: hash}}));
        }
    }
    Ok(warnings)
}
