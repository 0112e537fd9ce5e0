//! CustomResourceDefinitions to v1, where each version has its own schema and unknown fields are pruned.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conversion::Conversion;
use super::node::Changes;
use super::{keywords, schema};
use crate::engine::Draft;
use crate::k8s::validity;
use crate::model::{Fields, Finding, Path, Problem, Severity, code};

const APPROVAL: &str = "api-approved.kubernetes.io";
/// Fields of the spec, and what each is called inside a version.
const PER_VERSION: [(&str, &str); 3] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
];

pub fn convert(
    Conversion {
        draft,
        is_whole,
        findings,
        ..
    }: &mut Conversion,
) -> Result<(), Finding> {
    move_conversion_webhook(draft, *is_whole)?;
    if !*is_whole {
        if let Some((field, _)) = PER_VERSION
            .into_iter()
            .find(|(field, _)| !draft.value["spec"][field].is_null())
        {
            let message =
                format!("spec.{field} belongs to each of the base's versions in v1, which this patch does not show");
            let finding = draft.finding(code::KUSTOMIZE_PATCH_OUTDATED, Path::from("spec").at(field), message);
            findings.push(finding.help("rewrite it as a JSON patch on /spec/versions/0"));
        }
        return Ok(());
    }

    validity::check_spec(&draft.object)?;
    let keeps_unknown = *draft.get("spec.preserveUnknownFields") != false;
    if keeps_unknown {
        draft.remove("spec.preserveUnknownFields");
    }
    // controller-gen wrote the default as an empty string.
    if draft.get("spec.scope").text().is_empty() {
        draft.set("spec.scope", "Namespaced")?;
    }
    draft.place_before("spec.scope", "names");
    let mut changes = Changes::default();
    let mut dropped_keys = Vec::new();
    for version in distribute(draft)? {
        let columns = version.at("additionalPrinterColumns");
        for column in (0..draft.get(&columns).items().len()).map(|index| columns.index(index)) {
            draft.relocate(column.at("JSONPath"), column.at("jsonPath"))?;
        }
        let at = version.at("schema.openAPIV3Schema");
        let mut root = at.find_mut(&mut draft.value).map(Value::take).unwrap_or_default();
        if !root.is_null() {
            keywords::tidy(&mut root, &mut at.clone(), &mut dropped_keys).map_err(|problem| {
                let message = format!("{} {}", draft.origin(&problem.field), problem.message);
                Problem { message, ..problem }.into_finding(code::WRONG_TYPE, &draft.object)
            })?;
        }
        schema::make_structural(&mut root, keeps_unknown, &mut changes).map_err(|problem| {
            let message = format!("its schema is not structural, as v1 requires: {}", problem.message);
            let help = "remove that check; a field that takes several types needs \
                        `x-kubernetes-preserve-unknown-fields: true` and no `type`";
            draft
                .finding(code::API_NEEDS_DECISION, at.join(&problem.field.0), message)
                .help(help)
        })?;
        draft.set(at, root)?;
    }
    findings.extend(describe(draft, &changes, dropped_keys));
    findings.extend(mark_unapproved(draft)?);
    Ok(())
}

fn describe(draft: &Draft, changes: &Changes, mut dropped_keys: Vec<Path>) -> Vec<Finding> {
    let finding = |at: Path, message: &str, help: &str| draft.finding(code::API_BEHAVIOUR, at, message).help(help);
    // Versions that share a schema share its unknown keys.
    let mut seen = HashSet::new();
    dropped_keys.retain(|at| seen.insert(draft.origin(at).to_string()));
    let dropped = |at: Path| {
        let message = format!(
            "{} is dropped: it is no schema keyword, so old servers ignored it",
            draft.origin(&at)
        );
        finding(
            at,
            &message,
            "if it was misspelt or wrongly indented, put it back in its proper form",
        )
    };
    let mut findings: Vec<Finding> = dropped_keys.into_iter().map(dropped).collect();
    if changes.has_new_types {
        let message = "v1 needs a type on every schema node, so some gained the one that their contents imply";
        findings.push(finding("spec".into(), message, "check the added `type` lines").with_severity(Severity::Note));
    }
    findings
}

fn move_conversion_webhook(draft: &mut Draft, is_whole: bool) -> Result<(), Finding> {
    let review_versions = Path::from("spec.conversion.webhook.conversionReviewVersions");
    draft.relocate(
        "spec.conversion.webhookClientConfig",
        "spec.conversion.webhook.clientConfig",
    )?;
    draft.relocate("spec.conversion.conversionReviewVersions", &review_versions)?;
    let has_webhook = *draft.get("spec.conversion.strategy") == "Webhook";
    if is_whole && has_webhook && draft.get(&review_versions).items().is_empty() {
        draft.set(review_versions, json!(["v1beta1"]))?;
    }
    Ok(())
}

/// Gives each version what the spec had for all, and returns their paths.
fn distribute(draft: &mut Draft) -> Result<Vec<Path>, Finding> {
    let versions = Path::from("spec.versions");
    if draft.get(&versions).items().is_empty() {
        if draft.get("spec.version").text().is_empty() {
            return Err(draft
                .finding(code::API_NEEDS_DECISION, "spec", "it names no version")
                .help("add `spec.version`"));
        }
        draft.set(&versions, json!([{"name": null, "served": true, "storage": true}]))?;
        draft.copy("spec.version", versions.index(0).at("name"))?;
    }
    draft.remove("spec.version");
    let paths: Vec<Path> = draft.get(&versions).items_at(&versions).map(|(at, _)| at).collect();
    for (old, new) in PER_VERSION {
        let old = Path::from("spec").at(old);
        for version in &paths {
            if draft.get(version.at(new)).is_null() && !draft.get(&old).is_null() {
                draft.copy(&old, version.at(new))?;
            }
        }
        draft.remove(old);
    }
    Ok(paths)
}

/// The documented value for a group under k8s.io that no API review has approved.
fn mark_unapproved(draft: &mut Draft) -> Result<Option<Finding>, Finding> {
    let group = format!(".{}", draft.get("spec.group").text());
    let at = Path::from("metadata.annotations").key(APPROVAL);
    if !(group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")) || *draft.get(&at) != Value::Null {
        return Ok(None);
    }
    draft.set(at, "unapproved, converted from apiextensions.k8s.io/v1beta1")?;
    let message = format!("v1 refuses this group without the {APPROVAL} annotation, so it is marked unapproved");
    Ok(Some(
        draft
            .finding(code::API_BEHAVIOUR, "spec.group", message)
            .help("if the API was approved, put the review's URL there"),
    ))
}
