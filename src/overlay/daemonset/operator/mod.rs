//! Writes the conversion into an IstioOperator as `k8s.overlays`, for istioctl to apply.

mod patches;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dependents::{BUDGET_HELP, BUDGET_PROBLEM, needs_a_scale};
use super::{Options, Wishes, placement};
use crate::k8s::istio::{self, Component, EGRESS_GATEWAYS, INGRESS_GATEWAYS, gateways, standard_gateway};
use crate::k8s::target::{Target, daemonset_flag};
use crate::k8s::{kinds, workload};
use crate::model::{Command, Context, Draft, Fields, Finding, Id, Object, Path, Severity, Version, code, listed};
use crate::overlay::Overlay;

#[derive(Default)]
pub struct Gateways {
    /// For each IstioOperator, the gateways to convert, by their paths.
    wanted: BTreeMap<Id, BTreeMap<Path, Wishes>>,
    /// For each workload of the input, those of them that it is rendered from.
    sources: BTreeMap<Id, Vec<(Id, Path)>>,
}

/// The chart values that cover every gateway of a direction.
fn values_path(section: &str) -> Path {
    Path::from("spec.values.gateways").at(standard_gateway(section))
}

/// The gateways of this operator that the target names, one by one or through the operator itself.
fn named<'a>(target: &Target, operator: &'a Object) -> Vec<Component<'a>> {
    let names_kind = target.kind.as_ref().is_some_and(|kind| kind.text == operator.kind());
    let names_operator = names_kind && target.matches_metadata(operator);
    let fits_a_workload = ["Deployment", "DaemonSet"].iter().any(|kind| target.matches_type("apps/v1", kind));
    let has_selector = target.label_selector.is_some() || target.annotation_selector.is_some();
    let goes_by_name = (names_kind || fits_a_workload) && target.name.is_some() && !has_selector;

    let mut named = gateways(operator.value());
    named.retain(|gateway| {
        (names_operator && gateway.section == INGRESS_GATEWAYS)
            || (goes_by_name && target.matches_name(gateway.namespace, gateway.name()))
    });
    named
}

impl Gateways {
    /// Notes the gateways that the target names. If there are any, returns those of `workloads` that render them.
    pub fn select(&mut self, cx: &Context, target: &Target, entry: &Options, workloads: &[Object]) -> Option<Vec<Id>> {
        let mut rendered: Option<Vec<Id>> = None;
        for operator in cx.stream.of_kinds(&[kinds::ISTIO_OPERATOR]) {
            for gateway in named(target, &operator) {
                let rendered = rendered.get_or_insert_default();
                if operator.skips(Options::NAME) {
                    continue;
                }
                let renders_it = |workload: &&Object| {
                    workload.identities().iter().any(|(_, own)| *own == gateway.name())
                        && gateway.may_render(workload)
                        && cx.may_edit(workload)
                        && cx.stream.are_related(&operator, workload)
                };
                for workload in workloads.iter().filter(renders_it) {
                    rendered.push(workload.id);
                    self.sources.entry(workload.id).or_default().push((operator.id, gateway.path.clone()));
                }
                self.wanted.entry(operator.id).or_default().entry(gateway.path).or_default().add(entry);
            }
        }
        rendered
    }

    /// A gateway and its rendered workload change together, or a later run would force what this one refused.
    pub fn withdraw(&mut self, workload: Id) {
        for (operator, gateway) in self.sources.remove(&workload).unwrap_or_default() {
            self.wanted.entry(operator).or_default().remove(&gateway);
        }
    }

    pub fn convert(self, cx: &mut Context) {
        let kube_version = cx.plan.kube_version;
        for operator in cx.stream.of_kinds(&[kinds::ISTIO_OPERATOR]) {
            if let Some(wanted) = self.wanted.get(&operator.id) {
                cx.fix("has istioctl render the gateway as a DaemonSet", |edit| {
                    let findings = rewrite(edit.draft(&operator), wanted, kube_version)?;
                    findings.into_iter().for_each(|finding| edit.report(finding));
                    Ok(())
                });
            }
            let Some(operator) = cx.stream.get(operator.id) else { continue };
            for gateway in gateways(operator.value()).into_iter().filter(|gateway| !gateway.is_daemon_set()) {
                still_a_deployment(&operator, &gateway).into_iter().for_each(|finding| cx.report(finding));
            }
        }
    }
}

