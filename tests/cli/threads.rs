//! The number of threads changes no byte of the output or the report.

use crate::harness::Sandbox;
use crate::harness::samples::*;

/// Well over the 64 KiB below which lbfix keeps to one thread.
fn applications() -> Vec<String> {
    let one = stream(&[
        DEPLOYMENT,
        AUTOSCALER,
        CONTROLLER,
        ROLE,
        &ingress_of_class_nginx(),
        &service(81),
        REMOVED_API,
    ]);
    let rename = |n| {
        ["edge", "gate", "shop", "web"]
            .iter()
            .fold(one.clone(), |text, name| text.replace(name, &format!("{name}{n}")))
    };
    (0..60).map(rename).collect()
}

#[track_caller]
fn assert_same_on_any_threads(sandbox: &Sandbox, arguments: &str, code: i32) {
    let run = |threads| {
        sandbox
            .run(&format!("RAYON_NUM_THREADS={threads} lbfix {arguments}"))
            .exits(code)
    };
    let first = run(1);
    for threads in [2, 3, 16] {
        let other = run(threads).prints_only(&first.stdout);
        assert!(other.stderr == first.stderr, "the reports differ\n{first}\n{other}");
    }
}

#[test]
fn for_a_stream_and_for_a_folder() {
    let sandbox = Sandbox::with(&[("all.yaml", &applications().join("---\n"))]);
    for (number, text) in applications().iter().enumerate() {
        sandbox.write(format!("k8s/{}/{number}.yaml", number % 7), text);
    }
    for arguments in ["all.yaml", "--diff --report-format json k8s"] {
        assert_same_on_any_threads(
            &sandbox,
            &format!("--fail-on never --set 'daemonset.target.name=edge.*' {arguments}"),
            0,
        );
    }
}

#[test]
fn for_a_stream_with_many_syntax_errors() {
    let sandbox = Sandbox::with(&[("all.yaml", &applications().join("---\nbroken: [\n---\n"))]);
    assert_same_on_any_threads(&sandbox, "all.yaml", 2);
}

#[test]
fn for_aliases_that_exceed_the_limit_only_together() {
    let document = format!("a: &a [{}]\nb: [{}]\n", "x, ".repeat(300), "*a, ".repeat(300));
    let sandbox = Sandbox::with(&[("all.yaml", &vec![document; 60].join("---\n"))]);
    assert_same_on_any_threads(&sandbox, "all.yaml", 2);
}
