//! Which control planes share a cluster with a scale set. The cloud provider runs on the control plane, and under
//! `vmType: standard` it cannot see the nodes of a scale set.

use std::collections::{HashMap, HashSet};

use super::kinds::{
    AZURE_MACHINE_POOL, CLUSTER, CLUSTER_CLASS, CLUSTER_LABEL, CONTROL_PLANE_GROUPS, OWNERS, SCALE_SETS,
};
use super::machines::{ConfigUser, namespace_of, pairs};
use crate::engine::{Context, Stream};
use crate::k8s::validity;
use crate::k8s::view::{Metadata, ObjectReference};
use crate::model::Object;

/// The Cluster or ClusterClass that something belongs to.
#[derive(Clone, PartialEq)]
struct ClusterName {
    kind: &'static str,
    name: String,
}

#[derive(Default)]
pub struct ScaleSets {
    /// By namespace, each with its cluster, if the input tells.
    by_namespace: HashMap<String, Vec<(Object, Option<ClusterName>)>>,
    /// For the kind, namespace and name of a control plane, the clusters that refer to it.
    control_planes: HashMap<[String; 3], Vec<ClusterName>>,
}

fn cluster_of(object: &Object) -> Option<ClusterName> {
    if let Some(kind) = [CLUSTER, CLUSTER_CLASS].into_iter().find(|kind| object.is(*kind)) {
        return Some(ClusterName {
            kind: kind.name,
            name: object.name().to_owned(),
        });
    }
    let label = Metadata::of(object).labels().get(CLUSTER_LABEL);
    let cluster = object["spec"]["clusterName"].as_str().or(label.as_str())?;
    Some(ClusterName {
        kind: CLUSTER.name,
        name: cluster.to_owned(),
    })
}

impl ScaleSets {
    pub fn survey(cx: &mut Context) -> Self {
        let mut found = Self::default();
        let mut owned_pools = HashSet::new();
        for owner in cx.stream.of_kinds(&[&OWNERS[..], &[CLUSTER]].concat()) {
            if owner.is(CLUSTER)
                && let Err(finding) = validity::check_spec(&owner)
            {
                cx.report(finding);
            }
            found.add_control_planes(&owner);
            for pool in pairs(&owner).into_iter().map(|pair| pair.infrastructure) {
                if SCALE_SETS.contains(&pool.kind().text()) {
                    owned_pools.insert([namespace_of(pool, &owner), pool.name().text()].map(String::from));
                    found.add(&owner);
                }
            }
        }
        for pool in cx.stream.of_kinds(&[AZURE_MACHINE_POOL]) {
            if !owned_pools.contains(&[pool.namespace(), pool.name()].map(String::from)) {
                found.add(&pool);
            }
        }
        found
    }

    fn add_control_planes(&mut self, owner: &Object) {
        let spec = &owner["spec"];
        let of_class = &spec["controlPlane"];
        for reference in
            [&spec["controlPlaneRef"], &of_class["ref"], &of_class["templateRef"]].map(ObjectReference::new)
        {
            if reference.value().is_object() {
                let key = [
                    reference.kind().text(),
                    namespace_of(reference, owner),
                    reference.name().text(),
                ];
                self.control_planes
                    .entry(key.map(String::from))
                    .or_default()
                    .extend(cluster_of(owner));
            }
        }
    }

    fn add(&mut self, object: &Object) {
        self.by_namespace
            .entry(object.namespace().to_owned())
            .or_default()
            .push((object.clone(), cluster_of(object)));
    }

    /// If the config boots a control plane, a scale set that is in its cluster, or may be.
    pub fn beside(&self, stream: &Stream, config: &Object, users: &[&ConfigUser]) -> Option<&Object> {
        let mut machines: Vec<&Object> = users.iter().map(|user| &user.owner).collect();
        machines.retain(|machine| {
            Metadata::of(machine)
                .labels()
                .contains_key("cluster.x-k8s.io/control-plane")
        });
        if machines.is_empty() && !CONTROL_PLANE_GROUPS.contains(&config.group()) {
            return None;
        }
        let key = |(namespace, name)| [config.kind(), namespace, name].map(String::from);
        let referrers = config
            .identities()
            .into_iter()
            .filter_map(|identity| self.control_planes.get(&key(identity)));
        let mut clusters: Vec<ClusterName> = referrers.flatten().cloned().chain(cluster_of(config)).collect();
        clusters.extend(machines.into_iter().filter_map(cluster_of));

        let may_be_its = |cluster: &Option<ClusterName>| {
            clusters.is_empty() || cluster.as_ref().is_none_or(|cluster| clusters.contains(cluster))
        };
        let mut scale_sets = self.by_namespace.get(config.namespace())?.iter();
        scale_sets
            .find(|(set, cluster)| may_be_its(cluster) && stream.are_related(config, set))
            .map(|(set, _)| set)
    }
}
