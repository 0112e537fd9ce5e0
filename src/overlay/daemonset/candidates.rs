//! What to convert: the workloads found unasked, and those that the entries name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::convert::{self, Candidate};
use super::dependents::Dependents;
use super::operator::OperatorGateways;
use super::overrides::Overrides;
use crate::engine::Context;
use crate::k8s::balancer::{Balancers, Targets};
use crate::k8s::target::Target;
use crate::k8s::view::Service;
use crate::k8s::workload::WorkloadSummary;
use crate::k8s::workload::pods::{Pods, SelectedPods};
use crate::k8s::{kinds, service};
use crate::model::{Finding, Id, Object, Severity, code};

#[derive(Default)]
pub struct Candidates {
    pub workloads: BTreeMap<Id, Candidate>,
    pub gateways: OperatorGateways,
}

impl Candidates {
    /// The DaemonSets whose conversion is unfinished, and the gateways that need a pod on every node.
    pub fn unasked(cx: &Context, dependents: &Dependents) -> Self {
        let mut candidates = Self::default();
        for set in cx.editable(&[kinds::DAEMON_SET]) {
            if convert::is_unfinished(&set, cx.plan.kube_version) || dependents.has_stale_autoscaler(&set) {
                candidates.candidate(&set);
            }
        }

        for (service, targets, selection) in local_services(cx) {
            for workload in &selection.workloads {
                // Where a DaemonSet serves already, a Deployment beside it only adds capacity.
                let is_open =
                    workload.is(kinds::DAEMON_SET) || (workload.is(kinds::DEPLOYMENT) && !selection.has_daemon_set);
                if is_open && cx.may_edit(workload) && WorkloadSummary::of(workload).gateway.is_some() {
                    let candidate = candidates.candidate(workload);
                    candidate.service = Some(service.clone());
                    candidate.nodes_take_traffic |= targets == Some(Targets::Nodes);
                }
            }
        }
        candidates
    }

    fn candidate(&mut self, workload: &Object) -> &mut Candidate {
        let new = || Candidate {
            workload: workload.clone(),
            overrides: Overrides::default(),
            service: None,
            nodes_take_traffic: false,
            is_targeted: false,
        };
        self.workloads.entry(workload.id).or_insert_with(new)
    }

    /// Applies an entry that has no target.
    pub fn add_defaults(&mut self, cx: &mut Context, overrides: &Overrides, is_optional: bool) {
        if self.workloads.is_empty() && !overrides.is_empty() && !is_optional {
            let message =
                "the daemonset options have no effect: they have no target, and lbfix found no gateway by itself";
            let finding = Finding::new(code::TARGET_UNMATCHED, message).help("add `--set daemonset.target.name=NAME`");
            cx.report(finding.with_severity(Severity::Warning));
        }
        self.workloads
            .values_mut()
            .for_each(|candidate| candidate.overrides.add(overrides));
    }

    pub fn add_targets(&mut self, cx: &mut Context, target: &Target, overrides: &Overrides, is_optional: bool) {
        let workloads = cx.stream.of_kinds(&[kinds::DEPLOYMENT, kinds::DAEMON_SET]);
        let mut selected: HashSet<Id> = target.select(cx).iter().map(|object| object.id).collect();
        // The overlay written for a gateway would change its rendered workload on the next run, so both change now.
        let rendered = self.gateways.select(cx, target, overrides, &workloads);
        let mut has_match = rendered.is_some();
        selected.extend(rendered.into_iter().flatten());

        let is_specific =
            target.name.is_some() || target.label_selector.is_some() || target.annotation_selector.is_some();
        for workload in &workloads {
            // `kind: Deployment` is met by one that is converted already, but alone it must not reach every DaemonSet.
            let was_converted =
                workload.is(kinds::DAEMON_SET) && target.matches_as(workload, workload.api_version(), "Deployment");
            let applies = selected.contains(&workload.id) || (was_converted && is_specific);
            has_match |= applies || was_converted;
            if applies && !workload.skips(cx.overlay) {
                let candidate = self.candidate(workload);
                candidate.is_targeted = true;
                candidate.overrides.add(overrides);
            }
        }
        if !has_match && !is_optional {
            cx.report(target.unmatched(cx, "Deployment, DaemonSet or IstioOperator gateway", &workloads));
        }
    }
}

/// The Services that need a pod on every node, in input order, with their targets and workloads.
/// One stands for all that pick the same workloads: the first, or of namesakes the last, which is applied last.
fn local_services(cx: &Context) -> Vec<(Object, Option<Targets>, Arc<SelectedPods>)> {
    let is_local = |service: &Object| {
        service::ServiceSummary::of(service).has_traffic_policy && Service::of(service).needs_a_pod_on_every_node()
    };
    let services = cx.editable_if(kinds::SERVICE, is_local);
    if services.is_empty() {
        return Vec::new();
    }
    let pods = Pods::new(cx.stream);
    let balancers = Balancers::new(cx.stream);
    let mut by_selection = HashMap::new();
    for service in services {
        let targets = balancers.targets(&service);
        if targets == Some(Targets::Pods) {
            continue;
        }
        let selection = pods.behind(cx.stream, &service);
        let key = Arc::as_ptr(&selection);
        if !by_selection.contains_key(&key) || cx.stream.has_namesake(&service) {
            by_selection.insert(key, (service, targets, selection));
        }
    }
    let mut found: Vec<_> = by_selection.into_values().collect();
    found.sort_by_key(|(service, ..)| service.id);
    found
}
