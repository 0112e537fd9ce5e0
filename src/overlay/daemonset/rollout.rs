//! Fits a strategy to the pods and the cluster that it is for, and says what was lost on the way.

use serde_json::Value;

use super::overrides::Overrides;
use super::{placement, strategy};
use crate::engine::Draft;
use crate::k8s::view::{Container, PodSpec, PodTemplate, Strategy, Workload};
use crate::model::{Fields, Finding, Path, Problem, Severity, Version, code, is_placeholder};

const SURGE_SINCE: Version = Version::kubernetes(22);

/// A strategy as it was found.
#[derive(Clone, Copy)]
pub struct OldStrategy<'a> {
    pub strategy: Strategy<'a>,
    /// Its gaps take a Deployment's defaults, and not a DaemonSet's.
    pub is_deployments: bool,
}

pub fn is_refused(strategy: Strategy, kube_version: Version) -> bool {
    let has_placeholder = strategy
        .rolling_update()
        .value()
        .fields()
        .any(|(_, amount)| is_placeholder(amount.text()));
    let surges_too_early = kube_version < SURGE_SINCE && strategy::surges(strategy);
    !has_placeholder && (!strategy::is_valid(strategy) || surges_too_early)
}

pub fn holds_host_ports(pod: PodSpec) -> bool {
    let mut host_ports = pod
        .containers()
        .flat_map(Container::ports)
        .filter_map(|port| port.host_port().value().as_u64());
    pod.host_network().is_true() || host_ports.any(|port| port > 0)
}

/// Why a second pod of this template cannot start beside the first, if it cannot.
pub fn surge_obstacle(template: PodTemplate, kube_version: Version) -> Option<&'static str> {
    if kube_version < SURGE_SINCE {
        Some("a DaemonSet can surge only from Kubernetes 1.22 on")
    } else if holds_host_ports(template.spec()) {
        Some("the old pod holds the node's ports, so the new one could never start")
    } else if placement::repels_itself(template).next().is_some() {
        Some("the pods' anti-affinity keeps the new one off a node that has the old one")
    } else {
        None
    }
}

/// The strategy to write, or an error if the options ask for a surge that cannot work.
pub fn decide(
    draft: &Draft,
    at: &Path,
    overrides: &Overrides,
    old: OldStrategy,
    surge_obstacle: Option<&str>,
) -> Result<(Value, Option<Finding>), Finding> {
    let finding = |problem: Problem| problem.at(at).into_finding(code::DAEMONSET_STRATEGY, &draft.object);
    match (&overrides.strategy, surge_obstacle) {
        (Some(wanted), Some(obstacle)) if strategy::surges(Strategy::new(wanted)) => {
            let message = format!("the maxSurge option cannot work, as {obstacle}");
            Err(finding(
                Problem::new(message)
                    .help("use maxUnavailable instead")
                    .with_severity(Severity::Error),
            ))
        }
        (Some(wanted), _) => Ok((wanted.clone(), None)),
        (None, _) => {
            let (new, loss) = strategy::inherited(old.strategy, old.is_deployments, surge_obstacle);
            let help = "to choose yourself, set daemonset.maxUnavailable or daemonset.maxSurge";
            Ok((new, loss.map(|loss| finding(loss.help(help)))))
        }
    }
}

/// Gives the workload its `updateStrategy`. One that a finished DaemonSet has already is its owner's choice, and stays.
pub fn carry_over(
    draft: &mut Draft,
    overrides: &Overrides,
    kube_version: Version,
    has_deployment_fields: bool,
) -> Result<Option<Finding>, Finding> {
    let workload = Workload::new(&draft.value);
    let at = workload.update_strategy().path();
    let is_deployments = workload.update_strategy().is_null() && workload.strategy().value().fields().next().is_some();
    if is_deployments {
        draft.relocate(workload.strategy().path(), &at)?;
    }
    let workload = Workload::new(&draft.value);
    let strategy = workload.update_strategy();
    let obstacle = surge_obstacle(workload.template(), kube_version);
    if overrides.strategy.is_none() && !has_deployment_fields && !is_refused(strategy, kube_version) {
        let stalls = |obstacle| {
            let message = format!("its next rollout will stall: maxSurge cannot work, as {obstacle}");
            draft
                .finding(code::DAEMONSET_STRATEGY, &at, message)
                .help("set daemonset.maxUnavailable")
        };
        return Ok(obstacle.filter(|_| strategy::surges(strategy)).map(stalls));
    }
    let is_new = strategy.is_null();
    let (new, loss) = decide(
        draft,
        &at,
        overrides,
        OldStrategy {
            strategy,
            is_deployments,
        },
        obstacle,
    )?;
    if !new.is_null() {
        draft.set(&at, new)?;
    }
    if is_new {
        draft.place_after(at, "selector");
    }
    Ok(loss)
}
