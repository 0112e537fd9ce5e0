//! What the sources of a cluster rule out before any overlay runs, and where they have room for a Gateway.

use crate::deployers::stand_in::HASH;
use crate::engine::{ClusterSources, Hold};
use crate::k8s::kinds;
use crate::model::Id;
use crate::sources::clusters::levels::Levels;
use crate::sources::clusters::objects::{ClusterObject, ObjectSource, PartBuild};
use crate::sources::clusters::{Cluster, Clusters};

/// `what` is what would be written.
pub fn unwritable(what: &str) -> Hold {
    Hold::new(
        "a file that may not change",
        format!(
            "no file that its cluster is given can take {what}: they are outside the paths given, ignored or left alone, or lack its variables"
        ),
        "run lbfix with --write or --diff on a folder that holds the bases and all their overlays",
    )
}

pub fn of_cluster(
    clusters: &Clusters,
    cluster: &Cluster,
    objects: &[ClusterObject],
    levels: &Levels,
    builds: &[PartBuild],
) -> ClusterSources {
    let mut sources = ClusterSources {
        gateway_prefix: cluster.gateway_prefix,
        ..ClusterSources::default()
    };
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| !object.is_guest) {
        let is_ingress = object.header.is(kinds::INGRESS);
        if let Some(hold) = is_ingress.then(|| hold_on(clusters, object, levels)).flatten() {
            sources.holds.insert(Id(position), hold);
            continue;
        }
        let is_workload = kinds::WORKLOADS.iter().any(|&kind| object.header.is(kind));
        let may_be_controller = matches!(object.source, ObjectSource::Release)
            || (is_workload && !clusters.parts[object.part].controller_namespaces.is_empty());
        let home = (is_ingress || may_be_controller).then(|| gateway_namespace(object, levels, builds));
        sources
            .gateway_homes
            .extend(home.flatten().map(|namespace| (Id(position), namespace)));
    }
    sources
}

fn hold_on(clusters: &Clusters, ingress: &ClusterObject, levels: &Levels) -> Option<Hold> {
    let part = &clusters.parts[ingress.part];
    let Some(item) = ingress.item() else {
        let message = format!(
            "its Ingress comes from the chart of {}, and lbfix writes no routes for a release",
            part.name
        );
        return Some(Hold::new(
            "an Ingress of a release",
            message,
            "pipe what `helm template` prints to lbfix, and add those routes beside the release",
        ));
    };
    if item.unknown_effect.is_some() {
        let message = format!(
            "in {} its Ingress meets a plugin, a key that lbfix does not know, or a patch that cannot be read or applied",
            part.name
        );
        return Some(Hold::new(
            "a build that cannot be followed",
            message,
            "pipe what kustomize builds to lbfix",
        ));
    }
    if ingress.header.namespace().contains("{{") {
        let message = format!(
            "{} puts its Ingress into a namespace that lbfix cannot work out",
            part.name
        );
        return Some(Hold::new(
            "a namespace that is a template",
            message,
            "state the namespace in the Ingress",
        ));
    }
    if ingress.value.to_string().contains(HASH) {
        let message = "its Ingress names a generated Secret, whose hash kustomize follows into an Ingress and not into a Gateway or a policy";
        return Some(Hold::new(
            "a generated Secret",
            message,
            "set `disableNameSuffixHash: true` in the generator's options",
        ));
    }
    if !levels.is_writable(item.source) && levels.of(ingress.part, Some(item)).is_empty() {
        return Some(unwritable("its routes"));
    }
    part.folder()?.doubt.clone()
}

/// None if no file beside the object can hold a Gateway for this cluster alone.
fn gateway_namespace(object: &ClusterObject, levels: &Levels, builds: &[PartBuild]) -> Option<String> {
    let (part, item) = levels.written(object, builds)?;
    let level = levels
        .of(part, Some(item))
        .into_iter()
        .find(|level| level.is_exclusive && !level.renames())?;
    // Flux applies the Gateway before Helm could create the release's namespace, but the HelmRelease's own is there.
    let of_flux = item.value["metadata"]["namespace"]
        .as_str()
        .filter(|_| item.value["kind"] == kinds::HELM_RELEASE.name);
    let namespace = level.namespace().or(of_flux).unwrap_or(object.header.namespace());
    ((!namespace.is_empty() || object.header.is(kinds::INGRESS)) && !namespace.contains("{{"))
        .then(|| namespace.to_owned())
}
