//! The report of a whole repository, and `--exclude`.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::samples::*;

/// 200 objects to change, two to a file, and 20 with the same error.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    for n in 0..100 {
        let named = |side: &str| OLD_INGRESS.replace("name: shop", &format!("name: {side}-{n}"));
        sandbox.write(format!("apps/{n}.yaml"), [named("a"), named("b")].join("---\n"));
    }
    (0..20).for_each(|n| {
        sandbox.write(
            format!("policies/{n}.yaml"),
            REMOVED_API.replace("restricted", &format!("p{n}")),
        )
    });
    sandbox.write("values.yaml", "replicas: 1\n");
    sandbox
}

#[test]
fn stderr_has_a_line_for_each_file_and_groups_repeats() {
    let report = repository().run("lbfix --check . 2>&1 || true").text();
    assert!(report.lines().count() < 130, "{report}");
    let parts = [
        "apps/0.yaml: 2 changed (ingress-v1)",
        "add --verbose",
        "note[",
        "error[api-removed]",
        "also: 14 more",
        "lbfix: 220",
    ];
    let positions = parts.map(|part| report.find(part).unwrap_or_else(|| panic!("no {part:?} in\n{report}")));
    assert!(
        positions.is_sorted() && report.matches("error[").count() == 1,
        "{report}"
    );
}

#[test]
fn verbose_a_report_file_and_json_keep_everything() {
    let sandbox = repository();
    for script in [
        "lbfix --check --verbose . 2>&1 || true",
        "lbfix --check --report .report . || cat .report",
    ] {
        let report = sandbox.run(script).text();
        assert_eq!(
            (
                report.matches("+          service:").count(),
                report.matches("error[").count()
            ),
            (200, 20)
        );
    }
    let report = sandbox.run("lbfix --check --report-format json .").report();
    assert_eq!(
        [&report["changes"], &report["findings"]].map(|list| list.as_array().unwrap().len()),
        [200, 21]
    );
}

#[test]
fn a_failed_check_names_its_files_however_quiet() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS), ("b.yaml", NEW_INGRESS)]);
    sandbox
        .run("lbfix --check -q .")
        .fails(1)
        .says("a.yaml: 1 changed")
        .never_says("b.yaml")
        .never_says("@@");
    sandbox
        .run("lbfix --check -q --report-format markdown .")
        .fails(1)
        .says("<code>a.yaml</code>");
    assert_eq!(
        sandbox.run("lbfix --check -q --report-format json .").report()["summary"]["files"],
        json!(["a.yaml"])
    );
}

#[test]
fn the_summary_says_what_was_not_examined() {
    let sandbox = Sandbox::with(&[
        ("chart/Chart.yaml", "name: shop\n"),
        ("chart/templates/ingress.yaml", "{{ .Values }}"),
        (
            "release.yaml",
            "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a}}",
        ),
        ("k/kustomization.yaml", "resources: [https://example.com/a.yaml]\n"),
    ]);
    let summary = "Not examined: 1 template, the charts and values of 1 HelmRelease and 1 remote base\n";
    sandbox
        .run("lbfix --check .")
        .exits(0)
        .says("nothing to change")
        .says(summary);
    let report = sandbox.run("lbfix --check --report-format json .").report();
    assert_eq!(report["summary"]["notExamined"]["remoteBases"], 1);
}

#[test]
fn an_excluded_file_is_neither_read_nor_changed() {
    let config = "{apiVersion: lbfix.dev/v1, kind: LbFix, spec: {exclude: [vendor/]}}";
    for flags in [
        "--exclude vendor --exclude '*.old.yaml' .",
        "--exclude ./vendor --exclude '**/*.old.yaml' app/* vendor/x/broken.yaml",
        "-c <(cat .config) --exclude '*.yaml' --exclude '!app/a.yaml' .",
    ] {
        let files = [
            ("app/a.yaml", OLD_INGRESS),
            ("app/b.old.yaml", OLD_INGRESS),
            ("vendor/x/broken.yaml", "apiVersion: [kind"),
            (".config", config),
        ];
        let sandbox = Sandbox::with(&files);
        sandbox
            .run(&format!("lbfix --write {flags}"))
            .exits(0)
            .says("Not examined: 2 excluded files");
        assert_eq!(
            [sandbox.read("app/a.yaml"), sandbox.read("app/b.old.yaml")],
            [NEW_INGRESS, OLD_INGRESS]
        );
    }
    Sandbox::new()
        .run("lbfix --check --exclude 'a[' .")
        .fails(2)
        .says("--exclude")
        .says("is no pattern");
}

#[test]
fn a_hosts_excluded_item_comes_back_as_it_was() {
    let item = OLD_INGRESS.replace(
        "  name: shop\n",
        "  name: shop\n  annotations: {config.kubernetes.io/path: vendor/a.yaml}\n",
    );
    let config = "functionConfig: {apiVersion: lbfix.dev/v1, kind: LbFix, spec: {exclude: [vendor]}}";
    let list = format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n{config}\nitems:\n-\n{}",
        indented(&item)
    );
    Sandbox::new().pipe(&list, "lbfix").exits(0).prints_only(&list);
    Sandbox::new()
        .pipe(list.replace("[vendor]", "[other]"), "lbfix")
        .exits(0)
        .says("1 changed");
}

#[test]
fn a_one_line_finding_that_has_no_place_names_none() {
    let sandbox = Sandbox::new();
    for n in 0..8 {
        sandbox.write(
            format!("{n}/kustomization.yaml"),
            format!("namespace: team-{n}\nresources: [ingress.yaml]\n"),
        );
        sandbox.write(format!("{n}/ingress.yaml"), OLD_INGRESS);
    }
    let flags = "--set gateway-api.gateway=edge/public --set gateway-api.target.kind=Ingress";
    let report = sandbox.run(&format!("lbfix --check {flags} . 2>&1 || true")).text();
    assert!(
        report.contains("takes routes from team-7\n") && !report.contains("()"),
        "{report}"
    );
}
