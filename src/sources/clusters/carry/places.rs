//! Where a new object could be written, the best place first.

use serde_json::Value;

use super::as_source::{Setting, VariableSpellings};
use super::{Carrier, gateway_of};
use crate::k8s::kinds;
use crate::model::file_names::joined;
use crate::model::{Fields, same};
use crate::sources::clusters::levels::FileLevel;
use crate::sources::clusters::objects::ClusterObject;
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::document::DocumentId;
use crate::sources::kustomize::tree::Mark;

/// Of the other parts of a cluster, so many are tried for an object that fits nowhere near its Ingress.
const MOST_SPARE_LEVELS: usize = 3;
const MOST_NUMBERED_NAMES: usize = 100;

#[derive(PartialEq, Eq, Hash)]
pub enum Destination {
    Beside(DocumentId),
    /// With the kustomization that is to list it.
    NewFile(String, Option<DocumentId>),
}

pub struct Placement {
    pub destination: Destination,
    /// As it is written there.
    pub value: Value,
    /// The document whose manner a new file takes.
    pub neighbour: DocumentId,
}

impl<'a> Carrier<'a, '_> {
    /// Those of the cluster's parts that leave a new object as it is written.
    pub(super) fn spare_levels(&self, cluster: usize) -> Vec<FileLevel<'a>> {
        let parts = self.clusters.all[cluster]
            .parts
            .iter()
            .filter(|&&part| self.clusters.parts[part].parent.is_some());
        let levels = parts.flat_map(|&part| self.levels.of(part, None));
        levels
            .filter(|level| level.is_exclusive && level.namespace().is_none() && !level.renames())
            .take(MOST_SPARE_LEVELS)
            .collect()
    }

    /// A Gateway and its policies get a file of their own. Anything else stands beside its Ingress, unless an overlay changes that.
    pub(super) fn candidates(
        &self,
        anchor: &ClusterObject,
        wanted: &Value,
        spare: &[FileLevel<'a>],
        spellings: &VariableSpellings,
    ) -> Vec<Placement> {
        let Some((part, item)) = self.levels.written(anchor, self.builds) else {
            return Vec::new();
        };
        let source = self.before.value(item.source);
        let candidate = |destination: Destination, part: usize, marks: &[&Mark]| {
            let setting = Setting {
                folder: self.clusters.parts[part].folder()?,
                marks,
                neighbour: source,
                is_beside: matches!(destination, Destination::Beside(_))
                    && same(&anchor.value["metadata"]["namespace"], &wanted["metadata"]["namespace"]),
            };
            Some(Placement {
                value: spellings.added(wanted, &setting)?,
                destination,
                neighbour: item.source,
            })
        };
        let stem = file_stem(wanted, source);
        let in_file = |level: &FileLevel| {
            candidate(
                Destination::NewFile(self.free_name(&level.folder, &stem)?, level.listed_in),
                level.part,
                &level.marks,
            )
        };
        let may_stand_beside =
            self.levels.is_writable(item.source) && (item.bases.is_empty() || is_as_written(item, source));
        let beside = may_stand_beside
            .then(|| candidate(Destination::Beside(item.source), part, &self.levels.marks(part, item)))
            .flatten();

        let (mut levels, goes_with_gateway) = (self.levels.of(part, Some(item)), gateway_of(wanted).is_some());
        if goes_with_gateway && anchor.header.is(kinds::INGRESS) {
            levels.reverse();
        } else if !goes_with_gateway {
            // Beside the last patch of the Ingress; and a base's own build must not get the routes of another.
            levels.sort_by_key(|level| !level.is_final);
        }
        let own_files = levels.iter().filter_map(in_file);
        let other_files = spare.iter().filter_map(in_file);
        if goes_with_gateway && !anchor.header.is(kinds::GATEWAY) {
            own_files.chain(other_files).chain(beside).collect()
        } else {
            beside.into_iter().chain(own_files).chain(other_files).collect()
        }
    }

    fn free_name(&self, folder: &str, stem: &str) -> Option<String> {
        let name = |number: usize| {
            joined(
                folder,
                &if number == 1 {
                    format!("{stem}.yaml")
                } else {
                    format!("{stem}-{number}.yaml")
                },
            )
        };
        let free = (1..=MOST_NUMBERED_NAMES)
            .map(name)
            .find(|name| self.run.outside.read(name.as_ref()).is_err());
        free.filter(|name| !self.run.config.exclude.has(name) && !self.run.outside.would_ignore(name))
    }
}

/// Whether the routes that are right for the built Ingress are right for its base too.
fn is_as_written(item: &BuiltObject, source: &Value) -> bool {
    let keeps_annotations = item.touches.is_empty()
        || same(
            &item.value["metadata"]["annotations"],
            &source["metadata"]["annotations"],
        );
    same(&item.value["spec"], &source["spec"]) && keeps_annotations
}

/// `neighbour` is the source of what the object is added for.
fn file_stem(wanted: &Value, neighbour: &Value) -> String {
    let words = |name: &Value| {
        let name = name.text().to_lowercase();
        name.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(8)
            .collect::<Vec<_>>()
            .join("-")
    };
    let stem = match (
        words(gateway_of(wanted).unwrap_or(&wanted["metadata"]["name"])),
        words(&neighbour["metadata"]["name"]),
    ) {
        (name, _) if gateway_of(wanted).is_some() && name.contains("gateway") => name,
        (name, _) if gateway_of(wanted).is_some() => format!("{name}-gateway"),
        (_, name) if neighbour["kind"] == kinds::INGRESS.name => format!("{name}-route"),
        (name, _) => name,
    };
    stem[..stem.len().min(120)].trim_start_matches('-').to_owned()
}
