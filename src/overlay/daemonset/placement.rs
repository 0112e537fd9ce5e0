//! Which nodes get a pod: the options that choose them, and the constraints that leave some out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::overrides::Overrides;
use crate::engine::Draft;
use crate::k8s::names;
use crate::k8s::selector::Selector;
use crate::k8s::view::{PodTemplate, Workload};
use crate::model::{Finding, Object, Path, Severity, code};
use crate::overlay::options;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Toleration {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<TolerationOperator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<TaintEffect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    toleration_seconds: Option<i64>,
}

#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
enum TolerationOperator {
    Equal,
    Exists,
}

#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Toleration {
    fn is_valid(&self) -> bool {
        let key = self.key.as_deref().unwrap_or_default();
        let value = self.value.as_deref().unwrap_or_default();
        let fits_operator = if self.operator == Some(TolerationOperator::Exists) {
            value.is_empty()
        } else {
            !key.is_empty()
        };
        fits_operator
            && (key.is_empty() || names::is_label_key(key))
            && names::is_label_value(value)
            && (self.toleration_seconds.is_none() || self.effect == Some(TaintEffect::NoExecute))
    }
}

pub fn check_options(node_selector: &BTreeMap<String, String>, tolerations: &[Toleration]) -> Result<(), Finding> {
    let is_label = |key: &str, value: &str| names::is_label_key(key) && names::is_label_value(value);
    if let Some((key, _)) = node_selector.iter().find(|(key, value)| !is_label(key, value)) {
        let finding = options::bad(Path::from("nodeSelector").key(key), "is not a valid label");
        return Err(finding.help("keys and values have up to 63 letters, digits, `-`, `_` and `.`"));
    }
    let Some(index) = tolerations.iter().position(|toleration| !toleration.is_valid()) else {
        return Ok(());
    };
    let help = "key and value are spelt as in a label; with no key use `operator: Exists`, which takes no value; \
                tolerationSeconds needs `effect: NoExecute`";
    Err(options::bad(
        Path::from("tolerations").index(index),
        "is not one that the API server accepts",
    )
    .help(help))
}

/// `parent` is a pod spec, or a gateway's `k8s`.
pub fn add(draft: &mut Draft, parent: &Path, overrides: &Overrides) -> Result<(), Finding> {
    for (key, value) in &overrides.node_selector {
        draft.set(parent.at("nodeSelector").key(key), value.as_str())?;
    }
    overrides
        .tolerations
        .iter()
        .try_for_each(|toleration| draft.include(parent.at("tolerations"), toleration.clone()))
}

/// The topology keys within which these pods refuse to run beside each other.
pub fn repels_itself(template: PodTemplate<'_>) -> impl Iterator<Item = &str> {
    let terms = template.spec().required_anti_affinity().filter(move |term| {
        term.label_selector().value().is_object()
            && term.match_label_keys().is_null()
            && Selector::from_api(term.label_selector()).matches(template.labels().value())
    });
    terms.map(|term| term.topology_key().text())
}

/// What keeps the DaemonSet off some nodes, if anything does.
pub fn gap(workload: &Object, overrides: &Overrides) -> Option<Finding> {
    let template = Workload::of(workload).template();
    let pod = template.spec();
    let finding = |field, message: String| workload.finding(code::DAEMONSET_PLACEMENT, field, message);
    if let Some(node) = pod.node_name().as_str().filter(|node| !node.is_empty()) {
        let message = format!("nodeName keeps the DaemonSet on {node} alone, so other nodes still drop its traffic");
        return Some(finding(pod.node_name(), message).help("remove nodeName"));
    }
    if let Some(key) = repels_itself(template).find(|key| *key != "kubernetes.io/hostname") {
        let message = format!("its anti-affinity allows one pod for each {key}, so those of other nodes stay Pending");
        return Some(finding(pod.anti_affinity(), message).help("remove it; a DaemonSet is spread already"));
    }

    // Charts pin the platform as a matter of course, and whoever gives a nodeSelector knows of the limit.
    let narrows = |key: &&str| {
        overrides.node_selector.is_empty() && !key.ends_with("kubernetes.io/os") && !key.ends_with("kubernetes.io/arch")
    };
    let selected = pod.node_selector().keys().map(|key| (*pod.node_selector(), key));
    let required = pod
        .required_node_affinity()
        .map(|expression| (pod.node_affinity(), expression.label().text()));
    let (field, key) = selected.chain(required).find(|(_, key)| narrows(key))?;
    let finding = finding(
        field,
        format!("its pods run only on the nodes that it picks by the label {key}"),
    );
    Some(
        finding
            .help("send traffic to those nodes only")
            .with_severity(Severity::Note),
    )
}
