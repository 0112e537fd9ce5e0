//! `--report FILE` costs no input and no manifest.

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
    let sandbox = Sandbox::with(&[
        ("values", "a: 1\n"),
        ("empty", ""),
        ("k8s/data.json", "[1]"),
        ("overlay", "#! none\n"),
    ]);
    sandbox.run("ln values hard; ln -s values soft").exits(0);
    for arguments in [
        "--report values values",
        "--report hard ./values",
        "--report soft values",
        "--report values < values",
        "--report empty empty",
        "--report k8s/data.json k8s",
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
fn a_kustomization_or_patch_that_is_no_input() {
    let sandbox = Sandbox::with(&[
        ("kustomization.yaml", "resources: [a.yaml]\n"),
        ("patch.yml", "- op: remove\n"),
    ]);
    for file in ["kustomization.yaml", "patch.yml"] {
        assert_kept(&sandbox, &format!("lbfix --report {file}"), "no earlier report");
    }
}

#[test]
fn an_earlier_report_is_replaced_even_where_the_walk_meets_it() {
    for format in ["text", "json", "markdown", "sarif"] {
        let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
        let file = if format == "text" || format == "markdown" {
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
