//! A valid `updateStrategy`. On a DaemonSet exactly one of `maxSurge` and `maxUnavailable` must be above zero.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::k8s::view::{Field, Strategy};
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
pub enum StrategyType {
    RollingUpdate,
    OnDelete,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StrategyOption {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<StrategyType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_update: Option<Rolling>,
}

/// The number in an amount, whether pods or percent, if the API server accepts it.
fn size(amount: &Value) -> Option<u64> {
    if let Some(pods) = amount.as_u64() {
        return i32::try_from(pods).is_ok().then_some(pods);
    }
    let percent = amount
        .as_str()?
        .strip_suffix('%')
        .filter(|digits| !digits.starts_with('+'))?;
    percent.parse().ok().filter(|&percent| percent <= 100)
}

pub fn surges(strategy: Strategy) -> bool {
    strategy.strategy_type().text() != "OnDelete" && size(strategy.max_surge().value()).is_some_and(|surge| surge > 0)
}

pub fn is_valid(strategy: Strategy) -> bool {
    match strategy.strategy_type().as_str() {
        Some("OnDelete") => return true,
        Some("RollingUpdate") | None => {}
        Some(_) => return false,
    }
    let size_or = |amount: Field, default| {
        if amount.is_null() {
            Some(default)
        } else {
            size(amount.value())
        }
    };
    match (size_or(strategy.max_surge(), 0), size_or(strategy.max_unavailable(), 1)) {
        (Some(surge), Some(unavailable)) => (surge > 0) != (unavailable > 0),
        _ => false,
    }
}

/// The strategy that options ask for. `at` is where they stand in the entry.
pub fn chosen(given: &StrategyOption, at: &Path) -> Result<Value, Finding> {
    let mut strategy = serde_json::to_value(given).unwrap_or_default();
    let view = Strategy::new(&strategy);
    if let Some((key, amount)) = view
        .rolling_update()
        .value()
        .fields()
        .find(|(_, amount)| size(amount).is_none())
    {
        let finding = options::bad(at.key(key), format!("cannot be {amount}"));
        return Err(finding.help("give a whole number without quotes, or a percentage up to 100%"));
    }
    if surges(view) && view.max_unavailable().is_null() {
        view.max_unavailable().path().put(&mut strategy, 0.into());
    }
    if !is_valid(Strategy::new(&strategy)) {
        let message = "exactly one of `maxSurge` and `maxUnavailable` must be above zero on a DaemonSet";
        return Err(options::unknown(at.at("maxUnavailable"), message).help("set only one of them"));
    }
    Ok(strategy)
}

/// A template may have quoted a number, and a Deployment may surge past 100%.
fn mended(amount: &Value) -> Value {
    let percent = amount
        .text()
        .strip_suffix('%')
        .and_then(|number| number.parse::<u64>().ok());
    match amount.text().parse::<u32>() {
        Ok(pods) => pods.into(),
        _ if percent.is_some_and(|percent| percent > 100) => "100%".into(),
        _ => amount.clone(),
    }
}

/// The nearest valid DaemonSet strategy, and what could not be carried over.
/// `is_deployments` says whose defaults fill the gaps, and `no_surge` why a surge cannot work here, if it cannot.
pub fn inherited(old: Strategy, is_deployments: bool, no_surge: Option<&str>) -> (Value, Option<Problem>) {
    let rolling = |amounts: Value| {
        if old.strategy_type().is_present() {
            json!({"type": "RollingUpdate", "rollingUpdate": amounts})
        } else {
            json!({"rollingUpdate": amounts})
        }
    };
    let one_at_a_time = |why: String| {
        let loss = Problem::new(format!("{why}; one node at a time now loses its pod in a rollout"));
        (rolling(json!({"maxUnavailable": 1})), Some(loss))
    };
    match old.strategy_type().as_str() {
        Some("Recreate") => {
            let loss =
                "a DaemonSet has no Recreate; the nearest, maxUnavailable: 100%, takes every node's pod away at once";
            return (rolling(json!({"maxUnavailable": "100%"})), Some(Problem::new(loss)));
        }
        Some("OnDelete") => return (old.value().clone(), None),
        None | Some("RollingUpdate")
            if old
                .rolling_update()
                .value()
                .fields()
                .all(|(_, amount)| amount.is_null()) =>
        {
            return (old.value().clone(), None);
        }
        None | Some("RollingUpdate") => {}
        Some(other) => return one_at_a_time(format!("{other:?} is no strategy of a DaemonSet")),
    }

    let amount = |stated: Field, daemon_set_default: u32| match stated.value() {
        Value::Null if is_deployments => "25%".into(),
        Value::Null => daemon_set_default.into(),
        stated => mended(stated),
    };
    let surge = amount(old.max_surge(), 0);
    let unavailable = amount(old.max_unavailable(), 1);
    match (size(&surge), size(&unavailable), no_surge) {
        (Some(0), Some(1..), _) if old.max_surge().is_present() => {
            (rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable})), None)
        }
        (Some(0), Some(1..), _) => (rolling(json!({"maxUnavailable": unavailable})), None),
        (_, Some(1..), _) => {
            let loss = format!(
                "a DaemonSet cannot both surge and take pods away, so maxSurge goes and maxUnavailable: {} stays",
                unavailable.printed()
            );
            (
                rolling(json!({"maxUnavailable": unavailable})),
                Some(Problem::new(loss).with_severity(Severity::Note)),
            )
        }
        (Some(1..), Some(0), None) => (rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable})), None),
        (Some(1..), Some(0), Some(obstacle)) => one_at_a_time(format!("maxSurge cannot work, as {obstacle}")),
        _ => one_at_a_time(format!(
            "maxSurge: {surge} with maxUnavailable: {unavailable} is not valid"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_inherited_strategy_is_valid_and_stable() {
        let amounts = json!([null, 0, 1, 500, -1, "0%", "25%", "100%", "200%", "12.5%", "1", "x"]);
        for (surge, unavailable) in amounts
            .items()
            .iter()
            .flat_map(|a| amounts.items().iter().map(move |b| (a, b)))
        {
            for kind in [json!(null), json!("RollingUpdate"), json!("Recreate"), json!("other")] {
                for (is_deployments, no_surge) in [(true, None), (false, None), (true, Some("a host port"))] {
                    let old =
                        json!({"type": kind, "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
                    let (new, _) = inherited(Strategy::new(&old), is_deployments, no_surge);
                    let view = Strategy::new(&new);
                    assert!(
                        is_valid(view) && !(surges(view) && no_surge.is_some()),
                        "{old} became {new}"
                    );
                    assert_eq!(inherited(view, false, no_surge), (new.clone(), None));
                }
            }
        }
    }
}
