//! The files of one build, laid out for the real kustomize as the kustomizations name them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use crate::input::names::{joined, normalised};
use crate::model::Fields;
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::build::image;
use crate::sources::kustomize::tree::{BuildInput, Kustomization, KustomizationKind, Tree};

pub const WRAPPER: &str = "<wrapper>";

/// Which file goes where. No link is copied, and nothing that the build does not name.
pub struct CopyLayout {
    /// The name of the file for each path of the copy; `WRAPPER` for the kustomization that stands for a deployer.
    pub files: BTreeMap<String, String>,
    pub folder: String,
}

impl CopyLayout {
    pub fn of(node: &Kustomization, run: &TreeRun) -> Self {
        let tree = run.tree;
        let (mut files, mut seen) = (BTreeMap::new(), HashSet::new());
        let mut pending = vec![(node, String::new())];
        while let Some((node, folder)) = pending.pop() {
            let own = if node.role == KustomizationKind::Deployer {
                WRAPPER.to_owned()
            } else {
                normalised(run.file_of(node.document))
            };
            files.insert(joined(&folder, "kustomization.yaml"), own);
            for need in &node.needs {
                let path = normalised(&joined(&folder, &written(node, need, tree)));
                match need {
                    BuildInput::File { name, .. } => drop(files.insert(path, name.clone())),
                    BuildInput::Folder { node, .. } if seen.insert(path.clone()) => {
                        pending.push((&tree.nodes[*node], path))
                    }
                    BuildInput::Folder { .. } => {}
                }
            }
        }
        let height = files
            .keys()
            .map(|path| path.split('/').take_while(|part| *part == "..").count())
            .max()
            .unwrap_or(0);
        let folder = vec!["_"; height + 1].join("/");
        Self {
            files: files
                .into_iter()
                .map(|(path, name)| (normalised(&joined(&folder, &path)), name))
                .collect(),
            folder,
        }
    }
}

/// A deployer has no folder of its own, so the copy gives it one beside the sources.
fn written(node: &Kustomization, need: &BuildInput, tree: &Tree) -> String {
    let (BuildInput::File { written, .. } | BuildInput::Folder { written, .. }) = need;
    let name = match need {
        _ if node.role != KustomizationKind::Deployer => return written.clone(),
        BuildInput::File { name, .. } => name,
        BuildInput::Folder { node, .. } => &tree.nodes[*node].folder,
    };
    format!("../source/{}", name.trim_start_matches('/').replace("..", "_"))
}

/// The kustomization that Flux or Argo CD makes of these settings.
pub fn wrapper(node: &Kustomization, settings: &Value, tree: &Tree) -> Value {
    let is_component = |need: &&BuildInput| matches!(need, BuildInput::Folder { node, .. } if tree.nodes[*node].role == KustomizationKind::Component);
    let (components, resources): (Vec<&BuildInput>, Vec<&BuildInput>) = node.needs.iter().partition(is_component);
    let paths = |needs: Vec<&BuildInput>| {
        needs
            .into_iter()
            .map(|need| written(node, need, tree))
            .collect::<Value>()
    };
    let as_text = |patch: &Value| {
        if patch.is_string() {
            patch.clone()
        } else {
            patch.to_string().into()
        }
    };
    let with_text = |entry: &Value| json!({"target": entry["target"], "patch": as_text(&entry["patch"])});
    // kustomize would take `Path` too, which lbfix has not followed.
    let known_keys = |entry: &Value| {
        let known = entry
            .fields()
            .filter(|(key, _)| ["path", "patch", "target", "options"].contains(&key.as_str()));
        known
            .map(|(key, field)| (key.clone(), field.clone()))
            .collect::<Value>()
    };
    let count = |entry: &Value| json!({"name": entry["name"], "count": entry["count"].printed().parse::<i64>().ok()});

    let mut wrapper = Map::from_iter([
        ("resources".to_owned(), paths(resources)),
        ("components".to_owned(), paths(components)),
    ]);
    for (key, value) in settings.fields() {
        let items = value.items().iter();
        let (key, value) = match key.as_str() {
            "targetNamespace" => ("namespace", value.clone()),
            "namespace" | "namePrefix" | "nameSuffix" | "commonLabels" | "commonAnnotations" => {
                (key.as_str(), value.clone())
            }
            "patches" => (key.as_str(), items.map(known_keys).collect()),
            "patchesStrategicMerge" => (key.as_str(), items.map(as_text).collect()),
            "patchesJson6902" => (key.as_str(), items.map(with_text).collect()),
            "images" => (key.as_str(), items.map(image::as_map).collect()),
            "replicas" => (key.as_str(), items.map(count).collect()),
            _ => continue,
        };
        wrapper.insert(key.to_owned(), value);
    }
    wrapper.into()
}
