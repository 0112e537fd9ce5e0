//! Repositories with deployers. testdata/clusters has what each cluster is given; these are the ways to run on one.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::samples::new_ingress_of_class_nginx;
use crate::harness::samples::{CONTROLLER, NEW_INGRESS, ROLE, service, stream, utf16};

const CONVERT: &str = "--only gateway-api --set gateway-api.className=edge";

fn build(name: &str, more: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: ./k8s/{name}\n{more}"
    )
}

fn ingress(host: &str) -> String {
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: shop}}\nspec:\n  ingressClassName: nginx\n  rules:\n  \
         - host: {host}\n    http:\n      paths:\n      \
         - {{path: /, pathType: Prefix, backend: {{service: {{name: shop, port: {{number: 80}}}}}}}}\n"
    )
}

/// One cluster with the build `shop`, to whose Flux Kustomization `more` is added.
fn fleet(more: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        (
            "clusters/prod/shop.yaml",
            &build("shop", &format!("  targetNamespace: web\n{more}")),
        ),
        ("k8s/shop/kustomization.yaml", "resources:\n- ingress.yaml\n"),
        ("k8s/shop/ingress.yaml", &ingress("shop.example.com")),
    ]);
    sandbox.run("git init -q").exits(0);
    sandbox
}

const GUARD: &str =
    "  commonMetadata: {annotations: {nginx.ingress.kubernetes.io/allowlist-source-range: 10.0.0.0/8}}\n";

#[test]
fn the_hosts_come_in_each_format_and_nothing_changes() {
    let sandbox = fleet(GUARD);
    let before = sandbox.files();
    let listed = sandbox
        .run("lbfix --routes --enable gateway-api --report-format json .")
        .exits(0)
        .text();
    let cluster = &serde_json::from_str::<serde_json::Value>(&listed).unwrap()["clusters"][0];
    let (host, path) = (&cluster["hosts"][0], &cluster["hosts"][0]["paths"][0]);
    assert_eq!(
        json!([
            cluster["name"],
            host["host"],
            host["verdict"],
            host["causes"],
            path["backends"],
            path["guards"]
        ]),
        json!([
            "prod",
            "shop.example.com",
            "blocked",
            ["allowlist-source-range"],
            ["web/shop:80"],
            ["allowlist-source-range"]
        ])
    );
    assert_eq!(
        json!([host["locations"][0]["file"], host["locations"][0]["line"]]),
        json!(["k8s/shop/ingress.yaml", 7])
    );
    sandbox
        .run("lbfix --routes --report-format markdown .")
        .exits(0)
        .prints("<code>shop.example.com</code>");
    sandbox.run("lbfix --routes --write .").fails(2);
    assert_eq!(sandbox.files(), before);
}

#[test]
fn the_table_fits_a_terminal() {
    let paths = (0..40).map(|n| {
        format!("      - {{path: /{n}, pathType: Prefix, backend: {{service: {{name: a, port: {{number: 80}}}}}}}}\n")
    });
    let guards = [
        "auth-url",
        "auth-signin",
        "auth-type",
        "auth-secret",
        "allowlist-source-range",
        "denylist-source-range",
        "limit-rps",
    ];
    let guards = guards
        .map(|name| format!("nginx.ingress.kubernetes.io/{name}: '1'"))
        .join(", ");
    let sandbox = fleet(&format!("  commonMetadata: {{annotations: {{{guards}}}}}\n"));
    sandbox.write(
        "k8s/shop/ingress.yaml",
        ingress("shop.example.com") + &paths.collect::<String>(),
    );
    let table = sandbox
        .run("lbfix --routes --enable gateway-api .")
        .exits(0)
        .prints("/39 ->")
        .text();
    assert!(table.lines().all(|line| line.len() <= 100), "{table}");
}

