//! Puts the findings about a cluster's objects at their sources.

use std::collections::HashSet;

use super::Clusters;
use super::objects::{ClusterObject, ObjectSource};
use super::site::{Placer, Site};
use crate::deployers::named_hosts;
use crate::deployers::stand_in::{self, UnseenPart};
use crate::model::{Finding, Path};
use crate::sources::kustomize::{TreeRun, findings};

impl Clusters {
    pub(super) fn place(
        &self,
        run: &TreeRun,
        placer: &Placer,
        object: &ClusterObject,
        mut finding: Finding,
    ) -> Finding {
        let (part, field) = (&self.parts[object.part], finding.field.clone());
        let is_built = matches!(object.source, ObjectSource::Built(_) | ObjectSource::Rendered(_));
        finding
            .builds
            .extend((is_built && !part.name.is_empty()).then(|| part.name.clone()));
        let site = match (&object.source, part.release()) {
            (ObjectSource::Built(item), _) => {
                let writer = findings::writer_of(item, &field, &run.tree.documents).filter(|_| !field.is_root());
                finding.field = if item.is_added { Path::default() } else { field };
                return findings::placed(run, item, writer, finding);
            }
            (ObjectSource::Glimpse(site), _) => (*site).clone(),
            (ObjectSource::Unseen(unseen), _) => {
                (finding.object, finding.field) = (None, Path::default());
                unseen.sites[UnseenPart::host_at(&field).unwrap_or(0)].clone()
            }
            (ObjectSource::Rendered(position), Some(release)) => {
                let host = self.site_of_host(object, &field);
                host.unwrap_or_else(|| release.site_of_object(*position))
            }
            (ObjectSource::Release, Some(release)) => {
                (finding.object, finding.field) = (None, Path::default());
                match stand_in::value_at(&field) {
                    Some(path) => release.site_of_value(&path, &self.holders),
                    None => release.site.at(stand_in::field_at(&field, &release.release)),
                }
            }
            (ObjectSource::Rendered(_) | ObjectSource::Release, None) => return finding,
        };
        placer.place(&site, &field, finding)
    }

    /// Where the values of a rendered route name the host that a field belongs to, or else its first.
    fn site_of_host(&self, object: &ClusterObject, field: &Path) -> Option<Site> {
        let release = self.parts[object.part].release().filter(|_| object.is_route())?;
        let rule = Path(field.0.iter().take(3).cloned().collect());
        let own = rule.get(&object.value)["host"]
            .as_str()
            .or(field.get(&object.value).as_str())
            .map(str::to_owned);
        let names = own.into_iter().chain(
            named_hosts::in_manifest(&object.value)
                .into_iter()
                .map(|host| host.name),
        );
        let in_values = named_hosts::in_release(&release.release, &[]);
        let host = names
            .into_iter()
            .find_map(|name| in_values.iter().find(|host| host.name == name))?;
        Some(release.site_of_value(&host.field, &self.holders))
    }

    /// What following the deployers has found.
    pub(super) fn own_findings(&self, placer: &Placer) -> Vec<Finding> {
        let entries: HashSet<usize> = self
            .all
            .iter()
            .flat_map(|cluster| &cluster.parts)
            .map(|&part| self.parts[part].entry)
            .collect();
        let parts = self.parts.iter().filter(|part| entries.contains(&part.entry));
        let place = |(site, finding): &(Site, Finding)| placer.place(site, &finding.field, finding.clone());
        parts
            .flat_map(|part| &part.findings)
            .map(place)
            .chain(self.findings.clone())
            .collect()
    }
}
