//! The files below the folders of a repository, walked once and only when a run asks.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::read::has_known_name;
use crate::walk;

/// Besides those of manifests.
const TEMPLATE_SUFFIXES: [&str; 6] = ["gotmpl", "j2", "jsonnet", "libsonnet", "tmpl", "tpl"];

/// By real paths. Each folder has its files without those that are hidden, and with them.
#[derive(Default)]
pub struct Listings(Vec<(PathBuf, [OnceLock<Vec<PathBuf>>; 2])>);

fn may_matter(path: &Path) -> bool {
    let is_template = path
        .extension()
        .is_some_and(|suffix| TEMPLATE_SUFFIXES.iter().any(|known| suffix == *known));
    (is_template || has_known_name(path)) && path.is_file()
}

impl Listings {
    /// `paths` are what a walk of the folder has met, in order.
    pub fn add_walked(&mut self, real: PathBuf, folder: &Path, paths: &[PathBuf]) {
        let inside = paths
            .iter()
            .filter(|path| may_matter(path))
            .filter_map(|path| path.strip_prefix(folder).ok());
        let files: Vec<PathBuf> = inside.map(|path| real.join(path)).collect();
        self.0.push((real, [files.into(), OnceLock::new()]));
    }

    pub fn add_root(&mut self, real: PathBuf) {
        self.0.push((real, Default::default()));
    }

    /// As paths from the folder, with `/` between folders. Nothing, if it is in none of those that were added.
    pub fn below(&self, real: &Path, with_hidden: bool) -> Vec<String> {
        let Some((root, files)) = self.0.iter().find(|(root, _)| real.starts_with(root)) else {
            return Vec::new();
        };
        let files = files[usize::from(with_hidden)].get_or_init(|| {
            walk::entries(root, with_hidden)
                .0
                .into_iter()
                .filter(|path| may_matter(path))
                .collect()
        });
        let from = files.partition_point(|path| path.as_path() <= real);
        let inside = files[from..].iter().map_while(|path| path.strip_prefix(real).ok());
        inside
            .map(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
            .collect()
    }
}
