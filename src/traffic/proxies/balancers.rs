//! The LoadBalancer Services that lead straight to an application.

use std::sync::Arc;

use crate::controllers::nginx::annotations::address_list;
use crate::k8s::names::NamespacedName;
use crate::k8s::service::ServiceSummary;
use crate::k8s::view::Service;
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Object, Path};
use crate::routing::{
    Action, Backend, ClientAddress, Condition, Effect, Forward, HostChoice, HostName, Manner, PathMatch, PathReading,
    Policy, Provenance, RouteTable, Rule, RuleSource, VirtualHost,
};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

/// One that external-dns gives a name.
pub struct NamedBalancer<'g> {
    pub service: &'g Object,
    pub names: Vec<&'g str>,
    /// The annotation that has them.
    pub field: Path,
}

/// Whether it is a LoadBalancer whose pods are no proxy that lbfix knows.
pub fn is_plain(graph: &Graph, service: &Object) -> bool {
    let is_proxy = |workload: &Object| {
        let summary = WorkloadSummary::of(workload);
        summary.controller.is_some() || summary.gateway.is_some() || summary.is_f5
    };
    ServiceSummary::of(service).is_exposed
        && Service::of(service).is_load_balancer()
        && !graph.behind(service).workloads.iter().any(is_proxy)
}

pub fn all<'g>(graph: &'g Graph) -> Vec<NamedBalancer<'g>> {
    let named = |service: &'g Object| {
        let annotations = Service::of(service).annotations();
        let is_for_dns = |key: &str| facts().hostname_annotations.iter().any(|known| known == key);
        let (key, names) = annotations.entries().find(|(key, _)| is_for_dns(key))?;
        let names = names.text().split(',').map(|name| name.trim().trim_end_matches('.'));
        Some(NamedBalancer {
            service,
            names: names.filter(|name| !name.is_empty()).collect(),
            field: annotations.path().key(key),
        })
    };
    graph
        .services
        .iter()
        .filter(|service| is_plain(graph, service))
        .filter_map(named)
        .collect()
}

/// None if any address may connect.
pub fn source_ranges(service: &Object) -> Option<Arc<Policy>> {
    let field = Service::of(service).source_ranges();
    let text = Some(field.texts().collect::<Vec<_>>().join(",")).filter(|text| !text.is_empty())?;
    let effect = match address_list(&text) {
        Some(ranges) => Effect::Allow(ranges, ClientAddress::Peer),
        None => Effect::Unread { text, may_guard: true },
    };
    Some(Policy::new(
        "loadBalancerSourceRanges",
        effect,
        Provenance::new(service, field),
    ))
}

impl NamedBalancer<'_> {
    /// A rule for each port. Whether that speaks TLS is the application's business, so only 80 and 443 have a scheme.
    pub fn table(&self) -> RouteTable {
        let (service, mut rules) = (self.service, Vec::new());
        for port in Service::of(service).ports() {
            let (number, origin) = (port.port().value().as_i64(), Provenance::new(service, port));
            let backend = Backend::new(NamespacedName::of(service), number, 1, origin.clone());
            let scheme = number.filter(|number| [80, 443].contains(number));
            rules.push(Rule {
                conditions: Vec::from_iter(scheme.map(|number| Condition::over(number == 443))),
                rank: [scheme.is_some().into(), 0, 0, 0],
                policies: Vec::from_iter(source_ranges(service)),
                ..Rule::new(
                    PathMatch::any(),
                    Action::Forward(Forward::to(vec![backend])),
                    origin,
                    RuleSource::Listed(String::new()),
                )
            });
        }
        let host = |name: &&str| VirtualHost {
            origins: vec![Provenance::new(service, &self.field)],
            ..VirtualHost::new(HostName::of_any_depth(name), rules.clone())
        };
        let manner = Manner::new(HostChoice::Closest, PathReading::Unstated);
        RouteTable::new(manner, self.names.iter().map(host).collect())
    }
}
