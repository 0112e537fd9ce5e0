//! Lists what is in a folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::gitignore::Gitignore;
use ignore::{WalkBuilder, WalkState};

/// Flux leaves these out of every source.
const NEVER_DEPLOYED: [&str; 3] = [".git", ".github", ".circleci"];

/// A FIFO, socket or device. Opening one can wait for ever.
pub fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Everything below the folder, in name order, and what could not be listed.
///
/// Hidden folders hold CI configs and tool state, and are skipped unless asked for. What .gitignore lists always is.
/// The user's global ignore file is not used, so that every machine sees the same files.
pub fn entries(folder: &Path, with_hidden: bool) -> (Vec<PathBuf>, Vec<io::Error>) {
    let real = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    if let Some(error) = real.ancestors().find_map(special_ignore_file) {
        return (Vec::new(), vec![error]);
    }
    let mut walker = WalkBuilder::new(folder);
    // Inside a repository, this keeps a .gitignore above its root from applying.
    let is_in_repository = real.ancestors().any(|above| above.join(".git").exists());
    walker
        .require_git(is_in_repository)
        .git_global(false)
        .ignore(false)
        .hidden(!with_hidden)
        .threads(1);

    let (sender, receiver) = mpsc::channel();
    let refusals = sender.clone();
    // Only the parallel walker asks its filter before it opens a folder's .gitignore.
    walker.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder && NEVER_DEPLOYED.iter().any(|name| entry.file_name() == *name) {
            return false;
        }
        let Some(error) = is_folder.then(|| special_ignore_file(entry.path())).flatten() else {
            return true;
        };
        _ = refusals.send(Err(error));
        false
    });
    walker.build_parallel().run(|| {
        Box::new(|entry| {
            _ = sender.send(entry.map(ignore::DirEntry::into_path).map_err(io::Error::other));
            WalkState::Continue
        })
    });

    let mut paths = Vec::new();
    let mut errors = Vec::new();
    for found in receiver.try_iter() {
        match found {
            Ok(path) => paths.push(path),
            Err(error) => errors.push(error),
        }
    }
    paths.sort();
    errors.sort_by_key(ToString::to_string);
    (paths, errors)
}

/// What is below the folder and passes the test, in name order. Hidden and ignored files are among it.
pub fn all_that(folder: &Path, is_wanted: impl Fn(&ignore::DirEntry) -> bool) -> Vec<PathBuf> {
    let mut walker = WalkBuilder::new(folder);
    walker
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut paths: Vec<PathBuf> = walker
        .build()
        .flatten()
        .filter(is_wanted)
        .map(ignore::DirEntry::into_path)
        .collect();
    paths.sort();
    paths
}

/// Whether a .gitignore or a .sourceignore between a file and the repository's root lists it.
pub fn is_ignored(path: &Path, root: &Path) -> bool {
    [".gitignore", ".sourceignore"].iter().any(|name| {
        let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let lists = folders.map(|folder| folder.join(name)).filter(|list| list.is_file());
        let mut verdicts = lists.map(|list| {
            Gitignore::new(list)
                .0
                .matched_path_or_any_parents(path, false)
                .map(drop)
        });
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    })
}

fn special_ignore_file(folder: &Path) -> Option<io::Error> {
    let path = folder.join(".gitignore");
    // A link to /dev/null is an empty list.
    let would_wait = is_special(&path) && fs::canonicalize(&path).is_ok_and(|real| real != Path::new("/dev/null"));
    would_wait.then(|| io::Error::other(format!("{} is not a regular file", path.display())))
}