#[test]
fn a_deployer_counts_wherever_lbfix_is_run() {
    let sandbox = fleet(GUARD);
    let before = sandbox.files();
    for (folder, path) in [
        (".", "k8s"),
        ("k8s", "."),
        ("k8s/shop", "."),
        ("clusters", "../k8s"),
        (".", "\"$PWD/k8s\""),
    ] {
        sandbox
            .run(&format!("cd {folder} && lbfix --write {CONVERT} {path}"))
            .exits(0)
            .says("cannot move")
            .says("cluster prod");
        assert_eq!(sandbox.files(), before, "in {folder}");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_hosts() {
    let sandbox = fleet(GUARD);
    let (clean, deployer) = (
        sandbox.run("lbfix --routes k8s").exits(0).text(),
        sandbox.read("clusters/prod/shop.yaml"),
    );
    assert!(clean.contains("guarded by"), "{clean}");
    let marked = format!("\u{feff}{deployer}").into_bytes();
    for saved in [
        deployer.replace('\n', "\r\n").into_bytes(),
        marked,
        utf16(&deployer, u16::to_le_bytes),
    ] {
        sandbox.write("clusters/prod/shop.yaml", saved);
        sandbox.run("lbfix --routes k8s").exits(0).prints_only(&clean);
    }
}

#[test]
fn a_patch_creates_the_files_that_write_does() {
    let (patched, written) = (fleet(""), fleet(""));
    patched.run(&format!("lbfix --diff {CONVERT} . | git apply")).exits(0);
    written.run(&format!("lbfix --write {CONVERT} .")).exits(0);
    assert!(written.read("k8s/shop/gateway.yaml").contains("kind: Gateway"));
    assert_eq!(
        written.read("k8s/shop/kustomization.yaml"),
        "resources:\n- ingress.yaml\n- gateway.yaml\n- httproute.yaml\n"
    );
    assert_eq!(patched.files(), written.files());
}

#[test]
fn no_file_is_created_if_another_cannot_change() {
    let sandbox = fleet("");
    let before = sandbox.files();
    sandbox
        .run(&format!(
            "chmod a-w k8s/shop/kustomization.yaml; lbfix --write {CONVERT} ."
        ))
        .fails(2);
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_new_file_takes_no_name_that_is_in_use_or_ignored() {
    let sandbox = fleet("");
    sandbox.write("k8s/shop/gateway.yaml", "notes: mine\n");
    sandbox.run(&format!("lbfix --write {CONVERT} .")).exits(0);
    assert_eq!(sandbox.read("k8s/shop/gateway.yaml"), "notes: mine\n");
    assert!(sandbox.read("k8s/shop/gateway-2.yaml").contains("kind: Gateway"));

    for list in [".gitignore", "k8s/.sourceignore"] {
        let sandbox = fleet("");
        sandbox.write(list, "gateway*.yaml\n");
        sandbox.run(&format!("lbfix --write {CONVERT} .")).exits(0);
        assert!(
            sandbox.read("k8s/shop/ingress.yaml").contains("kind: Gateway\n"),
            "{list}"
        );
        assert!(!sandbox.path("k8s/shop/gateway.yaml").exists(), "{list}");
    }
}

#[test]
fn access_is_judged_with_the_roles_of_another_build() {
    let (roles, workloads): (Vec<&str>, Vec<&str>) = CONTROLLER
        .split("---\n")
        .partition(|text| text.contains("rbac.authorization"));
    let sandbox = Sandbox::with(&[
        (
            "clusters/prod/builds.yaml",
            &stream(&[&build("edge", ""), &build("access", "")]),
        ),
        ("k8s/edge/kustomization.yaml", "resources: [controller.yaml]\n"),
        ("k8s/edge/controller.yaml", &stream(&workloads)),
        (
            "k8s/access/kustomization.yaml",
            "resources: [bindings.yaml, role.yaml]\n",
        ),
        ("k8s/access/bindings.yaml", &stream(&roles)),
        ("k8s/access/role.yaml", ROLE),
    ]);
    sandbox
        .run("lbfix --write --only rbac .")
        .exits(0)
        .never_says("rbac-no-binding");
    assert!(sandbox.read("k8s/access/role.yaml").contains("endpointslices"));
}

#[test]
fn the_checks_and_the_trace_reach_a_service_of_another_build() {
    let sandbox = Sandbox::with(&[
        (
            "clusters/prod/builds.yaml",
            &stream(&[
                &build("shop", "  targetNamespace: web\n"),
                &build("services", "  targetNamespace: web\n"),
            ]),
        ),
        ("k8s/shop/kustomization.yaml", "resources: [ingress.yaml]\n"),
        ("k8s/shop/ingress.yaml", NEW_INGRESS),
        ("k8s/services/kustomization.yaml", "resources: [service.yaml]\n"),
        ("k8s/services/service.yaml", &service(8080)),
    ]);
    sandbox.run("lbfix --check .").says("[traffic-backend-port]");
    sandbox
        .run("lbfix --trace http://shop.example.com/ .")
        .exits(1)
        .prints("use one of its ports: 8080");
}

#[test]
fn no_password_of_a_release_is_taken_for_a_host() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: db}\n\
                   spec: {chart: {spec: {chart: db}}, values: {url: 'postgres://app:hunter2@${DATABASE}/shop'}}\n";
    let sandbox = Sandbox::with(&[("k8s/release.yaml", release)]);
    for format in ["text", "json", "markdown"] {
        let run = sandbox.run(&format!("lbfix --routes --report-format {format} k8s"));
        run.exits(0)
            .prints("DATABASE")
            .never_prints("hunter2")
            .never_says("hunter2");
    }
}

#[test]
fn a_namespace_that_stays_a_template_holds_its_hosts() {
    let set = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: apps}\nspec:\n  goTemplate: true\n  \
               generators: [{list: {elements: [{app: shop}]}}]\n  template:\n    metadata: {name: '{{ .app }}'}\n    spec:\n      \
               destination: {namespace: '{{ .app | trunc 3 }}'}\n      source: {path: 'k8s/{{ .app }}'}\n";
    let sandbox = Sandbox::with(&[
        ("argocd/set.yaml", set),
        ("k8s/shop/ingress.yaml", &ingress("shop.example.com")),
    ]);
    let before = sandbox.files();
    sandbox
        .run(&format!("lbfix --write {CONVERT} ."))
        .exits(0)
        .says("a namespace that lbfix cannot work out");
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_check_fails_once_routes_have_fallen_behind_their_ingress() {
    for implementation in ["envoy-gateway", "traefik"] {
        let ingress = new_ingress_of_class_nginx();
        let sandbox = Sandbox::with(&[("a.yaml", &ingress)]);
        let flags = format!("--set gateway-api.className=edge --set gateway-api.implementation={implementation} .");
        sandbox
            .run(&format!("lbfix --write {flags} && lbfix --check {flags}"))
            .exits(0);
        let guard = "  annotations: {nginx.ingress.kubernetes.io/allowlist-source-range: 10.0.0.0/8}\nspec:\n";
        let guarded = ingress.replace("spec:\n", guard);
        sandbox.write("a.yaml", sandbox.read("a.yaml").replace(&ingress, &guarded));
        sandbox
            .run(&format!("lbfix --check {flags}"))
            .fails(1)
            .says("warning[route-blocked]");
    }
}
