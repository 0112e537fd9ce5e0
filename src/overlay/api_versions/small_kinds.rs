//! Kinds whose new version differs in a field or two.

use serde_json::json;

use super::conversion::Conversion;
use crate::k8s::validity;
use crate::k8s::view::{Binding, BudgetSpec};
use crate::model::{Fields, Finding, Version, code};

const TIME_ZONE_SINCE: Version = Version::kubernetes(25);

/// Old servers dropped these stray fields; strict validation refuses them.
pub fn binding(Conversion { draft, .. }: &mut Conversion) -> Result<(), Finding> {
    let object = draft.object.clone();
    let binding = Binding::of(&object);
    draft.remove(binding.role_ref().namespace());
    for subject in binding.subjects() {
        draft.remove(subject.api_version());
        if object.api_version().ends_with("v1alpha1") && subject.kind().text() == "User" && subject.name().text() == "*"
        {
            let message = "the user `*` meant everyone in v1alpha1 and means nobody in v1";
            return Err(draft
                .finding(code::API_NEEDS_DECISION, subject, message)
                .help("bind the group system:authenticated"));
        }
    }
    Ok(())
}

/// An empty selector meant no pods and now means all. The server's own conversion tests for a label that no pod has.
pub fn budget(
    Conversion {
        draft,
        is_whole,
        findings,
        ..
    }: &mut Conversion,
) -> Result<(), Finding> {
    let object = draft.object.clone();
    let selector = BudgetSpec::of(&object).selector();
    let is_empty = selector.match_labels().keys().next().is_none() && selector.match_expressions().next().is_none();
    if *is_whole && selector.value().is_object() && is_empty {
        let nothing =
            json!([{"key": "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match", "operator": "Exists"}]);
        draft.set(selector, json!({"matchExpressions": nothing}))?;
        let message = "its empty selector matched no pods and would match all in policy/v1, \
                       so it now tests for a label that none has";
        findings.push(
            draft
                .finding(code::API_BEHAVIOUR, selector, message)
                .help("give it a real selector, or delete it"),
        );
    }
    Ok(())
}

pub fn cron_job(Conversion { draft, cluster, .. }: &mut Conversion) -> Result<(), Finding> {
    let schedule = draft.get("spec.schedule").text().to_owned();
    let zoned = schedule
        .strip_prefix("CRON_TZ=")
        .or(schedule.strip_prefix("TZ="))
        .and_then(|rest| rest.split_once(' '));
    let Some((zone, times)) = zoned.filter(|_| *cluster >= TIME_ZONE_SINCE) else {
        return Ok(());
    };
    if draft.get("spec.timeZone").as_str().is_some_and(|stated| stated != zone) {
        let message = "its schedule and its timeZone name different zones";
        return Err(draft
            .finding(code::API_NEEDS_DECISION, "spec.schedule", message)
            .help("remove the zone from the schedule"));
    }
    draft.set("spec.schedule", times.trim_start())?;
    draft.set("spec.timeZone", zone)?;
    draft.place_after("spec.timeZone", "schedule");
    Ok(())
}

pub fn endpoint_slice(Conversion { draft, .. }: &mut Conversion) -> Result<(), Finding> {
    for (at, endpoint) in draft.value["endpoints"].items_at("endpoints") {
        if endpoint.get("topology").is_some() {
            let finding = draft.finding(
                code::API_NEEDS_DECISION,
                at.at("topology"),
                "discovery.k8s.io/v1 has no topology",
            );
            return Err(finding.help("put the host name in `nodeName` and the zone in `zone`, and remove it"));
        }
    }
    Ok(())
}

/// Before v1, zero shares meant the default.
pub fn priority_level(Conversion { draft, to, .. }: &mut Conversion) -> Result<(), Finding> {
    validity::check_spec(&draft.object)?;
    if !to.ends_with("v1beta2") {
        draft.relocate(
            "spec.limited.assuredConcurrencyShares",
            "spec.limited.nominalConcurrencyShares",
        )?;
    }
    if *draft.get("spec.limited.nominalConcurrencyShares") == 0 {
        draft.set("spec.limited.nominalConcurrencyShares", 30)?;
    }
    Ok(())
}
