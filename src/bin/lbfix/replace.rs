//! Rewrites files so that a full disk or a kill leaves each one whole, old or new, and no one else's edit is lost.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{Builder, NamedTempFile, TempPath};

use crate::interrupt::Interrupt;
use crate::progress::Progress;
use crate::sources::Sources;

const LOCK_ATTEMPTS: usize = 200;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

pub struct WriteFailure {
    pub message: String,
    pub help: String,
}

impl WriteFailure {
    fn at(path: &Path, problem: impl std::fmt::Display, help: impl Into<String>) -> Self {
        Self {
            message: format!("cannot rewrite {}: {problem}", path.display()),
            help: help.into(),
        }
    }
}

/// Every new file is on disk beside its original before the first is renamed into place.
/// The paths are real ones, so a symbolic link stays a link. A file that the run has not read is one to create.
pub fn all(
    files: &BTreeMap<PathBuf, Vec<u8>>,
    sources: &Sources,
    interrupt: &Interrupt,
    progress: &Progress,
) -> Result<(), WriteFailure> {
    let go_on = || match interrupt.has_come() {
        true => Err(WriteFailure {
            message: "interrupted".to_owned(),
            help: "no file was changed".to_owned(),
        }),
        false => Ok(()),
    };
    let mut staged = Vec::with_capacity(files.len());
    for (path, bytes) in files {
        go_on()?;
        progress.show(format!("writing file {} of {}", staged.len() + 1, files.len()));
        let help = "no file was changed; check the free space, and the permissions of the file and its folder";
        let temporary = if sources.has(path) {
            stage(path, bytes)
        } else {
            stage_new(path, bytes)
        };
        staged.push((path, temporary.map_err(|error| WriteFailure::at(path, error, help))?));
    }
    // A file that is not rewritten counts too, as a fix may rest on it.
    if let Some(path) = sources
        .paths()
        .into_iter()
        .find(|path| !files.is_empty() && sources.has_changed(path))
    {
        let message = format!("{} has changed since lbfix read it", path.display());
        return Err(WriteFailure {
            message,
            help: "no file was changed; run lbfix again".to_owned(),
        });
    }
    go_on()?;
    let (rewritten, new): (Vec<_>, Vec<_>) = staged.into_iter().partition(|(path, _)| sources.has(path));
    let created = new.len();
    create_all(new)?;
    for (done, (path, temporary)) in (created..).zip(rewritten) {
        let help = || {
            format!(
                "{done} of {} files were rewritten; mend the cause and run again",
                files.len()
            )
        };
        let _lock = lock(path);
        if sources.has_changed(path) {
            return Err(WriteFailure::at(path, "it has changed since lbfix read it", help()));
        }
        temporary
            .persist(path)
            .map_err(|error| WriteFailure::at(path, error.error, help()))?;
    }
    Ok(())
}

/// They come first, so that no kustomization lists a file that is not there. If one cannot be made, none is.
fn create_all(files: Vec<(&PathBuf, TempPath)>) -> Result<(), WriteFailure> {
    let mut created = Vec::new();
    for (path, temporary) in files {
        if let Err(error) = temporary.persist_noclobber(path) {
            created.into_iter().for_each(|path| _ = fs::remove_file(path));
            return Err(WriteFailure::at(
                path,
                error.error,
                "no file was changed; move what has that name, and run lbfix again",
            ));
        }
        created.push(path);
    }
    Ok(())
}

/// Keeps another lbfix from renaming between this one's last look at the file and its own rename.
/// That takes a moment, so a lock that lasts is another program's. On Windows a lock would also bar that last look.
fn lock(path: &Path) -> Option<File> {
    let file = File::open(path).ok().filter(|_| cfg!(unix))?;
    for _ in 0..LOCK_ATTEMPTS {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            _ => break,
        }
    }
    Some(file)
}

fn beside(path: &Path, bytes: &[u8], mut builder: Builder) -> io::Result<NamedTempFile> {
    let folder = path
        .parent()
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."));
    let mut file = builder.prefix(".lbfix-").suffix(".tmp").tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}

/// With the permissions that the umask gives any new file.
fn stage_new(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let file = beside(path, bytes, builder)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let original = fs::metadata(path)?;
    if !original.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A rename asks only the folder's permission, and root may open anything.
    if original.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    File::options().write(true).open(path)?;
    let file = beside(path, bytes, Builder::new())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // Only root may give a file away; anyone else keeps the new file, as with any editor.
        _ = std::os::unix::fs::fchown(file.as_file(), Some(original.uid()), Some(original.gid()));
    }
    file.as_file().set_permissions(original.permissions())?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}
