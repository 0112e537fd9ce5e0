//! `--render` with stand-ins for kustomize and Helm. tests/hosts has the real ones.

use crate::harness::Sandbox;
use crate::harness::samples::*;

/// The stand-in notes how it was called, and then runs `script` in the folder to build.
fn with_kustomize(script: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", OLD_INGRESS),
    ]);
    let log = sandbox.path(".calls");
    sandbox.write(
        ".bin/kustomize",
        format!("#!/bin/sh\necho \"$*\" >> {}\ncd \"$4\"\n{script}\n", log.display()),
    );
    sandbox
        .run("chmod +x .bin/kustomize; mkdir .tmp; touch .calls")
        .exits(0);
    let programs = sandbox.path(".bin");
    sandbox.with_programs(programs)
}

#[test]
fn only_the_flag_starts_a_program_and_only_on_a_copy() {
    let sandbox = with_kustomize("cat a.yaml");
    sandbox.run("lbfix --check .").fails(1);
    sandbox.write(
        ".config.yaml",
        "{apiVersion: lbfix.dev/v1, kind: LbFix, spec: {render: true}}",
    );
    sandbox.run("lbfix --check -c .config.yaml .").fails(2).says("render");
    assert_eq!(sandbox.read(".calls"), "");

    sandbox
        .run("TMPDIR=$PWD/.tmp lbfix --write --render --fail-on warning .; rmdir .tmp")
        .exits(0);
    assert_eq!(sandbox.read("base/a.yaml"), NEW_INGRESS);
    let calls = sandbox.read(".calls");
    assert!(
        calls.lines().count() == 2
            && calls
                .lines()
                .all(|call| call.contains("/.tmp/") && !call.contains("enable")),
        "{calls}"
    );
}

#[test]
fn a_missing_program_stops_the_run() {
    let sandbox = with_kustomize("");
    let run = sandbox.run("binary=$(command -v lbfix); PATH=/nowhere $binary --write --render .");
    run.fails(2).says("--render needs kustomize or kubectl");
    assert_eq!(sandbox.read("base/a.yaml"), OLD_INGRESS);
}

#[test]
fn a_fix_that_breaks_or_alters_the_build_is_dropped() {
    for (script, reason) in [
        (
            "grep -q v1beta1 a.yaml && cat a.yaml || { echo 'Error: no matches for hunter2' >&2; exit 1; }",
            "fails to build base: no matches for\n",
        ),
        (
            "sed 's/number: 80/number: 81/' a.yaml",
            "builds Ingress shop in base otherwise",
        ),
        (
            "grep -q v1beta1 a.yaml && cat a.yaml || true",
            "builds Ingress shop in base otherwise",
        ),
    ] {
        let sandbox = with_kustomize(script);
        sandbox
            .run("lbfix --write --render .")
            .exits(0)
            .says("warning[kustomize-fix-left]")
            .says(reason);
        assert_eq!(sandbox.read("base/a.yaml"), OLD_INGRESS);
    }
}

#[test]
fn a_build_that_needs_a_fetch_or_a_plugin_or_fails_already_is_unproven() {
    for (more, script, calls) in [
        ("bases: [github.com/example/shop//base]", "cat a.yaml", 0),
        ("Bases: [github.com/example/shop//base]", "cat a.yaml", 0),
        (
            "patches: [{path: 'https://example.com/patch.yaml', target: {kind: Service}}]",
            "cat a.yaml",
            0,
        ),
        (
            "generators: ['{apiVersion: example.com/v1, kind: Vault}']",
            "cat a.yaml",
            0,
        ),
        ("helmCharts: [{name: shop}]", "cat a.yaml", 0),
        ("", "exit 1", 1),
    ] {
        let sandbox = with_kustomize(script);
        sandbox.write("base/kustomization.yaml", format!("resources: [a.yaml]\n{more}\n"));
        sandbox
            .run("lbfix --write --render .")
            .exits(0)
            .says("warning[kustomize-unproven]");
        assert_eq!(
            (
                sandbox.read("base/a.yaml").as_str(),
                sandbox.read(".calls").lines().count()
            ),
            (NEW_INGRESS, calls),
            "{more}"
        );
    }
}

#[test]
fn a_signal_leaves_no_copy() {
    let sandbox = with_kustomize("kill -TERM $PPID; cat a.yaml");
    sandbox
        .run("TMPDIR=$PWD/.tmp lbfix --write --render . || echo $?; rmdir .tmp")
        .exits(0)
        .prints_only("143\n");
    assert_eq!(sandbox.read("base/a.yaml"), OLD_INGRESS);
}

/// The stand-in notes its arguments, and then runs `script`.
fn with_helm(script: &str) -> Sandbox {
    let metadata = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";
    let sandbox = Sandbox::with(&[("chart/Chart.yaml", metadata), ("chart/templates/a.yaml", OLD_INGRESS)]);
    sandbox.write(
        ".bin/helm",
        format!(
            "#!/bin/sh\necho \"$*\" >> {}\n{script}\n",
            sandbox.path(".calls").display()
        ),
    );
    sandbox.run("chmod +x .bin/helm; mkdir .tmp; touch .calls").exits(0);
    let programs = sandbox.path(".bin");
    sandbox.with_programs(programs)
}

