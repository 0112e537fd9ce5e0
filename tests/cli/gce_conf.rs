//! gce.conf as a file of its own, as ingress-gce ships it.

use crate::harness::Sandbox;
use crate::harness::samples::*;

const BEFORE: &str = "[global]\r\n; ours\r\napi-endpoint = https://example.com/compute/alpha/\r\nproject-id = [PROJECT]\r\nnetwork-name = lan\r\n";
const AFTER: &str = "[global]\r\n; ours\r\nproject-id = shop\r\nnetwork-name = lan\r\nlocal-zone = west\r\n";
const SET: &str = "--only ingress-gce --set ingress-gce.project=shop --set ingress-gce.zone=west";

const GLBC: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: glbc, namespace: kube-system}
spec:
  template:
    spec:
      containers:
      - name: main
        image: registry.example.com/ingress-gce-glbc-amd64:v1.25.1
        args: [--config-file-path=/etc/gce/gce.conf]
        volumeMounts: [{name: config, mountPath: /etc/gce}]
      volumes: [{name: config, configMap: {name: gce-config}}]
";

fn generator(list: &str, name: &str, file: &str) -> String {
    format!("resources: [glbc.yaml]\n{list}:\n- {{name: {name}, files: [{file}]}}\n")
}

#[test]
fn named_or_met_in_a_walk() {
    for paths in ["k8s/gce.conf", "k8s/glbc.yaml k8s/gce.conf", "k8s"] {
        let sandbox = Sandbox::with(&[("k8s/glbc.yaml", GLBC), ("k8s/gce.conf", BEFORE)]);
        sandbox
            .run(&format!("lbfix --check {SET} {paths}"))
            .fails(1)
            .says("changed: File k8s/gce.conf")
            .says("+local-zone");
        sandbox
            .run(&format!("lbfix --diff {SET} {paths} | git apply; cat k8s/gce.conf"))
            .exits(0)
            .prints_only(AFTER);
        sandbox.write("k8s/gce.conf", BEFORE);
        sandbox
            .run(&format!("lbfix --write {SET} {paths}; lbfix --check {SET} {paths}"))
            .exits(0);
        assert_eq!(
            [sandbox.read("k8s/gce.conf"), sandbox.read("k8s/glbc.yaml")],
            [AFTER, GLBC]
        );
    }
}

#[test]
fn given_to_a_generator_under_any_name() {
    for (entry, file, mounted) in [
        ("gce.conf", "gce.conf", "gce.conf"),
        ("gce.conf=conf/prod.ini", "conf/prod.ini", "gce.conf"),
        ("cloud-config", "cloud-config", "cloud-config"),
    ] {
        let kustomization = generator("configMapGenerator", "gce-config", &format!("{entry}, other.ini"));
        let glbc = GLBC.replace("gce.conf", mounted);
        let files = [
            ("kustomization.yaml", &*kustomization),
            ("glbc.yaml", &glbc),
            (file, BEFORE),
            ("other.ini", BEFORE),
        ];
        let sandbox = Sandbox::with(&files);
        sandbox.run(&format!("lbfix --write {SET} .")).exits(0);
        assert_eq!([sandbox.read(file), sandbox.read("other.ini")], [AFTER, BEFORE]);
    }
}

#[test]
fn not_that_of_another_config_map_or_a_secret_or_outside_the_paths() {
    for (kustomization, paths) in [
        (generator("configMapGenerator", "other", "gce.conf"), "."),
        (generator("secretGenerator", "gce-config", "gce.conf"), "."),
        (generator("configMapGenerator", "gce-config", "gce.conf"), "glbc.yaml"),
    ] {
        let sandbox = Sandbox::with(&[
            ("kustomization.yaml", &kustomization),
            ("glbc.yaml", GLBC),
            ("gce.conf", BEFORE),
        ]);
        sandbox
            .run(&format!("lbfix --write {SET} {paths}"))
            .exits(0)
            .says("gce.conf is not in the input");
        assert_eq!(sandbox.read("gce.conf"), BEFORE);
    }
}

#[test]
fn a_target_reaches_only_the_nearest() {
    let prod = GLBC.replace("name: glbc", "name: prod");
    let files = [
        ("dev/glbc.yaml", GLBC),
        ("dev/gce.conf", BEFORE),
        ("prod/glbc.yaml", &prod),
        ("prod/gce.conf", BEFORE),
    ];
    let sandbox = Sandbox::with(&files);
    sandbox
        .run(&format!("lbfix --write {SET} --set ingress-gce.target.name=prod ."))
        .exits(0);
    assert_eq!(
        [sandbox.read("dev/gce.conf"), sandbox.read("prod/gce.conf")],
        [BEFORE, AFTER]
    );
    sandbox
        .run(&format!(
            "rm prod/gce.conf; cp -R dev more; lbfix --write {SET} prod dev/gce.conf more/gce.conf"
        ))
        .says("[ambiguous-reference]");
    assert_eq!(sandbox.read("dev/gce.conf"), BEFORE);
}

#[test]
fn a_finding_points_at_the_line_of_its_setting() {
    let sandbox = Sandbox::with(&[("gce.conf", BEFORE)]);
    sandbox
        .run("lbfix --check --enable ingress-gce gce.conf")
        .says("gce.conf:4:14")
        .says("4 | project-id = [PROJECT]");
}

#[test]
fn it_never_joins_a_stream_and_no_other_overlay_sees_it() {
    let sandbox = Sandbox::with(&[("glbc.yaml", GLBC), ("gce.conf", BEFORE)]);
    sandbox
        .run(&format!("lbfix {SET} ."))
        .exits(0)
        .prints_only(GLBC)
        .says("run with --write, --diff or --check");
    sandbox
        .run(&format!("lbfix {SET} gce.conf"))
        .fails(2)
        .says("cannot join the stream");
    sandbox
        .run("lbfix --write gce.conf")
        .exits(0)
        .says("--enable ingress-gce");
    sandbox
        .run("lbfix --write --only api-versions .")
        .exits(0)
        .says("1 object read")
        .never_says("gce.conf");
    sandbox.write("gce.conf", AFTER);
    sandbox
        .pipe(DEPLOYMENT, &format!("lbfix --check {SET} - gce.conf"))
        .exits(0)
        .prints_only(DEPLOYMENT);
    let patch = "--set 'patch.target={}' --set patch.mergePatch.text=x --skip unknown-field";
    sandbox
        .run(&format!("lbfix --write --enable ingress-gce {patch} ."))
        .exits(0);
    assert_eq!(sandbox.read("gce.conf"), AFTER);
}
