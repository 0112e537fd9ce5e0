//! Traefik answers on the routes that `gateway-api` writes as ingress-nginx answered on the Ingresses.

use std::fs;

use crate::sandbox;
use crate::support::{self, command};

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn the_routes_give_the_answers_of_the_cases() {
    let folder = tempfile::tempdir().unwrap();
    let mut script = sandbox::script("traffic-sandbox");
    script.args(["--provider", "gateway", "--provider", "crd", "--accept-301"]);
    for case in sandbox::cases() {
        let mut lbfix = command::lbfix();
        for option in [
            "className=traefik",
            "implementation=traefik",
            "redirectCode=301",
            "keepIngress=false",
        ] {
            lbfix.args(["--set", &format!("gateway-api.{option}")]);
        }
        let routes = folder.path().join(case.file_name().unwrap());
        fs::write(
            &routes,
            command::run(&mut lbfix, &support::read(case.join("input.yaml"))).output(),
        )
        .unwrap();
        script.args([routes, case.join("requests")]);
    }
    sandbox::assert_passes(&mut script);
}

#[test]
#[ignore = "needs Traefik, nginx and an API server: scripts/test-real"]
fn seeded_sites_answer_as_before_or_a_finding_names_the_difference() {
    let seeds = format!("0..{}", support::number_from_env("LBFIX_SEEDS", 12));
    let mut script = sandbox::script("traffic-compare");
    sandbox::assert_passes(
        script
            .arg("--lbfix")
            .arg(command::lbfix().get_program())
            .args(["--seeds", &seeds]),
    );
}
