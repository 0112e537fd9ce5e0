//! Argo CD syncs nothing of an Application that has an object which its project does not admit.

use std::collections::HashMap;

use serde_json::Value;

use super::{Carrier, ClusterGoal};
use crate::deployers::project;
use crate::k8s::kinds;

/// By name. They are in the cluster of Argo CD, which may be another than the one deployed to.
pub type Projects<'a> = HashMap<&'a str, Vec<&'a Value>>;

pub fn among<'a>(goals: &'a [ClusterGoal]) -> Projects<'a> {
    let mut projects = Projects::new();
    for object in goals
        .iter()
        .flat_map(|goal| &goal.objects)
        .filter(|object| object.header.is(kinds::APP_PROJECT))
    {
        projects.entry(object.header.name()).or_default().push(&object.value);
    }
    projects
}

impl Carrier<'_, '_> {
    /// The name of the project that keeps this part from deploying the object.
    pub(super) fn project_against(&self, part: usize, object: &Value) -> Option<&str> {
        let name = self.clusters.parts[part].project.as_deref()?;
        (!self.projects.get(name)?.iter().any(|own| project::admits(own, object))).then_some(name)
    }
}
