//! The objects that point at a Deployment: autoscalers and the like, and the claims that it mounts.

use std::collections::{HashMap, HashSet};

use crate::engine::{Context, Edit, Lookup, Stream};
use crate::k8s::view::{Autoscaler, ObjectReference, Workload};
use crate::k8s::{kinds, kubectl};
use crate::model::{Fields, Finding, Id, Kind, Object, Purpose, Severity, code};
use crate::wording::listed;

/// Kinds that refer to a workload.
const REFERRERS: [Kind; 5] = [
    kinds::AUTOSCALER,
    kinds::SCALED_OBJECT,
    kinds::VERTICAL_AUTOSCALER,
    kinds::FLAGGER_CANARY,
    kinds::ROLLOUT,
];

fn scales(object: &Object) -> bool {
    object.is(kinds::AUTOSCALER) || object.is(kinds::SCALED_OBJECT)
}

/// The workload that a reference means, if being a DaemonSet would break the reference.
fn referent(stream: &Stream, referrer: &Object, reference: ObjectReference) -> Option<Object> {
    // Other groups have kinds of these names, such as OpenKruise's DaemonSet.
    let group = reference.api_version().text().split_once('/').map(|(group, _)| group);
    if group.is_some_and(|group| !kinds::DEPLOYMENT.groups.contains(&group)) {
        return None;
    }
    // KEDA 1 called it deploymentName.
    let name = reference
        .name()
        .as_str()
        .unwrap_or(reference.value()["deploymentName"].text());
    let default_kind = if referrer.is(kinds::SCALED_OBJECT) {
        "Deployment"
    } else {
        ""
    };
    let find = |kind: Kind| stream.find_near(referrer, kind, name);
    match (
        reference.kind().as_str().unwrap_or(default_kind),
        find(kinds::DEPLOYMENT),
        find(kinds::DAEMON_SET),
    ) {
        ("Deployment", Lookup::Found(deployment), Lookup::Found(set)) => Some(stream.nearer(referrer, deployment, set)),
        ("Deployment", Lookup::Found(deployment), _) => Some(deployment),
        ("Deployment", Lookup::Missing, Lookup::Found(set)) => Some(set),
        ("DaemonSet", _, Lookup::Found(set)) if scales(referrer) => Some(set),
        _ => None,
    }
}

#[derive(Default)]
pub struct Dependents {
    /// The objects whose reference a DaemonSet breaks.
    by_workload: HashMap<Id, Vec<Object>>,
    /// Autoscalers whose Deployment was not found, by its name and by whether they state a namespace.
    unmatched: HashMap<(String, bool), Object>,
}

fn states_namespace(object: &Object) -> bool {
    !object.stated_namespace().is_empty()
}

impl Dependents {
    pub fn new(cx: &Context) -> Self {
        let mut found = Self::default();
        for kind in REFERRERS {
            let all = cx.stream.of_kinds(&[kind]);
            for object in all.into_iter().filter(|object| object.purpose == Purpose::Manifest) {
                let value = object.peek();
                let reference = Autoscaler::new(&value).target();
                if let Some(workload) = referent(cx.stream, &object, reference) {
                    found.by_workload.entry(workload.id).or_default().push(object.clone());
                } else if scales(&object) && reference.kind().as_str().is_none_or(|kind| kind == "Deployment") {
                    found.unmatched.insert(
                        (reference.name().text().to_owned(), states_namespace(&object)),
                        object.clone(),
                    );
                }
            }
        }
        found
    }

    /// Some charts give only part of their objects a namespace. Without -n, an autoscaler may or may not be this one's.
    pub fn possible_autoscaler(&self, stream: &Stream, workload: &Object) -> Option<Finding> {
        let key = (workload.name().to_owned(), !states_namespace(workload));
        let autoscaler = self.unmatched.get(&key).filter(|_| stream.known_namespace.is_none())?;
        let message = format!("it was kept, though it may scale {workload}: only one of the two states a namespace");
        let finding = autoscaler.finding(code::DAEMONSET_AUTOSCALER, Autoscaler::of(autoscaler).target(), message);
        Some(
            finding
                .help("give the namespace with -n; a DaemonSet cannot be scaled")
                .with_severity(Severity::Warning),
        )
    }

