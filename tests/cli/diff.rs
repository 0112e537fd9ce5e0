//! `git apply` of `--diff` gives the bytes that `--write` does.

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

/// Every file must change, so that no comparison passes for want of a difference.
#[track_caller]
fn assert_applies_as_written(files: &[(&str, Vec<u8>)], folder: &str, arguments: &str) {
    let (patched, written) = (Sandbox::new(), Sandbox::new());
    for (path, bytes) in files {
        patched.write(path, bytes);
        written.write(path, bytes);
    }
    let patch = patched
        .run(&format!("git init -q; cd {folder}; lbfix --diff {arguments}"))
        .exits(0)
        .says("would be");
    files
        .iter()
        .for_each(|(path, bytes)| assert_eq!(&patched.bytes(path), bytes, "--diff changed {path}"));
    patched.pipe(&patch.stdout, &format!("cd {folder}; git apply")).exits(0);
    written.run(&format!("cd {folder}; lbfix --write {arguments}")).exits(0);
    for (path, bytes) in files {
        assert!(written.bytes(path) != *bytes, "{path} did not change");
        assert!(patched.bytes(path) == written.bytes(path), "{path} differs\n{patch}");
    }
}

#[test]
fn in_every_encoding_and_line_ending() {
    let crlf = OLD_INGRESS.replace('\n', "\r\n");
    let files = [
        ("plain.yaml", OLD_INGRESS.into()),
        ("crlf.yaml", crlf.clone().into()),
        ("cr.yaml", OLD_INGRESS.replace('\n', "\r").into()),
        ("mixed.yaml", OLD_INGRESS.replacen('\n', "\r\n", 4).into()),
        ("unended.yaml", OLD_INGRESS.trim_end().into()),
        ("unended-crlf.yaml", crlf.trim_end().into()),
        ("bom.yaml", format!("\u{feff}{OLD_INGRESS}").into()),
        ("utf16le.yaml", utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
        (
            "utf16be.yaml",
            utf16(&format!("\u{feff}{OLD_INGRESS}"), u16::to_be_bytes),
        ),
        ("line.json", documents(OLD_INGRESS)[0].to_string().into()),
    ];
    assert_applies_as_written(&files, ".", ".");
}

#[test]
fn with_awkward_file_names() {
    let names = [
        "with space.yaml",
        "grüße/ü.yaml",
        "quo\"te.yaml",
        "back\\slash.yaml",
        "tab\tand\nbreak.yaml",
        "-a.yaml",
    ];
    assert_applies_as_written(&names.map(|name| (name, OLD_INGRESS.into())), ".", ".");
}

#[test]
fn however_the_path_is_spelt() {
    let files = [("apps/k8s/a.yaml", OLD_INGRESS.into())];
    for (folder, path) in [
        (".", "./apps//k8s/"),
        (".", "\"$PWD/apps\""),
        ("apps", "k8s"),
        ("apps/k8s", "../k8s/a.yaml"),
    ] {
        assert_applies_as_written(&files, folder, path);
    }
}

#[test]
fn when_objects_are_added_and_removed() {
    let files = [
        ("edge.yaml", stream(&[AUTOSCALER, DEPLOYMENT]).into()),
        ("emptied.yaml", AUTOSCALER.replace("by-cpu", "by-memory").into()),
        (
            "gate.yaml",
            stream(&[CONTROLLER, ROLE, &ingress_of_class_nginx()]).into(),
        ),
    ];
    assert_applies_as_written(&files, ".", "--set daemonset.target.name=edge .");
}

#[test]
fn with_many_hunks_among_repeated_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let parts = [OLD_INGRESS, NEW_INGRESS, DEPLOYMENT, "", "# a comment\n"];
    let names: Vec<String> = (0..20).map(|number| format!("{number}.yaml")).collect();
    let mut text = || {
        stream(
            &(0..12)
                .map(|_| random.choice(parts).unwrap())
                .chain([OLD_INGRESS])
                .collect::<Vec<_>>(),
        )
    };
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), text().into())).collect();
    assert_applies_as_written(&files, ".", ".");
}

#[test]
fn is_empty_when_nothing_changes_or_the_run_fails() {
    let sandbox = Sandbox::with(&[
        ("new.yaml", NEW_INGRESS),
        ("bad.yaml", &stream(&[OLD_INGRESS, REMOVED_API])),
    ]);
    sandbox.run("lbfix --diff new.yaml").exits(0).prints_only("");
    sandbox.run("lbfix --diff bad.yaml").fails(1);
}

#[test]
fn a_check_prints_the_patch_on_which_it_fails() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
    let patch = sandbox.run("lbfix --diff .").exits(0).prints("+apiVersion").text();
    sandbox.run("lbfix --check --diff .").exits(1).prints_only(patch);
    assert_eq!(sandbox.read("a.yaml"), OLD_INGRESS);
    sandbox.write("a.yaml", NEW_INGRESS);
    sandbox.run("lbfix --check --diff .").exits(0).prints_only("");
}
