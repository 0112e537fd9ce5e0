//! Runs the user's kustomize or Helm on a copy, for `--render`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use lbfix::Renderer;

use crate::interrupt::Interrupt;
use crate::progress::Progress;
use crate::supervise;

type ProgramAnswer = io::Result<Result<Vec<u8>, String>>;

pub struct Programs<'a> {
    /// The program, and the word that makes it build.
    kustomize: Option<(PathBuf, &'static str)>,
    helm: Option<PathBuf>,
    /// How many Helm has begun.
    renders: AtomicUsize,
    progress: &'a Progress,
    interrupt: &'a Interrupt,
}

impl<'a> Programs<'a> {
    pub fn find(progress: &'a Progress, interrupt: &'a Interrupt) -> Self {
        let on_path = |(program, word)| Some((which::which(program).ok()?, word));
        let kustomize = [("kustomize", "build"), ("kubectl", "kustomize")]
            .into_iter()
            .find_map(on_path);
        Self {
            kustomize,
            helm: which::which("helm").ok(),
            renders: AtomicUsize::new(0),
            progress,
            interrupt,
        }
    }

    /// Runs `work` on a copy of the files. A signal ends the process once the copy is gone.
    fn with_copy(&self, files: &[(String, Vec<u8>)], work: impl FnOnce(&Path) -> ProgramAnswer) -> ProgramAnswer {
        let answer = self.interrupt.defer(|| {
            let copy = private_folder()?;
            for (path, bytes) in files {
                if self.interrupt.has_come() {
                    return Err(io::ErrorKind::Interrupted.into());
                }
                let path = copy.path().join(path);
                path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                std::fs::write(path, bytes)?;
            }
            work(copy.path())
        });
        self.interrupt.deliver();
        answer
    }
}

impl Renderer for Programs<'_> {
    fn kustomize(&self, files: &[(String, Vec<u8>)], folder: &str) -> ProgramAnswer {
        let (program, word) = self
            .kustomize
            .as_ref()
            .ok_or_else(|| missing("--render needs kustomize or kubectl, and neither is on PATH"))?;
        self.progress.show("building with kustomize".to_owned());
        self.with_copy(files, |copy| {
            let mut command = Command::new(program);
            command
                .args([word, "--load-restrictor", "LoadRestrictionsNone"])
                .arg(copy.join(folder));
            // No copy names a remote part. Should one slip through, Git may use no protocol to fetch it.
            supervise::run(command.env("GIT_ALLOW_PROTOCOL", "none"), self.interrupt)
        })
    }

    fn helm(&self, files: &[(String, Vec<u8>)], values: Option<&[u8]>, arguments: &[String]) -> ProgramAnswer {
        let program = self.helm.as_ref().ok_or_else(|| missing("it is not on PATH"))?;
        let number = 1 + self.renders.fetch_add(1, Ordering::Relaxed);
        self.progress.show(format!("rendering with helm, render {number}"));
        let values = [("values.yaml".to_owned(), values.unwrap_or_default().to_vec())];
        self.with_copy(files, |chart| {
            self.with_copy(&values, |beside| {
                let mut command = Command::new(program);
                command
                    .arg("template")
                    .arg(chart)
                    .arg("--values")
                    .arg(beside.join("values.yaml"))
                    .args(arguments);
                supervise::run(&mut command, self.interrupt)
            })
        })
    }

    fn pull(&self, url: &str, name: &str, version: &str, into: &Path) -> io::Result<()> {
        let program = self.helm.as_ref().ok_or_else(|| missing("helm is not on PATH"))?;
        self.progress.show(format!("fetching the chart {name}"));
        let fetched = self.with_copy(&[], |folder| {
            let mut command = Command::new(program);
            command
                .arg("pull")
                .arg(format!("--version={version}"))
                .arg("--destination")
                .arg(folder);
            match url.starts_with("oci://") {
                true => command.arg(format!("{url}/{name}")),
                false => command.arg(format!("--repo={url}")).arg(name),
            };
            let answer = supervise::run(&mut command, self.interrupt)?;
            let archive = std::fs::read_dir(folder)?.next().filter(|_| answer.is_ok());
            archive.map_or(Ok(answer), |archive| std::fs::read(archive?.path()).map(Ok))
        })?;
        // Helm's words may quote a password of the URL.
        let bytes = fetched
            .ok()
            .filter(|bytes| !bytes.is_empty())
            .ok_or_else(|| io::Error::other("`helm pull` fails"))?;
        std::fs::create_dir_all(into)?;
        let mut archive = tempfile::NamedTempFile::new_in(into)?;
        archive.write_all(&bytes)?;
        archive.persist(into.join(format!("{name}-{version}.tgz")))?;
        Ok(())
    }

    fn renders_charts(&self) -> bool {
        true
    }
}

fn missing(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, problem)
}

/// Only the user can open it, as it may hold secrets.
fn private_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lbfix-").tempdir()
}
