//! lbfix as it is shipped runs its main job outside the checkout. `scripts/test-real` runs these tests.
#![cfg(target_os = "linux")]

mod cargo;
#[path = "../cli/harness/mod.rs"]
mod harness;
mod image;
mod release;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use harness::{REPOSITORY, Run, Sandbox};

const EXAMPLE: &str = "\"$REPOSITORY/examples/gateway-on-every-node/input.yaml\"";

/// The tests share it, so dependencies compile once.
fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")
}

/// Runs a script with the caller's Rust toolchain. What it builds is used once, so it is built the quickest way.
fn build(sandbox: &Sandbox, script: &str) {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script])
        .current_dir(sandbox.path(""))
        .env("REPOSITORY", REPOSITORY);
    bash.env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    Run::of(bash.env("CARGO_TARGET_DIR", target_folder()), script).exits(0);
}

static STATIC_BINARY: LazyLock<String> = LazyLock::new(|| {
    build(
        &Sandbox::new(),
        r#""$REPOSITORY/packaging/build-static" "$CARGO_TARGET_DIR/static" dev"#,
    );
    target_folder().join("static/lbfix").display().to_string()
});

#[track_caller]
fn assert_does_the_main_job(sandbox: &Sandbox, program: &str) {
    let expected = sandbox
        .run(&format!("lbfix < {EXAMPLE}"))
        .exits(0)
        .prints("kind: DaemonSet");
    sandbox
        .run(&format!("{program} < {EXAMPLE}"))
        .exits(0)
        .prints_only(&expected.stdout)
        .says(&expected.stderr);
    sandbox
        .run(&format!("{program} --explain daemonset"))
        .exits(0)
        .prints("maxUnavailable");
}