    fn of(&self, workload: &Object) -> &[Object] {
        self.by_workload.get(&workload.id).map_or(&[], Vec::as_slice)
    }

    pub fn autoscaler_of(&self, workload: &Object) -> Option<&Object> {
        self.of(workload).iter().find(|object| scales(object))
    }

    pub fn has_stale_autoscaler(&self, set: &Object) -> bool {
        self.of(set)
            .iter()
            .any(|object| scales(object) || object.is(kinds::VERTICAL_AUTOSCALER))
    }

    pub fn protected(&self, cx: &Context, workload: &Object) -> HashSet<Id> {
        self.of(workload)
            .iter()
            .filter(|object| !cx.may_edit(object))
            .map(|object| object.id)
            .collect()
    }

    /// Removes what scaled the Deployment, and points a vertical autoscaler at the DaemonSet.
    pub fn follow(&self, edit: &mut Edit, workload: &Object, protected: &HashSet<Id>) -> Result<(), Finding> {
        for object in self.of(workload) {
            let field = Autoscaler::of(object).target();
            if scales(object) && !protected.contains(&object.id) {
                edit.remove(object).because(format!(
                    "{} is a DaemonSet now, which cannot be scaled",
                    workload.name()
                ));
                let message = format!("removed, as it could only fail on the DaemonSet {}", workload.name());
                let help = format!(
                    "if the cluster has it, run {}",
                    kubectl::delete(&object.kind().to_lowercase(), object)
                );
                edit.report(object.finding(code::DAEMONSET_AUTOSCALER, field, message).help(help));
            } else if object.is(kinds::VERTICAL_AUTOSCALER) && !protected.contains(&object.id) {
                let draft = edit
                    .draft(object)
                    .because(format!("{} is a DaemonSet now", workload.name()));
                draft.set(field.kind(), "DaemonSet")?;
                if !field.api_version().is_null() {
                    draft.set(field.api_version(), "apps/v1")?;
                }
            } else {
                let finding = |code, problem: &str| workload.finding(code, "kind", format!("{object} {problem}"));
                let finding = if scales(object) {
                    finding(
                        code::DAEMONSET_AUTOSCALER,
                        "is still there, and cannot scale a DaemonSet",
                    )
                    .help("remove that object")
                } else {
                    let problem = "still refers to it as a Deployment, and will fail once that is deleted";
                    finding(code::DAEMONSET_REFERENCE, problem).help(
                        "point that object at the DaemonSet if it takes one; else remove it, or keep the Deployment",
                    )
                };
                edit.report(finding.with_severity(Severity::Warning));
            }
        }
        Ok(())
    }
}

pub fn claims(stream: &Stream, workload: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    for volume in Workload::of(workload).pod().volumes() {
        let Some(name) = volume.claim_name().as_str() else {
            continue;
        };
        let finding = |message: String| workload.finding(code::DAEMONSET_CLAIM, volume.claim_name(), message);
        let Some(claim) = stream.find_near(workload, kinds::CLAIM, name).found() else {
            let finding = finding(format!(
                "every node's pod mounts the claim {name}, which is not in the input"
            ));
            findings.push(
                finding
                    .help("check that many nodes can mount it at once")
                    .with_severity(Severity::Note),
            );
            continue;
        };
        let modes = &claim["spec"]["accessModes"];
        if !modes.texts().any(|mode| mode.ends_with("Many")) {
            let message = format!(
                "the claim {name} is {}, so its pods can start on one node only",
                listed(modes.texts())
            );
            findings.push(finding(message).help("use a ReadWriteMany claim, or an emptyDir or hostPath volume"));
        }
    }
    findings
}
