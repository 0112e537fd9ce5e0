//! Moves built-in objects to the newest version that the target cluster serves, writing out the old defaults that
//! differ. What has no equivalent is an error; nothing removed passes in silence.

mod autoscaler;
mod choices;
mod conversion;
mod definition;
mod keywords;
mod node;
mod schema;
mod small_kinds;
mod webhook;
mod workload;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::controllers::nginx;
use crate::engine::{Context, Task};
use crate::k8s::apis::{self, ApiFate, TooNew};
use crate::k8s::kinds;
use crate::model::{Finding, Kind, Object, Purpose, Severity, Version, code};
use conversion::Conversion;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// Take the new version's defaults, and do not write out the old ones.
    #[serde(default)]
    new_defaults: bool,
}

impl Overlay for Options {
    const NAME: &'static str = "api-versions";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/api-versions.md");
    const IS_AUTOMATIC: bool = true;
    const IS_MIGRATION: bool = true;
    const READS: &'static [Kind] = &[kinds::AUTOSCALER, kinds::SCALED_OBJECT, kinds::VERTICAL_AUTOSCALER];

    fn run(entries: &[Self], cx: &mut Context) {
        let keeps_defaults = !entries.iter().any(|entry| entry.new_defaults);
        let leaves_ingresses = cx.plan.tasks.contains_key(&Task::MigrateIngresses);
        let is_wanted = |object: &Object| {
            apis::is_prerelease(object.api_version()) && !(leaves_ingresses && object.is(kinds::INGRESS))
        };
        for object in cx.migratable(is_wanted) {
            migrate(cx, &object, keeps_defaults);
        }
        autoscaler::mend_references(cx);
        report_too_new(cx);
    }
}

fn report_too_new(cx: &mut Context) {
    let cluster = cx.plan.kube_version;
    for TooNew {
        api_version,
        kind,
        since,
        instead,
    } in apis::too_new(cluster)
    {
        let message = format!(
            "Kubernetes serves {kind} as {api_version} only from {} on, so {} refuses it",
            since.line(),
            cluster.line()
        );
        let older = instead
            .map(|older| format!(", or write it as {older}"))
            .unwrap_or_default();
        let help = format!("give the cluster's true version with --kube-version, upgrade the cluster first{older}");
        let is_it = |object: &Object| object.api_version() == api_version && object.purpose == Purpose::Manifest;
        for object in cx.stream.of_kinds_called([kind]).into_iter().filter(is_it) {
            cx.report(object.finding(code::API_TOO_NEW, "apiVersion", &message).help(&help));
        }
    }
}

fn migrate(cx: &mut Context, object: &Object, keeps_defaults: bool) {
    let api_version = object.api_version();
    let kind = object.kind();
    let finding = |code, message: String| object.finding(code, "apiVersion", message);
    match apis::fate(api_version, kind, cx.plan.kube_version) {
        ApiFate::Stays => {}
        ApiFate::Moves { gone, .. } if object.is(kinds::INGRESS) => {
            let message = format!("{api_version} is not served from Kubernetes {} on", gone.line());
            let finding = finding(code::API_REMOVED, message).with_severity(Severity::Note);
            cx.report(finding.help("run the ingress-v1 overlay"));
        }
        ApiFate::Moves { to, gone } => convert(cx, object, to, gone, keeps_defaults),
        ApiFate::Removed { gone, way_out } => {
            let message = format!(
                "Kubernetes {} removed {kind} from {api_version}, and lbfix cannot convert it",
                gone.line()
            );
            cx.report(finding(code::API_REMOVED, message).help(way_out));
        }
        ApiFate::Unknown => {
            let message =
                format!("lbfix has no record of {kind} in {api_version}; clusters rarely serve such versions");
            cx.report(finding(code::API_UNKNOWN, message).help("look it up with `kubectl api-resources`"));
        }
    }
}

fn convert(cx: &mut Context, object: &Object, to: &'static str, gone: Version, keeps_defaults: bool) {
    let from = object.api_version();
    let cluster = cx.plan.kube_version;
    let upgrades_nginx = cx
        .plan
        .tasks
        .get(&Task::UpgradeNginx)
        .is_some_and(|name| cx.plan.configured.contains(name));
    let upgraded_webhook = upgrades_nginx.then(|| nginx::facts().webhook.name.as_str());
    cx.fix(
        &format!("{from} is not served from Kubernetes {} on", gone.line()),
        |edit| {
            let is_whole = object.purpose != Purpose::Fragment;
            let draft = edit.draft(object);
            draft.set("apiVersion", to)?;
            let mut conversion = Conversion {
                draft,
                from,
                to,
                cluster,
                is_whole,
                keeps_defaults,
                upgraded_webhook,
                findings: Vec::new(),
            };
            if let Err(refusal) = convert_fields(&mut conversion) {
                return Err(if cluster < gone {
                    postponed(refusal, from, gone)
                } else {
                    refusal
                });
            }
            conversion.findings.into_iter().for_each(|finding| edit.report(finding));
            Ok(())
        },
    );
}

/// The target still serves the old version, so the object works as it is.
fn postponed(mut refusal: Finding, from: &str, gone: Version) -> Finding {
    if refusal.code != code::API_NEEDS_DECISION {
        return refusal;
    }
    refusal.message = format!(
        "it stays on {from}, which Kubernetes {} removes: {}",
        gone.line(),
        refusal.message
    );
    refusal.with_severity(Severity::Warning)
}

fn convert_fields(conversion: &mut Conversion) -> Result<(), Finding> {
    match conversion.draft.object.kind() {
        "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" => workload::convert(conversion),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhook::convert(conversion),
        "CustomResourceDefinition" => definition::convert(conversion),
        "HorizontalPodAutoscaler" => autoscaler::convert(conversion),
        "RoleBinding" | "ClusterRoleBinding" => small_kinds::binding(conversion),
        "PodDisruptionBudget" => small_kinds::budget(conversion),
        "CronJob" => small_kinds::cron_job(conversion),
        "EndpointSlice" => small_kinds::endpoint_slice(conversion),
        "PriorityLevelConfiguration" => small_kinds::priority_level(conversion),
        _ => Ok(()),
    }
}
