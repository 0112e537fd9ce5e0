//! Which files of a folder are read, and which are left alone.

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

const SOPS: &str = "sops:\n  mac: ENC[AES256_GCM,data:AAAA,type:str]\n  version: 3.9.0\n";

#[test]
fn finds_manifests_at_any_depth_by_their_extension() {
    let found = ["k8s/a.yaml", "k8s/b.yml", "k8s/C.YAML", "k8s/deep/er/d.yaml"];
    let others = ["k8s/e.yaml.bak", "k8s/notes.md", "elsewhere/f.yaml"];
    let sandbox = Sandbox::new();
    found
        .iter()
        .chain(&others)
        .for_each(|path| sandbox.write(path, OLD_INGRESS));
    sandbox.write("k8s/g.json", documents(OLD_INGRESS)[0].to_string());
    sandbox.run("lbfix --write k8s").exits(0).prints_only("");
    found
        .iter()
        .for_each(|path| assert_eq!(sandbox.read(path), NEW_INGRESS, "{path}"));
    others
        .iter()
        .for_each(|path| assert_eq!(sandbox.read(path), OLD_INGRESS, "{path}"));
    assert_eq!(documents(&sandbox.read("k8s/g.json")), documents(NEW_INGRESS));
}

#[test]
fn honours_gitignore_and_skips_hidden_folders() {
    let ignored = [
        "k8s/build/a.yaml",
        "k8s/b.gen.yaml",
        "k8s/sub/local.yaml",
        "k8s/.cache/c.yaml",
    ];
    let sandbox = Sandbox::with(&[
        (".gitignore", "build/\n*.gen.yaml\n!kept.gen.yaml\n"),
        ("k8s/sub/.gitignore", "local.yaml\n"),
    ]);
    ignored
        .iter()
        .chain(&["k8s/kept.gen.yaml"])
        .for_each(|path| sandbox.write(path, OLD_INGRESS));
    sandbox.run("git init -q; lbfix --write k8s").exits(0);
    assert_eq!(sandbox.read("k8s/kept.gen.yaml"), NEW_INGRESS);
    ignored
        .iter()
        .for_each(|path| assert_eq!(sandbox.read(path), OLD_INGRESS, "{path}"));

    sandbox.run("lbfix --write k8s/b.gen.yaml k8s/.cache").exits(0);
    assert_eq!(
        [sandbox.read("k8s/b.gen.yaml"), sandbox.read("k8s/.cache/c.yaml")],
        [NEW_INGRESS; 2]
    );
}

/// As in a home folder whose dotfiles repository ignores everything.
#[test]
fn a_gitignore_above_the_repository_hides_nothing() {
    let sandbox = Sandbox::with(&[(".gitignore", "*\n"), ("project/k8s/a.yaml", OLD_INGRESS)]);
    sandbox.run("cd project; git init -q; lbfix --write k8s").exits(0);
    assert_eq!(sandbox.read("project/k8s/a.yaml"), NEW_INGRESS);
}

#[test]
fn leaves_other_files_alone_and_says_so_once() {
    let sandbox = Sandbox::with(&[
        ("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        (
            "chart/values.yaml",
            "ingress:\n  apiVersion: extensions/v1beta1\n  kind: Ingress\n",
        ),
        ("chart/templates/plain.yaml", OLD_INGRESS),
        (
            "loose-template.yaml",
            &OLD_INGRESS.replace("name: shop", "name: {{ .Release.Name }}"),
        ),
        (
            "ytt-template.yaml",
            &OLD_INGRESS.replace("name: shop", "name: #@ data.values.name"),
        ),
        ("encrypted.yaml", &format!("{OLD_INGRESS}{SOPS}")),
        ("ci.yml", "test:\n  script: !reference [.setup, script]\n"),
        ("tsconfig.json", "{ // a comment\n  \"strict\": true,, }\n"),
        ("empty.yaml", ""),
        (
            "function-input.yaml",
            &(list("ResourceList", &[OLD_INGRESS]) + "functionConfig: {kind: SetLabels}\n"),
        ),
    ]);
    sandbox.write("latin1.yaml", b"greeting: Gr\xfc\xdfe\n");
    let mut expected = sandbox.files();
    sandbox.write("ingress.yaml", OLD_INGRESS);
    expected.insert("ingress.yaml".to_owned(), NEW_INGRESS.into());

    let run = sandbox
        .run("lbfix --write --fail-on warning .")
        .exits(0)
        .says("left 11 files alone")
        .says("SOPS");
    assert_eq!(run.stderr.matches("[files-left-alone]").count(), 1, "{run}");
    assert_eq!(sandbox.files(), expected);
}

#[test]
fn an_encrypted_file_is_left_alone_even_when_named() {
    let encrypted = format!("{OLD_INGRESS}{SOPS}");
    Sandbox::with(&[("a.yaml", &encrypted)])
        .run("lbfix a.yaml")
        .exits(0)
        .prints_only(&encrypted)
        .says("SOPS");
}

