//! What a pass over all workloads needs to know of each, so that it keeps no tree.

pub mod catalog;
pub mod flags;
pub mod image;
pub mod pods;

use std::sync::Arc;

use serde_json::Value;

use super::view::{CLASS_ANNOTATION, Container, Field, StringMap, Workload};
use crate::model::{Fields, Object};
use catalog::Product;

pub const MASTER_ROLE: &str = "node-role.kubernetes.io/master";

/// It depends on nothing but the object's value. Any object has one: that of a ConfigMap is all but empty.
pub struct WorkloadSummary {
    /// The workload's own.
    pub labels: Labels,
    pub pod_labels: Labels,
    /// Those of the init containers too, since a sidecar may be one.
    pub named_ports: Box<[NamedPort]>,
    pub port_numbers: Box<[i64]>,
    /// The product, if its pods are a gateway's data plane.
    pub gateway: Option<&'static str>,
    /// Whether it runs F5's NGINX controller.
    pub is_f5: bool,
    /// Whether its placement or its tolerations name the node role `master`.
    pub names_master_role: bool,
    /// The first container that runs a known ingress controller, by its index.
    pub controller: Option<(usize, &'static Product)>,
    pub has_containers: bool,
    /// Some container may come from elsewhere, as with sidecar injection.
    pub may_gain_ports: bool,
    /// It picks Ingresses by their class annotation, as external-dns does with `--annotation-filter`.
    pub filters_by_class_annotation: bool,
    /// The pods' `serviceAccountName`; empty if they state none.
    pub service_account_name: Box<str>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NamedPort {
    pub name: Box<str>,
    pub protocol: Box<str>,
}

impl NamedPort {
    /// None if the name is empty.
    pub fn new(name: &str, protocol: &str) -> Option<Self> {
        (!name.is_empty()).then(|| Self {
            name: name.into(),
            protocol: protocol.into(),
        })
    }
}

impl WorkloadSummary {
    pub fn of(object: &Object) -> Arc<Self> {
        object.summary(Self::new)
    }

    pub fn new(object: &Value) -> Self {
        let workload = Workload::new(object);
        let template = workload.template();
        let pod = template.spec();

        let ports = || pod.all_containers().flat_map(Container::ports);
        let named_ports = ports().filter_map(|port| NamedPort::new(port.name().text(), port.protocol()));
        let mut node_keys = (pod.required_node_affinity().map(|requirement| requirement.label()))
            .chain(pod.tolerated_keys())
            .map(Field::text)
            .chain(pod.node_selector().keys());
        let mut products = pod.containers().map(catalog::product_in).enumerate();
        let mut metadata_keys = template.annotations().keys().chain(template.labels().keys());
        let mut words = pod.containers().flat_map(flags::words);
        Self {
            labels: Labels::new(workload.metadata().labels()),
            pod_labels: Labels::new(template.labels()),
            named_ports: named_ports.collect(),
            port_numbers: ports().filter_map(|port| port.number().value().as_i64()).collect(),
            gateway: catalog::gateway(workload),
            is_f5: pod.containers().any(|container| catalog::f5().is_in(container)),
            names_master_role: node_keys.any(|key| key == MASTER_ROLE),
            controller: products.find_map(|(index, product)| Some((index, product?))),
            has_containers: pod.containers().next().is_some(),
            may_gain_ports: metadata_keys.any(|key| key.contains("inject") || key.contains("dapr.io")),
            filters_by_class_annotation: words.any(|word| word.text.contains(CLASS_ANNOTATION)),
            service_account_name: pod.service_account_name().text().into(),
        }
    }
}

/// Sorted by key. Cheap to clone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Labels(Arc<[Label]>);

#[derive(PartialEq, Eq, Hash)]
pub struct Label {
    pub key: Box<str>,
    /// As a selector spells it.
    pub value: Box<str>,
    /// False for a value that lacks its quotes, which is not the label that it looks like.
    pub is_string: bool,
}

impl Labels {
    pub fn new(map: StringMap) -> Self {
        let label = |(key, value): (&str, &Value)| Label {
            key: key.into(),
            value: value.printed().into(),
            is_string: value.is_string(),
        };
        let mut labels: Vec<Label> = map.entries().map(label).collect();
        labels.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Self(labels.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Label> {
        self.0.iter()
    }

    fn get(&self, key: &str) -> Option<&Label> {
        self.0.get(self.0.binary_search_by(|label| (*label.key).cmp(key)).ok()?)
    }

    pub fn includes(&self, others: &Self) -> bool {
        others.iter().all(|other| self.get(&other.key) == Some(other))
    }

    pub fn contains(&self, key: &str, value: &Value) -> bool {
        let Some(label) = self.get(key) else { return false };
        match value {
            Value::String(text) => label.is_string && *label.value == **text,
            other => !label.is_string && *label.value == other.printed(),
        }
    }

    /// `selector` is a map of labels, as a Service has it.
    pub fn satisfy(&self, selector: &Value) -> bool {
        selector.fields().all(|(key, value)| self.contains(key, value))
    }
}
