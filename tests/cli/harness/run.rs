//! What a command left behind, and assertions that show all of it when they fail.

use std::fmt;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

pub struct Run {
    command: String,
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, label: &str) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot start {label}: {error}"));
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self {
            command: label.to_owned(),
            code: output.status.code(),
            stdout: output.stdout,
            stderr,
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    fn require(self, holds: bool, expectation: fmt::Arguments) -> Self {
        assert!(holds, "expected {expectation}\n{self}");
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == Some(code);
        self.require(holds, format_args!("exit code {code}"))
    }

    /// Exits with this code and nothing on stdout.
    #[track_caller]
    pub fn fails(self, code: i32) -> Self {
        self.exits(code).prints_only("")
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.text().contains(text);
        self.require(holds, format_args!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn prints_only(self, bytes: impl AsRef<[u8]>) -> Self {
        let holds = self.stdout == bytes.as_ref();
        self.require(
            holds,
            format_args!("stdout to be {:?}", String::from_utf8_lossy(bytes.as_ref())),
        )
    }

    #[track_caller]
    pub fn never_prints(self, text: &str) -> Self {
        let holds = !self.text().contains(text);
        self.require(holds, format_args!("no {text:?} on stdout"))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.require(holds, format_args!("{text:?} on stderr"))
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let holds = !self.stderr.contains(text);
        self.require(holds, format_args!("no {text:?} on stderr"))
    }

    /// The JSON or SARIF report on stderr.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stderr).unwrap_or_else(|error| panic!("stderr is not JSON: {error}\n{self}"))
    }

    #[track_caller]
    pub fn object(&self, kind: &str, name: &str) -> Value {
        object(&self.text(), kind, name)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (command, code, stdout, stderr) = (&self.command, self.code, self.text(), &self.stderr);
        write!(
            out,
            "$ {command}\nexit: {code:?}\n-- stdout --\n{stdout:.8000}\n-- stderr --\n{stderr:.8000}"
        )
    }
}

/// A stream as another YAML reader sees it.
#[track_caller]
pub fn documents(stream: &str) -> Vec<Value> {
    let read = |document| Value::deserialize(document).unwrap_or_else(|error| panic!("{error} in\n{stream}"));
    serde_yaml::Deserializer::from_str(stream)
        .map(read)
        .filter(|value| !value.is_null())
        .collect()
}

#[track_caller]
pub fn object(stream: &str, kind: &str, name: &str) -> Value {
    let found = documents(stream)
        .into_iter()
        .find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name} in\n{stream}"))
}
