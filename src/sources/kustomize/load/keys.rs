//! The keys of a kustomization or a config that lbfix does not know. Any of them could change any object.

use std::sync::Arc;

use super::Loader;
use super::nearby::strings;
use super::paths::Gap;
use crate::input::kustomize_keys::{self, Reading};
use crate::model::Step;
use crate::sources::kustomize::document::{At, SheetId};
use crate::sources::kustomize::tree::{BuildStep, Node};

/// What is unknown in these can change only the objects that they make, which no fix edits.
const GENERATORS: [&str; 5] = [
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "helmCharts",
    "helmGlobals",
];

impl Loader<'_> {
    /// Gives the keys of a sheet their usual spelling, and returns those that are unknown.
    pub(super) fn respell(&mut self, id: SheetId, record: &str) -> Vec<At> {
        let sheet = &mut self.tree.sheets[id.0];
        let Reading { spellings, unknown } = kustomize_keys::respell(Arc::make_mut(&mut sheet.value), record);
        // Another kustomization may have used the sheet before.
        if !spellings.is_empty() {
            sheet.spellings = spellings;
        }
        unknown.into_iter().map(|path| At { sheet: id, path }).collect()
    }

    /// For a config, which is a step of the build where it is named.
    pub(super) fn read_config(&mut self, node: &mut Node, sheet: SheetId, record: &str) {
        let unknown = self.respell(sheet, record);
        self.hold_back_for(node, unknown);
    }

    pub(super) fn hold_back_for(&mut self, node: &mut Node, unknown: Vec<At>) {
        for at in unknown {
            let as_written = self.tree.sheets[at.sheet.0].spellings.path_as_written(&at.path);
            self.gap(node, &at, &as_written.to_string(), Gap::Unknown);
            if GENERATORS.iter().any(|key| at.path.0.first() == Some(&Step::key(key))) {
                continue;
            }
            // It may be another way to list resources, so what it names counts as built here.
            let value = self.value(at.sheet);
            let mut words = Vec::new();
            strings(at.path.get(&value), &mut words);
            words.retain(|word| self.is_there(&node.folder, word));
            words.into_iter().for_each(|word| self.include(node, &at, word));
            node.steps.push(BuildStep::unknown(at));
        }
    }
}