#[test]
fn a_named_template_is_refused_with_the_way_out() {
    let sandbox = Sandbox::with(&[(
        "a.yaml",
        &OLD_INGRESS.replace("name: shop", "name: {{ .Release.Name }}"),
    )]);
    sandbox
        .run("lbfix a.yaml")
        .fails(2)
        .says("[unrendered-template]")
        .says("a.yaml:5:9")
        .says("helm template");
}

#[test]
fn every_broken_manifest_is_named_and_nothing_is_written() {
    let broken = OLD_INGRESS.replace("name: shop", "name: \"shop");
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS), ("b.yaml", &broken), ("sub/c.yaml", &broken)]);
    sandbox
        .run("lbfix --write .")
        .fails(2)
        .says("b.yaml:")
        .says("sub/c.yaml:");
    assert_eq!(sandbox.read("a.yaml"), OLD_INGRESS);
}

#[test]
fn a_missing_path_is_refused() {
    Sandbox::with(&[("a.yaml", OLD_INGRESS)])
        .run("lbfix a.yaml absent")
        .fails(2)
        .says("cannot read absent");
}

#[test]
fn a_file_reached_twice_is_read_once() {
    let sandbox = Sandbox::with(&[("k8s/a.yaml", OLD_INGRESS)]);
    let run = sandbox.run("ln -s a.yaml k8s/link.yaml; ln -s .. k8s/loop; lbfix k8s ./k8s/../k8s/a.yaml");
    run.exits(0).prints_only(NEW_INGRESS);
    sandbox
        .run("mkdir away; cd away; lbfix ../k8s ../k8s/a.yaml")
        .exits(0)
        .prints_only(NEW_INGRESS);
}

#[test]
fn several_files_come_out_as_one_stream_in_name_order() {
    let sandbox = Sandbox::with(&[
        ("b.yaml", OLD_INGRESS.trim_end()),
        ("a.yaml", &format!("---\n{}---\n", service(80))),
    ]);
    sandbox.write("c.yaml", utf16(&format!("\u{feff}{DEPLOYMENT}"), u16::to_le_bytes));
    let run = sandbox.run("lbfix .").exits(0);
    assert_eq!(
        documents(&run.text()),
        documents(&stream(&[&service(80), NEW_INGRESS, DEPLOYMENT]))
    );
}

#[test]
fn check_fails_until_the_folder_is_repaired() {
    let sandbox = Sandbox::with(&[("k8s/a.yaml", OLD_INGRESS)]);
    sandbox
        .run("lbfix --check k8s")
        .fails(1)
        .says("k8s/a.yaml:")
        .says("1 would be changed");
    assert_eq!(sandbox.read("k8s/a.yaml"), OLD_INGRESS);
    sandbox
        .run("lbfix --write k8s; lbfix --check k8s")
        .exits(0)
        .prints_only("");
}

#[test]
fn the_pre_commit_hooks_pass_over_templates() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", OLD_INGRESS),
        ("b.yaml", "apiVersion: v1\nkind: {{ .Kind }}\n"),
    ]);
    let hooks = documents(include_str!("../../.pre-commit-hooks.yaml")).remove(0);
    let run_hook = |id: &str| {
        let hook = hooks.as_array().unwrap().iter().find(|hook| hook["id"] == id).unwrap();
        assert_eq!(hook["pass_filenames"], false);
        sandbox.run(&format!("{} {}", hook["entry"].as_str().unwrap(), hook["args"][0]))
    };
    run_hook("lbfix-check").exits(1);
    run_hook("lbfix").exits(0);
    run_hook("lbfix-check").exits(0);
    assert_eq!(sandbox.read("a.yaml"), NEW_INGRESS);
}

#[test]
fn a_fifo_is_not_waited_for() {
    for fifo in [
        "k8s/pipe.yaml",
        "k8s/kustomization.yaml",
        "Kustomization",
        "k8s/gce.conf",
        "k8s/over/patch.yaml",
    ] {
        let sandbox = Sandbox::with(&[
            ("k8s/a.yaml", OLD_INGRESS),
            ("k8s/over/kustomization.yaml", "patches: [{path: patch.yaml}]"),
        ]);
        sandbox
            .run(&format!("mkfifo {fifo}; timeout 60 lbfix --write k8s"))
            .exits(0)
            .says("1 changed");
    }
    for fifo in [".gitignore", "k8s/.gitignore", "k8s/more/.gitignore"] {
        let run = Sandbox::new().run(&format!(
            "mkdir -p k8s/more; mkfifo {fifo}; timeout 60 lbfix --check k8s"
        ));
        run.fails(2).says(".gitignore is not a regular file");
    }
}
