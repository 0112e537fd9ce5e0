//! Runs the user's kustomize on a copy, for `--render`.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use lbfix::Renderer;

use crate::interrupt::Interrupt;
use crate::progress::Progress;

pub struct Programs<'a> {
    /// The program, and the word that makes it build.
    kustomize: (PathBuf, &'static str),
    progress: &'a Progress,
    interrupt: &'a Interrupt,
}

impl<'a> Programs<'a> {
    /// None if neither kustomize nor kubectl is on PATH.
    pub fn find(progress: &'a Progress, interrupt: &'a Interrupt) -> Option<Self> {
        let on_path = |(program, word)| Some((which::which(program).ok()?, word));
        let kustomize = [("kustomize", "build"), ("kubectl", "kustomize")].into_iter().find_map(on_path)?;
        Some(Self { kustomize, progress, interrupt })
    }
}

impl Renderer for Programs<'_> {
    fn kustomize(&self, files: &[(String, Vec<u8>)], folder: &str) -> io::Result<Result<Vec<u8>, String>> {
        let go_on =
            || if self.interrupt.has_come() { Err(io::Error::from(io::ErrorKind::Interrupted)) } else { Ok(()) };
        go_on()?;
        self.progress.show("building with kustomize".to_owned());
        // Only the user can open it, as it may hold a generator's secrets.
        let copy = private_folder()?;
        for (path, bytes) in files {
            let path = copy.path().join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, bytes)?;
        }
        let (program, word) = &self.kustomize;
        // No copy names a remote part. Should one slip through, Git may use no protocol to fetch it.
        let output = Command::new(program)
            .args([word, "--load-restrictor", "LoadRestrictionsNone"])
            .arg(copy.path().join(folder))
            .env("GIT_ALLOW_PROTOCOL", "none")
            .stdin(Stdio::null())
            .output()?;
        go_on()?;
        if output.status.success() {
            return Ok(Ok(output.stdout));
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.replace(&*copy.path().join(folder).to_string_lossy(), ".");
        Ok(Err(complaint.replace(&*copy.path().to_string_lossy(), "…")))
    }
}

fn private_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lbfix-").tempdir()
}
