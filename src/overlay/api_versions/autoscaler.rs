//! HorizontalPodAutoscalers to autoscaling/v2, and their references to apps/v1.

use serde_json::Value;

use super::conversion::Conversion;
use crate::engine::{Context, Draft};
use crate::k8s::view::Autoscaler;
use crate::k8s::{kinds, validity};
use crate::model::{Fields, Finding, Path, Version, code};

const SOURCES: [&str; 5] = ["resource", "containerResource", "pods", "object", "external"];
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
/// The old field, the new one under `target`, and the target's type. Of several, the server takes the first.
const TARGETS: [(&str, &str, &str); 4] = [
    ("targetAverageUtilization", "averageUtilization", "Utilization"),
    ("averageValue", "averageValue", "AverageValue"),
    ("targetValue", "value", "Value"),
    ("targetAverageValue", "averageValue", "AverageValue"),
];

pub fn convert(
    Conversion {
        draft, from, is_whole, ..
    }: &mut Conversion,
) -> Result<(), Finding> {
    if *from != "autoscaling/v2beta1" {
        return Ok(());
    }
    validity::check_spec(&draft.object)?;
    // An export's status has the old shape too, and the server ignores it on apply.
    draft.remove("status.currentMetrics");
    restore_behavior(draft)?;
    let object = draft.object.clone();
    for (at, metric) in object["spec"]["metrics"].items_at("spec.metrics") {
        for source in SOURCES.into_iter().filter(|source| metric[source].is_object()) {
            let at = at.at(source);
            reshape(draft, &at)?;
            if *is_whole && draft.get(at.at("target.type")).is_null() {
                let message = format!("{at} has no target value, which autoscaling/v2 requires");
                return Err(draft.finding(code::API_NEEDS_DECISION, at, message).help("give it one"));
            }
        }
    }
    Ok(())
}

/// v2beta1 had no `spec.behavior` and kept it in an annotation, which v2 ignores.
fn restore_behavior(draft: &mut Draft) -> Result<(), Finding> {
    let at = Path::from("metadata.annotations").key(BEHAVIOR);
    if let Ok(behavior @ Value::Object(_)) = serde_json::from_str(draft.get(&at).text()) {
        draft.fill("spec.behavior", with_api_names(&behavior))?;
        draft.remove(at);
        draft.remove_if_empty("metadata.annotations");
    }
    Ok(())
}

/// The annotation has Go's field names, such as `ScaleDown`, and nulls for what is unset.
fn with_api_names(value: &Value) -> Value {
    let field = |(key, value): (&String, &Value)| {
        let (first, rest) = key.split_at_checked(1).unwrap_or(("", key));
        (first.to_lowercase() + rest, with_api_names(value))
    };
    match value {
        Value::Object(fields) => fields.iter().filter(|(_, value)| !value.is_null()).map(field).collect(),
        Value::Array(items) => items.iter().map(with_api_names).collect(),
        scalar => scalar.clone(),
    }
}

fn reshape(draft: &mut Draft, at: &Path) -> Result<(), Finding> {
    if draft.get(at.at("target")).get("kind").is_some() {
        draft.relocate(at.at("target"), at.at("describedObject"))?;
    }
    for (old, new) in [
        ("metricName", "metric.name"),
        ("selector", "metric.selector"),
        ("metricSelector", "metric.selector"),
    ] {
        draft.relocate(at.at(old), at.at(new))?;
    }
    for (old, new, kind) in TARGETS {
        let value = draft.get(at.at(old));
        if value.is_null() {
            draft.remove(at.at(old));
        } else if !value.is_string() && !value.is_number() {
            let message = format!("{} must be a quantity, so the object is invalid", at.at(old));
            return Err(draft
                .finding(code::WRONG_TYPE, at.at(old), message)
                .help("write one such as 500m"));
        } else {
            draft.fill(at.at("target.type"), kind)?;
            draft.relocate(at.at(old), at.at("target").at(new))?;
        }
    }
    Ok(())
}

/// The server accepts a target in `extensions`, but the controller then never finds it; one with no group it refuses.
pub fn mend_references(cx: &mut Context) {
    if cx.plan.kube_version < Version::kubernetes(9) {
        return;
    }
    for scaler in cx.editable(&[kinds::AUTOSCALER, kinds::SCALED_OBJECT, kinds::VERTICAL_AUTOSCALER]) {
        let value = scaler.peek();
        let reference = Autoscaler::new(&value).target();
        let is_workload = matches!(
            reference.kind().text(),
            "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet"
        );
        let is_stale = match reference.api_version().text() {
            "" | "v1" => scaler.is(kinds::AUTOSCALER),
            stated => stated.starts_with("extensions/"),
        };
        if is_workload && is_stale {
            cx.fix("its target is served only as apps/v1", |edit| {
                edit.draft(&scaler).set(reference.api_version(), "apps/v1")
            });
        }
    }
}
