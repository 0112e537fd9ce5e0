//! `--write`: all or nothing, and never half a file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::harness::samples::*;
use crate::harness::{Run, Sandbox};

/// A small file, then one that a file size limit of 4 KiB cuts short.
fn with_a_large_file() -> Sandbox {
    Sandbox::with(&[
        ("a.yaml", OLD_INGRESS),
        ("b.yaml", &("# padding\n".repeat(1000) + OLD_INGRESS)),
    ])
}

#[test]
fn keeps_the_mode_and_leaves_no_temporary_file() {
    let sandbox = Sandbox::new();
    for mode in ["600", "640", "755"] {
        let name = format!("{mode}.yaml");
        sandbox.write(&name, OLD_INGRESS);
        sandbox
            .run(&format!("chmod {mode} {name}; lbfix --write {name}"))
            .exits(0);
        assert_eq!(
            format!("{:o}", fs::metadata(sandbox.path(&name)).unwrap().mode() & 0o7777),
            mode
        );
    }
    assert_eq!(
        sandbox.files().into_values().collect::<Vec<_>>(),
        [NEW_INGRESS.as_bytes(); 3]
    );
}

#[test]
fn writes_through_a_symbolic_link() {
    for path in ["k8s", "k8s/link.yaml"] {
        let sandbox = Sandbox::with(&[("common/a.yaml", OLD_INGRESS)]);
        sandbox
            .run(&format!(
                "mkdir k8s; ln -s ../common/a.yaml k8s/link.yaml; lbfix --write {path}"
            ))
            .exits(0);
        assert!(sandbox.path("k8s/link.yaml").is_symlink());
        assert_eq!(sandbox.read("common/a.yaml"), NEW_INGRESS);
    }
}

#[test]
fn replaces_a_changed_file_and_does_not_touch_the_others() {
    let sandbox = Sandbox::with(&[("old.yaml", OLD_INGRESS), ("sound.yaml", DEPLOYMENT)]);
    sandbox.run("touch -t 200001010000 *").exits(0);
    let identity = |name| {
        fs::metadata(sandbox.path(name))
            .map(|file| (file.ino(), file.mtime()))
            .unwrap()
    };
    let (old, sound) = (identity("old.yaml"), identity("sound.yaml"));
    sandbox.run("lbfix --write .").exits(0);
    assert_ne!(identity("old.yaml").0, old.0, "the file was overwritten in place");
    assert_eq!(identity("sound.yaml"), sound);
}

#[test]
fn an_error_in_one_file_keeps_all_files_as_they_were() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS), ("z.yaml", REMOVED_API)]);
    sandbox.run("lbfix --write .").fails(1).says("Nothing was written");
    assert_eq!(sandbox.read("a.yaml"), OLD_INGRESS);
    sandbox.run("lbfix --write --fail-on never .").exits(0);
    assert_eq!(
        [sandbox.read("a.yaml"), sandbox.read("z.yaml")],
        [NEW_INGRESS, REMOVED_API]
    );
}

#[test]
fn running_out_of_space_changes_no_file() {
    let sandbox = with_a_large_file();
    let before = sandbox.files();
    sandbox
        .run("trap '' XFSZ; ulimit -f 4; lbfix --write .")
        .fails(2)
        .says("b.yaml")
        .says("no file was changed");
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_size_limit_in_the_middle_of_a_write_changes_and_leaves_nothing() {
    let sandbox = with_a_large_file();
    let before = sandbox.files();
    sandbox
        .run("ulimit -c 0 -f 4; exec lbfix --write .")
        .fails(2)
        .says("no file was changed");
    assert_eq!(sandbox.files(), before);
    sandbox
        .run("lbfix --write .")
        .exits(0)
        .says("2 objects read, 2 changed");
}

#[test]
fn a_report_that_cannot_be_saved_stops_the_write() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
    sandbox
        .run("lbfix --write --report absent/report.txt .")
        .fails(2)
        .says("absent/report.txt");
    assert_eq!(sandbox.read("a.yaml"), OLD_INGRESS);
}

#[test]
fn needs_files_and_excludes_the_other_modes() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
    for arguments in ["", "-", "a.yaml -", "--check a.yaml", "--diff a.yaml"] {
        sandbox
            .pipe(OLD_INGRESS, &format!("lbfix --write {arguments}"))
            .fails(2)
            .says("--write");
    }
    assert_eq!(sandbox.read("a.yaml"), OLD_INGRESS);
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf8_stay_apart() {
    use std::os::unix::ffi::OsStrExt;
    let [first, second] = [b"caf\xe8.yaml", b"caf\xe9.yaml"].map(|name| std::ffi::OsStr::from_bytes(name));
    let sandbox = Sandbox::new();
    sandbox.write(first, OLD_INGRESS);
    sandbox.write(second, stream(&[OLD_INGRESS, DEPLOYMENT]));
    sandbox.run("lbfix --write .").exits(0);
    assert_eq!(sandbox.bytes(first), NEW_INGRESS.as_bytes());
    assert_eq!(sandbox.bytes(second), stream(&[NEW_INGRESS, DEPLOYMENT]).as_bytes());
}

