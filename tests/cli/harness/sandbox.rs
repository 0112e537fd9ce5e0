//! A temporary working folder with a home of its own, and the built lbfix first on PATH.

use std::collections::BTreeMap;
use std::env::var_os;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Run;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Where `scripts/install-tools` puts the programs.
pub fn tools() -> PathBuf {
    let from_env = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = from_env("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let tools = from_env("LBFIX_TOOLS").or_else(|| Some(cache?.join("lbfix-tools")));
    std::path::absolute(tools.unwrap()).unwrap()
}

pub struct Sandbox {
    root: TempDir,
    programs: Vec<PathBuf>,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for folder in ["work", "home", "bin"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        let bin = root.path().join("bin");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_lbfix"), bin.join("lbfix")).unwrap();
        Self {
            root,
            programs: vec![bin],
            variables: Vec::new(),
        }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// Puts a folder of programs first on PATH.
    pub fn with_programs(mut self, folder: PathBuf) -> Self {
        self.programs.insert(0, folder);
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: PathBuf) -> Self {
        self.variables.push((name, value));
        self
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(path);
        fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// Every file, hidden ones too, with its contents.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let listing = self.run("find . -type f -not -path './.git/*' -print0").exits(0);
        listing
            .text()
            .split_terminator('\0')
            .map(|path| (path[2..].to_owned(), self.bytes(path)))
            .collect()
    }

    /// A command that sees none of the caller's settings.
    pub fn command(&self, program: &str) -> Command {
        let inherited = var_os("PATH").unwrap_or_default();
        let folders = self.programs.iter().cloned().chain(std::env::split_paths(&inherited));
        let path: OsString = std::env::join_paths(folders).unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.root.path().join("home"));
        command
            .env("REPOSITORY", REPOSITORY)
            .envs(self.variables.clone())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, script: &str) -> Run {
        self.pipe("", script)
    }

    /// Runs a bash script with `input` on stdin.
    pub fn pipe(&self, input: impl AsRef<[u8]>, script: &str) -> Run {
        let stdin = self.root.path().join("stdin");
        fs::write(&stdin, input).unwrap();
        let mut bash = self.command("bash");
        Run::of(
            bash.args(["-euo", "pipefail", "-c", script])
                .stdin(File::open(stdin).unwrap()),
            script,
        )
    }
}
