//! An ALB that sends to node ports, in front of a Service that has none.

use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::k8s::balancer::ALB_TARGET_TYPE;
use crate::k8s::kinds;
use crate::k8s::view::{AlbParameters, IngressClass, Service};
use crate::model::{Finding, Object, code};
use crate::traffic::graph::Graph;

const INSTANCE: &str = "instance";

pub fn check(graph: &Graph, entry: &ServedIngress, service: &Object) -> Option<Finding> {
    if entry.vendor != Vendor::Alb {
        return None;
    }
    let view = Service::of(service);
    if !matches!(view.service_type().text(), "" | "ClusterIP") {
        return None;
    }
    let parameters = match entry
        .definition
        .as_ref()
        .and_then(|class| IngressClass::of(class).parameters_name().as_str())
    {
        // Parameters win over the annotations, so those that the input lacks leave it open.
        Some(name) => Some(
            graph
                .stream
                .find(&entry.ingress, kinds::ALB_PARAMETERS, "", name)
                .found()?,
        ),
        None => None,
    };
    let of_class = parameters
        .as_ref()
        .and_then(|parameters| AlbParameters::of(parameters).target_type().as_str());
    let annotated = view.annotations().get(ALB_TARGET_TYPE).as_str().or(entry
        .view()
        .annotations()
        .get(ALB_TARGET_TYPE)
        .as_str());
    let by_default = || {
        Some(
            graph
                .controller_of(entry)?
                .flags
                .non_empty("default-target-type")
                .unwrap_or(INSTANCE),
        )
    };
    if of_class.or(annotated).or_else(by_default)? != INSTANCE {
        return None;
    }
    let message = format!(
        "its ALB has instance targets, which need a node port, and {service} is a ClusterIP; \
         the Ingress gets no address, or its requests get 503"
    );
    let to_pods = match of_class {
        Some(_) => "write `targetType: ip` in the class's IngressClassParams".to_owned(),
        None => format!("annotate it with `{ALB_TARGET_TYPE}: ip`"),
    };
    let on_ingress = entry.view().annotations().get(ALB_TARGET_TYPE);
    let at = if on_ingress.text() == INSTANCE {
        on_ingress
    } else {
        entry.view().class().unwrap_or(entry.view().spec())
    };
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_ALB, at, message)
            .help(format!("make the Service `type: NodePort`, or {to_pods}")),
    )
}
