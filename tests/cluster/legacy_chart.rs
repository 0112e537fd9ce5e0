//! A chart from 2019 applies on today's cluster after one pipe, or fixed in place, and its controller may do its work.

use std::path::Path;
use std::process::Command;

use crate::access;
use crate::sandbox::{self, CURRENT, Sandbox};
use crate::support::object::{items, text};
use crate::support::{self, command, grants};

#[test]
#[ignore = "needs a real API server and Helm: scripts/test-real"]
fn the_legacy_chart_applies_and_its_controller_has_the_access_it_needs() {
    let cluster = Sandbox::start(CURRENT);
    cluster.add_namespaces(["ingress"]);
    let chart = support::repository().join("testdata/legacy-chart");
    let rendered = command::run(
        sandbox::client("helm")
            .args(["template", "edge", "-n", "ingress"])
            .arg(chart),
        "",
    )
    .output();
    let grants = support::read("testdata/legacy-chart-grants.txt");
    let grants = grants::parse(&grants);

    // As it comes, the Ingress is refused, and the roles that do get in are too narrow for a current controller.
    let before = cluster.kubectl("apply -n ingress --validate=strict -f -", &rendered);
    assert!(
        !before.is_ok() && before.stderr.contains("networking.k8s.io/v1beta1"),
        "{}",
        before.stderr
    );
    assert!(
        access::broken(&cluster, &grants)
            .iter()
            .any(|line| line.contains("endpointslices"))
    );

    let args = ["-n", "ingress", "--set", "ingress-nginx.version=1.15.1"];
    let output = command::run(command::lbfix().args(args), &rendered).output();
    cluster
        .kubectl("apply -n ingress --validate=strict -f -", &output)
        .output();
    assert_eq!(access::broken(&cluster, &grants), [""; 0]);
    assert_is_current(&cluster);
}

#[test]
#[ignore = "needs a real API server and Helm: scripts/test-real"]
fn the_legacy_chart_fixed_in_place_installs_with_plain_helm() {
    let cluster = Sandbox::start(CURRENT);
    cluster.add_namespaces(["ingress"]);
    let folder = tempfile::tempdir().unwrap();
    let chart = folder.path().join("chart");
    command::run(
        Command::new("cp")
            .arg("-R")
            .arg(support::repository().join("testdata/legacy-chart"))
            .arg(&chart),
        "",
    )
    .output();
    let install = format!("install edge {} -n ingress", chart.display());
    let before = cluster.helm(&install);
    assert!(
        !before.is_ok() && before.stderr.contains("networking.k8s.io/v1beta1"),
        "{}",
        before.stderr
    );

    let programs = Path::new(sandbox::client("helm").get_program()).with_file_name("");
    let args = [
        "--write",
        "--render",
        "-n",
        "ingress",
        "--set",
        "ingress-nginx.version=1.15.1",
        "--enable",
        "rbac",
    ];
    command::run(command::lbfix().args(args).arg(&chart).env("PATH", programs), "").output();
    cluster.helm(&install).output();
    let grants = support::read("testdata/legacy-chart-grants.txt");
    assert_eq!(access::broken(&cluster, &grants::parse(&grants)), [""; 0]);
    assert_is_current(&cluster);
}

fn assert_is_current(cluster: &Sandbox) {
    let container =
        &cluster.get("-n ingress daemonset frontdoor-proxy")[0]["spec"]["template"]["spec"]["containers"][0];
    assert!(text(&container["image"]).starts_with("registry.k8s.io/ingress-nginx/controller:v1.15.1"));
    assert_eq!(container["securityContext"]["runAsUser"], 101);

    // From 1.0 the controller serves an Ingress only if the class it names exists and is the controller's own.
    let ingress = &cluster.get("-n ingress ingress edge-shop")[0]["spec"];
    let class = &cluster.get(&format!(
        "ingressclass {}",
        ingress["ingressClassName"].as_str().unwrap()
    ))[0];
    assert_eq!(class["spec"]["controller"], "k8s.io/ingress-nginx");
    assert_eq!(ingress["defaultBackend"]["service"]["port"]["name"], "http");
    assert_eq!(items(&ingress["rules"][0]["http"]["paths"]).len(), 2);
}
