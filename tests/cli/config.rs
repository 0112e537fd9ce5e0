//! Flags over the config file over the host's config, and errors that name their place.

use crate::harness::Sandbox;
use crate::harness::samples::*;

fn with_config(spec: &str) -> Sandbox {
    Sandbox::with(&[("lbfix.yaml", &config(spec))])
}

#[test]
fn the_shipped_config_works_as_it_stands_and_with_its_example_switched_on() {
    let shipped = include_str!("../../plugin.yaml");
    let (head, example) = shipped.split_once("  # overlays:\n").unwrap();
    let switched_on = format!("{head}  overlays:\n{}", example.replace("  # ", "  "));
    let sandbox = Sandbox::with(&[("shipped.yaml", shipped), ("on.yaml", &switched_on)]);
    sandbox
        .pipe(OLD_INGRESS, "lbfix -c shipped.yaml")
        .exits(0)
        .prints_only(NEW_INGRESS);
    let gateway = DEPLOYMENT.replace("name: edge", "name: istio-ingressgateway");
    sandbox
        .pipe(gateway, "lbfix -c on.yaml")
        .exits(0)
        .prints("maxUnavailable: 50%");
}

#[test]
fn flags_win_over_the_file_which_wins_over_the_host() {
    let spec = |count: &str| format!("overlays:\n  daemonset: {{target: {{name: edge}}, maxUnavailable: {count}}}");
    let input = format!(
        "{}functionConfig:\n{}",
        list("ResourceList", &[DEPLOYMENT]),
        indented(&config(&spec("11")))
    );
    let sandbox = with_config(&spec("22"));
    for (arguments, count) in [
        ("", 11),
        ("-c lbfix.yaml", 22),
        ("--set daemonset.maxUnavailable=33 -c lbfix.yaml", 33),
    ] {
        let output = crate::harness::documents(&sandbox.pipe(&input, &format!("lbfix {arguments}")).exits(0).text());
        assert_eq!(
            output[0]["items"][0]["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"],
            count
        );
    }
}

#[test]
fn each_setting_applies_from_the_file_and_yields_to_its_flag() {
    let table = [
        ("kubeVersion: '1.18'", "--kube-version 1.34"),
        ("skip: [ingress-v1]", "--enable ingress-v1"),
        ("only: [rbac]", "--only ingress-v1"),
    ];
    for (spec, flag) in table {
        let sandbox = with_config(&format!("{spec}\nfailOn: never"));
        sandbox
            .pipe(OLD_INGRESS, "lbfix -c lbfix.yaml")
            .exits(0)
            .prints_only(OLD_INGRESS);
        sandbox
            .pipe(OLD_INGRESS, &format!("lbfix -c lbfix.yaml {flag}"))
            .exits(0)
            .prints_only(NEW_INGRESS);
    }
    let sandbox = with_config("failOn: never\nreport: a.out\nreportFormat: json");
    sandbox.pipe(REMOVED_API, "lbfix -c lbfix.yaml").exits(0);
    sandbox
        .pipe(
            REMOVED_API,
            "lbfix -c lbfix.yaml --fail-on error --report b.out --report-format markdown",
        )
        .fails(1);
    assert!(sandbox.read("a.out").starts_with('{') && sandbox.read("b.out").starts_with("## lbfix"));
}

#[test]
fn a_file_option_is_looked_for_beside_the_config_first() {
    let overlay = |name: &str| {
        let load =
            "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.subset({\"kind\": \"Deployment\"})";
        format!("{load}\n---\nmetadata:\n  name: {name}\n")
    };
    let sandbox = Sandbox::with(&[
        ("conf/lbfix.yaml", &config("overlays: {ytt: {file: o.yaml}}")),
        ("o.yaml", &overlay("working")),
    ]);
    sandbox
        .pipe(DEPLOYMENT, "lbfix -c conf/lbfix.yaml")
        .exits(0)
        .prints("name: working");
    sandbox.write("conf/o.yaml", overlay("beside"));
    sandbox
        .pipe(DEPLOYMENT, "lbfix -c conf/lbfix.yaml")
        .exits(0)
        .prints("name: beside");
}

#[test]
fn an_error_in_the_file_names_its_line_and_the_way_out() {
    let table = [
        ("failon: never", 5, "failOn"),
        ("check: true\nkubeVersion: 1.30", 6, "quotes"),
        ("skip:\n- rbac\n- api-removd", 7, "api-removed"),
        ("overlays:\n  deamonset: {}", 6, "daemonset"),
        (
            "overlays:\n  daemonset:\n  - target: {name: a}\n  - maxUnavailible: 1",
            8,
            "maxUnavailable",
        ),
        ("overlays:\n  daemonset:\n    target:\n      name: '('", 8, "name"),
        ("check: true\ncheck: false", 6, "twice"),
        ("check: a: b", 5, "bad-yaml"),
    ];
    for (spec, line, way_out) in table {
        let run = with_config(spec).pipe(OLD_INGRESS, "lbfix -c lbfix.yaml").fails(2);
        run.says(&format!("lbfix.yaml:{line}:")).says(way_out);
    }
}

#[test]
fn an_error_in_a_flag_names_the_flag_and_the_way_out() {
    let table = [
        ("--only", "ingres-v1", "ingress-v1"),
        ("--enable", "ingress-gcp", "ingress-gce"),
        ("--skip", "api-removd", "api-removed"),
        ("--set", "daemonset.maxUnavailible=1", "maxUnavailable"),
        ("--set", "daemonset", "OVERLAY.KEY=VALUE"),
        ("--kube-version", "latest", "1.34"),
        ("--namespace", "Not_A_Name", "lower-case"),
    ];
    for (flag, value, way_out) in table {
        let run = with_config("check: false").pipe(OLD_INGRESS, &format!("lbfix -c lbfix.yaml {flag} {value}"));
        run.fails(2).says(flag).says(way_out).never_says("lbfix.yaml:");
    }
}

#[test]
fn a_manifest_given_as_the_config_is_refused() {
    Sandbox::with(&[("a.yaml", DEPLOYMENT)])
        .run("lbfix -c a.yaml")
        .fails(2)
        .says("a.yaml:2:")
        .says("kind: LbFix");
}
