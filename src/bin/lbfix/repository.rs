//! The repositories that the given paths lie in, which bound what a run looks at and hands to a program.

use std::fs;
use std::path::{Component, Path, PathBuf};

pub struct Repositories {
    /// By its real path, as are the roots.
    pub working_folder: PathBuf,
    pub roots: Vec<PathBuf>,
    are_all_git: bool,
    /// The folder of `--charts`, wherever that is.
    store: Option<PathBuf>,
}

impl Repositories {
    pub fn around(paths: &[PathBuf], store: Option<&Path>) -> Self {
        let working_folder = fs::canonicalize(".").unwrap_or_default();
        let mut repositories = Self {
            working_folder,
            roots: Vec::new(),
            are_all_git: true,
            store: store.and_then(|folder| fs::canonicalize(folder).ok()),
        };
        for real in paths.iter().filter_map(|path| fs::canonicalize(path).ok()) {
            let folder = if real.is_dir() {
                &real
            } else {
                real.parent().unwrap_or(&real)
            };
            if !repositories.roots.iter().any(|root| folder.starts_with(root)) {
                let root = repositories.root_of(folder).unwrap_or(folder).to_owned();
                repositories.are_all_git &= root.join(".git").exists();
                repositories.roots.push(root);
            }
        }
        repositories
    }

    /// Outside Git, the working folder stands for the repository.
    pub fn root_of<'p>(&self, folder: &'p Path) -> Option<&'p Path> {
        let root = folder.ancestors().find(|above| above.join(".git").exists());
        root.or_else(|| {
            folder
                .ancestors()
                .find(|above| *above == self.working_folder && above.parent().is_some())
        })
    }

    /// Without Git the repository's root is only a guess, so there `..` may leave it, and only a link may not.
    pub fn leads_out(&self, path: &Path) -> bool {
        let Ok(real) = fs::canonicalize(path) else { return false };
        let is_inside = self.roots.iter().chain(&self.store).any(|root| real.starts_with(root));
        !is_inside && (self.are_all_git || real != self.as_written(path))
    }

    /// Whether it lies in a chart of `--charts`, which is only read. The repository's own charts may be beside those, and
    /// have no version in their folder's name.
    pub fn is_stored(&self, path: &Path) -> bool {
        let has_version = |name: &str| {
            name.split('-').skip(1).any(|part| {
                part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && part.contains('.')
            })
        };
        let chart = |store: &PathBuf| {
            Some(has_version(
                fs::canonicalize(path)
                    .ok()?
                    .strip_prefix(store)
                    .ok()?
                    .iter()
                    .next()?
                    .to_str()?,
            ))
        };
        self.store.as_ref().and_then(chart) == Some(true)
    }

    /// The same path, or its real one if a link to a folder is on its way.
    pub fn without_links(&self, path: &Path) -> PathBuf {
        let real = fs::canonicalize(path)
            .ok()
            .filter(|_| path.is_dir() || !path.is_symlink());
        real.filter(|real| *real != self.as_written(path))
            .unwrap_or(path.to_owned())
    }

    /// Where the path would lead if it had no links.
    fn as_written(&self, path: &Path) -> PathBuf {
        let mut written = self.working_folder.clone();
        for part in path.components() {
            match part {
                Component::ParentDir => _ = written.pop(),
                part => written.push(part),
            }
        }
        written
    }
}
