//! The scripts that run the proxies, and the cases under testdata/traffic.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{self, command};

pub fn script(name: &str) -> Command {
    Command::new(support::repository().join("scripts").join(name))
}

pub fn cases() -> Vec<PathBuf> {
    let entries = support::entries(&support::repository().join("testdata/traffic"));
    entries.into_iter().filter(|path| path.is_dir()).collect()
}

/// Fails with what the script printed, less the requests that passed.
#[track_caller]
pub fn assert_passes(script: &mut Command) {
    let run = command::run(script, "");
    let report: Vec<_> = run.stdout.lines().filter(|line| !line.starts_with("ok ")).collect();
    assert!(run.is_ok(), "{}\n{}", report.join("\n"), run.stderr);
    support::note(&report.join("\n"));
}
