//! lbfix inside the real kustomize, kubectl, kpt, Helm, helmfile and Flux, and its report in Chromium. `scripts/test-real` installs them and runs these tests.
#![cfg(unix)]

mod charts;
mod clusters;
mod deployers;
mod docs;
#[path = "../cli/harness/mod.rs"]
mod harness;
mod helm;
mod kpt;
mod kustomize;
mod owners;
mod page;
mod releases;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod trees;
mod verdict;

use harness::{Sandbox, tools};

const PLUGIN: &str = include_str!("../../plugin.yaml");

/// A sandbox with these files, and one set of the programs on PATH.
fn with_tools(set: &str, files: &[(&str, &str)]) -> Sandbox {
    let programs = tools().join(set).join("bin");
    assert!(
        programs.is_dir(),
        "{} is missing; run scripts/install-tools {set}",
        programs.display()
    );
    Sandbox::with(files).with_programs(programs)
}

/// The shipped config with more keys in its `spec`.
fn plugin_with(spec: &str) -> String {
    format!("{PLUGIN}{}", harness::samples::indented(spec))
}
