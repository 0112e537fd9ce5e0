//! The build of a folder that is deployed. Flux and Argo CD do not wrap its kustomization: they edit it, or write one.
//! From kustomize/kustomize_generator.go in fluxcd/pkg, and util/kustomize/kustomize.go in Argo CD.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{TreeLoader, new_node};
use crate::deployers::{FolderOrder, ManifestFilter};
use crate::input::{KustomizationFile, Origin};
use crate::model::file_names::{folder_of, joined};
use crate::model::{Fields, Path};
use crate::sources::kustomize::build::operation::pointer;
use crate::sources::kustomize::build::{BuiltObject, image};
use crate::sources::kustomize::document::{At, DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{
    BuildStep, DeployerEdits, Kustomization, KustomizationKind, NewFiles, Phase, StepOrigin,
};

pub struct DeployedFolder<'a> {
    /// For messages.
    pub name: &'a str,
    pub folder: &'a str,
    /// The names of the files below it.
    pub files: &'a dyn Fn() -> Vec<String>,
    pub order: &'a FolderOrder,
    /// The map at the order's `edits_field`, as the deployer gets it.
    pub edits: &'a Value,
    /// The deployer's object as it is built, and the field of that map there. None if a chart or a helmfile has it.
    pub written: Option<(&'a BuiltObject, Path)>,
}

impl TreeLoader<'_> {
    /// A file that is applied by itself.
    pub fn manifests(&mut self, name: &str) -> Option<usize> {
        let file = self
            .loaded
            .open(name, Origin::Nearby, &|path| self.outside.read(path))
            .ok()?;
        let mut documents = self.documents_of(file);
        documents.retain(|document| self.value(*document).is_kubernetes_object());
        let is_input = self.loaded.files[file].origin != Origin::Nearby;
        let mut node = new_node(
            "",
            folder_of(name),
            *documents.first()?,
            KustomizationKind::Manifests,
            is_input,
        );
        node.builds_inputs = is_input;
        node.steps.extend(documents.into_iter().map(BuildStep::Object));
        Some(self.add_node(node))
    }

    /// None if the folder has nothing to apply.
    pub fn deployed_folder(&mut self, deployed: &DeployedFolder) -> Option<usize> {
        let base = self.kustomization_in(deployed.folder, ".");
        let (resources, bases) = match base {
            Some(_) => Default::default(),
            None => gathered(deployed.folder, &(deployed.files)(), &deployed.order.filter),
        };
        let anchor = match (&deployed.written, base) {
            (Some((item, field)), _) => At {
                document: item.source,
                path: field.clone(),
            },
            (None, Some(base)) => At::root(self.tree.nodes[base].document),
            (None, None) => resources
                .iter()
                .find_map(|path| self.first_document(&joined(deployed.folder, path)))?,
        };
        let document = self.add_document(deployed.edits.clone(), DocumentHome::Generated(anchor));
        let folder = base
            .map_or(deployed.folder, |base| &self.tree.nodes[base].folder)
            .to_owned();
        let mut node = new_node(deployed.name, &folder, document, KustomizationKind::Deployer, false);
        for written in &resources {
            self.include(&mut node, &At::root(document), written);
        }
        if base.is_none() {
            let gathering = Arc::new((deployed.order.filter.clone(), bases));
            node.steps.push(BuildStep::NewFiles(NewFiles::Gathered(gathering)));
        }
        node.close(Phase::Resources);
        let base_node = base.map(|base| &self.tree.nodes[base]);
        node.is_input = node.builds_inputs || base_node.is_some_and(|base| base.is_input || base.builds_inputs);

        let listed = node.steps.len();
        if base.is_some() || deployed.order.always_kustomizes {
            self.edits(&mut node, &deployed.order.stamps, &|loader, list| {
                loader.entries_of(deployed, document, list)
            });
        }
        if base.is_none() && node.steps.len() == listed {
            node.role = KustomizationKind::Manifests;
        }
        let checks = self.entries_of(deployed, document, "healthChecks");
        node.steps
            .extend(checks.into_iter().map(|(at, _)| BuildStep::Watch(at)));
        node.close(Phase::Rest);
        let holders: BTreeSet<DocumentId> = node.steps[listed..]
            .iter()
            .filter_map(entry_of)
            .map(|at| at.document)
            .collect();
        let is_part = |holder: &DocumentId| matches!(self.tree.documents[holder.0].home, DocumentHome::Part(_));
        node.deployer = Some(DeployerEdits {
            base,
            resources,
            components: deployed.edits["components"].texts().map(str::to_owned).collect(),
            stamps: deployed.order.stamps.clone(),
            holders: holders.into_iter().filter(is_part).collect(),
        });
        if let Some(base) = base {
            self.inherit(&mut node, base);
        }
        Some(self.add_node(node))
    }

    fn first_document(&mut self, name: &str) -> Option<At> {
        let file = self
            .loaded
            .open(name, Origin::Nearby, &|path| self.outside.read(path))
            .ok()?;
        self.documents_of(file).first().copied().map(At::root)
    }

    /// The items of one of the deployer's lists, each where it is written, so that a fix can edit it. One that a
    /// template or a variable has changed is in `generated`.
    fn entries_of(&mut self, deployed: &DeployedFolder, generated: DocumentId, list: &'static str) -> Vec<(At, Value)> {
        let mut entries = self.items(&At::root(generated).at(list));
        let Some((item, field)) = deployed.written.as_ref().filter(|_| !entries.is_empty()) else {
            return entries;
        };
        let mut candidates = Vec::new();
        for document in [item.source].into_iter().chain(item.patches()) {
            let value = self.value(document);
            for (holder, inner) in items_in(&value, field, list) {
                candidates.push((
                    inner.get(holder.get(&value)).clone(),
                    At { document, path: holder },
                    inner,
                ));
            }
        }
        for (at, entry) in &mut entries {
            if let Some(position) = candidates.iter().position(|(written, ..)| written == entry) {
                let (_, holder, path) = candidates.remove(position);
                let map = holder.path.get(&self.value(holder.document)).clone();
                let document = self.add_document(map, DocumentHome::Part(holder));
                *at = At { document, path };
            }
        }
        entries
    }

    /// Puts the steps of the folder's kustomization before the deployer's own of each phase. A namespace or an affix
    /// takes the place of the folder's, and so does an entry for the same image or workload.
    fn inherit(&mut self, node: &mut Kustomization, base: usize) {
        self.take_after(node, base);
        let folder = &self.tree.nodes[base];
        node.size += folder.size - folder.steps.len().min(folder.size);
        node.needs.extend(folder.needs.iter().cloned());
        let subject = |step: &BuildStep, phase: Phase| match step {
            BuildStep::Image(at) | BuildStep::Replicas(at) if phase != Phase::Components => {
                let entry = at.path.get(&self.tree.documents[at.document.0].value);
                Some((phase, image::as_map(entry)["name"].text().to_owned()))
            }
            _ => matches!(phase, Phase::Namespace | Phase::Prefix | Phase::Suffix).then(|| (phase, String::new())),
        };
        let mut steps: Vec<(BuildStep, StepOrigin)> = Vec::new();
        for (step, origin) in folder.steps.iter().zip(&folder.origins) {
            steps.push((
                step.clone(),
                StepOrigin {
                    is_inherited: true,
                    ..*origin
                },
            ));
        }
        let mut subjects: Vec<_> = steps.iter().map(|(step, origin)| subject(step, origin.phase)).collect();
        for (step, origin) in node.steps.drain(..).zip(node.origins.drain(..)) {
            let own = subject(&step, origin.phase);
            match subjects.iter().position(|other| own.is_some() && *other == own) {
                Some(position) => steps[position] = (step, origin),
                None => {
                    steps.push((step, origin));
                    subjects.push(own);
                }
            }
        }
        steps.sort_by_key(|(_, origin)| origin.phase);
        (node.steps, node.origins) = steps.into_iter().unzip();
    }
}

