//! The conversion of one workload.

use serde_json::Value;

use super::dependents::{self, Dependents};
use super::overrides::Overrides;
use super::{placement, rollout};
use crate::engine::{Context, Draft, Lookup};
use crate::k8s::target::daemonset_flag;
use crate::k8s::view::Workload;
use crate::k8s::workload::catalog;
use crate::k8s::{kinds, kubectl};
use crate::model::{Finding, Object, Path, Severity, Version, code};

const DEPLOYMENT_FIELDS: [&str; 5] = [
    "replicas",
    "strategy",
    "paused",
    "progressDeadlineSeconds",
    "rollbackTo",
];
/// Left in an export from a cluster, these make an apply fail or describe the old object.
const LIVE_FIELDS: [&str; 4] = [
    "status",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.managedFields",
];
const LIVE_ANNOTATIONS: [&str; 2] = [
    "deployment.kubernetes.io/revision",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// A workload to convert, or a DaemonSet whose conversion is to be finished.
pub struct Candidate {
    pub workload: Object,
    pub overrides: Overrides,
    /// The Service that needs a pod on every node, if that is the reason.
    pub service: Option<Object>,
    /// The input shows that traffic comes to the nodes, and not only that it could.
    pub nodes_take_traffic: bool,
    pub is_targeted: bool,
}

fn has_deployment_fields(set: &Value) -> bool {
    let spec = Workload::new(set).spec().value();
    DEPLOYMENT_FIELDS.iter().any(|field| spec.get(field).is_some()) || set["status"].get("replicas").is_some()
}

/// Asked of every DaemonSet, so it keeps no tree.
pub fn is_unfinished(set: &Object, kube_version: Version) -> bool {
    let set = set.peek();
    has_deployment_fields(&set) || rollout::is_refused(Workload::new(&set).update_strategy(), kube_version)
}

/// Returns whether the workload is a DaemonSet now.
pub fn run(cx: &mut Context, candidate: &Candidate, dependents: &Dependents) -> bool {
    let workload = &candidate.workload;
    let kube_version = cx.plan.kube_version;
    let is_deployment = workload.is(kinds::DEPLOYMENT);
    if is_deployment && let Some(finding) = obstacle(cx, candidate, dependents) {
        cx.report(finding.with_severity(if candidate.is_targeted {
            Severity::Error
        } else {
            Severity::Warning
        }));
        return false;
    }
    let was_deployment = was_deployment(cx, workload);
    let protected = dependents.protected(cx, workload);
    cx.fix(&reason(candidate), |edit| {
        let strategy_finding = reshape(edit.draft(workload), &candidate.overrides, kube_version)?;
        let mut findings = Vec::from_iter(strategy_finding);
        if is_deployment || was_deployment || has_deployment_fields(workload.value()) {
            findings.extend(placement::gap(workload, &candidate.overrides));
            findings.push(leftover(workload, is_deployment || was_deployment));
            findings.extend(dependents::claims(edit.stream, workload));
            findings.extend(dependents.possible_autoscaler(edit.stream, workload));
        }
        findings.into_iter().for_each(|finding| edit.report(finding));
        dependents.follow(edit, workload, &protected)
    })
}

fn reason(candidate: &Candidate) -> String {
    let is_deployment = candidate.workload.is(kinds::DEPLOYMENT);
    match &candidate.service {
        Some(service) if is_deployment => {
            format!("{service} has externalTrafficPolicy: Local, so a node without a pod drops its traffic")
        }
        _ if is_deployment => "the config asks for a DaemonSet".to_owned(),
        _ if has_deployment_fields(candidate.workload.value()) => {
            "a DaemonSet cannot have a Deployment's fields".to_owned()
        }
        _ if candidate.overrides.is_empty() => "the API server refuses this updateStrategy".to_owned(),
        _ => "applies the configured strategy and placement".to_owned(),
    }
}

/// An IstioOperator's overlay may have changed the kind earlier in this run.
fn was_deployment(cx: &Context, workload: &Object) -> bool {
    cx.stream
        .history(workload.id)
        .original
        .as_ref()
        .is_some_and(|original| original.is(kinds::DEPLOYMENT))
}

/// Why the Deployment has to stay one.
fn obstacle(cx: &Context, candidate: &Candidate, dependents: &Dependents) -> Option<Finding> {
    let workload = &candidate.workload;
    let view = Workload::of(workload);
    if view.containers().next().is_none() || !view.selector().value().is_object() {
        let finding = not_converted(workload, view.spec(), "it has no selector or no containers");
        return Some(finding.help("complete it; if it is a patch, convert its base"));
    }
    let namesake = cx.stream.find_near(workload, kinds::DAEMON_SET, workload.name());
    if matches!(namesake, Lookup::Found(namesake) if namesake.place == workload.place) {
        let finding = not_converted(
            workload,
            "metadata.name",
            "a DaemonSet of that name is in the input too",
        );
        return Some(finding.help("remove or rename one of them"));
    }
    if candidate.is_targeted {
        None
    } else {
        reason_to_ask(cx, candidate, dependents)
    }
}

/// Why its owner may not want it converted. A target settles these.
fn reason_to_ask(cx: &Context, candidate: &Candidate, dependents: &Dependents) -> Option<Finding> {
    let workload = &candidate.workload;
    let view = Workload::of(workload);
    if let Some(label) = catalog::generated_label(view) {
        let reason = format!("the label {label} shows that a controller generates it and would undo the edit");
        return Some(
            not_converted(workload, view.metadata().labels(), &reason).help("change the Gateway's settings instead"),
        );
    }
    if let Some(owner) = view.metadata().controlling_owner() {
        let owner = format!("{} {}", owner.kind().text(), owner.name().text());
        let finding = not_converted(
            workload,
            view.metadata().owner_references(),
            &format!("{owner} would undo the edit"),
        );
        return Some(finding.help(format!("change {owner} instead")));
    }
    let finding = if candidate
        .service
        .as_ref()
        .is_some_and(|service| !cx.stream.resolves_to(service, workload))
    {
        let message = "its Service is equally near another Deployment of this name, so neither was converted";
        workload.finding(code::AMBIGUOUS_REFERENCE, "metadata.name", message)
    } else if *view.replicas().value() == 0 {
        not_converted(
            workload,
            view.replicas(),
            "it is scaled to zero, and a DaemonSet would start it",
        )
    } else if view.paused().is_true() {
        not_converted(
            workload,
            view.paused(),
            "it is paused, and a DaemonSet would roll its template out",
        )
    } else if let Some(autoscaler) = dependents
        .autoscaler_of(workload)
        .filter(|_| !candidate.nodes_take_traffic)
    {
        let reason = format!(
            "{autoscaler} would have to be removed, and the input does not show that a balancer sends to the node ports"
        );
        not_converted(workload, "kind", &reason)
    } else {
        return None;
    };
    Some(finding.help(format!(
        "to convert it all the same, run with {}",
        daemonset_flag(workload.name())
    )))
}

fn not_converted(workload: &Object, field: impl Into<Path>, reason: &str) -> Finding {
    workload.finding(
        code::DAEMONSET_NOT_CONVERTED,
        field,
        format!("it was not made a DaemonSet: {reason}"),
    )
}

fn reshape(draft: &mut Draft, overrides: &Overrides, kube_version: Version) -> Result<Option<Finding>, Finding> {
    let is_deployment = draft.object.is(kinds::DEPLOYMENT);
    if is_deployment {
        draft.set("kind", "DaemonSet")?;
        // apps/v1beta1 has no DaemonSet, and that of extensions/v1beta1 defaults to OnDelete.
        draft.set("apiVersion", "apps/v1")?;
    }
    if is_deployment || has_deployment_fields(draft.object.value()) {
        forget_live_state(draft);
    }
    let finding = rollout::carry_over(
        draft,
        overrides,
        kube_version,
        has_deployment_fields(draft.object.value()),
    )?;
    for field in DEPLOYMENT_FIELDS {
        draft.remove(Path::from("spec").at(field));
    }
    placement::add(draft, &"spec.template.spec".into(), overrides)?;
    Ok(finding)
}

fn forget_live_state(draft: &mut Draft) {
    for field in LIVE_FIELDS {
        draft.remove(field);
    }
    for key in LIVE_ANNOTATIONS {
        if draft.remove(Path::from("metadata.annotations").key(key)).is_some() {
            draft.remove_if_empty("metadata.annotations");
        }
    }
}

/// A DaemonSet with a Deployment's fields may have been one, or may just come from a careless chart.
fn leftover(workload: &Object, was_deployment: bool) -> Finding {
    let message = if was_deployment {
        "`kubectl apply` leaves the old Deployment running beside the DaemonSet (`helm upgrade` removes it)"
    } else {
        "if this was a Deployment, `kubectl apply` leaves that running beside it (`helm upgrade` removes it)"
    };
    let when = if rollout::holds_host_ports(Workload::of(workload).pod()) {
        "the new pods cannot start where an old one holds the host ports, so after applying"
    } else {
        "once the new pods are ready"
    };
    let help = format!("{when}, run {}", kubectl::delete("deployment", workload));
    workload.finding(code::DAEMONSET_LEFTOVER, "kind", message).help(help)
}
