//! What the sources of a cluster rule out before any overlay runs, and where they have room for a Gateway.

use super::ClusterGoal;
use crate::deployers::lingering;
use crate::deployers::stand_in::HASH;
use crate::engine::{ClusterSources, Hold};
use crate::k8s::kinds;
use crate::model::{Id, ObjectName};
use crate::sources::clusters::levels::{Affixes, Levels};
use crate::sources::clusters::objects::{ClusterObject, ObjectSource, PartBuild};
use crate::sources::clusters::part::{Part, ReleasePart};
use crate::sources::clusters::site::Site;
use crate::sources::clusters::{Cluster, Clusters};
use crate::sources::helm::ChartRun;

/// `what` is what would be written.
pub fn unwritable(what: &str) -> Hold {
    Hold::new(
        "a file that may not change",
        format!(
            "no file that its cluster is given can take {what}: they are outside the paths given, ignored or left alone, or lack its variables"
        ),
        "run lbfix with --write or --diff on a folder that holds the bases and all their kustomize overlays",
    )
}

pub struct SourceSurvey<'a> {
    pub clusters: &'a Clusters,
    pub levels: &'a Levels<'a>,
    pub builds: &'a [PartBuild],
    pub helm: Option<&'a ChartRun<'a>>,
}

impl SourceSurvey<'_> {
    pub fn of_cluster(&self, cluster: &Cluster, goal: &ClusterGoal) -> ClusterSources {
        let mut sources = ClusterSources {
            written_hosts: goal.spellings.first_of_each(),
            ..ClusterSources::default()
        };
        let mut homes = Vec::new();
        for (position, object) in goal.objects.iter().enumerate().filter(|(_, object)| !object.is_guest) {
            let is_ingress = object.header.is(kinds::INGRESS);
            if let Some(hold) = is_ingress.then(|| self.hold_on(object)).flatten() {
                sources.holds.insert(Id(position), hold);
                continue;
            }
            let release = self.clusters.parts[object.part].release().filter(|_| is_ingress);
            let template = release
                .zip(object.rendered())
                .and_then(|(release, position)| release.own_template(position));
            sources.templated.extend(template.map(|_| Id(position)));
            sources.lingering.extend(
                is_ingress
                    .then(|| self.why_it_lingers(object))
                    .flatten()
                    .map(|why| (Id(position), why)),
            );
            let is_workload = kinds::WORKLOADS.iter().any(|&kind| object.header.is(kind));
            let may_be_controller = matches!(object.source, ObjectSource::Release)
                || (is_workload && !self.clusters.parts[object.part].controller_namespaces.is_empty());
            if is_ingress || may_be_controller {
                homes.push((position, self.levels.affixes(object, self.builds)));
            }
        }
        // Where every build renames, the Gateway has the name that the first one gives it.
        let is_plain = homes.iter().any(|(_, affixes)| *affixes == Affixes::default());
        let chosen = homes
            .first()
            .filter(|_| !is_plain)
            .map(|(_, affixes)| affixes.clone())
            .unwrap_or_default();
        for (position, _) in homes.iter().filter(|(_, affixes)| *affixes == chosen) {
            let namespace = self.gateway_namespace(&goal.objects[*position]);
            sources
                .gateway_homes
                .extend(namespace.map(|namespace| (Id(*position), namespace)));
        }
        let mut releases = cluster
            .parts
            .iter()
            .filter_map(|&part| self.clusters.parts[part].release());
        let of_lone_chart = releases
            .next()
            .filter(|_| cluster.is_lone_chart)
            .map(|own| format!("{}-", own.release.name));
        sources.gateway_prefix = of_lone_chart.unwrap_or(chosen.prefix + cluster.gateway_prefix);
        sources.gateway_suffix = chosen.suffix;
        sources
    }

    fn why_it_lingers(&self, ingress: &ClusterObject) -> Option<String> {
        let part = &self.clusters.parts[ingress.part];
        let awaits_version = |own: &ReleasePart| {
            own.release.chart.follows_version.is_some()
                && ingress
                    .rendered()
                    .is_some_and(|position| own.own_template(position).is_some())
        };
        match part.lingering {
            _ if lingering::asks_to_stay(&ingress.value) => {
                Some(format!("{} asks not to be deleted", ObjectName::from(&ingress.header)))
            }
            Some(why) => Some(format!("the deployer of {} {why}", part.name)),
            None if part.parent.is_none() => Some("nothing of the repository prunes it".to_owned()),
            None => part
                .release()
                .filter(|own| awaits_version(own))
                .map(|_| format!("{} changes only with its chart's version", part.name)),
        }
    }

    fn hold_on(&self, ingress: &ClusterObject) -> Option<Hold> {
        let part = &self.clusters.parts[ingress.part];
        let written = self.levels.written(ingress, self.builds);
        if written.is_some_and(|(_, item)| item.unknown_effect.is_some()) {
            let what = if part.release().is_some() {
                "deployer"
            } else {
                "Ingress"
            };
            let message = format!(
                "in {} its {what} meets a plugin, a key that lbfix does not know, or a patch that cannot be read or applied",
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
            let help = "set `disableNameSuffixHash: true` in the generator's options";
            return Some(Hold::new("a generated Secret", message, help));
        }
        if let Some(item) = ingress.item()
            && !self.levels.is_writable(item.source)
            && self.levels.of(ingress.part, Some(item)).is_empty()
        {
            return Some(unwritable("its routes"));
        }
        let doubt = part
            .doubt
            .as_ref()
            .or(written.and_then(|(holder, _)| self.clusters.parts[holder].doubt.as_ref()));
        doubt
            .cloned()
            .or_else(|| self.hold_on_rendered(ingress, part, part.release()?))
    }

    fn hold_on_rendered(&self, ingress: &ClusterObject, part: &Part, release: &ReleasePart) -> Option<Hold> {
        let text = ingress.value.to_string();
        if text.contains("$(") || ingress.value["spec"].to_string().contains("{{") {
            let message = format!("{} gives its Ingress a value that lbfix cannot work out", part.name);
            let help = "write that value out, or add what the deployer renders to the paths";
            return Some(Hold::new("a value that is a template", message, help));
        }
        if release.is_by_hand && self.helm.is_some_and(|helm| release.has_hosts_by_its_name(helm)) {
            let message =
                "no deployer installs its chart, and its hosts, certificates or annotations follow the release's name";
            let help = "give that name with `--helm-arg=--name-template=NAME`";
            return Some(Hold::new("a release with no name", message, help));
        }
        let unread = release.release.unread.first()?;
        let message = format!(
            "{} may give its Ingress a guard that lbfix does not see, as {}",
            part.name, unread.message
        );
        Some(Hold::of_unread_values(message, &unread.help))
    }

    /// None if nothing beside the object can hold a Gateway for this cluster alone.
    fn gateway_namespace(&self, object: &ClusterObject) -> Option<String> {
        let own = object.header.namespace();
        let release = self.clusters.parts[object.part].release();
        let of_helmfile = |release: &ReleasePart| !release.is_by_hand && matches!(release.site, Site::File(_));
        let has_room = release.is_some_and(|release| of_helmfile(release) || self.clusters.is_installed_once(release));
        self.namespace_in_build(object).or(has_room.then(|| own.to_owned()))
    }

    fn namespace_in_build(&self, object: &ClusterObject) -> Option<String> {
        let (part, item) = self.levels.written(object, self.builds)?;
        let affixes = self.levels.affixes(object, self.builds);
        let mut levels = self.levels.of(part, Some(item)).into_iter();
        let level = levels.find(|level| level.is_exclusive && Affixes::of(&level.marks) == affixes)?;
        // Flux applies the Gateway before Helm could create the release's namespace, but the HelmRelease's own is there.
        let of_flux = item.value["metadata"]["namespace"]
            .as_str()
            .filter(|_| item.value["kind"] == kinds::HELM_RELEASE.name);
        let namespace = level.namespace().or(of_flux).unwrap_or(object.header.namespace());
        ((!namespace.is_empty() || object.header.is(kinds::INGRESS)) && !namespace.contains("{{"))
            .then(|| namespace.to_owned())
    }
}
