//! The stand-in for Envoy Gateway has that program's traps, so that lbfix's output can fall into them.

use std::fs;

use crate::sandbox;
use crate::support::{self, command};

#[test]
#[ignore = "needs Envoy: scripts/test-real"]
fn envoy_falls_into_each_trap() {
    let mut script = sandbox::script("traffic-sandbox");
    script.args(["--proxy", "envoy"]);
    for path in support::entries(&support::repository().join("tests/traffic/traps")) {
        if path.extension().is_some_and(|extension| extension == "yaml") {
            script.arg(&path).arg(path.with_extension("requests"));
        }
    }
    sandbox::assert_passes(&mut script);
}

#[test]
#[ignore = "needs Envoy: scripts/test-real"]
fn a_lone_percent_sign_or_a_field_that_is_not_modelled_fails_the_run() {
    let valid = support::read(support::repository().join("tests/traffic/traps/defaults.yaml"));
    let folder = tempfile::tempdir().unwrap();
    let (manifests, requests) = (folder.path().join("objects.yaml"), folder.path().join("requests"));
    fs::write(&requests, "").unwrap();
    for (from, to, fault) in [
        ("100%% %REQ(:method)%", "100%", "Envoy refuses its configuration"),
        (
            "backendRefs:",
            "retry: {}\n      backendRefs:",
            "does not model spec.rules.retry",
        ),
    ] {
        fs::write(&manifests, valid.replacen(from, to, 1)).unwrap();
        let mut script = sandbox::script("traffic-sandbox");
        let run = command::run(script.args(["--proxy", "envoy"]).args([&manifests, &requests]), "");
        assert!(
            !run.is_ok() && run.stdout.contains(fault),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
}
