//! Finds the `.lbfix.yaml` of the given paths.

use std::fs;
use std::path::{Path, PathBuf};

use crate::repository::Repositories;

const NAME: &str = ".lbfix.yaml";

/// The nearest one at or above the paths, within their repository. They must agree: a config may give up a guard, and
/// must not do so for a path that it was not written for.
pub fn of(paths: &[PathBuf]) -> Result<Option<PathBuf>, String> {
    let repositories = Repositories::around(paths, None);
    let nearest = |path: &PathBuf| {
        let real = fs::canonicalize(path).ok()?;
        let folder = if real.is_dir() { &real } else { real.parent()? };
        let root = repositories.root_of(folder).unwrap_or(folder);
        let folders = folder.ancestors().take_while(|above| above.starts_with(root));
        let found = folders.map(|folder| folder.join(NAME)).find(|file| file.is_file())?;
        Some(as_shown(found, &repositories.working_folder))
    };
    let mut found = paths
        .iter()
        .filter(|path| path.exists())
        .map(|path| (path, nearest(path)));
    let Some(first) = found.next() else { return Ok(None) };
    let Some(other) = found.find(|(_, config)| *config != first.1) else {
        return Ok(first.1);
    };
    let [first, other] = [first, other].map(|(path, config)| {
        let config = config.map_or("none".to_owned(), |config| config.display().to_string());
        format!("{} has {config}", path.display())
    });
    Err(format!(
        "the paths have different configs: {first}, and {other}; run lbfix on each alone, or choose with -c or --no-config"
    ))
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
