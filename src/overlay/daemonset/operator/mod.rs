//! Writes the conversion into an IstioOperator as `k8s.overlays`, for istioctl to apply.

mod patches;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::overrides::Overrides;
use super::{budget, placement};
use crate::controllers::istio::{self, Component, GATEWAY_SECTIONS, INGRESS_GATEWAYS, gateways, standard_gateway};
use crate::engine::{Context, Draft};
use crate::k8s::kinds;
use crate::k8s::target::{Target, daemonset_flag};
use crate::k8s::view::{Field, IstioOperator, Service};
use crate::model::{Finding, Id, Object, Path, Severity, Version, code};
use crate::wording::{Command, listed};

#[derive(Default)]
pub struct OperatorGateways {
    /// For each IstioOperator, the gateways to convert, by their paths.
    wanted: BTreeMap<Id, BTreeMap<Path, Overrides>>,
    /// For each workload of the input, those of them that it is rendered from.
    sources: BTreeMap<Id, Vec<(Id, Path)>>,
}

/// The gateways of this operator that the target names, one by one or through the operator itself.
fn named<'a>(target: &Target, operator: &'a Object) -> Vec<Component<'a>> {
    let names_kind = target.kind.as_ref().is_some_and(|kind| kind.text == operator.kind());
    let names_operator = names_kind && target.matches_metadata(operator);
    let fits_a_workload = ["Deployment", "DaemonSet"]
        .iter()
        .any(|kind| target.matches_type("apps/v1", kind));
    let has_selector = target.label_selector.is_some() || target.annotation_selector.is_some();
    let goes_by_name = (names_kind || fits_a_workload) && target.name.is_some() && !has_selector;

    let mut named = gateways(operator.value());
    named.retain(|gateway| {
        (names_operator && gateway.section == INGRESS_GATEWAYS)
            || (goes_by_name && target.matches_name(gateway.namespace, gateway.name()))
    });
    named
}

