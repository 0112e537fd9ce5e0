//! Argo Rollouts' SetWeight, on the chosen routes of one VirtualService.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::entry::Options;
use super::rollout::{ALL_TRAFFIC, Routing};
use super::routes::{service_of, subset_of};
use crate::engine::Draft;
use crate::model::{Fields, Finding, Path, Severity, code};
use crate::wording::listed;

/// Which part of the traffic a destination gets.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Canary,
    Stable,
    Additional(i64),
    /// In `additionalSubsetNames`: its weight stays, and comes out of the stable side's.
    Reserved,
    Hostless,
    Unknown,
}

/// Returns the warnings.
pub fn set(
    draft: &mut Draft,
    routes: &BTreeSet<Path>,
    canary: i64,
    routing: &Routing,
    entry: &Options,
) -> Result<Vec<Finding>, Finding> {
    let mut warnings = Vec::new();
    let mut has_changed = false;
    for route in routes {
        let at = route.at("route");
        let weighted = weigh(draft, &at, canary, routing, entry, &mut warnings)?;
        let total: i64 = weighted.iter().map(weight_of).sum();
        if total != ALL_TRAFFIC && !weighted.is_empty() {
            let message = format!("the weights of {at} add up to {total}, so the canary does not get {canary}%");
            let finding = draft
                .finding(code::CANARY_SPLIT, &at, message)
                .with_severity(Severity::Warning);
            warnings
                .push(finding.help("give each side one destination, and keep the other weights within 100 together"));
        }
        if weighted != draft.get(&at).items() {
            draft.set(at, weighted)?;
            has_changed = true;
        }
    }
    if has_changed && draft.get("spec.http").is_array() {
        let rank = |route: &Value| routing.managed_routes.iter().position(|name| route["name"] == *name);
        draft
            .list("spec.http")?
            .sort_by_key(|route| rank(route).unwrap_or(usize::MAX));
    }
    Ok(warnings)
}

/// One route's destinations with their new weights.
fn weigh(
    draft: &Draft,
    at: &Path,
    canary: i64,
    routing: &Routing,
    entry: &Options,
    warnings: &mut Vec<Finding>,
) -> Result<Vec<Value>, Finding> {
    let destinations = draft.get(at);
    let reserved = destinations
        .items()
        .iter()
        .filter(|destination| share_of(destination, routing, entry) == Share::Reserved);
    let taken = reserved
        .map(weight_of)
        .chain(entry.additional_destinations.iter().map(|additional| additional.weight));
    let stable = (ALL_TRAFFIC - canary - taken.sum::<i64>()).max(0);

    let mut weighted = Vec::new();
    for (at, destination) in destinations.items_at(at) {
        if !destination["weight"].is_null() && destination["weight"] != weight_of(destination) {
            let message = format!("{at}.weight is not a number that Istio accepts, so no traffic is moved");
            return Err(draft
                .finding(code::CANARY_INVALID, at.at("weight"), message)
                .help("give it one from 0 to 100"));
        }
        let weight = match share_of(destination, routing, entry) {
            Share::Canary => canary,
            Share::Stable => stable,
            Share::Additional(weight) => weight,
            Share::Unknown if weight_of(destination) != 0 => {
                let name = label(destination);
                let weight = weight_of(destination);
                let message = format!(
                    "deleted the destination {name}, of weight {weight}, as {} does not know it",
                    routing.rollout
                );
                let help = "to keep it, list it in the option `additionalDestinations` or the Rollout's `additionalSubsetNames`";
                warnings.push(draft.finding(code::CANARY_DELETED, at, message).help(help));
                continue;
            }
            Share::Reserved | Share::Hostless | Share::Unknown => weight_of(destination),
        };
        let mut destination = destination.clone();
        if weight != weight_of(&destination)
            && let Some(fields) = destination.as_object_mut()
        {
            fields.insert("weight".to_owned(), weight.into());
        }
        weighted.push(destination);
    }

    let is_routed = |service: &str| {
        destinations
            .items()
            .iter()
            .any(|destination| service_of(destination) == service)
    };
    let new = entry
        .additional_destinations
        .iter()
        .filter(|new| new.weight != 0 && !is_routed(&new.service_name));
    weighted.extend(new.map(|new| json!({"destination": {"host": new.service_name}, "weight": new.weight})));
    Ok(weighted)
}

/// The first that fits.
fn share_of(destination: &Value, routing: &Routing, entry: &Options) -> Share {
    let service = service_of(destination);
    let subset = subset_of(destination);
    let is_reserved = routing.additional_subsets.contains(&subset);
    if service.is_empty() {
        if is_reserved { Share::Reserved } else { Share::Hostless }
    } else if service == routing.services.canary || routing.subsets.is_some_and(|subsets| subset == subsets.canary) {
        Share::Canary
    } else if service == routing.services.stable || routing.subsets.is_some_and(|subsets| subset == subsets.stable) {
        Share::Stable
    } else if let Some(additional) = entry.additional(service) {
        Share::Additional(additional.weight)
    } else if is_reserved {
        Share::Reserved
    } else {
        Share::Unknown
    }
}

pub fn present_split(draft: &Draft, route: &Path) -> Finding {
    let share = |destination: &Value| {
        let weight = if destination["weight"].is_null() {
            "0".to_owned()
        } else {
            destination["weight"].printed()
        };
        format!("{weight} to {}", label(destination))
    };
    let name = draft.get(route)["name"]
        .as_str()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    let shares = listed(draft.get(route)["route"].items().iter().map(share));
    draft.finding(
        code::CANARY_SPLIT,
        route.at("route"),
        format!("{route}{name} gives weight {shares}"),
    )
}

/// An absent weight is 0. Istio's are 32 bits wide, so no sum of them overflows.
fn weight_of(destination: &Value) -> i64 {
    destination["weight"].as_i64().unwrap_or(0).clamp(0, i32::MAX.into())
}

fn label(destination: &Value) -> String {
    match (destination["destination"]["host"].text(), subset_of(destination)) {
        (host, "") => host.to_owned(),
        (host, subset) => format!("{host} (subset {subset})"),
    }
}
