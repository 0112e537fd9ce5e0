//! Traefik and Envoy answer on the routes that `gateway-api` writes as ingress-nginx answered on the Ingresses.

use std::fs;
use std::process::Command;

use crate::sandbox;
use crate::support::{self, command};

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn traefik_gives_the_answers_of_the_cases() {
    let mut script = sandbox::script("traffic-sandbox");
    script.args(["--provider", "gateway", "--provider", "crd", "--accept-301"]);
    let options = ["className=traefik", "implementation=traefik", "redirectCode=301"];
    assert_cases_pass(&mut script, "traefik", &options);
}

#[test]
#[ignore = "needs Envoy: scripts/test-real"]
fn envoy_gives_the_answers_of_the_cases() {
    let options = ["className=eg", "implementation=envoy-gateway"];
    assert_cases_pass(&mut sandbox::script("traffic-sandbox"), "envoy", &options);
}

#[test]
#[ignore = "needs Traefik, nginx and an API server: scripts/test-real"]
fn on_traefik_seeded_sites_answer_as_before_or_a_finding_names_the_difference() {
    assert_seeds_pass("traefik");
}

#[test]
#[ignore = "needs Envoy and nginx: scripts/test-real"]
fn on_envoy_seeded_sites_answer_as_before_or_a_finding_names_the_difference() {
    assert_seeds_pass("envoy");
}

fn assert_cases_pass(script: &mut Command, proxy: &str, options: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let amendments = support::repository().join("tests/traffic/amendments").join(proxy);
    script.args(["--proxy", proxy, "--amend"]).arg(amendments);
    for case in sandbox::cases() {
        let mut lbfix = command::lbfix();
        lbfix.args(["--fail-on", "never", "--set", "gateway-api.keepIngress=false"]);
        for option in options {
            lbfix.args(["--set", &format!("gateway-api.{option}")]);
        }
        let routes = folder.path().join(case.file_name().unwrap());
        let input = support::read(case.join("input.yaml"));
        fs::write(&routes, command::run(&mut lbfix, &input).output()).unwrap();
        script.args([routes, case.join("requests")]);
    }
    sandbox::assert_passes(script);
}

fn assert_seeds_pass(proxy: &str) {
    // In two of the sites before these, a rule for any host rightly keeps most hosts on their Ingresses. A dozen sites
    // with those two cannot reach the share of requests that must be compared.
    let seeds = format!("12..{}", 12 + support::number_from_env("LBFIX_SEEDS", 12));
    let mut script = sandbox::script("traffic-compare");
    script.arg("--lbfix").arg(command::lbfix().get_program());
    sandbox::assert_passes(script.args(["--proxy", proxy, "--seeds", &seeds]));
}
