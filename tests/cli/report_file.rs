//! `--report FILE`: where the report goes, in which format, and that it costs no input and no manifest.

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

#[track_caller]
fn assert_kept(sandbox: &Sandbox, command: &str, reason: &str) {
    let before = sandbox.files();
    sandbox.run(command).fails(2).says(reason);
    assert_eq!(sandbox.files(), before, "{command}");
}

#[test]
fn a_manifest_of_any_size_or_style() {
    let json = documents(DEPLOYMENT)[0].to_string();
    let padding = "x".repeat(2 << 20);
    let styles: [Vec<u8>; 8] = [
        format!("---\n{json}").into(),
        format!("{{\"items\": [{{\"data\": \"{padding}\"}}, {json}]}}").into(),
        format!("# {padding}\n{DEPLOYMENT}").into(),
        indented(DEPLOYMENT).into(),
        "{kind: ConfigMap, 'apiVersion' : v1}".into(),
        format!("{{{{ if .Values.on }}}}\r{}", DEPLOYMENT.replace('\n', "\r")).into(),
        format!("{DEPLOYMENT}lbfix: 1 object read, nothing to change\n").into(),
        utf16(&format!("\u{feff}{DEPLOYMENT}"), u16::to_le_bytes),
    ];
    for bytes in styles {
        let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
        sandbox.write("export", bytes);
        assert_kept(&sandbox, "lbfix --write --report export a.yaml", "it holds a manifest");
    }
}

#[test]
fn an_input_under_any_name() {
    let sandbox = Sandbox::with(&[("values", "a: 1\n"), ("empty", ""), ("overlay", "#! none\n")]);
    sandbox.run("ln values hard; ln -s values soft").exits(0);
    for arguments in [
        "--report values values",
        "--report hard ./values",
        "--report soft values",
        "--report values < values",
        "--report empty empty",
        "--report overlay --set ytt.file=overlay values",
    ] {
        assert_kept(&sandbox, &format!("lbfix {arguments}"), "it is one of the inputs");
    }
    assert_kept(
        &sandbox,
        "lbfix --report values values --no-such-flag",
        "--no-such-flag",
    );
}

#[test]
fn a_kustomization_a_patch_or_values_that_are_no_input() {
    let sandbox = Sandbox::with(&[
        ("kustomization.yaml", "resources: [a.yaml]\n"),
        ("values.yml", "replicas: 2\n"),
        ("patch.json", r#"[{"op": "remove", "path": "/spec"}]"#),
    ]);
    for file in ["kustomization.yaml", "values.yml", "patch.json"] {
        assert_kept(&sandbox, &format!("lbfix --report {file}"), " a manifest");
    }
}

#[test]
fn an_earlier_report_is_replaced_even_where_the_walk_meets_it() {
    for format in ["text", "json", "markdown", "sarif", "html"] {
        let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
        let file = if !["json", "sarif"].contains(&format) {
            "report.txt"
        } else {
            "report.json"
        };
        let report = format!("--report {file} --report-format {format} .");
        sandbox.run(&format!("touch {file}; lbfix --check {report}")).fails(1);
        assert!(sandbox.read(file).contains("ingress-v1"));
        sandbox
            .run(&format!("lbfix --write {report}; lbfix --check {report}"))
            .exits(0);
        assert!(!sandbox.read(file).contains("ingress-v1"), "{format}");
    }
}

#[test]
fn a_long_report_is_replaced_unless_it_is_an_input_or_has_more_after_its_summary() {
    let many: String = (0..50)
        .map(|n| format!("---\n{}", OLD_INGRESS.replace("shop", &format!("shop-{n}"))))
        .collect();
    let sandbox = Sandbox::with(&[("a.yaml", &many)]);
    sandbox
        .run("lbfix --report report.txt a.yaml; lbfix --report report.txt a.yaml")
        .exits(0);
    let report = sandbox.read("report.txt");
    assert!(
        report.len() > 10_000 && report.matches("changed: Ingress").count() == 50,
        "{report}"
    );

    sandbox.run("lbfix --report report.txt a.yaml report.txt").fails(2);
    assert_eq!(sandbox.read("report.txt"), report);
    sandbox
        .run("cat a.yaml >> report.txt; lbfix --report report.txt a.yaml")
        .fails(2)
        .says("it holds a manifest");
}

#[test]
fn an_earlier_report_is_replaced_after_a_search_for_hosts() {
    let sandbox = Sandbox::with(&[("k8s/a.yaml", &ingress_of_class_nginx())]);
    let check = "lbfix --check --enable gateway-api --report report.json k8s";
    sandbox.run(&format!("git init -q; {check}")).fails(1);
    let first = sandbox.read("report.json");
    sandbox.run(check).fails(1);
    assert_eq!(sandbox.read("report.json"), first);
}

#[test]
fn the_ending_chooses_the_format_unless_one_is_given() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
    for (arguments, start) in [
        ("r.json", "{\n  \"version\": 1,"),
        ("r.sarif", "{\n  \"$schema\""),
        ("r.sarif.json", "{\n  \"$schema\""),
        ("R.MD", "## lbfix"),
        ("r.html", "<!doctype html>"),
        ("r.log", "changed: Ingress"),
        ("r.json --report-format text", "changed: Ingress"),
        ("r.json --no-such-flag", "{\n  \"version\": 1,"),
    ] {
        sandbox.run(&format!("lbfix a.yaml --report {arguments}"));
        let report = sandbox.read(arguments.split(' ').next().unwrap());
        assert!(report.starts_with(start), "{arguments}: {report}");
    }
    sandbox.write("c", config("report: r.json"));
    sandbox
        .run("lbfix -c c --routes a.yaml")
        .exits(0)
        .prints("cluster default");
}

