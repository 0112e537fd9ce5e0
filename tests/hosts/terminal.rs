//! On a pseudo-terminal, which util-linux's `script` provides.

use crate::harness::samples::*;
use crate::harness::{Run, Sandbox};

fn on_a_terminal(command: &str) -> Run {
    let sandbox = Sandbox::with(&[("old.yaml", OLD_INGRESS), ("new.yaml", NEW_INGRESS)]);
    sandbox.run(&format!("TERM=xterm script -qec '{command}' /dev/null"))
}

#[test]
#[ignore = "needs script"]
fn with_nothing_to_read_it_prints_help() {
    on_a_terminal("lbfix").exits(0).prints("Examples:");
}

#[test]
#[ignore = "needs script"]
fn the_report_has_colour_unless_no_color_is_set() {
    on_a_terminal("lbfix old.yaml").exits(0).prints("\x1b[32m+apiVersion");
    on_a_terminal("NO_COLOR=1 lbfix old.yaml")
        .exits(0)
        .prints("\n+apiVersion")
        .never_prints("\x1b[32m");
}

#[test]
#[ignore = "needs script"]
fn check_does_not_echo_clean_input() {
    on_a_terminal("lbfix --check < new.yaml")
        .exits(0)
        .prints("nothing to change")
        .never_prints("apiVersion");
}

/// The second input arrives only once the status line has been seen.
#[test]
#[ignore = "needs script"]
fn a_long_run_shows_progress_and_erases_it() {
    let script = "mkfifo slow; TERM=xterm script -qefc 'lbfix --check new.yaml slow' log &
        timeout 60 sh -c 'until grep -qs \"reading file\" log; do sleep 0.1; done' || true
        timeout 60 cp new.yaml slow; wait $!";
    let run = Sandbox::with(&[("new.yaml", NEW_INGRESS)])
        .run(script)
        .exits(0)
        .prints("lbfix: reading file 1");
    let text = run.text();
    let last = text.rsplit("\x1b[2K").next().unwrap();
    assert!(
        last.contains("2 objects read") && !last.contains("reading file"),
        "{run}"
    );
}
