//! `generators`, `transformers` and `validators`: the built-in ones are steps like any other, and the rest are gaps.

use serde_json::Value;

use super::TreeLoader;
use super::entries::is_inline;
use super::paths::{Gap, PathTarget};
use crate::model::Fields;
use crate::sources::kustomize::document::{At, DocumentId};
use crate::sources::kustomize::tree::{BuildStep, Kustomization, KustomizationKind, Mark, Stamp};

impl TreeLoader<'_> {
    pub(super) fn plugins(&mut self, node: &mut Kustomization, list: &'static str) {
        let transforms = list == "transformers";
        for (at, entry) in self.items(&At::root(node.document).at(list)) {
            let configs = match entry.text() {
                text if is_inline(text) => Some(self.inline(node, &at, text)),
                path => match self.file_or_folder(node, &at, path) {
                    Some(PathTarget::File(file)) if self.encrypted_in(file).is_empty() => Some(self.documents_of(file)),
                    Some(PathTarget::File(_)) => {
                        self.gap(node, &at, path, Gap::Encrypted);
                        None
                    }
                    Some(PathTarget::Folder(inner)) => self.configs_in(inner).or_else(|| {
                        self.gap(node, &at, path, Gap::Plugin);
                        None
                    }),
                    None => None,
                },
            };
            if configs.is_none() && transforms {
                node.steps.push(BuildStep::unknown(at));
            }
            for root in configs.into_iter().flatten().map(At::root) {
                let is_builtin = self.value(root.document)["apiVersion"] == "builtin";
                let unknown = if is_builtin {
                    self.respell(root.document, "Builtin")
                } else {
                    Vec::new()
                };
                let config = self.value(root.document);
                if is_builtin && self.builtin(node, &root, &config) {
                    self.withhold_for(node, unknown);
                    continue;
                }
                self.gap(node, &root.at("kind"), config["kind"].text(), Gap::Plugin);
                // What lbfix does to a build it would do to the new one as well.
                if transforms && config["kind"] != "LbFix" {
                    node.steps.push(BuildStep::unknown(root.at("kind")));
                }
            }
        }
    }

    /// None if the kustomization changes them as well as gathering them.
    fn configs_in(&mut self, inner: usize) -> Option<Vec<DocumentId>> {
        self.tree.nodes[inner].role = KustomizationKind::Transformers;
        let mut configs = Some(Vec::new());
        for step in self.tree.nodes[inner].steps.clone() {
            let more = match step {
                BuildStep::Object(document) => Some(vec![document]),
                BuildStep::Base(base) => self.configs_in(base),
                BuildStep::AddedPatches(_) | BuildStep::NewFiles(_) => Some(Vec::new()),
                // Only a NamespaceTransformer reads its own metadata.
                BuildStep::Stamp(_) => configs
                    .iter()
                    .flatten()
                    .all(|document| self.value(*document)["kind"] != "NamespaceTransformer")
                    .then(Vec::new),
                _ => None,
            };
            configs = configs.zip(more).map(|(configs, more)| [configs, more].concat());
        }
        configs
    }

    /// Returns whether lbfix knows the kind.
    fn builtin(&mut self, node: &mut Kustomization, root: &At, config: &Value) -> bool {
        let stamp = |mark| {
            BuildStep::stamp(Stamp {
                mark,
                lists: &[],
                fields: Some(root.at("fieldSpecs")),
            })
        };
        let text = |value: &Value| value.text().to_owned();
        match config["kind"].text() {
            "ConfigMapGenerator" => self.generator(node, root, config, "ConfigMap"),
            "SecretGenerator" => self.generator(node, root, config, "Secret"),
            "PatchTransformer" => self.patch(node, root),
            "PatchJson6902Transformer" if config["jsonOp"].is_null() => self.patch(node, root),
            "PatchJson6902Transformer" => {
                let bodies = self.inline(node, &root.at("jsonOp"), config["jsonOp"].text());
                self.add_patches(node, root, bodies);
            }
            "PatchStrategicMergeTransformer" => {
                self.items(&root.at("paths"))
                    .iter()
                    .for_each(|(at, _)| self.patch(node, at));
                let bodies = self.inline(node, &root.at("patches"), config["patches"].text());
                self.add_patches(node, root, bodies);
            }
            "NamespaceTransformer" => {
                let name = text(&config["metadata"]["namespace"]);
                node.steps.push(stamp(Mark::Namespace {
                    name,
                    options: config.clone(),
                }));
            }
            "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" => {
                node.steps.extend(
                    [
                        Mark::Prefix(text(&config["prefix"])),
                        Mark::Suffix(text(&config["suffix"])),
                    ]
                    .map(stamp),
                );
            }
            "LabelTransformer" => node.steps.push(stamp(Mark::Pairs(config["labels"].clone()))),
            "AnnotationsTransformer" => node.steps.push(stamp(Mark::Pairs(config["annotations"].clone()))),
            "ReplicaCountTransformer" => node.steps.push(BuildStep::Replicas(root.at("replica"))),
            "ImageTagTransformer" => node.steps.push(BuildStep::Image(root.at("imageTag"))),
            "ReplacementTransformer" => self.replacements(node, &root.at("replacements")),
            "HashTransformer" | "SortOrderTransformer" => {}
            _ => return false,
        }
        true
    }
}
