//! Under `kpt fn eval`, `kpt fn render`, and between `kpt fn source` and `kpt fn sink`.

use serde_json::{Value, json};

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents, object};
use crate::{PLUGIN, plugin_with};

fn kptfile(pipeline: &str) -> String {
    format!(
        "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\npipeline:\n{}",
        indented(pipeline)
    )
}

fn results(sandbox: &Sandbox) -> Vec<Value> {
    documents(&sandbox.read("results/results.yaml"))[0]["items"][0]["results"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
#[ignore = "needs kpt"]
fn eval_rewrites_only_what_changes_and_setters_follow_their_fields() {
    let with_setters = |text: &str| {
        text.replace("the storefront", "kpt-set: ${service}")
            .replace(": 80\n", ": 80 # kpt-set: ${port}\n")
            .replace(" 🛒", "")
    };
    let sandbox = Sandbox::with(&[
        ("app/shop.yaml", &with_setters(OLD_INGRESS)),
        ("app/edge.yaml", DEPLOYMENT),
    ]);
    for _ in 0..2 {
        sandbox.run("kpt fn eval app --exec lbfix").exits(0);
        assert_eq!(
            [sandbox.read("app/shop.yaml"), sandbox.read("app/edge.yaml")],
            [&with_setters(NEW_INGRESS), DEPLOYMENT]
        );
    }
}

#[test]
#[ignore = "needs kpt"]
fn eval_takes_options_in_every_form() {
    let config = plugin_with("overlays:\n  daemonset: {target: {name: edge}, maxUnavailable: 3}");
    let pairs = "daemonset.target.name=edge daemonset.maxUnavailable=3 kubeVersion=1.30";
    for options in [
        &format!("-- {pairs}"),
        &format!("-- LbFix {pairs}"),
        "--fn-config plugin.yaml",
    ] {
        let files = [
            ("plugin.yaml", config.as_str()),
            ("app/edge.yaml", DEPLOYMENT),
            ("app/scale.yaml", AUTOSCALER),
        ];
        let sandbox = Sandbox::with(&files);
        sandbox.run(&format!("kpt fn eval app --exec lbfix {options}")).exits(0);
        let strategy = &object(&sandbox.read("app/edge.yaml"), "DaemonSet", "edge")["spec"]["updateStrategy"];
        assert_eq!(strategy["rollingUpdate"]["maxUnavailable"], 3, "{options}");
        assert!(!sandbox.path("app/scale.yaml").exists());
    }
}

#[test]
#[ignore = "needs kpt"]
fn a_failure_writes_no_file_and_gives_results_with_file_and_field() {
    let sandbox = Sandbox::with(&[("app/sub/shop.yaml", &stream(&[&service(81), OLD_INGRESS]))]);
    let before = sandbox.read("app/sub/shop.yaml");
    sandbox
        .run("kpt fn eval app --exec 'lbfix --fail-on warning' --results-dir results")
        .exits(1)
        .says("[warning]");
    assert_eq!(sandbox.read("app/sub/shop.yaml"), before);
    let warning = results(&sandbox)
        .into_iter()
        .find(|result| result["severity"] == "warning")
        .unwrap();
    assert_eq!(warning["file"], json!({"path": "sub/shop.yaml", "index": 1}));
    assert_eq!(
        [&warning["resourceRef"]["name"], &warning["tags"]["code"]],
        ["shop", "traffic-backend-port"]
    );
    assert!(
        warning["field"]["path"]
            .as_str()
            .unwrap()
            .starts_with("spec.rules[0].http.paths[0].backend")
    );
}

#[test]
#[ignore = "needs kpt"]
fn a_bad_option_leaves_the_package_whole() {
    let sandbox = Sandbox::with(&[("app/shop.yaml", OLD_INGRESS)]);
    sandbox
        .run("kpt fn eval app --exec lbfix --truncate-output=false -- deamonset.target.name=a")
        .exits(1)
        .says("daemonset");
    assert_eq!(sandbox.read("app/shop.yaml"), OLD_INGRESS);
}

#[test]
#[ignore = "needs kpt"]
fn render_mutates_and_puts_an_added_object_beside_its_controller() {
    let sandbox = Sandbox::with(&[
        (
            "app/Kptfile",
            &kptfile("mutators:\n- exec: lbfix\n  configPath: plugin.yaml"),
        ),
        ("app/plugin.yaml", PLUGIN),
        ("app/gate/controller.yaml", &stream(&[CONTROLLER, ROLE])),
        ("app/shop.yaml", &ingress_of_class_nginx()),
    ]);
    let before = sandbox.files();
    sandbox.run("kpt fn render app --allow-exec").exits(0);
    let after = sandbox.files();
    assert!(after.keys().eq(before.keys()), "{:?}", after.keys());
    let controller = sandbox.read("app/gate/controller.yaml");
    assert_eq!(
        object(&controller, "IngressClass", "nginx")["spec"]["controller"],
        "k8s.io/ingress-nginx"
    );
    assert!(!controller.contains("config.k"), "{controller}");
    assert_eq!(documents(&sandbox.read("app/plugin.yaml")), documents(PLUGIN));

    sandbox.run("kpt fn render app --allow-exec").exits(0);
    assert_eq!(sandbox.files(), after);
}

#[test]
#[ignore = "needs kpt"]
fn a_broad_patch_spares_the_kptfile_and_the_config() {
    let sandbox = Sandbox::with(&[
        (
            "app/Kptfile",
            &kptfile("mutators:\n- exec: lbfix\n  configPath: plugin.yaml"),
        ),
        (
            "app/plugin.yaml",
            &plugin_with("overlays:\n  patch: {target: {name: .*}, mergePatch: {metadata: {labels: {a: b}}}}"),
        ),
        ("app/edge.yaml", DEPLOYMENT),
    ]);
    sandbox.run("kpt fn render app --allow-exec").exits(0);
    let is_labelled = |path| documents(&sandbox.read(path))[0]["metadata"]["labels"]["a"] == "b";
    assert_eq!(
        ["app/edge.yaml", "app/Kptfile", "app/plugin.yaml"].map(is_labelled),
        [true, false, false]
    );
}

#[test]
#[ignore = "needs kpt"]
fn render_validates() {
    let validator = kptfile("validators:\n- exec: lbfix\n  configMap:\n    check: \"true\"");
    let sandbox = Sandbox::with(&[("app/Kptfile", &validator), ("app/shop.yaml", OLD_INGRESS)]);
    sandbox
        .run("kpt fn render app --allow-exec")
        .exits(1)
        .says("would be changed");
    assert_eq!(sandbox.read("app/shop.yaml"), OLD_INGRESS);
    sandbox
        .run("lbfix --write app; kpt fn render app --allow-exec")
        .exits(0);
}

#[test]
#[ignore = "needs kpt"]
fn lookups_take_the_nearest_file_of_the_package() {
    let sandbox = Sandbox::with(&[
        ("app/dev/gate.yaml", CONTROLLER),
        ("app/dev/role.yaml", ROLE),
        ("app/prod/role.yaml", ROLE),
    ]);
    sandbox.run("kpt fn eval app --exec lbfix").exits(0);
    assert!(sandbox.read("app/dev/role.yaml").contains("endpointslices"));
    assert_eq!(sandbox.read("app/prod/role.yaml"), ROLE);
}

#[test]
#[ignore = "needs kpt"]
fn between_source_and_sink() {
    let sandbox = Sandbox::with(&[("app/sub/shop.yaml", OLD_INGRESS), ("app/edge.yaml", DEPLOYMENT)]);
    sandbox.run("kpt fn source app | lbfix | kpt fn sink new").exits(0);
    assert_eq!(
        [sandbox.read("new/sub/shop.yaml"), sandbox.read("new/edge.yaml")],
        [NEW_INGRESS, DEPLOYMENT]
    );
}

#[test]
#[ignore = "needs kpt"]
fn an_empty_package_passes() {
    Sandbox::new()
        .run("mkdir app; kpt fn eval app --exec lbfix")
        .exits(0)
        .says("[PASS]");
}
