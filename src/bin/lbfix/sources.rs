//! The files that a run has read, so that nothing it writes can cost one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lbfix::INPUT_LIMIT;

use crate::limited::read_file;

pub struct Sources {
    /// The regular files, by their real paths, each with the digest of its contents as they were read, if `--write`
    /// will need that.
    files: Mutex<BTreeMap<PathBuf, Option<u64>>>,
    /// Those that the user, the config, a kustomization or a chart names, and that a walk has not just met.
    named: Mutex<BTreeSet<PathBuf>>,
    will_write: bool,
}

impl Sources {
    pub fn new(will_write: bool) -> Self {
        Self {
            files: Mutex::default(),
            named: Mutex::default(),
            will_write,
        }
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Option<u64>>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn named(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.named.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a file with its contents, if they were read. The first reading is the one that counts.
    pub fn note(&self, real: &Path, contents: Option<&[u8]>) {
        if real.is_file() {
            let mut files = self.files();
            let known = files.entry(real.to_owned()).or_default();
            *known = known.or_else(|| contents.filter(|_| self.will_write).map(digest));
        }
    }

    pub fn note_named(&self, path: &Path) {
        self.named().insert(path.to_owned());
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files().keys().cloned().collect()
    }

    pub fn has(&self, real: &Path) -> bool {
        self.files().contains_key(real)
    }

    /// Whether the file was named, under any of its names.
    pub fn is_named(&self, path: &Path) -> bool {
        let is_it = |other: &Path| same_file::is_same_file(path, other).unwrap_or(false);
        self.named().iter().any(|other| is_it(other))
    }

    /// For an earlier report, which this run replaces.
    pub fn forget(&self, path: &Path) {
        if let Ok(real) = fs::canonicalize(path) {
            self.files().remove(&real);
        }
    }

    pub fn has_changed(&self, real: &Path) -> bool {
        let Some(as_read) = self.files().get(real).copied().flatten() else {
            return false;
        };
        !(real.is_file() && read_file(real, INPUT_LIMIT).is_ok_and(|bytes| digest(&bytes) == as_read))
    }
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
