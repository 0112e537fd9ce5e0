//! The files of one build, laid out for the real kustomize as the kustomizations name them.

use std::collections::{BTreeMap, HashSet};

use crate::model::file_names::{joined, normalised};
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::kustomize::tree::{BuildInput, Kustomization};

/// Stands for the name of the kustomization that a deployer has edited.
pub const DEPLOYERS: &str = "<deployer>";

/// Which file goes where. No link is copied, and nothing that the build does not name.
pub struct CopyLayout {
    /// The name of the file for each path of the copy.
    pub files: BTreeMap<String, String>,
    pub folder: String,
}

impl CopyLayout {
    pub fn of(node: &Kustomization, run: &TreeRun, documents: &SourceDocuments) -> Self {
        let (mut files, mut seen) = (BTreeMap::new(), HashSet::new());
        let mut pending = vec![(node, String::new())];
        while let Some((node, folder)) = pending.pop() {
            let own = match node.deployer {
                Some(_) => DEPLOYERS.to_owned(),
                None => normalised(run.file_of(node.document)),
            };
            files.entry(joined(&folder, "kustomization.yaml")).or_insert(own);
            for path in new_files(node, documents) {
                files.insert(normalised(&joined(&folder, &path)), joined(&node.folder, &path));
            }
            for need in &node.needs {
                let (BuildInput::File { written, .. } | BuildInput::Folder { written, .. }) = need;
                let path = normalised(&joined(&folder, written));
                match need {
                    BuildInput::File { name, .. } => drop(files.insert(path, name.clone())),
                    BuildInput::Folder { node, .. } if seen.insert(path.clone()) => {
                        pending.push((&run.tree.nodes[*node], path))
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

/// The paths from its folder of the new files that a build takes in.
pub fn new_files(node: &Kustomization, documents: &SourceDocuments) -> Vec<String> {
    let lead = joined(&node.folder, "");
    let files = node
        .new_files()
        .into_iter()
        .flat_map(|wanted| documents.new_files_of(&node.folder, wanted));
    files
        .filter_map(|(name, _)| name.strip_prefix(&lead))
        .map(str::to_owned)
        .collect()
}
