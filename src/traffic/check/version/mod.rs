//! Objects of custom kinds in a version that nothing reads. These follow their product's release, not the cluster's.

mod group;
mod removed;
mod traefik;

use super::{each, found};
use crate::k8s::apis;
use crate::model::{Finding, Object, Purpose};
use crate::traffic::graph::Graph;

pub fn check_all(graph: &Graph) -> Vec<Finding> {
    let is_doubtful = |object: &Object| {
        object.purpose == Purpose::Manifest
            && (apis::is_prerelease(object.api_version()) || object.group().starts_with("gateway."))
    };
    each(&graph.stream.matching(is_doubtful), |object| check(graph, object))
}

pub fn check(graph: &Graph, object: &Object) -> Vec<Finding> {
    found([
        removed::check(graph, object),
        group::check(object),
        traefik::check(graph, object),
    ])
}
