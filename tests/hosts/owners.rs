//! A file that two charts, a chart and a tree, or two kustomizations read changes for all of them or for none.

use crate::charts::{HELMS, METADATA};
use crate::harness::Sandbox;
use crate::harness::samples::{NEW_INGRESS, OLD_INGRESS};
use crate::with_tools;

const BUILD: &str = "kustomize build --load-restrictor LoadRestrictionsNone";

/// `db` is a chart of its own, and is linked into `chart`.
fn with_a_link(set: &str, template: &str, values: [&str; 2]) -> Sandbox {
    let sandbox = with_tools(set, &[METADATA, ("db/Chart.yaml", &METADATA.1.replace("shop", "db"))]);
    sandbox.write("db/templates/a.yaml", template);
    sandbox.write("db/values.yaml", values[0]);
    sandbox.write("chart/values.yaml", values[1]);
    sandbox
        .run("mkdir .git chart/charts; ln -s ../../db chart/charts")
        .exits(0);
    sandbox
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_linked_chart_changes_once_if_both_owners_are_given_and_agree() {
    for set in HELMS {
        let sandbox = with_a_link(set, OLD_INGRESS, ["", ""]);
        sandbox
            .run("lbfix --write --render db")
            .exits(0)
            .says("is linked into a chart that is not among those to fix");
        assert_eq!(sandbox.read("db/templates/a.yaml"), OLD_INGRESS);
        sandbox
            .run("lbfix --diff --render --fail-on warning . | git apply")
            .exits(0)
            .says("1 would be changed");
        assert_eq!(sandbox.read("db/templates/a.yaml"), NEW_INGRESS);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_linked_chart_stays_if_one_owner_cannot_take_the_edit() {
    let template =
        format!("{OLD_INGRESS}{{{{- with .Values.more }}}}\n{{{{ toYaml . | indent 6 }}}}\n{{{{- end }}}}\n");
    let more = "db: {more: [{path: /b, backend: {serviceName: b, servicePort: 80}}]}\n";
    for set in HELMS {
        let sandbox = with_a_link(set, &template, ["more: []\n", more]);
        sandbox
            .run("lbfix --write --render .")
            .exits(0)
            .says("is shared with a chart that cannot take the same edit");
        assert_eq!(sandbox.read("db/templates/a.yaml"), template);
    }
}

fn overlay(resource: &str) -> String {
    format!(
        "resources: [{resource}]\npatches:\n- target: {{version: v1beta1}}\n  \
         patch: '- {{op: replace, path: /spec/rules/0/http/paths/0/backend/serviceName, value: web-prod}}'\n"
    )
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_file_that_a_chart_and_a_tree_both_read_stays() {
    let sum = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Files.Get \"files/a.yaml\" | sha256sum }}'}}";
    for (file, is_left) in [
        ("chart/templates/a.yaml", true),
        ("chart/files/a.yaml", true),
        ("chart/other/a.yaml", false),
    ] {
        let kustomization = overlay(&format!("../{file}"));
        let files = [
            METADATA,
            (file, OLD_INGRESS),
            ("chart/templates/sum.yaml", sum),
            ("prod/kustomization.yaml", &kustomization),
        ];
        let sandbox = with_tools("clients", &files);
        sandbox.run("lbfix --check --render .").fails(1);
        sandbox
            .run(&format!("lbfix --write --render .; {BUILD} prod"))
            .exits(0)
            .prints("web-prod");
        assert_eq!(
            sandbox.read(file),
            if is_left { OLD_INGRESS } else { NEW_INGRESS },
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_linked_kustomization_is_followed_from_each_of_its_folders() {
    let patch = |name: &str| {
        format!("- {{op: replace, path: /spec/rules/0/http/paths/0/backend/serviceName, value: {name}}}\n")
    };
    let files = [
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", OLD_INGRESS),
        (
            "prod/kustomization.yaml",
            "resources: [../base]\npatches: [{path: patch.yaml, target: {kind: Ingress}}]\n",
        ),
        ("prod/patch.yaml", &patch("prod")),
        ("dev/patch.yaml", &patch("dev")),
    ];
    let sandbox = with_tools("clients", &files);
    sandbox
        .run("ln -s ../prod/kustomization.yaml dev; lbfix --write --render --fail-on warning .")
        .exits(0);
    for name in ["dev", "prod"] {
        sandbox
            .run(&format!("{BUILD} {name}"))
            .exits(0)
            .prints(&format!("name: {name}"))
            .never_prints("serviceName");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_whose_objects_a_release_patches_stays() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n  \
                   chart: {spec: {chart: ./chart}}\n  postRenderers: [{kustomize: {patches: [{patch: a}]}}]\n";
    let sandbox = with_tools(
        "clients",
        &[
            METADATA,
            ("chart/templates/a.yaml", OLD_INGRESS),
            ("release.yaml", release),
        ],
    );
    sandbox
        .run("lbfix --write --render .")
        .exits(0)
        .says("a HelmRelease too");
    assert_eq!(sandbox.read("chart/templates/a.yaml"), OLD_INGRESS);
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_skip_comment_holds_in_a_chart_and_in_a_proven_tree() {
    let workload = |name: &str| {
        format!(
            "apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  template:\n    \
             metadata:\n      labels:\n        app: web\n    spec:\n      containers:\n      - {{name: web, image: web}}\n"
        )
    };
    let kept = format!("# lbfix: skip api-versions\n{}", workload("kept"));
    let within = |condition: &str, name: &str| {
        format!(
            "# lbfix: skip\n{{{{- if {condition} }}}}\n---\n{}{{{{- end }}}}\n",
            workload(name)
        )
    };
    let (apart, off) = (within("true", "apart"), within("eq (len .Chart.Name) 99", "off"));
    let sandbox = with_tools(
        "clients",
        &[
            ("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
            ("chart/templates/kept.yaml", &kept),
            ("chart/templates/apart.yaml", &apart),
            ("chart/templates/off.yaml", &off),
            ("chart/templates/moved.yaml", &workload("moved")),
            (
                "tree/kustomization.yaml",
                "namePrefix: a-\nresources: [kept.yaml, moved.yaml]\n",
            ),
            ("tree/kept.yaml", &kept),
            ("tree/moved.yaml", &workload("moved")),
        ],
    );
    sandbox
        .run("lbfix --write --render --set api-versions.newDefaults=true .")
        .exits(0)
        .never_says("warning[");
    assert_eq!(sandbox.read("chart/templates/apart.yaml"), apart);
    for folder in ["chart/templates", "tree"] {
        assert_eq!(sandbox.read(&format!("{folder}/kept.yaml")), kept);
        let moved = sandbox.read(&format!("{folder}/moved.yaml"));
        assert!(moved.contains("apps/v1") && !moved.contains("2147483647"), "{moved}");
    }
}
