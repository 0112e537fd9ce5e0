//! Which files of a kustomize tree a run reads and may change. testdata/trees has what it does to them.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::samples::*;

const PATCH: &str = "\
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata:
  name: shop
spec:
  rules:
  - http:
      paths:
      - backend:
          serviceName: canary
";

const OLD_TARGET: &str = "\
patches:
- target: {kind: Ingress, version: v1beta1}
  patch: '[{op: add, path: /metadata/labels, value: {a: b}}]'
";

fn with_overlay(kustomization: &str) -> Sandbox {
    Sandbox::with(&[
        ("base/kustomization.yaml", "resources: [ingress.yaml, edge.yaml]\n"),
        ("base/ingress.yaml", OLD_INGRESS),
        ("base/edge.yaml", DEPLOYMENT),
        (
            "prod/kustomization.yaml",
            &format!("resources: [../base]\n{kustomization}"),
        ),
    ])
}

#[test]
fn a_patch_by_itself_on_stdout_is_migrated_without_defaults() {
    for listing in [
        "patches:\n- path: patches/shop.yaml\n",
        "patchesStrategicMerge:\n- ./patches/shop.yaml\n",
    ] {
        let sandbox = with_overlay(listing);
        sandbox.write("prod/patches/shop.yaml", PATCH);
        let patch = sandbox
            .run("lbfix prod/patches/shop.yaml")
            .exits(0)
            .says("has no pathType")
            .object("Ingress", "shop");
        assert_eq!(patch["apiVersion"], "networking.k8s.io/v1");
        let path = json!({"backend": {"service": {"name": "canary"}}});
        assert_eq!(
            patch["spec"],
            json!({"rules": [{"http": {"paths": [path]}}]}),
            "{listing}"
        );
        // Among the files of a folder, it would be taken for a manifest.
        sandbox
            .run("lbfix --fail-on never prod")
            .exits(0)
            .never_prints("canary")
            .says("no manifests to print");
    }
}

#[test]
fn nothing_changes_that_a_file_outside_the_paths_would_have_to_follow() {
    for (command, outside) in [
        ("lbfix --write base", "prod/kustomization.yaml"),
        ("lbfix --write base/ingress.yaml", "prod/kustomization.yaml"),
        ("git init -q; cd base; lbfix --write .", "prod/kustomization.yaml"),
        ("lbfix --write --exclude prod .", "prod/kustomization.yaml"),
        ("echo /prod > .gitignore; lbfix --write .", "prod/kustomization.yaml"),
        (
            "mv prod .prod; lbfix --write .; mv .prod prod",
            ".prod/kustomization.yaml",
        ),
        ("lbfix --write prod", "base/ingress.yaml"),
        ("echo /base > .gitignore; lbfix --write .", "base/ingress.yaml"),
    ] {
        let sandbox = with_overlay(OLD_TARGET);
        sandbox
            .run(command)
            .exits(0)
            .says("[kustomize-fix-left]")
            .says(&format!("{outside} would have to change"));
        assert_eq!(sandbox.read("base/ingress.yaml"), OLD_INGRESS, "{command}");
        assert!(
            sandbox.read("prod/kustomization.yaml").ends_with(OLD_TARGET),
            "{command}"
        );
    }
}

#[test]
fn an_overlay_outside_the_paths_that_still_fits_holds_nothing_back() {
    let sandbox = with_overlay("namePrefix: prod-\n");
    sandbox.write("prod/policy.yaml", REMOVED_API);
    sandbox.write("prod/kustomization.yaml", "resources: [../base, policy.yaml]\n");
    sandbox
        .run("lbfix --write --fail-on warning base")
        .exits(0)
        .says("2 objects read, 1 changed");
    assert_eq!(sandbox.read("base/ingress.yaml"), NEW_INGRESS);
}

#[test]
fn a_base_is_followed_through_a_link_and_a_patch_under_any_suffix() {
    let sandbox = with_overlay("");
    sandbox.write(
        "prod/kustomization.yaml",
        "resources: [shared]\npatches: [{path: owner.patch}]\n",
    );
    let patch = "apiVersion: networking.k8s.io/v1beta1\r\nkind: Ingress\r\nmetadata: {name: shop, labels: {a: b}}\r\n";
    sandbox.write("prod/owner.patch", format!("\u{feff}{patch}"));
    sandbox
        .run("ln -s ../base prod/shared; lbfix --write --fail-on warning .")
        .exits(0);
    assert_eq!(
        sandbox.read("prod/owner.patch"),
        format!("\u{feff}{}", patch.replace("v1beta1", "v1"))
    );
}

