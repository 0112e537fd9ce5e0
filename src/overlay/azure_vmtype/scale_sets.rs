//! Which control planes share a cluster with a scale set. The cloud provider runs on the control plane, and under
//! `vmType: standard` it cannot see the nodes of a scale set.

use std::collections::{HashMap, HashSet};

use super::kinds::{AZURE_MACHINE_POOL, CLUSTER, CLUSTER_CLASS, CONTROL_PLANE_GROUPS, OWNERS, SCALE_SETS};
use super::machines::{User, namespace_of, pairs};
use crate::k8s::validity;
use crate::model::{Context, Fields, Object, Stream};

/// The kind and name of the Cluster or ClusterClass that something belongs to.
type Whole = (&'static str, String);

#[derive(Default)]
pub struct ScaleSets {
    /// By namespace, each with its whole, if the input tells.
    by_namespace: HashMap<String, Vec<(Object, Option<Whole>)>>,
    /// For the kind, namespace and name of a control plane, the wholes that refer to it.
    control_planes: HashMap<[String; 3], Vec<Whole>>,
}

fn whole_of(object: &Object) -> Option<Whole> {
    if let Some(kind) = [CLUSTER, CLUSTER_CLASS].into_iter().find(|kind| object.is(*kind)) {
        return Some((kind.name, object.name().to_owned()));
    }
    let label = &object["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"];
    let cluster = object["spec"]["clusterName"].as_str().or(label.as_str())?;
    Some((CLUSTER.name, cluster.to_owned()))
}

impl ScaleSets {
    pub fn survey(cx: &mut Context) -> Self {
        let mut found = Self::default();
        let mut owned_pools = HashSet::new();
        for owner in cx.stream.of_kinds(&[&OWNERS[..], &[CLUSTER]].concat()) {
            if owner.is(CLUSTER) {
                validity::check_spec(&owner).unwrap_or_else(|finding| cx.report(finding));
            }
            let spec = &owner["spec"];
            for reference in
                [&spec["controlPlaneRef"], &spec["controlPlane"]["ref"], &spec["controlPlane"]["templateRef"]]
            {
                if reference.is_object() {
                    let key = [reference["kind"].text(), namespace_of(reference, &owner), reference["name"].text()];
                    found.control_planes.entry(key.map(String::from)).or_default().extend(whole_of(&owner));
                }
            }
            for (_, pool) in pairs(&owner).into_iter().filter(|(_, pool)| SCALE_SETS.contains(&pool["kind"].text())) {
                owned_pools.insert([namespace_of(pool, &owner), pool["name"].text()].map(String::from));
                found.add(&owner);
            }
        }
        for pool in cx.stream.of_kinds(&[AZURE_MACHINE_POOL]) {
            if !owned_pools.contains(&[pool.namespace(), pool.name()].map(String::from)) {
                found.add(&pool);
            }
        }
        found
    }

    fn add(&mut self, object: &Object) {
        self.by_namespace.entry(object.namespace().to_owned()).or_default().push((object.clone(), whole_of(object)));
    }

    /// If the config boots a control plane, a scale set that is in its cluster, or may be.
    pub fn beside(&self, stream: &Stream, config: &Object, users: &[&User]) -> Option<&Object> {
        let is_control_machine =
            |user: &&&User| user.owner["metadata"]["labels"].get("cluster.x-k8s.io/control-plane").is_some();
        let machines: Vec<&&User> = users.iter().filter(is_control_machine).collect();
        if machines.is_empty() && !CONTROL_PLANE_GROUPS.contains(&config.group()) {
            return None;
        }
        let key = |(namespace, name)| [config.kind(), namespace, name].map(String::from);
        let referrers = config.identities().into_iter().filter_map(|identity| self.control_planes.get(&key(identity)));
        let mut wholes: Vec<Whole> = referrers.flatten().cloned().chain(whole_of(config)).collect();
        wholes.extend(machines.iter().filter_map(|machine| whole_of(&machine.owner)));

        let may_be_its =
            |whole: &Option<Whole>| wholes.is_empty() || whole.as_ref().is_none_or(|whole| wholes.contains(whole));
        let mut scale_sets = self.by_namespace.get(config.namespace())?.iter();
        scale_sets.find(|(set, whole)| may_be_its(whole) && stream.are_related(config, set)).map(|(set, _)| set)
    }
}