#[test]
fn a_read_only_file_stops_the_run_for_root_too() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", OLD_INGRESS),
        ("b.yaml", OLD_INGRESS),
        ("sound.yaml", DEPLOYMENT),
    ]);
    let before = sandbox.files();
    sandbox
        .run("chmod 444 b.yaml sound.yaml; lbfix --write .")
        .fails(2)
        .says("b.yaml: it is read-only");
    assert_eq!(sandbox.files(), before);
    sandbox
        .run("chmod 644 b.yaml; lbfix --write .")
        .exits(0)
        .says("2 changed");
}

/// The config is a FIFO, so lbfix has read its inputs and waits while `meanwhile` runs.
fn write_while(sandbox: &Sandbox, meanwhile: &str) -> Run {
    sandbox.write("config", config("check: false"));
    sandbox.run(&format!(
        "mkfifo pause; lbfix --write -c pause k8s & exec 3> pause; {meanwhile}; cat config >&3; exec 3>&-; wait $!"
    ))
}

#[test]
fn an_edit_made_since_the_reading_stops_the_run_before_any_file_is_replaced() {
    let files = [
        ("k8s/a.yaml", OLD_INGRESS),
        ("k8s/b.yaml", OLD_INGRESS),
        ("k8s/sound.yaml", DEPLOYMENT),
    ];
    let same_size_and_time = "touch -r k8s/b.yaml then; sed -i s/shop/shup/ k8s/b.yaml; touch -r then k8s/b.yaml";
    for (meanwhile, changed) in [
        ("echo '# mine' >> k8s/b.yaml", "b.yaml"),
        (same_size_and_time, "b.yaml"),
        ("lbfix -q --write --set ingress-v1.pathType=Prefix k8s/b.yaml", "b.yaml"),
        ("echo '# mine' >> k8s/sound.yaml", "sound.yaml"),
    ] {
        let sandbox = Sandbox::with(&files);
        let run = write_while(&sandbox, &format!("{meanwhile}; cp -R k8s expected"));
        run.fails(2)
            .says(&format!("{changed} has changed since"))
            .says("no file was changed");
        sandbox.run("diff -r expected k8s").exits(0);
    }
    write_while(&Sandbox::with(&files), "touch k8s/b.yaml")
        .exits(0)
        .says("2 changed");
}

#[test]
fn two_runs_at_once_lose_no_change_that_one_reports() {
    let sandbox = Sandbox::new();
    let run = |label: &str| {
        format!(
            "lbfix -q --write --set patch.target.kind=Deployment --set patch.mergePatch.metadata.labels.{label}=x a.yaml && touch {label}"
        )
    };
    for _ in 0..10 {
        sandbox.write("a.yaml", DEPLOYMENT);
        sandbox
            .run(&format!("rm -f one two; {} & {} & wait", run("one"), run("two")))
            .exits(0);
        let succeeded = ["one", "two"].map(|label| sandbox.path(label).exists());
        assert_eq!(
            ["one: x", "two: x"].map(|label| sandbox.read("a.yaml").contains(label)),
            succeeded
        );
        assert!(succeeded.contains(&true));
    }
}

#[test]
fn a_signal_leaves_no_temporary_file_and_changes_all_files_or_none() {
    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS), ("b.yaml", OLD_INGRESS)]);
        // lbfix waits for this lock with its temporary files written, which keeps the window open.
        let held = fs::File::open(sandbox.path("a.yaml")).unwrap();
        held.lock().unwrap();
        let mut lbfix = sandbox
            .command("lbfix")
            .args(["--write", "."])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while fs::read_dir(sandbox.path("")).unwrap().count() == 2 {
            assert_eq!(lbfix.try_wait().unwrap(), None, "it ended before it was seen to write");
        }
        sandbox.run(&format!("kill -{signal} {}", lbfix.id())).exits(0);
        drop(held);
        assert_eq!(lbfix.wait().unwrap().signal(), Some(number));
        let left: Vec<Vec<u8>> = sandbox.files().into_values().collect();
        assert!(
            left == [OLD_INGRESS.as_bytes(); 2] || left == [NEW_INGRESS.as_bytes(); 2],
            "{left:?}"
        );
    }
}

#[test]
fn a_walk_writes_through_no_link_out_of_the_repository() {
    let sandbox = Sandbox::with(&[("outside.yaml", OLD_INGRESS), ("repo/.git/HEAD", "")]);
    sandbox
        .run("cd repo; ln -s ../outside.yaml a.yaml; lbfix --write .")
        .exits(0)
        .says("links out of the repository");
    assert_eq!(sandbox.read("outside.yaml"), OLD_INGRESS);
    sandbox.run("cd repo; lbfix --write a.yaml").exits(0);
    assert_eq!(sandbox.read("outside.yaml"), NEW_INGRESS);
}
