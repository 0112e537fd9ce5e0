//! Runs the user's kustomize or Helm on a copy, for `--render`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lbfix::Renderer;

use crate::interrupt::Interrupt;
use crate::progress::Progress;

type Answer = io::Result<Result<Vec<u8>, String>>;

pub struct Programs<'a> {
    /// The program, and the word that makes it build.
    kustomize: Option<(PathBuf, &'static str)>,
    helm: Option<PathBuf>,
    progress: &'a Progress,
    interrupt: &'a Interrupt,
}

impl<'a> Programs<'a> {
    pub fn find(progress: &'a Progress, interrupt: &'a Interrupt) -> Self {
        let on_path = |(program, word)| Some((which::which(program).ok()?, word));
        let kustomize = [("kustomize", "build"), ("kubectl", "kustomize")].into_iter().find_map(on_path);
        Self { kustomize, helm: which::which("helm").ok(), progress, interrupt }
    }

    fn go_on(&self) -> io::Result<()> {
        if self.interrupt.has_come() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }

    /// Only the user can open the folder, as it may hold secrets.
    fn copy(&self, files: &[(String, Vec<u8>)]) -> io::Result<tempfile::TempDir> {
        self.go_on()?;
        let copy = private_folder()?;
        for (path, bytes) in files {
            let path = copy.path().join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, bytes)?;
        }
        Ok(copy)
    }

    /// A complaint names the copy's folders by these words instead.
    fn run(&self, command: &mut Command, names: &[(&Path, &str)]) -> Answer {
        let output = command.stdin(Stdio::null()).output()?;
        self.go_on()?;
        if output.status.success() {
            return Ok(Ok(output.stdout));
        }
        let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
        Ok(Err(names.iter().fold(complaint, |text, (path, name)| text.replace(&*path.to_string_lossy(), name))))
    }
}

impl Renderer for Programs<'_> {
    fn kustomize(&self, files: &[(String, Vec<u8>)], folder: &str) -> Answer {
        let (program, word) = self
            .kustomize
            .as_ref()
            .ok_or_else(|| missing("--render needs kustomize or kubectl, and neither is on PATH"))?;
        self.progress.show("building with kustomize".to_owned());
        let copy = self.copy(files)?;
        let root = copy.path().join(folder);
        let mut command = Command::new(program);
        command.args([word, "--load-restrictor", "LoadRestrictionsNone"]).arg(&root);
        // No copy names a remote part. Should one slip through, Git may use no protocol to fetch it.
        self.run(command.env("GIT_ALLOW_PROTOCOL", "none"), &[(&root, "."), (copy.path(), "…")])
    }

    fn helm(&self, files: &[(String, Vec<u8>)], values: Option<&[u8]>, arguments: &[String]) -> Answer {
        let program = self.helm.as_ref().ok_or_else(|| missing("it is not on PATH"))?;
        self.progress.show("rendering with helm".to_owned());
        let chart = self.copy(files)?;
        let beside = self.copy(&[("values.yaml".to_owned(), values.unwrap_or_default().to_vec())])?;
        let values = beside.path().join("values.yaml");
        let mut command = Command::new(program);
        command.arg("template").arg(chart.path()).arg("--values").arg(&values).args(arguments);
        self.run(&mut command, &[(chart.path(), "."), (&values, "the values file")])
    }

    fn renders_charts(&self) -> bool {
        true
    }
}

fn missing(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, problem)
}

fn private_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lbfix-").tempdir()
}
