//! A file whose objects have all been removed goes too, with the entries that list it.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Carrier;
use crate::input::Slot;
use crate::model::Fields;
use crate::model::file_names::{folder_of, joined, normalised};
use crate::sources::kustomize::document::{At, Author, DocumentHome, DocumentId, SourceDocuments};
use crate::sources::kustomize::tree::{Kustomization, KustomizationKind};

impl Carrier<'_, '_> {
    /// Returns their names.
    pub(super) fn unlist_emptied(&self, documents: &mut SourceDocuments) -> Vec<String> {
        let mut removed = BTreeMap::<usize, Vec<DocumentId>>::new();
        for one in self
            .changes()
            .filter(|one| one.change.after.is_null() && !documents.added.contains_key(&one.item.source))
        {
            if let DocumentHome::File { file, .. } = documents.read[one.item.source.0].home {
                let own = removed.entry(file).or_default();
                own.extend((!own.contains(&one.item.source)).then_some(one.item.source));
            }
        }
        removed.retain(|&file, gone| self.run.tree.edits_files && self.is_emptied(file, gone.len()));
        let mut listers = HashMap::<&String, Vec<_>>::new();
        for node in self.run.tree.nodes.iter().filter(|_| !removed.is_empty()) {
            node.files()
                .for_each(|name| listers.entry(name).or_default().push(node));
        }
        let mut names = Vec::new();
        for (file, gone) in removed {
            let (own, source) = (&self.run.files[file].name, gone[0]);
            let name = normalised(own);
            let entry = |node: &&Kustomization| {
                let list = At::root(node.document).at("resources");
                let is_it = |entry: &Value| normalised(&joined(&node.folder, entry.text())) == name;
                let position = documents.get(&list).items().iter().position(is_it)?;
                let is_editable = self.levels.is_writable(node.document) && documents.get(&list).items().len() > 1;
                is_editable.then(|| list.index(position))
            };
            let nodes = listers.get(&name).map_or(&[][..], Vec::as_slice);
            // A script may name a file that is applied by itself.
            let is_by_hand = nodes.is_empty()
                || nodes
                    .iter()
                    .any(|node| node.role == KustomizationKind::Manifests && node.new_files().is_none());
            let written = nodes.iter().filter(|node| {
                matches!(documents.read[node.document.0].home, DocumentHome::File { .. }) && node.deployer.is_none()
            });
            let Some(entries) = written.map(entry).collect::<Option<Vec<At>>>().filter(|_| !is_by_hand) else {
                continue;
            };
            let reasons = documents
                .reasons(source)
                .iter()
                .take(1)
                .map(|(overlay, _)| (*overlay, "its file is left empty".to_owned()))
                .collect();
            for entry in entries {
                documents.set(
                    &entry,
                    Value::Null,
                    &Author {
                        source,
                        reasons: &reasons,
                    },
                );
            }
            names.push(own.clone());
        }
        names
    }

    /// Git keeps no empty folder, and a deployer fails on a path that is missing. Nor may a comment be lost.
    fn is_emptied(&self, file: usize, removed: usize) -> bool {
        let file = &self.run.files[file];
        let is_comment = |line: &str| line.contains('#') && !line.starts_with("# yaml-language-server");
        let has_content = |slot: &&Slot| !matches!(slot, Slot::Other(value) if value.is_null());
        let slots: Vec<&Slot> = file
            .documents
            .iter()
            .map(|document| &document.slot)
            .filter(has_content)
            .collect();
        let is_kept = |path: &String| !path.to_lowercase().contains("ingress") && !file.name.ends_with(path.as_str());
        slots.len() == removed
            && slots.iter().all(|slot| matches!(slot, Slot::Object(_)))
            && !file.text.lines().any(is_comment)
            && self
                .run
                .outside
                .files_below(folder_of(&file.name), false)
                .iter()
                .any(is_kept)
    }
}
