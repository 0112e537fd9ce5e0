//! From a backend of any kind of route to its Service, and to a port of that.

use crate::k8s::service::{Port, ServiceSummary};
use crate::k8s::view::{Field, Service, ServicePort};
use crate::model::{Fields, Finding, Object, Problem, code, is_placeholder};
use crate::traffic::graph::{Graph, NearMiss, Referent};
use crate::wording::listed;

/// For a Service that the input lacks. `outcome` is what clients see, and `reach` how this kind of route gets to a
/// Service in the given namespace.
pub fn near_miss(
    graph: &Graph,
    target: Referent,
    at: Field,
    outcome: &str,
    reach: fn(&Object) -> String,
) -> Option<Finding> {
    let name = target.name;
    let (message, help) = match graph.near_miss(target)? {
        NearMiss::Named(similar) => (
            format!("it routes to the Service {name}, which is not in the input, while {similar} is"),
            format!("did you mean `{similar}`?"),
        ),
        NearMiss::Elsewhere(service) => (
            format!(
                "it looks for the Service {name} in {}, while the only one is in {}",
                target.namespace(),
                service.namespace()
            ),
            reach(&service),
        ),
    };
    let message = format!("{message}; {outcome}");
    Some(
        target
            .from
            .finding(code::TRAFFIC_BACKEND_SERVICE, at, message)
            .help(help),
    )
}

/// A port that a backend asks for and its Service lacks.
pub struct MissingPort<'a> {
    service: &'a Object,
    wanted: Field<'a>,
    /// The Service's port that has it as its `targetPort`.
    pub as_target: Option<ServicePort<'a>>,
}

impl<'a> MissingPort<'a> {
    /// `wanted` is a name or a number. None if the Service has that port, or may have.
    pub fn of(service: &'a Object, wanted: Field<'a>) -> Option<Self> {
        let is_it = |own: &Port| match wanted.as_str() {
            Some(name) => *own.name == *name,
            None => own.number == wanted.value().as_i64(),
        };
        if wanted.is_null() || is_placeholder(wanted.text()) || ServiceSummary::of(service).ports.iter().any(is_it) {
            return None;
        }
        let view = Service::of(service);
        let may_be_it = |own: ServicePort| {
            let offered = if wanted.as_str().is_some() {
                own.name()
            } else {
                own.port()
            };
            offered.value() == wanted.value() || is_placeholder(offered.text())
        };
        if view.is_external_name() || view.ports().next().is_none() || view.ports().any(may_be_it) {
            return None;
        }
        let as_target = view
            .ports()
            .find(|own| own.target_port().value().printed() == wanted.value().printed());
        Some(Self {
            service,
            wanted,
            as_target,
        })
    }

    /// `outcome` ends the sentence.
    pub fn problem(&self, outcome: &str) -> Problem {
        let spelled = self.wanted.value().printed();
        let ports = Service::of(self.service).ports().take(8).map(|own| own.port().value());
        let help = match self.as_target {
            Some(own) => format!("{spelled} is the pods' port; use the Service's, {}", own.port().value()),
            None => format!("use one of its ports: {}", listed(ports)),
        };
        Problem::new(format!(
            "it routes to port {spelled}, which {} lacks{outcome}",
            self.service
        ))
        .at(self.wanted)
        .help(help)
    }
}
