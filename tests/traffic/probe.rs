//! `--probe` between nginx and the proxy that replaces it.

use crate::{sandbox, support};

fn assert_probe_judges(proxy: &str) {
    let seeds = format!("0..{}", support::number_from_env("LBFIX_SEEDS", 2));
    let mut script = sandbox::script("traffic-probe");
    sandbox::assert_passes(script.args([
        "--lbfix",
        env!("CARGO_BIN_EXE_lbfix"),
        "--proxy",
        proxy,
        "--seeds",
        &seeds,
    ]));
}

#[test]
#[ignore = "needs nginx, Traefik and an API server: scripts/test-real"]
fn it_passes_a_move_to_traefik_and_catches_its_mistakes() {
    assert_probe_judges("traefik");
}

#[test]
#[ignore = "needs nginx and Envoy: scripts/test-real"]
fn it_passes_a_move_to_envoy_and_catches_its_mistakes() {
    assert_probe_judges("envoy");
}
