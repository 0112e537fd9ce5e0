//! What keeps a controller from reading the cluster, whoever made it.

mod resource_name;
mod subject;

use crate::k8s::view::Binding;
use crate::model::{Finding, Object, Purpose};
use crate::traffic::graph::Graph;
pub use resource_name::check as role;

pub fn binding(graph: &Graph, binding: &Object) -> Vec<Finding> {
    if binding.purpose != Purpose::Manifest {
        return Vec::new();
    }
    Binding::of(binding)
        .subjects()
        .filter_map(|one| subject::check(graph, binding, one))
        .collect()
}
