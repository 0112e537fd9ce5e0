//! lbfix inside the real kustomize, kubectl, kpt and Helm. `scripts/test-real` installs them and runs these tests.
#![cfg(unix)]

mod charts;
mod docs;
#[path = "../cli/harness/mod.rs"]
mod harness;
mod helm;
mod kpt;
mod kustomize;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod trees;
mod verdict;

use std::env::var_os;
use std::path::PathBuf;

use harness::Sandbox;

const PLUGIN: &str = include_str!("../../plugin.yaml");

/// Where `scripts/install-tools` puts the programs.
fn tools() -> PathBuf {
    let cache = var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let tools = var_os("LBFIX_TOOLS").map(PathBuf::from).or_else(|| Some(cache?.join("lbfix-tools")));
    std::path::absolute(tools.unwrap()).unwrap()
}

/// A sandbox with these files, and one set of the programs on PATH.
fn with_tools(set: &str, files: &[(&str, &str)]) -> Sandbox {
    let programs = tools().join(set).join("bin");
    assert!(programs.is_dir(), "{} is missing; run scripts/install-tools {set}", programs.display());
    Sandbox::with(files).with_programs(programs)
}

/// The shipped config with more keys in its `spec`.
fn plugin_with(spec: &str) -> String {
    format!("{PLUGIN}{}", harness::samples::indented(spec))
}
