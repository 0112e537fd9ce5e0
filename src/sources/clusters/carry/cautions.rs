//! What Flux needs before it deploys what has been written for a release.

use std::collections::{BTreeSet, HashSet};

use super::wishes::Wish;
use super::{Carrier, SourcesDraft};
use crate::k8s::kinds;
use crate::model::file_names::{is_inside, joined};
use crate::model::{Fields, Finding, code};
use crate::sources::clusters::site::Placer;

impl Carrier<'_, '_> {
    pub(super) fn cautions(&self, draft: &SourcesDraft, wishes: &[Wish]) -> Vec<Finding> {
        let placer = Placer::new(self.run);
        [
            self.of_old_versions(draft, &placer),
            self.of_late_namespaces(wishes, &placer),
        ]
        .concat()
    }

    fn of_old_versions(&self, draft: &SourcesDraft, placer: &Placer) -> Vec<Finding> {
        let caution = |(file, part): (&String, usize)| {
            let own = self.clusters.parts[part].release()?;
            let (folder, field) = own
                .release
                .chart
                .folder
                .as_ref()
                .zip(own.release.chart.follows_version.as_ref())?;
            let message = "its chart has changed, and Flux takes a chart from Git anew only when its version does";
            let finding = Finding::new(code::HELM_BEHAVIOUR, message);
            let help = format!(
                "raise `version` in {}, or set `reconcileStrategy: Revision`",
                joined(folder, "Chart.yaml")
            );
            is_inside(file, folder).then(|| (folder, placer.place(&own.site, field, finding.help(help))))
        };
        let mut charts = HashSet::new();
        let all = draft
            .release_edits
            .iter()
            .filter_map(|edit| caution((&edit.file, edit.part)));
        all.filter(|(folder, _)| charts.insert(*folder))
            .map(|(_, finding)| finding)
            .collect()
    }

    /// On a new cluster Flux would fail on the new objects, and never reach the HelmRelease that makes their namespace.
    fn of_late_namespaces(&self, wishes: &[Wish], placer: &Placer) -> Vec<Finding> {
        let built = wishes.iter().filter(|wish| wish.is_built());
        let anchors: BTreeSet<(usize, usize)> = built
            .map(|wish| (wish.cluster, self.addition_of(wish).beside))
            .collect();
        let mut namespaces = HashSet::new();
        let caution = |(cluster, position): (usize, usize)| {
            let objects = &self.goals[cluster].objects;
            let (own, namespace) = (
                self.clusters.parts[objects[position].part].release()?,
                objects[position].header.namespace(),
            );
            let (_, deployer) = self.levels.written(&objects[position], self.builds)?;
            let is_made_by_helm = objects[position].header.is(kinds::INGRESS)
                && own.release.creates_namespace
                && deployer.value["metadata"]["namespace"].text() != namespace
                && namespaces.insert(namespace)
                && !objects
                    .iter()
                    .any(|object| object.header.is(kinds::NAMESPACE) && object.header.name() == namespace);
            let message = format!(
                "only Helm creates the namespace {namespace}, which the new objects beside this release need first on a new cluster"
            );
            let finding = Finding::new(code::HELM_BEHAVIOUR, message).help("add a Namespace object to the repository");
            is_made_by_helm.then(|| placer.place(&own.site, &"spec.targetNamespace".into(), finding))
        };
        anchors.into_iter().filter_map(caution).collect()
    }
}
