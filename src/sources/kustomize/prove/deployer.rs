//! The kustomization that a deployer has the real kustomize build.

use serde_json::{Value, json};

use crate::input::kustomize_keys;
use crate::model::{Fields, Path};
use crate::sources::kustomize::build::image;
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::kustomize::tree::{BuildStep, DeployerEdits, Kustomization, Phase};

/// `kustomization` is the folder's own, or null. `new_files` are the paths of those that the deployer would gather.
pub fn edited(
    mut kustomization: Value,
    (node, edits): (&Kustomization, &DeployerEdits),
    new_files: Vec<String>,
    documents: &SourceDocuments,
) -> Value {
    kustomize_keys::respell(&mut kustomization, "Kustomization");
    let mut lists: Vec<(&'static str, Value)> = Vec::new();
    lists.extend(
        edits
            .resources
            .iter()
            .chain(&new_files)
            .map(|path| ("resources", json!(path))),
    );
    lists.extend(edits.components.iter().map(|path| ("components", json!(path))));
    for (step, origin) in node
        .steps
        .iter()
        .zip(&node.origins)
        .filter(|(_, origin)| !origin.is_inherited)
    {
        lists.extend(entry(step, origin.phase, documents));
    }
    for (key, value) in edits.stamps.fields().filter(|(_, value)| !value.is_null()) {
        match value {
            Value::Array(labels) => lists.extend(
                labels
                    .iter()
                    .filter(|one| one["pairs"].is_object())
                    .map(|one| ("labels", one.clone())),
            ),
            Value::Object(pairs) => pairs
                .iter()
                .for_each(|(name, text)| Path::default().key(key).key(name).put(&mut kustomization, text.clone())),
            text => Path::default().key(key).put(&mut kustomization, text.clone()),
        }
    }
    for (list, item) in lists {
        let items = kustomization[list].items();
        let is_for_the_same = |other: &Value| matches!(list, "images" | "replicas") && other["name"] == item["name"];
        let position = items.iter().position(is_for_the_same).unwrap_or(items.len());
        Path::from(list).index(position).put(&mut kustomization, item);
    }
    kustomization
}

/// The list and the item that one of the deployer's own steps comes from. It has only keys that lbfix has followed.
fn entry(step: &BuildStep, phase: Phase, documents: &SourceDocuments) -> Option<(&'static str, Value)> {
    match (step, phase) {
        (_, Phase::Resources | Phase::Components) => None,
        (BuildStep::Patch(patch), _) => {
            let (entry, body) = (documents.get(&patch.entry), documents.value(patch.body));
            let text = (!entry.is_null() && !body.is_null()).then(|| body.to_string())?;
            Some(match phase {
                Phase::StrategicPatches => ("patchesStrategicMerge", text.into()),
                Phase::JsonPatches => ("patchesJson6902", json!({"target": entry["target"], "patch": text})),
                _ => (
                    "patches",
                    json!({"target": entry["target"], "options": entry["options"], "patch": text}),
                ),
            })
        }
        (BuildStep::Image(at), _) => Some(documents.get(at))
            .filter(|entry| !entry.is_null())
            .map(|entry| ("images", image::as_map(entry))),
        (BuildStep::Replicas(at), _) => {
            let entry = Some(documents.get(at)).filter(|entry| !entry.is_null())?;
            Some((
                "replicas",
                json!({"name": entry["name"], "count": entry["count"].printed().parse::<i64>().ok()}),
            ))
        }
        _ => None,
    }
}