#[test]
fn quiet_does_not_thin_it() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS), ("values.yaml", "a: 1\n")]);
    for file in ["../r.txt", "../r.json", "../r.md", "../r.sarif"] {
        sandbox.run(&format!("lbfix --report {file} .")).exits(0);
        let whole = sandbox.read(file);
        sandbox.run(&format!("lbfix -q --report {file} .")).exits(0);
        assert!(whole.contains("files-left-alone") && whole.contains("ingress-v1"));
        assert_eq!(sandbox.read(file), whole);
    }
}

#[test]
fn a_dash_is_stdout_where_no_manifests_go_there() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", OLD_INGRESS),
        ("list.yaml", &list("ResourceList", &[OLD_INGRESS])),
    ]);
    for arguments in [
        "a.yaml",
        "< a.yaml",
        "--diff a.yaml",
        "--check --diff a.yaml",
        "--check < list.yaml",
    ] {
        let run = sandbox.run(&format!("lbfix --report - {arguments}"));
        run.fails(2).says("cannot go to stdout");
    }
    for (arguments, code) in [("--check a.yaml", 1), ("--write a.yaml", 0), ("--check < a.yaml", 0)] {
        let run = sandbox.run(&format!("lbfix --report - --report-format json {arguments}"));
        let report: serde_json::Value = serde_json::from_str(&run.exits(code).text()).unwrap();
        assert_eq!(report["exitCode"], code);
    }
    assert!(!sandbox.path("-").exists());
}

#[test]
fn a_file_that_a_walk_meets_and_that_is_broken_or_used() {
    let sandbox = Sandbox::with(&[
        ("broken/a.json", "{\"apiVersion\": \"v1\", \"kind\": \"Service\",,}"),
        (
            "tree/kustomization.yaml",
            "configMapGenerator: [{name: c, files: [data.json, page.html]}]\n",
        ),
        ("tree/data.json", "{\"a\": 1}"),
        ("tree/page.html", "<p>"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("chart/templates/a.json", "{{ .Values.object | toJson }}"),
    ]);
    assert_kept(
        &sandbox,
        "lbfix --check --report broken/a.json broken",
        "it holds a manifest",
    );
    for file in ["tree/data.json", "tree/page.html", "chart/templates/a.json"] {
        assert_kept(
            &sandbox,
            &format!("lbfix --check --report {file} tree chart"),
            "it is one of the inputs",
        );
    }
}

#[test]
fn an_earlier_report_is_no_input_of_a_search_for_hosts() {
    let sandbox = Sandbox::with(&[("a.yaml", &new_ingress_of_class_nginx())]);
    for file in ["r.json", "r.html", "r.sarif", ".r.md"] {
        let check = format!("lbfix --check --enable gateway-api --report {file} .");
        sandbox.run(&format!("{check}; {check}")).exits(0);
    }
}
