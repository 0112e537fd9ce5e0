//! What a run asks of its caller, as the library opens no file and starts no program.

use std::io;
use std::path::Path;

/// The files beyond the inputs: the config, and what it or a kustomization names.
pub trait Files: Sync {
    /// The bytes of a file.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The one name of a file that links may give several: that of its [`Input`](crate::Input), if it is one.
    /// None if no regular file is there. By default every path names a file of its own.
    fn name_of(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }

    /// The same for a file that is known by where it stands, as a kustomization is: the links among its folders are
    /// followed, but not one that the file itself is.
    fn place_of(&self, path: &str) -> String {
        path.to_owned()
    }

    /// Whether a path leads out of the repository, as through a link. No [`Renderer`] is handed such a file.
    fn leads_out(&self, _path: &str) -> bool {
        false
    }

    /// Whether the user named this folder itself. A chart that does not render fails the run only if so.
    fn is_named(&self, _folder: &Path) -> bool {
        true
    }

    /// Every file below the folder of a Helm chart that its `.helmignore` does not list, in name order, as a path from
    /// there with `/` between folders. The flag says that a link leads to it. It is asked for only with a [`Renderer`].
    fn list(&self, _folder: &Path) -> io::Result<Vec<(String, bool)>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Where to look for the deployers of the folders that were given: the root of their Git repository, or else each
    /// of them. By default only the inputs count.
    fn roots(&self) -> Vec<String> {
        Vec::new()
    }

    /// The manifests, kustomizations and templates below a folder of the repository, as paths from there, without
    /// those that Git ignores.
    fn files_below(&self, _folder: &str, _with_hidden: bool) -> Vec<String> {
        Vec::new()
    }

    /// Whether Git or Flux would leave out a new file of this name.
    fn would_ignore(&self, _name: &str) -> bool {
        false
    }

    /// The names of the files and folders in the folder of [`Settings::charts`](crate::Settings::charts).
    fn names_in(&self, _folder: &Path) -> Vec<String> {
        Vec::new()
    }
}

/// Builds with the real programs, to prove a result.
pub trait Renderer: Sync {
    /// Lays the files out in an empty folder, and returns what kustomize builds from `folder` there, or its complaint.
    /// Every path is relative and stays inside. An outer error says that the program cannot be run at all; of the
    /// kind `TimedOut` or `FileTooLarge`, only that this one build was stopped at a limit.
    fn kustomize(&self, files: &[(String, Vec<u8>)], folder: &str) -> io::Result<Result<Vec<u8>, String>>;

    /// The same for a chart that lies at the top of the files: what `helm template` prints with these arguments, and
    /// with `values` as a values file before them. By default charts cannot be rendered, and are left alone.
    fn helm(
        &self,
        _files: &[(String, Vec<u8>)],
        _values: Option<&[u8]>,
        _arguments: &[String],
    ) -> io::Result<Result<Vec<u8>, String>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Has Helm fetch one version of a chart from the repository or registry at this URL, into a folder, as
    /// `NAME-VERSION.tgz`. It is asked for only with [`Settings::pull`](crate::Settings::pull).
    fn pull(&self, _url: &str, _name: &str, _version: &str, _into: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Whether [`Self::helm`] is implemented.
    fn renders_charts(&self) -> bool {
        false
    }
}

/// Whether a renderer's error is about one build that went past a limit.
pub(crate) fn is_at_limit(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::FileTooLarge)
}

/// Only a file that the user names may leave the repository, as a report may quote what is read.
pub(crate) fn read_named(files: &dyn Files, path: &Path, may_leave: bool) -> io::Result<Vec<u8>> {
    if !may_leave && files.leads_out(&path.to_string_lossy()) {
        return Err(io::Error::other(
            "it lies outside the repository; to allow that, name the config with -c",
        ));
    }
    files.read(path)
}