impl OperatorGateways {
    /// Notes the gateways that the target names. If there are any, returns those of `workloads` that render them.
    pub fn select(
        &mut self,
        cx: &Context,
        target: &Target,
        overrides: &Overrides,
        workloads: &[Object],
    ) -> Option<Vec<Id>> {
        let mut rendered: Option<Vec<Id>> = None;
        for operator in cx.stream.of_kinds(&[kinds::ISTIO_OPERATOR]) {
            for gateway in named(target, &operator) {
                let rendered = rendered.get_or_insert_default();
                if operator.skips(cx.overlay) {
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
                    self.sources
                        .entry(workload.id)
                        .or_default()
                        .push((operator.id, gateway.spec.path()));
                }
                self.wanted
                    .entry(operator.id)
                    .or_default()
                    .entry(gateway.spec.path())
                    .or_default()
                    .add(overrides);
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
            let Some(operator) = cx.stream.get(operator.id) else {
                continue;
            };
            for gateway in gateways(operator.value())
                .into_iter()
                .filter(|gateway| !gateway.is_daemon_set())
            {
                still_a_deployment(&operator, &gateway)
                    .into_iter()
                    .for_each(|finding| cx.report(finding));
            }
        }
    }
}

/// The warning for a gateway whose Service needs a pod on every node.
fn still_a_deployment(operator: &Object, gateway: &Component) -> Option<Finding> {
    let own = gateway.spec.service();
    let values = istio::gateway_values(operator.value(), gateway.section).service();
    let policy = own_or(own.external_traffic_policy(), values.external_traffic_policy());
    let service = json!({"spec": {
        "type": own_or(own.service_type(), values.service_type()).value(),
        "externalIPs": own_or(own.external_ips(), values.external_ips()).value(),
        "externalTrafficPolicy": policy.value(),
    }});
    if !Service::new(&service).needs_a_pod_on_every_node() {
        return None;
    }
    let name = gateway.name();
    let message = format!("istioctl renders {name} as a Deployment, so nodes without a pod drop its Local traffic");
    let mut help = format!(
        "run with {} to write the conversion into the IstioOperator",
        daemonset_flag(name)
    );
    if gateway.section == INGRESS_GATEWAYS {
        help += "; `--set daemonset.target.kind=IstioOperator` takes all its ingress gateways";
    }
    Some(
        operator
            .finding(code::DAEMONSET_NOT_CONVERTED, policy, message)
            .help(help),
    )
}

/// A component's own setting wins over the chart's value.
fn own_or<'a>(own: Field<'a>, of_chart: Field<'a>) -> Field<'a> {
    if own.is_null() { of_chart } else { own }
}

fn rewrite(
    draft: &mut Draft,
    wanted: &BTreeMap<Path, Overrides>,
    kube_version: Version,
) -> Result<Vec<Finding>, Finding> {
    let operator = draft.object.clone();
    for gateway in gateways(operator.value()) {
        if gateway.spec.is_null() && wanted.contains_key(&gateway.spec.path()) {
            let list = IstioOperator::new(operator.value()).section(gateway.section);
            draft.list(list)?.push(json!({"name": gateway.name(), "enabled": true}));
        }
    }
    let before = draft.value.clone();
    let all = gateways(&before);
    let mut findings = Vec::new();
    for gateway in &all {
        let Some(overrides) = wanted.get(&gateway.spec.path()) else {
            continue;
        };
        findings.extend(patches::write(draft, gateway, overrides, kube_version)?);
        placement::add(draft, &gateway.spec.k8s().path(), overrides)?;
        if let Some(problem) = budget::check_gateway(gateway.spec.budget()) {
            findings.push(problem.into_finding(code::DAEMONSET_BUDGET, &operator));
        }
        if !gateway.is_daemon_set() {
            findings.push(leftover(draft, gateway));
        }
    }
    for section in GATEWAY_SECTIONS {
        if all
            .iter()
            .any(|gateway| gateway.section == section && wanted.contains_key(&gateway.spec.path()))
        {
            findings.extend(stop_autoscaling(draft, section)?);
        }
    }
    Ok(findings)
}

fn leftover(draft: &Draft, gateway: &Component) -> Finding {
    let name = gateway.name();
    let message = format!("the Deployment {name} and its autoscaler may stay in the cluster beside the DaemonSet");
    let command = Command::new("kubectl delete deployment,hpa")
        .operand(name)
        .option("-n", gateway.namespace)
        .switch("--ignore-not-found");
    let finding = draft.finding(code::DAEMONSET_LEFTOVER, gateway.spec.name(), message);
    finding.help(format!("once the new pods are ready, run {command}"))
}

/// An overlay cannot remove the autoscaler, and the value that does covers every gateway of the direction.
fn stop_autoscaling(draft: &mut Draft, section: &'static str) -> Result<Option<Finding>, Finding> {
    let now = draft.value.clone();
    let switch = istio::gateway_values(&now, section).autoscale_enabled();
    let all: Vec<Component> = gateways(&now)
        .into_iter()
        .filter(|gateway| gateway.section == section)
        .collect();
    let others = listed(
        all.iter()
            .filter(|gateway| !gateway.is_daemon_set())
            .map(Component::name),
    );
    let mut overlays = all.iter().flat_map(|gateway| gateway.spec.overlays());
    let obstacle = match switch.value() {
        Value::Bool(false) => return Ok(None),
        Value::Null if !istio::profile_autoscales(&now) => return Ok(None),
        _ if !others.is_empty() => format!("switching it off would also stop that of {others}"),
        _ if istio::has_unlisted_gateway(&now, section).is_none() => format!(
            "switching it off would also stop that of {}, which the profile may add: a list replaces it only if `tag` is 1.24 or later",
            standard_gateway(section)
        ),
        _ if overlays.any(|overlay| overlay.kind().text() == kinds::AUTOSCALER.name) => {
            "an Istio overlay patches it and would fail without it".to_owned()
        }
        _ => return draft.set(switch, false).map(|()| None),
    };
    let message = format!("istioctl still renders an autoscaler for the DaemonSet, which can only fail; {obstacle}");
    let finding = draft.finding(
        code::DAEMONSET_AUTOSCALER,
        IstioOperator::new(&now).section(section),
        message,
    );
    let help = format!(
        "it does not affect the pods; once nothing needs it, set {}: false",
        switch.path()
    );
    Ok(Some(finding.help(help).with_severity(Severity::Warning)))
}
