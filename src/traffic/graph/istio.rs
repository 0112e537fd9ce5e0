//! From an Istio Gateway to its pods, and from a VirtualService to its Gateways, Services and DestinationRules.

use std::collections::{HashMap, HashSet};

use super::{Graph, Referent};
use crate::engine::{Group, Stream};
use crate::k8s::hostnames::{hostnames_meet, wildcard_covers};
use crate::k8s::kinds;
use crate::k8s::view::{DestinationRule, IstioGateway, IstioServer, VirtualService};
use crate::k8s::workload::pods::label_key;
use crate::k8s::workload::{WorkloadSummary, catalog};
use crate::model::{Fields, Id, Object, is_placeholder};

/// DestinationRules by the first label of their host. Those that may be for any host are under the empty one.
pub struct Rules(HashMap<String, Group>);

impl Rules {
    pub fn new(stream: &Stream) -> Self {
        let mut rules = HashMap::<String, Group>::new();
        for rule in stream.of_kinds(&[kinds::DESTINATION_RULE]) {
            let label = first_label(DestinationRule::of(&rule).host().text());
            let key = if label.starts_with('*') || is_placeholder(label) {
                ""
            } else {
                label
            };
            rules.entry(key.to_owned()).or_default().insert(stream, &rule);
        }
        Self(rules)
    }
}

/// By the labels of their pods, in whatever namespace. All of them are under the empty key.
pub struct PodsByLabel(HashMap<String, Group>);

impl PodsByLabel {
    fn new(stream: &Stream, workloads: &[Object]) -> Self {
        let mut groups = HashMap::<String, Group>::new();
        for workload in workloads {
            let summary = WorkloadSummary::of(workload);
            let keys = summary
                .pod_labels
                .iter()
                .map(|label| label_key("", &label.key, &label.value));
            for key in keys.chain([String::new()]) {
                groups.entry(key).or_default().insert(stream, workload);
            }
        }
        Self(groups)
    }
}

fn is_istio_gateway(workload: &Object) -> bool {
    WorkloadSummary::of(workload).gateway == Some(catalog::ISTIO)
}

fn first_label(host: &str) -> &str {
    host.split('.').next().unwrap_or_default()
}

/// As Istio's `resolveGatewayName` reads an item of `gateways`. None for `mesh`, which stands for the sidecars.
pub fn gateway_target<'a>(from: &'a Object, reference: &'a str) -> Option<Referent<'a>> {
    let mut labels = reference.split('.');
    let (namespace, name) = match reference.split_once('/') {
        _ if reference == "mesh" => return None,
        Some((".", name)) => ("", name),
        Some(both) => both,
        None => labels.next().map(|name| (labels.next().unwrap_or_default(), name))?,
    };
    Some(Referent {
        from,
        kind: kinds::ISTIO_GATEWAY,
        stated_namespace: namespace,
        name,
    })
}

/// The Service that a host stands for. Istio completes only a name with no dot.
pub fn service_target<'a>(from: &'a Object, host: &'a str) -> Option<Referent<'a>> {
    let (name, namespace) = match host.split('.').collect::<Vec<_>>()[..] {
        [name] => (name, ""),
        [name, namespace, "svc", _, ..] => (name, namespace),
        _ => return None,
    };
    Some(Referent {
        from,
        kind: kinds::SERVICE,
        stated_namespace: namespace,
        name,
    })
}

/// Each with the namespace of the VirtualServices that may use it.
pub fn server_hosts<'a>(server: IstioServer<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    server
        .hosts()
        .texts()
        .map(|host| host.split_once('/').unwrap_or(("*", host)))
}

