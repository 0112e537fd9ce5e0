//! A `.lbfix.yaml` that no flag names.

use crate::harness::Sandbox;
use crate::harness::samples::*;

/// A repository with two old Ingresses, and this config at its root.
fn repository(spec: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("repo/.lbfix.yaml", &config(spec)),
        ("repo/k8s/a.yaml", OLD_INGRESS),
        ("repo/k8s/vendor/b.yaml", OLD_INGRESS),
    ]);
    sandbox.run("git init -q repo").exits(0);
    sandbox
}

fn team_overlay(team: &str) -> String {
    format!(
        "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.all, expects=\"1+\"\n---\nmetadata:\n  #@overlay/match missing_ok=True\n  labels: {{team: {team}}}\n"
    )
}

#[test]
fn it_is_found_from_the_paths_and_the_summary_names_it() {
    let sandbox = repository("skip: [ingress-v1]");
    for (command, name) in [
        ("lbfix --check repo", "repo/.lbfix.yaml"),
        ("lbfix --check repo/k8s/a.yaml", "repo/.lbfix.yaml"),
        ("cd repo; lbfix --check k8s", ".lbfix.yaml"),
        ("cd repo/k8s/vendor; lbfix --check .", "../../.lbfix.yaml"),
    ] {
        sandbox.run(command).exits(0).says(&format!("With the config {name}. "));
        let report = sandbox.run(&format!("{command} --report-format json")).report();
        assert_eq!(report["summary"]["foundConfig"], name);
    }
}

#[test]
fn the_nearest_counts_and_none_above_the_repository() {
    let sandbox = repository("skip: [ingress-v1]");
    sandbox.write("repo/k8s/vendor/.lbfix.yaml", config("kubeVersion: \"1.30\""));
    sandbox
        .run("lbfix --check repo/k8s/vendor")
        .fails(1)
        .says("For Kubernetes 1.30");
    let both = sandbox.run("lbfix --check repo/k8s/a.yaml repo/k8s/vendor");
    both.fails(2).says("different configs");

    sandbox
        .run("mv repo/.lbfix.yaml .; lbfix --check repo")
        .fails(1)
        .never_says("With the config");
}

#[test]
fn it_is_not_used_for_stdin_or_beside_a_flag() {
    let sandbox = repository("skip: [ingress-v1]");
    sandbox.write("repo/other.yaml", config("{}"));
    for arguments in [
        "< k8s/a.yaml",
        "- k8s < /dev/null",
        "--no-config k8s",
        "-c other.yaml k8s",
    ] {
        let run = sandbox.run(&format!("cd repo; lbfix --check {arguments}"));
        run.fails(1).never_says("With the config");
    }
}

#[test]
fn its_patterns_count_from_its_folder_and_those_of_flags_from_the_working_folder() {
    for command in [
        "lbfix --write repo",
        "cd repo/k8s; lbfix --write .",
        "cd repo/k8s/vendor; lbfix --write ..",
        "mkdir other; cd other; lbfix --write ../repo/k8s",
        "ln -s repo/k8s link; mkdir other; cd other; lbfix --write ../link",
    ] {
        let sandbox = repository("exclude: [/k8s/vendor]");
        sandbox.run(command).exits(0);
        assert_eq!(sandbox.read("repo/k8s/a.yaml"), NEW_INGRESS, "{command}");
        assert_eq!(sandbox.read("repo/k8s/vendor/b.yaml"), OLD_INGRESS, "{command}");
    }
    let sandbox = repository("exclude: [/k8s/vendor]");
    sandbox.run("cd repo/k8s; lbfix --check --exclude /a.yaml .").exits(0);
    sandbox
        .run("cd repo/k8s; lbfix --check --exclude /a.yaml --exclude '!vendor' .")
        .fails(1);
}

#[test]
fn its_clusters_and_files_count_from_its_folder() {
    let patch = "overlays: {ytt: {file: team.ytt}}";
    let sandbox = repository(&format!(
        "clusters: {{blue: [k8s/vendor], green: [k8s/a.yaml]}}\n{patch}"
    ));
    sandbox.write("repo/team.ytt", team_overlay("right"));
    sandbox.write("repo/k8s/team.ytt", team_overlay("wrong"));
    for (folder, path) in [(".", "repo"), ("repo/k8s", ".")] {
        let listing = sandbox.run(&format!("cd {folder}; lbfix --routes {path}")).exits(0);
        listing
            .prints("cluster blue")
            .prints("cluster green")
            .never_says("deployer-path-missing");
        sandbox
            .run(&format!("cd {folder}; lbfix --diff {path}"))
            .exits(0)
            .prints("team: right");
    }
}

#[test]
fn it_writes_no_file_and_starts_no_program() {
    let sandbox = repository("report: out.json\nreportFormat: json");
    let before = sandbox.files();
    sandbox
        .run("lbfix --check repo")
        .fails(1)
        .says("warning[report-not-written]");
    assert_eq!(sandbox.files(), before);
    sandbox.run("lbfix --check -c repo/.lbfix.yaml repo").fails(1);
    assert!(sandbox.read("out.json").contains("exitCode"));

    for key in ["render: true", "pull: true", "probe: 192.0.2.1,192.0.2.2"] {
        repository(key)
            .run("lbfix --check repo")
            .fails(2)
            .says("there is no option");
    }
}

#[test]
fn it_reads_no_file_outside_the_repository() {
    let sandbox = repository("overlays: {ytt: {file: ../private}}");
    sandbox.write("private", team_overlay("hush"));
    sandbox
        .run("lbfix --check repo")
        .fails(2)
        .says("outside the repository")
        .never_says("hush");
    sandbox
        .run("lbfix --check -c repo/.lbfix.yaml repo")
        .fails(1)
        .says("hush");
    let linked = sandbox.run("ln -sf ../private repo/.lbfix.yaml; lbfix --check repo");
    linked.fails(2).says("outside the repository").never_says("hush");
}

#[test]
fn a_broken_one_stops_the_run() {
    let run = repository("skip: [ingres-v1]").run("lbfix --write repo");
    run.fails(2).says("repo/.lbfix.yaml:5").says("ingress-v1");
}

#[test]
fn it_is_not_used_for_a_path_that_it_is_not_above() {
    let sandbox = repository("skip: [ingress-v1]");
    sandbox.write("other/a.yaml", OLD_INGRESS);
    for paths in ["repo other", "other repo"] {
        sandbox
            .run(&format!("lbfix --check {paths}"))
            .fails(2)
            .says("other has none");
    }
}

#[test]
fn it_turns_no_run_into_a_check() {
    let sandbox = repository("check: true");
    for command in ["lbfix repo", "lbfix --write repo"] {
        sandbox
            .run(command)
            .fails(2)
            .says("repo/.lbfix.yaml:5")
            .says("give --check");
    }
    sandbox.run("lbfix --check repo").fails(1);
}

#[test]
fn its_format_yields_to_the_ending_of_a_report_file() {
    let sandbox = repository("reportFormat: markdown");
    sandbox.run("lbfix --check --report r.sarif repo").fails(1);
    assert!(sandbox.read("r.sarif").contains("\"runs\""));
}
