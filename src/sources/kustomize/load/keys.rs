//! The keys of a kustomization or a config that lbfix does not know. Any of them could change any object.

use std::sync::Arc;

use super::TreeLoader;
use super::nearby::strings;
use super::paths::Gap;
use crate::input::kustomize_keys::{self, KeyReading};
use crate::model::Step;
use crate::sources::kustomize::document::{At, DocumentId};
use crate::sources::kustomize::tree::{BuildStep, Kustomization};

/// What is unknown in these can change only the objects that they make, which no fix edits.
const GENERATORS: [&str; 5] = [
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "helmCharts",
    "helmGlobals",
];

impl TreeLoader<'_> {
    /// Gives the keys of a document their usual spelling, and returns those that are unknown.
    pub(super) fn respell(&mut self, id: DocumentId, record: &str) -> Vec<At> {
        let document = &mut self.tree.documents[id.0];
        let KeyReading { spellings, unknown } = kustomize_keys::respell(Arc::make_mut(&mut document.value), record);
        // Another kustomization may have used the document before.
        if !spellings.is_empty() {
            document.spellings = spellings;
        }
        unknown.into_iter().map(|path| At { document: id, path }).collect()
    }

    /// For a config, which is a step of the build where it is named.
    pub(super) fn read_config(&mut self, node: &mut Kustomization, document: DocumentId, record: &str) {
        let unknown = self.respell(document, record);
        self.withhold_for(node, unknown);
    }

    pub(super) fn withhold_for(&mut self, node: &mut Kustomization, unknown: Vec<At>) {
        for at in unknown {
            let as_written = self.tree.documents[at.document.0].spellings.path_as_written(&at.path);
            self.gap(node, &at, &as_written.to_string(), Gap::Unknown);
            if GENERATORS.iter().any(|key| at.path.0.first() == Some(&Step::key(key))) {
                continue;
            }
            // It may be another way to list resources, so what it names counts as built here.
            let value = self.value(at.document);
            let mut words = Vec::new();
            strings(at.path.get(&value), &mut words);
            words.retain(|word| self.is_there(&node.folder, word));
            words.into_iter().for_each(|word| self.include(node, &at, word));
            node.steps.push(BuildStep::unknown(at));
        }
    }
}
