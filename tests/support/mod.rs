//! What the integration tests share. None of it uses lbfix's own code, so it can judge that code.

// Each test binary uses a part.
#![allow(dead_code)]

pub mod case;
pub mod command;
pub mod grants;
pub mod object;
pub mod report;
pub mod trace;
pub mod yaml;

use std::path::{Path, PathBuf};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// A folder's entries, by name.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = folder
        .read_dir()
        .unwrap_or_else(|error| panic!("cannot list {}: {error}", folder.display()));
    let mut paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn diff(expected: &str, got: &str) -> String {
    similar::TextDiff::from_lines(expected, got)
        .unified_diff()
        .context_radius(2)
        .header("expected", "got")
        .to_string()
}

/// Fails with every fault at once, so that one run shows all that is wrong.
#[track_caller]
pub fn assert_no_faults(faults: &[String]) {
    assert!(
        faults.is_empty(),
        "{} fault(s):\n\n{}\n",
        faults.len(),
        faults.join("\n\n")
    );
}

/// A number from the environment, for running a seeded test longer or differently.
pub fn number_from_env(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// Says how much a test covered. Shown under `--nocapture`.
#[expect(clippy::print_stderr)]
pub fn note(text: &str) {
    eprintln!("{text}");
}

/// Says so if a file of an example is not what a command has printed. With LBFIX_UPDATE it is rewritten first.
pub fn outdated(path: &Path, got: &str) -> Option<String> {
    if std::env::var_os("LBFIX_UPDATE").is_some() {
        std::fs::write(path, got).unwrap();
    }
    let expected = read(path);
    let diff = (expected != got).then(|| diff(&expected, got))?;
    Some(format!(
        "{} is out of date; scripts/renew-examples rewrites it:\n{diff}",
        path.display()
    ))
}
