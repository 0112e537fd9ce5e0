//! Finds the `.lbfix.yaml` of the given paths.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::repository::Repositories;

const NAME: &str = ".lbfix.yaml";

/// The nearest one at or above each path, within its repository.
pub fn of(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let repositories = Repositories::around(paths, None);
    let nearest = |path: &PathBuf| {
        let real = fs::canonicalize(path).ok()?;
        let folder = if real.is_dir() { &real } else { real.parent()? };
        let root = repositories.root_of(folder).unwrap_or(folder);
        let folders = folder.ancestors().take_while(|above| above.starts_with(root));
        let found = folders.map(|folder| folder.join(NAME)).find(|file| file.is_file())?;
        Some(as_shown(found, &repositories.working_folder))
    };
    paths.iter().filter_map(nearest).collect()
}

/// From the working folder, if it lies above or below that.
fn as_shown(file: PathBuf, working_folder: &Path) -> PathBuf {
    if let Ok(inside) = file.strip_prefix(working_folder) {
        return inside.to_owned();
    }
    match working_folder
        .ancestors()
        .position(|above| Some(above) == file.parent())
    {
        Some(height) => std::iter::repeat_n("..", height).chain([NAME]).collect(),
        None => file,
    }
}
