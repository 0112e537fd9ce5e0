//! Whatever runs pods: a Deployment, a Job, a bare Pod.

use super::common::{LabelSelector, Metadata};
use super::field::{Field, views};
use super::pod::{Container, PodSpec, PodTemplate};
use crate::k8s::kinds;
use crate::model::Object;

views! {
    pub struct Workload: of, new;
    /// How pods are replaced in a rollout.
    pub struct Strategy: new;
    /// The spec of a PodDisruptionBudget.
    pub struct BudgetSpec;
}

impl<'a> Workload<'a> {
    pub fn spec(self) -> Field<'a> {
        self.key("spec")
    }

    pub fn selector(self) -> LabelSelector<'a> {
        LabelSelector(self.key("spec").key("selector"))
    }

    pub fn replicas(self) -> Field<'a> {
        self.key("spec").key("replicas")
    }

    pub fn paused(self) -> Field<'a> {
        self.key("spec").key("paused")
    }

    /// A Deployment's.
    pub fn strategy(self) -> Strategy<'a> {
        Strategy(self.key("spec").key("strategy"))
    }

    /// A DaemonSet's or a StatefulSet's.
    pub fn update_strategy(self) -> Strategy<'a> {
        Strategy(self.key("spec").key("updateStrategy"))
    }

    pub fn metadata(self) -> Metadata<'a> {
        Metadata::inside(self.0)
    }

    /// A Pod is its own template.
    pub fn template(self) -> PodTemplate<'a> {
        let is_pod = self.key("kind").text() == kinds::POD.name;
        PodTemplate(if is_pod { self.0 } else { self.spec().key("template") })
    }

    pub fn pod(self) -> PodSpec<'a> {
        self.template().spec()
    }

    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        self.pod().containers()
    }

    /// The number of the container port with this name.
    pub fn port_named(self, name: &str) -> Option<i64> {
        let mut ports = self.pod().all_containers().flat_map(Container::ports);
        ports
            .find(|port| port.name().as_str() == Some(name))?
            .number()
            .value()
            .as_i64()
    }
}

impl<'a> Strategy<'a> {
    pub fn strategy_type(self) -> Field<'a> {
        self.key("type")
    }

    pub fn rolling_update(self) -> Field<'a> {
        self.key("rollingUpdate")
    }

    pub fn max_surge(self) -> Field<'a> {
        self.rolling_update().key("maxSurge")
    }

    pub fn max_unavailable(self) -> Field<'a> {
        self.rolling_update().key("maxUnavailable")
    }
}

impl<'a> BudgetSpec<'a> {
    pub fn of(budget: &'a Object) -> Self {
        Self(Field::root(budget.value()).key("spec"))
    }

    pub fn selector(self) -> LabelSelector<'a> {
        LabelSelector(self.key("selector"))
    }

    pub fn min_available(self) -> Field<'a> {
        self.key("minAvailable")
    }

    pub fn max_unavailable(self) -> Field<'a> {
        self.key("maxUnavailable")
    }
}
