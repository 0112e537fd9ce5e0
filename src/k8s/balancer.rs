//! Whether the balancer in front of a Service sends to its node ports, or straight to its pods.

use std::collections::HashSet;

use super::kinds;
use super::view::{Ingress, Service, TargetGroupBinding};
use crate::engine::Stream;
use crate::model::{Id, Object};

pub const ALB_TARGET_TYPE: &str = "alb.ingress.kubernetes.io/target-type";
const NLB_TARGET_TYPE: &str = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type";
const NLB_TYPE: &str = "service.beta.kubernetes.io/aws-load-balancer-type";
pub const GCE_ENDPOINT_GROUPS: &str = "cloud.google.com/neg";
/// Azure's Application Gateway knows no other targets than pods.
const AZURE_CLASSES: [&str; 2] = ["azure/application-gateway", "azure-application-gateway"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Targets {
    Nodes,
    Pods,
}

impl Targets {
    fn of_aws_type(target_type: &str) -> Option<Self> {
        match target_type {
            "instance" => Some(Self::Nodes),
            "ip" => Some(Self::Pods),
            _ => None,
        }
    }
}

/// What the TargetGroupBindings and Ingresses say of the Services that they name.
pub struct Balancers(HashSet<(Id, Targets)>);

impl Balancers {
    pub fn new(stream: &Stream) -> Self {
        let mut known = HashSet::new();
        let mut note = |from: &Object, name: &str, targets: Option<Targets>| {
            let Some(targets) = targets else { return };
            known.extend(
                stream
                    .find_near(from, kinds::SERVICE, name)
                    .found()
                    .map(|service| (service.id, targets)),
            );
        };
        for binding in stream.of_kinds(&[kinds::TARGET_GROUP_BINDING]) {
            let view = TargetGroupBinding::of(&binding);
            note(
                &binding,
                view.service_name().text(),
                Targets::of_aws_type(view.target_type().text()),
            );
        }
        for ingress in stream.of_kinds(&[kinds::INGRESS]) {
            let value = ingress.peek();
            let view = Ingress::new(&value);
            let is_azure = view.class().is_some_and(|class| AZURE_CLASSES.contains(&class.text()));
            let of_alb = Targets::of_aws_type(view.annotations().get(ALB_TARGET_TYPE).text());
            for backend in view.backends() {
                note(
                    &ingress,
                    backend.service().name().text(),
                    of_alb.or(is_azure.then_some(Targets::Pods)),
                );
            }
        }
        Self(known)
    }

    /// None if the input does not show it. One way in through the nodes is enough for them to need pods.
    pub fn targets(&self, service: &Object) -> Option<Targets> {
        let own = own_targets(Service::of(service));
        let is_shown = |targets: &Targets| own.contains(targets) || self.0.contains(&(service.id, *targets));
        [Targets::Nodes, Targets::Pods].into_iter().find(is_shown)
    }
}

fn own_targets(service: Service) -> Vec<Targets> {
    let annotation = |key: &'static str| service.annotations().get(key).text();
    let mut targets = Vec::new();
    targets.extend(
        [ALB_TARGET_TYPE, NLB_TARGET_TYPE]
            .map(annotation)
            .into_iter()
            .filter_map(Targets::of_aws_type),
    );
    if !service.external_ips().list().is_empty() {
        targets.push(Targets::Nodes);
    }
    let has_endpoint_groups = ["true", "exposed_ports"]
        .iter()
        .any(|word| annotation(GCE_ENDPOINT_GROUPS).contains(word));
    if has_endpoint_groups || annotation(NLB_TYPE) == "nlb-ip" {
        targets.push(Targets::Pods);
    }
    targets
}