impl Graph<'_> {
    /// The Gateway that an item of `gateways` names.
    pub fn istio_gateway_of(&self, service: &Object, reference: &str) -> Option<Object> {
        self.find(gateway_target(service, reference)?).found()
    }

    /// Whether the server takes this host from a VirtualService in that namespace.
    pub fn server_takes(&self, gateway: &Object, server: IstioServer, service: &Object, host: &str) -> bool {
        let allows = |namespace: &str| {
            let wanted = match namespace {
                "." => self.stream.namespace_of(gateway),
                "*" => None,
                stated => Some(stated).filter(|stated| !is_placeholder(stated)),
            };
            wanted
                .zip(self.stream.namespace_of(service))
                .is_none_or(|(wanted, own)| wanted == own)
        };
        server_hosts(server).any(|(namespace, own)| hostnames_meet(own, host) && allows(namespace))
    }

    /// The Gateway's pods, if the VirtualService is not exported to their namespace. From `VirtualServicesForGateway` in
    /// pilot/pkg/model/push_context.go.
    pub fn pods_that_cannot_see(&self, gateway: &Object, service: &Object) -> Option<Object> {
        let exported = VirtualService::of(service).export_to();
        let sees = |pods: &Object| {
            let there = self.stream.namespace_of(pods);
            exported.texts().any(|namespace| {
                let namespace = if namespace == "." {
                    self.stream.namespace_of(service)
                } else {
                    Some(namespace)
                };
                namespace
                    .zip(there)
                    .is_none_or(|(to, there)| to == "*" || to == there || is_placeholder(to))
            })
        };
        let pods = || self.istio_pods_of(gateway);
        (!exported.list().is_empty() && !pods().any(|one| sees(&one))).then(|| pods().next())?
    }

    /// The workloads that a Gateway selects. Its selector reaches into every namespace.
    pub fn selected_by<'a>(&'a self, gateway: &'a Object) -> impl Iterator<Item = Object> + 'a {
        let PodsByLabel(groups) = self
            .istio_pods
            .get_or_init(|| PodsByLabel::new(self.stream, &self.workloads));
        let selector = IstioGateway::of(gateway).selector();
        let keys = selector
            .entries()
            .map(|(key, value)| label_key("", key, &value.printed()));
        let rarest = keys
            .chain([String::new()])
            .map(|key| groups.get(&key))
            .min_by_key(|group| group.map(Group::len));
        let candidates = rarest
            .flatten()
            .into_iter()
            .flat_map(|group| group.related(self.stream, gateway));
        candidates.filter(move |workload| {
            WorkloadSummary::of(workload).pod_labels.satisfy(selector.value()) && self.are_together(gateway, workload)
        })
    }

    /// Those of them that are known to be Istio's gateways.
    pub fn istio_pods_of<'a>(&'a self, gateway: &'a Object) -> impl Iterator<Item = Object> + 'a {
        self.selected_by(gateway).filter(is_istio_gateway)
    }

    /// The workloads of Istio's gateways that belong with the object, and that no Gateway selects.
    pub fn idle_istio_pods<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = Object> + 'a {
        let idle = self.idle_istio_pods.get_or_init(|| {
            let selected = self
                .istio_gateways
                .iter()
                .flat_map(|gateway| self.istio_pods_of(gateway));
            let selected: HashSet<Id> = selected.map(|workload| workload.id).collect();
            let mut idle = Group::default();
            for workload in self
                .workloads
                .iter()
                .filter(|one| is_istio_gateway(one) && !selected.contains(&one.id))
            {
                idle.insert(self.stream, workload);
            }
            idle
        });
        idle.related(self.stream, object)
            .filter(|workload| self.are_together(object, workload))
    }

    /// The rules that may be for the host, each with whether it surely is. Istio merges their subsets.
    pub fn rules_for(&self, from: &Object, host: &str) -> Vec<(Object, bool)> {
        let wanted = service_target(from, host);
        let fit = |rule: Object| {
            let own_host = DestinationRule::of(&rule).host().text();
            let is_sure = match (wanted, service_target(&rule, own_host)) {
                _ if is_placeholder(own_host) => false,
                (wanted, _) if own_host.starts_with('*') => {
                    (wanted.is_some() || wildcard_covers(own_host, host)).then_some(false)?
                }
                (Some(wanted), Some(own)) => match (self.namespace_in(wanted), self.namespace_in(own)) {
                    (Some(a), Some(b)) if a != b => return None,
                    _ => wanted.namespace() == own.namespace(),
                },
                _ => own_host == host,
            };
            Some((rule, is_sure))
        };
        let groups = [first_label(host), ""]
            .into_iter()
            .filter_map(|key| self.rules.0.get(key));
        groups
            .flat_map(|group| group.related(self.stream, from))
            .filter_map(fit)
            .collect()
    }
}