#[test]
fn without_the_flag_a_chart_is_left_and_a_warning_names_the_flag() {
    let sandbox = with_helm("");
    sandbox
        .run("lbfix --write chart")
        .exits(0)
        .says("warning[helm-not-rendered]")
        .says("lbfix --diff --render chart");
    sandbox.write("plain.yaml", NEW_INGRESS);
    sandbox
        .run("lbfix --check .")
        .exits(0)
        .never_says("warning")
        .says("add --render");
    assert_eq!(
        [sandbox.read(".calls"), sandbox.read("chart/templates/a.yaml")],
        ["", OLD_INGRESS]
    );
}

#[test]
fn helm_runs_on_a_copy_and_is_told_of_the_cluster() {
    let sandbox = with_helm("");
    sandbox
        .run("TMPDIR=$PWD/.tmp lbfix --check --render chart -n edge --kube-version 1.21; rmdir .tmp")
        .exits(0);
    let calls = sandbox.read(".calls");
    for word in [
        "/.tmp/",
        "--kube-version=1.21.0",
        "--namespace=edge",
        "extensions/v1beta1/Ingress",
    ] {
        assert!(
            !calls.is_empty() && calls.lines().all(|call| call.contains(word)),
            "{word} is not in {calls}"
        );
    }
}

#[test]
fn a_missing_or_failing_helm_stops_the_run() {
    let sandbox = with_helm("echo 'Error: c/templates/a.yaml:3: nil pointer hunter2' >&2; exit 1");
    sandbox
        .run("lbfix --write --render chart")
        .fails(2)
        .says("error[helm-failed]")
        .says(": templates/a.yaml:3: nil pointer\n");
    let run = sandbox.run("binary=$(command -v lbfix); PATH=/nowhere $binary --write --render chart");
    run.fails(2).says("cannot run helm: it is not on PATH");
}

#[test]
fn a_failing_chart_that_was_not_named_is_passed_over() {
    let sandbox = with_helm("exit 1");
    sandbox.write("plain.yaml", OLD_INGRESS);
    sandbox
        .run("lbfix --write --render .")
        .exits(0)
        .says("warning[helm-failed]")
        .says("1 Helm chart");
    assert_eq!(sandbox.read("plain.yaml"), NEW_INGRESS);
}

#[test]
fn a_render_that_prints_without_end_is_stopped() {
    let sandbox = with_helm("exec yes");
    sandbox
        .run("lbfix --check --render chart")
        .fails(2)
        .says("error[limit-exceeded]")
        .says("64 MiB");
}

#[test]
fn a_signal_ends_the_program_and_what_it_started() {
    for (signal, status) in [("TERM", "143\n"), ("INT", "130\n")] {
        let sandbox = with_helm(&format!("sleep 300 & echo $! >> .children; kill -{signal} $PPID; wait"));
        let script = "TMPDIR=$PWD/.tmp lbfix --check --render chart || echo $?; rmdir .tmp
            for child in $(cat .children); do while grep -qs 'State:.[RS]' /proc/$child/status; do sleep 0.1; done; done";
        sandbox.write(".script", script);
        sandbox.run("timeout 100 bash -e .script").exits(0).prints_only(status);
    }
}

#[test]
fn helm_is_handed_no_schema_no_ignored_file_and_nothing_from_outside() {
    let sandbox = with_helm("cd \"$2\"; (find . -type f; tar tzf charts/db.tgz) >> \"$OLDPWD/../.seen\"");
    sandbox.write("outside.txt", "hunter2");
    sandbox.write("chart/templates/a.yaml", "");
    for (path, text) in [
        ("values.schema.json", "{}"),
        (".helmignore", "venv/\n"),
        ("venv/big", ""),
        ("kept.txt", ""),
    ] {
        sandbox.write(format!("chart/{path}"), text);
    }
    let setup =
        "mkdir -p repo/.git db chart/charts; touch db/Chart.yaml db/values.schema.json; tar czf chart/charts/db.tgz db
        mv chart repo; cd repo; ln -s ../../outside.txt chart/link; ln -s /nowhere chart/venv/python";
    sandbox
        .run(&format!("{setup}; lbfix --check --render chart"))
        .exits(0)
        .says("links out of the repository: chart/link");
    let seen = sandbox.read(".seen");
    assert!(
        seen.contains("./kept.txt") && seen.contains("chart/Chart.yaml"),
        "{seen}"
    );
    assert!(
        !["values.schema.json\n", "link", "venv"]
            .iter()
            .any(|word| seen.contains(word)),
        "{seen}"
    );

    let run = sandbox.run("cd repo; ln -s ../../../outside.txt chart/templates/b.yaml; lbfix --check --render chart");
    run.fails(2).says("templates/b.yaml is a link out of the repository");
}

#[test]
fn flags_that_do_not_fit_a_render_are_refused_before_helm_starts() {
    let sandbox = with_helm("");
    sandbox
        .run("lbfix --check chart --values a.yaml")
        .fails(2)
        .says("--render");
    sandbox
        .run("lbfix --check --render chart --values a.yaml")
        .fails(2)
        .says("cannot read a.yaml");
    sandbox
        .run("lbfix --check --render chart --helm-arg=--dependency-update")
        .fails(2)
        .says("leave it out");
    sandbox
        .run("lbfix --check --render chart --helm-arg=--values=http://a/b")
        .fails(2)
        .says("might fetch");
    sandbox
        .run("lbfix --check --render chart --helm-arg=--namespace=a")
        .fails(2)
        .says("give it to lbfix itself");
    sandbox
        .run("cp -R chart other; lbfix --check --render . --values a.yaml")
        .fails(2)
        .says("a single chart");
    assert_eq!(sandbox.read(".calls"), "");
}
