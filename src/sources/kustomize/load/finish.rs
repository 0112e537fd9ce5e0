//! Settles which builds the overlays run on, and takes their objects out of the stream of plain manifests.

use std::collections::HashSet;

use super::TreeLoader;
use crate::model::file_names::normalised;
use crate::model::{Finding, Purpose};
use crate::sources::kustomize::document::{DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{self, BuildStep, Kustomization, KustomizationKind, Tree};

fn objects(node: &Kustomization) -> impl Iterator<Item = DocumentId> {
    let object = |step: &BuildStep| {
        if let BuildStep::Object(document) = step {
            Some(*document)
        } else {
            None
        }
    };
    node.steps.iter().filter_map(object)
}

impl TreeLoader<'_> {
    /// `deployed` are the builds of the deployers that the repository really runs.
    pub fn finish(mut self, deployed: &[usize]) -> Result<Tree, Finding> {
        self.choose_repaired(deployed);
        let mut read = HashSet::new();
        for node in self.tree.nodes.iter().filter(|node| node.is_repaired) {
            read.extend(node.files().cloned());
            let own = tree::file_of(&self.tree.documents, &self.loaded.files, node.document);
            read.extend(node.deployer.is_none().then(|| normalised(own)));
        }
        for name in read {
            let objects = self
                .loaded
                .file_named(&name)
                .map(|file| self.objects_of(file))
                .unwrap_or_default();
            for id in objects.into_iter().filter(|id| self.documents.contains_key(id)) {
                self.loaded.objects[id.0].purpose = Purpose::Instruction;
                self.tree.read_files.insert(name.clone());
            }
        }
        for document in self.tree.nodes.iter().filter(|node| node.is_built()).flat_map(objects) {
            if let DocumentHome::File { id, .. } = self.tree.documents[document.0].home {
                self.loaded.objects[id.0].purpose = Purpose::Evidence;
            }
        }
        self.refusal.map_or(Ok(self.tree), Err)
    }

    fn choose_repaired(&mut self, deployed: &[usize]) {
        let nodes = &mut self.tree.nodes;
        for &number in deployed {
            let node = &mut nodes[number];
            node.is_repaired |= node.role == KustomizationKind::Deployer && node.is_input;
        }
        // A fix in a file that a kustomization lists must be right too where the file is applied as it is.
        let built: HashSet<DocumentId> = nodes.iter().filter(|node| node.is_repaired).flat_map(objects).collect();
        for &number in deployed {
            let shares_a_file = objects(&nodes[number]).any(|document| built.contains(&document));
            nodes[number].is_repaired |= shares_a_file && nodes[number].is_input;
        }
        nodes.iter_mut().for_each(|node| node.is_included = false);
        for number in (0..nodes.len()).rev() {
            let bases: Vec<usize> = nodes[number].bases().filter(|_| nodes[number].is_repaired).collect();
            for base in bases {
                (nodes[base].is_repaired, nodes[base].is_included) = (true, true);
            }
        }
    }
}
