//! The fields of a kustomization as steps, in the order in which kustomize takes them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::TreeLoader;
use super::paths::{Gap, PathTarget, is_remote};
use crate::input::skip_comment;
use crate::input::{Origin, is_list};
use crate::model::Fields;
use crate::model::file_names::{folder_of, joined, normalised};
use crate::outside::Files;
use crate::sources::kustomize::document::{At, DocumentHome, DocumentId};
use crate::sources::kustomize::tree::{
    BuildStep, Kustomization, KustomizationKind, Mark, NewFiles, PatchDocument, Phase, Stamp,
};
use crate::yaml;

/// The items of a kustomization's list of this name, each with its place.
type ListedItems<'a> = &'a dyn Fn(&mut TreeLoader, &'static str) -> Vec<(At, Value)>;

impl TreeLoader<'_> {
    pub(super) fn resources(&mut self, node: &mut Kustomization) {
        let root = At::root(node.document);
        for (at, entry) in [self.items(&root.at("resources")), self.items(&root.at("bases"))].concat() {
            self.include(node, &at, entry.text());
        }
        let may_list = node.role == KustomizationKind::Kustomization;
        node.steps
            .extend(may_list.then_some(BuildStep::NewFiles(NewFiles::Listed(node.document))));
        node.close(Phase::Resources);
    }

    pub(super) fn include(&mut self, node: &mut Kustomization, at: &At, written: &str) {
        match self.file_or_folder(node, at, written) {
            Some(PathTarget::Folder(inner)) if self.tree.nodes[inner].role == KustomizationKind::Component => {
                node.steps.extend(self.tree.nodes[inner].steps.iter().cloned());
            }
            Some(PathTarget::Folder(inner)) => node.steps.push(BuildStep::Base(inner)),
            Some(PathTarget::File(file)) => {
                // A patch may be meant for an encrypted object too. No fix retargets one that a Secret would fit.
                if self.encrypted_in(file).iter().any(|header| header["kind"] != "Secret") {
                    self.gap(node, at, written, Gap::Encrypted);
                }
                node.builds_inputs |= self.loaded.files[file].origin != Origin::Nearby;
                let objects = self
                    .documents_of(file)
                    .into_iter()
                    .filter(|document| self.value(*document).is_kubernetes_object());
                node.steps.extend(objects.map(BuildStep::Object));
            }
            None => {}
        }
    }

    /// All that comes after the resources.
    pub(super) fn entries(&mut self, node: &mut Kustomization) {
        let (root, value) = (At::root(node.document), self.value(node.document));
        for (at, entry) in self.items(&root.at("configurations")) {
            for document in self.file(node, &at, entry.text()) {
                self.read_config(node, document, "Configuration");
                node.steps.push(BuildStep::Configuration(document));
            }
        }
        for (at, entry) in self.items(&root.at("crds")) {
            self.need(node, &at, entry.text());
        }
        if let Some(schema) = value["openapi"]["path"].as_str() {
            self.need(node, &root.at("openapi.path"), schema);
            node.steps.push(BuildStep::Schema(root.at("openapi")));
        }
        for (list, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            self.items(&root.at(list))
                .iter()
                .for_each(|(at, entry)| self.generator(node, at, entry, kind));
        }
        for (at, _) in [
            self.items(&root.at("helmCharts")),
            self.items(&root.at("helmChartInflationGenerator")),
        ]
        .concat()
        {
            self.gap(node, &at, "", Gap::Chart);
        }
        node.charts.extend(local_charts(&value, &node.folder, self.outside));
        self.plugins(node, "generators");
        node.close(Phase::Generators);
        self.edits(node, &value, &|loader, list| loader.items(&root.at(list)));
        self.replacements(node, &root.at("replacements"));
        self.plugins(node, "transformers");
        self.plugins(node, "validators");
        node.steps.extend(
            self.items(&root.at("vars"))
                .into_iter()
                .map(|(at, _)| BuildStep::Var(at)),
        );
        if value["buildMetadata"].texts().any(|option| option == "managedByLabel") {
            let mark = Mark::Pairs(json!({"app.kubernetes.io/managed-by": "kustomize"}));
            node.steps.push(BuildStep::LastStamp(Arc::new(Stamp {
                mark,
                lists: &["labels"],
                fields: None,
            })));
        }
    }

    /// The part of a kustomization to which a deployer can add. `value` has the fields that are no lists.
    pub(super) fn edits(&mut self, node: &mut Kustomization, value: &Value, items: ListedItems) {
        let root = At::root(node.document);
        for (at, entry) in items(self, "components") {
            self.include(node, &at, entry.text());
            node.steps
                .extend(is_remote(entry.text()).then(|| BuildStep::unknown(at)));
        }
        node.close(Phase::Components);
        items(self, "patchesStrategicMerge")
            .iter()
            .for_each(|(at, _)| self.patch(node, at));
        node.close(Phase::StrategicPatches);
        items(self, "patches").iter().for_each(|(at, _)| self.patch(node, at));
        node.steps.extend(
            (node.role == KustomizationKind::Kustomization).then(|| BuildStep::AddedPatches(root.at("patches"))),
        );
        node.close(Phase::Patches);
        for (phase, stamp) in stamps(&root, value) {
            node.steps.push(BuildStep::stamp(stamp));
            node.close(phase);
        }
        items(self, "patchesJson6902")
            .iter()
            .for_each(|(at, _)| self.patch(node, at));
        node.close(Phase::JsonPatches);
        node.steps.extend(
            items(self, "replicas")
                .into_iter()
                .map(|(at, _)| BuildStep::Replicas(at)),
        );
        node.close(Phase::Replicas);
        for list in ["images", "imageTags"] {
            node.steps
                .extend(items(self, list).into_iter().map(|(at, _)| BuildStep::Image(at)));
        }
        node.close(Phase::Images);
    }

    /// The entry is a path, a patch's text, or a map with a `path` or a `patch`. Flux also takes a patch as data.
    pub(super) fn patch(&mut self, node: &mut Kustomization, entry: &At) {
        let value = entry.path.get(&self.value(entry.document)).clone();
        let bodies = match (&value, &value["path"], &value["patch"]) {
            (Value::String(text), ..) if is_inline(text) => self.inline(node, entry, text),
            (Value::String(path), ..) | (_, Value::String(path), _) if !path.is_empty() => self.file(node, entry, path),
            (.., Value::String(text)) => self.inline(node, &entry.at("patch"), text),
            (.., Value::Array(_)) => {
                vec![self.add_document(value["patch"].clone(), DocumentHome::Part(entry.at("patch")))]
            }
            // A builtin's config is an object too, and no patch.
            _ if value.is_kubernetes_object() && !entry.path.is_root() => {
                let (document, mut bodies) = (
                    self.add_document(value.clone(), DocumentHome::Part(entry.clone())),
                    Vec::new(),
                );
                self.unlist(document, &mut bodies);
                bodies
            }
            _ => Vec::new(),
        };
        self.add_patches(node, entry, bodies);
    }

    pub(super) fn add_patches(&mut self, node: &mut Kustomization, entry: &At, bodies: Vec<DocumentId>) {
        let is_patch = |body: &DocumentId| self.value(*body).is_object() || self.value(*body).is_array();
        if !bodies.iter().all(is_patch) {
            return self.withhold_for(node, vec![entry.clone()]);
        }
        let bodies: Arc<[DocumentId]> = bodies.into();
        for &body in bodies.iter() {
            node.steps.push(BuildStep::Patch(PatchDocument {
                entry: entry.clone(),
                body,
                bodies: bodies.clone(),
            }));
        }
    }

    pub(super) fn inline(&mut self, node: &mut Kustomization, at: &At, text: &str) -> Vec<DocumentId> {
        let mut documents = Vec::new();
        for (position, piece) in yaml::split::split(text).into_iter().enumerate() {
            let body = &text[piece.body];
            match yaml::parse(body, yaml::Syntax::Config, &self.loaded.late_budget) {
                Ok(parsed) if parsed.value.is_null() => {}
                Ok(parsed) => {
                    let skip_comment = skip_comment::names_in(body, [&parsed.value]);
                    let document = self.add_document(
                        parsed.value,
                        DocumentHome::Inline {
                            at: at.clone(),
                            position,
                        },
                    );
                    self.tree.documents[document.0].skip_comment = skip_comment;
                    self.unlist(document, &mut documents);
                }
                Err(_) => {
                    self.gap(
                        node,
                        at,
                        "an inline text",
                        Gap::Unreadable("is not YAML that lbfix can read"),
                    );
                    node.steps.push(BuildStep::unknown(at.clone()));
                }
            }
        }
        documents
    }

    /// kustomize takes a List for its items.
    fn unlist(&mut self, document: DocumentId, found: &mut Vec<DocumentId>) {
        if !is_list(&self.value(document)) {
            return found.push(document);
        }
        for (at, item) in self.items(&At::root(document).at("items")) {
            let inner = self.add_document(item, DocumentHome::Part(at));
            self.unlist(inner, found);
        }
    }

    pub(super) fn replacements(&mut self, node: &mut Kustomization, list: &At) {
        for (at, entry) in self.items(list) {
            let Some(path) = entry["path"].as_str() else {
                node.steps.push(BuildStep::Replacement(at));
                continue;
            };
            for root in self.file(node, &at, path).into_iter().map(At::root) {
                self.read_config(node, root.document, "Replacement");
                match self.value(root.document).is_array() {
                    true => node
                        .steps
                        .extend(self.items(&root).into_iter().map(|(at, _)| BuildStep::Replacement(at))),
                    false => node.steps.push(BuildStep::Replacement(root)),
                }
            }
        }
    }
}

