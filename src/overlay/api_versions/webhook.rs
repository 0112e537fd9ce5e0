//! Admission webhooks to v1, where they would otherwise fail closed, sooner and for more requests.

use std::collections::HashSet;

use serde_json::json;

use super::conversion::Conversion;
use crate::controllers::nginx;
use crate::engine::Draft;
use crate::k8s::apis;
use crate::k8s::view::{Webhook, WebhookConfiguration, WebhookRule};
use crate::model::{Fields, Finding, Version, code};

pub fn convert(conversion: &mut Conversion) -> Result<(), Finding> {
    let Conversion {
        draft, is_whole: true, ..
    } = conversion
    else {
        return Ok(());
    };
    let object = draft.object.clone();
    let mut names = HashSet::new();
    for webhook in WebhookConfiguration::of(&object).webhooks() {
        let name = webhook.name().text();
        if !names.insert(name) {
            let message = format!("two webhooks are called {name}, which v1 refuses");
            return Err(draft
                .finding(code::API_NEEDS_DECISION, webhook.name(), message)
                .help("rename one of them"));
        }
        // Upstream declares None for the webhook of the release that is being installed.
        let is_upgraded = conversion.upgraded_webhook == Some(name);
        if is_upgraded && matches!(webhook.side_effects().text(), "" | "Unknown") {
            draft.set(webhook.side_effects(), "None")?;
        }
        if !matches!(draft.get(webhook.side_effects()).text(), "None" | "NoneOnDryRun") {
            return Err(side_effects(draft, webhook));
        }
        if conversion.keeps_defaults {
            draft.fill(webhook.failure_policy(), "Ignore")?;
            draft.fill(webhook.match_policy(), "Exact")?;
            draft.fill(webhook.timeout_seconds(), 30)?;
        }
        if webhook.admission_review_versions().list().is_empty() {
            draft.set(webhook.admission_review_versions(), json!(["v1beta1"]))?;
        }
        if !is_upgraded && let Some(rule) = webhook.rules().find(|rule| is_dead(*rule, conversion.cluster)) {
            let message = format!("a rule of the webhook {name} names only removed API versions, so it never fires");
            let help = "name the versions that are served, once the webhook understands them";
            conversion.findings.push(
                draft
                    .finding(code::API_BEHAVIOUR, rule.api_versions(), message)
                    .help(help),
            );
        }
    }
    Ok(())
}

fn side_effects(draft: &Draft, webhook: Webhook) -> Finding {
    let name = webhook.name().text();
    let stated = webhook.side_effects().as_str().unwrap_or("absent, meaning Unknown");
    let message = format!("sideEffects of the webhook {name} is {stated}; v1 allows only None and NoneOnDryRun");
    let help = if name == nginx::facts().webhook.name {
        "write `sideEffects: None`, as ingress-nginx does now; \
         an upgrade with `--set ingress-nginx.version` does so too"
    } else {
        "write `sideEffects: None` if the webhook changes nothing outside the request, \
         or `NoneOnDryRun` if it holds back such changes on a dry run"
    };
    draft
        .finding(code::API_NEEDS_DECISION, webhook.side_effects(), message)
        .help(help)
}

/// Whether the cluster serves nothing that the rule names.
fn is_dead(rule: WebhookRule, cluster: Version) -> bool {
    let lists = [rule.api_groups(), rule.api_versions(), rule.resources()];
    let is_gone = |group: &str, version: &str| {
        rule.resources()
            .texts()
            .all(|resource| apis::is_gone(&format!("{group}/{version}"), resource, cluster))
    };
    lists.iter().all(|list| !list.list().is_empty())
        && rule
            .api_groups()
            .texts()
            .all(|group| rule.api_versions().texts().all(|version| is_gone(group, version)))
}
