//! stdin, stdout and the exit code.

use std::io::Write;
use std::process::Stdio;

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

#[test]
fn manifests_go_to_stdout_and_the_diff_to_stderr() {
    for command in ["lbfix", "lbfix -", "lbfix <(cat)"] {
        let run = Sandbox::new()
            .pipe(OLD_INGRESS, command)
            .exits(0)
            .prints_only(NEW_INGRESS);
        run.says("-apiVersion: networking.k8s.io/v1beta1\n+apiVersion: networking.k8s.io/v1\n");
    }
}

#[test]
fn input_without_objects_comes_back_as_it_was() {
    for input in ["", "\n", "---\n", "# only a comment\n", "just: data\n", "[1, 2]"] {
        Sandbox::new().pipe(input, "lbfix").exits(0).prints_only(input);
    }
}

#[test]
fn check_passes_clean_stdin_through() {
    Sandbox::new()
        .pipe(NEW_INGRESS, "lbfix --check")
        .exits(0)
        .prints_only(NEW_INGRESS);
    Sandbox::new().pipe(OLD_INGRESS, "lbfix --check").fails(1);
}

#[test]
fn fail_on_sets_the_severity_that_fails() {
    let (warning, error) = (
        stream(&[OLD_INGRESS, &service(81)]),
        stream(&[OLD_INGRESS, REMOVED_API]),
    );
    let sandbox = Sandbox::new();
    sandbox.pipe(&warning, "lbfix").exits(0).prints(NEW_INGRESS);
    sandbox.pipe(&warning, "lbfix --fail-on warning").fails(1);
    sandbox
        .pipe(&warning, "lbfix --fail-on warning --skip traffic-backend-port")
        .exits(0);
    sandbox.pipe(&error, "lbfix").fails(1);
    sandbox
        .pipe(&error, "lbfix --fail-on never")
        .exits(0)
        .prints_only(stream(&[NEW_INGRESS, REMOVED_API]));
}

#[test]
fn a_failed_resource_list_comes_back_whole_with_results() {
    let input = list("ResourceList", &[OLD_INGRESS, REMOVED_API]);
    let output = documents(&Sandbox::new().pipe(&input, "lbfix").exits(1).text()).remove(0);
    assert_eq!(output["items"], documents(&input)[0]["items"]);
    let error = output["results"]
        .as_array()
        .unwrap()
        .iter()
        .find(|result| result["severity"] == "error")
        .unwrap();
    assert_eq!(error["resourceRef"]["name"], "restricted");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_keeps_its_verdict() {
    for (input, code) in [(OLD_INGRESS.to_owned(), 0), (list("ResourceList", &[REMOVED_API]), 1)] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command("lbfix");
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(writer)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // More than a pipe holds, as another test's child may have the reader open for a moment.
        child
            .stdin
            .take()
            .unwrap()
            .write_all(("# padding\n".repeat(10_000) + &input).as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr)),
            (Some(code), "".into())
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_stdout_fails_the_run_and_a_full_stderr_does_not() {
    let sandbox = Sandbox::new();
    sandbox
        .pipe(OLD_INGRESS, "lbfix > /dev/full")
        .exits(2)
        .says("cannot write to stdout");
    sandbox
        .pipe(OLD_INGRESS, "lbfix 2> /dev/full")
        .exits(0)
        .prints_only(NEW_INGRESS);
}
