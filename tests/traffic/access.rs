//! Real Traefik, under its own ServiceAccount, serves with the role that lbfix made and not with the one before.

use std::fs;

use crate::sandbox;
use crate::support::{self, command};

/// HTTPS with the site's own certificate shows that Secrets are read too.
const REQUESTS: &str = "secret shop/shop-tls shop.example.com
GET https://shop.example.com/ -> 200 backend=shop/web:80 cert=shop/shop-tls";

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn the_ingress_provider_serves_only_with_the_new_role() {
    serves_only_with_the_new_role("ingress", "--providers.kubernetesingress", "ingress.yaml");
}

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn the_nginx_provider_serves_only_with_the_new_role() {
    serves_only_with_the_new_role("nginx", "--providers.kubernetesingressnginx", "ingress.yaml");
}

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn the_crd_provider_serves_only_with_the_new_role() {
    serves_only_with_the_new_role("crd", "--providers.kubernetescrd", "crd.yaml");
}

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn the_gateway_provider_serves_and_writes_status_only_with_the_new_role() {
    let report = serves_only_with_the_new_role("gateway", "--providers.kubernetesgateway", "gateway.yaml");
    for status in ["Gateway shop/web: Accepted", "HTTPRoute shop/web: Accepted"] {
        assert!(report.contains(status), "no {status:?} in:\n{report}");
    }
}

/// Returns what the sandbox said of the run with the new role.
fn serves_only_with_the_new_role(provider: &str, flag: &str, routes: &str) -> String {
    let traefik = support::read("testdata/access/traefik.yaml").replace("FLAGS", flag);
    let before = format!("{traefik}---\n{}", support::read(format!("testdata/access/{routes}")));
    let after = command::run(
        command::lbfix().args(["--only", "rbac", "--fail-on", "warning"]),
        &before,
    )
    .output();

    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("before.yaml", before.as_str()),
        ("after.yaml", &after),
        ("requests", REQUESTS),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut script = sandbox::script("traffic-sandbox");
    script
        .current_dir(&folder)
        .args(["--provider", provider, "--as", "edge/traefik"]);
    let run = command::run(script.args(["before.yaml", "requests", "after.yaml", "requests"]), "");
    let Some((old, new)) = run.stdout.split_once("== after.yaml") else {
        panic!("{}{}", run.stdout, run.stderr)
    };

    assert!(
        old.contains("did not become ready") && old.contains("forbidden"),
        "with the old role:\n{old}"
    );
    assert!(new.contains("1 of 2 requests"), "with the new role:\n{new}");
    assert!(
        !new.contains("FAIL") && !new.contains("forbidden"),
        "with the new role:\n{new}"
    );
    new.to_owned()
}
