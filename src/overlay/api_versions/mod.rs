//! Moves built-in objects to the newest version that the target cluster serves, writing out the old defaults that
//! differ. What has no equivalent is an error; nothing removed passes in silence.

mod autoscaler;
mod choices;
mod definition;
mod keywords;
mod schema;
mod small_kinds;
mod webhook;
mod workload;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::k8s::apis::{self, Fate};
use crate::k8s::{kinds, nginx};
use crate::model::{Context, Draft, Finding, Kind, Object, Severity, Standing, Task, Version, code};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

/// One object on its way to a new version.
struct Conversion<'a> {
    draft: &'a mut Draft,
    from: &'a str,
    to: &'static str,
    cluster: Version,
    /// False for a kustomize patch, which must gain no defaults.
    is_whole: bool,
    /// A webhook that a later overlay of this run brings up to date.
    upgraded_webhook: Option<&'static str>,
    findings: Vec<Finding>,
}

impl Overlay for Options {
    const NAME: &'static str = "api-versions";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/api-versions.md");
    const IS_AUTOMATIC: bool = true;
    const IS_MIGRATION: bool = true;
    const READS: &'static [Kind] = &[kinds::AUTOSCALER, kinds::SCALED_OBJECT, kinds::VERTICAL_AUTOSCALER];

    fn run(_: &[Self], cx: &mut Context) {
        let cluster = cx.plan.kube_version;
        let leaves_ingresses = cx.plan.tasks.contains_key(&Task::MigrateIngresses);
        for object in
            cx.migratable(|o| apis::is_prerelease(o.api_version()) && !(leaves_ingresses && o.is(kinds::INGRESS)))
        {
            let (api_version, kind) = (object.api_version(), object.kind());
            let finding = |code, message: String| object.finding(code, "apiVersion", message);
            match apis::fate(api_version, kind, cluster) {
                Fate::Stays => {}
                Fate::Moves { gone, .. } if object.is(kinds::INGRESS) => {
                    let message = format!("{api_version} is not served from Kubernetes {} on", gone.line());
                    cx.report(
                        finding(code::API_REMOVED, message)
                            .help("run the ingress-v1 overlay")
                            .with_severity(Severity::Note),
                    );
                }
                Fate::Moves { to, gone } => convert(cx, &object, to, gone),
                Fate::Removed { gone, way_out } => {
                    let message = format!(
                        "Kubernetes {} removed {kind} from {api_version}, and lbfix cannot convert it",
                        gone.line()
                    );
                    cx.report(finding(code::API_REMOVED, message).help(way_out));
                }
                Fate::Unknown => {
                    let message =
                        format!("lbfix has no record of {kind} in {api_version}; clusters rarely serve such versions");
                    cx.report(finding(code::API_UNKNOWN, message).help("look it up with `kubectl api-resources`"));
                }
            }
        }
        autoscaler::mend_references(cx);
    }
}

fn convert(cx: &mut Context, object: &Object, to: &'static str, gone: Version) {
    let (from, cluster) = (object.api_version(), cx.plan.kube_version);
    let upgrades_nginx = cx.plan.tasks.get(&Task::UpgradeNginx).is_some_and(|name| cx.plan.configured.contains(name));
    let upgraded_webhook = upgrades_nginx.then(|| nginx::facts().webhook.name.as_str());
    cx.fix(&format!("{from} is not served from Kubernetes {} on", gone.line()), |edit| {
        let (draft, is_whole) = (edit.draft(object), object.standing != Standing::Fragment);
        draft.set("apiVersion", to)?;
        let mut conversion = Conversion { draft, from, to, cluster, is_whole, upgraded_webhook, findings: Vec::new() };
        conversion.run().map_err(|refusal| if cluster < gone { postponed(refusal, from, gone) } else { refusal })?;
        conversion.findings.into_iter().for_each(|finding| edit.report(finding));
        Ok(())
    });
}

/// The target still serves the old version, so the object works as it is.
fn postponed(mut refusal: Finding, from: &str, gone: Version) -> Finding {
    if refusal.code != code::API_NEEDS_DECISION {
        return refusal;
    }
    refusal.message = format!("it stays on {from}, which Kubernetes {} removes: {}", gone.line(), refusal.message);
    refusal.with_severity(Severity::Warning)
}

impl Conversion<'_> {
    fn run(&mut self) -> Result<(), Finding> {
        match self.draft.object.kind() {
            "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" => workload::convert(self),
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhook::convert(self),
            "CustomResourceDefinition" => definition::convert(self),
            "HorizontalPodAutoscaler" => autoscaler::convert(self),
            "RoleBinding" | "ClusterRoleBinding" => small_kinds::binding(self),
            "PodDisruptionBudget" => small_kinds::budget(self),
            "CronJob" => small_kinds::cron_job(self),
            "EndpointSlice" => small_kinds::endpoint_slice(self),
            "PriorityLevelConfiguration" => small_kinds::priority_level(self),
            _ => Ok(()),
        }
    }
}
