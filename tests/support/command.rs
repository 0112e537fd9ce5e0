//! Runs a program to its end.

use std::io::Write;
use std::process::{Command, Stdio};

pub struct Run {
    /// None if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn is_ok(&self) -> bool {
        self.code == Some(0)
    }

    /// The output of a run that must succeed.
    #[track_caller]
    pub fn output(self) -> String {
        assert!(self.is_ok(), "exit {:?}:\n{}", self.code, self.stderr);
        self.stdout
    }
}

/// The binary under test, with nothing in the environment that changes its report.
pub fn lbfix() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lbfix"));
    command
        .current_dir(super::repository())
        .env_remove("CLICOLOR_FORCE")
        .env_remove("KUSTOMIZE_PLUGIN_CONFIG_ROOT");
    command
}

pub fn run(command: &mut Command, input: &str) -> Run {
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A program that refuses its arguments exits without reading, so a failed write is no fault.
        scope.spawn(move || _ = stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
    Run {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}