/// The warning for a gateway whose Service needs a pod on every node.
fn still_a_deployment(operator: &Object, gateway: &Component) -> Option<Finding> {
    // The component's own settings win over the chart's values.
    let place = |key: &'static str| {
        let own = gateway.path.at("k8s.service").at(key);
        if own.get(operator.value()).is_null() { values_path(gateway.section).at(key) } else { own }
    };
    let keys = ["type", "externalTrafficPolicy", "externalIPs"];
    let service: Value = keys.into_iter().map(|key| (key, place(key).get(operator.value()).clone())).collect();
    workload::needs_a_pod_on_every_node(&service).then(|| {
        let name = gateway.name();
        let message = format!("istioctl renders {name} as a Deployment, so nodes without a pod drop its Local traffic");
        let mut help = format!("run with {} to write the conversion into the IstioOperator", daemonset_flag(name));
        if gateway.section == INGRESS_GATEWAYS {
            help += "; `--set daemonset.target.kind=IstioOperator` takes all its ingress gateways";
        }
        operator.finding(code::DAEMONSET_NOT_CONVERTED, place("externalTrafficPolicy"), message).help(help)
    })
}

fn rewrite(draft: &mut Draft, wanted: &BTreeMap<Path, Wishes>, kube_version: Version) -> Result<Vec<Finding>, Finding> {
    let operator = draft.object.clone();
    for gateway in gateways(operator.value()).iter().filter(|one| one.spec.is_null() && wanted.contains_key(&one.path))
    {
        draft
            .list(Path::from("spec.components").at(gateway.section))?
            .push(json!({"name": gateway.name(), "enabled": true}));
    }
    let (before, mut findings) = (draft.value.clone(), Vec::new());
    let all = gateways(&before);
    for (gateway, wishes) in all.iter().filter_map(|gateway| Some((gateway, wanted.get(&gateway.path)?))) {
        findings.extend(patches::write(draft, gateway, wishes, kube_version)?);
        placement::add(draft, &gateway.path.at("k8s"), wishes)?;
        findings.extend(budget(draft, gateway));
        findings.extend((!gateway.is_daemon_set()).then(|| leftover(draft, gateway)));
    }
    for section in [INGRESS_GATEWAYS, EGRESS_GATEWAYS] {
        if all.iter().any(|gateway| gateway.section == section && wanted.contains_key(&gateway.path)) {
            findings.extend(stop_autoscaling(draft, section)?);
        }
    }
    Ok(findings)
}

fn budget(draft: &Draft, gateway: &Component) -> Option<Finding> {
    let at = gateway.path.at("k8s.podDisruptionBudget");
    let field = needs_a_scale(draft.get(&at))?;
    let message = format!("the budget's {field} {BUDGET_PROBLEM}");
    Some(draft.finding(code::DAEMONSET_BUDGET, at.at(field), message).help(BUDGET_HELP))
}

fn leftover(draft: &Draft, gateway: &Component) -> Finding {
    let (name, namespace) = (gateway.name(), gateway.namespace);
    let message = format!("the Deployment {name} and its autoscaler may stay in the cluster beside the DaemonSet");
    let command = Command::new("kubectl delete deployment,hpa")
        .operand(name)
        .option("-n", namespace)
        .switch("--ignore-not-found");
    let finding = draft.finding(code::DAEMONSET_LEFTOVER, gateway.path.at("name"), message);
    finding.help(format!("once the new pods are ready, run {command}"))
}

/// An overlay cannot remove the autoscaler, and the value that does covers every gateway of the direction.
fn stop_autoscaling(draft: &mut Draft, section: &'static str) -> Result<Option<Finding>, Finding> {
    let switch = values_path(section).at("autoscaleEnabled");
    let now = draft.value.clone();
    let all: Vec<Component> = gateways(&now).into_iter().filter(|gateway| gateway.section == section).collect();
    let others = listed(all.iter().filter(|gateway| !gateway.is_daemon_set()).map(Component::name));
    let mut overlays = all.iter().flat_map(|gateway| gateway.spec["k8s"]["overlays"].items());
    let obstacle = match draft.get(&switch) {
        Value::Bool(false) => return Ok(None),
        Value::Null if !istio::profile_autoscales(&now) => return Ok(None),
        _ if !others.is_empty() => format!("switching it off would also stop that of {others}"),
        _ if istio::has_unlisted_gateway(&now, section).is_none() => format!(
            "switching it off would also stop that of {}, which the profile may add: a list replaces it only if `tag` is 1.24 or later",
            standard_gateway(section)
        ),
        _ if overlays.any(|overlay| overlay["kind"] == "HorizontalPodAutoscaler") => {
            "an overlay patches it and would fail without it".to_owned()
        }
        _ => return draft.set(switch, false).map(|()| None),
    };
    let message = format!("istioctl still renders an autoscaler for the DaemonSet, which can only fail; {obstacle}");
    let finding = draft.finding(code::DAEMONSET_AUTOSCALER, Path::from("spec.components").at(section), message);
    let help = format!("it does not affect the pods; once nothing needs it, set {switch}: false");
    Ok(Some(finding.help(help).with_severity(Severity::Warning)))
}
