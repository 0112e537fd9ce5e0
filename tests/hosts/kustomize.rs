//! As an exec function, and as a legacy plugin under both kustomize and kubectl.

use crate::harness::samples::*;
use crate::harness::{Run, Sandbox, documents};
use crate::{PLUGIN, plugin_with, with_tools};

const FUNCTION: &str = "kustomize build --enable-alpha-plugins --enable-exec app";
const LEGACY: [&str; 2] = [
    "kustomize build --enable-alpha-plugins app",
    "kubectl kustomize --enable-alpha-plugins app",
];

fn application(resources: &[&str], settings: &str) -> Sandbox {
    let kustomization = format!("resources: [all.yaml]\ntransformers: [plugin.yaml]\n{settings}");
    with_tools(
        "clients",
        &[
            ("app/all.yaml", &stream(resources)),
            ("app/kustomization.yaml", &kustomization),
        ],
    )
}

/// One build for each way in, the exec function first.
fn builds(sandbox: &Sandbox, config: &str) -> Vec<Run> {
    sandbox.write("app/plugin.yaml", config);
    let mut runs = vec![sandbox.run(FUNCTION)];
    sandbox.write(
        "app/plugin.yaml",
        config.replace("    config.kubernetes.io/function: |\n      exec: {path: lbfix}\n", ""),
    );
    let install = r#"export KUSTOMIZE_PLUGIN_HOME=$PWD/plugins; mkdir -p plugins/lbfix.dev/v1/lbfix
        ln -sf "$(command -v lbfix)" plugins/lbfix.dev/v1/lbfix/LbFix"#;
    runs.extend(LEGACY.map(|build| sandbox.run(&format!("{install}\n{build}"))));
    runs
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn the_shipped_config_migrates_an_ingress_and_keeps_the_rest() {
    let runs = builds(&application(&[&service(80), DEPLOYMENT, OLD_INGRESS], ""), PLUGIN);
    assert!(runs[0].stderr.contains("changed: Ingress"), "{}", runs[0]);
    for run in runs {
        assert_eq!(
            documents(&run.exits(0).text()),
            documents(&stream(&[&service(80), DEPLOYMENT, NEW_INGRESS]))
        );
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn lookups_survive_a_name_prefix() {
    let sandbox = application(
        &[CONTROLLER, ROLE, &service(80), &ingress_of_class_nginx()],
        "namePrefix: p-\n",
    );
    for run in builds(&sandbox, PLUGIN) {
        let run = run
            .exits(0)
            .never_prints("config.kubernetes.io")
            .never_prints("config.k8s.io");
        assert!(
            run.object("ClusterRole", "p-gate")["rules"]
                .to_string()
                .contains("endpointslices"),
            "{run}"
        );
        let ingress = &run.object("Ingress", "p-shop")["spec"];
        assert_eq!(
            ingress["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"],
            "p-web"
        );
        assert_eq!(ingress["ingressClassName"], "nginx");
        assert_eq!(
            run.object("IngressClass", "nginx")["spec"]["controller"],
            "k8s.io/ingress-nginx"
        );
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn a_finding_survives_a_name_prefix_and_fails_the_build() {
    let sandbox = application(&[&service(81), OLD_INGRESS], "namePrefix: p-\n");
    for run in builds(&sandbox, &plugin_with("failOn: warning")) {
        run.fails(1).says("[traffic-backend-port]");
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn a_role_added_under_a_name_prefix_is_bound_to_the_renamed_account() {
    let shared = format!("{CONTROLLER}- kind: ServiceAccount\n  name: auditor\n  namespace: ops\n");
    for run in builds(&application(&[&shared, ROLE], "namePrefix: p-\n"), PLUGIN) {
        let run = run.exits(0);
        let objects = documents(&run.text());
        let role = objects
            .iter()
            .find(|object| object["rules"].to_string().contains("endpointslices"))
            .unwrap();
        let binding = objects
            .iter()
            .find(|object| object["roleRef"]["name"] == role["metadata"]["name"])
            .unwrap();
        let subjects: Vec<_> = binding["subjects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|subject| &subject["name"])
            .collect();
        assert_eq!(subjects, ["p-gate"], "{run}");
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn a_changed_kind_keeps_its_generated_config_and_loses_its_autoscaler() {
    let workload = format!("{DEPLOYMENT}        envFrom:\n        - configMapRef: {{name: settings}}\n");
    let settings = "namePrefix: p-\nconfigMapGenerator:\n- {name: settings, literals: [a=b]}\n";
    let config = plugin_with("overlays:\n  daemonset: {target: {name: edge}}");
    for run in builds(&application(&[&workload, AUTOSCALER], settings), &config) {
        let run = run.exits(0).never_prints("HorizontalPodAutoscaler");
        let pod = &run.object("DaemonSet", "p-edge")["spec"]["template"]["spec"];
        let reference = pod["containers"][0]["envFrom"][0]["configMapRef"]["name"]
            .as_str()
            .unwrap();
        assert!(reference.starts_with("p-settings-"), "{run}");
        assert_eq!(run.object("ConfigMap", reference)["data"]["a"], "b");
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn files_are_relative_to_the_kustomization() {
    let sandbox = application(&[DEPLOYMENT], "");
    let load = "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.all";
    sandbox.write("app/scale.yaml", format!("{load}\n---\nspec:\n  replicas: 7\n"));
    for run in builds(
        &sandbox,
        &plugin_with("report: report.txt\noverlays:\n  ytt: {file: scale.yaml}"),
    ) {
        assert_eq!(run.exits(0).object("Deployment", "edge")["spec"]["replicas"], 7);
    }
    assert!(sandbox.read("app/report.txt").contains("replicas: 7"));
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn check_passes_a_sound_build_through_and_fails_an_outdated_one() {
    for run in builds(&application(&[NEW_INGRESS], ""), &plugin_with("check: true")) {
        assert_eq!(documents(&run.exits(0).text()), documents(NEW_INGRESS));
    }
    for run in builds(&application(&[OLD_INGRESS], ""), &plugin_with("check: true")) {
        run.fails(1).says("would be changed");
    }
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn a_misspelt_option_fails_the_build() {
    for run in builds(&application(&[OLD_INGRESS], ""), &plugin_with("failon: never")) {
        run.fails(1).says("failOn");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_emptied_by_write_still_builds() {
    let kustomization = "resources: [edge.yaml, scale.yaml]\n";
    let files = [
        ("kustomization.yaml", kustomization),
        ("edge.yaml", DEPLOYMENT),
        ("scale.yaml", AUTOSCALER),
    ];
    let run = with_tools("clients", &files).run("lbfix --write --set daemonset.target.name=edge .; kustomize build");
    run.exits(0)
        .prints("kind: DaemonSet")
        .never_prints("HorizontalPodAutoscaler");
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_and_its_patch_still_build_after_write() {
    let patch = "apiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {name: shop}\n\
                 spec:\n  backend: {serviceName: fallback, servicePort: 80}\n";
    let files = [
        ("base/kustomization.yaml", "resources: [shop.yaml]\n"),
        ("base/shop.yaml", OLD_INGRESS),
        (
            "prod/kustomization.yaml",
            "resources: [../base]\npatches: [{path: patch.yaml}]\n",
        ),
        ("prod/patch.yaml", patch),
    ];
    let sandbox = with_tools("clients", &files);
    let piped = sandbox
        .run("kustomize build prod | lbfix")
        .exits(0)
        .prints("defaultBackend");
    let rewritten = sandbox.run("lbfix --write .; kustomize build prod").exits(0);
    assert_eq!(documents(&rewritten.text()), documents(&piped.text()));
}