#[test]
fn a_kustomization_is_read_as_kustomize_reads_it_or_is_named() {
    let sandbox = with_overlay(&format!(
        "# a tab follows\n\t\n# which kubectl would refuse\n{OLD_TARGET}"
    ));
    sandbox.write("dev/kustomization.yaml", "resources: [../base\n");
    sandbox
        .run("lbfix --write .")
        .exits(0)
        .says("not YAML (dev/kustomization.yaml)")
        .says("Not examined: 1 missing");
    assert!(
        sandbox
            .read("prod/kustomization.yaml")
            .ends_with(&OLD_TARGET.replace("v1beta1", "v1"))
    );
}

#[test]
fn patches_that_a_patch_gives_to_flux_follow() {
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: shop}\nspec:\n";
    let with_patch = |patch: &str| {
        let sandbox = with_overlay("");
        sandbox.write("cluster/flux.yaml", format!("{flux}  path: ./prod\n"));
        sandbox.write(
            "cluster/kustomization.yaml",
            "resources: [flux.yaml]\npatches: [{path: more.yaml, target: {kind: Kustomization}}]\n",
        );
        sandbox.write("cluster/more.yaml", patch);
        sandbox
    };
    let merged = format!("{flux}{}", indented(OLD_TARGET));
    let sandbox = with_patch(&merged);
    sandbox.run("lbfix --write --fail-on warning .").exits(0);
    assert_eq!(sandbox.read("cluster/more.yaml"), merged.replace("v1beta1", "v1"));

    let added = format!(
        "- op: add\n  path: /spec/patches\n{}",
        indented(&OLD_TARGET.replace("patches:", "value:"))
    );
    let sandbox = with_patch(&added);
    sandbox.run("lbfix --write --fail-on warning .").exits(0);
    assert_eq!(sandbox.read("cluster/more.yaml"), added.replace("v1beta1", "v1"));
}

#[test]
fn an_excluded_patch_is_not_undone_by_another() {
    let sandbox = with_overlay("patches: [{path: rules.yaml, target: {kind: Ingress}}]\n");
    sandbox.write("prod/rules.yaml", OLD_INGRESS);
    sandbox
        .run("lbfix --write --exclude rules.yaml .")
        .exits(0)
        .says("prod/rules.yaml would have to change");
    assert_eq!(sandbox.read("base/ingress.yaml"), OLD_INGRESS);
}

#[test]
fn a_patch_that_cannot_be_read_holds_back_what_it_may_pick() {
    for (entry, expected) in [
        ("patches: [{path: tabs.yaml, target: {kind: Ingress}}]", OLD_INGRESS),
        ("patches: [{path: 'https://example.com/patch.yaml'}]", OLD_INGRESS),
        ("components: ['https://example.com/tls.git']", OLD_INGRESS),
        ("patches: [{path: tabs.yaml, target: {kind: Service}}]", NEW_INGRESS),
        ("patches: [{path: missing.yaml}]", NEW_INGRESS),
    ] {
        let sandbox = with_overlay(entry);
        sandbox.write("prod/tabs.yaml", "- op: remove\n\tpath: /spec/backend\n");
        let report = sandbox
            .run("lbfix --write .")
            .exits(0)
            .says("[kustomize-not-followed]")
            .stderr;
        assert_eq!(sandbox.read("base/ingress.yaml"), expected, "{entry}");
        assert_eq!(
            report.contains("[kustomize-fix-left]"),
            expected == OLD_INGRESS,
            "{report}"
        );
    }
}

#[test]
fn a_patch_for_git_edits_the_kustomizations_too() {
    let sandbox = with_overlay(OLD_TARGET);
    sandbox
        .run("lbfix --diff . | git apply; lbfix --check .")
        .exits(0)
        .says("nothing to change");
    assert!(
        sandbox
            .read("prod/kustomization.yaml")
            .ends_with(&OLD_TARGET.replace("v1beta1", "v1"))
    );
}

#[test]
fn a_file_that_no_kustomization_names_is_still_judged_by_nearness() {
    let sandbox = Sandbox::with(&[
        ("base/kustomization.yaml", "resources: [service.yaml]\n"),
        ("base/service.yaml", &service(81)),
        ("base/ingress.yaml", OLD_INGRESS),
    ]);
    sandbox.run("lbfix --write .").exits(0).says("[traffic-backend-port]");
    assert_eq!(sandbox.read("base/ingress.yaml"), NEW_INGRESS);
}

