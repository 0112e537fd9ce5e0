//! A valid `updateStrategy`. On a DaemonSet exactly one of `maxSurge` and `maxUnavailable` must be above zero.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{Fields, Finding, Path, Problem, Severity};
use crate::overlay::options;

/// A number of pods, or a percentage such as "25%".
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number or a percentage")]
pub enum Amount {
    Pods(i64),
    Share(String),
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rolling {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<Amount>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Type {
    RollingUpdate,
    OnDelete,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Strategy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_update: Option<Rolling>,
}

/// The number in an amount, whether pods or percent, if the API server accepts it.
fn size(amount: &Value) -> Option<u64> {
    let percent =
        || amount.as_str()?.strip_suffix('%').filter(|n| !n.starts_with('+'))?.parse().ok().filter(|&n| n <= 100);
    amount.as_u64().filter(|&pods| i32::try_from(pods).is_ok()).or_else(percent)
}

pub fn surges(strategy: &Value) -> bool {
    strategy["type"] != "OnDelete" && size(&strategy["rollingUpdate"]["maxSurge"]).is_some_and(|surge| surge > 0)
}

pub fn is_valid(strategy: &Value) -> bool {
    let amount =
        |key: &str, default| Some(&strategy["rollingUpdate"][key]).filter(|a| !a.is_null()).map_or(Some(default), size);
    match (strategy["type"].as_str(), amount("maxSurge", 0), amount("maxUnavailable", 1)) {
        (Some("OnDelete"), ..) => true,
        (None | Some("RollingUpdate"), Some(surge), Some(unavailable)) => (surge > 0) != (unavailable > 0),
        _ => false,
    }
}

/// The strategy that options ask for. `at` is where they stand in the entry.
pub fn chosen(given: &Strategy, at: &Path) -> Result<Value, Finding> {
    let mut strategy = serde_json::to_value(given).unwrap_or_default();
    if let Some((key, amount)) = strategy["rollingUpdate"].fields().find(|(_, amount)| size(amount).is_none()) {
        let finding = options::bad(at.key(key), format!("cannot be {amount}"));
        return Err(finding.help("give a whole number without quotes, or a percentage up to 100%"));
    }
    if surges(&strategy) && strategy["rollingUpdate"]["maxUnavailable"].is_null() {
        strategy["rollingUpdate"]["maxUnavailable"] = 0.into();
    }
    if !is_valid(&strategy) {
        let message = "exactly one of `maxSurge` and `maxUnavailable` must be above zero on a DaemonSet";
        return Err(options::unknown(at.at("maxUnavailable"), message).help("set only one of them"));
    }
    Ok(strategy)
}

/// A template may have quoted a number, and a Deployment may surge past 100%.
fn mended(amount: &Value) -> Value {
    let percent = amount.text().strip_suffix('%').and_then(|number| number.parse::<u64>().ok());
    match amount.text().parse::<u32>() {
        Ok(pods) => pods.into(),
        _ if percent.is_some_and(|percent| percent > 100) => "100%".into(),
        _ => amount.clone(),
    }
}

/// The nearest valid DaemonSet strategy, and what could not be carried over.
/// `is_deployments` says whose defaults fill the gaps, and `no_surge` why a surge cannot work here, if it cannot.
pub fn inherited(old: &Value, is_deployments: bool, no_surge: Option<&str>) -> (Value, Option<Problem>) {
    let rolling = |amounts: Value| match old.get("type") {
        Some(_) => json!({"type": "RollingUpdate", "rollingUpdate": amounts}),
        None => json!({"rollingUpdate": amounts}),
    };
    let one_at_a_time = |why: String| {
        let loss = Problem::new(format!("{why}; one node at a time now loses its pod in a rollout"));
        (rolling(json!({"maxUnavailable": 1})), Some(loss))
    };
    match old["type"].as_str() {
        Some("Recreate") => {
            let loss =
                "a DaemonSet has no Recreate; the nearest, maxUnavailable: 100%, takes every node's pod away at once";
            return (rolling(json!({"maxUnavailable": "100%"})), Some(Problem::new(loss)));
        }
        Some("OnDelete") => return (old.clone(), None),
        None | Some("RollingUpdate") if old["rollingUpdate"].fields().all(|(_, amount)| amount.is_null()) => {
            return (old.clone(), None);
        }
        None | Some("RollingUpdate") => {}
        Some(other) => return one_at_a_time(format!("{other:?} is no strategy of a DaemonSet")),
    }

    let amount = |key: &str, sets_default: u32| match &old["rollingUpdate"][key] {
        Value::Null if is_deployments => "25%".into(),
        Value::Null => sets_default.into(),
        stated => mended(stated),
    };
    let (surge, unavailable) = (amount("maxSurge", 0), amount("maxUnavailable", 1));
    match (size(&surge), size(&unavailable), no_surge) {
        (Some(0), Some(1..), _) => {
            let stated_surge = old["rollingUpdate"].get("maxSurge").map(|_| ("maxSurge", surge));
            (rolling(stated_surge.into_iter().chain([("maxUnavailable", unavailable)]).collect()), None)
        }
        (_, Some(1..), _) => {
            let loss = format!(
                "a DaemonSet cannot both surge and take pods away, so maxSurge goes and maxUnavailable: {} stays",
                unavailable.printed()
            );
            (rolling(json!({"maxUnavailable": unavailable})), Some(Problem::new(loss).with_severity(Severity::Note)))
        }
        (Some(1..), Some(0), None) => (rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable})), None),
        (Some(1..), Some(0), Some(obstacle)) => one_at_a_time(format!("maxSurge cannot work, as {obstacle}")),
        _ => one_at_a_time(format!("maxSurge: {surge} with maxUnavailable: {unavailable} is not valid")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_inherited_strategy_is_valid_and_stable() {
        let amounts = json!([null, 0, 1, 500, -1, "0%", "25%", "100%", "200%", "12.5%", "1", "x"]);
        for (surge, unavailable) in amounts.items().iter().flat_map(|a| amounts.items().iter().map(move |b| (a, b))) {
            for kind in [json!(null), json!("RollingUpdate"), json!("Recreate"), json!("other")] {
                for (is_deployments, no_surge) in [(true, None), (false, None), (true, Some("a host port"))] {
                    let old =
                        json!({"type": kind, "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
                    let (new, _) = inherited(&old, is_deployments, no_surge);
                    assert!(is_valid(&new) && !(surges(&new) && no_surge.is_some()), "{old} became {new}");
                    assert_eq!(inherited(&new, false, no_surge), (new, None));
                }
            }
        }
    }
}
