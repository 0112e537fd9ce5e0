//! Between Services, the workloads behind them, and the NetworkPolicies on those.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Graph;
use crate::engine::{Group, Stream};
use crate::k8s::selector::Selector;
use crate::k8s::view::{NetworkPolicy, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::k8s::workload::pods::{LabelIndex, SelectedPods, label_key};
use crate::k8s::{kinds, service};
use crate::model::{Fields, Id, Object};
use crate::wording::NearMisses;

/// Words that only say which kind an object is of.
const KIND_WORDS: [&str; 8] = [
    "deploy",
    "deployment",
    "headless",
    "lb",
    "nodeport",
    "service",
    "srv",
    "svc",
];

/// The policies that limit what comes in, by one label that they ask for, or else by their namespace.
pub struct Policies(HashMap<String, Group>);

impl Policies {
    pub fn new(stream: &Stream) -> Self {
        let mut policies = HashMap::<String, Group>::new();
        for policy in stream.of_kinds(&[kinds::NETWORK_POLICY]) {
            let view = NetworkPolicy::of(&policy);
            let key = match view.pod_selector().match_labels().entries().next() {
                Some((key, value)) => label_key(policy.namespace(), key, &value.printed()),
                None => policy.namespace().to_owned(),
            };
            if view.limits_ingress() {
                policies.entry(key).or_default().insert(stream, &policy);
            }
        }
        Self(policies)
    }
}

/// What stands in front of the workloads.
#[derive(Default)]
pub struct Fronts {
    /// Those that a Service selects.
    selected: HashSet<Id>,
    /// Those of them with a declared port that a Service leads to.
    reached: HashSet<Id>,
}

/// For each workload, the Services that lead to it from outside the cluster.
pub struct Entrances(HashMap<Id, Vec<Object>>);

/// What a selector that picks nothing may have been meant to pick.
pub struct NearPods {
    pub by_own_labels: LabelIndex,
    /// The values that pods have, for each namespace and label key.
    pub values: HashMap<(String, String), NearMisses>,
    /// By namespace and the stem of their name.
    by_stem: HashMap<(String, String), Group>,
}

fn stem(object: &Object) -> (String, String) {
    let words: Vec<&str> = object
        .name()
        .split('-')
        .filter(|word| !KIND_WORDS.contains(word))
        .collect();
    (object.namespace().to_owned(), words.join("-"))
}

impl Graph<'_> {
    pub fn behind(&self, service: &Object) -> Arc<SelectedPods> {
        self.pods.behind(self.stream, service)
    }

    pub fn entrances_of(&self, workload: &Object) -> &[Object] {
        let Entrances(all) = self.entrances.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            for service in self
                .services
                .iter()
                .filter(|one| service::ServiceSummary::of(one).is_exposed)
            {
                for workload in &self.behind(service).workloads {
                    all.entry(workload.id).or_default().push(service.clone());
                }
            }
            Entrances(all)
        });
        all.get(&workload.id).map_or(&[], Vec::as_slice)
    }

    pub fn has_policies(&self) -> bool {
        !self.policies.0.is_empty()
    }

    /// Those that limit what reaches the workload's pods.
    pub fn policies_on(&self, workload: &Object) -> Vec<Object> {
        let namespace = workload.namespace();
        let summary = WorkloadSummary::of(workload);
        let keys = summary
            .pod_labels
            .iter()
            .map(|label| label_key(namespace, &label.key, &label.value));
        let groups = keys
            .chain([namespace.to_owned()])
            .filter_map(|key| self.policies.0.get(&key));
        let selects = |policy: &Object| {
            let labels = Workload::of(workload).template().labels();
            Selector::from_api(NetworkPolicy::of(policy).pod_selector()).matches(labels.value())
                && self.are_together(policy, workload)
        };
        groups
            .flat_map(|group| group.related(self.stream, workload))
            .filter(selects)
            .collect()
    }

    pub fn is_behind_a_service(&self, workload: &Object) -> bool {
        self.fronts().selected.contains(&workload.id)
    }

    pub fn is_reached_on_a_declared_port(&self, workload: &Object) -> bool {
        self.fronts().reached.contains(&workload.id)
    }

    fn fronts(&self) -> &Fronts {
        self.fronts.get_or_init(|| {
            let mut fronts = Fronts::default();
            // Many Services may share a selection of many workloads.
            let mut seen = HashSet::new();
            for service in &self.services {
                let selection = self.behind(service);
                let reaches = service::ServiceSummary::of(service)
                    .ports
                    .iter()
                    .any(|port| selection.declares(port));
                let ids = || selection.workloads.iter().map(|workload| workload.id);
                if !selection.workloads.is_empty() && seen.insert((Arc::as_ptr(&selection), reaches)) {
                    fronts.selected.extend(ids());
                    fronts.reached.extend(ids().filter(|_| reaches));
                }
            }
            fronts
        })
    }

    pub fn near_pods(&self) -> &NearPods {
        self.near_pods.get_or_init(|| {
            let mut values = HashMap::<_, NearMisses>::new();
            let mut by_stem = HashMap::<_, Group>::new();
            let mut with_pods = Vec::new();
            for workload in &self.workloads {
                let summary = WorkloadSummary::of(workload);
                for label in summary.pod_labels.iter().filter(|label| label.is_string) {
                    let key = (workload.namespace().to_owned(), label.key.to_string());
                    values.entry(key).or_default().insert(&label.value);
                }
                if summary.has_containers {
                    by_stem.entry(stem(workload)).or_default().insert(self.stream, workload);
                    with_pods.push(workload.clone());
                }
            }
            NearPods {
                by_own_labels: LabelIndex::new(self.stream, &with_pods, |summary| &summary.labels),
                values,
                by_stem,
            }
        })
    }

    /// The workloads that have the Service's name, but for words such as `svc`.
    pub fn like_named<'a>(&'a self, service: &'a Object) -> impl Iterator<Item = Object> + 'a {
        self.near_pods()
            .by_stem
            .get(&stem(service))
            .into_iter()
            .flat_map(|group| group.related(self.stream, service))
    }
}