#[test]
fn a_tree_that_would_never_end_is_cut_short() {
    let sandbox = with_overlay("");
    sandbox.write(
        "base/kustomization.yaml",
        "resources: [ingress.yaml, ../prod, /dev/zero, pipe.yaml]\n",
    );
    sandbox
        .run("mkfifo base/pipe.yaml; lbfix --check .")
        .fails(1)
        .says("cycle")
        .says("3 missing or unreadable files");

    for (levels, entries, limit) in [(40, "../NEXT, ../NEXT", "2,000,000"), (150, "../NEXT", "limit of 100")] {
        let sandbox = Sandbox::with(&[(&format!("{levels}/kustomization.yaml"), "resources: [a.yaml]\n")]);
        sandbox.write(format!("{levels}/a.yaml"), OLD_INGRESS);
        for level in 0..levels {
            let resources = entries.replace("NEXT", &(level + 1).to_string());
            sandbox.write(
                format!("{level}/kustomization.yaml"),
                format!("resources: [{resources}]\n"),
            );
        }
        sandbox
            .run("lbfix --check .")
            .fails(2)
            .says("[limit-exceeded]")
            .says(limit);
    }
}

#[test]
fn a_generators_secret_stays_out_of_the_report() {
    let entries = format!("secretGenerator: [{{name: db, literals: [password=hunter22]}}]\n{OLD_TARGET}");
    let sandbox = with_overlay(&entries);
    sandbox.write(
        "dev/kustomization.yaml",
        "resources: ['https://robot:hunter22@git.example.com/a.git']\n",
    );
    for flags in ["--write --verbose", "--check --report-format json"] {
        sandbox
            .run(&format!("lbfix {flags} ."))
            .exits(0)
            .says("remote")
            .never_says("hunter22");
    }
}

#[test]
fn a_generators_data_is_left_alone() {
    let sandbox = with_overlay("configMapGenerator:\n- name: samples\n  files: [old=sample.yaml]\n");
    sandbox.write("prod/sample.yaml", OLD_INGRESS);
    sandbox.run("lbfix --write .").exits(0).says("prod/sample.yaml");
    assert_eq!(
        [sandbox.read("prod/sample.yaml"), sandbox.read("base/ingress.yaml")],
        [OLD_INGRESS, NEW_INGRESS]
    );
}

#[test]
fn on_stdout_each_entry_that_has_to_follow_is_reported_at_its_line() {
    let repoint = "[{op: replace, path: /spec/rules/0/http/paths/0/backend/serviceName, value: b}]";
    for (entry, place) in [
        (OLD_TARGET, "prod/kustomization.yaml:3:"),
        (
            "patchesJson6902:\n- target: {kind: Ingress, name: shop}\n  path: op.yaml\n",
            "prod/op.yaml:1:",
        ),
        ("replicas:\n- {name: edge, count: 3}\n", "prod/kustomization.yaml:2:"),
    ] {
        let sandbox = with_overlay(entry);
        sandbox.write("prod/op.yaml", repoint);
        let run = sandbox.run("lbfix -q --set daemonset.target.name=edge .").exits(0);
        run.says("[kustomize-patch-outdated]")
            .says(place)
            .prints(NEW_INGRESS)
            .never_prints("resources");
    }
}

#[test]
fn a_patch_that_still_fits_raises_no_warning() {
    let entry = "patches:\n- target: {kind: Ingress}\n  patch: '[{op: replace, path: /spec/rules/0/host, value: b}]'\n";
    with_overlay(entry)
        .run("lbfix --write --fail-on warning .")
        .exits(0)
        .says("1 changed");
}

#[test]
fn a_patch_that_a_killed_run_left_behind_is_reported() {
    let operation = "patch: '- {op: replace, path: /spec/rules/0/http/paths/0/backend/serviceName, value: a}'";
    // The one now picks nothing, and the other writes an old field into the new object.
    let targets = [
        ("{version: v1beta1, kind: Ingress}", "[kustomize-patch-outdated]"),
        ("{kind: Ingress}", "[ingress-invalid]"),
    ];
    for (target, code) in targets {
        let sandbox = with_overlay(&format!("patches:\n- target: {target}\n  {operation}\n"));
        sandbox
            .run("cp prod/kustomization.yaml .old; lbfix --write .; lbfix --check .")
            .exits(0);
        let run = sandbox.run("cp .old prod/kustomization.yaml; lbfix --check .");
        run.fails(1).says(code).says("prod/kustomization.yaml:");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn builds_that_double_at_each_level_are_refused_within_two_gibibytes() {
    let sandbox = Sandbox::with(&[
        ("d0/kustomization.yaml", "resources: [a.yaml]\n"),
        ("d0/a.yaml", OLD_INGRESS),
    ]);
    for level in 1..=16 {
        sandbox.write(
            format!("d{level}/kustomization.yaml"),
            format!("resources: [../l{level}, ../r{level}]\n"),
        );
        for side in ["l", "r"] {
            let kustomization = format!("resources: [../d{}]\nnamePrefix: {side}\n", level - 1);
            sandbox.write(format!("{side}{level}/kustomization.yaml"), kustomization);
        }
    }
    sandbox
        .run("ulimit -c 0 -d 2097152; lbfix --check .")
        .fails(2)
        .says("[limit-exceeded]");
}