/// The folders of the charts that a kustomization inflates from its own files.
pub(super) fn local_charts(kustomization: &Value, folder: &str, outside: &dyn Files) -> Vec<String> {
    let home = joined(
        folder,
        kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts"),
    );
    let found = |chart: &Value| {
        let metadata = outside.name_of(&format!("{home}/{}/Chart.yaml", chart["name"].text()))?;
        Some(folder_of(&normalised(&metadata)).to_owned())
    };
    kustomization["helmCharts"].items().iter().filter_map(found).collect()
}

pub(super) fn is_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.starts_with('{')
}

fn stamps(root: &At, value: &Value) -> Vec<(Phase, Stamp)> {
    const WITH_TEMPLATES: &[&str] = &["labels", "templateLabels"];
    const WITH_SELECTORS: &[&str] = &["labels", "templateLabels", "commonLabels"];
    let text = |key: &str| value[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let pairs = |pairs: &Value| pairs.fields().next().map(|_| Mark::Pairs(pairs.clone()));
    let mut stamps = Vec::new();
    let mut add = |mark: Option<Mark>, lists, fields| {
        let phase = match mark {
            Some(Mark::Namespace { .. }) => Phase::Namespace,
            Some(Mark::Prefix(_)) => Phase::Prefix,
            Some(Mark::Suffix(_)) => Phase::Suffix,
            _ => Phase::Labels,
        };
        stamps.extend(mark.map(|mark| (phase, Stamp { mark, lists, fields })));
    };
    add(
        text("namespace").map(|name| Mark::Namespace {
            name,
            options: Value::Null,
        }),
        &["namespace"][..],
        None,
    );
    add(text("namePrefix").map(Mark::Prefix), &["namePrefix"], None);
    add(text("nameSuffix").map(Mark::Suffix), &["nameSuffix"], None);
    for (index, entry) in value["labels"].items().iter().enumerate() {
        let lists = match (entry["includeSelectors"] == true, entry["includeTemplates"] == true) {
            (true, _) => WITH_SELECTORS,
            (false, true) => WITH_TEMPLATES,
            (false, false) => &["labels"],
        };
        add(
            pairs(&entry["pairs"]),
            lists,
            Some(root.at("labels").index(index).at("fields")),
        );
    }
    add(pairs(&value["commonLabels"]), WITH_SELECTORS, None);
    add(pairs(&value["commonAnnotations"]), &["commonAnnotations"], None);
    stamps
}
