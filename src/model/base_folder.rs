//! The folder that a config's paths count from.

use std::path::Path;

use super::file_names::{joined, normalised};

/// By default it is the working folder.
#[derive(Clone, Default)]
pub struct BaseFolder {
    /// Both are absolute, or else both empty.
    working_folder: String,
    folder: String,
}

impl BaseFolder {
    pub fn at(folder: &Path) -> Self {
        let absolute = |path: &Path| {
            let path = std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
            normalised(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        };
        Self {
            working_folder: absolute("".as_ref()),
            folder: absolute(folder),
        }
    }

    /// The path from here to a file of the run. One that lies outside keeps its whole path.
    pub fn path_to(&self, name: &str) -> String {
        let whole = normalised(&joined(&self.working_folder, name));
        let inside = Path::new(&whole).strip_prefix(&self.folder).ok().and_then(Path::to_str);
        inside.unwrap_or(&whole).to_owned()
    }

    /// The way back: a path to what the config calls so.
    pub fn resolve(&self, path: &str) -> String {
        normalised(&joined(&self.folder, path))
    }
}
