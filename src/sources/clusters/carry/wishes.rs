//! The new objects that no chart makes, each with the best place that is left for it.

use std::collections::HashSet;

use serde_json::Value;

use super::places::{Destination, Placement};
use super::release::ReleaseStep;
use super::{Carrier, ClusterRefusal, Restraint, RuledOut, gateway_of, holds, is_gateway, rename};
use crate::engine::Hold;
use crate::model::ObjectName;
use crate::sources::pipe::PipedAddition;
use crate::wording::Command;

pub struct Wish {
    pub cluster: usize,
    /// Its position among the cluster's additions.
    pub addition: usize,
    /// As the cluster must get it.
    pub value: Value,
    pub placement: Placement,
}

impl Wish {
    /// Whether a build shows it. Only a render shows what goes into a release.
    pub fn is_built(&self) -> bool {
        !matches!(self.placement.destination, Destination::Release(..))
    }
}

impl<'a> Carrier<'a, '_> {
    pub(super) fn addition_of(&self, wish: &Wish) -> &'a PipedAddition {
        &self.goals[wish.cluster].wanted.additions[wish.addition]
    }

    pub(super) fn wishes(
        &self,
        steps: &[ReleaseStep],
        ruled_out: &RuledOut,
        refusals: &mut Vec<ClusterRefusal>,
    ) -> Vec<Wish> {
        let mut wishes = Vec::new();
        for (cluster, goal) in self.goals.iter().enumerate() {
            if goal.wanted.additions.is_empty() {
                continue;
            }
            let own = || steps.iter().filter(|step| step.cluster == cluster);
            let taken: HashSet<usize> = own().flat_map(|step| &step.taken).copied().collect();
            let renames = own().flat_map(|step| step.renames.clone()).collect();
            let spare = self.spare_levels(cluster);
            for (addition, wanted) in goal.wanted.additions.iter().enumerate() {
                if taken.contains(&addition) {
                    continue;
                }
                let value = rename::applied(&wanted.value, &renames);
                let tried = ruled_out
                    .places
                    .get(&(cluster, addition))
                    .map_or(&[][..], Vec::as_slice);
                let is_new = |placement: &Placement| tried.iter().all(|(failed, _)| *failed != placement.destination);
                let mut project = None;
                let is_admitted = |placement: &Placement| {
                    let against = self.project_against(placement.part, &value);
                    project = project.or(against);
                    against.is_none()
                };
                let placement = self
                    .placements(cluster, wanted.beside, &value, &spare)
                    .filter(is_new)
                    .find(is_admitted);
                match placement {
                    Some(placement) => wishes.push(Wish {
                        cluster,
                        addition,
                        value,
                        placement,
                    }),
                    None => refusals.push(match project {
                        Some(project) => refusal_by_project(cluster, wanted, project),
                        None => self.refusal_of(cluster, wanted, tried.last().map(|(_, why)| why)),
                    }),
                }
            }
        }
        wishes
    }

    fn refusal_of(&self, cluster: usize, addition: &PipedAddition, failure: Option<&String>) -> ClusterRefusal {
        let name = ObjectName::of(&addition.value);
        let part = &self.clusters.parts[self.goals[cluster].objects[addition.beside].part];
        let is_of_gateway = gateway_of(&addition.value).is_some();
        let own_gateway = format!(
            "write the Gateway yourself, and give {} in place of className",
            Command::set("gateway-api.gateway", "NAMESPACE/NAME")
        );
        let (message, help) = match (failure, part.release().filter(|_| self.run.tree.edits_files)) {
            (Some(why), _) => (
                format!("wherever lbfix could write its {name}, {why}"),
                "give each cluster a kustomization or a values file of its own",
            ),
            (None, Some(release)) if release.is_by_hand && is_of_gateway => (
                "no deployer installs its chart, and a Gateway for other hosts too cannot go into that".to_owned(),
                "",
            ),
            (None, Some(release)) if release.is_by_hand && name.namespace != release.release.namespace => (
                format!(
                    "no deployer installs its chart, so lbfix does not know the namespace that its {name} must name"
                ),
                "write that object yourself, and give the release's namespace with --namespace",
            ),
            (None, Some(release)) if release.is_by_hand => (
                format!(
                    "no deployer installs its chart, and lbfix can write no template that makes its {name} under every release name"
                ),
                "give the release's name with `--helm-arg=--name-template=NAME`, or write that template yourself",
            ),
            (None, Some(_)) => (
                format!(
                    "neither the values of {} nor any folder that its cluster is given can take its {name}",
                    part.name
                ),
                "give its deployer a folder of manifests, as a second source, and add that to the paths",
            ),
            (None, None) => return hold(cluster, addition, holds::unwritable(&format!("its {name}"))),
        };
        let help = if is_of_gateway { &own_gateway } else { help };
        hold(cluster, addition, Hold::new("no place for a new object", message, help))
    }

    /// What was left over may be a part of another cluster, which must not get two Gateways of one name.
    pub(super) fn clashing_gateways(&self) -> Vec<ClusterRefusal> {
        let mut taken = HashSet::new();
        for (cluster, goal) in self.clusters.all.iter().zip(self.goals) {
            let own = goal
                .objects
                .iter()
                .filter(|object| !object.is_guest)
                .map(|object| &*object.value);
            let gateways = own
                .chain(goal.wanted.additions.iter().map(|addition| &addition.value))
                .filter(|value| is_gateway(value));
            taken.extend(gateways.map(|value| (&cluster.name, ObjectName::of(value))));
        }
        let mut refusals = Vec::new();
        for (number, (cluster, goal)) in self.clusters.all.iter().zip(self.goals).enumerate() {
            for addition in &goal.wanted.additions {
                let name = ObjectName::of(&addition.value);
                if let Some(other) = cluster
                    .may_belong_to
                    .iter()
                    .find(|other| taken.contains(&(other, name.clone())))
                {
                    let message = format!("it may be deployed to the cluster {other}, which has a {name} of its own");
                    let help = "say under `clusters` in the config which paths go to which cluster";
                    refusals.push(hold(
                        number,
                        addition,
                        Hold::new("two clusters that may be one", message, help),
                    ));
                }
            }
        }
        refusals
    }
}

fn refusal_by_project(cluster: usize, addition: &PipedAddition, project: &str) -> ClusterRefusal {
    let message = format!(
        "the AppProject {project} does not admit its {}",
        ObjectName::of(&addition.value)
    );
    hold(
        cluster,
        addition,
        Hold::new(
            "an AppProject",
            message,
            "add that kind and that namespace to the project",
        ),
    )
}

fn hold(cluster: usize, addition: &PipedAddition, hold: Hold) -> ClusterRefusal {
    ClusterRefusal {
        cluster,
        object: addition.beside,
        restraint: match gateway_of(&addition.value) {
            Some(_) => Restraint::NoGateway(hold),
            None => Restraint::Hold(hold),
        },
    }
}
