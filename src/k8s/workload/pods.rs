//! The workloads that a selector picks.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Labels, NamedPort, WorkloadSummary};
use crate::engine::{Group, Stream, Viewpoint};
use crate::k8s::view::StringMap;
use crate::k8s::{kinds, service};
use crate::model::Object;

/// Workloads by namespace and label, so that a selector need not look at all of them.
pub struct LabelIndex {
    labels_of: fn(&WorkloadSummary) -> &Labels,
    /// By [`label_key`], and by the namespace alone.
    groups: HashMap<String, Group>,
}

pub fn label_key(namespace: &str, key: &str, value: &str) -> String {
    [namespace, key, value].join("\0")
}

impl LabelIndex {
    pub fn new(stream: &Stream, workloads: &[Object], labels_of: fn(&WorkloadSummary) -> &Labels) -> Self {
        let mut groups = HashMap::<String, Group>::default();
        for workload in workloads {
            let namespace = workload.namespace();
            groups.entry(namespace.to_owned()).or_default().insert(stream, workload);
            for label in labels_of(&WorkloadSummary::of(workload)).iter() {
                groups
                    .entry(label_key(namespace, &label.key, &label.value))
                    .or_default()
                    .insert(stream, workload);
            }
        }
        Self { labels_of, groups }
    }

    /// The workloads that have all these labels, and that belong with `selecting` and are in its namespace.
    pub fn with<'a>(
        &'a self,
        stream: &'a Stream,
        selecting: &'a Object,
        labels: &Value,
    ) -> impl Iterator<Item = Object> + use<'a> {
        let labels = Labels::new(StringMap::new(labels));
        self.among(self.rarest(selecting.namespace(), &labels), stream, selecting, labels)
    }

    /// The workloads that have the rarest of the labels. None if there is one that no workload has.
    fn rarest(&self, namespace: &str, labels: &Labels) -> Option<&Group> {
        let keys = labels
            .iter()
            .map(|label| label_key(namespace, &label.key, &label.value));
        let groups = keys.chain([namespace.to_owned()]).map(|key| self.groups.get(&key));
        groups.min_by_key(|group| group.map(Group::len)).flatten()
    }

    fn among<'a>(
        &'a self,
        group: Option<&'a Group>,
        stream: &'a Stream,
        selecting: &'a Object,
        labels: Labels,
    ) -> impl Iterator<Item = Object> {
        let candidates = group.into_iter().flat_map(|group| group.related(stream, selecting));
        candidates.filter(move |workload| (self.labels_of)(&WorkloadSummary::of(workload)).includes(&labels))
    }
}

/// The workloads that one selector picks.
#[derive(Default)]
pub struct SelectedPods {
    pub workloads: Vec<Object>,
    pub has_daemon_set: bool,
    /// Those that any of them declares.
    pub named_ports: HashSet<NamedPort>,
    pub port_numbers: HashSet<i64>,
    pub may_gain_ports: bool,
}

impl SelectedPods {
    /// Whether the pods declare the port that this one of a Service leads to.
    pub fn declares(&self, port: &service::Port) -> bool {
        port.target
            .as_ref()
            .is_some_and(|target| self.named_ports.contains(target))
            || port
                .target_number
                .is_some_and(|number| self.port_numbers.contains(&number))
    }

    fn new(workloads: impl Iterator<Item = Object>) -> Self {
        let mut selection = Self::default();
        for workload in workloads {
            let summary = WorkloadSummary::of(&workload);
            selection.named_ports.extend(summary.named_ports.iter().cloned());
            selection.port_numbers.extend(&summary.port_numbers);
            selection.may_gain_ports |= summary.may_gain_ports;
            selection.has_daemon_set |= workload.is(kinds::DAEMON_SET);
            selection.workloads.push(workload);
        }
        selection
    }
}

/// So few are looked through sooner than a selection is kept.
const FEW_WORKLOADS: usize = 4;

/// A Service's namespace, selector and viewpoint.
type Selecting = (String, Labels, Viewpoint);

/// All workloads, by the labels of their pods.
pub struct Pods {
    pub index: LabelIndex,
    /// Many Services may share a selector that picks many workloads.
    selections: Mutex<HashMap<Selecting, Arc<SelectedPods>>>,
}

impl Pods {
    pub fn new(stream: &Stream) -> Self {
        let workloads = stream.of_kinds(kinds::WORKLOADS);
        let index = LabelIndex::new(stream, &workloads, |summary| &summary.pod_labels);
        Self {
            index,
            selections: Mutex::default(),
        }
    }

    pub fn behind(&self, stream: &Stream, service: &Object) -> Arc<SelectedPods> {
        let Some(selector) = service::ServiceSummary::of(service).selector.clone() else {
            return Arc::default();
        };
        let group = self.index.rarest(service.namespace(), &selector);
        let select = || {
            Arc::new(SelectedPods::new(self.index.among(
                group,
                stream,
                service,
                selector.clone(),
            )))
        };
        if group.is_none_or(|group| group.len() <= FEW_WORKLOADS) {
            return select();
        }
        let key = (
            service.namespace().to_owned(),
            selector.clone(),
            Viewpoint::of(stream, service),
        );
        self.selections
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_insert_with(select)
            .clone()
    }
}
