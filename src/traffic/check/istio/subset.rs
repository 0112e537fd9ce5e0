//! A subset that the DestinationRules of its host do not define.

use crate::k8s::view::{Destination, DestinationRule};
use crate::model::{Finding, Object, code, is_placeholder};
use crate::traffic::graph::Graph;
use crate::wording::listed_up_to;

pub fn check(graph: &Graph, service: &Object, destination: Destination) -> Option<Finding> {
    missing(graph, service, destination, "those requests get 503")
}

pub fn of_mirror(graph: &Graph, service: &Object, mirror: Destination) -> Option<Finding> {
    missing(graph, service, mirror, "no request is mirrored")
}

fn missing(graph: &Graph, service: &Object, destination: Destination, outcome: &str) -> Option<Finding> {
    let wanted = destination
        .subset()
        .as_str()
        .filter(|name| !name.is_empty() && !is_placeholder(name))?;
    let host = destination.host().text();
    let rules = graph.rules_for(service, host);
    let (rule, _) = rules
        .iter()
        .find(|(rule, is_sure)| *is_sure && graph.are_together(service, rule))?;
    let subsets = rules.iter().flat_map(|(rule, _)| DestinationRule::of(rule).subsets());
    if subsets
        .map(|subset| subset.name().text())
        .any(|name| name == wanted || is_placeholder(name))
    {
        return None;
    }
    let message = format!("it routes to the subset {wanted} of {host}, which {rule} does not define, so {outcome}");
    let defined: Vec<&str> = DestinationRule::of(rule)
        .subsets()
        .map(|subset| subset.name().text())
        .collect();
    let help = match defined[..] {
        [] => "add the subset to that rule".to_owned(),
        _ => format!(
            "add the subset to that rule, or use one that it has: {}",
            listed_up_to(6, defined.iter())
        ),
    };
    Some(
        service
            .finding(code::TRAFFIC_ISTIO_SUBSET, destination.subset(), message)
            .help(help),
    )
}
