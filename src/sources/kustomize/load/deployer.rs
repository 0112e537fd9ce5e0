//! A Flux Kustomization or an Argo CD Application over a folder of the input is one more overlay.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::deployed_folder::{find_folder, gathered, may_be};
use super::{TreeLoader, new_node};
use crate::input::Origin;
use crate::input::names::{is_label, normalised};
use crate::model::{Fields, Finding, ObjectName, Path, Severity, code};
use crate::sources::kustomize::document::{At, DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{self, BuildStep, KustomizationKind};

/// The keys by which a deployer changes what a folder builds.
const EDITS: [&str; 5] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "images",
    "components",
];
const KINDS: [&str; 3] = ["Kustomization", "Application", "ApplicationSet"];

/// For each source of the object: its path if it states one, and where its settings for kustomize stand.
fn sources(object: &Value) -> Vec<(Option<&str>, Path)> {
    match (object["apiVersion"].text().split('/').next(), object["kind"].text()) {
        (Some("kustomize.toolkit.fluxcd.io"), "Kustomization") => {
            vec![(object["spec"]["path"].as_str(), "spec".into())]
        }
        (Some("argoproj.io"), kind @ ("Application" | "ApplicationSet")) => {
            let spec = Path::from(if kind == "Application" {
                "spec"
            } else {
                "spec.template.spec"
            });
            let (one, many) = (spec.at("source"), spec.at("sources"));
            let sources = many.get(object).items_at(&many).chain([(one.clone(), one.get(object))]);
            sources
                .map(|(at, source)| (source["path"].as_str(), at.at("kustomize")))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn has_edits(settings: &Value) -> bool {
    EDITS.iter().any(|key| !settings[key].items().is_empty())
}

impl TreeLoader<'_> {
    pub(super) fn deployers(&mut self) {
        let walked = self
            .loaded
            .files
            .iter()
            .filter(|file| file.joins_stream && file.origin == Origin::Found);
        let kustomizations = self
            .loaded
            .kustomizations
            .iter()
            .filter(|one| one.origin != Origin::Nearby);
        let names = walked.map(|file| &file.name).chain(kustomizations.map(|one| &one.name));
        let names: BTreeSet<String> = names.map(|name| normalised(name)).collect();
        if names.is_empty() {
            return;
        }
        self.note_operations_on_deployers();
        let roots = self
            .tree
            .nodes
            .iter()
            .filter(|node| node.is_input && node.role == KustomizationKind::Kustomization && !node.is_included);
        let roots: Vec<String> = roots.map(|node| node.folder.clone()).collect();
        let objects: Vec<_> = self
            .deployer_documents()
            .into_iter()
            .map(|document| (document, self.value(document)))
            .collect();
        // A patch of a deployer may give the path or the edits, and the object itself the other.
        let mut paths = HashMap::<_, BTreeSet<&str>>::new();
        let key =
            |object: &Value| ["kind", "metadata.name"].map(|field| Path::from(field).get(object).text().to_owned());
        for (_, object) in &objects {
            paths
                .entry(key(object))
                .or_default()
                .extend(sources(object).into_iter().filter_map(|(path, _)| path));
        }
        for (document, object) in &objects {
            let own = normalised(tree::file_of(&self.tree.documents, &self.loaded.files, *document));
            for (stated, path) in sources(object) {
                let (at, is_editing) = (
                    At {
                        document: *document,
                        path: path.clone(),
                    },
                    has_edits(path.get(object)),
                );
                let written: Vec<&str> = match (stated, &paths[&key(object)]) {
                    (Some(stated), _) => vec![stated],
                    (None, _) if !is_editing => continue,
                    (None, others) if others.is_empty() => vec!["."],
                    (None, others) => others.iter().copied().collect(),
                };
                for written in written {
                    let folders = match written.contains("{{") {
                        true => roots
                            .iter()
                            .filter(|root| is_editing && may_be(&own, written, root))
                            .cloned()
                            .collect(),
                        false => Vec::from_iter(find_folder(&own, written, &names)),
                    };
                    folders
                        .iter()
                        .for_each(|folder| self.deployer(at.clone(), folder, &names));
                }
            }
        }
    }

    /// Among the inputs, whole objects and patches alike.
    fn deployer_documents(&mut self) -> Vec<DocumentId> {
        for file in 0..self.loaded.files.len() {
            if !self.loaded.files[file].joins_stream || is_label(&self.loaded.files[file].name) {
                continue;
            }
            for id in self.objects_of(file) {
                // Its document is not listed, so it stays an object of the plain stream.
                let body = &self.loaded.objects[id.0].body;
                let may_deploy = matches!(body.header.kind(), "Kustomization" | "Application" | "ApplicationSet");
                if may_deploy && !self.documents.contains_key(&id) && !sources(body.value()).is_empty() {
                    self.add_document(body.value().clone(), DocumentHome::File { file, id });
                }
            }
        }
        let documents = self.tree.documents.iter().enumerate();
        documents
            .filter(|(_, document)| document.is_writable && !sources(&document.value).is_empty())
            .map(|(id, _)| DocumentId(id))
            .collect()
    }

    fn note_operations_on_deployers(&mut self) {
        let mut bodies = BTreeSet::new();
        for step in self
            .tree
            .nodes
            .iter()
            .filter(|node| node.is_input)
            .flat_map(|node| &node.steps)
        {
            let BuildStep::Patch(patch) = step else { continue };
            let target = &patch.entry.path.get(&self.tree.documents[patch.entry.document.0].value)["target"];
            let is_edit = |operation: &Value| {
                operation["path"]
                    .text()
                    .split('/')
                    .any(|key| key == "path" || key == "kustomize" || EDITS.contains(&key))
            };
            if KINDS.contains(&target["kind"].text())
                && self.tree.documents[patch.body.0].value.items().iter().any(is_edit)
            {
                bodies.insert(patch.body);
            }
        }
        // A warning, as a fix may outdate such patches unseen.
        for body in bodies {
            self.unexamined.deployer_patches += 1;
            let message = "a JSON patch gives a Flux or Argo CD object its path, patches or images, and lbfix does not follow those";
            let help = "check that they still fit the objects that change, or give them in a strategic merge patch";
            let finding = Finding::new(code::KUSTOMIZE_NOT_FOLLOWED, message)
                .help(help)
                .with_severity(Severity::Warning);
            self.tree
                .findings
                .push(finding.written_at(tree::written_at(&self.tree.documents, &At::root(body))));
        }
    }

    fn deployer(&mut self, at: At, folder: &str, names: &BTreeSet<String>) {
        let object = self.value(at.document);
        let settings = at.path.get(&object);
        let has_kustomization = self.kustomization_in(folder, ".").is_some();
        let is_gathered = object["kind"] == "Kustomization" && has_edits(settings);
        if !has_kustomization && !is_gathered {
            return;
        }
        let document = self.add_document(settings.clone(), DocumentHome::Part(at));
        let mut node = new_node(
            &ObjectName::of(&object).to_string(),
            folder,
            document,
            KustomizationKind::Deployer,
            true,
        );
        let resources = if has_kustomization {
            vec![".".to_owned()]
        } else {
            gathered(folder, names)
        };
        resources
            .iter()
            .for_each(|written| self.include(&mut node, &At::root(document), written));
        self.entries(&mut node);
        node.steps.extend(
            self.items(&At::root(document).at("healthChecks"))
                .into_iter()
                .map(|(at, _)| BuildStep::Watch(at)),
        );
        self.add_node(node);
    }
}
