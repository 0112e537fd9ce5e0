//! Deployments, ReplicaSets, DaemonSets and StatefulSets to apps/v1.

use serde_json::json;

use super::conversion::Conversion;
use crate::model::{Fields, Finding, code};

/// How extensions/v1beta1 said "no limit".
const UNLIMITED: i32 = i32::MAX;

pub fn convert(
    Conversion {
        draft,
        from,
        is_whole,
        keeps_defaults,
        ..
    }: &mut Conversion,
) -> Result<(), Finding> {
    draft.remove("spec.rollbackTo");
    draft.remove("spec.templateGeneration");
    if !*is_whole {
        return Ok(());
    }
    let labels = draft.get("spec.template.metadata.labels").clone();
    if draft.get("spec.selector").is_null() {
        if labels.fields().next().is_none() {
            let message = "apps/v1 needs a selector, and the pods have no labels to make one from";
            let help = "label the pod template; if this is a kustomize patch, run lbfix on its whole folder";
            return Err(draft
                .finding(code::API_NEEDS_DECISION, "spec.template", message)
                .help(help));
        }
        draft.set("spec.selector", json!({"matchLabels": labels}))?;
        draft.place_before("spec.selector", "template");
    }
    if *from == "apps/v1beta2" || !*keeps_defaults {
        return Ok(());
    }
    if draft.get("metadata.labels").fields().next().is_none() && labels.fields().next().is_some() {
        draft.set("metadata.labels", labels)?;
    }

    let mut defaults = Vec::new();
    match (draft.object.kind(), *from == "extensions/v1beta1") {
        ("Deployment", true) => {
            if *draft.get("spec.strategy.type") != "Recreate" {
                draft.fill("spec.strategy.rollingUpdate.maxSurge", 1)?;
                draft.fill("spec.strategy.rollingUpdate.maxUnavailable", 1)?;
                defaults.push("spec.strategy");
            }
            draft.fill("spec.revisionHistoryLimit", UNLIMITED)?;
            draft.fill("spec.progressDeadlineSeconds", UNLIMITED)?;
            defaults.extend(["spec.revisionHistoryLimit", "spec.progressDeadlineSeconds"]);
        }
        ("Deployment", false) => {
            draft.fill("spec.revisionHistoryLimit", 2)?;
            defaults.push("spec.revisionHistoryLimit");
        }
        ("DaemonSet" | "StatefulSet", _) => {
            draft.fill("spec.updateStrategy.type", "OnDelete")?;
            defaults.push("spec.updateStrategy");
        }
        _ => {}
    }
    defaults
        .into_iter()
        .for_each(|field| draft.place_before(field, "template"));
    Ok(())
}
