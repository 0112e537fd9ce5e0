//! What a run asks of its caller, as the library opens no file and starts no program.

use std::io;
use std::path::Path;

/// The files beyond the inputs: the config, and what it or a kustomization names.
pub trait Files: Sync {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The one name of a file that links may give several: that of its [`Input`](crate::Input), if it is one.
    /// None if no regular file is there. By default every path names a file of its own.
    fn name_of(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }
}

/// Builds with the real programs, to prove a result.
pub trait Renderer: Sync {
    /// Lays the files out in an empty folder, and returns what kustomize builds from `folder` there, or its complaint.
    /// Every path is relative and stays inside. An outer error says that the program cannot be run at all.
    fn kustomize(&self, files: &[(String, Vec<u8>)], folder: &str) -> io::Result<Result<Vec<u8>, String>>;
}