fn entry_of(step: &BuildStep) -> Option<&At> {
    match step {
        BuildStep::Patch(patch) => Some(&patch.entry),
        BuildStep::Image(at) | BuildStep::Replicas(at) | BuildStep::Watch(at) => Some(at),
        _ => None,
    }
}

/// Where an object, or a patch of it, has items of a list in the map at `field`: the map that holds each, and its path
/// there.
fn items_in(document: &Value, field: &Path, list: &'static str) -> Vec<(Path, Path)> {
    let listed = |holder: Path, inner: Path| -> Vec<(Path, Path)> {
        let items = inner.get(holder.get(document)).items_at(&inner);
        items.map(|(path, _)| (holder.clone(), path)).collect()
    };
    let (of_map, of_list) = (pointer(field), pointer(&field.at(list)));
    let mut found = listed(field.clone(), list.into());
    for (holder, operation) in document.items_at(Path::default()) {
        match operation["path"].text() {
            path if path == of_map => found.extend(listed(holder.at("value"), list.into())),
            path if path == of_list => found.extend(listed(holder, "value".into())),
            path if folder_of(path) == of_list => found.push((holder, "value".into())),
            _ => {}
        }
    }
    found
}

/// What is listed for a folder with no kustomization: each manifest, and each folder with a kustomization in the stead
/// of its files. The second are the names of those folders.
fn gathered(folder: &str, names: &[String], filter: &ManifestFilter) -> (Vec<String>, Vec<String>) {
    let kustomizations = names
        .iter()
        .filter(|name| filter.is_recursive && KustomizationFile::is_named_so(name));
    let bases: BTreeSet<&str> = kustomizations.map(|name| folder_of(name)).collect();
    let lead = joined(folder, "");
    let listed = |name: &'_ String| {
        let mut above = name.match_indices('/').map(|(end, _)| &name[..end]);
        let name = above
            .find(|above| bases.contains(above))
            .or(filter.takes(folder, name).then_some(name))?;
        name.strip_prefix(&lead).map(str::to_owned)
    };
    let resources: BTreeSet<String> = names.iter().filter_map(listed).collect();
    (
        resources.into_iter().collect(),
        bases.into_iter().map(str::to_owned).collect(),
    )
}
